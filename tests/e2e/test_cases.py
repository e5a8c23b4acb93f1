"""`corral test`, on a component that is already built."""

import re
import shutil

import pytest

from support import authoring
from support.paths import REPO


@pytest.fixture
def run_cases(corral):
    def run(cases, *options, code=0, component=None):
        shutil.copy(component or authoring.behaviour("rust"), corral.cwd / "mine.wasm")
        (corral.cwd / "plugin.toml").write_text('name = "mine"\nlang = "rust"\n')
        (corral.cwd / "tests.toml").write_text(cases, encoding="utf-8")
        return corral.run("test", "--no-build", *options, code=code).output

    return run


def case(keys, name="it"):
    return f'[[case]]\nname = "{name}"\n{keys}\n'


ECHO = 'tool = "echo"\narguments = { text = "é" }\n'
WRITE = 'tool = "write_file"\narguments = { path = "/work/a.txt", text = "new" }\n'
READ = 'tool = "read_file"\narguments = { path = "/work/d/a.txt" }\nfiles = { "d/a.txt" = "old" }\n'
REPEAT = 'tool = "repeat"\narguments = { text = "a" }\n'
GET = 'tool = "http"\narguments = { url = "https://api.test/x?b=2&a=1" }\n'
POST = 'tool = "http"\narguments = { url = "https://api.test/x", body = "the data" }\n'
POSTED = 'http = [{{ method = "POST", url = "https://api.test/x", request_contains = "{}" }}]'
ANSWER = 'answers.who = { action = "accept", content = { name = "Zoë" } }\n'

PASSING = [
    ECHO + 'expect = { text = "é", contains = "é" }',
    REPEAT + "expect.structured = { times = 2.0 }",
    READ + 'expect.text = "old"',
    READ + 'folder = "none"\nexpect.error = "the host denied reading"',
    WRITE + 'expect.files = { "a.txt" = "new" }',
    WRITE + 'folder = "read"\nexpect.error = "for reading only"',
    GET + 'http = [{ url = "https://api.test/x", status = 418 }]\nexpect.contains = "418"',
    GET + 'http = [{ url = "https://api.test/x?a=1&b=2", body = "ok" }]\nexpect.text = "200 ok"',
    POST + POSTED.format("data"),
    'tool = "greet"\n' + ANSWER + 'expect.text = "Hello, Zoë!"',
    'tool = "surroundings"\nsettings = { greeting = "yo" }\nexpect.contains = " yo"',
    'tool = "store_put"\narguments = { key = "k", value = "v" }',
    'tool = "store_get"\narguments = { key = "k" }\nexpect.text = "v"',
    'read = "behaviour://notes/x"\nexpect.text = "note x"',
    'prompt = "review"\narguments = { topic = "x" }\nexpect.text = "Review x"',
]


def test_cases_that_pass_show_their_fuel_and_memory(run_cases):
    report = run_cases("".join(map(case, PASSING)))
    assert f"{len(PASSING)} passed, 0 failed" in report
    used = re.findall(r"^ok +it +fuel +([1-9]\d*) +memory +([1-9][\d.]*) MiB$", report, re.M)
    assert len(used) == len(PASSING)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        (ECHO + 'expect.text = "e"', 'expected the text "e"'),
        (ECHO + 'expect.contains = "x"', 'expected text with "x"'),
        (ECHO + 'expect.error = "x"', 'but got the result "é"'),
        (REPEAT + "expect.structured = { times = 3 }", '{"times":3}'),
        (WRITE + 'expect.files = { "a.txt" = "other" }', 'expected in a.txt "other"'),
        ('tool = "fail"\narguments = { message = "oops" }', "it failed: oops"),
        ('tool = "greet"', 'the question "who"'),
        ('tool = "ecoh"', "Did you mean `echo`?"),
        (GET, "GET https://api.test/x?b=2&a=1, for which the case has no reply"),
        (GET + 'http = [{ url = "https://api.test/x?a=2" }]', "has no reply"),
        (POST + POSTED.format("other"), "has no reply"),
    ],
)
def test_a_case_that_fails_says_why(run_cases, keys, why):
    report = run_cases(case(keys) + case(ECHO), code=1)
    assert why in report
    assert "1 passed, 1 failed" in report


def test_no_request_leaves_the_machine(run_cases, web):
    run_cases(case(f'tool = "http"\narguments = {{ url = "{web.url}/" }}'), code=1)
    assert web.connections == 0


def test_each_run_has_a_new_store(run_cases):
    append = 'tool = "store_append"\narguments = { key = "k", value = "v" }\nexpect.text = "v"'
    for _ in range(2):
        assert "1 passed" in run_cases(case(append))


def test_limits_and_the_choice_of_cases(run_cases):
    cases = (
        "limits = { fuel = 1_000_000 }\n" + case('tool = "spin"', "loops") + case(ECHO, "echoes")
    )
    assert "`fuel` limit" in run_cases(cases, "--only", "loop", code=1)
    assert "1 passed, 0 failed" in run_cases(cases, "--only", "echo")
    assert "no case" in run_cases(cases, "--only", "absent", code=2)


def test_a_link_must_lead_to_a_resource(run_cases, guest):
    def cite(uri, code):
        cases = case(f'tool = "cite"\narguments = {{ uri = "{uri}" }}')
        return run_cases("settings = { days = 1 }\n" + cases, component=guest("flawed"), code=code)

    assert "1 passed" in cite("data://orders?limit=1", 0)
    assert "neither lists nor has a template for" in cite("data://nothing", 1)


@pytest.mark.parametrize(
    ("cases", "why"),
    [
        ("", "has no [[case]]"),
        (case(ECHO + "expcet = {}"), "tests.toml:5: unknown key `expcet`; did you mean `expect`?"),
        (case(ECHO + 'read = "a://b"'), "needs one of"),
        (case(ECHO + 'files = { "../out.txt" = "" }'), "write a path inside /work"),
    ],
)
def test_a_bad_file_is_refused(run_cases, cases, why):
    assert why in run_cases(cases, code=2)


def test_the_manual_s_example_is_valid(run_cases):
    page = (REPO / "docs" / "authoring.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```toml tests\n(.*?)```", page, re.DOTALL)
    # It parses and runs, though this plugin is not the one that it was written for.
    assert "0 passed, 1 failed" in run_cases(example, code=1)
