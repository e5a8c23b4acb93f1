"""HTTPS from a certificate file, and the URL by which clients know the server."""

import contextlib
import ssl
from http.client import HTTPException

import pytest
import trustme

from support.client import PATIENCE
from support.exchange import Exchange, message
from support.http import bearer, challenge
from support.probe import step
from support.results import error, text
from support.waiting import wait_until
from support.web import Reply

LIST = message("tools/list")
FILES = {"certificate": "fullchain.pem", "key": "privkey.pem"}
PUBLIC = "https://mcp.example.com"
METADATA = "/.well-known/oauth-protected-resource"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trust(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)
    return context


@pytest.fixture
def echo(guest):
    return {"echo": {"source": guest("echo")}}


@pytest.fixture
def issue(corral, authority):
    """Saves a new chain and key beside the config, and gives the certificate as it is sent."""

    def issue():
        leaf = authority.create_child_ca().issue_cert("127.0.0.1")
        chain = [pem.bytes() for pem in leaf.cert_chain_pems]
        (corral.home / FILES["certificate"]).write_bytes(b"".join(chain))
        leaf.private_key_pem.write_to_path(corral.home / FILES["key"])
        return ssl.PEM_cert_to_DER_cert(chain[0].decode())

    return issue


@pytest.fixture
def secure(corral, echo, issue, trust):
    def serve(**http):
        issue()
        corral.configure({"http": FILES | http, "plugins": echo})
        return corral.serve_http(tls=trust)

    return serve


def presented(server):
    with server.tls.wrap_socket(server.connect(), server_hostname="127.0.0.1") as connection:
        return connection.getpeercert(binary_form=True)


def test_clients_are_served_over_https(secure, era):
    server = secure()
    assert server.url.startswith("https://")
    assert text(server.client(era).call("echo_echo", text="hi")) == "hi"
    assert server.status(LIST, {"Authorization": None}) == 401


def test_the_servers_own_origin_is_https(secure):
    server = secure()
    assert server.status(LIST, {"Origin": f"https://{server.address}"}) == 200
    assert server.status(LIST, {"Origin": f"http://{server.address}"}) == 403


def test_plain_http_is_not_served_beside_it(secure):
    server = secure()
    plain = Exchange(server.address, "GET", "/healthz", {}, None)
    with contextlib.closing(plain), pytest.raises((HTTPException, ConnectionError)):
        list(plain.payloads())
    assert server.status(LIST) == 200


def test_a_renewed_certificate_serves_new_connections_and_ends_no_session(secure, issue):
    server = secure()
    client, old = server.client(), presented(server)
    renewed = issue()
    assert renewed != old
    wait_until(lambda: presented(server) == renewed, "the old certificate stayed")
    assert text(client.call("echo_echo", text="hi")) == "hi"


def test_half_a_renewal_leaves_the_old_certificate_in_use(secure, issue, corral, authority):
    server = secure()
    old = presented(server)
    authority.issue_cert("127.0.0.1").private_key_pem.write_to_path(corral.home / FILES["key"])

    def complained():
        assert presented(server) == old
        return FILES["key"] in server.stderr

    wait_until(complained, "the log never named the key")
    renewed = issue()
    wait_until(lambda: presented(server) == renewed, "the finished renewal was missed")


@pytest.mark.parametrize(
    ("file", "fault"),
    [
        ("key", "missing"),
        ("key", "garbled"),
        ("key", "another's"),
        ("certificate", "missing"),
        ("certificate", "garbled"),
    ],
)
def test_a_bad_file_stops_the_start_and_is_named(corral, echo, issue, authority, file, fault):
    issue()
    path = corral.home / FILES[file]
    path.unlink()
    if fault == "garbled":
        path.write_text("not PEM")
    elif fault == "another's":
        authority.issue_cert("127.0.0.1").private_key_pem.write_to_path(path)
    corral.configure({"http": FILES, "plugins": echo})
    run = corral.run("serve", "--http", "127.0.0.1:0", code=None)
    assert run.code != 0
    assert path.name in run.stderr


@pytest.mark.parametrize(("given", "missing"), [("key", "certificate"), ("certificate", "key")])
def test_one_file_needs_the_other(corral, echo, issue, given, missing):
    issue()
    corral.configure({"http": {given: FILES[given]}, "plugins": echo})
    run = corral.run("serve", "--http", "127.0.0.1:0", code=None)
    assert run.code != 0
    assert missing in run.stderr


def test_no_plugin_reads_the_key(corral, guest, authority, trust, tmp_path):
    # Its name is not one that is hidden anyway.
    both = tmp_path / "identity"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    (tmp_path / "menu").write_text("oats")
    probe = {"source": guest("prober"), "allow": {"read": [tmp_path]}}
    corral.configure({"http": {"certificate": both, "key": both}, "plugins": {"probe": probe}})
    client = corral.serve_http(tls=trust).client()
    assert text(client.call("probe_act", **step("read", path=tmp_path / "menu"))) == "oats"
    assert "PRIVATE" not in error(client.call("probe_act", **step("read", path=both)))


def test_stalled_handshakes_delay_nobody(secure):
    server = secure(client_timeout=f"{10 * PATIENCE}s")
    for opening in (b"", b"\x16\x03\x01\x02\x00\x01") * 10:
        server.connect().sendall(opening)
    assert server.status(LIST) == 200


def test_a_stalled_handshake_is_closed_after_client_timeout(secure):
    stalled = secure(client_timeout="500ms").connect()
    stalled.sendall(b"\x16\x03\x01")
    with contextlib.suppress(ConnectionResetError):
        assert stalled.recv(1) in (b"", b"\x15"), "neither an end nor an alert"


def test_the_public_url_is_the_resource_and_the_audience(corral, team, echo):
    issuer, url = team.issuer, f"{PUBLIC}/mcp"
    config = {"http": {"public_url": url}, "auth": {"issuer": issuer.url}, "plugins": echo}
    corral.configure(config)
    server = corral.serve_http()

    assert challenge(server.post(LIST))["resource_metadata"] == f"{PUBLIC}{METADATA}/mcp"
    assert server.exchange("GET", {}, path=f"{METADATA}/mcp").reply()["resource"] == url
    assert server.status(LIST, bearer(issuer.token(aud=url))) == 200
    assert server.status(LIST, bearer(issuer.token(aud=server.url))) == 401


def test_only_the_public_host_and_origin_are_added(team, echo):
    team.configure(echo, http={"public_url": f"{PUBLIC}/mcp"})

    def status(**headers):
        return team.server.status(LIST, bearer(team.issuer.token()) | headers)

    for host in ("mcp.example.com", "MCP.example.com", "mcp.example.com:443", team.server.address):
        assert status(Host=host) == 200, host
    assert status(Host="mcp.example.com", Origin=PUBLIC) == 200
    for host in ("example.com", "sub.mcp.example.com", "mcp.example.com.page.example"):
        assert status(Host=host) == 403, host
    for origin in ("http://mcp.example.com", f"{PUBLIC}:8443", f"{PUBLIC}.page.example", "null"):
        assert status(Host="mcp.example.com", Origin=origin) == 403, origin


def test_mcp_is_also_served_at_the_public_urls_path(team, echo):
    team.configure(echo, http={"public_url": f"{PUBLIC}/tools/corral"})
    server, token = team.server, bearer(team.issuer.token())
    routing = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}
    _, body = server.wire(LIST)
    for path, status in (("/tools/corral", 200), ("/mcp", 200), ("/tools", 404)):
        assert server.exchange("POST", token | routing, body, path).status == status, path

    where = challenge(server.post(LIST))["resource_metadata"]
    assert where == f"{PUBLIC}{METADATA}/tools/corral"
    metadata = server.exchange("GET", {}, path=where.removeprefix(PUBLIC)).reply()
    assert metadata["resource"] == f"{PUBLIC}/tools/corral"


@pytest.mark.parametrize("url", ["http://mcp.example.com/mcp", "mcp.example.com"])
def test_a_public_url_must_be_https(corral, team, echo, url):
    team.configure(echo, http={"public_url": url})
    run = corral.run("serve", "--http", "127.0.0.1:0", code=None)
    assert run.code != 0
    assert "public_url" in run.stderr


def test_no_plugin_reaches_the_public_url(team, guest, web, web_server):
    proxy = web_server()
    web.routes["/"] = Reply("reached")
    probe = {"source": guest("prober"), "allow": {"net": [web.url, proxy.url]}}
    team.configure({"probe": probe}, http={"public_url": f"{proxy.url}/mcp"})
    client = team.join("alice")
    assert text(client.call("probe_act", **step("follow", url=web.url))) == "reached"
    denied = error(client.call("probe_act", **step("follow", url=f"{proxy.url}/mcp")))
    assert "the host denied" in denied
    assert proxy.connections == 0
