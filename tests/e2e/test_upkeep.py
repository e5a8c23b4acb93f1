"""`doctor`, `cache`, `completions` and `schema`."""

import re
import shlex
import subprocess
import tomllib

import jsonschema
import pytest

from support.installing import edition, words
from support.paths import REPO
from support.wasm import variant
from support.wat import assemble, component


def test_doctor_passes_a_sound_set_up(corral):
    assert "corral add" in corral.run("doctor").stdout
    corral.run("add", "files", "--yes", "--read", ".")
    assert corral.run("doctor").stdout.endswith("errors: 0, warnings: 0\n")


def test_doctor_reports_every_fault_at_once(corral, tmp_path):
    secret = {"env": "ABSENT_TOKEN", "host": "a.example", "header": "Authorization"}
    allow = {"read": [tmp_path / "gone"], "write": [tmp_path / "lost"]}
    tables = {
        "files": {"source": "files", "allow": allow, "secrets": {"token": secret}},
        "far": {"source": "oci://registry.example/far:1"},
        "time": {"source": "time", "tools": ["nwo"]},
    }
    corral.configure({"plugins": tables})
    shown = words(corral.run("doctor", code=1).stdout)

    for finding in ["gone", "lost", "ABSENT_TOKEN", "corral update far", "nwo"]:
        assert finding in shown
    assert shown.endswith("errors: 4, warnings: 1")


def test_doctors_fixes_work(corral, tmp_path):
    changed, typed = edition(tmp_path / "a.wasm"), edition(tmp_path / "b.wasm")
    corral.configure({"plugins": {"b": {"source": typed}}})
    corral.run("add", changed, "--yes", "--net", "unasked.example", "--env", "HOME")
    variant(changed, changed)

    fixes = re.findall("fix: corral (.*)", corral.run("doctor").stdout)
    assert sorted(fixes) == [
        "revoke a --env HOME",
        "revoke a --net unasked.example",
        "update a",
        "update b",
    ]
    for fix in fixes:
        corral.run(*shlex.split(fix), *(["--yes"] if fix.startswith("update") else []))
    assert corral.run("doctor").stdout.endswith("errors: 0, warnings: 0\n")


def test_doctor_names_the_line_of_a_broken_config(corral):
    corral.configure('[plugins.time]\nsorce = "time"\n')
    assert "`source`" in corral.run("doctor", code=1).stdout


def test_doctor_finds_a_large_cache_and_pruning_frees_it(cold_corral):
    old = cold_corral.home / "cache/code-0123/of-an-older-corral.cwasm"
    old.parent.mkdir(parents=True)
    with old.open("wb") as sparse:
        sparse.truncate(1 << 30)

    assert "fix: corral cache prune" in cold_corral.run("doctor").stdout
    assert "1.0 GiB" in words(cold_corral.run("cache").stdout)
    cold_corral.run("cache", "prune")
    assert not old.exists()


def test_pruning_keeps_what_any_config_has_pinned(cold_corral, tmp_path):
    corral, cache = cold_corral, cold_corral.home / "cache"
    tiny = assemble(component(), tmp_path / "tiny.wasm")
    mine, theirs, unused = (variant(tiny, tmp_path / f"{it}.wasm") for it in ["a", "b", "c"])
    other = ["--config", tmp_path / "project/corral.toml"]
    corral.run("add", mine, "--yes")
    corral.run("add", theirs, "--yes", *other)
    corral.run("inspect", unused)
    (cache / "tools/python").mkdir(parents=True)
    for file in [mine, theirs, unused]:
        file.unlink()

    corral.run("cache", "prune")
    assert len(list(cache.glob("blobs/*"))) == len(list(cache.glob("code-*/*"))) == 2
    assert (cache / "tools/python").exists()
    corral.run("cache", "prune", "--all")
    assert not (cache / "tools").exists()
    corral.run("call", "a_run", '{"n": 1}')
    corral.run("call", "b_run", '{"n": 1}', *other)


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell", "elvish"])
def test_completions_cover_the_commands(corral, shell):
    script = corral.run("completions", shell).stdout
    assert "doctor" in script
    assert "__compile" not in script


def test_bash_completes_a_command(corral):
    typed = 'COMP_WORDS=(corral re); COMP_CWORD=1; _corral corral re corral; echo "${COMPREPLY[@]}"'
    script = corral.run("completions", "bash").stdout + typed
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True)
    assert sorted(done.stdout.split()) == ["read", "remove", "revoke"]


def test_the_schema_accepts_the_documented_configs(corral):
    validator = jsonschema.Draft7Validator(corral.run("schema").json)
    validator.check_schema(validator.schema)
    pages = [REPO / "README.md", *(REPO / "docs").glob("*.md")]
    found = [re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL) for page in pages]
    configs = [tomllib.loads(it) for page in found for it in page if "[package]" not in it]

    assert len(configs) >= 5
    for config in configs:
        for plugin in config.get("plugins", {}).values():
            plugin.setdefault("source", "time")
        validator.validate(config)


@pytest.mark.parametrize(
    "table",
    [{"alow": {}}, {"approve": "often"}, {"allow": {"read": "/"}}, {"limits": {"timeout": 5}}],
)
def test_the_schema_refuses_what_corral_does(corral, table):
    config = {"plugins": {"time": {"source": "time", **table}}}
    corral.configure(config)

    corral.run("list", code=2)
    assert not jsonschema.Draft7Validator(corral.run("schema").json).is_valid(config)


def test_a_plugin_with_only_hidden_tools_says_which_grant_it_lacks(corral):
    corral.run("add", "fetch", "--yes")
    corral.run("add", "time", "--yes")
    assert "fix: corral grant fetch --net HOST" in corral.run("doctor").stdout
    assert "plugin `fetch` has a `net` grant" in corral.run("call", "fetch_url", code=2).stderr
    assert "Available: time_" in corral.run("call", "fetch_nothing", code=2).stderr


def test_adding_a_plugin_twice_points_to_grant(corral):
    corral.run("add", "files", "--yes", "--read", ".")
    assert "corral grant files" in corral.run("add", "files", "--yes", "--read", "/", code=2).stderr
