"""Writes that wait, on a real server, hold up neither probes nor lists."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import httpx

from graph.store import writer
from server.web import lanes


def test_waiting_writers_and_stalled_bodies_leave_the_server_answering(home, bearer, server):
    writer.write(home.database, "stations", [{"station": "jazz", "tags": ["jazz"]}])
    headers, stalled, beyond = bearer(), 10, 3
    with ExitStack() as stack:
        http = httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=100)
        stack.enter_context(http)

        def post(number):
            return http.post("/api/v1/listens", json=[{"listener": number, "station": "jazz"}])

        def check_reading():
            for path in "/healthz", "/readyz", "/api/v1/listeners/first/recommendations":
                assert http.get(path).status_code == 200

        post("first"), http.get("/readyz")
        for _ in range(stalled):
            sock = stack.enter_context(socket.create_connection(("127.0.0.1", http.base_url.port)))
            start = "POST /api/v1/listens HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n"
            sock.sendall(f"{start}Authorization: {headers['Authorization']}\r\n\r\n[".encode())
        check_reading()
        assert post("second").status_code == 200
        room = lanes.MOST_WRITES_FROM_AN_ADDRESS - stalled
        with ThreadPoolExecutor(room + beyond) as pool, home.database.writing():
            posts = as_completed([pool.submit(post, n) for n in range(room + beyond)])
            for _ in range(beyond):
                refused = next(posts).result()
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
                assert "waiting" in refused.json()["message"]
            check_reading()
        assert [each.result().status_code for each in posts] == [200] * room
