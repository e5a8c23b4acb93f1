"""The web server that plugins send requests to."""

import atexit
import subprocess
from pathlib import Path

import builds


def start(file: Path) -> str:
    """The URL of a server for `file`, which runs until the benchmark ends."""
    pipe = subprocess.PIPE
    command = [builds.native("corral-origin"), file]
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
    atexit.register(process.communicate)
    assert process.stdout
    url: str = process.stdout.readline()
    return url.strip()
