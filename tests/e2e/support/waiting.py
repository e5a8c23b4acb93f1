"""Waits for an event, so that no test depends on how fast the machine is."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .client import PATIENCE

T = TypeVar("T")


def wait_until(look: Callable[[], T | None], failure: str, pause: float = 0.02) -> T:
    """The first value of `look` that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (value := look()):
        assert time.monotonic() < deadline, failure
        time.sleep(pause)
    return value


def wait_for_file(path: Path) -> None:
    wait_until(path.exists, f"{path} never appeared", pause=0.005)
