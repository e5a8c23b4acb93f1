"""A raw JSON-RPC client for both protocol eras. It hides nothing that the server sends."""

import itertools
import json
import queue
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

LEGACY = "2025-11-25"
MODERN = "2026-07-28"
ERAS = (LEGACY, MODERN)

# Long enough for a first compile on a busy machine.
PATIENCE = 90

Json = dict[str, Any]

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CLIENT_INFO = {"name": "corral-tests", "version": "1"}


def request_meta(era: str = MODERN, capabilities: Json | None = None) -> Json:
    """What each request of the newer era says about its client."""
    return {
        VERSION_KEY: era,
        "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
    }


class RpcError(Exception):
    """The server answered with a JSON-RPC error."""

    def __init__(self, error: Json) -> None:
        super().__init__(f"{error['code']}: {error['message']}")
        self.code: int = error["code"]
        self.message: str = error["message"]
        self.data: Any = error.get("data")


@dataclass
class Pending:
    """A request in flight."""

    id: int
    reply: Future[Json]

    def result(self, timeout: float = PATIENCE) -> Json:
        message = self.reply.result(timeout)
        if "error" in message:
            raise RpcError(message["error"])
        result: Json = message["result"]
        return result


@dataclass
class Unanswered:
    """A transport's word that nothing more will come for a request."""

    id: int
    error: Exception


class Transport(Protocol):
    """Carries messages to and from a server, and shows that server's log."""

    process: subprocess.Popen[bytes]

    @property
    def stderr(self) -> str: ...
    def wait_for_stderr(self, text: str, timeout: float = 20) -> str: ...
    def send(self, message: bytes) -> None: ...
    def cancel(self, request_id: int, notice: bytes) -> None: ...
    def receive(self) -> Iterator[bytes | Unanswered]: ...
    def close(self, timeout: float = 20) -> int: ...


class Client:
    """Any number of requests may be in flight."""

    def __init__(self, transport: Transport, era: str, capabilities: Json | None = None) -> None:
        self.transport = transport
        self.era = era
        self.capabilities = capabilities or {}
        #: Notifications and requests from the server.
        self.notifications: queue.Queue[Json] = queue.Queue()
        #: Replies that match no request, such as those to `send_raw`.
        self.strays: queue.Queue[Json] = queue.Queue()
        #: Lines that are not JSON-RPC. Any at all fail the test.
        self.noise: list[bytes] = []
        self._ids = itertools.count(1)
        self._pending: dict[int, Future[Json]] = {}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def handshake(self) -> Json:
        """The server's account of itself. Only the older era needs to ask for it."""
        if self.era >= MODERN:
            return self.request("server/discover")
        hello = {"protocolVersion": self.era, "capabilities": self.capabilities}
        result = self.request("initialize", {**hello, "clientInfo": CLIENT_INFO})
        self.notify("notifications/initialized")
        return result

    def start(self, method: str, params: Json | None = None) -> Pending:
        params = dict(params or {})
        if self.era >= MODERN:
            params["_meta"] = request_meta(self.era, self.capabilities) | params.get("_meta", {})
        pending = Pending(next(self._ids), Future())
        self._pending[pending.id] = pending.reply
        self._send({"id": pending.id, "method": method, "params": params})
        return pending

    def request(self, method: str, params: Json | None = None) -> Json:
        return self.start(method, params).result()

    def notify(self, method: str, params: Json | None = None) -> None:
        self._send({"method": method, "params": params or {}})

    def cancel(self, pending: Pending) -> None:
        notice = {"method": "notifications/cancelled", "params": {"requestId": pending.id}}
        self.transport.cancel(pending.id, _encode(notice))

    def reply(self, request_id: int | str, result: Json) -> None:
        """Answers a request from the server."""
        self._send({"id": request_id, "result": result})

    def reply_error(self, request_id: int | str, code: int, message: str) -> None:
        self._send({"id": request_id, "error": {"code": code, "message": message}})

    def send_raw(self, line: bytes) -> Json:
        """Sends a line as it is, and gives the reply."""
        self.transport.send(line)
        return self.strays.get(timeout=PATIENCE)

    def notification(self, method: str) -> Json:
        """The params of the next notification of this kind. Those of other kinds are dropped."""
        while (message := self.notifications.get(timeout=PATIENCE))["method"] != method:
            pass
        params: Json = message.get("params", {})
        return params

    def start_call(self, tool: str, /, **arguments: Any) -> Pending:
        return self.start("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool: str, /, **arguments: Any) -> Json:
        return self.start_call(tool, **arguments).result()

    def read(self, uri: str) -> list[Json]:
        contents: list[Json] = self.request("resources/read", {"uri": uri})["contents"]
        return contents

    def prompt(self, name: str, /, **arguments: str) -> Json:
        return self.request("prompts/get", {"name": name, "arguments": arguments})

    def tools(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def prompts(self) -> dict[str, Json]:
        return {prompt["name"]: prompt for prompt in self.request("prompts/list")["prompts"]}

    def resource_pages(self) -> list[list[Json]]:
        page = self.request("resources/list")
        pages = [page["resources"]]
        while "nextCursor" in page:
            page = self.request("resources/list", {"cursor": page["nextCursor"]})
            pages.append(page["resources"])
        return pages

    def resources(self) -> list[Json]:
        return [resource for page in self.resource_pages() for resource in page]

    def close(self) -> int:
        code = self.transport.close()
        self._reader.join(5)
        assert not self.noise, f"stdout held more than protocol: {self.noise[0][:200]!r}"
        return code

    def _send(self, message: Json) -> None:
        self.transport.send(_encode(message))

    def _read(self) -> None:
        for line in self.transport.receive():
            if isinstance(line, Unanswered):
                if waiting := self._pending.pop(line.id, None):
                    waiting.set_exception(line.error)
                continue
            try:
                message = json.loads(line)
            except ValueError:
                message = None
            if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
                self.noise.append(line)
            elif "method" in message:
                self.notifications.put(message)
            elif reply := self._pending.pop(message.get("id", 0), None):
                reply.set_result(message)
            else:
                self.strays.put(message)
        while self._pending:
            _, reply = self._pending.popitem()
            reply.set_exception(EOFError(f"the server ended:\n{self.transport.stderr}"))


def _encode(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode()
