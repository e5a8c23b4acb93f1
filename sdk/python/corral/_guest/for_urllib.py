"""Sends `urllib.request` through the host."""

import http.client
import io
import urllib.error
import urllib.request
from typing import Any

from . import exchange


class _Received:
    """Stands for the socket that `http.client` reads a response from."""

    def __init__(self, reply: exchange.Reply) -> None:
        lines = [f"HTTP/1.1 {reply.status} {http.client.responses.get(reply.status, '')}"]
        # The host has joined the chunks already.
        lines += [f"{name}: {it}" for name, it in reply.headers if name != "transfer-encoding"]
        self._bytes = "\r\n".join([*lines, "", ""]).encode("latin-1") + reply.body

    def makefile(self, _mode: str) -> io.BytesIO:
        return io.BytesIO(self._bytes)


def standard_response(reply: exchange.Reply, method: str, url: str) -> http.client.HTTPResponse:
    socket: Any = _Received(reply)
    response = http.client.HTTPResponse(socket, method=method)
    response.begin()
    response.url = url
    return response


def _open(_handler: object, request: urllib.request.Request) -> http.client.HTTPResponse:
    method, url = request.get_method(), request.full_url
    timeout = request.timeout if isinstance(request.timeout, int | float) else None
    body = exchange.whole_body(request.data)
    try:
        reply = exchange.run(exchange.send(method, url, request.header_items(), body, timeout))
    except OSError as error:
        raise urllib.error.URLError(error) from None
    response: Any = standard_response(reply, method, url)
    # urllib's handlers look for the reason here.
    response.msg = response.reason
    standard: http.client.HTTPResponse = response
    return standard


def install() -> None:
    # Without `ssl` there is no HTTPSHandler, so this one takes both schemes.
    handler: Any = urllib.request.HTTPHandler
    handler.http_open = handler.https_open = _open
    handler.https_request = handler.http_request
