"""Reads what the install commands write, and makes new versions of a plugin."""

import tomllib
from pathlib import Path

from . import guests
from .client import Json
from .corral import Argument, Corral


def edition(destination: Path, guest: str = "applicant", **changes: tuple[str, str]) -> Path:
    """A copy of a guest, with each of `changes` made to the text in it."""
    component = guests.build(guest).read_bytes()
    for old, new in changes.values():
        assert old.encode() in component
        assert len(old.encode()) == len(new.encode())
        component = component.replace(old.encode(), new.encode())
    destination.write_bytes(component)
    return destination


def plugins(corral: Corral, file: str = "corral.toml") -> Json:
    """The plugins' tables in the config, or in the lock."""
    tables: Json = tomllib.loads((corral.home / file).read_text("utf-8-sig")).get("plugins", {})
    return tables


def saved(corral: Corral) -> dict[str, bytes]:
    """The config and the lock, and anything that an edit has left beside them."""
    names = ["corral.*", ".tmp*"]
    return {path.name: path.read_bytes() for name in names for path in corral.home.glob(name)}


def words(output: str) -> str:
    """Output as it was before it was wrapped."""
    return " ".join(output.split())


def refused(corral: Corral, *arguments: Argument, code: int = 2) -> str:
    """The stderr of a command that must fail, and leave the config and the lock as they were."""
    before = saved(corral)
    stderr = corral.run(*arguments, code=code).stderr
    assert saved(corral) == before, "a failed command changed the config or the lock"
    return words(stderr)


def pin(corral: Corral, name: str = "notes") -> Json:
    """A plugin's entry in the lock."""
    entry: Json = plugins(corral, "corral.lock")[name]
    return entry
