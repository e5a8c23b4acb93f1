"""Streamable HTTP itself: the headers of 2026-07-28, and the sessions of earlier revisions."""

import json

import pytest

from support.client import CLIENT_INFO, LEGACY, MODERN, request_meta
from support.exchange import call, header_value, message
from support.http import SESSION
from support.results import text

HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022
PING = b'{"jsonrpc":"2.0","id":9,"method":"ping"}'


@pytest.fixture
def server(corral, guest):
    corral.configure({"plugins": {"conformance": {"source": guest("conformance"), "prefix": ""}}})
    return corral.serve_http()


def refusal(exchange):
    reply = exchange.reply()
    return exchange.status, reply.get("error", {}).get("code")


def test_one_endpoint_serves_both_eras_at_once(server):
    clients = [server.client(era) for era in ("2025-06-18", LEGACY, MODERN)]
    calls = [(n, clients[n % 3].start_call("greet", name=str(n))) for n in range(30)]
    assert [text(c.result()) for _, c in calls] == [f"Hello, {n}!" for n, _ in calls]
    assert [bool(client.transport.session) for client in clients] == [True, True, False]


def test_standard_headers_must_match_the_body(server):
    greet = call("greet", name="you")
    read = message("resources/read", uri="test://static-text")
    prompt = message("prompts/get", name="test_simple_prompt")
    for request, headers in (
        (greet, {"Mcp-Method": "tools/list"}),
        (greet, {"Mcp-Method": "Tools/Call"}),
        (greet, {"Mcp-Method": None}),
        (greet, {"Mcp-Name": "test_simple_text"}),
        (greet, {"Mcp-Name": None}),
        (greet, {"MCP-Protocol-Version": LEGACY}),
        (greet, {"MCP-Protocol-Version": None}),
        (read, {"Mcp-Name": "test://static-binary"}),
        (prompt, {"Mcp-Name": "test_prompt_with_image"}),
    ):
        assert refusal(server.post(request, headers)) == (400, HEADER_MISMATCH), headers
        assert "result" in server.post(request).reply()


def test_a_name_may_come_as_base64(server):
    greeted = server.post(call("greet", name="you"), {"Mcp-Name": "=?base64?Z3JlZXQ=?="})
    assert text(greeted.reply()["result"]) == "Hello, you!"


def test_param_headers_that_match_are_accepted(server):
    for arguments, headers in (
        ({"region": "north"}, {"Mcp-Param-Region": "north"}),
        ({"region": " Zürich"}, {"mcp-param-region": header_value(" Zürich")}),
        (
            {"region": "north", "shard": -7, "urgent": True},
            {"Mcp-Param-Region": "north", "Mcp-Param-Shard": "-7", "Mcp-Param-Urgent": "true"},
        ),
    ):
        reply = server.post(call("route", **arguments), headers).reply()
        assert json.loads(text(reply["result"])) == arguments


def test_param_headers_must_match_the_arguments(server):
    request = call("route", region="north", shard=7, urgent=False)
    right = {"Mcp-Param-Region": "north", "Mcp-Param-Shard": "7", "Mcp-Param-Urgent": "false"}
    for wrong in (
        {"Mcp-Param-Region": "south"},
        {"Mcp-Param-Region": None},
        {"Mcp-Param-Region": "=?base64?!!?="},
        {"Mcp-Param-Shard": "8"},
        {"Mcp-Param-Urgent": "true"},
    ):
        assert refusal(server.post(request, right | wrong)) == (400, HEADER_MISMATCH), wrong


@pytest.mark.parametrize(
    ("name", "dynamic"),
    [("p_route", False), ("p_route", True), ("=?base64?cF9yb3V0ZQ==?=", False)],
    ids=["fixed", "dynamic", "base64"],
)
def test_param_headers_are_checked_in_the_very_first_request(cold_corral, guest, name, dynamic):
    plugin = {"source": guest("conformance"), "allow": {"dynamic": dynamic}}
    cold_corral.configure({"plugins": {"p": plugin}})
    # With an empty cache, the plugin is still compiling when the request comes.
    headers = {"Mcp-Name": name, "Mcp-Param-Region": "south"}
    first = cold_corral.serve_http().post(call("p_route", region="north"), headers)
    assert refusal(first) == (400, HEADER_MISMATCH)


def test_param_headers_are_checked_for_a_tool_that_was_unknown_before_a_reload(corral, guest):
    corral.configure({"plugins": {"echo": {"source": guest("echo")}}})
    server = corral.serve_http()
    request, wrong = call("late_route", region="north"), {"Mcp-Param-Region": "south"}
    assert server.post(request, wrong).reply()["error"]["code"] == -32602

    corral.configure({"plugins": {"late": {"source": guest("conformance")}}})
    assert refusal(server.post(request, wrong)) == (400, HEADER_MISMATCH)


def test_an_unsupported_version_is_told_the_supported_ones(server):
    exchange = server.post(message("tools/list", _meta=request_meta("2099-01-01")))
    error = exchange.reply()["error"]
    assert (exchange.status, error["code"]) == (400, UNSUPPORTED_VERSION)
    assert error["data"]["requested"] == "2099-01-01"
    assert {LEGACY, MODERN} <= set(error["data"]["supported"])


def test_an_unknown_method_gets_404_with_its_error(server):
    assert refusal(server.post(message("no/such"))) == (404, -32601)


def test_what_is_not_mcp_is_refused_and_the_server_goes_on(server):
    request = message("tools/list")
    assert server.exchange("POST", {}, json.dumps(request).encode(), path="/").status == 404
    assert server.exchange("PUT", {}, b"{}").status == 405
    assert server.status(request, {"Content-Type": "text/plain"}) == 415
    assert server.status(request, {"Accept": "text/html"}) == 406
    garbage = server.connect()
    garbage.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
    assert garbage.recv(100).startswith(b"HTTP/1.1 400")
    assert server.status(request) == 200


@pytest.mark.parametrize(("body", "code"), [(b"{", -32700), (b"\xff", -32700), (b"{}", -32600)])
def test_a_body_that_is_not_json_rpc_gets_its_error(server, body, code):
    headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/list"}
    exchange = server.exchange("POST", headers, body)
    assert exchange.status == 400
    assert exchange.reply()["error"]["code"] == code


def test_a_session_is_gone_once_it_is_deleted(server):
    session = {SESSION: server.client(LEGACY).transport.session, "MCP-Protocol-Version": LEGACY}
    assert server.exchange("POST", session, PING).reply()["result"] == {}
    assert server.exchange("DELETE", session).status // 100 == 2
    assert server.exchange("POST", session, PING).status == 404
    assert server.exchange("GET", session).status == 404


def test_an_older_request_needs_a_session_and_a_known_version(server):
    assert server.exchange("POST", {"MCP-Protocol-Version": LEGACY}, PING).status == 400
    assert server.exchange("POST", {SESSION: "made-up"}, PING).status == 404
    session = server.client(LEGACY).transport.session
    unknown = {SESSION: session, "MCP-Protocol-Version": "2020-01-01"}
    assert server.exchange("POST", unknown, PING).status == 400


def test_initialize_with_an_unknown_version_is_offered_a_known_one(server):
    params = {"protocolVersion": "2020-01-01", "capabilities": {}, "clientInfo": CLIENT_INFO}
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    reply = server.exchange("POST", {}, json.dumps(hello).encode()).reply()
    assert reply["result"]["protocolVersion"] == LEGACY
