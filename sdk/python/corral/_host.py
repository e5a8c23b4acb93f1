"""Notices to the client, and the granted folders. A notice never waits or fails."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import _contract, _json

LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Reports how far this call is. `done` must rise with each report."""
    _contract.require_host("report progress")
    total = None if total is None else float(total)
    _contract.host.progress(float(done), total, message and _json.well_formed(message))


def log(level: LogLevel, data: object, *, logger: str | None = None) -> None:
    """Sends any JSON value to a client that asked for this level."""
    _contract.require_host("log")
    _contract.host.log(_contract.host.LogLevel[level.upper()], logger, _json.encode(data))


def resource_updated(uri: str) -> None:
    """Tells subscribers that a resource changed."""
    _contract.require_host("send notices")
    _contract.host.resource_updated(_json.well_formed(uri))


def resource_list_changed() -> None:
    """Tells clients to list the resources again."""
    _contract.require_host("send notices")
    _contract.host.list_changed(_contract.host.ListKind.RESOURCES)


@dataclass(frozen=True)
class Folder:
    """A granted folder. A read-only call can change none."""

    path: Path
    is_writable: bool


def folders() -> list[Folder]:
    """The folders in which `open` and `pathlib` work."""
    _contract.require_host("list the folders")
    mutate = _contract.filesystem.DescriptorFlags.MUTATE_DIRECTORY
    granted = []
    for descriptor, path in _contract.preopens.get_directories():
        with descriptor:
            flags = descriptor.get_flags()
        # An empty `/` with no flags is how the host hears of paths that are in no grant.
        if flags or path != "/":
            granted.append(Folder(Path(path), mutate in flags))
    return granted
