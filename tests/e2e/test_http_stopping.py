"""What a signal does to an HTTP server, and to its clients."""

import signal

import pytest

from support.client import LEGACY, MODERN
from support.results import error, text

STOPPING = "shutting down"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_signal_lets_running_calls_finish(corral, unruly_http, web, stall, era, stop):
    server = unruly_http(allow={"net": [web.url]})
    client = server.client(era)
    calls = [client.start_call("http_get", url=f"{web.url}/stall") for _ in range(3)]
    assert all(stall.arrives() for _ in calls)

    server.process.send_signal(stop)
    server.wait_for_stderr(STOPPING)
    with pytest.raises(ConnectionRefusedError):
        server.connect()
    # Longer than the half second that calls get on stdio.
    with pytest.raises(TimeoutError):
        calls[0].result(timeout=1)
    stall.release()

    assert [text(call.result()) for call in calls] == ["released"] * 3
    assert server.wait() == 0
    assert (corral.home / "audit.jsonl").read_text().count('"http_get"') == 3


def test_a_second_signal_exits_at_once(unruly_http, web, stall, era):
    server = unruly_http(allow={"net": [web.url]}, limits={"timeout": "1h"})
    call = server.client(era).start_call("http_get", url=f"{web.url}/stall")
    assert stall.arrives()
    server.process.terminate()
    server.wait_for_stderr(STOPPING)

    server.process.terminate()

    server.wait()
    with pytest.raises(EOFError):
        call.result()


def test_streams_and_idle_connections_do_not_keep_the_server(unruly_http):
    server = unruly_http({"client_timeout": "1h"})
    server.client(LEGACY)
    server.connect()
    client = server.client(MODERN)
    stream = client.start("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    client.notification("notifications/subscriptions/acknowledged")

    server.process.terminate()

    assert stream.result()["resultType"] == "complete"
    assert server.wait() == 0


def test_an_open_question_ends_with_an_error(corral, guest):
    server = corral.serve_http(guest("conformance"))
    client = server.client(LEGACY, {"elicitation": {}})
    call = client.start_call("conformance_test_elicitation", message="Who are you?")
    client.notification("elicitation/create")

    server.process.terminate()

    assert "shut down" in error(call.result())
    assert server.wait() == 0
