"""The servers that the benchmark compares, and how each is built. Add one to `SERVERS`."""

import atexit
import functools
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import mock_issuer
from workloads import Workload

BENCH = Path(__file__).resolve().parent
REPO = BENCH.parents[1]
BUILD = REPO / "target" / "guests"
TOOLS = REPO / "target" / "tools"
PEERS = TOOLS / "bench-venv" / "bin"


@dataclass(frozen=True)
class Launch:
    """How to start a server, and the name of its tool that returns its `text` argument."""

    command: list[str | Path]
    tool: str = "echo"
    env: dict[str, str] = field(default_factory=dict)
    #: The arguments that make it listen on `{address}`, if it can.
    http: tuple[str, ...] = ()
    #: Where it keeps the token that its HTTP clients send.
    token_file: Path | None = None
    #: False if it differs from another server only over HTTP.
    stdio: bool = True
    #: Whether it answers `subscriptions/listen`.
    subscriptions: bool = False

    def takes(self, workload: Workload) -> bool:
        has_transport = bool(self.http) if workload.http else self.stdio
        return has_transport and (self.subscriptions or not workload.subscribes)


@dataclass(frozen=True)
class Server:
    title: str
    #: Builds the server. It gets an empty folder for its files, which is also its `$HOME`.
    prepare: Callable[[Path], Launch]


def load_generator() -> Path:
    return _native("corral-load")


def _native(binary: str) -> Path:
    _cargo("build", "--release", "--target-dir", BUILD, "--bin", binary, cwd=BENCH / "load")
    return BUILD / "release" / binary


def _cargo(*arguments: str | Path, cwd: Path = REPO) -> None:
    subprocess.run(["cargo", *arguments, "--locked", "--quiet"], cwd=cwd, check=True)


def _component(package: str, stem: str, cwd: Path = REPO) -> Path:
    wasm = ["--profile", "guest", "--target", "wasm32-wasip2", "--target-dir", str(BUILD)]
    _cargo("build", "--package", package, *wasm, cwd=cwd)
    return BUILD / "wasm32-wasip2" / "guest" / f"{stem}.wasm"


@functools.cache
def _corral_binary() -> Path:
    if given := os.environ.get("CORRAL_BIN"):
        return Path(given).resolve()
    _cargo("build", "--release", "--target-dir", REPO / "target")
    return REPO / "target" / "release" / "corral"


def _serve(guest: str, home: Path, *arguments: Path, **env: str) -> Launch:
    return Launch(
        [_corral_binary(), "serve", *arguments],
        f"{guest}_echo",
        {"CORRAL_HOME": str(home), **env},
        ("--http", "{address}"),
        home / "http-token",
        subscriptions=True,
    )


def _corral(guest: str, home: Path) -> Launch:
    return _serve(guest, home, _component(f"guest-{guest}", guest))


def _oauth(home: Path) -> Launch:
    audience = "https://corral.test/mcp"
    issuer, token = mock_issuer.start(audience, scope="mcp")
    (home / "jwt").write_text(token)
    source = json.dumps(str(_component("guest-echo", "echo")), ensure_ascii=False)
    config = f"""
        auth = {{ issuer = "{issuer}", audience = "{audience}", scopes = ["mcp"] }}
        # One user holds all the subscriptions.
        http.user_calls = 2048
        plugins.echo.source = {source}
    """
    (home / "corral.toml").write_text(config, encoding="utf-8")
    return replace(_serve("echo", home), token_file=home / "jwt", stdio=False)


def _open(home: Path) -> Launch:
    launch = _configured("echo", home, {})
    return replace(launch, http=(*launch.http, "--no-auth"), token_file=None, stdio=False)


def _in_language(language: str, home: Path) -> Launch:
    project = REPO / "tests" / "behaviour" / language
    env = {**os.environ, "CORRAL_HOME": str(TOOLS / "authoring")}
    subprocess.run([_corral_binary(), "build", project], env=env, check=True)
    return _serve("behaviour", home, project / "behaviour.wasm")


def _configured(guest: str, home: Path, keys: Mapping[str, object], **env: str) -> Launch:
    """Corral with a config, in which the guest's table has these dotted keys."""
    keys = {"source": _component(f"guest-{guest}", guest), **keys}
    # TOML writes strings and lists as JSON does.
    lines = [f"{k} = {json.dumps(v, ensure_ascii=False, default=str)}" for k, v in keys.items()]
    # A folder of its own, since no grant reaches into Corral's.
    own = home / "corral"
    own.mkdir()
    (own / "corral.toml").write_text("\n".join([f"[plugins.{guest}]", *lines]), encoding="utf-8")
    return _serve(guest, own, **env)


def _reused(home: Path) -> Launch:
    return _configured("echo", home, {"instance": "reuse"})


def _granted(home: Path) -> Launch:
    file = home / "granted" / "page.txt"
    file.parent.mkdir()
    file.write_text("x" * 1024)
    url = _origin(file)
    allow = {"allow.read": [file.parent], "allow.net": [url], "allow.env": ["FILE", "URL"]}
    # Never reached, but each call is still counted against it.
    rate = {"limits.action_rate": "1000000/s"}
    return _configured("errand", home, allow | rate, FILE=str(file), URL=url)


def _origin(file: Path) -> str:
    """The URL of a server for `file`, which runs until the benchmark ends."""
    pipe = subprocess.PIPE
    process = subprocess.Popen([_native("corral-origin"), file], stdin=pipe, stdout=pipe, text=True)
    atexit.register(process.communicate)
    assert process.stdout
    url: str = process.stdout.readline()
    return url.strip()


def _act(home: Path) -> Launch:
    crate = BENCH / "act"
    subprocess.run([crate / "fetch-wit"], check=True)
    # `pack` changes the file, and takes its metadata from the manifest beside it.
    component = shutil.copy(_component("act-echo", "act_echo", crate), home)
    shutil.copy(crate / "Cargo.toml", home)
    shutil.copytree(crate / "src", home / "src")
    subprocess.run([PEERS / "act-build", "pack", component], cwd=home, check=True)
    return Launch(
        [PEERS / "act", "run", "--mcp", component], http=("--http", "--listen", "{address}")
    )


def _typescript(_home: Path) -> Launch:
    return Launch(["node", BENCH / "typescript-server.js"])


def _python(_home: Path) -> Launch:
    return Launch([TOOLS / "venv" / "bin" / "python", BENCH / "python_server.py"])


SERVERS = {
    "corral": Server("Corral, Rust plugin", functools.partial(_corral, "echo")),
    "plain": Server("Corral, plain component", functools.partial(_corral, "plain")),
    "reuse": Server("Corral, reused instance", _reused),
    "granted": Server("Corral, file and HTTP", _granted),
    "oauth": Server("Corral, OAuth", _oauth),
    "open": Server("Corral, no auth", _open),
    "python": Server("Corral, Python plugin", functools.partial(_in_language, "python")),
    "js": Server("Corral, TypeScript plugin", functools.partial(_in_language, "js")),
    "go": Server("Corral, Go plugin", functools.partial(_in_language, "go")),
    "c": Server("Corral, C plugin", functools.partial(_in_language, "c")),
    "act": Server("ACT 0.14.6", _act),
    "typescript-sdk": Server("TypeScript SDK, no sandbox", _typescript),
    "python-sdk": Server("Python SDK, no sandbox", _python),
}

#: Each server whose figures have a target, with the peer that it is a ratio to.
COMPARISONS = [
    ("corral", "act"),
    ("plain", "act"),
    ("reuse", "act"),
    ("oauth", "open"),
    ("python", "python-sdk"),
]
