"""Sends `httpx` through the host."""

import contextlib
from collections.abc import Iterator
from typing import Any

import httpx

from . import exchange


class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Replaces both default transports. Pooling and the HTTP version are the host's affair."""

    def __init__(self, verify: object = True, **options: object) -> None:
        fixed = ("cert", "proxy", "uds", "local_address", "retries", "socket_options")
        chosen = [name for name in fixed if options.get(name)] + ["verify"] * (verify is not True)
        if chosen:
            raise ValueError(f"the host makes the connection, so `{chosen[0]}` cannot be set")

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        with _httpx_errors():
            return _response(exchange.run(_send(request, request.read())))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        with _httpx_errors():
            return _response(await exchange.run_async(_send(request, await request.aread())))


def _send(request: httpx.Request, body: bytes) -> exchange.Steps[exchange.Reply]:
    timeout = request.extensions.get("timeout", {}).get("read")
    return exchange.send(request.method, str(request.url), request.headers.raw, body, timeout)


def _response(reply: exchange.Reply) -> httpx.Response:
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in reply.headers]
    return httpx.Response(reply.status, headers=headers, stream=httpx.ByteStream(reply.body))


@contextlib.contextmanager
def _httpx_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise httpx.ReadTimeout(str(error)) from None
    except ConnectionError as error:
        raise httpx.ConnectError(str(error)) from None


def install() -> None:
    client: Any = httpx._client
    for names in (vars(httpx), vars(client)):
        names["HTTPTransport"] = names["AsyncHTTPTransport"] = Transport
