"""Prompts: their definitions, checked arguments and messages."""

import pytest

from support.client import RpcError


@pytest.fixture
def client(corral, guest, era):
    return corral.serve(guest("showcase"), era=era)


def test_a_definition_lists_its_arguments(client):
    prompt = client.prompts()["showcase_review"]
    assert prompt["description"] == "Review a topic."
    required = {entry["name"]: entry.get("required", False) for entry in prompt["arguments"]}
    assert required == {"topic": True, "tone": False}


@pytest.mark.parametrize(("extra", "tone"), [({}, "plainly"), ({"tone": "gently"}, "gently")])
def test_arguments_fill_it_in(client, extra, tone):
    [message] = client.prompt("showcase_review", topic="fences", **extra)["messages"]
    assert message == {
        "role": "user",
        "content": {"type": "text", "text": f"Review fences {tone}."},
    }


def test_it_may_hold_both_roles_and_a_resource(client):
    shown, answer = client.prompt("showcase_briefing")["messages"]
    assert (shown["role"], shown["content"]["resource"]["text"]) == ("user", "Mind the gate.")
    assert (answer["role"], answer["content"]["text"]) == ("assistant", "I will.")


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("showcase_absent", {}, "showcase_absent"),
        ("showcase_review", {}, "topic"),
        ("showcase_review", {"topic": "fences", "colour": "red"}, "colour"),
    ],
)
def test_a_bad_request_says_what_is_wrong(client, name, arguments, shown):
    with pytest.raises(RpcError, match=shown) as refusal:
        client.prompt(name, **arguments)
    assert refusal.value.code == -32602
