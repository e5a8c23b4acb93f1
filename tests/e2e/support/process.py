"""A server's process, and all that it writes to stderr."""

import re
import subprocess
import threading
from pathlib import Path
from typing import IO, cast


class ServerProcess:
    """Takes over a process whose stderr is a pipe."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self._stderr = bytearray()
        self._stderr_ended = False
        self._stderr_grew = threading.Condition()
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    @property
    def stderr(self) -> str:
        with self._stderr_grew:
            return self._stderr.decode(errors="replace")

    def wait_for_stderr(self, text: str, timeout: float = 20) -> str:
        """All of stderr, once it holds `text`. A reply can overtake the log line about it."""
        with self._stderr_grew:
            self._stderr_grew.wait_for(lambda: self._stderr_ended or text in self.stderr, timeout)
        assert text in self.stderr, f"stderr never showed {text!r}:\n{self.stderr}"
        return self.stderr

    def peak_memory(self) -> int:
        """The most bytes that it has had resident. Only Linux tells."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024

    def wait(self, timeout: float = 20) -> int:
        """The exit code. A server that stays is killed, and is an error."""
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
        with self._stderr_grew:
            self._stderr_ended = True
            self._stderr_grew.notify_all()
