"""Lines to and from a child process, over pipes or over sockets."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, cast

from .process import ServerProcess

Streams = Literal["pipes", "sockets"]


class StdioTransport(ServerProcess):
    """Runs a server for one client."""

    def __init__(
        self, command: list[str], env: dict[str, str], cwd: Path, streams: Streams
    ) -> None:
        pipe = subprocess.PIPE
        if streams == "pipes":
            process = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe
            )
            self._input = cast(IO[bytes], process.stdin)
            self._output = cast(IO[bytes], process.stdout)
        else:
            # Node gives a child one socket pair for each stream.
            (to_child, stdin), (from_child, stdout) = socket.socketpair(), socket.socketpair()
            with to_child, stdin, from_child, stdout:
                process = subprocess.Popen(
                    command,
                    env=env,
                    cwd=cwd,
                    stdin=stdin.fileno(),
                    stdout=stdout.fileno(),
                    stderr=pipe,
                )
                self._input = cast(IO[bytes], to_child.makefile("wb"))
                self._output = cast(IO[bytes], from_child.makefile("rb"))
        super().__init__(process)

    def send(self, message: bytes) -> None:
        self._input.write(message + b"\n")
        self._input.flush()

    def cancel(self, request_id: int, notice: bytes) -> None:
        self.send(notice)

    def receive(self) -> Iterator[bytes]:
        """Each line that the server writes, until it ends."""
        with self._output:
            yield from self._output

    def close(self, timeout: float = 20) -> int:
        """Closes stdin and gives the exit code."""
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        return self.wait(timeout)
