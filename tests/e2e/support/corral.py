"""The `corral` binary, with a home folder of its own."""

import contextlib
import json
import os
import shlex
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .client import LEGACY, PATIENCE, Client, Json, Transport
from .config import to_toml
from .http import HttpServer, HttpTransport
from .stdio import StdioTransport, Streams

Argument = str | Path
Channel = Streams | Literal["http"]


@dataclass
class Run:
    """A finished command."""

    code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


class Corral:
    """Runs commands and servers. Change `env`, `cwd` or `binary` before starting one."""

    def __init__(self, binary: Path, home: Path, cwd: Path) -> None:
        self.binary = binary
        self.home = home
        self.cwd = cwd
        # Nothing else is inherited: a developer's proxy or config must not change a result.
        self.env = {"PATH": os.defpath, "HOME": str(cwd), "CORRAL_HOME": str(home)}
        self.patience = PATIENCE
        self._servers = contextlib.ExitStack()

    def configure(self, config: str | Json) -> Path:
        """Writes the default `corral.toml`, from its text or from nested dictionaries."""
        path = self.home / "corral.toml"
        path.write_text(config if isinstance(config, str) else to_toml(config), encoding="utf-8")
        return path

    def start_after(self, setting: str) -> None:
        """Makes later commands start from a shell that has run `setting`, such as a `ulimit`."""
        script = self.cwd / "start"
        script.write_text(f'#!/bin/sh\n{setting}\nexec {shlex.quote(str(self.binary))} "$@"\n')
        script.chmod(0o755)
        self.binary = script

    def run(self, *arguments: Argument, stdin: str = "", code: int | None = 0) -> Run:
        """Runs a command that must exit with `code`. None accepts any."""
        done = subprocess.run(
            [self.binary, *arguments],
            input=stdin,
            env=self.env,
            cwd=self.cwd,
            capture_output=True,
            encoding="utf-8",
            timeout=self.patience,
            check=False,
        )
        run = Run(done.returncode, done.stdout, done.stderr)
        assert code in (None, run.code), f"exit code {run.code}, not {code}:\n{run.output[:4000]}"
        return run

    def serve(
        self,
        *arguments: Argument,
        era: str = LEGACY,
        channel: Channel = "pipes",
        capabilities: Json | None = None,
        handshake: bool = True,
    ) -> Client:
        """A client of `corral serve ARGUMENTS`, which is stopped when the test ends."""
        transport: Transport
        if channel == "http":
            transport = HttpTransport(self.serve_http(*arguments), era, stops_server=True)
        else:
            transport = StdioTransport(self._serve(*arguments), self.env, self.cwd, channel)
            self._servers.callback(_show_log, transport)
        client = Client(transport, era, capabilities)
        self._servers.callback(client.close)
        if handshake:
            client.handshake()
        return client

    def serve_http(self, *arguments: Argument, tls: ssl.SSLContext | None = None) -> HttpServer:
        """`corral serve ARGUMENTS` on a free port, until the test ends. Its clients use `tls`."""
        command = self._serve("--http", "127.0.0.1:0", *arguments)
        server = HttpServer(command, self.env, self.cwd, self.home)
        server.tls = tls
        self._servers.callback(_show_log, server)
        self._servers.callback(server.close)
        server.wait_until_listening()
        return server

    def close(self) -> None:
        self._servers.close()

    def _serve(self, *arguments: Argument) -> list[str]:
        return [str(part) for part in (self.binary, "serve", *arguments)]


def _show_log(server: Transport | HttpServer) -> None:
    # pytest shows this beside a failure.
    print(server.stderr[-8000:])
