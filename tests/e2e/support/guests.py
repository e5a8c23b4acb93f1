"""Builds the components in `tests/guests`."""

import functools
import subprocess
from pathlib import Path

from .paths import REPO, TARGET

# Apart from the host's, so that building a guest never waits for the host's build lock.
GUEST_TARGET = TARGET / "guests"


@functools.cache
def build(name: str) -> Path:
    """The component built from `tests/guests/NAME`. Its file stem, and so its prefix, is NAME."""
    command = ["cargo", "build", "--profile", "guest", "--target", "wasm32-wasip2"]
    command += ["--target-dir", str(GUEST_TARGET), "--package", f"guest-{name}"]
    done = subprocess.run(command, cwd=REPO, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"the guest {name} does not build:\n{done.stderr}")
    return GUEST_TARGET / "wasm32-wasip2" / "guest" / f"{name}.wasm"
