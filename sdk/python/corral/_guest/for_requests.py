"""Sends `requests` through the host."""

from typing import Any

import requests
import urllib3

from . import exchange
from .for_urllib import standard_response


def _send(
    adapter: requests.adapters.HTTPAdapter,
    request: Any,
    stream: bool = False,
    timeout: Any = None,
    verify: bool | str = True,
    cert: object = None,
    proxies: dict[str, str] | None = None,
) -> requests.Response:
    if verify is not True or cert or requests.utils.select_proxy(request.url, proxies or {}):
        raise ValueError("the host makes the connection, so verify, cert and proxies cannot be set")
    if isinstance(timeout, urllib3.Timeout):
        timeout = timeout.read_timeout
    elif isinstance(timeout, tuple):
        timeout = timeout[1]
    method, url, body = request.method, request.url, exchange.whole_body(request.body)
    retries = adapter.max_retries
    while True:
        try:
            reply = exchange.run(exchange.send(method, url, request.headers.items(), body, timeout))
        except OSError as error:
            is_late = isinstance(error, TimeoutError)
            try:
                retries = retries.increment(
                    method, url, error=urllib3.exceptions.ProtocolError(error)
                )
            except urllib3.exceptions.HTTPError:
                failure = requests.ReadTimeout if is_late else requests.ConnectionError
                raise failure(str(error), request=request) from None
            retries.sleep()
            continue
        response = _raw_response(reply, method, url)
        if not retries.is_retry(method, reply.status, "Retry-After" in response.headers):
            return adapter.build_response(request, response)
        try:
            retries = retries.increment(method, url, response=response)
        except urllib3.exceptions.MaxRetryError as error:
            if retries.raise_on_status:
                raise requests.exceptions.RetryError(error, request=request) from None
            return adapter.build_response(request, response)
        retries.sleep(response)


def _raw_response(reply: exchange.Reply, method: str, url: str) -> urllib3.HTTPResponse:
    standard = standard_response(reply, method, url)
    return urllib3.HTTPResponse(
        body=standard,
        headers=urllib3.HTTPHeaderDict(standard.getheaders()),
        status=standard.status,
        reason=standard.reason,
        preload_content=False,
        decode_content=False,
        original_response=standard,
        request_method=method,
    )


def install() -> None:
    adapter: Any = requests.adapters.HTTPAdapter
    adapter.send = _send
    # Looking for ~/.netrc would be reported as a denied read on every request.
    vars(requests.utils)["NETRC_FILES"] = ()
