"""Resources for clients that implement tools alone."""

import re

import pytest

from support import audit
from support.asker import Asker
from support.client import RpcError
from support.questions import call, is_approval, talk
from support.results import error, text

ON = {"resources_as_tools": True}


@pytest.fixture
def asker(corral, tmp_path):
    asker = Asker(corral, tmp_path)
    asker.configure(top=ON)
    return asker


@pytest.fixture
def showcase(corral, guest, era):
    corral.configure({**ON, "plugins": {"showcase": {"source": guest("showcase")}}})
    return corral.serve(era=era)


def test_the_tools_are_off_by_default(asker):
    asker.configure()
    client = asker.serve()
    assert all(name.startswith("asker_") for name in client.tools())
    with pytest.raises(RpcError, match="-32602"):
        client.call("resources_read", uri="asker://motto")


def test_the_tools_are_listed_in_order_with_the_others(showcase):
    tools = showcase.tools()
    assert tools["resources_list"]["annotations"]["readOnlyHint"]
    assert list(tools) == sorted(tools)


def test_the_list_has_every_resource_and_template(showcase):
    pages = [text(showcase.call("resources_list"))]
    while more := re.search(r'cursor="(.+)"', pages[-1]):
        pages.append(text(showcase.call("resources_list", cursor=more[1])))
    listed = re.findall(r"^showcase://[^\s:]+", "\n".join(pages), re.MULTILINE)
    templates = ["showcase://horses/{name}", "showcase://stalls/{number}"]
    assert sorted(listed) == sorted(templates + [entry["uri"] for entry in showcase.resources()])


def test_text_and_bytes_are_read(showcase):
    assert text(showcase.call("resources_read", uri="showcase://horses/Ed")) == "Ed is a horse."
    [block] = showcase.call("resources_read", uri="showcase://bytes")["content"]
    assert block["resource"]["blob"].startswith("AAECAw")


def test_a_mistake_is_an_error_that_the_model_can_read(showcase):
    assert "stall 9999" in error(showcase.call("resources_read", uri="showcase://stalls/9999"))
    assert "other://x" in error(showcase.call("resources_read", uri="other://x"))
    assert "uri" in error(showcase.call("resources_read"))
    assert "cursor" in error(showcase.call("resources_list", cursor="made up"))


def test_a_read_follows_its_plugins_approve(asker, era):
    asker.configure(top=ON, approve="always")
    client = asker.serve(era)
    read = call("resources_read", uri="asker://greeting")
    conversation = talk(client, read)
    assert list(map(is_approval, conversation.questions)) == [True, False]
    assert "asker://greeting" in conversation.messages[0]
    assert text(conversation.result) == "Hello, Ada."
    assert "approve" in error(talk(client, read, lambda _: {"action": "decline"}).result)


def test_a_read_is_counted_and_logged_under_its_plugin(asker, corral):
    asker.configure(top=ON, limits={"rate": "1/day"})
    client = asker.serve()
    text(client.call("resources_read", uri="asker://motto"))
    assert "rate" in error(client.call("resources_read", uri="asker://motto"))
    assert audit.event(corral, plugin="asker", result="success")["resources"] == ["asker://motto"]
