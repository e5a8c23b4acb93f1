"""Waits for an event, so that no test depends on how fast the machine is."""

import time
from collections.abc import Callable
from pathlib import Path

from .client import PATIENCE


def wait_until(condition: Callable[[], object], failure: str, pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(pause)


def wait_for_file(path: Path) -> None:
    wait_until(path.exists, f"{path} never appeared", pause=0.005)
