"""Who can reach the HTTP server: the token, the address, `Host` and `Origin`."""

import socket
import stat

import pytest

from support.client import ERAS, LEGACY
from support.exchange import call, message
from support.http import SESSION
from support.probe import step
from support.results import error, text
from support.web import Reply

LIST = message("tools/list")


def test_a_client_with_the_token_is_served(corral, guest, era):
    client = corral.serve_http(guest("echo")).client(era)
    assert text(client.call("echo_echo", text="hi")) == "hi"


def test_a_request_without_the_token_runs_nothing(unruly_http, tmp_path):
    server = unruly_http(allow={"write": [tmp_path]})
    write = call("write_file", path=str(tmp_path / "made"), text="")
    token = server.token
    for shown in (
        None,
        "",
        "Bearer",
        token,
        f"Basic {token}",
        f"Bearer {token[:-1]}",
        f"Bearer {token}0",
    ):
        refused = server.post(write, {"Authorization": shown})
        assert refused.status == 401, shown
        assert refused.header("WWW-Authenticate").startswith("Bearer")
    assert not (tmp_path / "made").exists()

    text(server.post(write, {"Authorization": f"bearer {token}"}).reply()["result"])
    assert (tmp_path / "made").exists()


def test_a_session_does_not_stand_in_for_the_token(corral, guest):
    server = corral.serve_http(guest("echo"))
    client = server.client(LEGACY)
    headers = {SESSION: client.transport.session, "Authorization": None}
    ping = b'{"jsonrpc":"2.0","id":9,"method":"ping"}'
    for verb, body in (("POST", ping), ("GET", None), ("DELETE", None)):
        assert server.exchange(verb, headers, body).status == 401
    assert text(client.call("echo_echo", text="alive")) == "alive"


def test_the_token_is_private_and_lasts_until_its_file_is_deleted(corral, guest):
    file = corral.home / "http-token"
    first = corral.serve_http(guest("echo"))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert len(first.token) >= 32
    assert str(file) in first.stderr
    assert corral.serve_http(guest("echo")).token == first.token

    file.unlink()
    renewed = corral.serve_http(guest("echo"))
    assert renewed.status(LIST) == 200
    assert renewed.status(LIST, {"Authorization": f"Bearer {first.token}"}) == 401


def test_an_empty_token_file_does_not_open_the_server(corral, guest):
    (corral.home / "http-token").write_text("\n")
    run = corral.run("serve", "--http", "127.0.0.1:0", guest("echo"), code=None)
    assert run.code != 0
    assert "http-token" in run.stderr


def test_no_auth_needs_no_token_and_still_keeps_pages_out(corral, guest, era):
    server = corral.serve_http("--no-auth", guest("echo"))
    assert server.token == ""
    assert text(server.client(era).call("echo_echo", text="hi")) == "hi"
    assert server.status(LIST, {"Origin": "https://page.example"}) == 403
    assert server.status(LIST, {"Host": f"page.example:{server.port}"}) == 403


def test_the_token_is_in_no_log(corral, guest):
    corral.env["CORRAL_LOG"] = "trace"
    server = corral.serve_http(guest("echo"))
    for era in ERAS:
        text(server.client(era).call("echo_echo", text="hi"))
    for headers in (
        {"Authorization": f"Basic {server.token}"},
        {"Origin": "https://page.example"},
        {"Mcp-Method": "prompts/list"},
    ):
        assert server.status(LIST, headers) >= 400
    server.close()

    assert "TRACE" in server.stderr.upper()
    assert server.token not in server.stderr
    audit = (corral.home / "audit.jsonl").read_text()
    assert "echo_echo" in audit
    assert server.token not in audit


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]"])
def test_an_address_that_is_not_loopback_is_refused_before_it_is_bound(corral, guest, host):
    # The port is taken, so an attempt to bind it would fail with another message.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"{host}:{taken.getsockname()[1]}"
        run = corral.run("serve", "--http", address, guest("echo"), code=None)
    assert run.code != 0
    assert "loopback" in run.stderr
    assert "in use" not in run.stderr


def test_a_port_in_use_is_named(corral, guest):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        run = corral.run("serve", "--http", address, guest("echo"), code=None)
    assert run.code != 0
    assert address in run.stderr


def test_host_must_be_the_address_or_localhost(corral, guest):
    server = corral.serve_http(guest("echo"))
    for host in (server.address, f"localhost:{server.port}"):
        assert server.status(LIST, {"Host": host}) == 200, host
    for host in ("page.example", "localhost.page.example", "127.0.0.1.page.example"):
        assert server.status(LIST, {"Host": f"{host}:{server.port}"}) == 403, host


def test_origin_must_be_the_servers_own(corral, guest):
    server = corral.serve_http(guest("echo"))
    for origin in (f"http://{server.address}", f"http://localhost:{server.port}"):
        assert server.status(LIST, {"Origin": origin}) == 200, origin
    session = {SESSION: server.client(LEGACY).transport.session}
    for origin in (
        f"http://page.example:{server.port}",
        f"http://localhost.page.example:{server.port}",
        f"http://localhost:{server.port - 1}",
        "http://localhost",
        f"https://{server.address}",
        "null",
    ):
        assert server.status(LIST, {"Origin": origin}) == 403, origin
        assert server.exchange("GET", {**session, "Origin": origin}).status == 403, origin


@pytest.mark.parametrize("grant", ["any host", "any port", "this port"])
def test_a_plugin_cannot_reach_the_listener_whatever_it_is_granted(corral, guest, web, grant):
    def configure(*hosts):
        net = [{"host": f"http://{host}", "private": True} for host in hosts]
        allow = {"net": net, "tcp": [{"host": host, "private": True} for host in hosts]}
        corral.configure({"plugins": {"probe": {"source": guest("prober"), "allow": allow}}})

    configure()
    server = corral.serve_http("--no-auth")
    names = ("127.0.0.1", "localhost")
    own = [f"{name}:{server.port}" for name in names]
    hosts = {"any host": ["*:*"], "any port": [f"{name}:*" for name in names]}
    configure(*hosts.get(grant, [*own, web.address]))
    client = server.client()

    web.routes["/"] = Reply("reached")
    assert text(client.call("probe_act", **step("follow", url=web.url))) == "reached"
    for address in own:
        for action in (step("request", url=f"http://{address}/mcp"), step("tcp", address=address)):
            assert "the host denied" in error(client.call("probe_act", **action)), action
