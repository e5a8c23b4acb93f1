"""Two replicas that share only PostgreSQL act as one server, directly and behind nginx."""

import contextlib
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import audit
from support.client import LEGACY, MODERN, PATIENCE, RpcError
from support.exchange import HttpError, message
from support.nginx import Nginx
from support.notices import Subscription, list_changed
from support.postgres import (
    TOKENS,
    WITH_TASKS,
    Replicas,
    client_of,
    health,
    shared_postgres,
    wait_until_ready,
)
from support.questions import ANSWERS_ALL, agreeably, answered, call, refusal, talk
from support.results import error, text
from support.waiting import wait_until

ACT = call("asker_act", deed="mend the fence")
GREET = call("asker_greet")
ONE, LAST = "asker://page/one", "asker://page/last"


@pytest.fixture
def replicas(corral, tmp_path):
    with Replicas(corral, tmp_path, shared_postgres().new_database()) as replicas:
        yield replicas


def clients(replicas, **options):
    """One user's client on each of two new replicas."""
    return [client_of(server, **options) for server in replicas.pair()]


def succeeded(pending):
    try:
        return not pending.result().get("isError")
    except RpcError:
        return False


def test_an_elicitation_begun_on_one_finishes_on_the_other(replicas):
    first, second = clients(replicas)
    asked = first.request(*GREET)
    assert asked["resultType"] == "input_required"
    assert text(second.request(*answered(GREET, asked))) == "Hello, Ada."
    assert replicas.deeds == ["Hello, Ada."]


def test_each_round_may_reach_another_replica_and_the_call_counts_once(replicas):
    replicas.configure(asker={"approve": "always", "limits": {"rate": "2/day"}})
    turns = itertools.cycle(clients(replicas))
    nag = call("asker_nag", rounds=3)
    result = next(turns).request(*nag)
    for _ in range(4):
        result = next(turns).request(*answered(nag, result))
    assert text(result).startswith("3 rounds")
    assert text(talk(next(turns), ACT).result) == "done"
    assert "rate" in refusal(next(turns), ACT)


def test_an_elicitation_outlives_the_replica_that_began_it(replicas):
    server = replicas.start()
    asked = client_of(server).request(*GREET)
    server.process.kill()
    assert text(client_of(replicas.start()).request(*answered(GREET, asked))) == "Hello, Ada."


def test_an_approval_is_used_once_and_only_by_its_user(replicas):
    replicas.configure(asker={"approve": "always"})
    first, second = replicas.pair()
    approved = answered(ACT, client_of(first).request(*ACT))

    assert "-32602" in refusal(client_of(second, "bob"), approved)
    assert replicas.deeds == []
    assert text(client_of(second).request(*approved)) == "done"
    for server in (first, second):
        assert "-32602" in refusal(client_of(server), approved)
    assert len(replicas.deeds) == 1


def test_an_approval_that_is_raced_on_both_acts_once(replicas):
    replicas.configure(asker={"approve": "always"})
    both = clients(replicas)
    for race in range(20):
        act = call("asker_act", deed=str(race))
        approved = answered(act, both[race % 2].request(*act))
        racing = [client.start(*approved) for client in both * 3]
        assert sum(map(succeeded, racing)) == 1
    assert replicas.deeds == [str(race) for race in range(20)]


def test_a_subscriber_hears_its_own_users_change_on_the_other_replica(replicas, era):
    first, second = replicas.pair()
    ada, bob = (
        Subscription(first.client(era, token=TOKENS[user]), ONE, LAST) for user in ("ada", "bob")
    )
    client_of(second).call("asker_announce", uris=[ONE])
    assert ada.until(ONE) == [ONE]

    # Notices may be merged and reordered, so only a second one shows that all have arrived.
    for _ in range(2):
        client_of(second, "bob").call("asker_announce", uris=[LAST])
        assert bob.until(LAST) == [LAST]


def test_a_change_is_heard_once_on_the_replica_that_made_it(replicas):
    first, second = clients(replicas)
    subscription = Subscription(first, ONE, LAST)
    first.call("asker_announce", uris=[ONE])
    heard = subscription.until(ONE)
    for _ in range(2):
        second.call("asker_announce", uris=[LAST])
        heard += subscription.until(LAST)
    assert heard.count(ONE) == 1


def test_a_changed_list_is_heard_on_the_other_replica(replicas):
    first, second = clients(replicas)
    subscription = Subscription(first, lists=("resources",))
    second.call("asker_relist")
    assert subscription.until(list_changed("resources")) == [list_changed("resources")]


def test_changes_too_large_for_one_postgres_notice_all_arrive(replicas):
    first, second = clients(replicas)
    uris = [f"asker://page/{number}{'x' * 500}" for number in range(30)]
    subscription = Subscription(first, *uris)
    second.call("asker_announce", uris=uris)
    assert set(subscription.until(*uris)) == set(uris)


def test_a_rate_limit_is_shared_exactly(replicas):
    replicas.configure(asker={"limits": {"rate": "15/day"}})
    servers = replicas.pair()
    both = [client_of(server) for server in servers]
    results = [pending.result() for pending in [client.start(*ACT) for client in both * 20]]

    refused = [error(result) for result in results if result.get("isError")]
    assert len(replicas.deeds) == 15
    assert len(refused) == 25
    assert all("rate" in reason for reason in refused)
    assert "rate" in refusal(client_of(replicas.start()), ACT)
    assert text(client_of(servers[0], "bob").request(*ACT)) == "done"


def test_a_call_that_one_rate_refuses_uses_up_no_other(replicas):
    tools = {"act": {"limits": {"rate": "1/day"}}}
    replicas.configure(asker={"limits": {"rate": "2/day"}, "tool": tools})
    turns = itertools.cycle(clients(replicas))
    look = call("asker_look", paths=[])
    outcomes = [succeeded(next(turns).start(*request)) for request in (ACT, ACT, look, look)]
    assert outcomes == [True, False, True, False]


def test_a_shared_rate_lets_calls_pass_again_after_its_period(replicas):
    replicas.configure(asker={"limits": {"rate": "1/1s"}})
    first, second = clients(replicas)
    text(first.request(*ACT))
    wait_until(lambda: succeeded(second.start(*ACT)), "the period never ended")
    assert len(replicas.deeds) == 2


@pytest.fixture
def start_task(replicas, web, stall):
    """Starts a task that waits for `stall`, on a replica that is started after this."""
    replicas.configure(asker={"allow": {"net": [web.url]}, "limits": {"timeout": "5m"}})

    def start(server, **arguments):
        client = client_of(server, capabilities=WITH_TASKS)
        task = client.call("asker_wait", url=f"{web.url}/stall", **arguments)
        assert task["resultType"] == "task"
        assert stall.arrives()
        return {"taskId": task["taskId"]}

    return start


def poll(client, task, **wanted):
    def look():
        state = client.request("tasks/get", task)
        return state if wanted.items() <= state.items() else None

    return wait_until(look, f"no task with {wanted}", pause=0.1)


def test_a_task_is_polled_and_answered_through_the_other_replica(replicas, start_task, stall):
    first, second = replicas.pair()
    task = start_task(first, then_ask=True)
    client = client_of(second, capabilities=WITH_TASKS)
    assert client.request("tasks/get", task)["status"] == "working"
    poll(client, task, statusMessage="waiting for the page")

    stall.release()
    [(key, question)] = poll(client, task, status="input_required")["inputRequests"].items()
    client.request("tasks/update", {**task, "inputResponses": {key: agreeably(question)}})
    assert text(poll(client, task, status="completed")["result"]) == "Hello, Ada."
    assert replicas.deeds == ["Hello, Ada."]

    first.process.kill()
    assert text(client.request("tasks/get", task)["result"]) == "Hello, Ada."


def test_a_task_is_cancelled_through_the_other_replica(replicas, start_task, stall):
    machine = replicas.machine()
    first, second = machine.serve_http(), replicas.start()
    task = start_task(first)
    client = client_of(second, capabilities=WITH_TASKS)
    client.request("tasks/cancel", task)
    poll(client, task, status="cancelled")
    assert audit.event(machine, name="asker_wait")["reason"] == "cancelled"
    stall.release()
    assert client.request("tasks/get", task)["status"] == "cancelled"
    assert replicas.deeds == []


def test_a_task_is_unknown_to_another_user_on_either_replica(replicas, start_task, stall):
    first, second = replicas.pair()
    task = start_task(first, then_ask=True)
    stall.release()
    ada = client_of(second, capabilities=WITH_TASKS)
    [key] = poll(ada, task, status="input_required")["inputRequests"]

    def answer(name):
        return {**task, "inputResponses": {key: {"action": "accept", "content": {"name": name}}}}

    for server in (first, second):
        bob = client_of(server, "bob", WITH_TASKS)
        for method in ("tasks/get", "tasks/update", "tasks/cancel"):
            with pytest.raises(RpcError, match="-32602"):
                bob.request(method, answer("Bob"))
    ada.request("tasks/update", answer("Ada"))
    assert text(poll(ada, task, status="completed")["result"]) == "Hello, Ada."


def test_a_killed_replicas_task_fails_and_a_living_ones_goes_on(replicas, start_task, stall):
    first, second = replicas.pair()
    older, orphan = start_task(second), start_task(first)
    first.process.kill()
    client = client_of(replicas.start(), capabilities=WITH_TASKS)
    assert poll(client, orphan, status="failed")["error"]["message"]

    assert client.request("tasks/get", older)["status"] == "working"
    stall.release()
    assert text(poll(client, older, status="completed")["result"]) == "released"


def test_concurrent_changes_on_both_lose_no_update(replicas):
    both = clients(replicas)
    sums = [client.start_call("keeper_increment", key="n") for client in both * 50]
    assert sorted(int(text(pending.result())) for pending in sums) == list(range(1, 101))

    items = [str(number) for number in range(20)]
    pushes = [both[int(item) % 2].start_call("keeper_push", key="l", item=item) for item in items]
    assert [text(push.result()) for push in pushes] == ["done"] * 20
    stored = json.loads(text(both[0].call("keeper_get", key="l")))
    assert sorted(json.loads(stored), key=int) == items


def test_concurrent_writes_on_both_cannot_pass_the_quota(replicas):
    replicas.configure(keeper={"limits": {"store": "10KiB"}})
    both = clients(replicas)
    writes = [both[n % 2].start_call("keeper_set", key=str(n), value="x" * 3000) for n in range(20)]
    assert sum(map(succeeded, writes)) == 3
    assert len(json.loads(text(both[0].call("keeper_keys")))) == 3


def test_replicas_that_start_at_once_on_an_empty_database_agree(replicas):
    def start_and_use(machine):
        together.wait(PATIENCE)
        server = machine.serve_http()
        wait_until_ready(server)
        client = client_of(server)
        together.wait(PATIENCE)
        count = client.start_call("keeper_increment", key="n")
        return client, client.request(*GREET), text(count.result())

    for _ in range(3):
        replicas.configure(database=shared_postgres().new_database())
        together = threading.Barrier(2)
        with ThreadPoolExecutor(2) as pool:
            outcomes = pool.map(start_and_use, [replicas.machine(), replicas.machine()])
            both, questions, counts = zip(*outcomes, strict=True)
        assert sorted(counts) == ["1", "2"]
        for client, asked in zip(both, reversed(questions), strict=True):
            assert text(client.request(*answered(GREET, asked))) == "Hello, Ada."


@pytest.fixture
def nginx(tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("nginx")) as nginx:
        yield nginx


@pytest.fixture
def behind_nginx(replicas, nginx):
    """Each replica's binary and server."""
    replicas.configure(http={"public_url": nginx.public_url})
    machines = [replicas.machine(), replicas.machine()]
    servers = [machine.serve_http() for machine in machines]
    for server in servers:
        wait_until_ready(server)
    nginx.start(*servers)
    yield list(zip(machines, servers, strict=True))
    nginx.close()


def test_nginx_spreads_a_newer_clients_requests(nginx, behind_nginx):
    client = client_of(nginx)
    for _ in range(20):
        assert text(talk(client, GREET).result) == "Hello, Ada."
    for machine, server in behind_nginx:
        server.close()
        assert audit.events(machine, name="asker_greet", user_id="token:ada")


def test_an_older_clients_session_works_through_nginx(nginx, behind_nginx):
    client = nginx.client(LEGACY, ANSWERS_ALL, token=TOKENS["ada"])
    for _ in range(10):
        assert text(talk(client, GREET).result) == "Hello, Ada."
    subscription = Subscription(client, ONE)
    for _, server in behind_nginx:
        client_of(server).call("asker_announce", uris=[ONE])
        assert subscription.until(ONE) == [ONE]


def test_nginx_passes_streams_and_large_bodies(nginx, behind_nginx):
    client = client_of(nginx)
    subscription = Subscription(client, ONE)
    client.call("asker_announce", uris=[ONE])
    assert subscription.until(ONE) == [ONE]
    note = "x" * (2 << 20)
    assert len(text(client.call("asker_act", deed="x", note=note))) == len(note)


def test_nginx_passes_a_refusal_and_keeps_health_and_metrics_inside(nginx, behind_nginx):
    refused = nginx.post(message("tools/list"))
    assert refused.status == 401
    assert refused.header("WWW-Authenticate").startswith("Bearer")
    assert [health(nginx, path)[0] for path in ("/readyz", "/metrics")] == [404, 404]


def test_killing_one_under_load_loses_no_acknowledged_write(nginx, behind_nginx):
    (victim, doomed), (_, survivor) = behind_nginx
    sent, acknowledged, enough = {}, {}, threading.Event()

    def write(writer):
        client = nginx.client(MODERN, handshake=False, token=TOKENS["ada"])
        for number in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
            batch = {f"{writer}.{number}.{half}": f"{number} " * 50 for half in "ab"}
            sent.update(batch)
            # The calls that the replica was running end with it.
            with contextlib.suppress(HttpError, EOFError):
                text(client.call("keeper_set_many", values=batch))
                acknowledged.update(batch)

    def wait_for_more_writes(writers):
        goal = len(acknowledged) + 200
        wait_until(lambda: len(acknowledged) > goal or any(w.done() for w in writers), "no writes")

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, writer) for writer in range(8)]
        try:
            wait_for_more_writes(writers)
            wait_until(lambda: audit.events(victim, name="keeper_set_many"), "it had no load")
            doomed.process.kill()
            doomed.wait()
            wait_for_more_writes(writers)
        finally:
            enough.set()
    for writer in writers:
        writer.result()

    client = client_of(survivor)
    keys = json.loads(text(client.call("keeper_keys")))
    found = {}
    for start in range(0, len(keys), 500):
        found |= json.loads(text(client.call("keeper_get_many", keys=keys[start : start + 500])))
    assert acknowledged.keys() - found.keys() == set()
    assert [key for key, value in found.items() if value != sent[key]] == []
    assert [key for key in found if not {key[:-1] + "a", key[:-1] + "b"} <= found.keys()] == []
