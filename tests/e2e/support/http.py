"""A server that listens for HTTP, and the transport that gives it a raw `Client`."""

import contextlib
import json
import queue
import re
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from http.client import HTTPException, HTTPSConnection
from pathlib import Path

from .client import LEGACY, MODERN, PATIENCE, Client, Json, Unanswered
from .exchange import Body, Exchange, Headers, HttpError, routing_headers
from .process import ServerProcess

SESSION = "Mcp-Session-Id"


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def challenge(refused: Exchange) -> dict[str, str]:
    """The parameters of its `WWW-Authenticate`."""
    scheme, _, parameters = (refused.header("WWW-Authenticate") or "").partition(" ")
    assert scheme == "Bearer", f"HTTP {refused.status} has no bearer challenge"
    return dict(re.findall(r'(\w+)="([^"]*)"', parameters))


class TlsExchange(Exchange):
    """An exchange over HTTPS."""

    def __init__(
        self, tls: ssl.SSLContext, address: str, verb: str, path: str, headers: Headers, body: Body
    ) -> None:
        self._connection = HTTPSConnection(address, timeout=PATIENCE, context=tls)
        self._head = None
        self._connection.connect()
        # A TLS socket cannot be duplicated, but its descriptor can.
        secured = self._connection.sock
        self._socket = socket.fromfd(secured.fileno(), secured.family, secured.type)
        present = {name: value for name, value in headers.items() if value is not None}
        self._connection.request(verb, path, body, present)


class HttpServer(ServerProcess):
    """Any number of clients may use it."""

    def __init__(self, command: list[str], env: dict[str, str], cwd: Path, home: Path) -> None:
        null, pipe = subprocess.DEVNULL, subprocess.PIPE
        super().__init__(subprocess.Popen(command, env=env, cwd=cwd, stdin=null, stderr=pipe))
        self._token_file = home / "http-token"
        self._clients: list[Client] = []
        self._exchanges: list[Exchange] = []
        self._sockets: list[socket.socket] = []
        self.url = self.address = self.token = ""
        self.port = 0
        #: If it is set, requests use HTTPS and trust what it trusts.
        self.tls: ssl.SSLContext | None = None

    def wait_until_listening(self) -> None:
        log = self.wait_for_stderr("listening on http", PATIENCE)
        found = re.search(r"listening on (https?://(\S+:(\d+))/mcp)", log)
        assert found, log
        self.url, self.address, self.port = found[1], found[2], int(found[3])
        # With `--no-auth` or `[auth]` there may be none.
        if self._token_file.exists():
            self.token = self._token_file.read_text().strip()

    def client(
        self,
        era: str = LEGACY,
        capabilities: Json | None = None,
        handshake: bool = True,
        token: str | None = None,
    ) -> Client:
        """One more client, with its own `token` if given. Closing it leaves the server running."""
        transport = HttpTransport(self, era, stops_server=False, token=token)
        client = Client(transport, era, capabilities)
        self._clients.append(client)
        if handshake:
            client.handshake()
        return client

    def usual_headers(self) -> dict[str, str]:
        return {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            **(bearer(self.token) if self.token else {}),
        }

    def exchange(
        self, verb: str, headers: Headers, body: Body = None, path: str = "/mcp"
    ) -> Exchange:
        """A request with the usual headers, and `headers` over them."""
        request = (self.address, verb, path, {**self.usual_headers(), **headers}, body)
        exchange = TlsExchange(self.tls, *request) if self.tls else Exchange(*request)
        self._exchanges.append(exchange)
        return exchange

    def post(self, message: Json, headers: Headers | None = None) -> Exchange:
        """A message of 2026-07-28 with the right headers, and `headers` over them."""
        headers = {**routing_headers(message), **(headers or {})}
        return self.exchange("POST", headers, json.dumps(message).encode())

    def status(self, message: Json, headers: Headers | None = None) -> int:
        """Like `post`, for the status alone. It leaves no connection open."""
        with contextlib.closing(self.post(message, headers)) as exchange:
            return exchange.status

    def connect(self) -> socket.socket:
        """A bare connection, which takes in little that is not read."""
        connection = socket.socket()
        self._sockets.append(connection)
        connection.settimeout(PATIENCE)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def wire(self, message: Json, headers: Headers | None = None) -> tuple[bytes, bytes]:
        """The head and the body that `post` would send."""
        body = json.dumps(message).encode()
        framing = {"Host": self.address, "Content-Length": str(len(body))}
        fields = {**framing, **self.usual_headers(), **routing_headers(message), **(headers or {})}
        lines = [f"{name}: {value}\r\n" for name, value in fields.items() if value is not None]
        return f"POST /mcp HTTP/1.1\r\n{''.join(lines)}\r\n".encode(), body

    def close(self, timeout: float = 20) -> int:
        """Ends its clients, sends SIGTERM and gives the exit code."""
        with contextlib.ExitStack() as steps:
            steps.callback(self.wait, timeout)
            steps.callback(self.process.terminate)
            for client in self._clients:
                client.close()
            for exchange in self._exchanges:
                exchange.hang_up()
            for connection in self._sockets:
                connection.close()
        return self.process.returncode


class HttpTransport:
    """Posts each message. In the older era it keeps a session, and that session's GET stream."""

    def __init__(
        self, server: HttpServer, era: str, stops_server: bool, token: str | None = None
    ) -> None:
        self.server = server
        #: Sent in place of the server's own. It may be changed between requests.
        self.token = token
        self.process = server.process
        self.session: str | None = None
        self._era = era
        self._stops_server = stops_server
        self._inbox: queue.SimpleQueue[bytes | Unanswered | None] = queue.SimpleQueue()
        #: By the id of the request. The GET stream has none.
        self._open: dict[int | None, Exchange] = {}

    @property
    def stderr(self) -> str:
        return self.server.stderr

    def wait_for_stderr(self, text: str, timeout: float = 20) -> str:
        return self.server.wait_for_stderr(text, timeout)

    def send(self, message: bytes) -> None:
        sent = _parsed(message)
        headers = routing_headers(sent) if self._era >= MODERN else self._session_headers()
        exchange = self._exchange("POST", headers, message)
        if "method" in sent and "id" in sent:
            self._read_in_background(sent["id"], exchange)
            return
        # Waiting keeps notices and answers in order with what follows them.
        with contextlib.closing(exchange):
            for payload in exchange.payloads():
                self._inbox.put(payload)
        if sent.get("method") == "notifications/initialized":
            stream = self._exchange("GET", headers)
            if stream.status != 200:
                raise HttpError(stream.status, b"".join(stream.payloads()))
            self._read_in_background(None, stream)

    def cancel(self, request_id: int, notice: bytes) -> None:
        exchange = self._open.pop(request_id, None)
        if self._era < MODERN:
            self.send(notice)
        elif exchange:
            exchange.hang_up()

    def receive(self) -> Iterator[bytes | Unanswered]:
        return iter(self._inbox.get, None)

    def vanish(self) -> None:
        """Drops every connection, and leaves the session as it is."""
        for exchange in list(self._open.values()):
            exchange.hang_up()

    def close(self, timeout: float = 20) -> int:
        """Ends the session. It gives the server's exit code if it stops that too, and else 0."""
        if self.session and self.process.poll() is None:
            with contextlib.suppress(OSError, HTTPException):
                list(self._exchange("DELETE", self._session_headers()).payloads())
        self.session = None
        self.vanish()
        self._inbox.put(None)
        return self.server.close(timeout) if self._stops_server else 0

    def _exchange(self, verb: str, headers: Headers, body: Body = None) -> Exchange:
        own = bearer(self.token) if self.token else {}
        return self.server.exchange(verb, {**headers, **own}, body)

    def _session_headers(self) -> dict[str, str]:
        return {SESSION: self.session, "MCP-Protocol-Version": self._era} if self.session else {}

    def _read_in_background(self, request_id: int | None, exchange: Exchange) -> None:
        self._open[request_id] = exchange
        threading.Thread(target=self._read, args=(request_id, exchange), daemon=True).start()

    def _read(self, request_id: int | None, exchange: Exchange) -> None:
        error: Exception = EOFError("the response ended without a reply")
        try:
            self.session = self.session or exchange.header(SESSION)
            for payload in exchange.payloads():
                if exchange.status != 200 and _parsed(payload).get("id") != request_id:
                    raise HttpError(exchange.status, payload)
                self._inbox.put(payload)
            if exchange.status != 200:
                raise HttpError(exchange.status, b"")
        except (OSError, HTTPException) as cause:
            error = EOFError(f"the connection broke: {cause!r}")
        except HttpError as refusal:
            error = refusal
        finally:
            exchange.close()
        # As on stdio, a cancelled request stays open for ever.
        if self._open.pop(request_id, None) and request_id is not None:
            self._inbox.put(Unanswered(request_id, error))


def _parsed(payload: bytes) -> Json:
    """Empty for what is not a JSON object."""
    try:
        message = json.loads(payload)
    except ValueError:
        return {}
    return message if isinstance(message, dict) else {}
