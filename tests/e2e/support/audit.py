"""Reads the audit log from its files."""

import json
from pathlib import Path

from .client import Json
from .corral import Corral
from .waiting import wait_until


def files(corral: Corral) -> list[Path]:
    """The oldest first."""
    full = sorted(corral.home.glob("audit.*.jsonl"), key=lambda path: -int(path.suffixes[0][1:]))
    return [*full, *corral.home.glob("audit.jsonl")]


def events(corral: Corral, **wanted: object) -> list[Json]:
    """The events so far that have these values. A line that is still being written is left out."""
    lines = [line for path in files(corral) for line in path.read_bytes().split(b"\n")[:-1]]
    parsed: list[Json] = [json.loads(line) for line in lines]
    return [event for event in parsed if all(event.get(k) == v for k, v in wanted.items())]


def event(corral: Corral, **wanted: object) -> Json:
    """The one event that has these values, once it has been written."""
    [found] = wait_until(lambda: events(corral, **wanted), f"no event with {wanted}")
    return found
