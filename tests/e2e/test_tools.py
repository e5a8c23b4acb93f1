"""Tools: their definitions, checked arguments, and every kind of result."""

import base64
import json
import re

import jsonschema
import pytest

from support.client import RpcError
from support.results import error, structured, text


@pytest.fixture
def client(corral, guest, era):
    return corral.serve(guest("showcase"), era=era)


def test_a_definition_comes_from_the_function(client):
    tool = client.tools()["showcase_add"]
    assert tool["description"] == "Add two numbers."
    assert sorted(tool["inputSchema"]["required"]) == ["a", "b"]
    assert tool["inputSchema"]["properties"]["a"]["type"] == "integer"


def test_definitions_suit_strict_clients(corral, guest):
    sources = {name: guest(name) for name in ("showcase", "unruly", "plain")}
    corral.configure({"plugins": {name: {"source": path} for name, path in sources.items()}})
    client = corral.serve()
    listed = client.request("tools/list")

    assert "nextCursor" not in listed
    assert list(client.tools()) == list(corral.serve().tools())
    assert {tool["name"].split("_")[0] for tool in listed["tools"]} == sources.keys()
    for tool in listed["tools"]:
        schema = tool["inputSchema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert re.fullmatch(r"(?!.*__)[a-zA-Z0-9_-]{1,64}", tool["name"])
        assert schema["type"] == "object"
        assert not schema.keys() & {"oneOf", "anyOf", "allOf"}
        for name, field in schema.get("properties", {}).items():
            assert re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name)
            assert field.get("type") != "array" or "items" in field, tool["name"]


def test_every_content_type_arrives(client):
    content = client.call("showcase_everything")["content"]
    words, image, audio, link, note, blob = content

    kinds = ["text", "image", "audio", "resource_link", "resource", "resource"]
    assert [block["type"] for block in content] == kinds
    assert words["text"] == "Here is everything."
    assert (image["mimeType"], base64.b64decode(image["data"])) == ("image/png", b"\x89PNG")
    assert (audio["mimeType"], base64.b64decode(audio["data"])) == ("audio/wav", b"RIFF")
    assert client.read(link["uri"])[0]["text"] == note["resource"]["text"] == "Mind the gate."
    assert base64.b64decode(blob["resource"]["blob"]) == bytes(range(256))


def test_a_structured_result_is_also_sent_as_text(client):
    result = client.call("showcase_add", a=2, b=3)
    assert structured(result) == json.loads(text(result)) == {"sum": 5}
    jsonschema.validate(structured(result), client.tools()["showcase_add"]["outputSchema"])


def test_a_result_that_breaks_its_schema_is_an_error(client):
    result = client.call("showcase_break_schema")
    assert "schema" in error(result)
    assert "structuredContent" not in result
    assert structured(client.call("showcase_add", a=1, b=1)) == {"sum": 2}


def test_a_failure_is_a_tool_error(client):
    assert "the gate is stuck" in error(client.call("showcase_fail"))


def test_an_unknown_tool_is_quoted_with_the_nearest(client):
    with pytest.raises(RpcError) as refusal:
        client.call("showcase_addd")
    assert refusal.value.code == -32602
    assert {"showcase_addd", "showcase_add"} <= set(re.findall(r"\w+", refusal.value.message))


def test_a_wrong_argument_is_quoted_with_what_is_accepted(client):
    message = error(client.call("showcase_add", a="seven", b=1))
    assert "seven" in message
    assert "integer" in message
    assert structured(client.call("showcase_add", a=7, b=1)) == {"sum": 8}


def test_a_missing_argument_is_named(corral, guest):
    assert "text" in error(corral.serve(guest("echo")).call("echo_echo"))


def test_a_huge_wrong_argument_is_not_quoted_whole(client):
    assert len(error(client.call("showcase_add", a="x" * 1_000_000, b=1))) < 10_000
