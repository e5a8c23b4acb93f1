"""Runs a command on a pseudo-terminal, as a person would."""

import os
import pty
import select
import signal
import subprocess
from typing import Self

from .client import PATIENCE
from .corral import Corral


def _log_in(terminal: int) -> None:
    os.login_tty(terminal)
    # A shell that runs the tests in the background has them ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Terminal:
    """`screen` is all that the command has shown so far."""

    def __init__(self, corral: Corral, *arguments: str) -> None:
        self._keys, far_end = pty.openpty()
        self.process = subprocess.Popen(
            [corral.binary, *arguments],
            env=corral.env,
            cwd=corral.cwd,
            preexec_fn=lambda: _log_in(far_end),
        )
        os.close(far_end)
        self._shown = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._keys)

    @property
    def screen(self) -> str:
        return self._shown.decode(errors="replace")

    def wait_for(self, text: str) -> None:
        while text not in self.screen:
            assert self._read(), f"it ended without showing {text!r}:\n{self.screen}"

    def type(self, keys: str) -> None:
        os.write(self._keys, keys.encode())

    def finish(self) -> int:
        """The exit code."""
        while self._read():
            pass
        return self.process.wait(PATIENCE)

    def _read(self) -> bool:
        assert select.select([self._keys], [], [], PATIENCE)[0], f"it stalled:\n{self.screen}"
        try:
            chunk = os.read(self._keys, 4096)
        except OSError:
            # Linux reports the end of a terminal as an error.
            return False
        self._shown += chunk
        return bool(chunk)
