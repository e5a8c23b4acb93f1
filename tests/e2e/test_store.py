"""The durable store: who may use it, how much it holds, whose it is, and that it loses nothing."""

import contextlib
import json
import random
import shutil
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.client import RpcError
from support.results import error, text
from support.wasm import variant

KIB = 1 << 10


@pytest.fixture
def keeper(corral, guest):
    """Serves the guest, unprefixed and with a store, with the given keys in its config table."""

    def serve(name="keeper", **table):
        plugin = {"source": guest("keeper"), "prefix": "", "allow": {"store": True}, **table}
        corral.configure({"plugins": {name: plugin}})
        return corral.serve()

    return serve


@pytest.fixture
def installed(guest, tmp_path):
    """A copy of the guest that a test may move or overwrite."""
    return shutil.copy(guest("keeper"), tmp_path / "keeper.wasm")


def ask(client, tool, **arguments):
    return json.loads(text(client.call(tool, **arguments)))


def database(corral):
    return contextlib.closing(sqlite3.connect(corral.home / "state.db"))


def test_values_are_set_read_and_deleted(keeper):
    client = keeper()
    values = {"": "no key", "empty": "", "nul\0é": "a\0b", "nul": "😀"}
    text(client.call("set_many", values=values))
    text(client.call("set", key="nul", value="elsewhere", bucket="other"))
    assert ask(client, "get_many", keys=[*values, "absent"]) == values
    assert ask(client, "get", key="empty") == ""

    text(client.call("delete", key="nul"))
    text(client.call("delete_many", keys=["empty", "absent"]))
    assert ask(client, "get", key="nul") is None
    assert ask(client, "keys") == ["", "nul\0é"]
    assert ask(client, "get", key="nul", bucket="other") == "elsewhere"


def test_a_store_must_be_granted(corral, keeper):
    client = keeper(allow={})
    assert "the host denied using a store" in error(client.call("set", key="k", value="v"))
    assert "the host denied using a store" in error(client.call("get", key="k"))
    assert "[plugins.keeper.allow]: store = true" in client.transport.wait_for_stderr("store = ")
    assert text(client.call("settings"))
    assert not (corral.home / "state.db").exists()
    assert text(keeper().call("set", key="k", value="v"))


def test_a_flag_grants_a_source_its_store(corral, guest):
    call = ["call", "--source", guest("keeper"), "keeper_increment", '{"key": "n"}']
    assert "the host denied" in corral.run(*call, code=3).output
    assert [corral.run(*call, "--store").stdout.strip() for _ in range(2)] == ["1", "2"]


@pytest.mark.parametrize("how", ["set", "delete", "set_many", "delete_many", "increment", "swap"])
def test_only_a_writing_tool_can_write(keeper, how):
    client = keeper()
    text(client.call("set", key="n", value="1"))
    denial = "the host denied changing the store, because this call is read-only"

    assert denial in error(client.call("change_read_only", how=how))
    with pytest.raises(RpcError, match=denial):
        client.read(f"keeper://change/{how}")
    with pytest.raises(RpcError, match=denial):
        client.prompt("change_in_prompt", how=how)
    assert ask(client, "get", key="n") == "1"

    text(client.call("change", how=how))
    assert ask(client, "get", key="n") == (None if "delete" in how else "2")


def test_the_limit_covers_every_bucket_and_every_way_to_write(keeper):
    client = keeper(limits={"store": "10KiB"})
    text(client.call("set", key="a", value="x" * 6 * KIB))
    more = "y" * 6 * KIB

    assert "`store` limit" in error(client.call("set", key="b", value=more))
    assert "`store` limit" in error(client.call("set", key="b", value=more, bucket="other"))
    assert "`store` limit" in error(client.call("push", key="b", item=more))
    assert "[plugins.keeper.limits]: store = " in client.transport.wait_for_stderr("store = ")
    assert ask(client, "keys") == ["a"]

    # What is replaced or deleted no longer counts.
    text(client.call("set", key="a", value=more))
    text(client.call("delete", key="a"))
    text(client.call("set", key="b", value=more))


def test_empty_values_count_against_the_limit(keeper):
    client = keeper(limits={"store": "10KiB"})
    values = dict.fromkeys(map(str, range(500)), "")
    assert "`store` limit" in error(client.call("set_many", values=values))
    assert text(keeper().call("set_many", values=values))


def test_a_store_above_a_lowered_limit_can_shrink(keeper):
    text(keeper().call("set_many", values=dict.fromkeys("abc", "x" * 20 * KIB)))
    client = keeper(limits={"store": "10KiB"})
    assert "`store` limit" in error(client.call("increment", key="n"))

    text(client.call("set", key="a", value="shorter"))
    text(client.call("delete", key="b"))
    assert "`store` limit" in error(client.call("increment", key="n"))
    text(client.call("delete_many", keys=["c"]))
    assert ask(client, "increment", key="n") == 1


@pytest.mark.parametrize(
    ("last", "why"), [({"z": "x" * 20 * KIB}, "`store` limit"), ({"z" * 1025: ""}, "1,024 bytes")]
)
def test_a_failed_batch_changes_nothing(keeper, last, why):
    client = keeper(limits={"store": "10KiB"})
    text(client.call("set", key="a", value="old"))
    batch = {"a": "new", "b": "x" * 6 * KIB}

    assert why in error(client.call("set_many", values=batch | last))
    assert ask(client, "get_many", keys=[*batch, *last]) == {"a": "old"}

    text(client.call("set_many", values=batch | {"z" * 1024: ""}))
    assert ask(client, "get_many", keys=list(batch)) == batch


def test_increment_refuses_what_it_cannot_count(keeper):
    client = keeper()
    values = {"word": "one", "largest": str(2**63 - 1)}
    text(client.call("set_many", values=values))
    assert "not a number" in error(client.call("increment", key="word"))
    assert "64 bits" in error(client.call("increment", key="largest"))
    assert ask(client, "get_many", keys=list(values)) == values
    assert ask(client, "increment", key="new", by=-5) == -5


@pytest.mark.parametrize(("count", "sizes"), [(0, [0]), (1000, [1000]), (2001, [1000, 1000, 1])])
def test_keys_come_in_pages_in_the_order_of_their_bytes(keeper, count, sizes):
    client = keeper()
    keys = ["aZé😀"[n % 4] + str(n) for n in range(count)]
    text(client.call("set_many", values=dict.fromkeys(keys, "")))

    pages = [ask(client, "key_page")]
    while pages[-1]["next"] is not None:
        pages.append(ask(client, "key_page", cursor=pages[-1]["next"]))

    assert [len(page["keys"]) for page in pages] == sizes
    assert [key for page in pages for key in page["keys"]] == sorted(keys, key=str.encode)
    assert ask(client, "keys") == sorted(keys, key=str.encode)


def test_two_installs_of_one_file_have_a_store_each(corral, guest):
    plugin = {"source": guest("keeper"), "allow": {"store": True}, "limits": {"store": "10KiB"}}
    corral.configure({"plugins": {"a": plugin, "b": plugin}})
    client = corral.serve()
    for name in "ab":
        assert ask(client, f"{name}_keys") == []
        text(client.call(f"{name}_set", key="k", value=name * 6 * KIB))

    restarted = corral.serve()
    for name in "ba":
        assert ask(restarted, f"{name}_get", key="k") == name * 6 * KIB


def test_a_store_follows_its_plugin(keeper, installed, guest, tmp_path):
    def count(name, source):
        client = keeper(name, source=source)
        counted = ask(client, "increment", key="n")
        assert client.close() == 0
        return counted

    assert count("first", installed) == 1
    assert count("first", installed) == 2, "lost in a restart"
    variant(guest("keeper"), installed)
    assert count("first", installed) == 3, "lost in an update"
    assert count("second", installed) == 4, "lost in a rename"
    assert count("second", installed.rename(tmp_path / "moved.wasm")) == 5, "lost in a move"


def test_another_plugin_in_the_same_place_inherits_nothing(keeper, installed):
    text(keeper(source=installed).call("set", key="k", value="private"))
    original = installed.read_bytes()

    installed.write_bytes(original.replace(b"edition-a", b"edition-c"))
    other = keeper(source=installed)
    assert ask(other, "keys") == []
    text(other.call("set", key="k", value="the other's"))

    installed.write_bytes(original)
    assert ask(keeper(source=installed), "get", key="k") == "private"


def test_claiming_the_same_name_inherits_nothing(keeper, guest, tmp_path):
    text(keeper().call("set", key="k", value="private"))
    assert ask(keeper(source=variant(guest("keeper"), tmp_path / "keeper.wasm")), "keys") == []
    assert ask(keeper(), "get", key="k") == "private"


def test_processes_that_start_at_once_lose_no_update(cold_corral, guest):
    def work(process):
        client = cold_corral.serve(guest("keeper"), "--store")
        sums, pushes = [], []
        for n in range(20):
            sums.append(client.start_call("keeper_increment", key="n"))
            pushes.append(client.start_call("keeper_push", key="list", item=f"{process}.{n}"))
        assert [text(push.result()) for push in pushes] == ["done"] * 20
        return [int(text(call.result())) for call in sums]

    guest("keeper")
    with ThreadPoolExecutor(4) as pool:
        sums = [number for numbers in pool.map(work, range(4)) for number in numbers]

    assert sorted(sums) == list(range(1, 81))
    client = cold_corral.serve(guest("keeper"), "--store")
    items = json.loads(ask(client, "keeper_get", key="list"))
    assert sorted(items) == sorted(f"{process}.{n}" for process in range(4) for n in range(20))


def test_the_database_is_private(corral, keeper):
    text(keeper().call("set", key="k", value="v"))
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in corral.home.glob("state.db*")}
    assert modes == dict.fromkeys(["state.db", "state.db-shm", "state.db-wal"], 0o600)


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_database_from_a_newer_version_is_refused_unharmed(corral, keeper, journal):
    first = keeper()
    text(first.call("set", key="k", value="v"))
    first.close()
    with database(corral) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        db.executescript(f"PRAGMA user_version = {version + 1}; PRAGMA journal_mode = {journal}")
    before = (corral.home / "state.db").read_bytes()

    client = keeper()
    assert "the store failed" in error(client.call("set", key="k", value="overwritten"))
    assert "state.db" in client.transport.wait_for_stderr("a newer Corral")
    assert text(client.call("settings"))
    client.close()
    is_unchanged = (corral.home / "state.db").read_bytes() == before
    assert is_unchanged

    with database(corral) as db:
        db.execute(f"PRAGMA user_version = {version}")
    assert ask(keeper(), "get", key="k") == "v"


def test_no_acknowledged_write_is_lost_in_fifty_kills(corral, keeper):
    chance = random.Random(50)
    sent, acknowledged = {}, {}
    for life in range(50):
        client, calls = keeper(), []
        for n in range(60):
            value = chance.randbytes(chance.choice([4, 400, 4000])).hex()
            batch = {f"{life}.{n}.a": value, f"{life}.{n}.b": value}
            calls.append((batch, client.start_call("set_many", values=batch)))
            sent |= batch
        text(calls[chance.randrange(30)][1].result())
        time.sleep(chance.uniform(0, 0.003))
        client.transport.process.kill()
        client.close()
        for batch, call in calls:
            with contextlib.suppress(EOFError):
                text(call.result())
                acknowledged |= batch

    client, found = keeper(), {}
    keys = ask(client, "keys")
    for start in range(0, len(keys), 500):
        found |= ask(client, "get_many", keys=keys[start : start + 500])

    assert len(acknowledged) < len(sent), "no kill came during a write"
    assert acknowledged.keys() - found.keys() == set()
    assert [key for key, value in found.items() if value != sent[key]] == []
    assert [key for key in found if not {key[:-1] + "a", key[:-1] + "b"} <= found.keys()] == []
    with database(corral) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
