"""Runs the commands for plugin authors, as in an author's own shell."""

import functools
import os
from pathlib import Path

from .corral import Corral
from .paths import BINARY, REPO, TARGET

LANGUAGES = ("rust", "python", "js", "c", "go")

# It lasts between runs, since it holds each language's tools.
HOME = TARGET / "tools" / "authoring"

# Long enough to install a toolchain on a busy machine.
BUILD_PATIENCE = 900


def author(cwd: Path) -> Corral:
    """The binary, with the environment that compilers and package managers need."""
    corral = Corral(BINARY, HOME, cwd)
    # One folder for all Rust projects saves building the SDK's dependencies for each.
    shared = {"CORRAL_HOME": str(HOME), "CARGO_TARGET_DIR": str(TARGET / "guests" / "projects")}
    corral.env = {**os.environ, **shared}
    corral.patience = BUILD_PATIENCE
    return corral


@functools.cache
def build(project: Path) -> Path:
    """The component of a project in the checkout."""
    author(project).run("build")
    [component] = project.glob("*.wasm")
    return component


def behaviour(language: str) -> Path:
    return build(REPO / "tests" / "behaviour" / language)


def share_compiled_code(corral: Corral) -> None:
    """Lets `corral` use what `build` has compiled."""
    cache = corral.home / "cache"
    cache.unlink(missing_ok=True)
    cache.symlink_to(HOME / "cache")
