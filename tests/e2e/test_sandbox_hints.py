"""A hint that a tool declares is made true, and clients see only hints that are."""

import json
from urllib.parse import quote

import pytest

from support.client import RpcError
from support.probe import step
from support.trees import plant, snapshot
from support.web import Reply


@pytest.fixture
def granted(probe, tmp_path, web, tcp):
    """A plugin with a folder to write, a web server and a TCP server."""
    plant(tmp_path, "note")
    web.routes["/"] = Reply("oats")
    return probe(allow={"write": [tmp_path], "net": [web.url], "tcp": [tcp.address]})


def test_a_read_only_tool_changes_no_file(granted, tmp_path):
    note, new = tmp_path / "note", tmp_path / "new"
    before = snapshot(tmp_path)
    granted.tool = "act_read_only"

    for do in ("write", "append", "truncate", "set_times", "set_times_of_open", "remove"):
        assert "read-only" in granted.denied(do, path=note)
    assert "read-only" in granted.denied("make_folder", path=new)
    assert "read-only" in granted.denied("rename", path=note, to=new)
    assert granted.ok("read", path=note) == "hay"
    assert snapshot(tmp_path) == before

    granted.tool = "act"
    granted.ok("write", path=note)


def test_a_read_only_tool_sends_only_get_and_head(granted, web, tcp):
    granted.tool = "act_read_only"
    for method in ("POST", "PUT", "PATCH", "DELETE", "get"):
        assert "read-only" in granted.denied("request", url=web.url, method=method)
    override = {"X-HTTP-Method-Override": "DELETE"}
    assert "read-only" in granted.denied("request", url=web.url, headers=override)
    assert "read-only" in granted.denied("tcp", address=tcp.address)
    assert (web.connections, tcp.connections) == (0, 0)

    for method in ("GET", "HEAD"):
        granted.ok("request", url=web.url, method=method)
    granted.tool = "act"
    granted.ok("request", url=web.url, method="DELETE")
    assert [request.method for request in web.requests] == ["GET", "HEAD", "DELETE"]
    assert granted.ok("tcp", address=tcp.address, send=1) == "x"


def test_the_line_in_the_log_lets_a_read_only_tool_post(granted, web):
    granted.tool = "act_read_only"
    granted.denied("request", url=web.url, method="POST", send=3)

    plugin = granted.as_advised()
    plugin.ok("request", url=web.url, method="POST", send=3)
    plugin.denied("request", url=web.url, method="PUT")
    assert [(request.method, request.body) for request in web.requests] == [("POST", b"xxx")]


def test_a_closed_world_tool_has_no_network(granted, tmp_path, web, tcp):
    granted.tool = "act_closed"
    assert "no network" in granted.denied("request", url=web.url)
    assert "no network" in granted.denied("tcp", address=tcp.address)
    assert (web.connections, tcp.connections) == (0, 0)
    granted.ok("write", path=tmp_path / "note")


@pytest.mark.parametrize("tool", ["act_closed", "act_read_only"])
def test_a_tool_with_no_raw_tcp_looks_up_no_name(probe, tcp, tool):
    address = f"db.localhost:{tcp.port}"
    plugin = probe(allow={"tcp": [address]})
    assert plugin.ok("tcp", address=address, send=1) == "x"
    plugin.tool = tool
    assert "looking up" in plugin.denied("tcp", address=address)


@pytest.mark.parametrize("kind", ["resource", "prompt"])
def test_resources_and_prompts_are_read_only(granted, tmp_path, web, tcp, kind):
    def act(do, **details):
        action = json.dumps(step(do, **details))
        if kind == "resource":
            return granted.client.read(f"probe://act/{quote(action, safe='')}")[0]["text"]
        [message] = granted.client.prompt("probe_as_prompt", action=action)["messages"]
        return message["content"]["text"]

    for do, details in (
        ("write", {"path": tmp_path / "note"}),
        ("request", {"url": web.url, "method": "POST"}),
        ("tcp", {"address": tcp.address}),
    ):
        with pytest.raises(RpcError, match=r"the host denied .* read-only"):
            act(do, **details)
    assert (web.connections, tcp.connections) == (0, 0)
    assert act("read", path=tmp_path / "note") == "hay"
    assert act("request", url=web.url).endswith("oats")


SAFE = {"readOnlyHint", "idempotentHint"}
OPEN = {"openWorldHint"}
CHANGES = {"destructiveHint"}


@pytest.mark.parametrize(
    ("grants", "no_hints", "read_only", "closed"),
    [
        ("", SAFE, SAFE, SAFE),
        ("read", SAFE, SAFE, SAFE),
        ("write", CHANGES, SAFE, CHANGES),
        ("store", CHANGES, SAFE, CHANGES),
        ("net", CHANGES | OPEN, SAFE | OPEN, SAFE),
        ("tcp", CHANGES | OPEN, SAFE, SAFE),
        # A GET can carry away what the call reads.
        ("net read", CHANGES | OPEN, OPEN, SAFE),
        ("net store", CHANGES | OPEN, OPEN, CHANGES),
    ],
)
def test_clients_see_what_is_enforced(probe, tmp_path, web, grants, no_hints, read_only, closed):
    values = {"read": [tmp_path], "write": [tmp_path], "store": True}
    values |= {"net": [web.url], "tcp": [web.address]}
    tools = probe(allow={key: values[key] for key in grants.split()}).client.tools()

    expected = {"act": no_hints, "act_harmless": no_hints}
    expected |= {"act_read_only": read_only, "act_closed": closed}
    for name, true in expected.items():
        hints = {hint: hint in true for hint in SAFE | OPEN | CHANGES}
        assert tools[f"probe_{name}"]["annotations"] == hints, name
