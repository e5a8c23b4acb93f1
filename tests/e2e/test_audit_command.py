"""`corral audit` shows the log."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from support.asker import Asker
from support.client import MODERN, PATIENCE
from support.terminal import Terminal


def event(name, ago=0, **fields):
    time = datetime.now(UTC) - timedelta(minutes=ago)
    return {
        "version": 1,
        "time": time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "client_id": "editor",
        "client_version": "1",
        "user_id": "local",
        "plugin": "notes",
        "method": "tools/call",
        "name": name,
        "arguments_hash": None,
        "approved_by": None,
        "targets": [],
        "result": "success",
        "duration_ms": 1.0,
        "fuel": 10,
        **fields,
    }


def write_log(corral, *files):
    """Each file is a list of events. The oldest comes first."""
    for age, events in enumerate(reversed(files)):
        path = corral.home / (f"audit.{age}.jsonl" if age else "audit.jsonl")
        path.write_text("".join(json.dumps(event) + "\n" for event in events))


def shown(corral, *options):
    lines = corral.run("audit", "--json", *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_the_table_shows_a_real_call_and_its_denial(corral, tmp_path, web):
    Asker(corral, tmp_path).serve().call("asker_fetch", url=web.url)
    corral.close()
    heading, _, row, *notes = corral.run("audit").stdout.splitlines()
    for title, cell in [("CLIENT", "corral-tests"), ("PLUGIN", "asker"), ("RESULT", "denied")]:
        assert row[heading.index(title) :].startswith(cell)
    assert "asker_fetch" in row
    assert web.address in "".join([row, *notes])


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], "abcd"),
        (["--plugin", "web"], "b"),
        (["--plugin", "no*"], "acd"),
        (["--name", "c"], "c"),
        (["--method", "prompts/get"], "c"),
        (["--user", "ana"], "d"),
        (["--client", "shell"], "a"),
        (["--result", "denied"], "bd"),
        (["--since", "2h"], "cd"),
        (["--last", "3"], "bcd"),
        (["--result", "success", "--last", "1"], "c"),
        (["--plugin", "notes", "--result", "denied", "--since", "2h"], "d"),
        (["--plugin", "absent"], ""),
    ],
)
def test_filters_choose_events_from_every_file(corral, options, names):
    write_log(
        corral,
        [event("a", 300, client_id="shell"), event("b", 200, plugin="web", result="denied")],
        [event("c", 100, method="prompts/get"), event("d", user_id="ana", result="denied")],
    )
    assert [event["name"] for event in shown(corral, *options)] == list(names)


def test_by_default_it_shows_the_last_fifty_whole(corral):
    events = [event(str(number)) for number in range(70)]
    write_log(corral, events[:40], events[40:])
    assert shown(corral) == events[20:]


def test_an_empty_log_is_no_error(corral):
    run = corral.run("audit")
    assert run.stdout == ""
    assert "No events" in run.stderr


@pytest.mark.parametrize("option", ["--since", "--result", "--last"])
def test_a_bad_filter_is_a_mistake_in_the_command(corral, option):
    assert option in corral.run("audit", option, "whenever", code=2).stderr


def test_the_summary_totals_each_plugin(corral):
    timed = [event("a", duration_ms=float(ms)) for ms in range(1, 101)]
    mixed = [event("b", plugin="web", result=r) for r in ("asked", "denied", "error", "timeout")]
    write_log(corral, timed, [*mixed, event(None, plugin=None, method="initialize")])

    notes, web = shown(corral, "--summary")
    assert (notes["plugin"], notes["calls"], notes["fuel"]) == ("notes", 100, 1000)
    assert (notes["median_ms"], notes["p99_ms"]) == (50, 99)
    assert [web[key] for key in ("calls", "denied", "errors", "timeouts")] == [3, 1, 1, 1]
    _, row = corral.run("audit", "--summary", "--plugin", "web").stdout.splitlines()
    assert row.split()[:5] == ["web", "3", "1", "1", "1"]


def test_following_goes_on_across_rotations(corral, tmp_path):
    Asker(corral, tmp_path).configure(top={"audit": {"rotate_at": "1KiB"}})
    uris = [f"asker://page/{'x' * 600}{number}" for number in range(5)]
    corral.run("read", uris[0])
    with Terminal(corral, "audit", "--follow", "--json", "--plugin", "asker") as terminal:
        terminal.wait_for(uris[0])
        for uri in uris[1:]:
            corral.run("read", uri)
        terminal.wait_for(uris[-1])
        terminal.type("\x03")
        terminal.finish()
    assert (corral.home / "audit.4.jsonl").exists()
    lines = [line for line in terminal.screen.replace("^C", "").splitlines() if line]
    assert [json.loads(line)["name"] for line in lines] == uris


def test_control_characters_stay_text(corral):
    sly = "a\x1b[2J\x9b\u202e\r\nforged"
    client = corral.serve(era=MODERN, handshake=False)
    meta = {"io.modelcontextprotocol/clientInfo": {"name": sly, "version": "1"}}
    client.start("tools/call", {"name": sly, "_meta": meta}).reply.result(PATIENCE)
    client.close()

    table, lines = corral.run("audit").stdout, corral.run("audit", "--json").stdout
    assert "forged" in table
    assert not any(line.startswith("forged") for line in table.splitlines())
    assert (table + lines).replace("\n", "").isprintable()
    assert json.loads(lines)["name"] == sly
