"""Where requests and sockets may go, and how much they may carry.

Every name here is under `localhost`, which the host never looks up.
"""

import socket

import pytest

from support.probe import step
from support.web import Reply

MIB = 1 << 20


@pytest.fixture
def web(web):
    web.routes["/"] = Reply("oats")
    return web


def test_a_denied_request_is_an_error_code_of_wasi(probe, web):
    plugin = probe()
    assert "HttpRequestDenied" in plugin.fails("request", url=web.url)
    assert web.url in plugin.denied("request", url=web.url)
    assert web.connections == 0
    assert plugin.as_advised().ok("request", url=web.url).endswith("oats")


def test_a_grant_covers_one_scheme_and_one_name(probe, web):
    port = web.server_port
    plugin = probe(allow={"net": [f"http://api.localhost:{port}"]})
    for host in ("localhost", "127.0.0.1", "myapi.localhost", "a.api.localhost"):
        assert "not granted" in plugin.denied("request", url=f"http://{host}:{port}")
    assert "not granted" in plugin.denied("request", url=f"https://api.localhost:{port}")
    assert web.connections == 0
    assert plugin.ok("request", url=f"http://API.localhost:{port}").endswith("oats")


def test_no_grant_allows_userinfo_or_a_tunnel(probe, web):
    plugin = probe(allow={"net": [web.url]})
    for user in ("ana", "ana:word", web.address):
        assert "user name" in plugin.denied("request", url=f"http://{user}@{web.address}")
    for method in ("CONNECT", "connect", "TRACE"):
        assert method in plugin.denied("request", url=web.url, method=method)
    assert web.connections == 0
    assert plugin.advice() == []


def test_the_host_header_is_the_granted_host(probe, web):
    plugin = probe(allow={"net": [web.url]})
    assert "Forbidden" in plugin.fails("request", url=web.url, headers={"host": "other.localhost"})
    plugin.ok("request", url=web.url)
    assert [request.headers["host"] for request in web.requests] == [web.address]


@pytest.mark.parametrize(
    ("pattern", "host"),
    [
        ("*.localhost", "api.localhost"),
        ("*", "localhost"),
        ("*", "127.0.0.1"),
        ("*", "0x7f.1"),
        ("*", "2130706433"),
        ("*", "[::ffff:127.0.0.1]"),
    ],
)
def test_a_wildcard_does_not_lead_to_a_private_address(probe, web, pattern, host):
    url = f"http://{host}:{web.server_port}"
    plugin = probe(allow={"net": [f"http://{pattern}:{web.server_port}"]})
    assert "not public" in plugin.denied("request", url=url)
    assert web.connections == 0
    assert plugin.as_advised().ok("request", url=url).endswith("oats")


def test_a_wildcard_can_be_marked_private(probe, web):
    grant = {"host": f"http://*.localhost:{web.server_port}", "private": True}
    url = f"http://api.localhost:{web.server_port}"
    assert probe(allow={"net": [grant]}).ok("request", url=url).endswith("oats")


def test_calls_share_a_connection(probe, web):
    plugin = probe(allow={"net": [web.url]})
    for _ in range(20):
        assert plugin.ok("request", url=web.url).endswith("oats")
    # A call can begin just before the last one's connection is back in the pool.
    assert web.connections <= 5


def test_a_pooled_connection_is_no_way_to_a_private_address(probe, guest, web):
    url = f"http://api.localhost:{web.server_port}"
    trusted = {"source": guest("prober"), "allow": {"net": [url]}}
    plugin = probe({"plugins": {"trusted": trusted}}, allow={"net": ["http://*.localhost:*"]})
    plugin.client.call("trusted_act", **step("request", url=url))
    assert "not public" in plugin.denied("request", url=url)
    assert len(web.requests) == 1


def test_the_host_follows_no_redirect(probe, web):
    web.routes["/old"] = Reply(status=302, headers={"Location": "/"})
    assert probe(allow={"net": [web.url]}).ok("request", url=f"{web.url}/old").startswith("302")
    assert [request.path for request in web.requests] == ["/old"]


@pytest.mark.parametrize(("also", "why"), [([], "not granted"), (["http://*:*"], "not public")])
def test_a_redirect_is_checked_like_a_new_request(probe, web, web_server, also, why):
    first = web_server()
    first.routes["/"] = Reply(status=307, headers={"Location": web.url})
    plugin = probe(allow={"net": [first.url, *also]})
    assert f"{web.url}, which" in (message := plugin.denied("follow", url=first.url))
    assert why in message
    assert web.connections == 0
    assert plugin.as_advised().ok("follow", url=first.url) == "oats"


@pytest.mark.parametrize(("limits", "most"), [({}, 100), ({"requests": 3}, 3)])
def test_requests_are_counted(probe, web, limits, most):
    plugin = probe(allow={"net": [web.url]}, limits=limits)
    steps = [step("request", url=web.url)] * (most + 1)
    assert "`requests` limit" in plugin.refused("all", steps=steps)
    assert len(web.requests) == most
    plugin.ok("all", steps=steps[:most])
    plugin.as_advised().ok("all", steps=steps)


def test_transfer_bounds_what_a_call_receives(probe, web):
    web.routes["/"] = Reply("x" * (MIB * 3 // 4))
    plugin = probe(allow={"net": [web.url]}, limits={"transfer": "1MiB"})
    twice = [step("request", url=web.url)] * 2
    assert "`transfer` limit" in plugin.refused("all", steps=twice)
    plugin.ok("request", url=web.url)
    plugin.as_advised().ok("all", steps=twice)


def test_transfer_bounds_what_a_call_sends(probe, web):
    plugin = probe(allow={"net": [web.url]}, limits={"transfer": "1MiB"})
    upload = {"url": web.url, "method": "POST", "send": MIB * 3 // 2}
    assert "`transfer` limit" in plugin.refused("request", **upload)
    assert all(len(request.body) <= MIB for request in web.requests)
    plugin.as_advised().ok("request", **upload)
    assert max(len(request.body) for request in web.requests) == upload["send"]


def test_transfer_counts_urls_and_headers(probe, web):
    plugin = probe(allow={"net": [web.url]}, limits={"transfer": "4KiB"})
    long = "x" * 8192
    web.routes["/wordy"] = Reply(headers={"X-Hay": long})
    assert "`transfer` limit" in plugin.refused("request", url=f"{web.url}/?{long}")
    assert "`transfer` limit" in plugin.refused("request", url=web.url, headers={"x-hay": long})
    assert web.connections == 0
    assert "`transfer` limit" in plugin.refused("request", url=f"{web.url}/wordy")


@pytest.mark.parametrize("host", ["127.0.0.1", "db.localhost"])
def test_raw_tcp_needs_a_grant(probe, tcp, host):
    plugin, address = probe(), f"{host}:{tcp.port}"
    assert host in plugin.denied("tcp", address=address)
    assert tcp.connections == 0
    assert plugin.as_advised().ok("tcp", address=address, send=3) == "xxx"


def test_a_tcp_grant_covers_one_port_and_no_http(probe, tcp, web):
    plugin = probe(allow={"tcp": [tcp.address, f"db.localhost:{tcp.port}"]})
    plugin.denied("tcp", address=web.address)
    plugin.denied("tcp", address=f"db.localhost:{web.server_port}")
    plugin.denied("request", url=f"http://{tcp.address}")
    assert (web.connections, tcp.connections) == (0, 0)


@pytest.mark.parametrize(("pattern", "host"), [("*.localhost", "db.localhost"), ("*", "127.0.0.1")])
def test_a_tcp_wildcard_does_not_lead_to_a_private_address(probe, tcp, pattern, host):
    plugin, address = probe(allow={"tcp": [f"{pattern}:{tcp.port}"]}), f"{host}:{tcp.port}"
    assert "not public" in plugin.denied("tcp", address=address)
    assert tcp.connections == 0
    assert plugin.as_advised().ok("tcp", address=address, send=3) == "xxx"


@pytest.mark.parametrize(
    ("limit", "value", "send"), [("requests", 1, 1), ("transfer", "1MiB", MIB * 3 // 8)]
)
def test_raw_tcp_is_counted(probe, tcp, limit, value, send):
    plugin = probe(allow={"tcp": [tcp.address]}, limits={limit: value})
    once = step("tcp", address=tcp.address, send=send)
    assert f"`{limit}` limit" in plugin.refused("all", steps=[once, once])
    assert len(plugin.ok("all", steps=[once])) == send
    plugin.as_advised().ok("all", steps=[once, once])


def test_no_grant_allows_listening_or_udp(probe):
    plugin = probe(allow={"tcp": ["127.0.0.1:*"], "net": ["http://127.0.0.1:*"]})
    assert "listening" in plugin.denied("listen")
    assert "listening" in plugin.denied("listen_unbound")
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        assert "UDP" in plugin.denied("udp", address=f"127.0.0.1:{peer.getsockname()[1]}")
        with pytest.raises(BlockingIOError):
            peer.recv(1, socket.MSG_DONTWAIT)
    assert plugin.advice() == []
