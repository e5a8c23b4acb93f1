"""The audit log tells what happened, with no transcript of the chat."""

import hashlib
import json
import stat
from datetime import UTC, datetime

import pytest

from support import audit
from support.asker import Asker
from support.client import LEGACY, MODERN, PATIENCE
from support.questions import answered, call, refusal, talk
from support.trees import plant
from support.waiting import wait_until
from support.web import Reply

ACT = call("asker_act", deed="x")


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def test_it_shows_who_connected(asker, corral, era, channel):
    asker.serve(era, channel)
    event = audit.event(corral, method="server/discover" if era == MODERN else "initialize")
    who = (event["client_id"], event["client_version"], event["user_id"])
    assert who == ("corral-tests", "1", "local")


def test_it_shows_a_call_while_the_server_runs(asker, corral, era, channel):
    before = datetime.now(UTC).replace(microsecond=0)
    asker.serve(era, channel).call("asker_act", note="é", deed="x")
    event = audit.event(corral, method="tools/call")

    assert before <= datetime.fromisoformat(event.pop("time")) <= datetime.now(UTC)
    assert event.pop("duration_ms") > 0
    assert event.pop("fuel") > 0
    assert event == {
        "version": 1,
        "client_id": "corral-tests",
        "client_version": "1",
        "user_id": "local",
        "plugin": "asker",
        "method": "tools/call",
        "name": "asker_act",
        "arguments_hash": hashlib.sha256('{"deed":"x","note":"é"}'.encode()).hexdigest(),
        "approved_by": None,
        "targets": ["write /desk/deeds"],
        "result": "success",
    }


def test_it_shows_the_resources_that_were_listed_read_or_returned(asker, corral):
    client = asker.serve()
    listed = [resource["uri"] for resource in client.resources()]
    client.read("asker://page/two")
    client.call("asker_cite")

    assert audit.event(corral, method="resources/list")["resources"] == listed
    read = audit.event(corral, method="resources/read", plugin="asker")
    assert (read["name"], read["resources"]) == ("asker://page/two", ["asker://page/two"])
    cited = audit.event(corral, name="asker_cite")["resources"]
    assert cited == ["asker://page/linked", "asker://page/embedded"]


def test_it_shows_a_prompt_with_its_arguments(asker, corral):
    asker.serve().prompt("asker_essay", subject="hay", tone="x" * 5000)
    arguments = audit.event(corral, method="prompts/get", name="asker_essay")["arguments"]
    assert arguments["subject"] == "hay"
    assert 1000 <= arguments["tone"].count("x") <= 1024


def test_it_shows_what_was_approved_and_what_was_not(asker, corral, era):
    asker.configure(approve="always")
    client = asker.serve(era)
    talk(client, call("asker_greet"))
    talk(client, ACT, lambda _: {"action": "decline"})
    client.close()

    events = audit.events(corral, method="tools/call")
    assert [(event["name"], event["result"], event["approved_by"]) for event in events] == [
        ("asker_greet", "asked", None),
        ("asker_greet", "asked", "local"),
        ("asker_greet", "success", "local"),
        ("asker_act", "asked", None),
        ("asker_act", "denied", None),
    ]
    assert [event["fuel"] > 0 for event in events] == [False, True, True, False, False]


def test_it_shows_a_denial_with_the_line_that_would_allow_it(asker, corral, web):
    asker.serve().call("asker_fetch", url=web.url)
    [denial] = audit.event(corral, name="asker_fetch", result="denied")["denials"]
    assert web.address in denial["what"]
    assert f'net = ["{web.url}"]' in denial["allow"]


@pytest.mark.parametrize(
    ("failing", "reason"),
    [
        (call("asker_look", paths=["/desk/absent"]), "failed"),
        (call("asker_absent"), "not_found"),
        (call("asker_act", deed=7), "invalid_argument"),
        (call("asker_greet"), "missing_capability"),
    ],
)
def test_it_shows_why_a_call_failed(asker, corral, failing, reason):
    refusal(asker.serve(capabilities={}), failing)
    event = audit.event(corral, name=failing[1]["name"])
    assert (event["result"], event["reason"]) == ("error", reason)


def test_it_shows_a_replay_and_a_limit(asker, corral):
    asker.configure(approve="always", limits={"rate": "1/day"})
    client = asker.serve()
    approved = answered(ACT, client.request(*ACT))
    client.request(*approved)
    refusal(client, approved)
    refusal(client, ACT)
    assert audit.event(corral, reason="invalid_state")["approved_by"] is None
    assert audit.event(corral, reason="limit")["result"] == "denied"


def test_it_shows_a_timeout(asker, corral, web, stall):
    asker.configure(allow={"net": [web.url]}, limits={"timeout": "300ms"})
    asker.serve().call("asker_wait", url=f"{web.url}/stall")
    assert audit.event(corral, name="asker_wait")["result"] == "timeout"


def test_a_cancelled_call_is_no_success(asker, corral, era, channel, web, stall):
    asker.configure(allow={"net": [web.url]})
    client = asker.serve(era, channel)
    pending = client.start_call("asker_wait", url=f"{web.url}/stall")
    assert stall.arrives()
    client.cancel(pending)

    event = audit.event(corral, name="asker_wait")
    assert (event["result"], event["reason"]) == ("error", "cancelled")
    assert event["targets"] == [f"GET {web.url}/stall"]
    stall.release()
    client.call("asker_act", deed="later")
    assert asker.deeds == ["later"]


def test_a_cancelled_loop_shows_the_fuel_that_it_burned(unruly, corral):
    client = unruly()
    client.call("compute", steps=1)
    pending = client.start_call("spin")
    client.call("sleep", ms=200)
    client.cancel(pending)
    assert audit.event(corral, name="spin")["fuel"] > 1_000_000


def test_it_shows_an_approval_that_ran_out(asker, corral):
    asker.configure(approve="always", limits={"answer_timeout": "200ms"})
    client = asker.serve(LEGACY)
    client.request(*ACT)
    client.close()
    results = [event["result"] for event in audit.events(corral, name="asker_act")]
    assert results == ["asked", "timeout"]


def test_it_shows_a_call_that_was_cancelled_at_its_question(asker, corral):
    client = asker.serve(LEGACY)
    pending = client.start_call("asker_greet")
    client.notification("elicitation/create")
    client.cancel(pending)
    client.close()
    reasons = [event.get("reason") for event in audit.events(corral, name="asker_greet")]
    assert reasons == [None, "cancelled"]


def test_a_call_that_the_exit_cuts_short_is_logged(asker, corral, web, stall):
    asker.configure(allow={"net": [web.url]})
    client = asker.serve()
    client.start_call("asker_wait", url=f"{web.url}/stall")
    assert stall.arrives()
    client.close()
    assert [event["reason"] for event in audit.events(corral, name="asker_wait")] == ["cancelled"]


def test_targets_are_bounded(asker, corral):
    names = [f"file{number}" for number in range(40)]
    plant(asker.desk, *names)
    asker.serve().call("asker_look", paths=[f"/desk/{name}" for name in names])
    event = audit.event(corral, name="asker_look")
    assert event["targets"] == [f"read /desk/{name}" for name in names[:32]]
    assert event["more_targets"] >= 8


def test_it_holds_no_tool_arguments_answers_or_secrets(asker, corral, web):
    web.routes["/page"] = Reply("private-reply")
    corral.env["TOKEN"] = "private-token"
    secrets = {"token": {"env": "TOKEN", "host": web.url, "query": "key"}}
    asker.configure(allow={"net": [web.url]}, secrets=secrets, approve="always")
    client = asker.serve()
    talk(client, call("asker_fetch", url=f"{web.url}/page?q=private-query"))
    talk(client, call("asker_act", deed="private-deed"))
    talk(client, call("asker_act", deed=["private-mistake"]))
    talk(client, call("asker_greet"))
    client.close()

    assert "private-token" in web.requests[0].path
    [fetched] = audit.events(corral, name="asker_fetch", result="success")
    assert fetched["targets"] == [f"GET {web.url}/page"]
    log = json.dumps(audit.events(corral))
    assert "private-" not in log
    assert "Ada" not in log


def test_a_secret_that_a_plugin_puts_in_a_path_is_masked(asker, corral, web):
    corral.env["TOKEN"] = "private-token"
    asker.configure(allow={"net": [web.url]}, secrets={"t": {"env": "TOKEN", "expose": "TOKEN"}})
    client = asker.serve()
    client.call("asker_fetch", url=f"{web.url}/private-token")
    client.call("asker_look", paths=["/private-token"])
    client.close()
    assert len(audit.events(corral, method="tools/call")) == 2
    assert "private-token" not in json.dumps(audit.events(corral))


def test_only_its_owner_can_read_it(asker, corral):
    corral.start_after("umask 0")
    asker.configure(allow={"read": [corral.home.parent]})
    client = asker.serve()
    audit.event(corral, method="server/discover")
    [log] = audit.files(corral)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert "user_id" not in refusal(client, call("asker_look", paths=[str(log)]))


@pytest.mark.parametrize("stop", ["close", "terminate"])
def test_it_is_complete_when_the_server_exits(asker, corral, channel, stop):
    client = asker.serve(channel=channel)
    client.request(*ACT)
    if stop == "terminate":
        client.transport.process.terminate()
        client.transport.process.wait(PATIENCE)
    client.close()
    assert len(audit.events(corral, name="asker_act")) == 1


def test_the_command_line_is_logged_too(asker, corral):
    corral.run("call", "asker_act", '{"deed": "x"}')
    corral.run("read", "asker://motto")
    corral.run("call", "asker_absent", code=2)
    names = [event["name"] for event in audit.events(corral) if event["name"]]
    assert names == ["asker_act", "asker://motto", "asker_absent"]


def test_processes_that_share_and_rotate_it_lose_no_line(asker, corral):
    asker.configure(top={"audit": {"rotate_at": "4KiB", "keep": 200}})
    clients = [asker.serve() for _ in range(3)]
    uris = []
    for batch in range(4):
        for number in range(60):
            uris.append(f"asker://page/{batch}-{number}")
            clients[number % 3].read(uris[-1])
        wait_until(lambda batch=batch: len(audit.files(corral)) > batch, "no rotation")
    for client in clients:
        client.close()

    names = [event["name"] for event in audit.events(corral, method="resources/read")]
    assert sorted(names) == sorted(uris)
    assert {stat.S_IMODE(path.stat().st_mode) for path in audit.files(corral)} == {0o600}


def test_only_so_many_full_files_are_kept(asker, corral):
    asker.configure(top={"audit": {"rotate_at": "1KiB", "keep": 2}})
    uris = [f"asker://page/{number}{'x' * 600}" for number in range(5)]
    for uri in uris:
        corral.run("read", uri)
    names = [path.name for path in audit.files(corral)]
    assert names == ["audit.2.jsonl", "audit.1.jsonl", "audit.jsonl"]
    assert [event["name"] for event in audit.events(corral)] == uris[2:]


def test_a_torn_last_line_spoils_no_other(asker, corral):
    corral.run("read", "asker://page/before")
    with (corral.home / "audit.jsonl").open("a") as log:
        log.write('{"version":1,"time":"20')
    assert corral.run("audit", "--json").json["name"] == "asker://page/before"

    corral.run("read", "asker://page/after")
    run = corral.run("audit", "--json")
    names = [json.loads(line)["name"] for line in run.stdout.splitlines()]
    assert names == ["asker://page/before", "asker://page/after"]
    assert "damaged" in run.stderr


def test_events_wait_while_it_cannot_be_written(asker, corral):
    client = asker.serve()
    audit.event(corral, method="server/discover")
    log = corral.home / "audit.jsonl"
    log.unlink()
    log.mkdir()
    client.request(*ACT)
    client.transport.wait_for_stderr("audit.jsonl")
    log.rmdir()
    assert audit.event(corral, name="asker_act")["result"] == "success"


def test_requests_are_refused_when_too_many_events_wait(asker, corral):
    client = asker.serve()
    audit.event(corral, method="server/discover")
    log = corral.home / "audit.jsonl"
    log.unlink()
    log.mkdir()
    # The event of a prompt holds its arguments, so each of these is about 64 KiB.
    wordy = (
        "prompts/get",
        {"name": "asker_essay", "arguments": dict.fromkeys(range(64), "x" * 1024)},
    )
    assert any("audit log" in refusal(client, wordy) for _ in range(600))
    assert "audit log" in refusal(client, ACT)
    assert asker.deeds == []

    log.rmdir()
    wait_until(lambda: client.start(*ACT).reply.result(PATIENCE) and asker.deeds, "no call ran")


def test_it_can_be_turned_off(asker, corral):
    asker.configure(top={"audit": {"enabled": False}})
    corral.run("call", "asker_act", '{"deed": "x"}')
    assert list(corral.home.glob("audit*")) == []
