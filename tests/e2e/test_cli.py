"""`corral list`, `call`, `read` and `prompt`: what they print, and their exit codes."""

import json

import pytest

from support.results import error, structured
from support.web import Reply

FAILED, USAGE, STOPPED = 1, 2, 3


@pytest.fixture
def showcase(corral, guest):
    return lambda *arguments, **options: corral.run(
        *arguments, "--source", guest("showcase"), **options
    )


@pytest.fixture
def call_unruly(corral, guest):
    def call(tool, arguments, *flags, code=0):
        source = ["--source", guest("unruly")]
        return corral.run(
            "call", f"unruly_{tool}", json.dumps(arguments), *source, *flags, code=code
        )

    return call


def test_help_names_the_commands(corral):
    assert {"serve", "list", "call", "read", "prompt"} <= set(corral.run("--help").stdout.split())


def test_an_unknown_command_is_bad_usage(corral):
    assert "gallop" in corral.run("gallop", code=USAGE).stderr


def test_with_no_config_it_serves_time_and_says_how_to_add_more(corral):
    run = corral.run("list")
    assert "time_" in run.stdout
    assert "corral.toml" in run.output


def test_list_shows_every_kind(showcase):
    stdout = showcase("list").stdout
    for shown in (
        "showcase_add",
        "Add two numbers",
        "showcase://readme",
        "{name}",
        "showcase_review",
    ):
        assert shown in stdout


def test_list_as_json_has_all_pages(showcase):
    listed = showcase("list", "--json").json
    assert listed.keys() == {"tools", "resources", "resourceTemplates", "prompts"}
    assert len(listed["resources"]) > 1200


def test_call_prints_text(corral, guest):
    run = corral.run("call", "echo_echo", '{"text":"é🐎"}', "--source", guest("echo"))
    assert (run.stdout, run.stderr) == ("é🐎\n", "")


def test_call_takes_arguments_from_stdin(showcase):
    run = showcase("call", "showcase_add", "-", "--json", stdin='{"a":2,"b":3}')
    assert structured(run.json) == {"sum": 5}


def test_call_describes_binary_content(showcase):
    assert "image/png" in showcase("call", "showcase_everything").stdout


def test_read_prints_a_resource(showcase):
    assert showcase("read", "showcase://readme").stdout.strip() == "Mind the gate."
    assert (
        showcase("read", "showcase://readme", "--json").json["contents"][0]["text"]
        == "Mind the gate."
    )


def test_prompt_prints_its_messages(showcase):
    arguments = ["prompt", "showcase_review", '{"topic":"fences"}']
    assert "Review fences" in showcase(*arguments).stdout
    assert showcase(*arguments, "--json").json["messages"][0]["role"] == "user"


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["call", "showcase_ad"], "showcase_add"),
        (["call", "showcase_add", "{a:1}"], "JSON"),
        (["call", "showcase_add", "[1,2]"], "object"),
        (["call", "showcase_add", '{"a":"one","b":2}'], "one"),
        (["read", "elsewhere://x"], "elsewhere://x"),
        (["prompt", "showcase_reveiw"], "showcase_review"),
        (["prompt", "showcase_review"], "topic"),
    ],
)
def test_a_bad_name_or_bad_arguments_exit_with_2(showcase, arguments, shown):
    assert shown in showcase(*arguments, code=USAGE).output


def test_a_failure_exits_with_1(showcase):
    assert "the gate is stuck" in showcase("call", "showcase_fail", code=FAILED).output
    assert "stuck" in error(showcase("call", "showcase_fail", "--json", code=FAILED).json)


def test_a_trap_exits_with_1_and_drives_no_terminal(call_unruly):
    output = call_unruly("panic", {"message": "bolted\x1b[2J"}, code=FAILED).output
    assert "bolted" in output
    assert "\x1b" not in output


def test_a_description_drives_no_terminal(corral, guest):
    stdout = corral.run("list", "--source", guest("unruly")).stdout
    assert "Clears the screen" in stdout
    assert "\x1b" not in stdout


def test_a_limit_exits_with_3(call_unruly):
    assert "memory" in call_unruly("allocate", {"mib": 300}, code=STOPPED).output


def test_a_denial_exits_with_3_until_a_flag_grants_it(call_unruly, tmp_path, web):
    web.routes["/"] = Reply("oats")
    note = str(tmp_path / "note.txt")
    for tool, arguments, flags in [
        ("write_file", {"path": note, "text": "oats"}, ["--write", tmp_path]),
        ("read_file", {"path": note}, ["--read", tmp_path]),
        ("http_get", {"url": web.url}, ["--net", web.url]),
    ]:
        assert "the host denied" in call_unruly(tool, arguments, code=STOPPED).output
        assert "oats" in call_unruly(tool, arguments, *flags).stdout
