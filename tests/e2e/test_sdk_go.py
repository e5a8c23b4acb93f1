"""What is particular to the Go SDK. test_behaviour.py has what all SDKs share."""

import shutil

import pytest

from support import authoring
from support.client import MODERN, RpcError
from support.paths import REPO
from support.results import error, structured, text
from support.web import Reply

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    project = tmp_path_factory.mktemp("go") / "tour"
    shutil.copytree(REPO / "sdk" / "go" / "tests" / "tour", project)
    return authoring.build(project)


@pytest.fixture
def serve(corral, tour):
    def start(source=tour, **table):
        authoring.share_compiled_code(corral)
        corral.configure({"plugins": {"tour": {"source": source, "prefix": "", **table}}})
        return corral.serve(era=MODERN)

    return start


def test_a_plugin_without_http_does_not_carry_it(tour):
    assert b"net/http." not in tour.read_bytes()
    assert b"net/http." in authoring.behaviour("go").read_bytes()


def test_each_kind_of_content(serve):
    words, sound, link, embedded = serve().call("contents")["content"]
    assert words["text"] == "not UTF-8: \ufffd"
    assert words["annotations"] == {"audience": ["assistant"], "priority": 0.5}
    assert sound == {"type": "audio", "data": "AQ==", "mimeType": "audio/wav"}
    assert (link["uri"], link["size"]) == ("tour://squares/2", 2**40)
    assert embedded["resource"] == {"uri": "tour://squares/3", "text": "[3,9]"}


def test_time_zones(serve, corral):
    corral.env["TZ"] = "Europe/Oslo"
    assert text(serve().call("clock")) == "17:45 12:00"
    assert text(serve(allow={"env": ["TZ"]}).call("clock")) == "17:45 14:00"


def test_typed_settings_and_folders(serve, tmp_path):
    assert structured(serve().call("surroundings")) == {"Days": 7, "Regions": None, "Folders": None}
    notes = tmp_path / "notes"
    notes.mkdir()
    client = serve(settings={"days": 0, "regions": ["é"]}, allow={"write": [notes]})
    folders = [{"Path": str(notes), "Writable": True}]
    expected = {"Days": 0, "Regions": ["é"], "Folders": folders}
    assert structured(client.call("surroundings")) == expected


def test_goroutines_and_collections_leave_values_intact(serve):
    client = serve(instance="reuse", allow={"store": True}, limits={"memory": "64MiB"})
    assert [text(client.call("crowd")) for _ in range(3)] == ["intact"] * 3


def test_the_store_in_batches(serve):
    assert "batch" not in serve().tools()
    assert text(serve(allow={"store": True}).call("batch")) == "1498 -3 false map[2:-3 3:3]"


def test_listed_pages_and_typed_variables(serve):
    client = serve()
    assert [it["uri"] for it in client.resources()] == ["tour://squares/1", "tour://squares/2"]
    [contents] = client.read("tour://squares/12")
    assert (contents["text"], contents["mimeType"]) == ("[12,144]", "application/json")
    with pytest.raises(RpcError, match="twelve"):
        client.read("tour://squares/twelve")


def test_dynamic_tools(serve):
    client = serve(allow={"dynamic": True})
    assert "for_local" in client.tools()
    assert text(client.call("for_local")) == "added"


def test_a_question_that_the_client_cannot_answer(serve):
    with pytest.raises(RpcError, match="asking the user to open a page"):
        serve().call("visit")


def test_a_redirect_is_followed_within_the_grant(serve, web_server):
    granted, other = web_server(), web_server()
    granted.routes["/here"] = Reply("arrived")
    granted.routes["/near"] = Reply(status=302, headers={"Location": "/here"})
    granted.routes["/far"] = Reply(status=302, headers={"Location": other.url})
    client = serve(authoring.behaviour("go"), allow={"net": [granted.url]})
    assert text(client.call("http", url=f"{granted.url}/near")) == "200 arrived"
    assert "the host denied connecting" in error(client.call("http", url=f"{granted.url}/far"))
    assert other.connections == 0


def test_a_cgo_dependency_fails_the_build_with_its_name(tmp_path):
    corral = authoring.author(tmp_path)
    corral.run("new", "--lang", "go", "wrapper")
    corral.cwd = tmp_path / "wrapper"
    (corral.cwd / "zlib").mkdir()
    (corral.cwd / "zlib" / "zlib.go").write_text('package zlib\n\nimport "C"\n')
    (corral.cwd / "uses.go").write_text('package main\n\nimport _ "plugin/wrapper/zlib"\n')
    assert "plugin/wrapper/zlib uses cgo" in corral.run("build", code=1).stderr
