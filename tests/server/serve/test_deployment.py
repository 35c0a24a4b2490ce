"""`deploy/nginx.conf` in a real nginx, on loopback, in front of a real server."""

import os
import re
import shutil
import ssl
import subprocess
from contextlib import suppress

import httpx
import pytest

from server.pages.sign_in import TRIES_ON_A_NAME_FROM_AN_ADDRESS
from server.uploads import storage
from tests.processes import ROOT, Served, free_port, until

MIB = 2**20
KINDS_OF_SCRATCH = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"


@pytest.fixture
def proxied(home, tmp_path):
    """Gives a function that makes a browser at a loopback address, and the plain-HTTP address."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert nginx, "This test needs nginx: run .ci/system-packages."
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    certificate += " -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    plain, secure = free_port(), free_port()

    def browser(address):
        transport = httpx.HTTPTransport(verify=trust, local_address=address)
        url = f"https://127.0.0.1:{secure}"
        return httpx.Client(base_url=url, transport=transport, trust_env=False, timeout=90)

    def answers():
        with suppress(httpx.TransportError), browser("127.0.0.1") as http:
            return http.get("/healthz").is_success

    with Served(home, "--no-jobs", trusted_proxies="127.0.0.1") as server:
        site = (ROOT / "deploy" / "nginx.conf").read_text()
        for written, here in {
            "127.0.0.1:8000": server.url.removeprefix("http://"),
            "listen 80": f"listen 127.0.0.1:{plain}",
            "listen 443": f"listen 127.0.0.1:{secure}",
            "/etc/letsencrypt/live/radio.example.org": str(tmp_path),
        }.items():
            assert written in site
            site = site.replace(written, here)
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in KINDS_OF_SCRATCH)
        alone = "daemon off; master_process off; pid pid; error_log stderr; events {}"
        (tmp_path / "nginx.conf").write_text(f"{alone} http {{ {scratch}\n{site} }}")
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                until(lambda: proxy.poll() is not None or answers())
                yield browser, f"http://127.0.0.1:{plain}"
            finally:
                proxy.terminate()


def form(http):
    page = http.get("/sign-in", follow_redirects=True).text
    return {"csrf_token": re.search(r'name="csrf-token" content="(.*?)"', page)[1]}


def test_nginx_ends_tls_names_the_client_and_passes_uploads(home, proxied, make_user, password):
    browser, plain = proxied
    moved = httpx.get(f"{plain}/search?q=a", trust_env=False)
    assert moved.headers["Location"] == "https://127.0.0.1/search?q=a"
    signing = {"name": make_user("admin").name, "password": password}

    with browser("127.0.0.2") as stranger:
        guess = form(stranger) | signing | {"password": "wrong"}
        allowed = int(TRIES_ON_A_NAME_FROM_AN_ADDRESS.partition("/")[0])
        statuses = [
            stranger.post("/sign-in", data=guess, headers={"X-Forwarded-For": f"203.0.113.{n}"})
            for n in range(allowed + 1)
        ]
        assert [answer.status_code for answer in statuses] == [400] * allowed + [429]
        assert stranger.get("/metrics").status_code == 404

    with browser("127.0.0.3") as admin:
        entered = admin.post("/sign-in", data=form(admin) | signing)
        assert (
            entered.status_code == 303 and "max-age" in entered.headers["Strict-Transport-Security"]
        )
        assert {"Secure", "HttpOnly"} <= set(entered.headers["Set-Cookie"].split("; "))
        for path in "/admin/uploads", "/taste/upload":
            file = {"file": ("large.csv", b"a" * 17 * MIB)}
            assert admin.post(path, data=form(admin), files=file).status_code == 303
        assert [upload.size for upload in storage.listed(home)] == [17 * MIB] * 2
        refused = admin.post("/api/v1/listens", content=b" " * 17 * MIB)
        assert (refused.status_code, "nginx" in refused.text) == (413, True)
