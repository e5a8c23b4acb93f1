"""The servers with an echo tool, and how each is set up. Add one to `SERVERS`."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import builds
import mock_issuer
import origin
from builds import BENCH, TOOLS
from launch import AMPLE_RATE, Launch, configured, serve, with_built_code

PEERS = TOOLS / "bench-venv" / "bin"


@dataclass(frozen=True)
class Server:
    title: str
    #: Builds the server. It gets an empty folder for its files.
    prepare: Callable[[Path], Launch]


def _corral(guest: str, home: Path) -> Launch:
    return serve(home, builds.guest(guest), tool=f"{guest}_echo")


def _oauth(home: Path) -> Launch:
    audience = "https://corral.test/mcp"
    issuer, token = mock_issuer.start(audience, scope="mcp")
    (home / "jwt").write_text(token)
    auth = {"auth.issuer": issuer, "auth.audience": audience, "auth.scopes": ["mcp"]}
    # One user holds all the subscriptions.
    top = {**auth, "http.user_calls": 2048}
    launch = configured(home, {"echo": {"source": builds.guest("echo")}}, top)
    return replace(launch, token_file=home / "jwt", stdio=False)


def _open(home: Path) -> Launch:
    launch = configured(home, {"echo": {"source": builds.guest("echo")}})
    return replace(launch, http=(*launch.http, "--no-auth"), token_file=None, stdio=False)


def _in_language(language: str, home: Path) -> Launch:
    return with_built_code(serve(home, builds.behaviour(language), tool="behaviour_echo"))


def _reused(home: Path) -> Launch:
    return configured(home, {"echo": {"source": builds.guest("echo"), "instance": "reuse"}})


def _granted(home: Path) -> Launch:
    file = home / "granted" / "page.txt"
    file.parent.mkdir()
    file.write_text("x" * 1024)
    url = origin.start(file)
    allow = {"allow.read": [file.parent], "allow.net": [url], "allow.env": ["FILE", "URL"]}
    table = {"source": builds.guest("errand"), **allow, **AMPLE_RATE}
    return configured(home, {"errand": table}, FILE=str(file), URL=url)


def _act(home: Path) -> Launch:
    crate = BENCH / "act"
    subprocess.run([crate / "fetch-wit"], check=True)
    # `pack` changes the file, and takes its metadata from the manifest beside it.
    component = shutil.copy(builds.component("act-echo", "act_echo", crate), home)
    shutil.copy(crate / "Cargo.toml", home)
    shutil.copytree(crate / "src", home / "src")
    subprocess.run([PEERS / "act-build", "pack", component], cwd=home, check=True)
    command: list[str | Path] = [PEERS / "act", "run", "--mcp", component]
    return Launch(command, home, http=("--http", "--listen", "{address}"))


def _typescript(home: Path) -> Launch:
    return Launch(["node", BENCH / "typescript-server.js"], home)


def _python(home: Path) -> Launch:
    return Launch([TOOLS / "venv" / "bin" / "python", BENCH / "python_server.py"], home)


SERVERS = {
    "corral": Server("Corral, Rust plugin", partial(_corral, "echo")),
    "plain": Server("Corral, plain component", partial(_corral, "plain")),
    "reuse": Server("Corral, reused instance", _reused),
    "granted": Server("Corral, file and HTTP", _granted),
    "oauth": Server("Corral, OAuth", _oauth),
    "open": Server("Corral, no auth", _open),
    "python": Server("Corral, Python plugin", partial(_in_language, "python")),
    "js": Server("Corral, TypeScript plugin", partial(_in_language, "js")),
    "go": Server("Corral, Go plugin", partial(_in_language, "go")),
    "c": Server("Corral, C plugin", partial(_in_language, "c")),
    "act": Server("ACT 0.14.6", _act),
    "typescript-sdk": Server("TypeScript SDK, no sandbox", _typescript),
    "python-sdk": Server("Python SDK, no sandbox", _python),
}
