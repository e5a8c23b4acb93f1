"""The store in PostgreSQL: how it behaves, reaching it, losing it and moving to it."""

import contextlib
import json
import shutil
import sqlite3

import pytest
import trustme

from support.client import RpcError
from support.notices import Subscription
from support.postgres import (
    PASSWORD,
    WITH_TASKS,
    Postgres,
    Replicas,
    client_of,
    health,
    shared_postgres,
    wait_until_ready,
)
from support.questions import answered, call, refusal, talk
from support.results import error, text
from support.waiting import wait_until
from support.wasm import variant

KIB = 1 << 10
SMALL = {"limits": {"store": "10KiB"}}
COUNT = ("call", "keeper_increment", '{"key": "n"}')


@pytest.fixture
def replicas(corral, tmp_path):
    with Replicas(corral, tmp_path, shared_postgres().new_database()) as replicas:
        yield replicas


class Store:
    """A user's store, through the tools of `keeper`."""

    def __init__(self, server, user="ada"):
        self.client = client_of(server, user)

    def ask(self, tool, **arguments):
        return json.loads(self.do(tool, **arguments))

    def do(self, tool, **arguments):
        return text(self.client.call(f"keeper_{tool}", **arguments))

    def fails(self, tool, **arguments):
        return error(self.client.call(f"keeper_{tool}", **arguments))


def test_values_are_set_read_and_deleted(replicas):
    store = Store(replicas.start())
    values = {"": "no key", "empty": "", "nul\0é": "a\0b", "nul": "😀", "NUL": "", "'\\x00%": "$1"}
    store.do("set_many", values=values)
    store.do("set", key="nul", value="elsewhere", bucket="other\0é")
    assert store.ask("get_many", keys=[*values, "absent"]) == values
    assert store.ask("get", key="empty") == ""

    store.do("delete", key="nul")
    store.do("delete_many", keys=["empty", "absent", "NUL", "NUL", "'\\x00%"])
    assert store.ask("get", key="nul") is None
    assert store.ask("keys") == ["", "nul\0é"]
    assert store.ask("get", key="nul", bucket="other\0é") == "elsewhere"


def test_a_store_is_in_the_database_and_not_in_the_home(replicas):
    machine = replicas.machine()
    assert machine.run(*COUNT).stdout.strip() == "1"
    assert replicas.machine().run(*COUNT).stdout.strip() == "2"
    assert not (machine.home / "state.db").exists()


def test_a_large_value_under_the_longest_key_comes_back(replicas):
    store = Store(replicas.start())
    # Text that does not repeat, since PostgreSQL's limit on an index entry is after compression.
    key = "".join(chr(0x10000 + n * 7919 % 0xFFFFF) for n in range(256))
    value = "hay " * (1 << 19)
    store.do("set", key=key, value=value, bucket=key[:32])
    is_same = store.ask("get", key=key, bucket=key[:32]) == value
    assert is_same


@pytest.mark.parametrize(("count", "sizes"), [(0, [0]), (1000, [1000]), (2001, [1000, 1000, 1])])
def test_keys_come_in_pages_in_the_order_of_their_bytes(replicas, count, sizes):
    store = Store(replicas.start())
    keys = ["aZé😀\0_"[n % 6] + str(n) for n in range(count)]
    store.do("set_many", values=dict.fromkeys(keys, ""))

    pages = [store.ask("key_page")]
    while pages[-1]["next"] is not None:
        pages.append(store.ask("key_page", cursor=pages[-1]["next"]))
    assert [len(page["keys"]) for page in pages] == sizes
    assert [key for page in pages for key in page["keys"]] == sorted(keys, key=str.encode)


def test_the_quota_covers_every_bucket_and_every_way_to_write(replicas):
    replicas.configure(keeper=SMALL)
    store, more = Store(replicas.start()), "y" * 6 * KIB
    store.do("set", key="a", value="x" * 6 * KIB)
    assert "`store` limit" in store.fails("set", key="b", value=more)
    assert "`store` limit" in store.fails("set", key="b", value=more, bucket="other")
    assert "`store` limit" in store.fails("push", key="b", item=more)
    assert "`store` limit" in store.fails("set_many", values=dict.fromkeys(map(str, range(99)), ""))
    assert store.ask("keys") == ["a"]

    # What is replaced or deleted no longer counts, and what is deleted twice is freed once.
    store.do("set", key="a", value=more)
    store.do("delete_many", keys=["a", "a"])
    store.do("set", key="b", value=more)
    assert "`store` limit" in store.fails("set", key="c", value=more)


def test_a_store_above_a_lowered_quota_can_shrink(replicas):
    Store(replicas.start()).do("set_many", values=dict.fromkeys("ab", "x" * 20 * KIB))
    replicas.configure(keeper=SMALL)
    store = Store(replicas.start())
    store.do("set", key="a", value="shorter")
    assert "`store` limit" in store.fails("increment", key="n")
    store.do("delete", key="b")
    assert store.ask("increment", key="n") == 1


def test_a_failed_batch_changes_nothing(replicas):
    replicas.configure(keeper=SMALL)
    store = Store(replicas.start())
    store.do("set", key="a", value="old")
    batch = {"a": "new", "b": "x" * 6 * KIB}
    for last, why in [({"z": "x" * 20 * KIB}, "`store` limit"), ({"z" * 1025: ""}, "1,024 bytes")]:
        assert why in store.fails("set_many", values=batch | last)
        assert store.ask("get_many", keys=[*batch, "z"]) == {"a": "old"}
    store.do("set_many", values=batch)
    assert store.ask("get_many", keys=list(batch)) == batch


def test_increment_refuses_what_it_cannot_count(replicas):
    store = Store(replicas.start())
    values = {"word": "one", "largest": str(2**63 - 1)}
    store.do("set_many", values=values)
    assert "not a number" in store.fails("increment", key="word")
    assert "64 bits" in store.fails("increment", key="largest")
    assert store.ask("get_many", keys=list(values)) == values
    assert store.ask("increment", key="new", by=-5) == -5


def test_compare_and_swap_loses_no_update_even_of_a_new_key(replicas):
    store = Store(replicas.start())
    items = [str(number) for number in range(16)]
    pushes = [store.client.start_call("keeper_push", key="list", item=item) for item in items]
    assert [text(push.result()) for push in pushes] == ["done"] * 16
    assert sorted(json.loads(store.ask("get", key="list")), key=int) == items


def test_each_user_has_their_own_entries_and_quota(replicas):
    replicas.configure(keeper=SMALL)
    server = replicas.start()
    ada, bob = Store(server), Store(server, "bob")
    ada.do("set_many", values={"k": "a" * 6 * KIB, "mine": ""})
    assert (bob.ask("keys"), bob.ask("get", key="k")) == ([], None)
    bob.do("set", key="k", value="b" * 6 * KIB)
    bob.do("delete_many", keys=["k", "mine"])
    assert ada.ask("get_many", keys=["k", "mine"]) == {"k": "a" * 6 * KIB, "mine": ""}


def test_a_store_follows_its_plugin_and_no_other(replicas, guest, tmp_path):
    file = shutil.copy(guest("keeper"), tmp_path / "keeper.wasm")
    replicas.configure(keeper={"source": file})
    machine = replicas.machine()
    assert machine.run(*COUNT).stdout.strip() == "1"
    variant(guest("keeper"), file)
    assert machine.run(*COUNT).stdout.strip() == "2"
    file.write_bytes(guest("keeper").read_bytes().replace(b"edition-a", b"edition-c"))
    assert machine.run(*COUNT).stdout.strip() == "1"


@pytest.mark.parametrize("place", ["env", "file"])
def test_the_url_may_be_kept_out_of_the_config(replicas, corral, tmp_path, place):
    assert replicas.machine().run(*COUNT).stdout.strip() == "1"
    name = {"env": "DATABASE_URL", "file": str(tmp_path / "url")}[place]
    replicas.configure(database={place: name})
    missing = replicas.machine().run(*COUNT, code=None)
    assert missing.code != 0
    assert name in "".join(missing.stderr.split())

    corral.env["DATABASE_URL"] = replicas.database
    (tmp_path / "url").write_text(replicas.database + "\n")
    assert replicas.machine().run(*COUNT).stdout.strip() == "2"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        pytest.param(PASSWORD, PASSWORD + "-stale", id="password"),
        pytest.param("/test", "/absent", id="name"),
        pytest.param("postgres://", "mysql://", id="scheme"),
        pytest.param("127.0.0.1:", "127.0.0.1:port", id="port"),
    ],
)
@pytest.mark.parametrize("place", ["config", "env"])
def test_a_wrong_url_is_reported_without_its_password(replicas, corral, right, wrong, place):
    corral.env["DATABASE_URL"] = url = replicas.database.replace(right, wrong)
    replicas.configure(database=url if place == "config" else {"env": "DATABASE_URL"})
    machine = replicas.machine()
    failed = machine.run(*COUNT, code=None)
    assert failed.code != 0
    assert "database" in failed.output
    assert PASSWORD not in failed.output + machine.run("doctor", code=None).output


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def secure_postgres(authority):
    with Postgres(authority.issue_cert("127.0.0.1")) as postgres:
        yield postgres


def test_tls_needs_a_trusted_certificate_for_that_host(
    replicas, secure_postgres, authority, tmp_path
):
    url = secure_postgres.new_database() + "?sslmode=require"
    trusted = [tmp_path / "ca.pem"]
    authority.cert_pem.write_to_path(trusted[0])
    # With `hostaddr`, the name is checked and never looked up.
    misnamed = url.replace("127.0.0.1", "other.test") + "&hostaddr=127.0.0.1"
    for wrong, files in [(url, None), (misnamed, trusted)]:
        replicas.configure(database=wrong, ca_files=files)
        failed = replicas.machine().run(*COUNT, code=None)
        assert failed.code != 0
        assert "certificate" in failed.output

    # The server takes nothing but TLS, so this shows it for the connection that listens too.
    replicas.configure(database=url, ca_files=trusted)
    first, second = replicas.pair()
    assert Store(first).ask("increment", key="n") == 1
    subscription = Subscription(client_of(first), "asker://motto")
    client_of(second).call("asker_announce", uris=["asker://motto"])
    assert subscription.until("asker://motto") == ["asker://motto"]


def test_required_tls_does_not_fall_back_to_plain_text(replicas):
    replicas.configure(database=replicas.database + "?sslmode=require")
    failed = replicas.machine().run(*COUNT, code=None)
    assert failed.code != 0
    assert "TLS" in failed.output
    assert shared_postgres().dump(replicas.database) == ""


@pytest.fixture(scope="module")
def unreliable():
    """A cluster that tests may stop, if they start it again."""
    with Postgres() as postgres:
        yield postgres


#: `act` needs only an approval, and `cite` only a count.
GUARDED = {
    "limits": {"action_rate": "unlimited"},
    "tool": {"act": {"approve": "always"}, "cite": {"limits": {"rate": "100/day"}}},
}
ACT = call("asker_act", deed="mend the fence")
COUNTED = call("asker_cite")
FREE = call("asker_look", paths=[])
WRITE = call("keeper_set", key="k", value="new")
READ = call("keeper_get", key="kept")


@pytest.fixture
def guarded(corral, tmp_path, unreliable):
    with Replicas(corral, tmp_path, unreliable.new_database()) as replicas:
        replicas.configure(asker=GUARDED)
        yield replicas


def failure(pending):
    try:
        return error(pending.result())
    except RpcError as refused:
        return refused.message


def assert_fails_closed(server, *requests):
    client, poller = client_of(server), client_of(server, capabilities=WITH_TASKS)
    # At once, since each may wait for a frozen database.
    started = [client.start(*request) for request in requests]
    started.append(poller.start("tasks/get", {"taskId": "0" * 32}))
    assert text(client.request(*FREE)) == ""
    assert health(server, "/healthz")[0] == 200
    wait_until(lambda: health(server, "/readyz")[0] == 503, "it stayed ready")

    for reason in [*map(failure, started), health(server, "/readyz")[1]]:
        assert "database" in reason
        assert PASSWORD not in reason


def assert_recovers(server, replicas):
    wait_until_ready(server)
    client = client_of(server)
    assert replicas.deeds == []
    for request in (WRITE, COUNTED, ACT):
        assert not talk(client, request).result.get("isError")
    assert len(replicas.deeds) == 1
    server.close()
    assert "database" in server.stderr
    assert PASSWORD not in server.stderr


def test_a_replica_starts_without_its_database_and_waits_for_it(guarded, unreliable):
    with unreliable.stopped():
        server = guarded.machine().serve_http()
        assert "keeper_set" in client_of(server).tools()
        assert_fails_closed(server, WRITE, READ, COUNTED)
        assert "database" in refusal(client_of(server), ACT)
    assert_recovers(server, guarded)


@pytest.mark.parametrize("outage", [Postgres.stopped, Postgres.frozen])
def test_an_outage_fails_closed_and_ends_by_itself(guarded, unreliable, outage):
    machine = guarded.machine()
    server = machine.serve_http()
    store = Store(server)
    store.do("set", key="kept", value="old")
    approved = answered(ACT, store.client.request(*ACT))
    with outage(unreliable):
        assert_fails_closed(server, WRITE, READ, COUNTED, approved)
    wait_until_ready(server)
    assert store.ask("get", key="kept") == "old"
    assert_recovers(server, guarded)
    assert PASSWORD not in (machine.home / "audit.jsonl").read_text()


def test_a_restart_of_the_database_between_calls_fails_none(guarded, unreliable):
    server = guarded.start()
    client = client_of(server)

    def burst():
        sums = [client.start_call("keeper_increment", key="n") for _ in range(16)]
        return max(int(text(pending.result())) for pending in sums)

    assert burst() == 16
    unreliable.stop()
    unreliable.start()
    wait_until_ready(server)
    assert burst() == 32


def test_after_an_outage_subscribers_are_told_and_hear_changes_again(guarded, unreliable):
    first, second = guarded.pair()
    missed, later = "asker://page/missed", "asker://page/later"
    subscription = Subscription(client_of(first), missed)
    with unreliable.stopped():
        wait_until(lambda: health(first, "/readyz")[0] == 503, "it stayed ready")
    assert missed in subscription.until(missed)

    wait_until_ready(second)
    subscription = Subscription(client_of(first), later)
    client_of(second).call("asker_announce", uris=[later])
    assert subscription.until(later) == [later]


@pytest.fixture
def moving(replicas):
    """A machine whose users have filled SQLite, and whose config has since gained `database`."""
    replicas.configure(keeper=SMALL, database=None)
    machine = replicas.machine()
    server = machine.serve_http()
    Store(server).do("set_many", values={"nul\0é": "a\0b", "large": "x" * 6 * KIB})
    Store(server).do("set", key="k", value="elsewhere", bucket="other")
    Store(server, "bob").do("set", key="k", value="bob's")
    server.close()
    machine.run(*COUNT)
    replicas.configure(keeper=SMALL)
    machine.configure(replicas.config)
    return machine


def test_migrate_brings_every_users_entries_and_their_use_of_the_quota(replicas, moving):
    # Whoever closes it last moves the journal into it, and a process that exits may not.
    with contextlib.closing(sqlite3.connect(moving.home / "state.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    before = (moving.home / "state.db").read_bytes()
    assert PASSWORD not in moving.run("migrate").output
    is_unchanged = (moving.home / "state.db").read_bytes() == before
    assert is_unchanged

    server = replicas.start()
    ada, bob = Store(server), Store(server, "bob")
    assert ada.ask("keys") == ["large", "nul\0é"]
    assert ada.ask("get", key="nul\0é") == "a\0b"
    assert ada.ask("get", key="k", bucket="other") == "elsewhere"
    assert bob.ask("get_many", keys=["k", "large"]) == {"k": "bob's"}
    assert replicas.machine().run(*COUNT).stdout.strip() == "2"
    assert "`store` limit" in ada.fails("set", key="more", value="x" * 6 * KIB)
    assert bob.do("set", key="more", value="x" * 6 * KIB)


def test_a_second_migration_changes_nothing(replicas, moving):
    moving.run("migrate")
    assert moving.run(*COUNT).stdout.strip() == "2"
    before = shared_postgres().dump(replicas.database)
    assert "already" in moving.run("migrate", code=2).stderr
    assert shared_postgres().dump(replicas.database) == before


def test_migrate_fills_a_store_that_a_replica_has_only_read(replicas, moving):
    store = Store(replicas.start(), "bob")
    assert store.ask("keys") == []
    moving.run("migrate")
    assert Store(replicas.start(), "bob").ask("get", key="k") == "bob's"


def test_migrate_needs_a_database_that_it_can_reach(replicas, moving):
    replicas.configure(database=None)
    moving.configure(replicas.config)
    assert "database" in moving.run("migrate", code=2).stderr

    replicas.configure(database=replicas.database.replace("/test", "/absent"))
    moving.configure(replicas.config)
    failed = moving.run("migrate", code=None)
    assert failed.code != 0
    assert "database" in failed.stderr
    assert PASSWORD not in failed.output


def test_purge_deletes_every_users_data_of_one_plugin(replicas):
    plugins = replicas.config["plugins"]
    plugins["other"] = plugins["keeper"]
    machine = replicas.machine()
    server = machine.serve_http()
    for user in ("ada", "bob"):
        Store(server, user).do("set", key="k", value="precious")
    text(client_of(server).call("other_set", key="k", value="spared"))
    server.close()

    def holds(value):
        return value.encode().hex() in shared_postgres().dump(replicas.database)

    machine.run("remove", "keeper")
    assert holds("precious")
    machine.configure(replicas.config)
    assert "deleted" in machine.run("remove", "keeper", "--purge").stdout
    assert (holds("precious"), holds("spared")) == (False, True)
    assert Store(replicas.start()).ask("keys") == []
