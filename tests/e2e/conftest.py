"""Fixtures for tests that drive the built `corral` binary."""

import functools
import ssl
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support import guests
from support.client import ERAS, LEGACY, Client, Json
from support.corral import Corral
from support.http import HttpServer
from support.issuer import Issuer, Team
from support.paths import BINARY
from support.peers import TcpEcho
from support.probe import Probe
from support.registry import Registry, log_in
from support.web import Stall, WebServer


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Compiled code for the whole run, so that each guest is compiled once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def corral(tmp_path_factory: pytest.TempPathFactory, shared_cache: Path) -> Iterator[Corral]:
    """The binary. Its home and working folder lie outside `tmp_path`, which tests may grant."""
    if not BINARY.is_file():
        pytest.fail(f"{BINARY} is missing: run `cargo build --release`, or set CORRAL_BIN")
    home = tmp_path_factory.mktemp("home")
    (home / "cache").symlink_to(shared_cache)
    corral = Corral(BINARY, home, tmp_path_factory.mktemp("cwd"))
    yield corral
    corral.close()


@pytest.fixture
def cold_corral(corral: Corral) -> Corral:
    """The binary, with a cache of its own that starts empty."""
    (corral.home / "cache").unlink()
    return corral


@pytest.fixture(params=ERAS)
def era(request: pytest.FixtureRequest) -> str:
    """Runs the test once in each protocol era."""
    return str(request.param)


@pytest.fixture(params=["pipes", "http"])
def channel(request: pytest.FixtureRequest) -> str:
    """Runs the test once on each transport. Pass it to `corral.serve`."""
    return str(request.param)


@pytest.fixture(scope="session")
def guest() -> Callable[[str], Path]:
    """Gives the component built from a folder of `tests/guests`."""
    return guests.build


@pytest.fixture
def unruly(corral: Corral) -> Callable[..., Client]:
    """Serves the misbehaving guest, unprefixed, with the given keys in its config table."""

    def serve(era: str = LEGACY, **table: object) -> Client:
        plugin = {"source": guests.build("unruly"), "prefix": "", **table}
        corral.configure({"plugins": {"unruly": plugin}})
        return corral.serve(era=era)

    return serve


@pytest.fixture
def unruly_http(corral: Corral) -> Callable[..., HttpServer]:
    """Like `unruly`, but gives an HTTP server, with `http` as its `[http]` table."""

    def serve(http: Json | None = None, **table: object) -> HttpServer:
        plugin = {"source": guests.build("unruly"), "prefix": "", **table}
        corral.configure({"http": http or {}, "plugins": {"unruly": plugin}})
        return corral.serve_http()

    return serve


@pytest.fixture
def probe(corral: Corral) -> Callable[..., Probe]:
    """Serves the guest that tries any access, with the given keys in its config table."""
    return functools.partial(Probe, corral)


@pytest.fixture
def web_server() -> Iterator[Callable[..., WebServer]]:
    """Starts one more loopback HTTP server at each call, or HTTPS if it is given a context."""
    servers: list[WebServer] = []

    def start(tls: ssl.SSLContext | None = None) -> WebServer:
        servers.append(WebServer(tls))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def web(web_server: Callable[[], WebServer]) -> WebServer:
    """A loopback HTTP server."""
    return web_server()


@pytest.fixture
def stall(web: WebServer) -> Iterator[Stall]:
    """The route `/stall` of `web`, which answers nothing until it is released."""
    web.routes["/stall"] = route = Stall()
    yield route
    route.release()


@pytest.fixture
def tcp() -> Iterator[TcpEcho]:
    """A loopback TCP server."""
    with TcpEcho() as server:
        yield server


@pytest.fixture
def registry(corral: Corral, tmp_path: Path) -> Iterator[Registry]:
    """An OCI registry on loopback, which `corral` is logged in to."""
    with Registry(tmp_path) as registry:
        log_in(corral, registry.address)
        yield registry


@pytest.fixture
def team(corral: Corral, web_server: Callable[[], WebServer]) -> Team:
    """Users who sign in through an issuer on loopback."""
    return Team(corral, Issuer(web_server()))


@pytest.fixture
def users(team: Team, era: str) -> Callable[[], tuple[Client, Client]]:
    """Gives a client in the group `hr`, and one outside it."""
    return lambda: (team.join("hana", era, groups=["hr"]), team.join("omar", era, groups=["staff"]))
