"""What comes with a request: progress, logs, completion and cache hints."""

import pytest

from support.asker import Asker
from support.client import LEGACY, MODERN, RpcError
from support.notices import received
from support.results import text

LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
ESSAY = {"type": "ref/prompt", "name": "asker_essay"}
PAGE = {"type": "ref/resource", "uri": "asker://page/{name}"}


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def progress(client, steps, **meta):
    params = {"name": "asker_count", "arguments": {"steps": steps}, "_meta": meta}
    assert text(client.request("tools/call", params)) == "counted"
    return received(client, "notifications/progress")


def logs(client, level=None, times=1):
    params = {"name": "asker_chatter", "arguments": {"times": times}}
    if level and client.era == MODERN:
        params["_meta"] = {"io.modelcontextprotocol/logLevel": level}
    elif level:
        client.request("logging/setLevel", {"level": level})
    assert text(client.request("tools/call", params)) == "chattered"
    return received(client, "notifications/message")


def levels(messages):
    return [message["level"] for message in messages]


def complete(client, reference, argument, typed="", **more):
    params = {"ref": reference, "argument": {"name": argument, "value": typed}, **more}
    return client.request("completion/complete", params)["completion"]


@pytest.mark.parametrize("token", ["mine", 7])
def test_progress_arrives_in_order_before_the_result(asker, era, channel, token):
    reports = progress(asker.serve(era, channel), [1, 2.5, 4], progressToken=token)
    assert [(r["progressToken"], r["progress"], r["total"], r["message"]) for r in reports] == [
        (token, step, 4, f"step {step}") for step in (1, 2.5, 4)
    ]


def test_progress_needs_a_token(asker, era):
    assert progress(asker.serve(era), [1, 2]) == []


def test_progress_only_rises(asker):
    reports = progress(asker.serve(), [2, 1, 2, 3], progressToken=1)
    assert [report["progress"] for report in reports] == [2, 3]


def test_a_flood_of_progress_is_thinned(asker):
    reports = progress(asker.serve(), list(range(1, 20_001)), progressToken=1)
    # Ten a second for as long as a call may last.
    assert 0 < len(reports) <= 1000 + 10 * 30


def test_logs_follow_the_level(asker, era, channel):
    client = asker.serve(era, channel)
    for index, level in enumerate(LEVELS):
        got = logs(client, level)
        # In an HTTP session they come on another stream than the result.
        while len(got) < len(LEVELS[index:]):
            got.append(client.notification("notifications/message"))
        assert levels(got) == LEVELS[index:]


def test_without_a_level_only_an_older_client_gets_logs(asker, era):
    assert levels(logs(asker.serve(era))) == (LEVELS[1:] if era == LEGACY else [])


def test_a_requests_level_does_not_outlast_it(asker):
    client = asker.serve()
    assert logs(client, "debug")
    assert logs(client) == []


def test_a_sessions_level_is_its_own(asker, corral):
    server = corral.serve_http()
    quiet, other = server.client(LEGACY), server.client(LEGACY)
    quiet.request("logging/setLevel", {"level": "emergency"})
    for client, expected in [(quiet, ["emergency"]), (other, LEVELS[1:])]:
        text(client.call("asker_chatter", times=1))
        # They come on the session's own stream, which the reply can overtake.
        heard = [client.notification("notifications/message") for _ in expected]
        assert levels(heard) == expected


def test_a_log_names_its_plugin_and_keeps_its_data(asker, era):
    plain, named = logs(asker.serve(era), "alert")
    assert (plain["logger"], plain["data"]) == ("asker", {"time": 0})
    assert named["logger"].startswith("asker")
    assert named["logger"].endswith("siren")
    assert named["data"] == "fire"


def test_a_client_that_keeps_up_loses_no_log_of_a_burst(asker):
    assert len(logs(asker.serve(), "debug", times=25)) == 200


def test_a_flood_of_logs_is_cut(asker):
    assert 0 < len(logs(asker.serve(), "debug", times=1000)) <= 1000


def test_an_unknown_level_is_refused(asker, era):
    with pytest.raises(RpcError, match="-32602"):
        logs(asker.serve(era), "loud")


def test_completion_gives_up_to_a_hundred_values(asker, era):
    client = asker.serve(era)
    everything = complete(client, ESSAY, "subject")
    assert everything["values"] == [f"subject {number}" for number in range(100)]
    assert (everything["total"], everything["hasMore"]) == (250, True)
    few = complete(client, ESSAY, "subject", "subject 249")
    assert few["values"] == ["subject 249"]
    assert not few.get("hasMore")


def test_completion_sees_the_other_arguments(asker, era):
    filled = {"arguments": {"subject": "hay"}}
    assert complete(asker.serve(era), ESSAY, "tone", context=filled)["values"] == ["subject=hay"]


def test_completion_runs_read_only(asker):
    assert complete(asker.serve(), PAGE, "name", "x")["values"] == ["could not write"]
    assert asker.deeds == []


def test_a_plugin_without_completion_suggests_nothing(corral, guest, era):
    client = corral.serve(guest("showcase"), era=era)
    review = {"type": "ref/prompt", "name": "showcase_review"}
    assert complete(client, review, "topic")["values"] == []


def test_completing_an_unknown_prompt_is_an_error(asker, era):
    with pytest.raises(RpcError, match="-32602"):
        complete(asker.serve(era), {"type": "ref/prompt", "name": "asker_nothing"}, "subject")


def test_cache_hints_reach_only_newer_clients(asker, era):
    client = asker.serve(era)
    for method, params, hint in [
        ("resources/read", {"uri": "asker://motto"}, (60_000, "public")),
        ("resources/read", {"uri": "asker://page/one"}, (0, "private")),
        ("resources/list", {}, (5000, "private")),
        ("resources/templates/list", {}, (0, "private")),
        ("tools/list", {}, (0, "private")),
        ("prompts/list", {}, (0, "private")),
    ]:
        result = client.request(method, params)
        sent = (result.get("ttlMs"), result.get("cacheScope"))
        assert sent == (hint if era == MODERN else (None, None)), method


def test_a_shared_list_is_as_fresh_as_its_stalest_part(asker):
    memory = {"source": "memory", "allow": {"store": True}}
    asker.configure(top={"plugins": {"memory": memory}})
    client = asker.serve()
    client.call("memory_remember", text="Hay is dear.")
    page = client.request("resources/list")
    assert {resource["uri"].split(":")[0] for resource in page["resources"]} == {"asker", "memory"}
    assert page["ttlMs"] == 0
