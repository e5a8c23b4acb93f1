"""The stdio transport and the two protocol eras."""

import json

import pytest

from support.client import LEGACY, MODERN, RpcError
from support.results import text

MIB = 1 << 20


def test_all_three_capabilities_are_declared(corral, guest, era):
    hello = corral.serve(guest("echo"), era=era, handshake=False).handshake()
    assert {"tools", "resources", "prompts"} <= hello["capabilities"].keys()
    if era == MODERN:
        assert MODERN in hello["supportedVersions"]
    else:
        assert hello["protocolVersion"] == LEGACY


def test_an_older_revision_is_kept(corral, guest):
    client = corral.serve(guest("echo"), era="2025-06-18", handshake=False)
    assert client.handshake()["protocolVersion"] == "2025-06-18"
    assert text(client.call("echo_echo", text="hi")) == "hi"


def test_the_newer_era_needs_no_handshake(corral, guest):
    result = corral.serve(guest("echo"), era=MODERN, handshake=False).call("echo_echo", text="hi")
    assert text(result) == "hi"
    assert result["resultType"] == "complete"


def test_an_unknown_revision_is_refused(corral, guest):
    client = corral.serve(guest("echo"), era=MODERN)
    meta = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    with pytest.raises(RpcError) as refusal:
        client.request("tools/list", {"_meta": meta})
    assert refusal.value.code == -32022
    assert "echo_echo" in client.tools()


@pytest.mark.parametrize("channel", ["pipes", "sockets"])
def test_many_calls_in_flight_each_get_their_own_reply(corral, guest, era, channel):
    client = corral.serve(guest("echo"), era=era, channel=channel)
    calls = [client.start_call("echo_echo", text=str(n)) for n in range(500)]
    assert [text(call.result()) for call in calls] == [str(n) for n in range(500)]
    assert client.close() == 0


@pytest.mark.parametrize("channel", ["pipes", "sockets"])
def test_messages_larger_than_the_channel_buffer_arrive_whole(corral, guest, channel):
    client = corral.serve(guest("echo"), channel=channel)
    texts = [f'{n} "é🐎\n\\' * 100_000 for n in range(4)]
    calls = [client.start_call("echo_echo", text=value) for value in texts]
    assert all(text(call.result()) == value for call, value in zip(calls, texts, strict=True))


@pytest.mark.parametrize(
    "line",
    [b"not json", b'{"jsonrpc":"2.0","id":7,"method":', b'{"a":"\xff\xfe"}', b"{} {}"],
    ids=["words", "cut short", "not UTF-8", "two values"],
)
def test_malformed_json_gets_a_parse_error(corral, guest, era, line):
    client = corral.serve(guest("echo"), era=era)
    assert client.send_raw(line)["error"]["code"] == -32700
    assert text(client.call("echo_echo", text="next")) == "next"


@pytest.mark.parametrize("line", [b"42", b"[]", b'{"jsonrpc":"2.0","id":"x","method":7}'])
def test_json_that_is_no_request_is_refused(corral, guest, line):
    client = corral.serve(guest("echo"))
    assert client.send_raw(line)["error"]["code"] == -32600
    assert text(client.call("echo_echo", text="next")) == "next"


def test_malformed_json_before_the_handshake_is_survived(corral, guest, era):
    client = corral.serve(guest("echo"), era=era, handshake=False)
    assert client.send_raw(b"not json")["error"]["code"] == -32700
    client.handshake()
    assert text(client.call("echo_echo", text="next")) == "next"


def test_an_oversized_message_is_refused_once(corral, guest, era):
    client = corral.serve(guest("echo"), era=era)
    params = {"name": "echo_echo", "arguments": {"text": "x" * (17 * MIB)}}
    request = {"jsonrpc": "2.0", "id": "big", "method": "tools/call", "params": params}

    refusal = client.send_raw(json.dumps(request).encode())["error"]

    assert refusal["code"] == -32600
    assert "16" in refusal["message"]
    assert text(client.call("echo_echo", text="next")) == "next"
    assert client.strays.empty()


def test_an_unknown_method_is_refused(corral, guest, era):
    with pytest.raises(RpcError) as refusal:
        corral.serve(guest("echo"), era=era).request("horses/list")
    assert refusal.value.code == -32601


def test_a_call_without_a_name_is_refused(corral, guest, era):
    client = corral.serve(guest("echo"), era=era)
    with pytest.raises(RpcError) as refusal:
        client.request("tools/call", {"arguments": {}})
    assert refusal.value.code == -32602
    assert text(client.call("echo_echo", text="next")) == "next"


def test_verbose_logging_stays_on_stderr_without_colour(corral, guest, era):
    corral.env["CORRAL_LOG"] = "trace"
    client = corral.serve(guest("echo"), era=era)
    assert text(client.call("echo_echo", text="hi")) == "hi"
    assert client.close() == 0
    assert client.noise == []
    assert client.transport.stderr != ""
    assert "\x1b" not in client.transport.stderr
