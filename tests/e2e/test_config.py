"""Where `corral.toml` is found, and how strictly it is read."""

import shutil

import pytest

from support.client import RpcError
from support.config import to_toml
from support.results import text


def tool_names(run):
    return [tool["name"] for tool in run.json["tools"]]


@pytest.mark.parametrize(
    ("lines", "wrong", "nearest"),
    [
        (["[plugin.clock]"], "plugin", "plugins"),
        (["[limits]", 'timout = "1s"'], "timout", "timeout"),
        (["[plugins.clock]", 'source = "time"', 'prefx = "c"'], "prefx", "prefix"),
        (
            ["[plugins.clock]", 'source = "time"', "[plugins.clock.allow]", "raed = []"],
            "raed",
            "read",
        ),
        (["[plugins.clock]", 'source = "time"', "limits = { memroy = 1 }"], "memroy", "memory"),
    ],
)
def test_a_misspelled_key_shows_file_line_and_nearest_key(corral, lines, wrong, nearest):
    path = corral.configure("\n" * 40 + "\n".join(lines))
    stderr = corral.run("list", code=2).stderr
    assert str(path) in stderr
    for part in (str(40 + len(lines)), wrong, nearest):
        assert part in stderr.replace(str(path), "")


@pytest.mark.parametrize(
    ("config", "shown"),
    [
        ("[plugins.clock", "corral.toml"),
        ("version = 99", "version"),
        ("[plugins.clock]", "source"),
        ('[limits]\ntimeout = "soon"', "soon"),
        ('[limits]\nmemory = "lots"', "lots"),
        ("[limits]\nconcurrency = 0", "concurrency"),
        ('[plugins.clock]\nsource = "time"\nallow = { net = ["gopher://a.example"] }', "gopher"),
    ],
)
def test_a_bad_value_is_refused(corral, config, shown):
    corral.configure(config)
    assert shown in corral.run("list", code=2).stderr


def test_serve_refuses_a_bad_config_with_nothing_on_stdout(corral):
    corral.configure("[limts]")
    run = corral.run("serve", code=2)
    assert "limits" in run.stderr
    assert run.stdout == ""


def test_a_config_that_was_named_must_exist(corral, tmp_path):
    assert "absent.toml" in corral.run("list", "--config", tmp_path / "absent.toml", code=2).stderr


def test_the_flag_beats_the_variable_which_beats_the_home(corral, guest, tmp_path):
    def config(name):
        return to_toml({"plugins": {name: {"source": guest("echo")}}})

    corral.configure(config("home"))
    for name in ("variable", "flag"):
        (tmp_path / name).write_text(config(name))

    assert tool_names(corral.run("list", "--json")) == ["home_echo"]
    corral.env["CORRAL_CONFIG"] = str(tmp_path / "variable")
    assert tool_names(corral.run("list", "--json")) == ["variable_echo"]
    assert tool_names(corral.run("list", "--json", "--config", tmp_path / "flag")) == ["flag_echo"]


def test_the_working_folder_cannot_supply_a_config(corral, guest):
    (corral.cwd / "corral.toml").write_text(to_toml({"plugins": {"x": {"source": guest("echo")}}}))
    run = corral.run("list", "--json")
    assert {name.split("_")[0] for name in tool_names(run)} == {"time"}


def test_paths_start_at_the_config_or_at_the_home_folder(corral, guest, tmp_path):
    shutil.copy(guest("unruly"), tmp_path / "u.wasm")
    corral.env["HOME"] = str(tmp_path / "user")
    notes = [tmp_path / "near" / "note.txt", tmp_path / "user" / "docs" / "note.txt"]
    for note in notes:
        note.parent.mkdir(parents=True)
        note.write_text("hay")
    plugin = {"source": "./u.wasm", "allow": {"read": ["near", "~/docs"]}}
    (tmp_path / "c.toml").write_text(to_toml({"plugins": {"u": plugin}}))

    client = corral.serve("--config", tmp_path / "c.toml")

    assert [text(client.call("u_read_file", path=str(note))) for note in notes] == ["hay", "hay"]


@pytest.mark.parametrize(("prefix", "name"), [("say", "say_echo"), ("", "echo")])
def test_the_prefix_can_be_changed_or_dropped(corral, guest, prefix, name):
    corral.configure({"plugins": {"parrot": {"source": guest("echo"), "prefix": prefix}}})
    assert text(corral.serve().call(name, text="hi")) == "hi"


def test_tools_that_are_not_chosen_are_neither_listed_nor_called(unruly):
    client = unruly(tools=["count_calls", "sleep", "print"])
    assert client.tools().keys() == {"count_calls", "sleep", "print"}
    assert text(client.call("count_calls")) == "1"
    with pytest.raises(RpcError) as refusal:
        client.call("compute", steps=1)
    assert refusal.value.code == -32602
