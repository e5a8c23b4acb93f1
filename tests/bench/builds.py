"""Builds the programs and components that the benchmark runs, each at most once."""

import functools
import os
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
REPO = BENCH.parents[1]
BUILD = REPO / "target" / "guests"
TOOLS = REPO / "target" / "tools"
#: The home of `corral build`. It lasts between runs, since it holds each language's tools.
AUTHORING = TOOLS / "authoring"


def _cargo(*arguments: str | Path, cwd: Path = REPO) -> None:
    subprocess.run(["cargo", *arguments, "--locked", "--quiet"], cwd=cwd, check=True)


@functools.cache
def corral() -> Path:
    if given := os.environ.get("CORRAL_BIN"):
        return Path(given).resolve()
    _cargo("build", "--release", "--target-dir", REPO / "target")
    return REPO / "target" / "release" / "corral"


def run_corral(*arguments: str | Path, env: dict[str, str]) -> None:
    """Shows its output only if it fails."""
    done = subprocess.run([corral(), *arguments], env=env, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stderr, file=sys.stderr)
    done.check_returncode()


@functools.cache
def native(binary: str) -> Path:
    """A program of `tests/bench/load`."""
    _cargo("build", "--release", "--target-dir", BUILD, "--bin", binary, cwd=BENCH / "load")
    return BUILD / "release" / binary


@functools.cache
def component(package: str, stem: str, cwd: Path = REPO) -> Path:
    wasm = ["--profile", "guest", "--target", "wasm32-wasip2", "--target-dir", str(BUILD)]
    _cargo("build", "--package", package, *wasm, cwd=cwd)
    return BUILD / "wasm32-wasip2" / "guest" / f"{stem}.wasm"


def guest(name: str) -> Path:
    """A component of `tests/guests`."""
    return component(f"guest-{name}", name)


@functools.cache
def behaviour(language: str) -> Path:
    """A component of `tests/behaviour`. Its compiled code is then in the cache of `AUTHORING`."""
    project = REPO / "tests" / "behaviour" / language
    env = {**os.environ, "CORRAL_HOME": str(AUTHORING), "CARGO_TARGET_DIR": str(BUILD / "projects")}
    run_corral("build", project, env=env)
    return project / "behaviour.wasm"


def variant(original: Path, copy: Path) -> Path:
    """Copies a component with a digest of its own, by a custom section of the copy's name."""
    name = copy.name.encode()
    copy.write_bytes(original.read_bytes() + bytes([0, len(name) + 1, len(name)]) + name)
    return copy
