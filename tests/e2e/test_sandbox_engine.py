"""What the engine accepts, how far compiling may go, and what the cache may hold."""

import os
import sys

import pytest

from support import wat
from support.results import error, structured, text

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")


@pytest.fixture
def tiny(tmp_path):
    """A component whose `tiny_run` loads the word at an address."""
    component = wat.component("(memory 1)", "(i32.load (local.get $n))")
    return wat.assemble(component, tmp_path / "tiny.wasm")


def entries(corral):
    return sorted((corral.home / "cache").rglob("*.cwasm"))


@pytest.mark.parametrize(
    ("shape", "why"),
    [
        pytest.param({"fields": "(memory 1 1 shared)"}, "threads", id="threads"),
        pytest.param({"fields": "(memory i64 1)"}, "64", id="memory64"),
        pytest.param({"fields": "(type (struct (field i32)))"}, "gc", id="gc"),
        pytest.param({"before": "(type (stream u8))"}, "async", id="async"),
        pytest.param({"fields": "(memory 1)" * 5}, "memories", id="many memories"),
        pytest.param({"fields": "(table 1 funcref)" * 17}, "tables", id="many tables"),
        pytest.param(
            {"before": '(import "wasi-snapshot-preview1" (core module))'}, "module", id="module"
        ),
        pytest.param(
            {
                "before": """(import "wasi:random/random@0.3.0"
                    (instance (export "get-random-u64" (func (result u64)))))"""
            },
            "0.3.0",
            id="wasi 0.3",
        ),
    ],
)
def test_what_no_supported_guest_needs_is_off(corral, tmp_path, tiny, shape, why):
    odd = wat.assemble(wat.component(**shape), tmp_path / "odd.wasm")
    corral.configure({"plugins": {"odd": {"source": odd}, "tiny": {"source": tiny}}})
    client = corral.serve()
    assert list(client.tools()) == ["tiny_run"]
    assert structured(client.call("tiny_run", n=0)) == {"result": 0}
    log = client.transport.wait_for_stderr("`odd` is left out")
    assert why in log.partition("odd.wasm")[2].lower()


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("compile_timeout", "1ms"),
        pytest.param("compile_memory", "16MiB", marks=linux_only),
    ],
)
def test_compiling_is_bounded(cold_corral, tmp_path, tiny, limit, value):
    def serve(**limits):
        plugins = {"heavy": {"source": heavy, "limits": limits}, "tiny": {"source": tiny}}
        cold_corral.configure({"plugins": plugins})
        return cold_corral.serve()

    # The compiler holds several copies of the data.
    fields = f'(memory 128) (data (i32.const 0) "{"x" * (8 << 20)}")'
    heavy = wat.assemble(wat.component(fields), tmp_path / "heavy.wasm")

    client = serve(**{limit: value})
    assert list(client.tools()) == ["tiny_run"]
    client.transport.wait_for_stderr(f"`{limit}` limit")
    assert len(entries(cold_corral)) == 1
    assert structured(serve().call("heavy_run", n=1)) == {"result": 1}


def test_a_component_over_the_size_cap_is_refused(corral, tiny):
    corral.run("list", "--source", tiny)
    os.truncate(tiny, (256 << 20) + 1)
    assert "at most 256" in corral.run("list", "--source", tiny, code=2).stderr


def test_the_cache_is_private_whatever_the_umask(cold_corral, tiny):
    cold_corral.start_after("umask 0")
    cold_corral.run("list", "--source", tiny)
    cache = cold_corral.home / "cache"
    assert entries(cold_corral)
    assert [path for path in (cache, *cache.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_cache_that_others_can_write_is_refused(cold_corral, tiny):
    cache = cold_corral.home / "cache"
    cold_corral.run("list", "--source", tiny)
    cache.chmod(0o777)
    assert str(cache) in cold_corral.run("list", "--source", tiny, code=2).stderr
    cache.chmod(0o700)
    cold_corral.run("list", "--source", tiny)


@pytest.mark.parametrize("keep", [0, 100, -1], ids=["empty", "header only", "last byte lost"])
def test_a_truncated_entry_is_replaced_in_one_step(cold_corral, tmp_path, tiny, keep):
    call = ["call", "tiny_run", '{"n":0}', "--source", tiny]
    expected = cold_corral.run(*call).stdout
    [entry] = entries(cold_corral)
    whole = entry.read_bytes()
    entry.write_bytes(whole[:keep])
    # A server that has the old file mapped must not see it change.
    (tmp_path / "old").hardlink_to(entry)

    assert cold_corral.run(*call).stdout == expected

    assert entry.read_bytes() == whole
    assert (tmp_path / "old").read_bytes() == whole[:keep]
    assert list(entry.parent.iterdir()) == [entry]


@linux_only
def test_it_serves_in_a_small_address_space(cold_corral, guest, tiny):
    cold_corral.run("list", "--source", tiny)
    [pooled] = entries(cold_corral)
    cold_corral.start_after(f"ulimit -v {3 << 20}")
    plugins = {"tiny": {"source": tiny}, "echo": {"source": guest("echo")}}
    cold_corral.configure({"plugins": plugins})
    client = cold_corral.serve()

    calls = [client.start_call("echo_echo", text="hi") for _ in range(64)]
    assert [text(call.result()) for call in calls] == ["hi"] * 64
    # There are no guard pages now, so code that was compiled to rely on them must not run.
    assert "out of bounds" in error(client.call("tiny_run", n=1 << 30))
    assert structured(client.call("tiny_run", n=0)) == {"result": 0}
    assert [entry.name for entry in entries(cold_corral)].count(pooled.name) == 2
