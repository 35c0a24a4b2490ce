"""One small, quick request to an address that a stranger chose, on a public or allowed host."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import NamedTuple

import httpx

AGENT = f"Skywave/{metadata.version('skywave')} (radio recommender bot)"
"""With a word by which stations' statistics, and our own, tell it from a listener."""
MOST_BYTES = 32 << 10
MOST_REDIRECTS = 4
ADDRESSES_TRIED = 2
_PORTS = range(1, 65_536)
_SOUND = ("audio/", "video/", "application/ogg")
_PLAYLIST = ("mpegurl", "pls")
_PLAYLIST_STARTS = (b"#EXT", b"[", b"http")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")


class NotPublicError(Exception):
    """Nothing was sent: the address is not a web address on a public host."""


class Answer(NamedTuple):
    url: httpx.URL
    """After any redirects."""
    status: int
    media_type: str
    body: bytes
    """Its start. Of sound, only the first few bytes."""


def is_public(address: str) -> bool:
    """IPv6 addresses that wrap an IPv4 one are not."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        return ip.is_global and ip in _GLOBAL_UNICAST and not (ip.sixtofour or ip.teredo)
    return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS


def _resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context(trust_env=False)


class _Response(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """Shoutcast 1 answers `ICY 200 OK`, and `ICY 401 Service Unavailable` while off air."""
        if not self.fp.peek(4).startswith(b"ICY "):
            return super()._read_status()  # type: ignore[misc]
        line = self.fp.readline(256)
        return "HTTP/1.0", 503 if b"Unavailable" in line else int(line[4:7]), "ICY"


class Reply:
    """An answer whose headers have come."""

    def __init__(self, url: httpx.URL, response: http.client.HTTPResponse, deadline: float) -> None:
        self.url, self.status = url, response.status
        self._response, self._deadline = response, deadline
        self.size = 0
        """The bytes of its body that have been read."""
        kind = self.header("Content-Type").lower()
        self.media_type = kind or ("audio/mpeg" if response.reason == "ICY" else "")
        is_list = any(mark in kind for mark in _PLAYLIST)
        self.is_sound = self.status == 200 and self.media_type.startswith(_SOUND) and not is_list
        self.redirect = self.header("Location") if 300 <= self.status < 400 else ""

    def header(self, name: str) -> str:
        return self._response.headers.get(name, "")

    def read(self, count: int) -> bytes:
        data = self._response.read(count)
        self.size += len(data)
        return data

    def answer(self, most_bytes: int) -> Answer:
        body = self.read(16) if self.status == 200 else b""
        if not body and self.status == 200 and self._response.reason == "ICY":
            body = b"ICY"  # its status line says that it is on air
        is_list = body.lstrip(b"\xef\xbb\xbf \r\n").startswith(_PLAYLIST_STARTS)
        if body and (is_list or not self.is_sound):
            body += self.read(most_bytes - len(body))
        _seconds_left(self._deadline)
        return Answer(self.url, self.status, self.media_type, body)


@dataclass(frozen=True)
class Internet:
    resolve: Callable[[str], list[str]] = _resolve
    permits: Callable[[str], bool] = is_public
    allowed: Collection[str] = ()
    """Private hosts that an admin has named: each a name or an address, and perhaps a port."""

    def get(self, address: str, deadline: float, most_bytes: int = MOST_BYTES) -> Answer:
        """Raises `OSError` if there is no proper answer by `deadline`, a `time.monotonic()`.

        Looking up a name takes as long as the system's resolver allows.
        """
        with _malformed_as_failure():
            url = httpx.URL(address)
        for _ in range(MOST_REDIRECTS + 1):
            with self.opened(url, deadline) as reply:
                if not reply.redirect:
                    return reply.answer(most_bytes)
                url = resolved(url, reply.redirect)
        raise OSError("It redirects too often.")

    @contextmanager
    def opened(
        self, url: httpx.URL, deadline: float, headers: Mapping[str, str] = {}
    ) -> Iterator[Reply]:
        """One request, which follows no redirect. It is cut off at the deadline."""
        # httpx would look the name up again, and cannot end a reply that trickles.
        with _malformed_as_failure(), ExitStack() as stack:
            sock = stack.enter_context(self._connect(url, deadline))
            timer = threading.Timer(
                _seconds_left(deadline), _shut_down, [stack.enter_context(sock.dup())]
            )
            timer.start()
            stack.callback(timer.cancel)
            host = url.raw_host.decode()
            if url.scheme == "https":
                sock = stack.enter_context(_tls().wrap_socket(sock, server_hostname=host))
            connection = http.client.HTTPConnection(host, url.port or 80)
            connection.sock, connection.response_class = sock, _Response
            usual = {"Host": url.netloc.decode(), "User-Agent": AGENT, "Connection": "close"}
            connection.request("GET", url.raw_path.decode(), headers={**usual, **headers})
            yield Reply(url, stack.enter_context(closing(connection.getresponse())), deadline)

    def _connect(self, url: httpx.URL, deadline: float) -> socket.socket:
        """To one of the very addresses that were checked."""
        if url.scheme not in ("http", "https") or not url.host:
            raise NotPublicError
        if url.port is not None and url.port not in _PORTS:  # the system would wrap it round
            raise OSError("There is no such port.")
        name, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        addresses = self.resolve(name)
        if not self._is_allowed(name, port) and not all(
            self.permits(address) or self._is_allowed(address, port) for address in addresses
        ):
            raise NotPublicError
        tried = addresses[:ADDRESSES_TRIED]
        for number, address in enumerate(tried):
            with suppress(OSError):
                timeout = _seconds_left(deadline) / (len(tried) - number)
                sock = socket.create_connection((address, port), timeout)
                sock.settimeout(None)  # the caller cuts it at the deadline
                return sock
        raise OSError("It cannot be reached.")

    def _is_allowed(self, host: str, port: int) -> bool:
        written = f"[{host}]" if ":" in host else host
        return written in self.allowed or f"{written}:{port}" in self.allowed


@contextmanager
def _malformed_as_failure() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise  # a refused certificate is a ValueError too
    except (httpx.InvalidURL, http.client.HTTPException, ValueError, OverflowError) as error:
        raise OSError("The address or its answer is malformed.") from error


def _seconds_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError("It did not answer in time.")
    return seconds


def _shut_down(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def resolved(base: httpx.URL, address: str) -> httpx.URL:
    """`join` alone would drop the final `;` that makes Shoutcast send sound, and not its page."""
    url = httpx.URL(address)
    return url if url.is_absolute_url else base.join(url)
