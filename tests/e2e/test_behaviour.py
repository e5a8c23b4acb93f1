"""One suite for the plugin in tests/behaviour, in every language."""

import base64
import json
import time

import pytest

from support import authoring
from support.client import MODERN, RpcError
from support.results import error, structured, text
from support.web import Reply

pytestmark = pytest.mark.timeout(1800)

AWKWARD = 'Ünï ✓ 日本語 🐎 "quoted" \\ \n\t\x00\u2028 end'
EVERY_BYTE = base64.b64encode(bytes(range(256))).decode()


@pytest.fixture(params=authoring.LANGUAGES)
def language(request):
    return request.param


@pytest.fixture
def serve(corral, language):
    def start(**table):
        plugin = {"source": authoring.behaviour(language), "prefix": "", **table}
        authoring.share_compiled_code(corral)
        corral.configure({"plugins": {"behaviour": plugin}})
        return corral.serve(era=MODERN, capabilities={"elicitation": {}})

    return start


def test_the_design_passes_review(language, tmp_path):
    authoring.author(tmp_path).run("check", "--strict", authoring.behaviour(language))


def test_definitions_come_from_the_source(serve):
    tools = serve().tools()
    assert len(tools) == 14
    schema = tools["repeat"]["inputSchema"]
    assert schema["required"] == ["text"]
    assert schema["properties"]["times"]["type"] == "integer"
    assert schema["properties"]["times"]["default"] == 2
    assert set(tools["repeat"]["outputSchema"]["properties"]) == {"text", "times"}


def test_any_text_comes_back_unchanged(serve):
    client = serve()
    for sent in ("", AWKWARD):
        assert text(client.call("echo", text=sent)) == sent


def test_a_4_mib_argument_comes_back_unchanged(serve):
    sent = "ab✓🐎 " * (4 * 2**20 // 10 + 1)
    assert text(serve().call("echo", text=sent)) == sent


def test_a_structured_result_and_a_default(serve):
    client = serve()
    assert structured(client.call("repeat", text="é")) == {"text": "éé", "times": 2}
    result = client.call("repeat", text=AWKWARD, times=3)
    assert json.loads(text(result)) == structured(result) == {"text": AWKWARD * 3, "times": 3}
    assert "times" in error(client.call("repeat", text="a", times="many"))


def test_binary_content(serve):
    client = serve()
    [picture] = client.call("picture")["content"]
    assert picture == {"type": "image", "data": EVERY_BYTE, "mimeType": "image/png"}
    [contents] = client.read("behaviour://bytes")
    assert (contents["blob"], contents["mimeType"]) == (EVERY_BYTE, "application/octet-stream")


def test_an_exception_is_a_tool_error(serve, language):
    client = serve()
    said = error(client.call("fail", message="nö luck"))
    assert "nö luck" in said
    assert "crashed" not in said
    # The author gets the place, and the model does not.
    if place := {"python": ".py", "js": ".ts:", "go": ".go:"}.get(language):
        assert place not in said
        client.transport.wait_for_stderr(place)
    assert text(client.call("echo", text="next")) == "next"


def test_a_loop_is_stopped(serve):
    client = serve(limits={"fuel": 500_000_000})
    assert "`fuel` limit" in error(client.call("spin"))
    assert text(client.call("echo", text="next")) == "next"


def test_nothing_is_frozen_at_build_time(serve):
    client = serve(settings={"greeting": "hallå"})
    seen = [text(client.call("surroundings")).split(" ") for _ in range(4)]
    assert len({random for _, _, _, random, _ in seen}) == 4
    for user, name, seconds, _, greeting in seen:
        assert (user, name, greeting) == ("local", "corral-tests", "hallå")
        assert abs(int(seconds) - time.time()) < 60


def test_a_setting_has_its_default(serve):
    assert text(serve().call("surroundings")).endswith(" hi")


def test_files_within_the_grant_and_no_others(serve, tmp_path):
    granted, secret = tmp_path / "é granted", tmp_path / "secret.txt"
    granted.mkdir()
    secret.write_text("secret")
    client = serve(allow={"write": [granted]})
    note, contents = granted / "nöte.txt", "héllo ✓\n" * 30_000
    assert text(client.call("write_file", path=str(note), text=contents)) == "wrote"
    assert note.read_text(encoding="utf-8") == contents
    assert text(client.call("read_file", path=str(note))) == contents
    assert f"the host denied reading {secret}" in error(client.call("read_file", path=str(secret)))
    assert "denied" not in error(client.call("read_file", path=str(granted / "absent")))


def test_http_within_the_grant_and_no_other(serve, web_server):
    granted, other = web_server(), web_server()
    granted.routes["/page"] = Reply("✓ page")
    granted.routes["/echo"] = lambda request: Reply(request.body, 201)
    client = serve(allow={"net": [granted.url]})
    assert text(client.call("http", url=f"{granted.url}/page?q=a%20b")) == "200 ✓ page"
    assert granted.requests[0].path == "/page?q=a%20b"
    assert granted.requests[0].headers["x-from"] == "behaviour"
    body = "pöst " * 60_000
    assert text(client.call("http", url=f"{granted.url}/echo", body=body)) == f"201 {body}"
    assert text(client.call("http", url=f"{granted.url}/absent")).startswith("404 ")
    assert "the host denied connecting" in error(client.call("http", url=other.url))
    assert other.connections == 0


def test_progress_and_logs(serve):
    client = serve()
    meta = {"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"}
    call = {"name": "count", "arguments": {"steps": 3}, "_meta": meta}
    assert text(client.request("tools/call", call)) == "counted"
    progress = [client.notification("notifications/progress") for _ in range(3)]
    assert [(it["progress"], it["total"]) for it in progress] == [(1, 3), (2, 3), (3, 3)]
    log = client.notification("notifications/message")
    assert (log["level"], log["data"]) == ("info", "counted")


def test_a_question_and_its_state(serve):
    client = serve()
    asked = client.call("greet")
    form = asked["inputRequests"]["who"]["params"]["requestedSchema"]
    assert (form["properties"]["name"]["type"], form["required"]) == ("string", ["name"])
    answers = {"who": {"action": "accept", "content": {"name": "Zoë"}}}
    again = {"name": "greet", "requestState": asked["requestState"], "inputResponses": answers}
    assert text(client.request("tools/call", again)) == "Hello, Zoë!"


def test_the_store(serve):
    client = serve(allow={"store": True})
    assert "kéy" in error(client.call("store_get", key="kéy"))
    assert text(client.call("store_put", key="kéy", value="✓")) == "stored"
    appends = [client.start_call("store_append", key="kéy", value="+") for _ in range(8)]
    assert {text(call.result()) for call in appends} == {"✓" + "+" * n for n in range(1, 9)}
    assert text(client.call("store_get", key="kéy")) == "✓" + "+" * 8


def test_the_store_needs_its_grant(serve):
    assert "the host denied using a store" in error(serve().call("store_put", key="k", value="v"))


def test_resources_and_templates(serve):
    client = serve()
    assert {it["uri"] for it in client.resources()} == {"behaviour://text", "behaviour://bytes"}
    [template] = client.request("resources/templates/list")["resourceTemplates"]
    assert template["uriTemplate"] == "behaviour://notes/{name}"
    [contents] = client.read("behaviour://text")
    assert (contents["text"], contents["mimeType"]) == ("héllo ✓", "text/plain")
    assert client.read("behaviour://notes/caf%C3%A9")[0]["text"] == "note café"
    for absent in ("behaviour://notes/missing", "behaviour://absent"):
        with pytest.raises(RpcError) as refused:
            client.read(absent)
        assert refused.value.code == -32602


def test_prompts(serve):
    client = serve()
    arguments = client.prompts()["review"]["arguments"]
    assert {it["name"]: it["required"] for it in arguments} == {"topic": True, "tone": False}
    [message] = client.prompt("review", topic="çay")["messages"]
    assert (message["role"], message["content"]["text"]) == ("user", "Review çay")
    [message] = client.prompt("review", topic="tea", tone="kind")["messages"]
    assert message["content"]["text"] == "Review tea (kind)"


def test_completion(serve):
    client = serve()

    def complete(ref, name, value):
        params = {"ref": ref, "argument": {"name": name, "value": value}}
        return client.request("completion/complete", params)["completion"]["values"]

    prompt = {"type": "ref/prompt", "name": "review"}
    assert complete(prompt, "topic", "ap") == ["apples", "apricots"]
    assert complete(prompt, "tone", "") == []
    template = {"type": "ref/resource", "uri": "behaviour://notes/{name}"}
    assert complete(template, "name", "a") == ["a1", "a2"]


def test_a_reused_instance_stays_sound(serve):
    client = serve(instance="reuse", limits={"memory": "128MiB"})
    # Together these are more than its memory, so it must free what each call used.
    for turn in range(150):
        sent = f"{turn} é" + "x" * 2**20
        assert text(client.call("echo", text=sent)) == sent


def test_one_server_runs_all_five(corral):
    plugins = {name: {"source": authoring.behaviour(name)} for name in authoring.LANGUAGES}
    authoring.share_compiled_code(corral)
    corral.configure({"plugins": plugins})
    client = corral.serve()
    assert len(client.tools()) == 14 * len(plugins)
    names = list(plugins) * 10
    calls = [client.start_call(f"{name}_echo", text=f"{name} {n}") for n, name in enumerate(names)]
    assert [text(call.result()) for call in calls] == [f"{it} {n}" for n, it in enumerate(names)]
