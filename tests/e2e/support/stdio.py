"""Lines to and from a child process, over pipes or over sockets."""

import contextlib
import socket
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, cast

Channel = Literal["pipes", "sockets"]


class StdioTransport:
    """Runs a server and keeps all that it writes to stderr."""

    def __init__(
        self, command: list[str], env: dict[str, str], cwd: Path, channel: Channel
    ) -> None:
        pipe = subprocess.PIPE
        if channel == "pipes":
            self.process = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe
            )
            self._input = cast(IO[bytes], self.process.stdin)
            self._output = cast(IO[bytes], self.process.stdout)
        else:
            # Node gives a child one socket pair for each stream.
            (to_child, stdin), (from_child, stdout) = socket.socketpair(), socket.socketpair()
            with to_child, stdin, from_child, stdout:
                self.process = subprocess.Popen(
                    command,
                    env=env,
                    cwd=cwd,
                    stdin=stdin.fileno(),
                    stdout=stdout.fileno(),
                    stderr=pipe,
                )
                self._input = cast(IO[bytes], to_child.makefile("wb"))
                self._output = cast(IO[bytes], from_child.makefile("rb"))
        self._stderr = bytearray()
        self._stderr_grew = threading.Condition()
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    def send(self, message: bytes) -> None:
        self._input.write(message + b"\n")
        self._input.flush()

    def receive(self) -> Iterator[bytes]:
        """Each line that the server writes, until it ends."""
        with self._output:
            yield from self._output

    @property
    def stderr(self) -> str:
        with self._stderr_grew:
            return self._stderr.decode(errors="replace")

    def wait_for_stderr(self, text: str, timeout: float = 20) -> str:
        """All of stderr, once it holds `text`. A reply can overtake the log line about it."""
        with self._stderr_grew:
            found = self._stderr_grew.wait_for(lambda: text in self.stderr, timeout)
        assert found, f"stderr never showed {text!r}:\n{self.stderr}"
        return self.stderr

    def close(self, timeout: float = 20) -> int:
        """Closes stdin and gives the exit code. A server that stays is killed, and is an error."""
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        try:
            return self.process.wait(timeout)
        finally:
            self.process.kill()
            self.process.wait()
            self._stderr_reader.join(5)

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self.process.stderr) as stream:
            for line in stream:
                with self._stderr_grew:
                    self._stderr += line
                    self._stderr_grew.notify_all()
