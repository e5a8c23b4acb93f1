"""One HTTP exchange over `wasi:http`, on which each client library is built.

An operation is a generator that yields what it waits for, so it serves blocking and async callers.
"""

import asyncio
import contextlib
import re
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from corral_wit.imports import outgoing_handler, poll, streams
from corral_wit.imports import wasi_http_types as http

from .. import _contract
from .event_loop import Loop

T = TypeVar("T")
Steps = Generator[poll.Pollable, None, T]

#: The host runs the connection, and refuses a request that has one of these.
_CONNECTION_HEADERS = {
    "connection",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
}
_CHUNK = 1 << 18


@dataclass
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def run(steps: Steps[T]) -> T:
    with contextlib.closing(steps):
        try:
            while True:
                next(steps).block()
        except StopIteration as end:
            return cast(T, end.value)


async def run_async(steps: Steps[T]) -> T:
    loop = cast(Loop, asyncio.get_running_loop())
    with contextlib.closing(steps):
        try:
            while True:
                await loop.wait_for(next(steps))
        except StopIteration as end:
            return cast(T, end.value)


def send(
    method: str,
    url: str,
    headers: Iterable[tuple[str | bytes, str | bytes]],
    body: bytes,
    timeout: float | None,
) -> Steps[Reply]:
    """Follows no redirect. It raises `TimeoutError` or `ConnectionError`."""
    _contract.require_host("send requests")
    try:
        request = _request(method, url, headers)
        outgoing = request.body()
        with outgoing_handler.handle(request, _options(timeout)) as pending:
            yield from _write(outgoing, body)
            with pending.subscribe() as arrival:
                while (outcome := pending.get()) is None:
                    yield arrival
            result = (
                outcome.value
                if isinstance(outcome, Ok)
                else Err(http.ErrorCode_HttpProtocolError())
            )
            if isinstance(result, Err):
                raise result
            with result.value as response:
                with response.headers() as fields:
                    received = [(name, it.decode("latin-1")) for name, it in fields.entries()]
                return Reply(response.status(), received, (yield from _read(response)))
    except Err as error:
        raise _explain(error.value, url) from None


def whole_body(body: Any) -> bytes:
    """The bytes of a body that was given as text, bytes, a file or chunks."""
    if hasattr(body, "read"):
        body = body.read()
    if isinstance(body, str):
        return body.encode()
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    return b"".join(map(whole_body, body or ()))


def _request(
    method: str, url: str, headers: Iterable[tuple[str | bytes, str | bytes]]
) -> http.OutgoingRequest:
    entries = []
    for name, value in headers:
        name = name if isinstance(name, str) else name.decode("latin-1")
        if name.lower() not in _CONNECTION_HEADERS:
            entries.append(
                (name, value if isinstance(value, bytes) else str(value).encode("latin-1"))
            )
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ConnectionError(f"{url!r} does not start with http:// or https://")
    request = http.OutgoingRequest(http.Fields.from_list(entries))
    request.set_method(http.Method_Other(method))
    request.set_scheme(http.Scheme_Http() if parts.scheme == "http" else http.Scheme_Https())
    # The libraries have turned any user name into a header by now.
    request.set_authority(parts.netloc.rpartition("@")[2])
    request.set_path_with_query((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
    return request


def _options(timeout: float | None) -> http.RequestOptions | None:
    if timeout is None:
        return None
    options, nanoseconds = http.RequestOptions(), int(min(max(timeout, 0), 1e9) * 1e9)
    options.set_first_byte_timeout(nanoseconds)
    options.set_between_bytes_timeout(nanoseconds)
    return options


def _write(outgoing: http.OutgoingBody, body: bytes) -> Steps[None]:
    # If the other side stops reading, its reply or the request's own error says why.
    with contextlib.suppress(Err):
        with outgoing.write() as stream, stream.subscribe() as writable:
            sent = 0
            while sent < len(body):
                if room := stream.check_write():
                    stream.write(body[sent : sent + room])
                    sent += room
                else:
                    yield writable
        http.OutgoingBody.finish(outgoing, None)


def _read(response: http.IncomingResponse) -> Steps[bytes]:
    chunks: list[bytes] = []
    with response.consume() as body, body.stream() as stream, stream.subscribe() as readable:
        while True:
            try:
                chunk = stream.read(_CHUNK)
            except Err as error:
                if isinstance(error.value, streams.StreamError_Closed):
                    return b"".join(chunks)
                code = http.http_error_code(error.value.value)
                raise Err(code or http.ErrorCode_HttpResponseIncomplete()) from None
            if chunk:
                chunks.append(chunk)
            else:
                yield readable


def _explain(code: object, url: str) -> OSError:
    """Names the host alone, as the rest of a URL may hold a secret."""
    name = "InvalidMethodOrUrl" if code is None else type(code).__name__.replace("ErrorCode_", "")
    reason = " ".join(re.findall("[A-Z][a-z]*", name)).lower()
    if isinstance(detail := getattr(code, "value", None), str):
        reason += f": {detail}"
    failure = TimeoutError if name.endswith("Timeout") else ConnectionError
    return failure(f"the request to {urlsplit(url).hostname} failed: {reason}")
