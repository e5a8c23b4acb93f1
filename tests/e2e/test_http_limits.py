"""The limits of the HTTP server, and clients that are slow or gone."""

import contextlib
import json
import sys

import pytest

from support.client import LEGACY, MODERN, RpcError
from support.exchange import HttpError, call, message, routing_headers
from support.http import SESSION
from support.results import text
from support.waiting import wait_for_file, wait_until

KIB, MIB = 1 << 10, 1 << 20
LIST = message("tools/list")
# A call under these holds the plugin's only place until something other than a limit stops it.
ONE_ENDLESS = {"fuel": 10**18, "timeout": "1h", "concurrency": 1}
IMPATIENT = {"client_timeout": "1s"}

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def rest_of(connection):
    """All that the server sends before it closes the connection."""
    received = bytearray()
    with contextlib.suppress(ConnectionResetError):
        while piece := connection.recv(MIB):
            received += piece
    return bytes(received)


def padded(size):
    """A request whose body has exactly this size."""
    request = call("count_calls")
    request["params"]["_meta"]["padding"] = ""
    request["params"]["_meta"]["padding"] = "x" * (size - len(json.dumps(request)))
    return request


def in_era(server, era, request):
    """A request, and the headers for it, as a new client of that era would send them."""
    if era == MODERN:
        return request, {}
    del request["params"]["_meta"]
    return request, {SESSION: server.client(era).transport.session, "MCP-Protocol-Version": era}


def test_connections_past_the_limit_get_503_until_one_closes(unruly_http):
    server = unruly_http({"connections": 2})
    held = [server.post(LIST) for _ in range(2)]
    assert all("result" in exchange.reply() for exchange in held)

    assert server.status(LIST) == 503

    held[0].hang_up()
    wait_until(lambda: server.status(LIST) == 200, "the place was never given back")


def test_sessions_past_the_limit_get_503_until_one_ends(unruly_http):
    server = unruly_http({"sessions": 2})
    first, second = server.client(LEGACY), server.client(LEGACY)

    with pytest.raises(HttpError, match="503"):
        server.client(LEGACY)
    for client in (second, server.client(MODERN)):
        assert text(client.call("count_calls")) == "1"

    first.close()
    assert text(server.client(LEGACY).call("count_calls")) == "1"


def test_sessions_that_open_at_once_keep_to_the_limit(unruly_http):
    server = unruly_http({"sessions": 3})
    hello = {
        "protocolVersion": LEGACY,
        "capabilities": {},
        "clientInfo": {"name": "a", "version": "1"},
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).encode()
    opening = [server.exchange("POST", {}, body) for _ in range(12)]
    assert sorted(exchange.status for exchange in opening) == [200] * 3 + [503] * 9


def test_calls_past_the_limit_are_refused_until_one_ends(unruly_http, web, stall, era):
    client = unruly_http({"calls": 2}, allow={"net": [web.url]}).client(era)
    held = [client.start_call("http_get", url=f"{web.url}/stall") for _ in range(2)]
    assert all(stall.arrives() for _ in held)

    with pytest.raises((HttpError, RpcError), match=r"^(HTTP 503|-32603)"):
        client.call("count_calls")

    stall.release()
    assert [text(pending.result()) for pending in held] == ["released"] * 2
    assert text(client.call("count_calls")) == "1"


def test_a_full_server_still_takes_a_cancel(unruly_http, tmp_path, era):
    server = unruly_http({"calls": 1}, allow={"write": [tmp_path]}, limits=ONE_ENDLESS)
    client = server.client(era)
    loop = client.start_call("spin", started=str(tmp_path / "started"))
    wait_for_file(tmp_path / "started")
    client.cancel(loop)
    wait_until(lambda: server.status(call("count_calls")) == 200, "the call kept its place")


def test_a_body_may_have_16_mib_and_no_more(unruly_http):
    server = unruly_http()
    assert text(server.post(padded(16 * MIB)).reply()["result"]) == "1"

    head, _ = server.wire(LIST, {"Content-Length": str(16 * MIB + 1)})
    connection = server.connect()
    connection.sendall(head)
    assert connection.recv(KIB).startswith(b"HTTP/1.1 413")


def test_a_body_of_no_stated_length_has_the_same_limit(unruly_http):
    server = unruly_http()
    for size, status in ((KIB, 200), (16 * MIB + 1, 413)):
        request = padded(size)
        chunks = iter([json.dumps(request).encode()])
        assert server.exchange("POST", routing_headers(request), chunks).status == status


def test_large_bodies_share_512_mib_and_small_ones_pass(unruly_http):
    server = unruly_http()
    head, _ = server.wire(LIST, {"Content-Length": str(16 * MIB), "Expect": "100-continue"})
    held = [server.connect() for _ in range(32)]
    for connection in held:
        connection.sendall(head)
        assert connection.recv(KIB).startswith(b"HTTP/1.1 100")

    assert server.status(padded(65 * KIB)) == 503
    assert server.status(padded(64 * KIB)) == 200

    held[0].close()
    wait_until(lambda: server.status(padded(65 * KIB)) == 200, "the room was never given back")


def test_a_client_that_stops_sending_is_dropped(unruly_http):
    server = unruly_http(IMPATIENT)
    head, body = server.wire(LIST)
    connections = []
    for sent in (b"", head[:-10], head + body[:-10], head + body):
        connections.append(server.connect())
        connections[-1].sendall(sent)

    *unfinished, idle = map(rest_of, connections)
    assert [reply[:12] in (b"", b"HTTP/1.1 408") for reply in unfinished] == [True] * 3
    assert idle.startswith(b"HTTP/1.1 200")


def test_a_client_that_stops_reading_is_dropped(unruly_http):
    server = unruly_http({**IMPATIENT, "connections": 1})
    slow = server.connect()
    slow.sendall(b"".join(server.wire(call("flood", bytes=7 * MIB))))
    assert slow.recv(KIB).startswith(b"HTTP/1.1 200")

    wait_until(lambda: server.status(LIST) == 200, "the connection was never closed")
    assert len(rest_of(slow)) < 7 * MIB - KIB


def test_waiting_for_a_long_call_is_not_idling(unruly_http, era):
    client = unruly_http(IMPATIENT).client(era)
    assert text(client.call("sleep", ms=2000)) == "awake"


def test_slow_clients_delay_nobody_else(unruly_http, era):
    # With one place, a call that kept it until its reply was read would stop all others.
    server = unruly_http({"client_timeout": "1h"}, limits={"concurrency": 1})
    for _ in range(4):
        head, body = server.wire(*in_era(server, era, call("flood", bytes=7 * MIB)))
        server.connect().sendall(head + body[:-10])
        unread = server.connect()
        unread.sendall(head + body)
        received = b""
        while b"xxxx" not in received:
            received += unread.recv(KIB)

    assert text(server.client(era).call("count_calls")) == "1"


@on_linux
def test_requests_that_pile_up_on_an_unread_connection_cost_little(unruly_http):
    server = unruly_http({**IMPATIENT, "connections": 1})
    slow = server.connect()
    slow.sendall(b"".join(server.wire(call("flood", bytes=7 * MIB))) * 64)
    assert slow.recv(KIB).startswith(b"HTTP/1.1 200")
    before = server.peak_memory()

    wait_until(lambda: server.status(LIST) == 200, "the connection was never closed")
    assert server.peak_memory() - before < 100 * MIB


@on_linux
def test_replies_to_vanished_clients_do_not_pile_up(unruly_http, era):
    server = unruly_http()
    request, headers = in_era(server, era, call("flood", bytes=7 * MIB))

    def ask_and_vanish(ids):
        for request["id"] in ids:
            with server.connect() as connection:
                connection.sendall(b"".join(server.wire(request, headers)))
                while b"xxxx" not in (piece := connection.recv(KIB)):
                    assert piece

    ask_and_vanish(range(8))
    before = server.peak_memory()
    ask_and_vanish(range(8, 72))
    # Keeping them all would take 448 MiB.
    assert server.peak_memory() - before < 150 * MIB


@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}])
def test_a_disconnect_cancels_a_call_of_the_newer_era(unruly_http, tmp_path, meta):
    server = unruly_http(allow={"write": [tmp_path]}, limits=ONE_ENDLESS)
    client = server.client(MODERN)
    params = {"name": "spin", "arguments": {"started": str(tmp_path / "started")}, "_meta": meta}
    client.start("tools/call", params)
    wait_for_file(tmp_path / "started")

    client.transport.vanish()

    assert text(server.client(MODERN).call("count_calls")) == "1"


def test_a_call_in_a_session_outlives_its_connection(unruly_http, tmp_path):
    client = unruly_http(allow={"write": [tmp_path]}).client(LEGACY)
    started, done = tmp_path / "started", tmp_path / "done"
    client.start_call("sleep_then_write", started=str(started), ms=500, path=str(done))
    wait_for_file(started)
    client.transport.vanish()
    wait_for_file(done)


def test_the_end_of_a_session_cancels_its_calls(unruly_http, tmp_path):
    server = unruly_http(allow={"write": [tmp_path]})

    def start(client, name):
        paths = {"started": str(tmp_path / f"{name}.started"), "path": str(tmp_path / name)}
        pending = client.start_call("sleep_then_write", ms=2000, **paths)
        wait_for_file(tmp_path / f"{name}.started")
        return pending

    ended = server.client(LEGACY)
    start(ended, "cancelled")
    ended.close()
    # This one sleeps as long and begins later, so it outlasts the first.
    text(start(server.client(LEGACY), "kept").result())

    assert (tmp_path / "kept").exists()
    assert not (tmp_path / "cancelled").exists()
