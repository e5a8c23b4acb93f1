"""Polls for a state that no message announces."""

import time
from collections.abc import Callable
from typing import TypeVar

from .client import PATIENCE

T = TypeVar("T")


def eventually(look: Callable[[], T | None], what: str) -> T:
    """The first value of `look` that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (value := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value
