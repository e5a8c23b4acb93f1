"""Waits for an event, so that no test depends on how fast the machine is."""

import time
from pathlib import Path

from .client import PATIENCE


def wait_for_file(path: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.005)
