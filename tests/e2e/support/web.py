"""An HTTP server on loopback that gives set replies and records what it was asked."""

import ssl
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .client import PATIENCE


@dataclass
class Request:
    method: str
    path: str
    #: With names in lower case.
    headers: dict[str, str]
    body: bytes


@dataclass
class Reply:
    body: str | bytes = b""
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)


class Stall:
    """A route that holds every request until it is released."""

    def __init__(self) -> None:
        self._arrived = threading.Semaphore(0)
        self._released = threading.Event()

    def __call__(self, _request: Request) -> Reply:
        self._arrived.release()
        self._released.wait(PATIENCE)
        return Reply("released")

    def arrives(self, timeout: float = PATIENCE) -> bool:
        """Whether one more request comes."""
        return self._arrived.acquire(timeout=timeout)

    def release(self) -> None:
        self._released.set()


class WebServer(ThreadingHTTPServer):
    """Set `routes["/path"]` to a reply, or to a function that makes one. Other paths get 404."""

    request_queue_size = 256

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.routes: dict[str, Reply | Callable[[Request], Reply]] = {}
        self.requests: list[Request] = []
        #: Connections accepted, whether or not a request followed.
        self.connections = 0
        self.address = f"127.0.0.1:{self.server_port}"
        #: Also the `net` entry that grants this server.
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request: object, client_address: object) -> bool:
        self.connections += 1
        return True

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Many tests make the host hang up.
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: WebServer

    def _answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self._body())
        self.server.requests.append(request)
        route = self.server.routes.get(self.path.partition("?")[0], Reply("no such page", 404))
        reply = route if isinstance(route, Reply) else route(request)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        standard = {"Content-Type": reply.content_type, "Content-Length": str(len(body))}
        for name, value in (standard | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def log_message(self, format: str, *args: object) -> None:
        """Stays quiet: `requests` is the log."""
