"""A PostgreSQL server on loopback, and replicas of Corral that share a database in it."""

import atexit
import contextlib
import functools
import hashlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import pytest
import trustme

from . import guests
from .client import MODERN, PATIENCE, Client, Json
from .corral import Corral
from .http import HttpServer
from .paths import TARGET
from .questions import ANSWERS_ALL
from .waiting import wait_until

ROLE, PASSWORD = "corral", "oats-and-barley"

TOKENS = {"ada": "corral_" + "a" * 43, "bob": "corral_" + "b" * 43}
WITH_TASKS: Json = ANSWERS_ALL | {"extensions": {"io.modelcontextprotocol/tasks": {}}}

_UNPACKED = TARGET / "tools" / "postgresql"
_PROGRAM = "usr/lib/postgresql/*/bin/postgres"


def reserve_port() -> socket.socket:
    """Holds a port on which a server may listen. Until one does, connections to it are refused."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Postgres:
    """A cluster of its own, which is running once it is made. With `certificate`, it needs TLS."""

    def __init__(self, certificate: trustme.LeafCert | None = None) -> None:
        # Its user may not be able to enter pytest's folders.
        self._folder = Path(tempfile.mkdtemp(prefix="corral-postgres-"))
        self._data = self._folder / "data"
        self._holder = reserve_port()
        self.port: int = self._holder.getsockname()[1]
        self._names = (f"test{number}" for number in itertools.count())
        self._process: subprocess.Popen[Any] | None = None
        self._as_owner: Json = {"cwd": self._folder, "env": {"PGPASSWORD": PASSWORD}}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._programs = self._find_programs()
        self._create(certificate)
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def new_database(self) -> str:
        """The URL of an empty database."""
        name = next(self._names)
        self.query(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def query(self, url: str, sql: str) -> list[str]:
        options = ["--no-psqlrc", "--tuples-only", "--no-align"]
        return self._run("psql", *options, "--command", sql, url).splitlines()

    def dump(self, url: str) -> str:
        """All rows as SQL, in which bytes are hexadecimal."""
        lines = self._run("pg_dump", "--data-only", "--inserts", url).splitlines()
        return "\n".join(sorted(line for line in lines if line.startswith("INSERT")))

    def start(self) -> None:
        log = self._folder / "log"
        with log.open("wb") as stream:
            command: list[str | Path] = [self._programs / "postgres", "-D", self._data]
            self._process = process = subprocess.Popen(command, stderr=stream, **self._as_owner)

        def is_ready() -> bool:
            assert process.poll() is None, log.read_text()
            return "ready to accept connections" in log.read_text()

        wait_until(is_ready, "PostgreSQL never started")

    def stop(self) -> None:
        """Ends every connection, and keeps the data."""
        if self._process:
            self._process.send_signal(signal.SIGINT)
            self._process.wait(PATIENCE)
            self._process = None

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open and nothing answers, as when a network drops packets."""
        assert self._process
        parent = self._process.pid
        with contextlib.ExitStack() as thaw:
            # The parent is first, so that it starts no more children.
            for pid in itertools.chain([parent], _children(parent)):
                thaw.callback(_signal, pid, signal.SIGCONT)
                _signal(pid, signal.SIGSTOP)
            yield

    def close(self) -> None:
        self.stop()
        self._holder.close()
        shutil.rmtree(self._folder)

    def _url(self, database: str) -> str:
        return f"postgres://{ROLE}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _find_programs(self) -> Path:
        root = Path("/")
        if not any(root.glob(_PROGRAM)):
            if not any(_UNPACKED.glob(_PROGRAM)):
                pytest.fail("PostgreSQL is missing: run the tests with tests/run")
            root = _UNPACKED
            if "user" in self._as_owner:
                # The checkout may lie in a folder that only root can enter.
                root = shutil.copytree(root, self._folder / "programs", symlinks=True)
            libraries = map(str, root.glob("usr/lib/*-linux-*"))
            self._as_owner["env"]["LD_LIBRARY_PATH"] = os.pathsep.join(libraries)
        return max((program.parent for program in root.glob(_PROGRAM)), key=_version)

    def _create(self, certificate: trustme.LeafCert | None) -> None:
        options = [f"--username={ROLE}", f"--pwfile={self._write('password', PASSWORD.encode())}"]
        options += ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        if _version(self._programs) >= 15:
            # As on most servers, text is then not sorted by its bytes.
            options += ["--locale-provider=icu", "--icu-locale=en"]
        self._run("initdb", *options, self._data)

        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "fsync": "off"}
        settings |= {"unix_socket_directories": "", "jit": "off", "shared_buffers": "16MB"}
        if certificate:
            pem = self._write("server.pem", certificate.private_key_and_cert_chain_pem.bytes())
            settings |= {"ssl": "on", "ssl_cert_file": pem, "ssl_key_file": pem}
            (self._data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        lines = [f"{name} = '{value}'\n" for name, value in settings.items()]
        (self._data / "postgresql.conf").write_text("".join(lines))

    def _write(self, name: str, content: bytes) -> Path:
        """A file that only the server's user can read."""
        path = self._folder / name
        path.write_bytes(content)
        path.chmod(0o600)
        os.chown(path, self._folder.stat().st_uid, -1)
        return path

    def _run(self, program: str, *arguments: str | Path) -> str:
        command = [self._programs / program, *arguments]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", check=False, **self._as_owner
        )
        assert done.returncode == 0, done.stderr
        output: str = done.stdout
        return output


@functools.cache
def shared_postgres() -> Postgres:
    """One cluster for all the tests that leave it running."""
    postgres = Postgres()
    atexit.register(postgres.close)
    return postgres


def _version(programs: Path) -> float:
    return float(programs.parent.name)


def _children(parent: int) -> Iterator[int]:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            # The command's name, in brackets, may hold spaces.
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                yield int(stat.parent.name)


def _signal(pid: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def token_table(token: str, **keys: Any) -> Json:
    """The table under `[auth.tokens]` that lets this token in."""
    return {"sha256": hashlib.sha256(token.encode()).hexdigest(), **keys}


def client_of(server: HttpServer, user: str = "ada", capabilities: Json = ANSWERS_ALL) -> Client:
    return server.client(MODERN, capabilities, token=TOKENS[user])


def health(server: HttpServer, path: str) -> tuple[int, str]:
    """The status and the body that a probe gets, which has no token."""
    with contextlib.closing(server.exchange("GET", {"Authorization": None}, path=path)) as reply:
        return reply.status, b"".join(reply.payloads()).decode()


def wait_until_ready(server: HttpServer) -> None:
    wait_until(lambda: health(server, "/readyz")[0] == 200, "it never became ready")


class Replicas:
    """Serve `asker` and `keeper` to the users of `TOKENS`. They share `desk`, and no home."""

    def __init__(self, corral: Corral, folder: Path, database: str) -> None:
        self.database = database
        self.desk = folder / "desk"
        self.desk.mkdir()
        self._corral = corral
        self._folder = folder
        self._running = contextlib.ExitStack()
        self.configure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def configure(self, asker: Json | None = None, keeper: Json | None = None, **top: Any) -> None:
        """Sets keys of the plugins' tables and above them, for replicas that start from now on."""
        asker = dict(asker or {})
        allow = {"write": [{"path": self.desk, "as": "/desk"}], **asker.pop("allow", {})}
        storing = {"allow": {"store": True}, "limits": {"action_rate": "unlimited"}}
        config = {
            "database": self.database,
            "auth": {"tokens": {user: token_table(token) for user, token in TOKENS.items()}},
            "plugins": {
                "asker": {"source": guests.build("asker"), "allow": allow, **asker},
                "keeper": {"source": guests.build("keeper"), **storing, **(keeper or {})},
            },
            **top,
        }
        self.config = {key: value for key, value in config.items() if value is not None}

    def machine(self) -> Corral:
        """The binary, with the config in a new home."""
        home = Path(tempfile.mkdtemp(prefix="home", dir=self._folder))
        (home / "cache").symlink_to(self._corral.home / "cache")
        machine = Corral(self._corral.binary, home, self._corral.cwd)
        machine.env = {**self._corral.env, "CORRAL_HOME": str(home)}
        machine.configure(self.config)
        self._running.callback(machine.close)
        return machine

    def start(self) -> HttpServer:
        """One more replica, once it is ready."""
        server = self.machine().serve_http()
        wait_until_ready(server)
        return server

    def pair(self) -> tuple[HttpServer, HttpServer]:
        return self.start(), self.start()

    @property
    def deeds(self) -> list[str]:
        """A line for each time that `asker` acted, on any replica."""
        path = self.desk / "deeds"
        return path.read_text().splitlines() if path.exists() else []
