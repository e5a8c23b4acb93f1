"""How often a user may call a plugin or a tool."""

import re

import pytest

from support.asker import Asker
from support.client import ERAS, RpcError
from support.questions import call, talk
from support.results import error, text
from support.waiting import wait_until
from support.web import Reply

ACT = call("asker_act", deed="x")
LOOK = call("asker_look", paths=[])


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def passes(client, *requests):
    return [not talk(client, request).result.get("isError") for request in requests]


def test_a_refusal_names_the_limit_and_the_wait(asker, era):
    asker.configure(limits={"rate": "2/day"})
    client = asker.serve(era)
    assert passes(client, ACT, LOOK) == [True, True]
    message = error(client.request(*ACT))
    assert "rate" in message
    assert re.search(r"again in \d+", message)
    assert asker.deeds == ["x"]


def test_rate_counts_reads_and_prompts_but_not_lists(asker):
    asker.configure(limits={"rate": "2/day"})
    client = asker.serve()
    assert all([client.tools(), client.prompts(), client.resources()])
    client.read("asker://motto")
    client.prompt("asker_essay", subject="hay")
    with pytest.raises(RpcError, match=r"-32603.*rate"):
        client.read("asker://motto")
    with pytest.raises(RpcError, match=r"-32603.*rate"):
        client.prompt("asker_essay", subject="hay")
    assert passes(client, LOOK) == [False]


def test_action_rate_counts_what_can_write_or_use_the_network(asker, web):
    web.routes["/"] = Reply("hay")
    asker.configure(limits={"action_rate": "2/day"}, allow={"net": [web.url]})
    fetch = call("asker_fetch", url=web.url)
    outcomes = passes(asker.serve(), LOOK, LOOK, ACT, fetch, ACT, fetch, LOOK)
    assert outcomes == [True, True, True, True, False, False, True]


def test_by_default_six_hundred_actions_pass_in_a_minute(asker):
    client = asker.serve()
    results = [pending.result() for pending in [client.start(*ACT) for _ in range(601)]]
    [refused] = [error(result) for result in results if result.get("isError")]
    assert "action_rate" in refused
    assert passes(client, LOOK) == [True]


@pytest.mark.parametrize("key", ["rate", "action_rate"])
def test_a_tools_rate_applies_as_well_as_its_plugins(asker, key):
    tools = {"act": {"limits": {key: "1/day"}}, "greet": {"limits": {key: "99/day"}}}
    asker.configure(limits={key: "3/day"}, tool=tools)
    greet = call("asker_greet")
    # The refused call uses up nothing, or the second greeting would fail.
    assert passes(asker.serve(), ACT, ACT, greet, greet, greet) == [True, False, True, True, False]


def test_each_plugin_has_its_own_count(asker):
    asker.configure(top={"limits": {"rate": "1/day"}, "plugins": {"time": {"source": "time"}}})
    now = call("time_now")
    assert passes(asker.serve(), LOOK, now, LOOK, now) == [True, True, False, False]


def test_a_call_counts_once_however_many_rounds_it_takes(asker, era):
    asker.configure(limits={"rate": "2/day"}, approve="always")
    nag = call("asker_nag", rounds=3)
    assert passes(asker.serve(era), nag, nag, nag) == [True, True, False]


def test_calls_pass_again_after_the_period_however_many_were_refused(asker):
    asker.configure(limits={"rate": "1/1s"})
    client = asker.serve()
    text(client.request(*ACT))
    wait_until(lambda: passes(client, ACT) == [True], "the period never ended")
    assert asker.deeds == ["x", "x"]


def test_a_users_clients_share_one_count_even_at_once(asker, corral):
    asker.configure(limits={"rate": "5/day"})
    server = corral.serve_http()
    clients = [server.client(era) for era in ERAS]
    for pending in [client.start(*ACT) for _ in range(8) for client in clients]:
        pending.result()
    assert len(asker.deeds) == 5


def test_a_reload_keeps_the_count(asker):
    asker.configure(limits={"rate": "2/day"})
    client = asker.serve()
    assert passes(client, ACT, ACT) == [True, True]
    asker.configure(limits={"rate": "3/day"})
    assert passes(client, ACT, ACT) == [True, False]


@pytest.mark.parametrize("rate", ["often", "60", "60/", "-1/min", "5/0s", "1.5/min"])
def test_a_bad_rate_is_an_error_in_the_config(asker, corral, rate):
    asker.configure(limits={"rate": rate})
    assert f'"{rate}"' in corral.run("list", code=2).stderr
