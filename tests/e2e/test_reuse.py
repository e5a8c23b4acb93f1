"""`instance = "reuse"`: what an instance keeps, when it is dropped, and what its handles can do."""

import contextlib
import socket
import threading

import pytest

from support.client import PATIENCE
from support.results import error, text
from support.waiting import wait_for_file
from support.web import Reply

READ_ONLY, CLOSED_WORLD = "use_kept_read_only", "use_kept_closed_world"
BEGUN, LAST_CHUNK = b"begun;\r\n", b"0\r\n\r\n"


def count(client, tool="count_calls"):
    return int(text(client.call(tool)))


def test_state_lasts_only_with_reuse_and_only_in_its_own_plugin(corral, guest):
    fresh = {"source": guest("unruly")}
    reused = {**fresh, "instance": "reuse"}
    corral.configure({"plugins": {"fresh": fresh, "a": reused, "b": reused}})
    client = corral.serve()
    for n in (1, 2, 3):
        assert [count(client, f"{name}_count_calls") for name in ("fresh", "a", "b")] == [1, n, n]


def test_concurrent_calls_share_one_instance(unruly, era):
    client = unruly(era, instance="reuse")
    calls = [client.start_call("count_calls") for _ in range(100)]
    assert sorted(int(text(call.result())) for call in calls) == list(range(1, 101))


def test_a_call_waits_its_turn_and_can_be_cancelled_meanwhile(unruly, web):
    arrived, release = threading.Event(), threading.Event()

    def hold(_):
        arrived.set()
        release.wait(PATIENCE)
        return Reply("done")

    web.routes["/"] = hold
    client = unruly(instance="reuse", allow={"net": [web.url]})
    assert count(client) == 1
    running = client.start_call("http_get", url=web.url)
    assert arrived.wait(PATIENCE)
    cancelled, waiting = client.start_call("count_calls"), client.start_call("count_calls")
    client.cancel(cancelled)
    with pytest.raises(TimeoutError):
        waiting.result(0.5)

    release.set()
    assert text(running.result()) == "done"
    assert text(waiting.result()) == "2"


@pytest.mark.parametrize("limit", ["fuel", "timeout", "disk", "requests"])
def test_each_call_has_its_limits_afresh(unruly, web, tmp_path, limit):
    web.routes["/"] = Reply("page")
    # The calls together use well over the limit.
    value, times, tool, arguments = {
        "fuel": (50_000_000, 60, "compute", {"steps": 1_000_000}),
        "timeout": ("2s", 12, "sleep", {"ms": 250}),
        "disk": ("64KiB", 4, "write_file", {"path": str(tmp_path / "f"), "text": "x" * 40_000}),
        "requests": (1, 4, "http_get", {"url": web.url}),
    }[limit]
    allow = {"write": [tmp_path], "net": [web.url]}
    client = unruly(instance="reuse", allow=allow, limits={limit: value})
    assert count(client) == 1
    for _ in range(times):
        text(client.call(tool, **arguments))
    assert count(client) == 2


@pytest.mark.parametrize(
    ("limits", "tool", "arguments", "why"),
    [
        ({}, "panic", {"message": "oh no"}, "crashed"),
        ({}, "exit", {}, "crashed"),
        ({"fuel": 50_000_000}, "spin", {}, "`fuel`"),
        ({"timeout": "1s"}, "sleep", {"ms": 3_600_000}, "`timeout`"),
        ({"memory": "32MiB"}, "allocate", {"mib": 64}, "`memory`"),
        ({"output": "64KiB"}, "flood", {"bytes": 100_000}, "`output`"),
    ],
    ids=["panic", "exit", "fuel", "timeout", "memory", "output"],
)
def test_a_trap_or_a_limit_drops_the_instance(unruly, limits, tool, arguments, why):
    client = unruly(instance="reuse", limits=limits)
    assert [count(client), count(client)] == [1, 2]
    assert why in error(client.call(tool, **arguments))
    assert [count(client), count(client)] == [1, 2]


def test_a_limit_that_the_guest_survives_drops_it_and_a_denial_does_not(unruly, tmp_path):
    client = unruly(instance="reuse", allow={"write": [tmp_path]}, limits={"disk": "64KiB"})
    assert count(client) == 1
    assert "denied" in error(client.call("write_file", path=str(tmp_path / ".env"), text=""))
    assert count(client) == 2
    too_much = {"path": str(tmp_path / "f"), "text": "x" * 100_000}
    assert "`disk`" in error(client.call("write_file", **too_much))
    assert count(client) == 1


def test_a_cancel_drops_the_instance(unruly, tmp_path, era):
    endless = {"fuel": 10**18, "timeout": "1h"}
    client = unruly(era, instance="reuse", allow={"write": [tmp_path]}, limits=endless)
    assert count(client) == 1
    loop = client.start_call("spin", started=str(tmp_path / "started"))
    wait_for_file(tmp_path / "started")
    client.cancel(loop)
    assert [count(client), count(client)] == [1, 2]


@pytest.mark.parametrize(("budget", "next_count"), [("64MiB", 1), ("1GiB", 2)])
def test_the_oldest_idle_instance_gives_way_to_another_plugin(corral, guest, budget, next_count):
    fresh = {"source": guest("unruly")}
    reused = {**fresh, "instance": "reuse"}
    plugins = {"old": reused, "young": reused, "needy": fresh}
    corral.configure({"memory_budget": budget, "limits": {"memory": "32MiB"}, "plugins": plugins})
    client = corral.serve()
    assert count(client, "old_count_calls") == 1
    # A guest's memory never shrinks, and the small budget has no room for all three.
    for name in plugins:
        assert text(client.call(f"{name}_allocate", mib=24)) == "held 24 MiB"
    assert count(client, "old_count_calls") == next_count


@pytest.fixture
def keeping(corral, guest):
    """Serves a reused instance that has opened something in a writing call."""

    def serve(kind, target, wait_for=None, **allow):
        plugin = {"source": guest("keeper"), "prefix": "", "instance": "reuse", "allow": allow}
        corral.configure({"plugins": {"keeper": plugin}})
        client = corral.serve()
        assert text(client.call("keep", kind=kind, target=target, wait_for=wait_for)) == "kept"
        return client

    return serve


class Peer:
    """Takes one connection on loopback, and records its bytes."""

    def __init__(self, stack):
        self._stack = stack
        self._listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.settimeout(PATIENCE)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.received = b""

    def accept(self):
        self.connection = self._stack.enter_context(self._listener.accept()[0])
        self.connection.settimeout(PATIENCE)

    def read_until(self, end):
        """All that has arrived, once it holds `end` or the connection is closed."""
        with contextlib.suppress(ConnectionResetError):
            while end not in self.received and (more := self.connection.recv(4096)):
                self.received += more
        return self.received


@pytest.fixture
def peer():
    with contextlib.ExitStack() as stack:
        yield Peer(stack)


def refusal(result):
    """The error of a call that still had its handle."""
    message = error(result)
    assert "nothing was kept" not in message
    assert "crashed" not in message
    return message


def test_a_kept_file_is_writable_only_in_a_writing_call(keeping, tmp_path):
    client = keeping("file", "f", write=[tmp_path])
    assert "read-only" in refusal(client.call(READ_ONLY, text="forbidden"))
    assert (tmp_path / "f").read_text() == ""
    text(client.call("use_kept", text="fine"))
    assert (tmp_path / "f").read_text() == "fine"


def test_a_kept_stream_is_writable_only_in_a_writing_call(keeping, tmp_path):
    client = keeping("stream", "f", write=[tmp_path])
    text(client.call("use_kept", text="fine"))
    assert "read-only" in refusal(client.call(READ_ONLY, text="forbidden"))
    text(client.call("settings"))
    client.close()
    assert (tmp_path / "f").read_text() == "fine"


def test_a_kept_bucket_is_writable_only_in_a_writing_call(keeping):
    client = keeping("bucket", "k", store=True)
    assert "read-only" in refusal(client.call(READ_ONLY, text="forbidden"))
    assert text(client.call("get", key="k")) == "null"
    text(client.call("use_kept", text="fine"))
    assert text(client.call("get", key="k")) == '"fine"'


@pytest.mark.parametrize("tool", [READ_ONLY, CLOSED_WORLD])
def test_a_kept_connection_sends_nothing(keeping, peer, tool):
    client = keeping("tcp_send", peer.address, tcp=[peer.address])
    peer.accept()
    text(client.call("use_kept", text="fine"))
    assert "the host denied" in refusal(client.call(tool, text="forbidden"))
    text(client.call("settings"))
    client.close()
    assert peer.read_until(b"forbidden") == b"fine"


@pytest.mark.parametrize("tool", [READ_ONLY, CLOSED_WORLD])
def test_a_kept_connection_receives_nothing(keeping, peer, tool):
    client = keeping("tcp_receive", peer.address, tcp=[peer.address])
    peer.accept()
    peer.connection.sendall(b"fine")
    assert text(client.call("use_kept", text="")) == "fine"
    peer.connection.sendall(b"forbidden")
    assert "the host denied" in refusal(client.call(tool, text=""))
    text(client.call("settings"))


def test_a_kept_response_is_readable_only_with_the_network(keeping, web):
    web.routes["/"] = Reply("the page")
    client = keeping("download", web.address, net=[web.url])
    assert "denied" in refusal(client.call(CLOSED_WORLD, text=""))
    text(client.call("keep", kind="download", target=web.address))
    assert text(client.call("use_kept", text="")) == "the page"


@pytest.fixture
def finish_upload(keeping, peer, web):
    """Gives the result of ending a kept POST. The peer answers only a whole request."""

    # The host sends nothing between calls, so the first lasts until the request has begun.
    def once_begun(_):
        peer.accept()
        peer.read_until(BEGUN)
        return Reply()

    def finish(tool, rest):
        web.routes["/"] = once_begun
        client = keeping("upload", peer.address, web.url, net=[f"http://{peer.address}", web.url])
        assert peer.received.endswith(BEGUN)
        call = client.start_call(tool, text=rest)
        if peer.read_until(LAST_CHUNK).endswith(LAST_CHUNK):
            peer.connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        result = call.result()
        text(client.call("settings"))
        return result

    return finish


def test_a_writing_call_can_finish_a_kept_request(finish_upload, peer):
    text(finish_upload("use_kept", "the rest"))
    assert b"the rest" in peer.received


@pytest.mark.parametrize("rest", ["forbidden", ""], ids=["more", "only_the_end"])
@pytest.mark.parametrize("tool", [READ_ONLY, CLOSED_WORLD])
def test_no_other_call_can_finish_a_kept_request(finish_upload, peer, tool, rest):
    result = finish_upload(tool, rest)
    assert peer.received.endswith(BEGUN)
    refusal(result)
