"""Turns nested dictionaries into the text of a `corral.toml`."""

import json
import os
from typing import Any


def to_toml(table: dict[str, Any], path: tuple[str, ...] = ()) -> str:
    """A table with its sub-tables. Paths become strings."""
    lines = [f"[{'.'.join(map(_value, path))}]"] if path else []
    lines += [f"{_value(k)} = {_value(v)}" for k, v in table.items() if not isinstance(v, dict)]
    lines += [to_toml(v, (*path, k)) for k, v in table.items() if isinstance(v, dict)]
    return "\n".join(lines) + "\n"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    # TOML writes strings, numbers and booleans as JSON does.
    return json.dumps(value, ensure_ascii=False, default=os.fspath)
