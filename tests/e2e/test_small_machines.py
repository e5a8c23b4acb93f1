"""Short of address space or descriptors, a call works or says why not, and the server recovers."""

import contextlib
import re
import sys

import pytest

from support.client import MODERN
from support.exchange import call
from support.results import error, text
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")

GIB_IN_KIB = 1 << 20
DESCRIPTORS = 64
CROWD = 100

OUT_OF_MEMORY = re.compile("memory|address space", re.IGNORECASE)
OUT_OF_DESCRIPTORS = re.compile("open files|descriptors", re.IGNORECASE)

each_address_space = pytest.mark.parametrize("gib", [2, 8])


def check(calls, success, reason):
    """Each call gives `success`, or fails with `reason`."""
    for result in [pending.result() for pending in calls]:
        if result.get("isError"):
            assert reason.search(error(result))
        else:
            assert success in text(result)


@pytest.fixture
def configure(corral, guest, web, tmp_path):
    (tmp_path / "note").write_text("a note")

    def save(**limits):
        allow = {"read": [tmp_path], "net": [web.url]}
        plugin = {"source": guest("unruly"), "prefix": "", "allow": allow, "limits": limits}
        corral.configure({"plugins": {"unruly": plugin}})

    return save


@pytest.fixture
def confined(corral, configure, channel):
    """Gives a client of a server that has this many GiB of address space."""

    def serve(gib, **limits):
        configure(**limits)
        corral.start_after(f"ulimit -v {gib * GIB_IN_KIB}")
        return corral.serve(era=MODERN, channel=channel)

    return serve


@each_address_space
def test_it_compiles_and_serves_in_a_small_address_space(cold_corral, configure, channel, gib):
    configure()
    cold_corral.start_after(f"ulimit -v {gib * GIB_IN_KIB}")
    client = cold_corral.serve(channel=channel)
    assert text(client.call("allocate", mib=16)) == "held 16 MiB"
    assert client.close() == 0


@each_address_space
def test_a_crowd_in_a_small_address_space(confined, gib):
    client = confined(gib, concurrency=128)

    calls = [client.start_call("sleep", ms=100) for _ in range(CROWD)]
    check(calls, "awake", OUT_OF_MEMORY)
    text(client.call("sleep", ms=1))
    assert client.close() == 0


def test_calls_that_outgrow_the_address_space_say_so(confined):
    client = confined(2)

    calls = [client.start_call("allocate", mib=200) for _ in range(6)]
    check(calls, "held 200", OUT_OF_MEMORY)
    text(client.call("allocate", mib=200))
    assert client.close() == 0


@each_address_space
def test_calls_that_compute_find_room_for_their_threads(confined, gib):
    client = confined(gib, concurrency=128)
    alone = text(client.call("compute", steps=10_000_000))

    calls = [client.start_call("compute", steps=10_000_000) for _ in range(CROWD)]
    check(calls, alone, OUT_OF_MEMORY)
    assert text(client.call("compute", steps=10_000_000)) == alone
    assert client.close() == 0


def test_a_first_start_needs_few_descriptors(cold_corral, configure, channel, era, tmp_path):
    configure()
    cold_corral.start_after(f"ulimit -n {DESCRIPTORS}")
    client = cold_corral.serve(era=era, channel=channel)
    assert text(client.call("read_file", path=str(tmp_path / "note"))) == "a note"
    assert client.close() == 0


def test_more_calls_than_descriptors(corral, configure, channel, tmp_path):
    configure(concurrency=128)
    corral.start_after(f"ulimit -n {DESCRIPTORS}")
    client = corral.serve(era=MODERN, channel=channel)
    client.tools()
    note = str(tmp_path / "note")

    sleeping = [client.start_call("sleep", ms=300) for _ in range(CROWD)]
    reading = [client.start_call("read_file", path=note) for _ in range(CROWD)]
    check(sleeping, "awake", OUT_OF_DESCRIPTORS)
    check(reading, "a note", OUT_OF_DESCRIPTORS)
    assert text(client.call("read_file", path=note)) == "a note"
    assert client.close() == 0


def test_more_requests_to_a_host_than_descriptors(corral, configure, web, stall):
    configure(concurrency=128)
    corral.start_after(f"ulimit -n {DESCRIPTORS}")
    client = corral.serve()
    url = f"{web.url}/stall"

    calls = [client.start_call("http_get", url=url) for _ in range(CROWD)]
    wait_until(lambda: any(pending.reply.done() for pending in calls), "no call ran short")
    stall.release()
    check(calls, "released", OUT_OF_DESCRIPTORS)
    assert "released" in text(client.call("http_get", url=url))
    assert client.close() == 0


def test_more_clients_than_descriptors(corral, configure, tmp_path):
    configure()
    corral.start_after(f"ulimit -n {DESCRIPTORS}")
    server = corral.serve_http()
    server.client(MODERN).tools()
    read = call("read_file", path=str(tmp_path / "note"))

    with contextlib.ExitStack() as crowd:
        for _ in range(CROWD):
            crowd.enter_context(server.connect())
        wait_until(lambda: OUT_OF_DESCRIPTORS.search(server.stderr), "the log does not say why")

    wait_until(lambda: server.status(read) == 200, "the server did not recover")
    assert text(server.client().call("read_file", path=str(tmp_path / "note"))) == "a note"
    assert server.close() == 0
