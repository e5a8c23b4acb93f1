"""Each part of the benchmark runs and has its figures, which are not judged here."""

import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

from support.paths import BINARY, REPO

pytestmark = pytest.mark.timeout(1800)

# All but ACT, whose guest has many dependencies to build.
SERVERS = ["corral", "plain", "reuse", "granted", "typescript-sdk", "python-sdk"]
SERVERS += ["python", "js", "go", "c", "oauth", "open"]


def bench(*arguments, binary=BINARY):
    return subprocess.run(
        [REPO / "tests" / "bench" / "run", *arguments],
        env={**os.environ, "CORRAL_BIN": str(binary)},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=False,
    )


def tables(report):
    """The cells of each section's table, by row and then by column."""
    found = {}
    for section in report.split("\n## ")[1:]:
        title, _, *lines = section.strip().splitlines()
        head, _, *rows = ([cell.strip() for cell in it.strip("|").split("|")] for it in lines)
        found[title] = {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}
    return found


def figures(cell):
    return [float(part.split()[0].replace(",", "")) for part in cell.split("→")]


def has_figures(column, cell):
    # CPU time comes in ticks, and on a busy machine a short sample may have none.
    return min(figures(cell)) > 0 or "CPU" in column or "cores" in column


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("benchmark") / "samples.json"


@pytest.fixture(scope="module")
def report(saved):
    done = bench("--quick", "--save", saved, "--only", *SERVERS)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_each_server_has_the_figures_of_its_transports(report):
    rows = tables(report)["An echo tool"].values()
    for server, row in zip(SERVERS, rows, strict=True):
        assert "1,000 subscribers, MB" in row
        for title, cell in row.items():
            over_http = "HTTP" in title or "subscribers" in title
            if server.endswith("-sdk") if over_http else server in ("oauth", "open"):
                assert cell == "-"
            else:
                assert has_figures(title, cell), (server, title)


@pytest.mark.parametrize(
    ("title", "rows", "columns", "sizes"),
    [
        ("Many plugins", 3, 3, {1}),
        ("Beside 8 calls that loop", 1, 5, {1}),
        ("A tree of files", 2, 3, {1}),
        ("Features over stdio, ms", 20, 5, {1, 2}),
        ("Features over HTTP, ms", 20, 5, {1, 2}),
        ("Features over CLI, ms", 19, 5, {1, 2}),
        ("Scale, ms", 12, 3, {2}),
        ("Soak", 2, 4, {1}),
    ],
)
def test_a_table_is_full(report, title, rows, columns, sizes):
    table = tables(report)[title]
    assert [len(row) for row in table.values()] == [columns] * rows
    cells = [item for row in table.values() for item in row.items()]
    assert {len(figures(cell)) for _, cell in cells} == sizes
    assert all(has_figures(column, cell) for column, cell in cells)


def test_the_report_ends_with_the_targets_that_were_measured(report):
    title, targets = tables(report).popitem()
    assert title == "Targets"
    assert len(targets) == 7
    assert {row["met"] for row in targets.values()} <= {"yes", "no"}


def test_saved_samples_give_the_same_report_and_a_chart(report, saved, tmp_path):
    chart = tmp_path / "chart.svg"
    assert bench("--load", saved, "--chart", chart).stdout == report
    texts = set(ElementTree.parse(chart).getroot().itertext())
    assert {"Corral", "Python SDK*", "Warm start, ms", "Find files by name, ms"} <= texts
    assert chart.stat().st_size < 20_000


def test_targets_are_ratios_of_medians(tmp_path):
    rows = {
        "Corral, Rust plugin": {
            "stdio calls/s": [300],
            "HTTP calls/s": [1, 200, 999],
            "start, ms": [6],
        },
        "ACT 0.14.6": {"stdio calls/s": [100], "HTTP calls/s": [100], "start, ms": [10]},
    }
    file = tmp_path / "samples.json"
    file.write_text(json.dumps({"conditions": "", "tables": {"An echo tool": rows}}))
    targets = tables(bench("--load", file).stdout)["Targets"]
    assert [tuple(row.values()) for row in targets.values()] == [
        ("2.5 at least", "3, -", "in part"),
        ("2 at least", "2", "yes"),
        ("0.5 at most", "0.6", "no"),
    ]


def test_a_wrong_reply_fails_the_run(tmp_path):
    # The tree is not in the folder that this one is granted.
    misled = tmp_path / "misled"
    misled.write_text(f"#!/bin/sh\nexec '{BINARY}' serve files --read '{tmp_path}'\n")
    misled.chmod(0o755)
    done = bench("--quick", "--parts", "files", binary=misled)
    assert done.returncode == 1
    assert "- files: tools/call {'name': 'files_read'" in done.stdout
