"""A long call becomes a task, for a client that declares the extension."""

import pytest

from support import audit
from support.asker import Asker
from support.client import LEGACY, MODERN, RpcError
from support.questions import ANSWERS_ALL, agreeably, answered, call
from support.results import error, text
from support.waiting import wait_until

TASKS = "io.modelcontextprotocol/tasks"
WITH_TASKS = ANSWERS_ALL | {"extensions": {TASKS: {}}}


@pytest.fixture
def asker(corral, tmp_path, web):
    asker = Asker(corral, tmp_path)
    asker.configure(allow={"net": [web.url]})
    return asker


@pytest.fixture
def wait(web, stall):
    return lambda **arguments: call("asker_wait", url=f"{web.url}/stall", **arguments)


def start(client, request):
    task = client.request(*request)
    assert (task["resultType"], task["status"]) == ("task", "working")
    return {"taskId": task["taskId"]}


def poll(client, task, **wanted):
    def look():
        state = client.request("tasks/get", task)
        return state if wanted.items() <= state.items() else None

    return wait_until(look, f"no task with {wanted}")


def test_a_long_call_is_polled_to_its_result(asker, channel, wait, stall):
    client = asker.serve(MODERN, channel, WITH_TASKS)
    assert TASKS in client.handshake()["capabilities"]["extensions"]
    task = start(client, wait())
    working = client.request("tasks/get", task)
    assert working["status"] == "working"
    assert working["ttlMs"] >= 2 * (30 + 600) * 1000

    stall.release()
    done = poll(client, task, status="completed")
    assert text(done["result"]) == "released"
    assert client.request("tasks/get", task) == done
    assert asker.deeds == ["released"]
    assert audit.event(asker.corral, name="asker_wait")["result"] == "success"


def test_progress_from_before_the_task_began_is_its_status(asker, wait):
    client = asker.serve(capabilities=WITH_TASKS)
    # With the plugin loaded, the report comes well within the call's first second.
    client.tools()
    task = start(client, wait())
    assert poll(client, task, statusMessage="waiting for the page")["status"] == "working"


def test_later_progress_replaces_the_status(asker, wait, stall):
    client = asker.serve(capabilities=WITH_TASKS)
    task = start(client, wait())
    stall.release()
    assert poll(client, task, status="completed")["statusMessage"] == "got the page"


def test_a_question_is_asked_inside_the_task(asker, channel, wait, stall):
    client = asker.serve(MODERN, channel, WITH_TASKS)
    task = start(client, wait(then_ask=True))
    stall.release()
    [(key, question)] = poll(client, task, status="input_required")["inputRequests"].items()
    assert question["params"]["message"].startswith("The plugin `asker` asks:")

    client.request("tasks/update", {**task, "inputResponses": {key: agreeably(question)}})
    assert text(poll(client, task, status="completed")["result"]) == "Hello, Ada."
    assert asker.deeds == ["Hello, Ada."]


def test_an_approved_call_becomes_a_task_and_acts_once(asker, web, wait, stall):
    asker.configure(allow={"net": [web.url]}, approve="always")
    client = asker.serve(capabilities=WITH_TASKS)
    # A list waits for the plugin, so that the approval is not held up by its loading.
    client.tools()
    task = start(client, answered(wait(), client.request(*wait())))
    stall.release()
    poll(client, task, status="completed")
    assert asker.deeds == ["released"]


def test_a_cancelled_task_stops_its_guest(asker, channel, wait, stall):
    client = asker.serve(MODERN, channel, WITH_TASKS)
    task = start(client, wait())
    assert stall.arrives()
    client.request("tasks/cancel", task)
    poll(client, task, status="cancelled")
    assert audit.event(asker.corral, name="asker_wait")["reason"] == "cancelled"
    stall.release()
    assert client.request("tasks/get", task)["status"] == "cancelled"
    assert asker.deeds == []


def test_a_task_keeps_the_calls_limits(asker, web, wait):
    asker.configure(allow={"net": [web.url]}, limits={"timeout": "3s"})
    client = asker.serve(capabilities=WITH_TASKS)
    task = start(client, wait())
    assert "timeout" in error(poll(client, task, status="completed")["result"])


def test_a_task_can_be_polled_from_another_connection(asker, corral, wait, stall):
    server = corral.serve_http()
    first = server.client(MODERN, WITH_TASKS)
    task = start(first, wait())
    stall.release()
    done = poll(server.client(MODERN, WITH_TASKS), task, status="completed")
    assert text(done["result"]) == "released"


@pytest.mark.parametrize(("era", "capabilities"), [(MODERN, ANSWERS_ALL), (LEGACY, WITH_TASKS)])
def test_other_clients_get_no_task(asker, era, capabilities, wait, stall):
    pending = asker.serve(era, capabilities=capabilities).start(*wait())
    assert stall.arrives()
    with pytest.raises(TimeoutError):
        pending.result(1.5)
    stall.release()
    assert text(pending.result()) == "released"


@pytest.mark.parametrize("method", ["tasks/get", "tasks/cancel", "tasks/update"])
def test_an_unknown_task_is_an_error(asker, method):
    with pytest.raises(RpcError, match="-32602"):
        asker.serve(capabilities=WITH_TASKS).request(method, {"taskId": "x", "inputResponses": {}})


def test_a_task_expires(asker, web, wait):
    asker.configure(allow={"net": [web.url]}, limits={"timeout": "2s", "answer_timeout": "1s"})
    client = asker.serve(capabilities=WITH_TASKS)
    client.tools()
    task = start(client, wait())
    assert poll(client, task, status="completed")["ttlMs"] == 2 * (2 + 1) * 1000

    def refusal():
        try:
            client.request("tasks/get", task)
        except RpcError as refused:
            return refused
        return None

    assert wait_until(refusal, "the task never expired", pause=0.2).code == -32602


def test_past_1024_tasks_a_call_stays_a_call(asker, web, wait, stall):
    limits = {"timeout": "10m", "action_rate": "unlimited"}
    asker.configure(allow={"net": [web.url]}, limits=limits)
    client = asker.serve(capabilities=WITH_TASKS)
    client.tools()
    for pending in [client.start(*wait()) for _ in range(1024)]:
        assert pending.result()["resultType"] == "task"

    pending = client.start(*wait())
    with pytest.raises(TimeoutError):
        pending.result(1.5)
    stall.release()
    assert text(pending.result()) == "released"
