"""`corral connect` edits a client's config, and keeps all that is not its own."""

import codecs
import json
import os
import shutil
import stat
import sys
import tomllib

import pytest

from support.client import LEGACY, Client
from support.stdio import StdioTransport

APP_DATA = "Library/Application Support" if sys.platform == "darwin" else ".config"
FILES = {
    "claude-desktop": f"{APP_DATA}/Claude/claude_desktop_config.json",
    "claude-code": ".claude.json",
    "cursor": ".cursor/mcp.json",
    "vscode": f"{APP_DATA}/Code/User/mcp.json",
    "codex": ".codex/config.toml",
}
SERVERS_KEYS = {"vscode": "servers", "codex": "mcp_servers"}
OTHER_SERVER = {
    "cursor": '{\n  "mcpServers": {\n    "other": { "command": "é" }\n  }\n}\n',
    "codex": '[mcp_servers.other]\ncommand = "é"\n',
}

each_client = pytest.mark.parametrize("client", FILES)
each_format = pytest.mark.parametrize("client", OTHER_SERVER)
with_xdg = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no XDG folders")


@pytest.fixture(autouse=True)
def home(corral, tmp_path):
    """The user's home folder, which starts empty."""
    corral.env["HOME"] = str(tmp_path)
    return tmp_path


@pytest.fixture
def existing(home):
    """Writes a client's config."""

    def write(client, content):
        path = home / FILES[client]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def servers_in(client, text):
    config = tomllib.loads(text) if client == "codex" else json.loads(text)
    return config[SERVERS_KEYS.get(client, "mcpServers")]


def entry_in(client, path):
    return servers_in(client, path.read_text(encoding="utf-8-sig"))["corral"]


def expected_entry(corral, client):
    transport = {} if client in ("claude-desktop", "codex") else {"type": "stdio"}
    command = {"command": str(corral.binary.resolve()), "args": ["serve"]}
    return transport | command | {"env": {"CORRAL_HOME": str(corral.home)}}


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def backup_of(path, number=1):
    return path.with_name(f"{path.name}.backup-{number}")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@each_client
def test_a_missing_config_is_created_in_the_clients_place(corral, home, client):
    run = corral.run("connect", client)

    path = home / FILES[client]
    assert list(files_under(home)) == [path]
    assert entry_in(client, path) == expected_entry(corral, client)
    assert mode_of(path) == 0o600
    assert run.stdout.startswith(f"Added `corral` to {path}\n")
    assert run.stdout.splitlines()[-1].startswith("Restart ")
    assert run.stderr == ""


@each_format
def test_the_written_command_serves_the_config_from_anywhere(corral, home, client):
    (corral.cwd / "my plugins.toml").write_text('[plugins.clock]\nsource = "time"\n')
    corral.run("connect", client, "--config", "my plugins.toml")

    entry = entry_in(client, home / FILES[client])
    command = [entry["command"], *entry["args"]]
    server = Client(
        StdioTransport(command, {"HOME": str(home)} | entry["env"], home, "pipes"), LEGACY
    )
    try:
        assert server.handshake()["serverInfo"]["name"] == "corral"
        assert any(tool.startswith("clock_") for tool in server.tools())
    finally:
        code = server.close()
    assert code == 0


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("codex", "CODEX_HOME", "config.toml"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("vscode", "VSCODE_PORTABLE", "user-data/User/mcp.json"),
        ("vscode", "VSCODE_APPDATA", "Code/User/mcp.json"),
        pytest.param("vscode", "XDG_CONFIG_HOME", "Code/User/mcp.json", marks=with_xdg),
    ],
)
@pytest.mark.parametrize("is_empty", [False, True])
def test_a_clients_variable_moves_its_config(corral, home, client, variable, file, is_empty):
    corral.env[variable] = "" if is_empty else str(home / "moved")
    corral.run("connect", client)

    assert list(files_under(home)) == [home / FILES[client] if is_empty else home / "moved" / file]


def test_claude_codes_early_file_is_used_where_it_exists(corral, home):
    early = home / ".claude/.config.json"
    early.parent.mkdir()
    early.write_text("{}")
    corral.run("connect", "claude-code")

    assert entry_in("claude-code", early) == expected_entry(corral, "claude-code")
    assert not (home / ".claude.json").exists()


def test_file_names_a_config_elsewhere(corral, home):
    path = corral.cwd / ".mcp.json"
    path.write_text("{}")
    run = corral.run("connect", "claude-code", "--file", ".mcp.json")

    assert entry_in("claude-code", path) == expected_entry(corral, "claude-code")
    assert str(backup_of(path)) in run.stdout
    assert files_under(home) == {}


@each_client
def test_print_shows_the_entry_alone_and_writes_nothing(corral, home, existing, client):
    path = existing(client, "even this")
    run = corral.run("connect", client, "--print")

    assert servers_in(client, run.stdout) == {"corral": expected_entry(corral, client)}
    assert str(path) in run.stderr
    assert files_under(home) == {path: b"even this"}


def test_the_config_and_home_of_the_shell_are_passed_as_absolute_paths(corral):
    corral.env |= {"CORRAL_CONFIG": "from-env.toml", "CORRAL_HOME": "state"}
    (corral.cwd / "from-env.toml").touch()
    from_env = corral.run("connect", "cursor", "--print")
    typed = corral.run("connect", "cursor", "--print", "--config", "missing.toml")

    entry = from_env.json["mcpServers"]["corral"]
    assert entry["args"] == ["serve", "--config", str(corral.cwd / "from-env.toml")]
    assert entry["env"] == {"CORRAL_HOME": str(corral.cwd / "state")}
    assert "warning" not in from_env.stderr
    assert typed.json["mcpServers"]["corral"]["args"][-1] == str(corral.cwd / "missing.toml")
    assert "there is no file missing.toml" in typed.stderr


@with_xdg
def test_only_variables_that_move_corrals_folders_are_passed(corral, home):
    def passed():
        return corral.run("connect", "cursor", "--print").json["mcpServers"]["corral"].get("env")

    corral.env |= {"XDG_CONFIG_HOME": str(home), "XDG_CACHE_HOME": "relative", "TOKEN": "secret"}
    assert passed() == {"CORRAL_HOME": str(corral.home)}
    del corral.env["CORRAL_HOME"]
    assert passed() == {"XDG_CONFIG_HOME": str(home)}
    del corral.env["XDG_CONFIG_HOME"]
    assert passed() is None


@each_format
def test_awkward_paths_survive(corral, home, client):
    folder = home / 'Zoë\'s "new" \\ folder'
    folder.mkdir()
    corral.binary = shutil.copy(corral.binary, folder / "corral")
    corral.env["CORRAL_HOME"] = str(folder)
    corral.run("connect", client, "--file", folder / "client", "--config", folder / "é.toml")

    entry = entry_in(client, folder / "client")
    assert entry["command"] == str(folder / "corral")
    assert entry["args"] == ["serve", "--config", str(folder / "é.toml")]
    assert entry["env"] == {"CORRAL_HOME": str(folder)}


def test_a_path_that_is_not_unicode_is_refused(corral, home):
    run = corral.run("connect", "cursor", "--config", os.fsdecode(b"caf\xe9.toml"), code=2)

    assert "is not UTF-8" in run.stderr
    assert files_under(home) == {}


@each_client
def test_a_second_run_changes_nothing(corral, home, existing, client):
    existing(client, "")
    corral.run("connect", client)
    before = files_under(home)

    assert "nothing changed" in corral.run("connect", client).stdout
    assert files_under(home) == before


@each_format
def test_backups_are_private_and_never_overwritten(corral, existing, client):
    path = existing(client, OTHER_SERVER[client])
    path.chmod(0o640)
    corral.run("connect", client)
    connected = path.read_bytes()
    run = corral.run("connect", client, "--config", corral.configure(""))

    assert backup_of(path, 1).read_bytes() == OTHER_SERVER[client].encode()
    assert backup_of(path, 2).read_bytes() == connected
    assert [mode_of(file) for file in sorted(path.parent.iterdir())] == [0o640, 0o600, 0o600]
    assert run.stdout.startswith(f"Updated `corral` in {path}: args\n")
    assert str(backup_of(path, 2)) in run.stdout


@each_format
def test_a_bom_and_crlf_survive(corral, existing, client):
    original = codecs.BOM_UTF8 + OTHER_SERVER[client].replace("\n", "\r\n").encode()
    path = existing(client, original)
    corral.run("connect", client)

    written = path.read_bytes()
    assert written.startswith(codecs.BOM_UTF8)
    assert written.count(b"\n") == written.count(b"\r\n") == written.count(b"\r")
    assert list(servers_in(client, written.decode("utf-8-sig"))) == ["other", "corral"]
    assert backup_of(path).read_bytes() == original


@each_format
def test_a_symlinked_config_stays_a_link(corral, home, client):
    target = home / "dotfiles/config"
    target.parent.mkdir()
    target.write_text(OTHER_SERVER[client], encoding="utf-8")
    link = home / "link"
    link.symlink_to("dotfiles/config")
    corral.run("connect", client, "--file", link)

    assert link.is_symlink()
    assert entry_in(client, target) == expected_entry(corral, client)
    assert backup_of(link).read_text(encoding="utf-8") == OTHER_SERVER[client]


@each_format
@pytest.mark.parametrize("blank", ["", " \n\n"])
def test_an_empty_file_is_filled(corral, existing, client, blank):
    path = existing(client, blank)
    corral.run("connect", client)

    assert entry_in(client, path) == expected_entry(corral, client)


def test_json_keeps_its_comments_commas_and_indentation(corral, existing):
    before = '// mine\n{\n\t"servers": {\n\t\t/* off */\n\t\t"a": { "n": 1.50, }, // why\n'
    after = '\t},\n\t"inputs": [],\n}\n// end'
    path = existing("vscode", before + after)
    del corral.env["CORRAL_HOME"]
    run = corral.run("connect", "vscode")

    keys = ['"type": "stdio"', f'"command": "{corral.binary.resolve()}"', '"args": ["serve"]']
    added = '\t\t"corral": {\n' + "".join(f"\t\t\t{key},\n" for key in keys) + "\t\t},\n"
    assert path.read_text() == before + added + after
    assert run.stderr == ""


def test_json_that_is_only_a_comment_keeps_it(corral, existing):
    path = existing("vscode", "// later")
    corral.run("connect", "vscode")

    comment, rest = path.read_text().split("\n", 1)
    assert comment == "// later"
    assert servers_in("vscode", rest) == {"corral": expected_entry(corral, "vscode")}


def test_comments_that_the_client_cannot_read_are_kept_and_pointed_out(corral, existing):
    path = existing("claude-desktop", "// mine\n{}")
    run = corral.run("connect", "claude-desktop")

    assert path.read_text().startswith("// mine\n")
    assert "remove its comments" in run.stderr


def test_of_repeated_keys_the_one_that_clients_read_is_edited(corral, existing):
    path = existing("cursor", '{"mcpServers": {}, "mcpServers": {"other": {}}}')
    corral.run("connect", "cursor")

    assert list(servers_in("cursor", path.read_text())) == ["other", "corral"]


@pytest.mark.parametrize(
    "original",
    [
        "#:schema config.json",
        "model = 'o3'  # mine\n\n[mcp_servers.a]\ncommand = 'a'\n\n[tui]\n# theme = 'dark'\n",
        "mcp_servers.a.command = 'a'\n",
    ],
)
def test_toml_is_only_added_to(corral, existing, original):
    path = existing("codex", original)
    corral.run("connect", "codex")

    assert path.read_text().startswith(original)
    assert entry_in("codex", path) == expected_entry(corral, "codex")


def test_an_inline_table_of_servers_takes_the_entry(corral, existing):
    path = existing("codex", "mcp_servers = { a = { command = 'a' } }\n")
    corral.run("connect", "codex")

    expected = {"a": {"command": "a"}, "corral": expected_entry(corral, "codex")}
    assert servers_in("codex", path.read_text()) == expected


@pytest.mark.parametrize(
    ("client", "original"),
    [
        ("cursor", '{"mcpServers": {"corral": {"command": "old", "cwd": "/", "env": {"A": "1"}}}}'),
        ("codex", "[mcp_servers.corral]\ncommand = 'old'\ncwd = '/'\nenv = { A = '1' }\n"),
        ("codex", "[mcp_servers.corral]\ncwd = '/'\n[mcp_servers.corral.env]\nA = '1'\n"),
        ("codex", "[mcp_servers]\ncorral = { args = [1], cwd = '/', env.A = '1' }\n"),
        ("codex", "mcp_servers.corral.cwd = '/'\nmcp_servers.corral.env.A = '1'\n"),
    ],
)
def test_an_existing_entry_keeps_its_other_keys(corral, existing, client, original):
    path = existing(client, original)
    corral.run("connect", client)

    expected = expected_entry(corral, client) | {"cwd": "/"}
    expected["env"]["A"] = "1"
    assert entry_in(client, path) == expected


@pytest.mark.parametrize(
    ("client", "original"),
    [
        ("codex", '[mcp_servers.corral]\n# above\ncommand = "old" # beside\nargs = [ "serve" ]\n'),
        (
            "claude-desktop",
            '{"mcpServers": {"corral": {\n// above\n"command": "old", // beside\n'
            '"args": [ "serve" ]}}}',
        ),
    ],
)
def test_only_the_stale_value_is_replaced(corral, existing, client, original):
    path = existing(client, original)
    del corral.env["CORRAL_HOME"]
    corral.run("connect", client)

    assert path.read_text() == original.replace("old", str(corral.binary.resolve()))


@pytest.mark.parametrize(
    ("client", "original", "line", "problem"),
    [
        ("cursor", '{\n"a": 1\n"b": 2\n}', 2, "comma"),
        ("cursor", "{\n'a': 1}", 2, "quote"),
        ("cursor", "\n[]", 2, "the file must hold an object"),
        ("cursor", '{\n/*\n*/ "mcpServers": []}', 3, "`mcpServers` must hold an object"),
        ("cursor", '{"mcpServers": {\n"corral": null}}', 2, "`corral` must hold an object"),
        ("cursor", '{"mcpServers": {"corral": {\n"env": 1}}}', 2, "`env` must hold an object"),
        ("cursor", '{"mcpServers": {"corral": {\n"url": "x"}}}', 2, "a server with a URL"),
        ("codex", "a = 1\na = 2\n", 2, "duplicate key"),
        ("codex", "a = 1\n[[mcp_servers]]\n", 2, "`mcp_servers` must hold a table"),
        ("codex", "[mcp_servers]\ncorral = 1\n", 2, "`corral` must hold a table"),
        ("codex", "[mcp_servers.corral]\n\nenv = []\n", 3, "`env` must hold a table"),
        ("codex", "[mcp_servers.corral]\nurl = 'x'\n", 2, "a server with a URL"),
    ],
)
def test_a_faulty_config_is_left_alone(corral, home, existing, client, original, line, problem):
    path = existing(client, original)
    run = corral.run("connect", client, code=2)

    assert f"{path}:{line}: " in run.stderr
    assert problem in run.stderr
    assert "Fix that line" in run.stderr
    assert files_under(home) == {path: original.encode()}


def test_a_config_that_is_not_utf8_is_left_alone(corral, home, existing):
    path = existing("cursor", "{}".encode("utf-16"))
    run = corral.run("connect", "cursor", code=2)

    assert str(path) in run.stderr
    assert files_under(home) == {path: "{}".encode("utf-16")}


def test_a_full_disk_leaves_the_file_alone(corral, home, existing):
    path = existing("cursor", "{}")
    corral.start_after("trap '' XFSZ; ulimit -f 0")
    run = corral.run("connect", "cursor", code=2)

    assert str(path) in run.stderr
    assert files_under(home) == {path: b"{}"}


def test_an_unknown_client_is_answered_with_the_known_ones(corral):
    assert ", ".join(FILES) in corral.run("connect", "emacs", code=2).stderr
