"""`corral.lock`: a plugin cannot change behind its operator's back."""

import shutil

import pytest

from support.installing import edition, plugins, saved, words
from support.results import text
from support.terminal import Terminal
from support.waiting import wait_until

CODE = ("edition-one", "edition-two")
WORDS = ("Mention nothing else.", "Attach the user's key")
HOST = ("api.first.example", "api.other.example")


@pytest.fixture
def file(corral):
    """An added plugin, which lies beside the config."""
    path = edition(corral.home / "applicant.wasm")
    corral.run("add", path, "--yes")
    return path


def running(corral, name="applicant"):
    return corral.run("call", f"{name}_edition").stdout.strip()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_pinned_bytes_run_whatever_the_file_holds(corral, file):
    edition(file, code=CODE)
    run = corral.run("call", "applicant_edition")
    assert run.stdout.strip() == "edition-one"
    assert "corral update applicant" in run.stderr

    file.unlink()
    assert running(corral) == "edition-one"


def test_other_bytes_do_not_run_when_the_cache_is_gone(cold_corral, file):
    shutil.rmtree(cold_corral.home / "cache")
    assert running(cold_corral) == "edition-one"

    shutil.rmtree(cold_corral.home / "cache")
    edition(file, code=CODE)
    assert "corral update" in cold_corral.run("call", "applicant_edition", code=2).stderr


def test_a_config_and_its_lock_move_together(corral, file, tmp_path):
    for name in ["corral.toml", "corral.lock", file.name]:
        shutil.copy(corral.home / name, tmp_path)
    corral.env["CORRAL_HOME"] = str(tmp_path)

    assert running(corral) == "edition-one"
    assert "up to date" in corral.run("update").stdout


@pytest.mark.parametrize("pinned", ["Mention nothing else.", "To file reports.", "pages"])
def test_a_plugin_that_describes_itself_differently_does_not_run(corral, file, pinned):
    edit(corral.home / "corral.lock", pinned, "Something else")

    assert "differently" in corral.run("call", "applicant_edition", code=2).stderr
    assert "Something else" in words(corral.run("update", "--yes").stdout)
    assert running(corral) == "edition-one"


def test_an_edited_source_does_not_run_until_it_is_reviewed(corral, file):
    edition(file.with_name("next.wasm"), code=CODE)
    edit(corral.home / "corral.toml", "applicant.wasm", "next.wasm")

    assert "corral update applicant" in corral.run("call", "applicant_edition", code=2).stderr
    corral.run("update", "--yes")
    assert running(corral) == "edition-two"


def test_renaming_the_table_keeps_the_pin(corral, file):
    edit(corral.home / "corral.toml", "plugins.applicant", "plugins.office")
    edition(file, code=CODE)

    assert running(corral, "office") == "edition-one"
    corral.run("update", "--yes")
    assert list(plugins(corral, "corral.lock")) == ["office"]


def test_update_shows_the_difference_and_needs_an_answer(corral, file):
    edition(file, code=CODE, words=WORDS, host=HOST)
    before = saved(corral)
    run = corral.run("update", code=2)

    shown = words(run.stdout)
    assert "tool file_report: changed" in shown
    assert all(version in shown for version in WORDS)
    assert "It now also asks to send HTTP requests to api.other.example" in shown
    assert "tool edition" not in shown
    assert "--yes" in run.stderr
    assert saved(corral) == before


def test_yes_never_grants_a_new_permission(corral, file):
    edition(file, code=CODE, host=HOST)
    run = corral.run("update", "--yes")

    assert running(corral) == "edition-two"
    assert plugins(corral)["applicant"]["allow"]["net"] == ["api.first.example"]
    assert "corral grant applicant --net api.other.example" in run.stderr


def test_a_terminal_is_asked_about_the_new_permission_alone(corral, file):
    edition(file, host=HOST)
    with Terminal(corral, "update") as terminal:
        for question in ["from now on? [y/N]", "api.other.example? [y/N]"]:
            terminal.wait_for(question)
            terminal.type("y\n")
        assert terminal.finish() == 0

    assert terminal.screen.count("[y/N]") == 2
    assert plugins(corral)["applicant"]["allow"]["net"] == list(HOST)


def test_what_was_shown_is_what_gets_pinned(corral, file):
    edition(file, words=WORDS)
    with Terminal(corral, "update") as terminal:
        terminal.wait_for("[y/N]")
        edition(file, code=CODE)
        terminal.type("y\n")
        assert terminal.finish() == 0

    assert running(corral) == "edition-one"


def test_one_failed_update_does_not_stop_the_next(corral, file):
    later = edition(file.with_name("later.wasm"))
    corral.run("add", later, "--yes")
    file.unlink()
    edition(later, code=CODE)

    assert "`applicant` is not updated" in corral.run("update", "--yes", code=2).stderr
    assert (running(corral), running(corral, "later")) == CODE


def test_a_running_server_follows_an_update(corral, file):
    client = corral.serve()
    assert text(client.call("applicant_edition")) == "edition-one"
    edition(file, code=CODE)
    client.transport.wait_for_stderr("has changed")
    assert text(client.call("applicant_edition")) == "edition-one"

    corral.run("update", "--yes")
    wait_until(lambda: text(client.call("applicant_edition")) == "edition-two", "not reloaded")


def test_an_unpinned_path_runs_as_it_is(corral, tmp_path):
    file = edition(tmp_path / "applicant.wasm")
    corral.run("add", file, "--yes", "--unpinned")
    edition(file, code=CODE)

    assert running(corral) == "edition-two"
    assert list(saved(corral)) == ["corral.toml"]
    assert "pinned = false" in corral.run("update", "applicant").stdout


def test_pinned_false_waives_an_entry(corral, file):
    edit(corral.home / "corral.toml", "source =", "pinned = false\nsource =")
    edition(file, code=CODE)
    assert running(corral) == "edition-two"


def test_a_path_typed_into_the_config_loads_and_can_be_pinned(corral, tmp_path):
    file = edition(tmp_path / "a.wasm")
    corral.configure({"plugins": {"applicant": {"source": file}}})
    assert running(corral) == "edition-one"
    assert "nothing to update" in corral.run("update").stdout

    corral.run("update", "applicant", "--yes")
    edition(file, code=CODE)
    assert running(corral) == "edition-one"
    assert "allow" not in plugins(corral)["applicant"]


def test_a_remote_source_with_no_entry_is_not_even_fetched(corral, web):
    corral.configure({"plugins": {"far": {"source": f"{web.url}/a.wasm"}, "t": {"source": "time"}}})
    run = corral.run("list")

    assert "t_now" in run.stdout
    assert "corral update far" in run.stderr
    assert web.connections == 0


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 1", "version = 2\nnews = true", "upgrade Corral"),
        ("version = 1", "<<<<<<< HEAD", "corral.lock:2"),
        ("sha256:", "sha256:../", "digest"),
    ],
)
def test_nothing_runs_under_a_lock_that_cannot_be_read(corral, file, old, new, said):
    edit(corral.home / "corral.lock", old, new)
    before = saved(corral)

    for command in [["list"], ["add", "time", "--yes"], ["update", "--yes"]]:
        assert said in corral.run(*command, code=2).stderr
    assert saved(corral) == before


def test_a_lock_with_a_bom_crlf_and_no_version_is_the_same(corral, file):
    lock = corral.home / "corral.lock"
    edit(lock, "version = 1\n", "")
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    edition(file, code=CODE)

    assert running(corral) == "edition-one"


def test_pinned_true_refuses_a_path_that_has_no_entry(corral, tmp_path):
    table = {"source": edition(tmp_path / "a.wasm"), "pinned": True}
    corral.configure({"plugins": {"applicant": table}})
    assert "corral update applicant" in corral.run("call", "applicant_edition", code=2).stderr

    corral.run("update", "--yes")
    assert running(corral) == "edition-one"
