"""Requests, each with the test that its reply must pass."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from plan import ServerError

Json = dict[str, Any]


@dataclass(frozen=True)
class Exchange:
    method: str
    params: Json
    #: Gets the result, or for a request that must be refused, the error.
    is_right: Callable[[Json], bool]
    outcome: str = "result"

    def check(self, reply: Json) -> None:
        try:
            if self.is_right(reply[self.outcome]):
                return
        except LookupError:
            pass
        raise ServerError(f"{self.method} {self.params!s:.200} got {reply!s:.500}")


def call(tool: str, arguments: Json, is_right: Callable[[Json], bool]) -> Exchange:
    params = {"name": tool, "arguments": arguments}
    return Exchange("tools/call", params, lambda it: not it.get("isError") and is_right(it))


def text_of(result: Json) -> str:
    text: str = result["content"][0]["text"]
    return text


def says(tool: str, arguments: Json, text: str) -> Exchange:
    return call(tool, arguments, lambda it: text_of(it) == text)


def fails(tool: str, arguments: Json, phrase: str) -> Exchange:
    params = {"name": tool, "arguments": arguments}
    return Exchange("tools/call", params, lambda it: it["isError"] and phrase in text_of(it))


def refused(method: str, params: Json) -> Exchange:
    return Exchange(method, params, lambda error: error["code"] < 0, "error")


def reads(uri: str, text: str) -> Exchange:
    return Exchange("resources/read", {"uri": uri}, lambda it: it["contents"][0]["text"] == text)


def lists(kind: str, key: str, values: Iterable[str]) -> Exchange:
    """A list of `kind` whose items have just these values under `key`."""
    wanted = sorted(values)
    return Exchange(f"{kind}/list", {}, lambda it: sorted(item[key] for item in it[kind]) == wanted)
