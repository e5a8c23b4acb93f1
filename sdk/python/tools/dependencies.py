"""Installs a project's dependencies, which must be pure Python."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

#: The interpreter inside componentize-py.
GUEST_PYTHON = "3.14"
NATIVE_SUFFIXES = {".so", ".pyd", ".dylib", ".dll"}


class BuildError(Exception):
    """A failure that the author can act on."""


def install(requirements: list[str], folder: Path) -> None:
    """Fills `folder`, unless it was last filled from the same list."""
    record, wanted = folder.with_suffix(".json"), json.dumps([GUEST_PYTHON, requirements])
    # A dependency at a local path can change while its line stays the same.
    is_local = any("file:" in requirement for requirement in requirements)
    if not is_local and folder.is_dir() and record.is_file() and record.read_text() == wanted:
        return
    record.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if requirements:
        print(f"installing {', '.join(requirements)}", flush=True)
        pins = [_pure_pin(package, folder) for package in _resolve(requirements, folder)]
        if pins:
            _succeed(_pip(folder, "--no-deps", "--no-compile", "--platform", "any", *pins))
        shutil.rmtree(folder / "bin", ignore_errors=True)
    record.write_text(wanted)


def refuse_native_files(folder: Path) -> None:
    for file in folder.rglob("*"):
        if file.suffix in NATIVE_SUFFIXES and file.is_file():
            path = file.relative_to(folder)
            raise _native(f"{path.parts[0]} (in {path.as_posix()})")


def _resolve(requirements: list[str], folder: Path) -> list[Any]:
    # Native wheels take part, or pip would fall back on some ancient release that had none.
    report = _succeed(_pip(folder, "--dry-run", "--report", "-", *requirements))
    return list(json.loads(report)["install"])


def _pure_pin(package: Any, folder: Path) -> str:
    name, version = package["metadata"]["name"], package["metadata"]["version"]
    origin = package["download_info"]
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    pin = f"{name} @ {url}" if package.get("is_direct") else f"{name}=={version}"
    is_native = url.endswith(".whl") and not url.endswith("-none-any.whl")
    # Some packages publish a pure wheel beside their faster native ones.
    if is_native and _pip(folder, "--dry-run", "--no-deps", "--platform", "any", pin).returncode:
        raise _native(f"the dependency {name} {version}")
    return pin


def _native(what: str) -> BuildError:
    return BuildError(
        f"{what} has native code, which cannot run in a plugin; use a pure-Python package instead"
    )


def _pip(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-X", "utf8", "-m", "pip", "install", "--quiet"]
    command += ["--disable-pip-version-check", "--ignore-installed", "--target", str(folder)]
    command += ["--python-version", GUEST_PYTHON, "--only-binary", ":all:", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def _succeed(pip: subprocess.CompletedProcess[str]) -> str:
    if pip.returncode:
        raise BuildError(
            f"pip could not install the dependencies, each of which needs a wheel for "
            f"Python {GUEST_PYTHON}:\n{pip.stderr.strip()}"
        )
    return pip.stdout
