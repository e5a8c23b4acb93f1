"""What is particular to the Python SDK."""

import gzip
import json
import random
import threading

import pytest

from support import authoring
from support.client import MODERN, RpcError
from support.paths import REPO
from support.results import error, structured, text
from support.web import Reply, Stall

pytestmark = pytest.mark.timeout(1800)

LIBRARIES = ["requests", "httpx"]


@pytest.fixture
def serve(corral):
    def start(**table):
        source = authoring.build(REPO / "tests" / "python-particulars")
        authoring.share_compiled_code(corral)
        corral.configure({"plugins": {"particulars": {"source": source, "prefix": "", **table}}})
        return corral.serve(era=MODERN)

    return start


def test_the_interpreter_is_linked_statically():
    """Shared libraries, which import from `GOT.mem`, make a call cost four times as much."""
    assert b"GOT.mem" not in authoring.build(REPO / "tests" / "python-particulars").read_bytes()


def test_strptime_and_time_zones(serve):
    client = serve()
    converted = client.call("convert_time", text="04 Jul 2026 12:00 +0000", zone="Europe/Oslo")
    assert text(converted) == "2026-07-04T14:00:00+02:00"
    unknown = error(client.call("convert_time", text="04 Jul 2026 12:00 +0000", zone="Mars/Base"))
    assert "No time zone found" in unknown
    assert "denied" not in unknown


def test_codecs(serve):
    client = serve()
    for codec in ("utf-16", "idna", "koi8-r", "shift_jis"):
        assert text(client.call("encode", text="да", codec=codec)) == "да".encode(codec).hex()


def test_modules_that_are_first_imported_in_a_call(serve):
    client = serve()
    assert text(client.call("import_late", module="shelf.late", attribute="ANSWER")) == "42"
    assert text(client.call("import_late", module="xml.dom", attribute="SYNTAX_ERR")) == "12"
    absent = error(client.call("import_late", module="absent", attribute="x"))
    assert absent == "ModuleNotFoundError: No module named 'absent'"


def test_package_data(serve):
    assert structured(serve().call("package_data")) == {
        "resources": "bündled",
        "listed": ["__init__.py", "data.txt", "late.py"],
        "pkgutil": "bündled",
        "path": "bündled",
        "version": "2.34.2",
    }


def test_random_values_differ_unless_seeded(serve):
    client = serve()
    seen = [structured(client.call("random_values")) for _ in range(4)]
    for source in ("module", "instance", "uuid", "secret"):
        assert len({values[source] for values in seen}) == 4, source
    assert {values["seeded"] for values in seen} == {random.Random(7).random()}


def test_async_handlers_and_asyncio_run(serve):
    client = serve()
    assert text(client.call("race")) == text(client.call("run_loop")) == "FAST SLOW"


@pytest.mark.parametrize("library", LIBRARIES)
def test_redirects_cookies_and_compression(serve, web_server, library):
    web = web_server()
    web.routes["/old"] = Reply("", 307, headers={"Location": "/new", "Set-Cookie": "seen=1"})
    gzipped = {"Content-Encoding": "gzip"}
    web.routes["/new"] = lambda request: Reply(gzip.compress(request.body), 201, headers=gzipped)
    reply = serve(allow={"net": [web.url]}).call("post", library=library, url=f"{web.url}/old")
    assert structured(reply) == {"status": 201, "json": {"a": "é"}}
    assert web.requests[1].headers["cookie"] == "seen=1"


@pytest.mark.parametrize("library", LIBRARIES)
def test_timeouts_and_denials(serve, web_server, library):
    web, other = web_server(), web_server()
    web.routes["/slow"] = stall = Stall()
    client = serve(allow={"net": [web.url]})
    late = client.call("post", library=library, url=f"{web.url}/slow", timeout=0.2)
    stall.release()
    assert structured(late) == {"timed_out": True}
    denied = error(client.call("post", library=library, url=other.url))
    assert "the host denied connecting" in denied
    assert "denied reading" not in denied
    assert other.connections == 0


def test_async_requests_overlap(serve, web_server):
    web, both = web_server(), threading.Barrier(2)

    def meet(request):
        both.wait(10)
        return Reply(request.path)

    web.routes["/a"] = web.routes["/b"] = meet
    client = serve(allow={"net": [web.url]})
    assert text(client.call("get_together", urls=[f"{web.url}/a", f"{web.url}/b"])) == "/a /b"


def test_mistakes_do_not_trap(serve):
    client = serve()
    assert error(client.call("misbehave", how="exit")) == "SystemExit: leaving"
    assert "expected a str, not int" in error(client.call("misbehave", how="wrong_type"))
    assert text(client.call("misbehave", how="surrogate")) == "a?"


def test_every_kind_of_content(serve):
    result = serve().call("every_content")
    kinds = [block["type"] for block in result["content"]]
    # The last is the host's copy of the structured result.
    assert kinds == ["text", "audio", "resource_link", "resource", "text"]
    assert result["content"][0]["annotations"] == {"audience": ["user"], "priority": 1}
    assert structured(result) == {"ok": True}


def test_records_in_the_store(serve):
    client = serve(allow={"store": True})
    events = [{"name": name, "day": "2027-01-02"} for name in "abc"]
    assert structured(client.call("keep", events=events)) == events[1:]
    assert "`events`: `day`" in error(client.call("keep", events=[{"name": "a", "day": "soon"}]))


def test_settings_folders_and_the_environment(serve, corral, tmp_path):
    corral.env["COLOUR"] = "teal"
    allow = {"read": [{"path": tmp_path, "as": "/in"}], "env": ["COLOUR"]}
    client = serve(settings={"sizes": [2, 3]}, allow=allow)
    assert structured(client.call("surroundings")) == {
        "sizes": [2, 3],
        "label": None,
        "folders": [{"path": "/in", "is_writable": False}],
        "environment": {"COLOUR": "teal"},
    }


def test_typed_variables_and_a_paged_list(serve):
    client = serve()
    assert [it["name"] for it in client.resources()] == ["2027-01-01", "2027-01-02"]
    [contents] = client.read("events://2027-01-02?limit=2")
    assert json.loads(contents["text"]) == [{"name": "party", "day": "2027-01-02"}] * 2
    with pytest.raises(RpcError, match="`limit`"):
        client.read("events://2027-01-02?limit=many")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "plugin.toml").write_text('name = "broken"\nlang = "python"\n')
    (tmp_path / "plugin.py").write_text('import corral\n\ncorral.log("info", "too soon")\n')
    return tmp_path


def test_a_native_dependency_fails_the_build_by_name(project):
    (project / "pyproject.toml").write_text('[project]\ndependencies = ["jinja2==3.1.6"]\n')
    said = authoring.author(project).run("build", code=1).stderr.lower()
    assert "the dependency markupsafe" in said
    assert "has native code" in said


def test_a_failed_import_shows_the_authors_line(project):
    said = authoring.author(project).run("build", code=1).stderr
    assert 'File "plugin.py", line 3' in said
    assert "top level runs at build time" in said
    assert "boot.py" not in said
