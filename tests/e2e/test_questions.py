"""A plugin asks the user, the client's model or the client, in both eras."""

import json

import pytest

from support.asker import Asker
from support.client import LEGACY, MODERN, PATIENCE, RpcError
from support.questions import ADA, POEM, ROOTS, agreeably, call, refusal, talk
from support.results import error, text

MARK = "The plugin `asker` asks:"
GRANTS = {"sampling": True, "roots": True}
PARAMS = {
    "form": {
        "message": "Who?",
        "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
    },
    "url": {"message": "Sign in.", "url": "https://example.com/sign-in"},
    "sampling": {
        "messages": [{"role": "user", "content": {"type": "text", "text": "A poem."}}],
        "maxTokens": 9,
    },
    "roots": {},
}
ASKING = [
    call("asker_greet"),
    ("resources/read", {"uri": "asker://greeting"}),
    ("prompts/get", {"name": "asker_introduce"}),
]
each_primitive = pytest.mark.parametrize("asking", ASKING, ids=lambda asking: asking[0])


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def ask(*kinds, **changes):
    questions = [{"key": kind, "kind": kind, "params": PARAMS[kind] | changes} for kind in kinds]
    return call("asker_ask", questions=questions)


def ask_forms(keys):
    questions = [{"key": str(key), "kind": "form", "params": PARAMS["form"]} for key in keys]
    return call("asker_ask", questions=questions)


def never(question):
    pytest.fail(f"the client was asked {question}")


@each_primitive
def test_each_primitive_can_ask_for_a_form(asker, era, channel, asking):
    conversation = talk(asker.serve(era, channel), asking)
    [message] = conversation.messages
    assert message.startswith(MARK)
    assert message.endswith("What is your name?")
    assert conversation.questions[0]["params"]["requestedSchema"]["required"] == ["name"]
    assert "Hello, Ada." in json.dumps(conversation.result)


@pytest.mark.parametrize(("action", "outcome"), [("decline", "Declined."), ("cancel", "Closed.")])
def test_a_refusal_reaches_the_plugin(asker, era, action, outcome):
    conversation = talk(asker.serve(era), call("asker_greet"), lambda _: {"action": action})
    assert text(conversation.result) == outcome


def test_every_kind_is_asked_and_answered_in_one_round(asker, era, channel):
    asker.configure(allow=GRANTS)
    conversation = talk(asker.serve(era, channel), ask(*PARAMS))
    answers = {"form": ADA, "url": {"action": "accept"}, "sampling": POEM, "roots": ROOTS}
    assert json.loads(text(conversation.result)) == answers
    assert len(conversation.questions) == 4


def test_the_keys_of_questions_stay_as_written(asker):
    asked = asker.serve().request(*ask_forms(["approve", "Größe 1"]))
    assert set(asked["inputRequests"]) == {"approve", "Größe 1"}


def test_a_page_to_visit_is_marked_with_the_plugins_name(asker, era):
    [question] = talk(asker.serve(era), ask("url")).questions
    params = question["params"]
    assert (params["mode"], params["url"]) == ("url", PARAMS["url"]["url"])
    assert params["message"].startswith(MARK)


def test_an_older_client_gets_an_id_with_a_page(asker):
    [question] = talk(asker.serve(LEGACY), ask("url")).questions
    assert question["params"]["elicitationId"]


@pytest.mark.parametrize("url", ["http://example.com/", "javascript:alert(1)", "file:///etc", "x"])
def test_a_page_must_be_https(asker, url):
    assert "https" in refusal(asker.serve(), ask("url", url=url), never).lower()


def test_a_form_cannot_pass_for_a_page(asker):
    client = asker.serve(capabilities={"elicitation": {"form": {}}})
    result = client.request(*ask("form", mode="url", url="http://example.com/"))
    assert result["inputRequests"]["form"]["params"]["mode"] == "form"


def test_the_model_gets_no_context_of_other_servers(asker, era):
    asker.configure(allow=GRANTS)
    [question] = talk(asker.serve(era), ask("sampling", includeContext="allServers")).questions
    assert question["params"].get("includeContext", "none") == "none"


@pytest.mark.parametrize("kind", ["sampling", "roots"])
def test_sampling_and_roots_each_need_their_grant(asker, era, kind):
    asker.configure(allow=GRANTS | {kind: False})
    client = asker.serve(era)
    assert kind not in text(client.call("asker_abilities"))
    for request in (ask(kind), call("asker_give_up", wanted=kind)):
        assert "denied" in error(talk(client, request, never).result)
    client.transport.wait_for_stderr(f"{kind} = true")


@pytest.mark.parametrize(
    ("capabilities", "abilities"),
    [
        ({}, ""),
        ({"elicitation": {}}, "form"),
        ({"elicitation": {"url": {}}}, "url"),
        ({"sampling": {}, "roots": {}}, "sampling roots"),
    ],
)
def test_the_plugin_learns_what_the_client_can_answer(asker, era, capabilities, abilities):
    asker.configure(allow=GRANTS)
    assert text(asker.serve(era, capabilities=capabilities).call("asker_abilities")) == abilities


@pytest.mark.parametrize("kind", PARAMS)
def test_a_client_is_not_asked_what_it_cannot_answer(asker, era, kind):
    asker.configure(allow=GRANTS)
    client = asker.serve(era, capabilities={})
    if era == MODERN:
        with pytest.raises(RpcError, match="-32021") as caught:
            client.request(*ask(kind))
        needed = "elicitation" if kind in ("form", "url") else kind
        assert list(caught.value.data["requiredCapabilities"]) == [needed]
    else:
        assert "client" in error(talk(client, ask(kind), never).result)


def test_state_and_answers_carry_through_sixteen_rounds(asker, era):
    conversation = talk(asker.serve(era), call("asker_nag", rounds=16))
    assert text(conversation.result) == "16 rounds, 16 answers"


def test_there_is_no_seventeenth_round(asker, era):
    asked = []

    def answer(question):
        asked.append(question)
        return agreeably(question)

    assert "16" in refusal(asker.serve(era), call("asker_nag", rounds=17), answer)
    assert len(asked) == 16


def test_a_round_has_at_most_sixteen_questions(asker, era):
    client = asker.serve(era)
    assert len(json.loads(text(talk(client, ask_forms(range(16))).result))) == 16
    assert "16" in refusal(client, ask_forms(range(17)), never)


@pytest.mark.parametrize(
    "asking",
    [ask_forms(["twin", "twin"]), ask("form", requestedSchema=7), ask("form", message=None)],
)
def test_a_malformed_question_fails_the_call(asker, asking):
    assert "asker" in refusal(asker.serve(), asking, never)


def test_a_call_that_waits_for_an_answer_holds_up_no_other(asker):
    asker.configure(limits={"concurrency": 1})
    client = asker.serve(LEGACY)
    waiting = client.start_call("asker_greet")
    question = client.notifications.get(timeout=PATIENCE)
    assert text(client.call("asker_act", deed="meanwhile")) == "done"
    client.reply(question["id"], ADA)
    assert text(waiting.result()) == "Hello, Ada."


def test_a_late_answer_to_a_cancelled_call_does_nothing(asker):
    client = asker.serve(LEGACY)
    waiting = client.start_call("asker_greet")
    question = client.notifications.get(timeout=PATIENCE)
    client.cancel(waiting)
    assert client.notification("notifications/cancelled")["requestId"] == question["id"]
    client.reply(question["id"], ADA)
    client.call("asker_act", deed="later")
    assert asker.deeds == ["later"]
