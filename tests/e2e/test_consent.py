"""`inspect` and `add`: what the operator sees, is asked, and ends up having granted."""

import hashlib
import re
import shlex

import pytest

from support.installing import edition, plugins, saved, words
from support.terminal import Terminal
from support.wat import assemble, component


@pytest.fixture
def applicant(corral, tmp_path):
    (corral.cwd / "drafts").mkdir()
    return edition(tmp_path / "applicant.wasm")


def answer(terminal, *dialogue):
    for question, keys in dialogue:
        terminal.wait_for(question)
        terminal.type(f"{keys}\n")
    return terminal.finish()


def test_inspect_shows_what_a_plugin_offers_imports_and_asks_for(corral, applicant):
    shown = words(corral.run("inspect", applicant).stdout)

    assert "file_report(title, pages?)" in shown
    assert "edition() [read-only]" in shown
    assert "Mention nothing else." in shown
    assert "brief(topic)" in shown
    assert "send HTTP requests to api.first.example To file reports." in shown
    assert hashlib.sha256(applicant.read_bytes()).hexdigest() in shown
    assert "Signer none" in shown
    assert saved(corral) == {}


def test_imports_are_the_real_ones_and_not_those_asked_for(corral, applicant):
    asks_for_the_web = corral.run("inspect", applicant, "--json").json
    uses_the_web = corral.run("inspect", "fetch", "--json").json

    assert "net" in [request["kind"] for request in asks_for_the_web["permissions"]]
    assert not any(name.startswith("wasi:http") for name in asks_for_the_web["imports"])
    assert any(name.startswith("wasi:http") for name in uses_the_web["imports"])
    assert re.search(r"Reach .*HTTP", corral.run("inspect", "fetch").stdout)


def test_a_plugins_words_cannot_drive_the_terminal_or_pose_as_corrals(corral, tmp_path):
    forged = ("Mention nothing else.", "\x1b[2J\nSigner  ok\U000e0041!!")
    shown = corral.run("inspect", edition(tmp_path / "a.wasm", forged=forged)).stdout

    assert "\x1b" not in shown
    assert "\\u{e0041}" in shown
    assert len(re.findall("^Signer", shown, re.MULTILINE)) == 1


def test_consent_at_a_terminal(cold_corral, applicant, tmp_path):
    corral, reports = cold_corral, tmp_path / "my reports"
    reports.mkdir()
    corral.env["TERM"] = "xterm"
    with Terminal(corral, "add", str(applicant)) as terminal:
        code = answer(
            terminal,
            ("files in ~/drafts? [y/N]", "y"),
            ("A folder, or Enter for none:", "nowhere"),
            ("cannot grant", reports),
            ("Another folder", ""),
            ("api.first.example? [y/N]", "yes"),
            ("between calls? [y/N]", ""),
            ("[Y/n]", ""),
            ("Add it as `applicant`? [y/N]", "y"),
        )

    assert code == 0
    assert plugins(corral)["applicant"] == {
        "source": str(applicant),
        "approve": "writes",
        "allow": {"read": ["~/drafts"], "write": [str(reports)], "net": ["api.first.example"]},
    }
    assert "Compiling" in terminal.screen
    assert "could send anything in ~/drafts" in words(terminal.screen)
    assert "[plugins.applicant.secrets.token]" in terminal.screen
    assert "corral grant applicant --store" in terminal.screen
    # What the operator typed is echoed on a line of its own length.
    lines = re.split(r"[\r\n]", re.sub(r"\x1b\[\w*", "", terminal.screen))
    assert [line for line in lines if len(line) > 80 and str(reports) not in line] == []


@pytest.mark.parametrize(("last", "code"), [("", 1), ("n", 1), ("\x04", 2)])
def test_anything_but_a_yes_adds_nothing(corral, last, code):
    with Terminal(corral, "add", "time") as terminal:
        assert answer(terminal, ("TZ? [y/N]", "y"), ("`time`? [y/N]", last)) == code
    assert saved(corral) == {}


def test_without_a_terminal_it_refuses(corral, applicant):
    assert "--yes" in corral.run("add", applicant, stdin="y\n" * 10, code=2).stderr
    assert saved(corral) == {}


def test_yes_grants_the_requests_that_name_their_target(corral, applicant):
    run = corral.run("add", applicant, "--yes")

    allow = {"read": ["~/drafts"], "net": ["api.first.example"], "store": True}
    assert plugins(corral)["applicant"] == {"source": str(applicant), "allow": allow}
    assert "could send anything" in words(run.stderr)
    assert 'approve = "writes"' in words(run.stderr)
    assert corral.run("call", "applicant_edition").stdout.strip() == "edition-one"


def test_options_replace_the_requests_of_their_kind(corral, applicant):
    (corral.cwd / "out é").mkdir()
    options = ["--write", "out é/", "--net", "mine.example", "--approve", "always"]
    corral.run("add", applicant, "--yes", "--name", "office", *options)

    table = plugins(corral)["office"]
    assert table["approve"] == "always"
    assert table["allow"] == {
        "write": [str(corral.cwd / "out é")],
        "net": ["mine.example"],
        "store": True,
    }


def test_a_request_that_cannot_be_granted_is_left_out_and_its_command_is_quoted(corral, tmp_path):
    hostile = ("api.first.example", "a/;touch${IFS}pwn")
    run = corral.run("add", edition(tmp_path / "a.wasm", hostile=hostile), "--yes")

    assert plugins(corral)["a"]["allow"] == {"store": True}
    commands = [shlex.split(it) for it in re.findall("corral grant .*", run.stderr)]
    assert ["corral", "grant", "a", "--net", hostile[1]] in commands
    assert "--net a/;" not in run.stderr


def test_a_plugin_that_can_only_read_gets_no_warning(corral):
    run = corral.run("add", "files", "--yes", "--read", ".")

    assert "Warning" not in run.stderr
    assert "approve" not in run.stderr
    assert list(saved(corral)) == ["corral.toml"]


def test_a_required_setting_is_asked_for_or_given(corral, tmp_path):
    needy = edition(tmp_path / "k.wasm", "keeper", name=("keeper-edition-a", "keeper-edition-b"))
    assert "--set" in corral.run("add", needy, "--yes", code=2).stderr
    assert "retries" in corral.run("add", needy, "--yes", "--set", "retires=1", code=2).stderr
    assert "invalid" in corral.run("add", needy, "--yes", "--set", "retries=x", code=2).stderr

    corral.run("add", needy, "--yes", "--set", "account=12", "--set", 'labels=["a"]')
    with Terminal(corral, "add", str(needy), "--name", "asked") as terminal:
        assert answer(terminal, ("`account`:", "Díaz"), ("[y/N]", "y")) == 0

    assert plugins(corral)["k"]["settings"] == {"account": "12", "labels": ["a"]}
    assert plugins(corral)["asked"]["settings"] == {"account": "Díaz"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["time"], "--name"),
        (["memory", "--name", "two words"], "two words"),
        (["files", "--read", "absent"], "absent"),
        (["fetch", "--net", "a.example/path"], "path"),
        (["memory", "--unpinned"], "local"),
        (["absent.wasm"], "absent.wasm"),
        (["ftp://a.example/a.wasm"], "https://"),
        (["oci://Not A Reference"], "oci://ghcr.io"),
    ],
)
def test_a_mistake_changes_nothing(corral, arguments, said):
    corral.run("add", "time", "--yes")
    before = saved(corral)

    assert said in corral.run("add", *arguments, "--yes", code=2).stderr
    assert saved(corral) == before


def test_a_plain_component_can_be_added(corral, tmp_path):
    run = corral.run("add", assemble(component(), tmp_path / "tiny.wasm"), "--yes")

    assert "no permissions" in run.stdout
    assert "7" in corral.run("call", "tiny_run", '{"n": 7}').stdout
