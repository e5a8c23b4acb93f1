"""The state that a client of 2026-07-28 carries between rounds is sealed, and works once."""

import base64
import time

import pytest

from support.asker import Asker
from support.client import PATIENCE, RpcError
from support.questions import ADA, answered, call
from support.results import text
from support.wasm import variant

GREET = call("asker_greet")


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def assert_invalid(client, request):
    with pytest.raises(RpcError, match="-32602"):
        client.request(*request)


def test_altered_state_is_refused_and_spoils_nothing(asker, channel):
    client = asker.serve(channel=channel)
    asked = client.request(*GREET)
    state = asked["requestState"]
    places = (0, len(state) // 2, len(state) - 4)
    flipped = [state[:at] + ("B" if state[at] == "A" else "A") + state[at + 1 :] for at in places]
    for altered in (*flipped, state[:-4], state + "AAAA", "", "ünsealed", "AAAA"):
        assert_invalid(client, answered(GREET, asked | {"requestState": altered}))
    assert asker.deeds == []
    assert text(client.request(*answered(GREET, asked))) == "Hello, Ada."


def test_the_client_cannot_read_the_plugins_state(asker):
    asked = asker.serve().request(*call("asker_nag", rounds=1, memo="a-private-memo"))
    state = asked["requestState"]
    assert "private" not in state
    assert b"private" not in base64.urlsafe_b64decode(state + "==")


def test_state_expires(asker):
    asker.configure(limits={"answer_timeout": "200ms"})
    client = asker.serve()
    asked = client.request(*GREET)
    time.sleep(1.2)
    assert_invalid(client, answered(GREET, asked))
    assert asker.deeds == []


@pytest.mark.parametrize("approve", ["never", "always"])
def test_state_works_once_in_any_process(asker, channel, approve):
    asker.configure(approve=approve)
    client, other = asker.serve(channel=channel), asker.serve()
    rounds = []
    result = client.request(*GREET)
    while "requestState" in result:
        rounds.append(answered(GREET, result))
        result = client.request(*rounds[-1])
    for used in rounds:
        assert_invalid(client, used)
        assert_invalid(other, used)
    assert asker.deeds == ["Hello, Ada."]


def test_one_of_many_replays_at_once_acts(asker, channel):
    asker.configure(approve="always")
    clients = [asker.serve(channel=channel), asker.serve()]
    clients[1].tools()
    act = call("asker_act", deed="pay")
    approved = answered(act, clients[0].request(*act))
    replays = [client.start(*approved) for _ in range(8) for client in clients]
    codes = [replay.reply.result(PATIENCE).get("error", {}).get("code", 0) for replay in replays]
    assert sorted(codes) == [-32602] * 15 + [0]
    assert asker.deeds == ["pay"]


@pytest.mark.parametrize(
    "other",
    [
        call("asker_greet", ending="!"),
        call("asker_abilities"),
        call("time_now"),
        ("prompts/get", {"name": "asker_introduce"}),
        ("resources/read", {"uri": "asker://greeting"}),
    ],
)
def test_state_fits_no_other_request(asker, other):
    asker.configure(top={"plugins": {"time": {"source": "time"}}})
    client = asker.serve()
    assert_invalid(client, answered(other, client.request(*GREET)))
    assert asker.deeds == []


def test_the_order_of_arguments_does_not_matter(asker):
    asker.configure(approve="always")
    client = asker.serve()
    asked = client.request(*call("asker_act", deed="a", note="b"))
    assert text(client.request(*answered(call("asker_act", note="b", deed="a"), asked))) == "b"


def test_state_fits_no_other_build_of_the_plugin(asker, guest, tmp_path_factory):
    asked = asker.serve().request(*GREET)
    rebuilt = tmp_path_factory.mktemp("build") / "rebuilt.wasm"
    asker.configure(source=variant(guest("asker"), rebuilt))
    assert_invalid(asker.serve(), answered(GREET, asked))


def test_state_survives_a_restart_and_so_does_its_use(asker):
    first = asker.serve()
    second_round = answered(GREET, first.request(*GREET))
    first.close()
    second = asker.serve()
    assert text(second.request(*second_round)) == "Hello, Ada."
    second.close()
    assert_invalid(asker.serve(), second_round)


def test_state_fits_no_other_state_folder(asker, corral, tmp_path_factory):
    asked = asker.serve().request(*GREET)
    home = tmp_path_factory.mktemp("other-home")
    for name in ("cache", "corral.toml"):
        (home / name).symlink_to(corral.home / name)
    corral.env["CORRAL_HOME"] = str(home)
    client = asker.serve()
    assert "asker_greet" in client.tools()
    assert_invalid(client, answered(GREET, asked))


def test_answers_without_state_reach_the_plugin(asker):
    result = asker.serve().request("tools/call", {**GREET[1], "inputResponses": {"who": ADA}})
    assert text(result) == "Hello, Ada."


def test_a_missing_answer_is_asked_for_again(asker):
    client = asker.serve()
    state = client.request(*GREET)["requestState"]
    again = client.request("tools/call", {**GREET[1], "requestState": state, "inputResponses": {}})
    assert list(again["inputRequests"]) == ["who"]
