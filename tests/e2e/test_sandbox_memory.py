"""What one guest can take of the host's memory, descriptors, instances and threads."""

import sys
from pathlib import Path

import pytest

from support import wat
from support.probe import step
from support.results import error, structured, text
from support.trees import plant
from support.waiting import wait_for_file

KIB = 1 << 10
MIB = 1 << 20

# Each grows all that it has by `n`, and gives -1 if the last could not grow.
THREE_MEMORIES = wat.component(
    "(memory $a 0) (memory $b 0) (memory $c 0)",
    " ".join(f"(memory.grow ${name} (local.get $n))" for name in "abc") + " return",
)
MEMORY_AND_TABLES = wat.component(
    "(memory 8) (table $a 0 funcref) (table $b 0 funcref)",
    " ".join(f"(table.grow ${name} (ref.null func) (local.get $n))" for name in "ab") + " return",
)

MAKES_HANDLES = wat.component(
    before="(type $thing (resource (rep i32))) (core func $new (canon resource.new $thing))",
    fields='(import "" "new" (func $new (param i32) (result i32)))',
    run="""
        (loop
            (drop (call $new (i32.const 0)))
            (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (local.get $n)""",
    link='(with "" (instance (export "new" (func $new))))',
)


@pytest.fixture
def shaped(corral, tmp_path):
    """Serves a component that is given as text. Its tool is `p_run`."""

    def serve(component, **limits):
        source = wat.assemble(component, tmp_path / "p.wasm")
        corral.configure({"plugins": {"p": {"source": source, "limits": limits}}})
        return corral.serve()

    return serve


@pytest.fixture
def pair(probe, guest):
    """Serves `probe` and `other` with the same table. Gives the first, and a call of the second."""

    def serve(top=None, **table):
        other = {"other": {"source": guest("prober"), **table}}
        plugin = probe({**(top or {}), "plugins": other}, **table)
        client = plugin.client
        # Both are compiled from here on, so a later call has no reason to take long.
        client.tools()
        return plugin, lambda action: text(client.start_call("other_act", **action).result(20))

    return serve


@pytest.mark.parametrize(
    ("component", "too_much", "within"),
    [
        pytest.param(THREE_MEMORIES, 6, 5, id="memories"),
        pytest.param(MEMORY_AND_TABLES, 40_000, 30_000, id="tables"),
    ],
)
def test_memory_covers_all_memories_and_tables(shaped, component, too_much, within):
    client = shaped(component, memory="1MiB")
    assert structured(client.call("p_run", n=too_much)) == {"result": -1}
    client.transport.wait_for_stderr('[plugins.p.limits]: memory = "2MiB"')
    assert structured(client.call("p_run", n=within)) == {"result": 0}
    assert structured(shaped(component, memory="2MiB").call("p_run", n=too_much)) == {"result": 0}


def test_memory_covers_what_all_core_instances_start_with(shaped):
    second = "(core module $second (memory 10)) (core instance (instantiate $second))"
    component = wat.component("(memory 10)", before=second)
    client = shaped(component, memory="1MiB")
    assert "`memory` limit" in error(client.call("p_run", n=1))
    client.transport.wait_for_stderr('memory = "2MiB"')
    assert structured(shaped(component, memory="2MiB").call("p_run", n=1)) == {"result": 1}


@pytest.mark.parametrize(
    ("do", "within", "too_much", "why"),
    [
        ("random", 64 * KIB, MIB, "exceeds limit"),
        ("insecure_random", 64 * KIB, MIB, "exceeds limit"),
        ("handles", 1000, 2000, "more than 1024 handles"),
        ("headers", 16 * KIB, 64 * KIB, "size"),
        ("host_call", 8 * MIB, 40 * MIB, "`output` limit"),
    ],
)
def test_a_guest_cannot_inflate_the_host(probe, do, within, too_much, why):
    plugin = probe()
    assert why in plugin.fails(do, size=too_much).lower()
    plugin.ok(do, size=within)


def test_the_line_in_the_log_allows_a_larger_host_call(probe):
    plugin = probe()
    plugin.fails("host_call", size=40 * MIB)
    plugin.as_advised().ok("host_call", size=40 * MIB)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_schema_cannot_inflate_the_host(probe):
    plugin = probe()
    status = Path(f"/proc/{plugin.client.transport.process.pid}/status")

    def peak():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * KIB

    text(plugin.client.call("probe_tangled", value="hay"))
    before = peak()
    error(plugin.client.call("probe_tangled", value=1))
    assert peak() - before < 64 * MIB


def test_a_guest_cannot_hoard_handles_of_its_own(shaped):
    client = shaped(MAKES_HANDLES)
    assert "handle" in error(client.call("p_run", n=100_000))
    assert structured(client.call("p_run", n=10_000)) == {"result": 0}


def test_calls_beyond_the_memory_budget_wait_and_other_plugins_do_not(pair, web, stall):
    table = {"allow": {"net": [web.url]}, "limits": {"memory": "64MiB", "timeout": "5m"}}
    plugin, call_other = pair({"memory_budget": "128MiB"}, **table)
    hold = [step("allocate", mib=48), step("request", url=f"{web.url}/stall")]
    calls = [plugin.start("all", steps=hold) for _ in range(6)]

    assert stall.arrives()
    assert call_other(step("allocate", mib=8)) == "done"
    # The budget has no room for a third.
    assert not (stall.arrives(0.5) and stall.arrives(0.5))

    stall.release()
    assert all(text(call.result()).endswith("released") for call in calls)


def test_half_grown_instances_do_not_block_each_other_for_good(pair):
    plugin, _ = pair({"memory_budget": "32MiB"}, limits={"memory": "16MiB"})
    steps = [step("allocate", mib=2), step("sleep", ms=2)] * 5
    names = ["probe_act", "other_act"] * 12
    calls = [plugin.client.start_call(name, **step("all", steps=steps)) for name in names]
    assert all(text(call.result()).endswith("awake") for call in calls)


def test_one_plugin_cannot_take_the_descriptors_of_another(pair, web, stall, tmp_path):
    plant(tmp_path, "note")
    plugin, call_other = pair(allow={"read": [tmp_path], "net": [web.url]})
    hoard = {"path": tmp_path / "note", "count": 400}
    holding = plugin.start(
        "all", steps=[step("hold_open", **hoard), step("request", url=f"{web.url}/stall")]
    )
    assert stall.arrives()

    assert "files and connections open" in plugin.denied("hold_open", **hoard)
    assert call_other(step("hold_open", **hoard)) == "done"

    stall.release()
    text(holding.result())
    plugin.ok("hold_open", **hoard)


def test_idle_connections_do_not_take_the_descriptors_of_another(corral, pair, web, tmp_path):
    plant(tmp_path, "note")
    corral.start_after("ulimit -n 750")
    grant = {"host": f"http://*.localhost:{web.server_port}", "private": True}
    plugin, call_other = pair(allow={"read": [tmp_path], "net": [grant]}, limits={"requests": 700})
    hoard = step("hold_open", path=tmp_path / "note", count=100)
    assert call_other(hoard) == "done"

    # Each name gets a connection of its own, which stays in the pool after the call.
    urls = [f"http://n{n}.localhost:{web.server_port}" for n in range(700)]
    plugin.ok("all", steps=[step("request", url=url) for url in urls])

    assert call_other(hoard) == "done"


@pytest.mark.parametrize("queued", [16, 300])
def test_one_plugin_cannot_take_the_instances_or_threads_of_another(pair, tmp_path, queued):
    # A call that has a folder keeps a thread as well as an instance.
    plugin, call_other = pair(
        allow={"write": [tmp_path]}, limits={"concurrency": 128, "timeout": "1h"}
    )

    def sleeper(n):
        steps = [step("write", path=tmp_path / str(n)), step("sleep", ms=3_600_000)]
        return plugin.start("all", steps=steps)

    calls = [sleeper(n) for n in range(128)]
    for n in range(128):
        wait_for_file(tmp_path / str(n))
    calls += [sleeper(n) for n in range(128, 128 + queued)]

    assert call_other(step("read", path=tmp_path / "0")) == "changed"
    assert len(list(tmp_path.iterdir())) == 128
    for call in reversed(calls):
        plugin.client.cancel(call)
    assert plugin.ok("sleep", ms=0) == "awake"
