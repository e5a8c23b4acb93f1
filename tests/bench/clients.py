"""Clients for any request, over stdio, HTTP and the command line.

Each stops its clock before it parses a reply, so that checking costs the server nothing.
"""

import io
import itertools
import json
import socket
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import IO, Any, Self

from exchanges import Exchange, Json
from launch import Launch
from plan import PATIENCE, ServerError

CLIENT = {"name": "corral-bench", "version": "1"}


def _encode(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


class Client(ABC):
    def __init__(self, launch: Launch) -> None:
        self.launch = launch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Ends its server, if it keeps one."""

    def takes(self, exchange: Exchange) -> bool:
        return True

    def time(self, exchange: Exchange) -> float:
        """The seconds that a right reply takes, with all of its pages."""
        seconds, reply = self._request(exchange.method, exchange.params)
        result = reply.get("result", {})
        while cursor := result.pop("nextCursor", None):
            more, page = self._request(exchange.method, {"cursor": cursor})
            seconds += more
            if "result" not in page:
                raise ServerError(f"{exchange.method} failed on a later page: {page}")
            for key, value in page["result"].items():
                result[key] = result[key] + value if isinstance(value, list) else value
        exchange.check(reply)
        return seconds

    @abstractmethod
    def _request(self, method: str, params: Json) -> tuple[float, Json]:
        """The seconds until the reply, and the reply."""


class _Connected(Client):
    """Keeps one server running."""

    def __init__(self, launch: Launch, arguments: Sequence[str] = ()) -> None:
        super().__init__(launch)
        self._ids = itertools.count()
        self.process = subprocess.Popen(
            [*launch.command, *arguments],
            env=launch.env,
            cwd=launch.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=1 << 16,
        )
        self._heard = True
        self._done = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.process.terminate()
        self.process.communicate()

    def _watch(self) -> None:
        """Kills a silent server, which ends a read that has no timeout of its own."""
        while self._heard:
            self._heard = False
            if self._done.wait(PATIENCE):
                return
        self.process.kill()

    def _line(self, stream: IO[bytes]) -> bytes:
        self._heard = True
        if not (line := stream.readline()):
            raise ServerError("the server ended, or was silent for too long")
        return line

    def _message(self, method: str, params: Json) -> tuple[int, bytes]:
        number = next(self._ids)
        return number, _encode({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


class Stdio(_Connected):
    """In revision 2025-11-25."""

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        assert self.process.stdin
        assert self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
        self._request("initialize", hello)
        self._send(_encode({"jsonrpc": "2.0", "method": "notifications/initialized"}))

    def together(self, exchanges: Sequence[Exchange]) -> None:
        """Sends all of them, and then checks the replies. The requests must fit in a pipe."""
        messages = [self._message(it.method, it.params) for it in exchanges]
        waiting = {number: it for (number, _), it in zip(messages, exchanges, strict=True)}
        self._send(b"\n".join(message for _, message in messages))
        while waiting:
            _, reply = self._reply()
            if reply["id"] not in waiting:
                raise ServerError(f"a reply to no request: {reply}")
            waiting.pop(reply["id"]).check(reply)

    def _request(self, method: str, params: Json) -> tuple[float, Json]:
        number, message = self._message(method, params)
        started = time.perf_counter()
        self._send(message)
        arrived, reply = self._reply()
        if reply["id"] != number:
            raise ServerError(f"a reply to no request: {reply}")
        return arrived - started, reply

    def _send(self, message: bytes) -> None:
        self._input.write(message + b"\n")
        self._input.flush()

    def _reply(self) -> tuple[float, Json]:
        """The next message that is not a notification, and when it arrived."""
        while True:
            line = self._line(self._output)
            arrived = time.perf_counter()
            if "id" in (message := json.loads(line)):
                return arrived, message


class Http(_Connected):
    """In revision 2026-07-28, on one connection. `http.client` would take longer than a call."""

    VERSION = "2026-07-28"

    def __init__(self, launch: Launch) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        address = f"127.0.0.1:{port}"
        super().__init__(launch, [it.format(address=address) for it in launch.http])
        self._socket = self._connect(port)
        self._output = io.BufferedReader(socket.SocketIO(self._socket, "rb"), 1 << 16)
        assert launch.token_file
        self._headers = {
            "host": address,
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            "mcp-protocol-version": self.VERSION,
            "authorization": f"Bearer {launch.token_file.read_text().strip()}",
        }

    def __exit__(self, *_: object) -> None:
        self._output.close()
        self._socket.close()
        super().__exit__()

    def _connect(self, port: int) -> socket.socket:
        while self.process.poll() is None:
            try:
                connection = socket.create_connection(("127.0.0.1", port))
            except ConnectionRefusedError:
                time.sleep(0.005)
            else:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                return connection
        raise ServerError("the server ended before it listened")

    def _request(self, method: str, params: Json) -> tuple[float, Json]:
        about = {"protocolVersion": self.VERSION, "clientInfo": CLIENT, "clientCapabilities": {}}
        meta = {f"io.modelcontextprotocol/{key}": value for key, value in about.items()}
        number, body = self._message(method, {**params, "_meta": meta | params.get("_meta", {})})
        headers: dict[str, Any] = {**self._headers, "mcp-method": method}
        headers["content-length"] = len(body)
        if name := params.get("name") or params.get("uri"):
            headers["mcp-name"] = name
        head = "".join(f"{key}: {value}\r\n" for key, value in headers.items())
        request = f"POST /mcp HTTP/1.1\r\n{head}\r\n".encode() + body

        started = time.perf_counter()
        self._socket.sendall(request)
        content = self._content()
        seconds = time.perf_counter() - started

        # In a stream of events, the reply is the last.
        last = content.rpartition(b"\ndata:")[2].removeprefix(b"data:")
        if b'"jsonrpc"' not in last or (reply := json.loads(last)).get("id") != number:
            raise ServerError(f"wrong response: {content[:500]!r}")
        return seconds, reply

    def _content(self) -> bytes:
        length = None
        while (line := self._line(self._output)) != b"\r\n":
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        if length is not None:
            return self._output.read(length)
        chunks = []
        while size := int(self._line(self._output), 16):
            chunks.append(self._output.read(size + 2)[:size])
        self._line(self._output)
        return b"".join(chunks)


class Cli(Client):
    """Starts `corral` for each request."""

    def takes(self, exchange: Exchange) -> bool:
        return exchange.method != "completion/complete"

    def _request(self, method: str, params: Json) -> tuple[float, Json]:
        match method:
            case "tools/call":
                arguments = ["call", params["name"], "-"]
            case "prompts/get":
                arguments = ["prompt", params["name"], "-"]
            case "resources/read":
                arguments = ["read", params["uri"]]
            case _:
                arguments = ["list"]
        command = [self.launch.command[0], *arguments, "--json"]
        given = _encode(params.get("arguments", {}))
        pipe = subprocess.PIPE
        started = time.perf_counter()
        with subprocess.Popen(
            command, env=self.launch.env, stdin=pipe, stdout=pipe, stderr=pipe
        ) as process:
            # With a timeout, Python would poll for the exit, and add a millisecond.
            output, errors = process.communicate(given)
        seconds = time.perf_counter() - started
        if not output:
            raise ServerError(f"`corral {arguments[0]}` printed no result: {errors[-500:]!r}")
        return seconds, {"result": json.loads(output)}
