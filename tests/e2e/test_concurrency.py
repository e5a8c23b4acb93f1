"""Calls that overlap, wait their turn, or are abandoned."""

import contextlib
import os
import sys
import threading
from pathlib import Path

import pytest

from support.client import PATIENCE
from support.results import text
from support.waiting import wait_for_file
from support.web import Reply

# A call under these ends only if something other than a limit stops it.
ENDLESS = {"fuel": 10**18, "timeout": "1h"}


def test_calls_overlap(unruly, web, era):
    everyone = threading.Barrier(8, timeout=20)
    web.routes["/"] = lambda _: Reply(str(everyone.wait()))
    client = unruly(era, allow={"net": [web.url]})
    calls = [client.start_call("http_get", url=web.url) for _ in range(8)]
    assert sorted(text(call.result()) for call in calls) == list("01234567")


def test_calls_beyond_the_concurrency_limit_wait_their_turn(unruly, web):
    arrived, release = threading.Semaphore(0), threading.Event()

    def hold(_):
        arrived.release()
        release.wait(PATIENCE)
        return Reply("done")

    web.routes["/"] = hold
    client = unruly(allow={"net": [web.url]}, limits={"concurrency": 2})
    calls = [client.start_call("http_get", url=web.url) for _ in range(5)]

    assert arrived.acquire(timeout=PATIENCE)
    assert arrived.acquire(timeout=PATIENCE)
    assert not arrived.acquire(timeout=0.5)
    release.set()
    assert [text(call.result()) for call in calls] == ["done"] * 5


def test_loops_do_not_hold_up_other_calls(unruly, tmp_path):
    client = unruly(allow={"write": [tmp_path]}, limits=ENDLESS)
    for n in range(8):
        client.start_call("spin", started=str(tmp_path / str(n)))
        wait_for_file(tmp_path / str(n))
    assert text(client.call("count_calls")) == "1"


def test_a_cancel_ends_a_loop_and_frees_its_place(unruly, tmp_path, era):
    client = unruly(era, allow={"write": [tmp_path]}, limits={**ENDLESS, "concurrency": 1})
    loop = client.start_call("spin", started=str(tmp_path / "started"))
    wait_for_file(tmp_path / "started")

    client.cancel(loop)

    assert text(client.call("count_calls")) == "1"
    assert not loop.reply.done()


def test_a_cancelled_call_does_not_write_afterwards(unruly, tmp_path, era):
    client = unruly(era, allow={"write": [tmp_path]})

    def start(name):
        paths = {"started": str(tmp_path / f"{name}.started"), "path": str(tmp_path / name)}
        call = client.start_call("sleep_then_write", ms=2000, **paths)
        wait_for_file(tmp_path / f"{name}.started")
        return call

    client.cancel(start("cancelled"))
    # This one sleeps as long and begins later, so it outlasts the first.
    text(start("kept").result())

    assert (tmp_path / "kept").exists()
    assert not (tmp_path / "cancelled").exists()


def test_cancelling_a_finished_call_is_harmless(unruly, era):
    client = unruly(era)
    call = client.start_call("count_calls")
    call.result()
    client.cancel(call)
    assert text(client.call("count_calls")) == "1"


def test_closing_stdin_ends_the_server_while_a_plugin_loops(unruly, tmp_path, era):
    client = unruly(era, allow={"write": [tmp_path]}, limits=ENDLESS)
    client.start_call("spin", started=str(tmp_path / "started"))
    wait_for_file(tmp_path / "started")
    # The promise is one second. The rest is room for a busy machine.
    assert client.transport.close(timeout=3) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only there has each thread a priority")
def test_long_calls_are_lowered_once(corral, guest, tmp_path):
    # With a folder, the long call's thread starts another, to make the next instance.
    server = corral.serve_http(guest("unruly"), "--read", tmp_path)
    client, pid = server.client(), server.process.pid
    main = os.getpriority(os.PRIO_PROCESS, pid)
    seen = set()
    for _ in range(3):
        text(client.call("unruly_compute", steps=50_000_000))
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                seen.add(os.getpriority(os.PRIO_PROCESS, int(thread.name)))
    assert seen == {main, min(main + 10, 19)}
