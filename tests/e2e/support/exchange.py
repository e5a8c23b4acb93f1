"""One request of Streamable HTTP, on a connection of its own."""

import base64
import contextlib
import json
import re
import socket
from collections.abc import Iterator, Mapping
from http.client import HTTPConnection, HTTPResponse
from typing import Any

from .client import MODERN, PATIENCE, VERSION_KEY, Json, request_meta

#: A value of None leaves out a header that would be sent by default.
Headers = Mapping[str, str | None]

#: An iterator is sent in chunks.
Body = bytes | Iterator[bytes] | None

#: The param that each method repeats in `Mcp-Name`.
_NAMED_BY = {
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
    "tasks/get": "taskId",
    "tasks/update": "taskId",
    "tasks/cancel": "taskId",
}


def message(method: str, /, **params: Any) -> Json:
    """A request of 2026-07-28, unless it is given a `_meta` that says otherwise."""
    params = {"_meta": request_meta(), **params}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def call(tool: str, /, **arguments: Any) -> Json:
    return message("tools/call", name=tool, arguments=arguments)


def header_value(text: str) -> str:
    """The text itself where a header can carry it, and otherwise its base64 form."""
    if re.fullmatch(r"[!-~]([ -~]*[!-~])?", text) and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def routing_headers(sent: Json) -> dict[str, str]:
    """The headers in which 2026-07-28 repeats parts of a message."""
    params = sent.get("params", {})
    headers = {"MCP-Protocol-Version": params.get("_meta", {}).get(VERSION_KEY, MODERN)}
    if method := sent.get("method"):
        headers["Mcp-Method"] = method
        if isinstance(name := params.get(_NAMED_BY.get(method)), str):
            headers["Mcp-Name"] = header_value(name)
    return headers


class Exchange:
    """Sends at once, and reads only when asked to."""

    def __init__(self, address: str, verb: str, path: str, headers: Headers, body: Body) -> None:
        self._connection = HTTPConnection(address, timeout=PATIENCE)
        self._head: HTTPResponse | None = None
        self._connection.connect()
        # A descriptor of our own can end the connection while another thread reads from it.
        self._socket: socket.socket = self._connection.sock.dup()
        present = {name: value for name, value in headers.items() if value is not None}
        # A server that refuses a body may close before all of it is sent.
        with contextlib.suppress(ConnectionError):
            self._connection.request(verb, path, body, present)

    @property
    def _response(self) -> HTTPResponse:
        if self._head is None:
            self._head = self._connection.getresponse()
        return self._head

    @property
    def status(self) -> int:
        return self._response.status

    def header(self, name: str) -> str | None:
        return self._response.getheader(name)

    def payloads(self) -> Iterator[bytes]:
        """The data of each event of a stream, or else the body if there is one."""
        if not (self.header("Content-Type") or "").startswith("text/event-stream"):
            if body := self._response.read():
                yield body
            return
        data: list[bytes] = []
        while line := self._response.readline():
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif not line.strip():
                if any(data):
                    yield b"\n".join(data)
                data = []

    def reply(self) -> Any:
        """The last message, once the server has ended its response."""
        *_, last = self.payloads()
        return json.loads(last)

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def close(self) -> None:
        self.hang_up()
        self._connection.close()


class HttpError(Exception):
    """The server refused a request without a JSON-RPC reply to it."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status}: {body[:500]!r}")
        self.status = status
