"""`corral new` and `corral build`, in what is the same for every language."""

import subprocess

import pytest

from support import authoring
from support.results import structured
from support.waiting import wait_for_file, wait_until

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def author(tmp_path):
    """In a new project. It is in C, which builds fastest."""
    corral = authoring.author(tmp_path)
    corral.run("new", "--lang", "c", "mine")
    corral.cwd = tmp_path / "mine"
    return corral


def test_new_overwrites_nothing(corral):
    (corral.cwd / "notes").mkdir()
    (corral.cwd / "notes" / "tests.toml").write_text("mine")
    assert "not empty" in corral.run("new", "--lang", "c", "notes", code=2).stderr
    assert [file.read_text() for file in (corral.cwd / "notes").iterdir()] == ["mine"]


def test_new_refuses_a_name_that_clients_would(corral):
    assert "must start with a letter" in corral.run("new", "--lang", "c", "42", code=2).stderr
    assert not (corral.cwd / "42").exists()


def test_commands_say_what_to_do_first(corral):
    assert "corral new" in corral.run("build", code=2).stderr
    corral.run("new", "--lang", "c", "mine")
    assert "corral build" in corral.run("check", "mine", code=2).stderr


@pytest.mark.parametrize(
    ("language", "remedy"),
    [
        ("rust", "rustup.rs"),
        ("python", "python3-venv"),
        ("js", "nodejs.org"),
        ("c", "python3-venv"),
        ("go", "go.dev"),
    ],
)
def test_a_missing_tool_is_named_with_its_remedy(cold_corral, language, remedy):
    cold_corral.run("new", "--lang", language, "mine")
    cold_corral.env["PATH"] = str(cold_corral.cwd)
    assert remedy in cold_corral.run("build", "mine", code=2).stderr


def test_a_failed_build_keeps_the_last_component(author):
    author.run("build")
    before = (author.cwd / "mine.wasm").read_bytes()
    (author.cwd / "broken.c").write_text("this is no C")
    assert "broken.c" in author.run("build", code=1).stderr
    assert (author.cwd / "mine.wasm").read_bytes() == before


def test_watch_pairs_with_a_running_server(corral, tmp_path):
    author = authoring.author(tmp_path)
    author.run("new", "--lang", "rust", "mine")
    project = tmp_path / "mine"
    # The first build of a Rust project can take minutes.
    author.run("build", "mine")
    (project / "mine.wasm").unlink()
    command = [author.binary, "build", "--watch"]
    with subprocess.Popen(command, env=author.env, cwd=project) as watcher:
        try:
            wait_for_file(project / "mine.wasm")
            client = corral.serve(project / "mine.wasm")
            assert structured(client.call("mine_count_words", text="a b")) == {"words": 2}
            source = project / "src" / "lib.rs"
            source.write_text(source.read_text().replace("count_words", "tally_words"))
            client.notification("notifications/tools/list_changed")
            wait_until(lambda: "mine_tally_words" in client.tools(), "the edit never arrived")
        finally:
            watcher.kill()
