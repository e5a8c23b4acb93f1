"""Inside a grant: credentials are hidden, and what others run or Corral owns is protected."""

import shutil

import pytest
import trustme

from support.results import text
from support.trees import plant, snapshot

CREDENTIALS = [
    *(".env", ".env.local", "app/.envrc", ".ssh/config", ".aws/credentials", ".gnupg/pubring.kbx"),
    *(".netrc", ".npmrc", ".pypirc", ".git-credentials", ".git/config", "vendor/lib/.git/config"),
    *("id_rsa", "keys/id_ed25519", "server.pem", "tls/server.key"),
]
RUN_BY_OTHERS = [
    *(".git/HEAD", ".git/hooks/pre-commit", ".husky/pre-push", ".github/workflows/ci.yml"),
    *(".vscode/tasks.json", ".claude/settings.json", ".cursor/mcp.json", "app/.mcp.json"),
    *(".bashrc", ".profile", ".zshrc", ".config/fish/config.fish"),
]


@pytest.fixture
def root(tmp_path):
    plant(tmp_path, "note")
    return tmp_path


def assert_unchangeable(plugin, path, spare):
    """Tries each way to change `path`. The plugin may write to `spare`."""
    for do in ("write", "append", "truncate", "set_times", "remove"):
        plugin.denied(do, path=path)
    plugin.denied("rename", path=path, to=spare)
    plugin.denied("rename", path=spare, to=path)


def test_credentials_are_hidden(probe, root):
    plant(root, *CREDENTIALS)
    before = snapshot(root)
    plugin = probe(allow={"write": [root]})
    for name in CREDENTIALS:
        for do in ("read", "stat"):
            assert f"{root / name}, which is hidden" in plugin.denied(do, path=root / name)
        assert_unchangeable(plugin, root / name, root / "note")
    assert snapshot(root) == before


def test_a_listing_leaves_credentials_out(probe, root):
    plant(root, *CREDENTIALS, ".git/HEAD")
    plugin = probe(allow={"read": [root]})
    assert plugin.ok("list", path=root) == ".git app keys note tls vendor"
    assert plugin.ok("list", path=root / ".git") == "HEAD"
    plugin.denied("list", path=root / ".ssh")


def test_a_denial_does_not_show_whether_a_credential_exists(probe, root):
    plugin = probe(allow={"read": [root]})
    absent = plugin.fails("stat", path=root / ".ssh" / "config")
    plant(root, ".ssh/config")
    assert plugin.fails("stat", path=root / ".ssh" / "config") == absent


@pytest.mark.parametrize("name", [".env", ".ssh/config", ".git/config", "tls/server.key"])
def test_the_line_in_the_log_shows_one_credential(probe, root, name):
    plant(root, *CREDENTIALS, ".ssh/id_rsa")
    plugin = probe(allow={"read": [root]})
    plugin.denied("read", path=root / name)

    plugin = plugin.as_advised()
    assert plugin.ok("read", path=root / name) == "hay"
    plugin.denied("read", path=root / ".ssh" / "id_rsa")


def test_links_do_not_uncover_a_credential(probe, root):
    plant(root, ".env", ".ssh/config", ".git/config", "store/credentials")
    links = {"env": ".env", "chain": "env", "keys": root / ".ssh", "repo": ".git", ".aws": "store"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    plugin = probe(allow={"read": [root]})
    for way in ("env", "chain", "keys/config", "repo/config", ".aws/credentials", "store/../.env"):
        assert "hidden" in plugin.denied("read", path=f"{root}/{way}")
    plugin.denied("list", path=root / "keys")
    assert plugin.ok("list", path=root / "repo") == ""


def test_letter_case_changes_no_rule(probe, root):
    # Where the disk ignores case, these are the very files. Elsewhere they stand in for them.
    hidden, protected = [".ENV", ".Ssh/config", ".GIT/Config", "ID_RSA"], [".GIT/hooks", ".BashRC"]
    plant(root, *hidden, *protected)
    plugin = probe(allow={"write": [root]})
    for name in hidden:
        plugin.denied("read", path=root / name)
    for name in protected:
        plugin.denied("write", path=root / name)


def test_renaming_a_parent_uncovers_nothing(probe, root):
    plant(root, "app/.env", ".git/config", ".docker/config.json", ".ssh/config", "vault/a.json")
    plugin = probe(allow={"write": [root], "hide": ["vault/*.json"]})
    for parent in (".git", ".docker", ".ssh", "vault"):
        plugin.denied("rename", path=root / parent, to=root / "plain")

    plugin.ok("rename", path=root / "app", to=root / "plain")
    plugin.denied("read", path=root / "plain" / ".env")


def test_hide_adds_to_the_list_and_unhide_takes_from_it(probe, root):
    plant(root, "a/vault/key.json", "a/vault/readme", ".env", ".env.example")
    plugin = probe(allow={"read": [root], "hide": ["vault/*.json"], "unhide": [".env.example"]})
    assert plugin.ok("list", path=root) == ".env.example a note"
    assert plugin.ok("list", path=root / "a" / "vault") == "readme"
    assert plugin.ok("read", path=root / ".env.example") == "hay"
    plugin.denied("read", path=root / ".env")
    plugin.denied("read", path=root / "a" / "vault" / "key.json")
    assert probe(allow={"read": [root]}).ok("read", path=root / "a" / "vault" / "key.json") == "hay"


def test_what_other_programs_run_is_read_but_not_written(probe, root):
    plant(root, *RUN_BY_OTHERS, ".github/README.md")
    before = snapshot(root)
    plugin = probe(allow={"write": [root]})
    for name in RUN_BY_OTHERS:
        assert plugin.ok("read", path=root / name) == "hay"
        assert "other programs run" in plugin.denied("set_times_of_open", path=root / name)
        assert_unchangeable(plugin, root / name, root / "note")
    assert snapshot(root) == before
    plugin.ok("write", path=root / ".github" / "README.md")


def test_what_other_programs_run_is_not_created(probe, root):
    plant(root, "staged/workflows/ci.yml", "staged/hooks/pre-commit")
    before = snapshot(root)
    plugin = probe(allow={"write": [root]})
    plugin.denied("write", path=root / ".mcp.json")
    # A file of this name can point git at any folder.
    plugin.denied("write", path=root / ".git")
    plugin.denied("make_folder", path=root / ".vscode")
    for name in (".github", ".git", ".GitHub"):
        plugin.denied("rename", path=root / "staged", to=root / name)
    assert snapshot(root) == before


def test_links_and_renames_do_not_lift_protection(probe, root):
    plant(root, ".git/hooks/pre-commit", ".github/workflows/ci.yml", "settings/tasks.json")
    links = {"hooks": ".git/hooks", "dangling": ".bashrc", ".vscode": "settings"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    before = snapshot(root)
    plugin = probe(allow={"write": [root]})
    for way in ("hooks/pre-commit", "hooks/new", "dangling", ".vscode/tasks.json"):
        plugin.denied("write", path=root / way)
    plugin.denied("rename", path=root / ".github", to=root / "plain")
    assert snapshot(root) == before


@pytest.mark.parametrize("name", [".bashrc", ".github/workflows/ci.yml", ".git/hooks/pre-commit"])
def test_the_line_in_the_log_unprotects_one_file(probe, root, name):
    plant(root, *RUN_BY_OTHERS)
    plugin = probe(allow={"write": [root]})
    assert str(root / name) in plugin.denied("write", path=root / name)

    plugin = plugin.as_advised()
    plugin.ok("write", path=root / name)
    assert (root / name).read_text() == "changed"
    plugin.denied("write", path=root / ".git" / "HEAD")


@pytest.fixture
def wide_open(corral, root, shared_cache):
    """A grant on `root` that lifts every rule it can. Corral's home is `root/apps/corral`."""
    corral.home = root / "apps" / "corral"
    corral.home.mkdir(parents=True)
    (corral.home / "cache").symlink_to(shared_cache)
    corral.env["CORRAL_HOME"] = str(corral.home)
    return {"write": [root], "unhide": ["*"], "unprotect": ["*"]}


def test_corrals_own_files_are_out_of_reach(corral, probe, root, wide_open):
    plant(root, "apps/corral/audit.jsonl", ".env")
    (corral.home / "corral.lock").write_text("version = 1")
    (root / "apps" / "token").write_text("open sesame")
    (root / "link").symlink_to("apps/corral")
    secrets = {"token": {"file": root / "apps" / "token", "host": "localhost", "header": "X-Key"}}
    plugin = probe(allow=wide_open, secrets=secrets)
    assert plugin.ok("read", path=root / ".env") == "hay"

    names = ("corral.toml", "corral.lock", "audit.jsonl", "state.db", "cache")
    own = [corral.home / name for name in names]
    for path in (*own, root / "apps" / "token", root / "link" / "corral.toml"):
        assert "Corral itself" in plugin.denied("read", path=path)
        assert_unchangeable(plugin, path, root / "note")
    assert plugin.ok("list", path=root / "apps") == ""
    plugin.denied("rename", path=root / "apps", to=root / "moved")
    assert plugin.advice() == []


def test_a_grant_on_the_cache_itself_reaches_nothing(probe, shared_cache, wide_open):
    plugin = probe(allow={**wide_open, "write": [shared_cache]})
    plugin.denied("list", path=shared_cache)
    plugin.denied("write", path=shared_cache / "planted")
    plugin.denied("read", path=next(shared_cache.rglob("*.cwasm")))


def test_a_named_config_and_its_lock_are_out_of_reach(corral, probe, root, wide_open):
    config = root / "team.toml"
    config.symlink_to(corral.home / "corral.toml")
    corral.env["CORRAL_CONFIG"] = str(config)
    plugin = probe(allow=wide_open)
    for path in (config, root / "corral.lock"):
        assert "Corral itself" in plugin.denied("read", path=path)
        assert_unchangeable(plugin, path, root / "note")
    plugin.ok("write", path=root / "other.toml")


def test_no_code_or_authority_that_corral_trusts_is_writable(corral, probe, guest, root, wide_open):
    code = root / "code"
    code.mkdir()
    for name in ("prober", "echo"):
        shutil.copy(guest(name), code)
    corral.binary = shutil.copy(corral.binary, code / "corral")
    trustme.CA().cert_pem.write_to_path(code / "ca.crt")
    (root / "current").symlink_to("code")
    others = {"echo": root / "current" / "echo.wasm", "later": code / "later.wasm"}
    top = {"ca_files": [code / "ca.crt"], "plugins": {k: {"source": v} for k, v in others.items()}}
    before = snapshot(code)
    plugin = probe(top, source=code / "prober.wasm", allow=wide_open)

    for name in ("prober.wasm", "echo.wasm", "later.wasm", "ca.crt", "corral"):
        assert_unchangeable(plugin, code / name, root / "note")
    plugin.denied("rename", path=code, to=root / "moved")
    plugin.denied("remove", path=root / "current")

    assert snapshot(code) == before
    assert text(plugin.client.call("echo_echo", text="hi")) == "hi"
    plugin.ok("write", path=code / "unused.wasm")
    assert plugin.advice() == []
