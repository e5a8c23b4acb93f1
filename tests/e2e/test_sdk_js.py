"""What is particular to the TypeScript SDK."""

import json
import shutil

import pytest

from support import authoring
from support.client import MODERN
from support.paths import REPO, TARGET
from support.results import error, structured, text
from support.web import Reply

pytestmark = pytest.mark.timeout(1800)

TOUR = REPO / "sdk" / "js" / "tests" / "tour"


@pytest.fixture
def serve(corral):
    def start(**allow):
        project = shutil.copytree(TOUR, TARGET / "guests" / "js-tour", dirs_exist_ok=True)
        plugin = {"source": authoring.build(project), "prefix": "", "allow": allow}
        authoring.share_compiled_code(corral)
        corral.configure({"plugins": {"tour": plugin}})
        return corral.serve(era=MODERN, capabilities={"elicitation": {}})

    return start


def value(result):
    return json.loads(text(result))


def failed_build(project, files):
    for name, contents in {"plugin.toml": 'name = "broken"\nlang = "js"\n', **files}.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(contents)
    return authoring.author(project).run("build", code=1).stderr


def test_a_dependency_that_cannot_run_is_named(tmp_path):
    files = {
        "plugin.js": 'import "@acme/fast"; import "shell"; import "node:net"; export default 1;',
        "node_modules/@acme/fast/index.js": 'try { require("./build/fast.node"); } catch {}',
        "node_modules/@acme/fast/binding.gyp": "{}",
        "node_modules/shell/index.js": 'require("child_process");',
    }
    said = failed_build(tmp_path, files)
    assert 'the package "@acme/fast" has native code' in said
    assert 'the package "shell" needs Node\'s "child_process" module' in said
    assert 'the plugin needs Node\'s "node:net" module' in said


def test_an_error_at_the_top_level_fails_the_build_with_its_place(tmp_path):
    source = 'import fs from "node:fs";\n\nexport default fs.readFileSync("/a");\n'
    said = failed_build(tmp_path, {"plugin.ts": source})
    assert "use files in a handler" in said
    assert "plugin.ts:3" in said


def test_randomness_timers_variables_and_folders_are_live(serve, corral, tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    corral.env |= {"GRANTED": "é", "OTHER": "secret"}
    client = serve(env=["GRANTED"], read=[folder])
    seen = [value(client.call("live")) for _ in range(3)]
    assert len({random for it in seen for random in it["random"]}) == 6
    assert seen[0]["waited"] >= 19
    assert seen[0]["env"] == {"GRANTED": "é"}
    assert seen[0]["folders"] == [{"path": str(folder), "writable": False}]


def test_the_file_api(serve, tmp_path):
    root = tmp_path / "granted"
    root.mkdir()
    client = serve(write=[root])

    def fs(call, path, *rest):
        return client.call("fs", call=f"{call}Sync", given=[f"{root}/{path}", *rest])

    assert value(fs("mkdir", "a/b", {"recursive": True})) == f"{root}/a"
    assert value(fs("mkdir", "", {"recursive": True})) is None
    value(fs("writeFile", "a/b/one", "00ff", "hex"))
    assert text(client.call("hex", path=f"{root}/a/b/one")) == "00ff"
    assert "EEXIST" in error(fs("writeFile", "a/b/one", "", {"flag": "wx"}))
    for _ in range(2):
        value(fs("appendFile", "a/../log", "é" * 5000))
    assert (root / "log").read_text(encoding="utf-8") == "é" * 10_000
    assert value(fs("stat", "log"))["size"] == 20_000
    value(fs("copyFile", "log", f"{root}/copy"))
    value(fs("rename", "copy", f"{root}/a/two"))
    listed = ["a", "a/b", "a/b/one", "a/two", "log"]
    assert value(fs("readdir", "", {"recursive": True})) == listed
    assert "EISDIR" in error(fs("readFile", "a"))
    assert "no `mode` option" in error(fs("writeFile", "log", "", {"mode": 0o600}))

    (root / "a" / "link").symlink_to("..")
    value(fs("rm", "a", {"recursive": True}))
    assert [value(fs("exists", name)) for name in ("a", "log")] == [False, True]
    assert "ENOENT" in error(fs("rm", "a"))
    assert "the host denied" in error(fs("writeFile", "../granted-not", "x"))


def test_fetch_follows_redirects_within_grants(serve, web_server):
    first, second, other = web_server(), web_server(), web_server()
    for status in (303, 307):
        first.routes[f"/{status}"] = Reply("", status, headers={"location": f"{second.url}/end"})
    first.routes["/out"] = Reply("", 302, headers={"location": other.url})
    first.routes["/loop"] = Reply("", 302, headers={"location": "/loop"})
    second.routes["/end"] = lambda request: Reply(request.body)
    client = serve(net=[first.url, second.url])

    def fetch(path, **init):
        return client.call("fetch", url=first.url + path, init=init)

    post = {"method": "POST", "body": "é", "headers": {"authorization": "mine"}}
    assert value(fetch("/307", **post)) == [200, f"{second.url}/end", "é"]
    assert value(fetch("/303", **post)) == [200, f"{second.url}/end", ""]
    assert [request.method for request in second.requests] == ["POST", "GET"]
    assert not any("authorization" in request.headers for request in second.requests)
    assert value(fetch("/303", redirect="manual"))[0] == 303
    assert "more than 20 times" in error(fetch("/loop"))
    assert "the host denied connecting" in error(fetch("/out"))
    assert other.connections == 0


def test_the_store_in_bulk(serve):
    assert value(serve(store=True).call("store")) == [1497, [["n3", 3]], False, 7]


def test_every_kind_of_content(serve):
    result = serve().call("mixed")
    assert structured(result) == {"n": 1}
    note, sound, link, embedded = result["content"][:4]
    assert note["annotations"] == {"audience": ["user"]}
    assert (sound["data"], link["size"], embedded["resource"]["text"]) == ("AQ==", 3, "one")


def test_refinements_and_wrong_replies_are_tool_errors(serve):
    client = serve()
    assert text(client.call("halve", even=4)) == "2"
    assert "`even`: must be even" in error(client.call("halve", even=3))
    assert "needs an `output` schema" in error(client.call("untyped"))


def test_a_stack_has_the_line_and_the_cause(serve):
    client = serve()
    lines = (TOUR / "plugin.ts").read_text().splitlines()
    [line] = [number for number, it in enumerate(lines, 1) if '"outer"' in it]
    assert "outer" in error(client.call("nested"))
    client.transport.wait_for_stderr(f"plugin.ts:{line}")
    client.transport.wait_for_stderr("caused by RangeError: inner")


@pytest.mark.parametrize("action", ["accept", "decline"])
def test_a_form_without_fields(serve, action):
    client = serve()
    asked = client.call("confirm")
    again = {"name": "confirm", "inputResponses": {"sure": {"action": action}}}
    again |= {"requestState": asked["requestState"]}
    assert text(client.request("tools/call", again)) == action


def test_resource_pages_and_dynamic_tools(serve):
    client = serve(dynamic=True)
    assert [it["uri"] for it in client.resources()] == ["tour://pages/1", "tour://pages/2"]
    assert client.read("tour://pages/2?lang=de")[0]["text"] == "2de"
    assert "for_local" in client.tools()
    assert text(client.call("for_local")) == "made"
