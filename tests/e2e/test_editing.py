"""`add`, `grant`, `revoke` and `remove` change the config, and lose nothing else in it."""

import json
import re
import signal
import subprocess
import time

import pytest

from support.installing import edition, plugins, saved
from support.results import error, text
from support.wasm import variant
from support.wat import assemble, component

COMMENTED = """\
# Mine, with an accent: é
memory_budget = "2GiB"   # small machine

# The clock
[plugins.time]
source = "time"  # bundled

# The web
[plugins.fetch]
source = 'fetch'

[plugins.fetch.allow]
net = [
  "a.example",  # for work
  { host = "b.example", private = true },  # at home
]
# The end
"""
LAYOUTS = {
    "headers": '[plugins.p]\nsource = "fetch"\n[plugins.p.allow]\nnet = ["a.example"] # why\n',
    "inline": '[plugins.p]\nsource = "fetch"\nallow = { net = ["a.example"] } # why\n',
    "dotted": 'plugins.p.source = "fetch"\nplugins.p.allow.net = ["a.example"] # why\n',
    "nested": '[plugins]\np = { source = "fetch", allow = { net = ["a.example"] } } # why\n',
    "tables": '[plugins.p] # why\nsource = "fetch"\n[[plugins.p.allow.net]]\nhost = "a.example"\n',
}


def comments(config):
    return re.findall("#.*", config.read_text())


def test_each_edit_keeps_every_comment(corral):
    config = corral.configure(COMMENTED)
    before = comments(config)

    corral.run("add", "memory", "--yes")
    corral.run("grant", "fetch", "--net", "c.example", "--env", "TZ")
    assert '# at home\n  "c.example",\n]' in config.read_text()
    corral.run("revoke", "fetch", "--net", "HTTPS://B.example:443")
    corral.run("remove", "memory")

    assert comments(config) == before
    assert plugins(corral)["fetch"]["allow"] == {"net": ["a.example", "c.example"], "env": ["TZ"]}


def test_adding_and_removing_gives_back_the_very_file(corral, tmp_path):
    original = b"\xef\xbb\xbf" + COMMENTED.replace("\n", "\r\n").encode()
    real = tmp_path / "dotfiles.toml"
    real.write_bytes(original)
    real.chmod(0o640)
    (corral.home / "corral.toml").symlink_to(real)

    corral.run("add", "memory", "--yes")
    assert b"[plugins.memory]\r\n" in real.read_bytes()
    corral.run("remove", "memory")

    assert real.read_bytes() == original
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["time", "fetch"])
def test_remove_keeps_the_comments_outside_the_plugin(corral, name):
    config = corral.configure(COMMENTED)
    corral.run("remove", name)

    assert name not in plugins(corral)
    assert {"# The clock", "# The web", "# small machine", "# The end"} <= set(comments(config))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_way_of_writing_a_table_can_be_edited(corral, layout):
    config = corral.configure(LAYOUTS[layout])

    corral.run("grant", "p", "--net", "b.example", "--store")
    corral.run("revoke", "p", "--net", "a.example")
    corral.run("add", "memory", "--yes")

    assert plugins(corral) == {
        "p": {"source": "fetch", "allow": {"net": ["b.example"], "store": True}},
        "memory": {"source": "memory", "allow": {"store": True}},
    }
    assert comments(config) == ["# why"]
    corral.run("remove", "p")
    assert list(plugins(corral)) == ["memory"]


def test_a_running_server_follows_grant_revoke_and_remove(corral, tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    corral.configure({"plugins": {"files": {"source": "files", "allow": {"read": [corral.cwd]}}}})
    client, path = corral.serve(), str(tmp_path / "a.txt")
    error(client.call("files_read", path=path))

    corral.run("grant", "files", "--read", tmp_path)
    assert "hello" in text(client.call("files_read", path=path))
    corral.run("revoke", "files", "--read", f"{tmp_path}/")
    error(client.call("files_read", path=path))
    corral.run("remove", "files")
    assert client.tools() == {}


def test_a_grant_is_written_once_and_a_leak_is_pointed_out(corral):
    corral.configure(LAYOUTS["inline"])
    assert "Warning" in corral.run("grant", "p", "--read", "~").stderr
    before = saved(corral)

    corral.run("grant", "p", "--read", ".", "--net", "https://a.example")
    assert saved(corral) == before
    corral.run("revoke", "p", "--all")
    assert plugins(corral)["p"]["allow"] == {"net": [], "read": []}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["grant", "q", "--store"], "it has p"),
        (["grant", "p"], "--read"),
        (["grant", "p", "--store", "--write", "absent"], "absent"),
        (["grant", "p", "--tcp", "db.example"], "port"),
        (["revoke", "p", "--net", "a.example", "--net", "z.example"], "z.example"),
        (["revoke", "p"], "--all"),
        (["remove", "q"], "it has p"),
    ],
)
def test_a_mistake_changes_nothing(corral, command, said):
    corral.configure(LAYOUTS["headers"])
    before = saved(corral)

    assert said in corral.run(*command, code=2).stderr
    assert saved(corral) == before


def test_a_plugin_whose_table_is_broken_can_be_removed(corral):
    corral.configure('[plugins.p]\nsorce = "time"\n[plugins.t]\nsource = "time"\n')
    corral.run("remove", "p")
    assert list(plugins(corral)) == ["t"]


def test_stored_data_outlives_remove_unless_it_is_purged(corral, tmp_path):
    def kept():
        return corral.run("call", "k_keys").stdout

    file = edition(tmp_path / "k.wasm", "keeper")
    corral.run("add", file, "--yes", "--store")
    corral.run("call", "k_set", json.dumps({"key": "precious", "value": "1"}))
    assert "kept" in corral.run("remove", "k").stdout
    assert plugins(corral, "corral.lock") == {}

    corral.run("add", file, "--yes", "--store")
    assert "precious" in kept()
    # Both its place and its bytes change at once.
    moved = variant(file, tmp_path / "k2.wasm")
    corral.configure({"plugins": {"k": {"source": moved, "allow": {"store": True}}}})
    corral.run("update", "--yes")
    assert "precious" in kept()

    assert "deleted" in corral.run("remove", "k", "--purge").stdout
    assert not any(b"precious" in it.read_bytes() for it in corral.home.glob("state.db*"))
    corral.run("add", file, "--yes", "--store")
    assert "precious" not in kept()


@pytest.fixture
def start_add(corral, tmp_path):
    file = assemble(component(), tmp_path / "tiny.wasm")
    corral.run("inspect", file)

    def start(name):
        command = [corral.binary, "add", file, "--yes", "--name", name]
        return subprocess.Popen(command, env=corral.env, stdout=subprocess.DEVNULL)

    return start


def test_adds_at_once_all_land_and_one_name_is_given_once(corral, start_add):
    names = [f"p{number}" for number in range(8)]
    codes = [add.wait() for add in [start_add(name) for name in [*names, "p0", "p0"]]]

    assert sorted(codes) == [0] * 8 + [2] * 2
    assert sorted(plugins(corral)) == sorted(plugins(corral, "corral.lock")) == names


def test_an_add_that_is_killed_at_any_point_leaves_no_plugin_unpinned(corral, start_add):
    start = time.monotonic()
    assert start_add("first").wait() == 0
    duration = time.monotonic() - start
    for step in range(40):
        add = start_add(f"p{step}")
        time.sleep(duration * step / 32)
        add.send_signal(signal.SIGKILL)
        add.wait()
        assert set(plugins(corral)) <= set(plugins(corral, "corral.lock"))

    assert start_add("last").wait() == 0
    assert len(corral.run("list", "--json").json["tools"]) == len(plugins(corral))


def test_a_full_disk_leaves_both_files_as_they_were(corral, tmp_path):
    file = assemble(component(), tmp_path / "tiny.wasm")
    corral.configure("# padding\n" * 2000)
    corral.run("add", file, "--yes")
    before, roomy = saved(corral), corral.binary
    # Writes past this size fail. The new lock fits, and the new config does not.
    corral.start_after("trap '' XFSZ; ulimit -f 16")

    assert "corral.toml" in corral.run("add", file, "--yes", "--name", "b", code=2).stderr
    assert saved(corral) == before
    corral.binary = roomy
    corral.run("add", file, "--yes", "--name", "b")


@pytest.mark.parametrize("switch", ["store", "sampling", "roots", "dynamic"])
def test_a_switch_is_granted_and_revoked_alone(corral, switch):
    corral.configure({"plugins": {"p": {"source": "time"}}})
    corral.run("grant", "p", f"--{switch}")
    assert plugins(corral)["p"]["allow"] == {switch: True}
    corral.run("revoke", "p", f"--{switch}")
    assert plugins(corral)["p"]["allow"] == {switch: False}


def test_a_tcp_grant_is_written_under_its_own_key(corral):
    corral.configure({"plugins": {"p": {"source": "time"}}})
    corral.run("grant", "p", "--tcp", "db.example:5432")
    assert plugins(corral)["p"]["allow"] == {"tcp": ["db.example:5432"]}
