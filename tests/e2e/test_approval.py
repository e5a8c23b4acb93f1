"""The user approves a call before it runs."""

import json

import pytest

from support.asker import Asker
from support.client import LEGACY
from support.questions import YES, answered, call, is_approval, refusal, talk
from support.results import error, text
from support.terminal import Terminal

ACT = call("asker_act", deed="mend the fence")
LOOK = call("asker_look", paths=[])


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def is_asked(client, request):
    conversation = talk(client, request)
    assert not conversation.result.get("isError"), conversation.result
    return any(map(is_approval, conversation.questions))


def test_the_question_names_plugin_tool_and_arguments(asker, era, channel):
    asker.configure(approve="always", prefix="")
    conversation = talk(asker.serve(era, channel), call("act", deed="mend it", note="by noon"))

    [question] = conversation.questions
    assert question["method"] == "elicitation/create"
    for part in ("asker", "act", "deed", "mend it", "note", "by noon"):
        assert part in question["params"]["message"]
    [(field, schema)] = question["params"]["requestedSchema"]["properties"].items()
    assert (field, schema["type"]) == ("approve", "boolean")
    assert not schema.get("default")
    assert text(conversation.result) == "by noon"
    assert asker.deeds == ["mend it"]


def test_a_long_argument_cannot_push_another_out_of_the_question(asker):
    asker.configure(approve="always")
    [message] = talk(asker.serve(), call("asker_act", deed="x" * 50_000, note="the catch")).messages
    assert "x" * 4000 in message
    assert "x" * 4097 not in message
    assert "the catch" in message


def test_no_guest_code_runs_before_the_answer(asker, era, web):
    asker.configure(approve="always", allow={"net": [web.url]})
    seen = []

    def answer(_question):
        seen.append(web.connections)
        return YES

    talk(asker.serve(era), call("asker_fetch", url=web.url), answer)
    assert seen == [0]
    assert len(web.requests) == 1


def test_a_yes_covers_one_call(asker, era):
    asker.configure(approve="always")
    client = asker.serve(era)
    assert [is_asked(client, ACT), is_asked(client, ACT)] == [True, True]
    assert len(asker.deeds) == 2


def test_a_yes_covers_every_round_and_the_call_acts_once(asker, era, channel):
    asker.configure(approve="always")
    conversation = talk(asker.serve(era, channel), call("asker_greet"))
    assert list(map(is_approval, conversation.questions)) == [True, False]
    assert text(conversation.result) == "Hello, Ada."
    assert asker.deeds == ["Hello, Ada."]


@pytest.mark.parametrize(
    "no",
    [
        {"action": "decline"},
        {"action": "cancel"},
        {"action": "accept"},
        {"action": "accept", "content": {"approve": False}},
        {"action": "accept", "content": {"approve": "true"}},
        {"action": "decline", "content": {"approve": True}},
    ],
)
def test_anything_but_a_yes_stops_the_call(asker, era, no):
    asker.configure(approve="always")
    assert "approve" in error(talk(asker.serve(era), ACT, lambda _: no).result)
    assert asker.deeds == []


def test_a_no_cannot_be_turned_into_a_yes(asker):
    asker.configure(approve="always")
    client = asker.serve()
    asked = client.request(*ACT)
    error(client.request(*answered(ACT, asked, lambda _: {"action": "decline"})))
    assert "-32602" in refusal(client, answered(ACT, asked))
    assert asker.deeds == []


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
def test_a_client_that_cannot_show_forms_is_refused(asker, era, capabilities):
    asker.configure(approve="always")
    assert "approval" in error(asker.serve(era, capabilities=capabilities).request(*ACT))
    assert asker.deeds == []


def test_an_answer_without_state_is_no_approval(asker, era):
    asker.configure(approve="always")
    [key] = asker.serve().request(*ACT)["inputRequests"]
    forged = ("tools/call", {**ACT[1], "inputResponses": {key: YES}})
    conversation = talk(asker.serve(era), forged, lambda _: {"action": "decline"})
    assert list(map(is_approval, conversation.questions)) == [True]
    assert asker.deeds == []


def test_a_question_from_before_approval_was_required_is_no_approval(asker):
    client = asker.serve()
    greet = call("asker_greet")
    asked = client.request(*greet)
    asker.configure(approve="always")
    refusal(client, answered(greet, asked), lambda _: {"action": "decline"})
    assert asker.deeds == []


def test_an_unanswered_approval_runs_out(asker):
    asker.configure(approve="always", limits={"answer_timeout": "200ms"})
    client = asker.serve(LEGACY)
    assert "answer" in error(client.request(*ACT))
    client.reply(client.notifications.get_nowait()["id"], YES)
    client.tools()
    assert asker.deeds == []


def test_nobody_is_asked_about_arguments_that_do_not_fit(asker, era):
    asker.configure(approve="always")
    conversation = talk(asker.serve(era), call("asker_act", deed=7))
    assert conversation.questions == []
    assert "deed" in error(conversation.result)


@pytest.mark.parametrize(
    ("table", "asked"),
    [
        ({}, [False, False]),
        ({"approve": "writes"}, [True, False]),
        ({"approve": "always"}, [True, True]),
        ({"tool": {"look": {"approve": "always"}}}, [False, True]),
        ({"approve": "always", "tool": {"act": {"approve": "never"}}}, [False, True]),
        ({"approve": "always", "tool": {"act": {"limits": {"rate": "9/min"}}}}, [True, True]),
    ],
)
def test_a_tools_rule_replaces_its_plugins(asker, table, asked):
    asker.configure(**table)
    client = asker.serve()
    assert [is_asked(client, ACT), is_asked(client, LOOK)] == asked


def test_writes_follows_what_a_call_can_do_and_not_its_claim(asker, web):
    # `greet` makes no claim, but without a grant it cannot write.
    asker.configure(approve="writes", allow={"write": []})
    assert not any(map(is_approval, talk(asker.serve(), call("asker_greet")).questions))

    # `fetch` claims to only read, but with both grants it can send a file away.
    fetch = call("asker_fetch", url=web.url)
    asker.configure(approve="writes", allow={"net": [web.url]})
    assert any(map(is_approval, talk(asker.serve(), fetch).questions))
    asker.configure(approve="writes", allow={"net": [web.url], "write": []})
    assert talk(asker.serve(), fetch).questions == []


def test_prompts_and_resources_need_no_approval(asker, era):
    asker.configure(approve="always")
    client = asker.serve(era)
    assert not is_asked(client, ("resources/read", {"uri": "asker://motto"}))
    essay = {"name": "asker_essay", "arguments": {"subject": "hay"}}
    assert not is_asked(client, ("prompts/get", essay))


@pytest.mark.parametrize("typo", ["atc", "asker_act"])
def test_a_table_for_no_tool_keeps_the_plugin_from_loading(asker, typo):
    asker.configure(tool={typo: {"approve": "always"}})
    client = asker.serve()
    assert client.tools() == {}
    client.transport.wait_for_stderr(typo)


@pytest.mark.parametrize(("keys", "code"), [("y\n", 0), ("n\n", 3), ("\n", 3), ("\x04", 3)])
def test_the_command_line_asks_at_the_terminal(asker, corral, keys, code):
    asker.configure(approve="always")
    with Terminal(corral, "call", "asker_act", '{"deed": "mend it"}') as terminal:
        terminal.wait_for("mend it")
        assert asker.deeds == []
        terminal.type(keys)
        assert terminal.finish() == code, terminal.screen
    assert asker.deeds == (["mend it"] if code == 0 else [])


def test_the_terminal_shows_an_approval_and_then_a_form(asker, corral):
    asker.configure(approve="always")
    with Terminal(corral, "call", "asker_greet", json.dumps({"ending": "\x1b[2J"})) as terminal:
        terminal.wait_for("ending")
        terminal.type("y\n")
        terminal.wait_for("What is your name?")
        terminal.type("Ada\n")
        assert terminal.finish() == 0, terminal.screen
    assert "Hello, Ada." in terminal.screen
    assert "\x1b[2J" not in terminal.screen
    assert len(asker.deeds) == 1


def test_an_interrupt_at_the_question_approves_nothing(asker, corral):
    asker.configure(approve="always")
    with Terminal(corral, "call", "asker_act", '{"deed": "mend it"}') as terminal:
        terminal.wait_for("mend it")
        terminal.type("\x03")
        assert terminal.finish() == 130
    assert asker.deeds == []


def test_the_command_line_is_refused_without_a_terminal(asker, corral):
    asker.configure(approve="always")
    run = corral.run("call", "asker_act", '{"deed": "mend it"}', stdin="y\n", code=3)
    assert "approv" in run.output
    assert asker.deeds == []
