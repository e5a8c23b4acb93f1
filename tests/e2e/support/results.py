"""Reads tool results, checking on the way that they are of the expected kind."""

from typing import Any

from .client import Json


def text(result: Json) -> str:
    """The text of a success."""
    assert not result.get("isError"), _text(result)
    return _text(result)


def error(result: Json) -> str:
    """The text of a tool error."""
    assert result.get("isError"), f"the call succeeded: {_text(result)[:500]}"
    return _text(result)


def structured(result: Json) -> Any:
    """The structured content of a success."""
    assert not result.get("isError"), _text(result)
    return result["structuredContent"]


def _text(result: Json) -> str:
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
