"""Folders, hosts and variables are denied until they are granted."""

import json
import re

import pytest

from support.results import error, text
from support.web import Reply

DENIED = "the host denied"


@pytest.fixture
def inside(tmp_path):
    """A folder to grant. Beside it lies `outside.txt`."""
    (tmp_path / "outside.txt").write_text("out of bounds")
    folder = tmp_path / "inside"
    folder.mkdir()
    (folder / "note.txt").write_text("hay")
    return folder


def test_reading_needs_a_grant(unruly, inside, era):
    path = str(inside / "note.txt")
    client = unruly(era)
    assert DENIED in error(client.call("read_file", path=path))
    assert "unruly" in client.transport.wait_for_stderr("read = [")
    assert text(client.call("count_calls")) == "1"
    assert text(unruly(era, allow={"read": [inside]}).call("read_file", path=path)) == "hay"


@pytest.mark.parametrize(
    "way", ["outside.txt", "inside/../outside.txt", "inside/link", "inside/up"]
)
def test_nothing_outside_a_grant_is_read_or_written(unruly, inside, way):
    outside = inside.parent / "outside.txt"
    (inside / "link").symlink_to(outside)
    (inside / "up").symlink_to("../outside.txt")
    client = unruly(allow={"write": [inside]})
    path = f"{inside.parent}/{way}"

    assert "out of bounds" not in error(client.call("read_file", path=path))
    assert error(client.call("write_file", path=path, text="changed"))
    assert outside.read_text() == "out of bounds"


def test_a_read_grant_allows_no_write(unruly, inside):
    client = unruly(allow={"read": [inside]})
    for name in ("note.txt", "new.txt"):
        assert DENIED in error(client.call("write_file", path=str(inside / name), text="straw"))
    assert str(inside) in client.transport.wait_for_stderr("write = [")
    assert {path.name: path.read_text() for path in inside.iterdir()} == {"note.txt": "hay"}


def test_a_write_grant_allows_writing_and_reading(unruly, inside):
    client = unruly(allow={"write": [inside]})
    text(client.call("write_file", path=str(inside / "new.txt"), text="straw"))
    assert (inside / "new.txt").read_text() == "straw"
    assert text(client.call("read_file", path=str(inside / "note.txt"))) == "hay"


def test_a_folder_can_be_granted_under_another_path(unruly, inside):
    client = unruly(allow={"read": [{"path": inside, "as": "/notes"}]})
    assert text(client.call("read_file", path="/notes/note.txt")) == "hay"
    assert error(client.call("read_file", path=str(inside / "note.txt")))


def test_a_grant_belongs_to_one_plugin(corral, guest, inside):
    granted = {"source": guest("unruly"), "allow": {"read": [inside]}}
    corral.configure({"plugins": {"granted": granted, "other": {"source": guest("unruly")}}})
    client = corral.serve()
    assert text(client.call("granted_read_file", path=str(inside / "note.txt"))) == "hay"
    assert DENIED in error(client.call("other_read_file", path=str(inside / "note.txt")))


@pytest.mark.parametrize("name", ["two words", "a:b", "slash/", r"C:\Users\Ana Díaz\notes"])
def test_a_granted_path_is_kept_whole(corral, guest, unruly, tmp_path, name):
    folder = f"{tmp_path}/{name}"
    note = tmp_path / name / "note.txt"
    note.parent.mkdir()
    note.write_text("hay")

    assert text(unruly(allow={"read": [folder]}).call("read_file", path=str(note))) == "hay"
    by_flag = corral.serve(guest("unruly"), "--read", folder)
    assert text(by_flag.call("unruly_read_file", path=str(note))) == "hay"


def test_a_missing_folder_is_named(corral, guest, tmp_path):
    run = corral.run("list", "--source", guest("unruly"), "--read", tmp_path / "gone", code=2)
    assert str(tmp_path / "gone") in run.stderr


def test_a_bare_os_error_is_explained(unruly, inside):
    client = unruly(allow={"read": [inside]})
    message = error(client.call("write_tersely", path=str(inside / "new.txt")))
    assert re.search(r"os error \d+", message)
    assert DENIED in message
    assert "new.txt" in message


def test_an_ordinary_failure_is_not_called_a_denial(unruly, inside):
    client = unruly(allow={"read": [inside]})
    assert DENIED not in error(client.call("read_file", path=str(inside / "absent.txt")))


def test_http_needs_a_grant(unruly, web, era):
    web.routes["/"] = Reply("oats")
    client = unruly(era)

    message = error(client.call("http_get", url=web.url))

    assert DENIED in message
    assert web.address in message
    client.transport.wait_for_stderr(f"net = [{json.dumps(web.url)}]")
    assert web.connections == 0
    assert text(client.call("count_calls")) == "1"
    assert text(unruly(era, allow={"net": [web.url]}).call("http_get", url=web.url)) == "oats"


def test_a_net_grant_covers_one_port(unruly, web_server):
    granted, other = web_server(), web_server()
    client = unruly(allow={"net": [granted.url]})
    assert DENIED in error(client.call("http_get", url=other.url))
    assert other.connections == 0


def test_a_net_grant_without_a_scheme_is_for_https(unruly, web):
    assert DENIED in error(unruly(allow={"net": [web.address]}).call("http_get", url=web.url))
    assert web.connections == 0


def test_a_redirect_does_not_leave_the_grant(unruly, web_server):
    granted, other = web_server(), web_server()
    granted.routes["/"] = Reply(status=302, headers={"Location": other.url})
    unruly(allow={"net": [granted.url]}).call("http_get", url=granted.url)
    assert (len(granted.requests), other.connections) == (1, 0)


def test_a_net_grant_allows_no_raw_tcp(unruly, web):
    client = unruly(allow={"net": [web.url]})
    assert DENIED in error(client.call("tcp_connect", address=web.address))
    assert web.connections == 0
    assert text(client.call("count_calls")) == "1"


def test_only_granted_variables_are_seen(corral, unruly):
    corral.env |= {"FEED": "oats", "GATE_CODE": "1234"}
    assert error(unruly().call("read_env", name="FEED"))
    client = unruly(allow={"env": ["FEED"]})
    assert text(client.call("read_env", name="FEED")) == "oats"
    assert "1234" not in error(client.call("read_env", name="GATE_CODE"))
