"""The edges of a granted folder, what `read` allows, links, special files and `disk`."""

import os
import socket

import pytest

from support.probe import step
from support.trees import plant, snapshot

MIB = 1 << 20


@pytest.fixture
def root(tmp_path):
    """A folder to grant. Beside it lies `outside`."""
    plant(tmp_path, "root/note", "root/sub/note", "outside/note")
    (tmp_path / "root" / "empty").mkdir()
    # Far from now, so that setting the times shows.
    os.utime(tmp_path / "root" / "note", (0, 0))
    return tmp_path / "root"


@pytest.mark.parametrize("way", ["../outside", "sub/../../outside", "relative", "absolute"])
def test_what_is_outside_is_not_shown_to_exist(probe, root, way):
    (root / "relative").symlink_to("../outside")
    (root / "absolute").symlink_to(root.parent / "outside")
    before = snapshot(root.parent)
    plugin = probe(allow={"write": [root]})

    plugin.denied("list", path=f"{root}/{way}")
    for do in ("read", "stat", "read_link", "write", "remove", "make_folder", "set_times"):
        plugin.denied(do, path=f"{root}/{way}/note")
        there, absent = (plugin.fails(do, path=f"{root}/{way}/{name}") for name in ("note", "gone"))
        assert there == absent.replace("gone", "note")
    plugin.denied("rename", path=root / "note", to=f"{root}/{way}/moved")
    plugin.denied("rename", path=f"{root}/{way}/note", to=root / "moved")

    assert snapshot(root.parent) == before


def test_a_path_given_straight_to_wasi_stays_inside(probe, root):
    plugin = probe(allow={"read": [root]})
    for name in (f"{root.parent}/outside/note", "../outside/note", "../root/note"):
        assert "leads out" in plugin.denied("read_raw", name=name)
    assert plugin.ok("read_raw", name="sub/../note") == "hay"


def test_the_folders_above_a_grant_are_not_listed(probe, root):
    plugin = probe(allow={"read": [root]})
    assert str(root.parent) in plugin.denied("list", path=root.parent)
    assert plugin.ok("list", path=root) == "empty note sub"


def test_a_link_does_not_show_a_name_outside(probe, root):
    (root / "out").symlink_to(root.parent / "outside")
    (root / "in").symlink_to("sub/note")
    plugin = probe(allow={"read": [root]})
    assert "outside" not in plugin.denied("read_link", path=root / "out")
    assert plugin.ok("read_link", path=root / "in") == "sub/note"
    assert plugin.ok("read", path=root / "in") == "hay"


@pytest.mark.parametrize(("do", "name"), [("read", "note"), ("list", ""), ("write", "new")])
def test_the_line_in_the_log_grants_a_folder(probe, root, do, name):
    plugin, path = probe(), root / "sub" / name
    assert str(path) in plugin.denied(do, path=path)
    assert plugin.as_advised().ok(do, path=path)


@pytest.mark.parametrize(
    ("do", "names"),
    [
        ("write", {"path": "note"}),
        ("write", {"path": "new"}),
        ("append", {"path": "note"}),
        ("truncate", {"path": "note"}),
        ("set_times", {"path": "note"}),
        ("set_times_of_open", {"path": "note"}),
        ("remove", {"path": "note"}),
        ("rename", {"path": "note", "to": "new"}),
        ("make_folder", {"path": "new"}),
        ("remove_folder", {"path": "empty"}),
    ],
)
def test_a_read_grant_allows_no_change(probe, root, do, names):
    paths = {key: root / name for key, name in names.items()}
    before = snapshot(root)
    plugin = probe(allow={"read": [root]})

    assert str(paths["path"]) in plugin.denied(do, **paths)
    assert snapshot(root) == before

    plugin.as_advised().ok(do, **paths)
    assert snapshot(root) != before


def test_nothing_moves_between_a_read_grant_and_a_write_grant(probe, root):
    outside = root.parent / "outside"
    before = snapshot(root.parent)
    plugin = probe(allow={"read": [root], "write": [outside]})
    plugin.denied("rename", path=root / "note", to=outside / "new")
    plugin.denied("rename", path=outside / "note", to=root / "new")
    plugin.denied("hard_link", path=root / "note", to=outside / "new")
    assert snapshot(root.parent) == before


def test_a_plugin_makes_and_moves_no_links(probe, root):
    # Harmless where it is, but one level up it would lead out.
    (root / "sub" / "up").symlink_to("../note")
    before = snapshot(root)
    plugin = probe(allow={"write": [root]})

    for target in ("note", "../outside/note"):
        assert "link" in plugin.denied("symlink", path=root / "new", target=target)
    assert "link" in plugin.denied("hard_link", path=root / "note", to=root / "new")
    assert "link" in plugin.denied("rename", path=root / "sub" / "up", to=root / "up")

    assert snapshot(root) == before
    assert plugin.advice() == []


def test_only_regular_files_and_folders_are_opened(probe, root, monkeypatch):
    os.mkfifo(root / "fifo")
    (root / "link").symlink_to("fifo")
    # A socket's whole path could be too long.
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    plugin = probe(allow={"write": [root]})

    for name in ("fifo", "link", "socket"):
        for do in ("read", "write"):
            assert "not a regular file" in plugin.denied(do, path=root / name)
    assert plugin.fails("read", path=root / "fifo" / "below")
    assert plugin.ok("list", path=root) == "empty fifo link note socket sub"


@pytest.mark.parametrize("mode", [0o600, 0o755], ids=oct)
def test_an_atomic_save_keeps_the_mode(probe, root, mode):
    note, draft = root / "note", root / "draft"
    note.chmod(mode)
    save = [step("write", path=draft), step("rename", path=draft, to=note)]
    probe(allow={"write": [root]}).ok("all", steps=save)
    assert (note.read_text(), note.stat().st_mode & 0o7777) == ("changed", mode)


@pytest.mark.parametrize(
    "by",
    ["stream", "append", "write", "set_size", "sparse_stream", "sparse_write", "files", "folders"],
)
def test_disk_bounds_what_a_call_writes(probe, tmp_path, by):
    def used(name):
        path = tmp_path / name
        return len(list(path.iterdir())) * 4096 if path.is_dir() else path.stat().st_size

    plugin = probe(allow={"write": [tmp_path]}, limits={"disk": "1MiB"})
    large, small = 5 * MIB // 4, MIB // 2

    assert "`disk` limit" in plugin.refused("fill", path=tmp_path / "over", by=by, bytes=large)
    assert used("over") <= MIB
    plugin.ok("fill", path=tmp_path / "within", by=by, bytes=small)
    assert used("within") == small
    plugin.as_advised().ok("fill", path=tmp_path / "raised", by=by, bytes=large)
    assert used("raised") == large


def test_disk_covers_all_files_together(probe, tmp_path):
    plugin = probe(allow={"write": [tmp_path]}, limits={"disk": "1MiB"})
    steps = [step("fill", path=tmp_path / name, by="stream", bytes=MIB // 2) for name in "abc"]
    assert "`disk` limit" in plugin.refused("all", steps=steps)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= MIB


@pytest.mark.parametrize("size", [257 * MIB, 2**63 - 1])
def test_a_huge_hole_is_refused_by_default(probe, tmp_path, size):
    plugin = probe(allow={"write": [tmp_path]})
    for by in ("set_size", "sparse_write", "sparse_stream"):
        assert "`disk` limit" in plugin.refused("fill", path=tmp_path / by, by=by, bytes=size)
        assert (tmp_path / by).stat().st_size == 0
