"""A secret goes to its own host, and never to the plugin, the client or a log."""

import base64
import gzip
import json
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from support.client import RpcError
from support.probe import step
from support.results import text
from support.web import Reply

# Each spelling of it differs, but all except base64 hold the core.
CORE = "sesame8841"
SECRET = f'open/{CORE}+"x'
STARS = "*" * len(SECRET)


@pytest.fixture(autouse=True)
def environment(corral):
    corral.env |= {"TOKEN": SECRET, "CORRAL_LOG": "trace"}


@pytest.fixture
def holder(probe, web):
    """Serves a plugin whose secret is sent to `web`, as a header unless told otherwise."""
    web.routes["/"] = Reply("oats")

    def serve(also=(), **use):
        use = use or {"header": "Authorization", "format": "Bearer {}"}
        secret = {"env": "TOKEN", "host": web.url, **use}
        return probe(allow={"net": [web.url, *also]}, secrets={"token": secret})

    return serve


@pytest.fixture
def exposed(probe):
    return probe(secrets={"token": {"env": "TOKEN", "expose": "KEY"}})


def seen_by_guest(plugin, do, **details):
    """An action's result, untouched by the mask on the way out."""
    return plugin.ok("tell", by="reversing", action=step(do, **details))[::-1]


def test_a_header_is_added_in_place_of_the_plugins_own(holder, web):
    plugin = holder()
    plugin.ok("request", url=web.url)
    plugin.ok("request", url=web.url, headers={"authorization": "Bearer forged"})
    assert [it.headers["authorization"] for it in web.requests] == [f"Bearer {SECRET}"] * 2
    assert seen_by_guest(plugin, "environment") == ""
    assert CORE not in plugin.log()


@pytest.mark.parametrize(
    ("query", "others"), [("", {}), ("?q=a%26b&key=forged&k%65y=too", {"q": ["a&b"]})]
)
def test_a_query_parameter_is_added_in_place_of_the_plugins_own(holder, web, query, others):
    plugin = holder(query="key")
    plugin.ok("request", url=f"{web.url}/{query}")
    [request] = web.requests
    sent = parse_qs(urlsplit(request.path).query, strict_parsing=True)
    assert sent == {**others, "key": [SECRET]}
    assert CORE not in plugin.log()


def test_a_file_loses_its_mark_and_line_ending(probe, web, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff{SECRET}\r\n".encode())
    secret = {"file": tmp_path / "token", "host": web.url, "header": "X-Key"}
    probe(allow={"net": [web.url]}, secrets={"token": secret}).ok("request", url=web.url)
    assert web.requests[0].headers["x-key"] == SECRET


@pytest.mark.parametrize("value", [None, ""])
def test_a_missing_variable_is_named_and_nothing_is_sent(corral, holder, web, value):
    del corral.env["TOKEN"]
    if value is not None:
        corral.env["TOKEN"] = value
    plugin = holder()
    with pytest.raises(RpcError, match="variable TOKEN"):
        plugin.ok("request", url=web.url)
    assert "variable TOKEN" in plugin.log()
    assert web.connections == 0


def test_a_secret_is_no_grant(probe, web):
    plugin = probe(secrets={"token": {"env": "TOKEN", "host": web.url, "header": "X-Key"}})
    plugin.denied("request", url=web.url)
    plugin.as_advised().ok("request", url=web.url)
    assert [request.headers["x-key"] for request in web.requests] == [SECRET]


def test_an_env_grant_does_not_hand_over_a_secret(corral):
    secrets = {"token": {"env": "TOKEN", "host": "localhost", "header": "X-Key"}}
    plugin = {"source": "time", "allow": {"env": ["TOKEN"]}, "secrets": secrets}
    corral.configure({"plugins": {"time": plugin}})
    assert "`expose`" in corral.run("list", code=2).stderr


@pytest.mark.parametrize(("host", "why"), [("http://api.test", "HTTPS"), ("*", "anywhere")])
def test_a_secret_needs_a_named_host_and_https(corral, host, why):
    secrets = {"token": {"env": "TOKEN", "host": host, "header": "X-Key"}}
    corral.configure({"plugins": {"time": {"source": "time", "secrets": secrets}}})
    assert why in corral.run("list", code=2).stderr


@pytest.mark.parametrize("use", [{"header": "X-Key"}, {"query": "key"}], ids=["header", "query"])
def test_no_other_host_gets_it_even_by_a_redirect(holder, web, web_server, use):
    other, alias = web_server(), f"http://localhost:{web.server_port}"
    other.routes["/"] = Reply("barley")
    # Many servers carry the query over to the new place.
    web.routes["/away"] = lambda request: Reply(
        status=307, headers={"Location": f"{other.url}/?{urlsplit(request.path).query}"}
    )
    plugin = holder([other.url, alias], **use)

    plugin.ok("request", url=other.url)
    plugin.ok("request", url=alias)
    assert plugin.ok("follow", url=f"{web.url}/away") == "barley"

    assert [CORE in str(request) for request in web.requests] == [False, True]
    assert [CORE in str(request) for request in other.requests] == [False, False]


def test_another_plugin_does_not_send_it(probe, guest, web):
    secrets = {"token": {"env": "TOKEN", "host": web.url, "header": "X-Key"}}
    owner = {"source": guest("prober"), "allow": {"net": [web.url]}, "secrets": secrets}
    plugin = probe({"plugins": {"owner": owner}}, allow={"net": [web.url]})
    text(plugin.client.call("owner_act", **step("request", url=web.url)))
    plugin.ok("request", url=web.url)
    assert [request.headers.get("x-key") for request in web.requests] == [SECRET, None]


def test_a_reply_that_repeats_it_is_masked_before_the_plugin_reads_it(holder, web):
    plugin = holder()
    in_base64 = base64.b64encode(SECRET.encode()).decode().rstrip("=")
    for spelling in (SECRET, json.dumps(SECRET)[1:-1], quote(SECRET, safe=""), in_base64):
        web.routes["/"] = Reply(f"bad key <{spelling}>", 401, headers={"X-Got": f"<{spelling}>"})
        seen, stars = seen_by_guest(plugin, "request", url=web.url), "*" * len(spelling)
        assert f"x-got: <{stars}>" in seen
        assert seen.endswith(f"bad key <{stars}>")


def test_it_is_masked_across_the_pieces_of_a_long_reply(holder, web):
    web.routes["/"] = Reply(f"{SECRET} " * 30_000)
    seen = seen_by_guest(holder(), "request", url=web.url)
    assert (seen.count(f"{STARS} "), seen.count(CORE)) == (30_000, 0)


def test_a_reply_cannot_slip_it_past_in_ranges_or_compressed(holder, web):
    plugin = holder()
    plugin.ok("request", url=web.url, headers={"range": "bytes=0-3", "accept-encoding": "gzip"})
    assert "range" not in web.requests[0].headers
    assert web.requests[0].headers["accept-encoding"] == "identity"

    web.routes["/"] = Reply(gzip.compress(SECRET.encode()), headers={"Content-Encoding": "gzip"})
    assert "compressed" in plugin.denied("request", url=web.url)


def test_a_failed_request_does_not_show_it(holder, web):
    web.routes["/"] = Reply(headers={"Content-Length": "no number"})
    plugin = holder(query="key")
    assert CORE not in plugin.fails("request", url=web.url)
    assert CORE in web.requests[0].path
    assert CORE not in plugin.log()


def test_an_exposed_secret_reaches_the_plugin_but_not_its_results(exposed):
    action = json.dumps(step("environment"))
    assert seen_by_guest(exposed, "environment") == f"KEY={SECRET}"
    assert exposed.ok("environment") == f"KEY={STARS}"
    [contents] = exposed.client.read(f"probe://act/{quote(action, safe='')}")
    [message] = exposed.client.prompt("probe_as_prompt", action=action)["messages"]
    assert contents["text"] == message["content"]["text"] == f"KEY={STARS}"
    assert CORE not in exposed.log()


@pytest.mark.parametrize("by", ["failing", "panicking", "opening"])
def test_an_exposed_secret_is_masked_in_errors(exposed, by):
    message = exposed.fails("tell", by=by, action=step("environment"))
    assert f"KEY={STARS}" in message
    assert CORE not in message
    assert CORE not in exposed.log()


@pytest.mark.parametrize("by", ["printing", "logging"])
def test_an_exposed_secret_is_masked_in_the_log(exposed, by):
    exposed.ok("tell", by=by, action=step("environment"))
    assert f"KEY={STARS}" in exposed.log()
    assert CORE not in exposed.log()
    assert CORE not in str(exposed.client.notifications.queue)
