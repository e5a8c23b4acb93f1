"""Tracebacks that touch no file."""

import linecache
import traceback
from typing import Any

from . import bundle


def _format_frame(_stack: object, frame: traceback.FrameSummary, **_options: object) -> str | None:
    if frame.filename == bundle.__file__:
        return None
    path = frame.filename.removeprefix(f"{bundle.PROJECT}/")
    place = f'  File "{path}", line {frame.lineno}, in {frame.name}\n'
    return f"{place}    {frame.line}\n" if frame.line else place


_read_source = linecache.updatecache


def _read_bundled_source(filename: str, module_globals: Any = None) -> list[str]:
    """Some code has a made-up file name, such as `<frozen os>`."""
    return _read_source(filename, module_globals) if bundle.has(filename) else []


def install() -> None:
    # Drawing carets parses fragments of source. For one that does not parse, the interpreter opens
    # a file named `<unknown>`, which the host reports as a denied read.
    summary: Any = traceback.StackSummary
    summary.format_frame_summary = _format_frame
    vars(linecache)["updatecache"] = _read_bundled_source
