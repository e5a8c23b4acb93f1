"""Drives the `prober` guest, and holds each refusal to what the sandbox promises of it."""

import copy
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from . import guests
from .client import Json, Pending
from .corral import Corral
from .results import error, text

_ADVICE = re.compile(r"To allow it, write under (\[plugins\.probe\.\w+\]): (.+)")


def step(do: str, /, **details: Any) -> Json:
    """An action, as `tests/guests/prober/src/action.rs` reads it."""
    plain = {k: os.fspath(v) if isinstance(v, Path) else v for k, v in details.items()}
    return {"do": do, **plain}


class Probe:
    """A server whose plugin `probe` has the keys in `table`. The rest of its config is `top`."""

    def __init__(self, corral: Corral, top: Json | None = None, **table: Any) -> None:
        self._corral, self._top = corral, top or {}
        self._table = {"source": guests.build("prober"), **table}
        plugins = {"probe": self._table, **self._top.get("plugins", {})}
        corral.configure({**self._top, "plugins": plugins})
        self.client = corral.serve()
        #: The tool that acts. Each has other hints.
        self.tool = "act"

    def start(self, do: str, /, **details: Any) -> Pending:
        return self.client.start_call(f"probe_{self.tool}", **step(do, **details))

    def ok(self, do: str, /, **details: Any) -> str:
        return text(self.start(do, **details).result())

    def fails(self, do: str, /, **details: Any) -> str:
        """The error of an action, after which the next call works."""
        message = error(self.start(do, **details).result())
        assert self.ok("sleep", ms=0) == "awake"
        return message

    def refused(self, do: str, /, **details: Any) -> str:
        """What the model reads of an action that the guest met as an ordinary WASI error."""
        from_guest, _, from_host = self.fails(do, **details).partition("Sandbox: ")
        assert from_host, f"the host did not explain: {from_guest}"
        assert from_guest, f"the guest was stopped: {from_host}"
        assert "crashed" not in from_guest
        return from_host

    def denied(self, do: str, /, **details: Any) -> str:
        """Like `refused`, for an access and not a limit."""
        message = self.refused(do, **details)
        assert message.startswith("the host denied")
        return message

    def log(self) -> str:
        """All of stderr. It stops the server, so that no line is still on its way."""
        self.client.close()
        return self.client.transport.stderr

    def advice(self) -> list[Json]:
        """Each line that the log offers the operator, as keys of the plugin's table."""
        offered = dict.fromkeys(_ADVICE.findall(self.log()))
        return [tomllib.loads("\n".join(lines))["plugins"]["probe"] for lines in offered]

    def as_advised(self) -> "Probe":
        """Another server, whose config has gained the one line that the log offers."""
        [advice] = self.advice()
        [(name, line)] = advice.items()
        [(key, value)] = line.items()
        table = copy.deepcopy(self._table)
        keys = table.setdefault(name, {})
        keys[key] = keys.get(key, []) + value if isinstance(value, list) else value
        advised = Probe(self._corral, self._top, **table)
        advised.tool = self.tool
        return advised
