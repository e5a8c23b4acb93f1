"""Every call ends, also where fuel does not count: in the host, at load, or in a schema."""

import pytest

from support import wat
from support.probe import step
from support.results import error, structured, text
from support.waiting import wait_for_file

LOOPS_AT_START = wat.component("(func $start (loop br 0)) (start $start)")

SLEEPS_AT_START = wat.component(
    before="""
        (import "wasi:io/poll@0.2.0" (instance $poll
            (export "pollable" (type $pollable (sub resource)))
            (export "[method]pollable.block" (func (param "self" (borrow $pollable))))))
        (alias export $poll "pollable" (type $pollable))
        (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
            (export "pollable" (type $same (eq $pollable)))
            (export "subscribe-duration" (func (param "when" u64) (result (own $same))))))
        (core func $timer (canon lower (func $clock "subscribe-duration")))
        (core func $block (canon lower (func $poll "[method]pollable.block")))""",
    fields="""
        (import "" "timer" (func $timer (param i64) (result i32)))
        (import "" "block" (func $block (param i32)))
        (func $start (call $block (call $timer (i64.const 3_600_000_000_000))))
        (start $start)""",
    link='(with "" (instance (export "timer" (func $timer)) (export "block" (func $block))))',
)


def test_a_loop_of_host_calls_times_out(probe, tmp_path):
    plugin = probe(allow={"read": [tmp_path]}, limits={"fuel": 10**18, "timeout": "1s"})
    kinds = ("clock", "poll", "random", "stat", "print", "log")
    for call in [plugin.start("churn", on=kind) for kind in kinds]:
        assert "`timeout` limit" in error(call.result())
    assert plugin.ok("sleep", ms=0) == "awake"


@pytest.mark.parametrize("kind", ["clock", "poll", "random", "stat", "print", "log", "sleep"])
def test_a_cancel_ends_a_call_that_is_in_the_host(probe, tmp_path, kind):
    limits = {"fuel": 10**18, "timeout": "1h", "concurrency": 1}
    plugin = probe(allow={"write": [tmp_path]}, limits=limits)
    endless = step("sleep", ms=3_600_000) if kind == "sleep" else step("churn", on=kind)
    call = plugin.start("all", steps=[step("write", path=tmp_path / "started"), endless])
    wait_for_file(tmp_path / "started")

    plugin.client.cancel(call)

    assert plugin.ok("sleep", ms=0) == "awake"
    assert not call.reply.done()


def test_a_stalled_peer_ends_at_the_timeout(probe, web, stall):
    plugin = probe(allow={"net": [web.url]}, limits={"timeout": "1s"})
    assert "`timeout` limit" in plugin.fails("request", url=f"{web.url}/stall")
    assert plugin.advice() == [{"limits": {"timeout": "2s"}}]
    stall.release()
    assert plugin.as_advised().ok("request", url=f"{web.url}/stall").endswith("released")


def test_a_cancel_ends_the_wait_for_a_stalled_peer(probe, web, stall):
    plugin = probe(allow={"net": [web.url]}, limits={"timeout": "1h", "concurrency": 1})
    call = plugin.start("request", url=f"{web.url}/stall")
    assert stall.arrives()
    plugin.client.cancel(call)
    assert text(plugin.start("sleep", ms=0).result(timeout=30)) == "awake"
    assert not call.reply.done()


@pytest.mark.parametrize(
    ("component", "limits", "reached"),
    [
        pytest.param(LOOPS_AT_START, {"fuel": 1_000_000}, "fuel", id="loop-fuel"),
        pytest.param(LOOPS_AT_START, {"timeout": "200ms"}, "timeout", id="loop-timeout"),
        pytest.param(SLEEPS_AT_START, {"timeout": "200ms"}, "timeout", id="sleep"),
    ],
)
def test_instantiation_is_held_to_the_limits(corral, tmp_path, component, limits, reached):
    brief = wat.component("(func $start) (start $start)")
    plugins = {
        "stuck": {"source": wat.assemble(component, tmp_path / "stuck.wasm"), "limits": limits},
        "brief": {"source": wat.assemble(brief, tmp_path / "brief.wasm")},
    }
    corral.configure({"plugins": plugins})
    client = corral.serve()
    assert f"`{reached}` limit" in error(client.call("stuck_run", n=1))
    client.transport.wait_for_stderr(f"[plugins.stuck.limits]: {reached} = ")
    assert structured(client.call("brief_run", n=1)) == {"result": 1}


def test_describe_is_held_to_the_limits_and_has_no_grants(cold_corral, guest, tmp_path):
    def serve(**limits):
        allow = {"read": [tmp_path], "env": ["HOME"]}
        slow = {"source": guest("dawdler"), "allow": allow, "limits": limits}
        sound = {"source": wat.assemble(wat.component(), tmp_path / "sound.wasm")}
        cold_corral.configure({"plugins": {"slow": slow, "sound": sound}})
        return cold_corral.serve()

    for limit, value in (("fuel", 1_000_000), ("timeout", "200ms")):
        client = serve(**{limit: value})
        assert list(client.tools()) == ["sound_run"]
        client.transport.wait_for_stderr(f"[plugins.slow.limits]: {limit} = ")

    client = serve()
    assert client.tools()["slow_grants"]["description"] == "0 folders, 0 variables"
    assert text(client.call("slow_grants")) == "1 folders, 1 variables"


def test_a_schema_that_is_exponential_to_check_ends(probe):
    client = probe().client
    message = error(client.call("probe_tangled", value=1))
    # The host may give up on the check, or find a short way to its answer.
    assert "too slow" in message or "Invalid arguments" in message
    assert text(client.call("probe_tangled", value="hay")) == "hay"
