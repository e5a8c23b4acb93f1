"""Someone with an empty home folder, who types the manual's commands."""

import os
from pathlib import Path

from . import authoring
from .corral import Corral
from .manual import Command
from .terminal import Terminal


def move_in(corral: Corral, home: Path) -> None:
    """Gives `corral` an empty home, and no variable that tells it of another."""
    home.mkdir()
    corral.env = {"PATH": os.defpath, "HOME": str(home)}


def lend_toolchains(corral: Corral) -> None:
    """Shares the compilers and their caches, which would take minutes to install again."""
    real, home = Path.home(), Path(corral.env["HOME"])
    places = {
        "RUSTUP_HOME": real / ".rustup",
        "CARGO_HOME": real / ".cargo",
        "PYENV_ROOT": real / ".pyenv",
        "GOCACHE": real / ".cache" / "go-build",
        "npm_config_cache": real / ".npm",
        "npm_config_userconfig": real / ".npmrc",
    }
    env = {name: str(place) for name, place in places.items()} | authoring.author(home).env
    kept = {name: value for name, value in env.items() if not name.startswith(("CORRAL_", "XDG_"))}
    corral.env = kept | corral.env | {"PATH": env["PATH"]}
    corral.patience = authoring.BUILD_PATIENCE

    cache = authoring.HOME / "cache"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / ".cache").mkdir()
    (home / ".cache" / "corral").symlink_to(cache)


def type_in(corral: Corral, command: Command) -> str:
    """Runs a command that must succeed, and gives what it shows. Each question gets a yes."""
    match command:
        case ["cd", folder]:
            corral.cwd /= folder
            return ""
        case ["corral", "add", *arguments]:
            with Terminal(corral, "add", *arguments) as terminal:
                terminal.type("y\n" * 5)
                assert terminal.finish() == 0, terminal.screen
                return terminal.screen
        case ["corral", *arguments]:
            return corral.run(*arguments).stdout
    raise AssertionError(f"no test runs `{' '.join(command)}`")
