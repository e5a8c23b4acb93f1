"""What is particular to the C SDK. The plugin is sdk/c/tests/tour."""

import pytest

from support import authoring
from support.client import MODERN
from support.paths import REPO
from support.results import error, structured, text
from support.web import Reply

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def serve(corral):
    def start(capabilities=None, **table):
        source = authoring.build(REPO / "sdk" / "c" / "tests" / "tour")
        authoring.share_compiled_code(corral)
        corral.configure({"plugins": {"tour": {"source": source, "prefix": "", **table}}})
        return corral.serve(era=MODERN, capabilities=capabilities or {})

    return start


@pytest.fixture
def project(tmp_path):
    corral = authoring.author(tmp_path)
    corral.run("new", "--lang", "c", "words")
    corral.cwd = tmp_path / "words"
    return corral


def test_tables_give_schemas_and_nested_defaults(serve):
    client = serve()
    result = client.call("mirror", stops=[{"hours": 1.5}], extra=[None, 2**63 - 1])
    assert structured(result) == {
        "stops": [{"hours": 1.5, "by": "foot"}],
        "extra": [None, 2**63 - 1],
    }
    for stop, named in (({"hours": 25}, "24"), ({"hours": 1, "by": "air"}, "bus"), ({}, "hours")):
        assert named in error(client.call("mirror", stops=[stop]))
    assert "typo" in error(client.call("mirror", stops=[], typo=1))


def test_hints_and_needs(serve):
    tools = serve().tools()
    hints = tools["gallery"]["annotations"]
    assert (hints["readOnlyHint"], hints["openWorldHint"]) == (True, False)
    assert "tally" not in tools


def test_every_kind_of_content(serve):
    result = serve().call("gallery")
    assert result["content"] == [
        {
            "type": "text",
            "text": "a\ufffdz",
            "annotations": {"audience": ["user"], "priority": 0.5},
        },
        {"type": "audio", "data": "Yf96", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "tour://pages/1", "name": "first"},
        {"type": "resource", "resource": {"uri": "tour://pages/1", "text": "one"}},
        {"type": "resource", "resource": {"uri": "tour://pages/2", "blob": "Yf96"}},
    ]
    assert result["_meta"]["example.com/room"] == 7


def test_settings_have_their_declared_types(serve):
    client = serve(settings={"regions": ["no"]})
    assert structured(client.call("show_settings")) == {"code": "12", "days": 12, "regions": ["no"]}


def test_counters_keys_and_deletion(serve):
    client = serve(allow={"store": True})
    seen = [text(client.call("tally", key=key)) for key in ("b", "fleeting", "a", "b")]
    assert seen == ['2 ["b"]', '2 ["b"]', '2 ["a","b"]', '4 ["a","b"]']


def test_stdio_and_statics_outlive_the_memory_of_a_call(serve, tmp_path):
    log = tmp_path / "granted" / "log"
    log.parent.mkdir()
    client = serve(instance="reuse", allow={"write": [log.parent]})
    for turn in range(1, 4):
        assert text(client.call("add_line", path=str(log))) == str(turn)
        # This overwrites whatever the last call released.
        filler = "x" * 2**18
        assert structured(client.call("mirror", stops=[], extra=filler))["extra"] == filler
    assert log.read_text() == "1\n2\n3\n"


def test_http_methods_headers_and_bounds(serve, web_server):
    server = web_server()
    server.routes["/short"] = lambda request: Reply("1234", headers={"x-answer": request.method})
    server.routes["/long"] = Reply("12345")
    client = serve(instance="reuse", allow={"net": [server.url]})
    assert "longer than 4 bytes" in error(client.call("probe", url=f"{server.url}/long"))
    assert "must start with https://" in error(client.call("probe", url="short"))
    assert text(client.call("probe", url=f"{server.url}/short")) == "PUT"


def test_a_declined_form(serve):
    client = serve(capabilities={"elicitation": {}})
    state = client.call("confirm")["requestState"]
    for action, said in (("decline", "no"), ("accept", "yes")):
        answers = {"sure": {"action": action}}
        again = {"name": "confirm", "requestState": state, "inputResponses": answers}
        assert text(client.request("tools/call", again)) == said
        state = client.call("confirm")["requestState"]


def test_lists_completions_and_speakers_from_handlers(serve):
    client = serve()
    assert [it["uri"] for it in client.resources()] == ["tour://pages/1", "tour://pages/2"]
    assert client.request("resources/read", {"uri": "tour://pages/2"})["ttlMs"] == 5000
    template = {"type": "ref/resource", "uri": "tour://pages/{number}"}
    typed = {"ref": template, "argument": {"name": "number", "value": "4"}}
    assert client.request("completion/complete", typed)["completion"]["values"] == ["40"]
    assert [it["role"] for it in client.prompt("dialogue")["messages"]] == ["user", "assistant"]


def test_a_library_that_is_not_source_is_named(project):
    (project.cwd / "libfast.a").write_bytes(b"!<arch>\n")
    with (project.cwd / "compile_flags.txt").open("a") as flags:
        flags.write("-lcurl\n-lm\n")
    assert "cannot use libfast.a, -lcurl:" in project.run("build", code=1).stderr


def test_every_source_is_built_with_warnings(project):
    (project.cwd / "deep").mkdir()
    (project.cwd / "deep" / "more.c").write_text(
        "void absent(void);\n"
        "__attribute__((constructor)) void start(void) { int idle; absent(); }\n"
    )
    said = project.run("build", code=1).stderr
    assert "unused variable 'idle'" in said
    assert "undefined symbol: absent" in said


def test_a_mistake_in_a_table_fails_the_build(project):
    source = project.cwd / "plugin.c"
    source.write_text(source.read_text().replace('.default_json = "1"', '.default_json = "one"'))
    assert "`shortest` has a `default_json`" in project.run("build", code=1).stderr
