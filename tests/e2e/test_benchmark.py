"""The benchmark runs and prints its table. Its figures are not judged here."""

import os
import subprocess

import pytest

from support.paths import BINARY, REPO


@pytest.mark.timeout(1800)
def test_a_short_run_has_a_figure_for_each_server():
    servers = ["corral", "plain", "reuse", "granted", "typescript-sdk", "python-sdk"]
    servers += ["python", "js", "go", "c", "oauth", "open"]
    done = subprocess.run(
        [REPO / "tests" / "bench" / "run", "--quick", "--only", *servers],
        env={**os.environ, "CORRAL_BIN": str(BINARY)},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )

    figures, ratios = (
        [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()]
        for table in done.stdout.strip().split("\n\n")[1:]
    )
    titles, _, *rows = figures
    assert len(rows) == len(servers)
    for server, row in zip(servers, rows, strict=True):
        for title, cell in zip(titles[1:], row[1:], strict=True):
            left_out = server.endswith("-sdk") if "HTTP" in title else server in ("oauth", "open")
            if left_out:
                assert cell == "-"
            else:
                assert float(cell.split()[0].replace(",", "")) > 0, (server, title)
    assert any("subscribers" in title for title in titles)
    assert [row[0] for row in ratios[2:]] == [
        "Corral, OAuth to Corral, no auth",
        "Corral, Python plugin to Python SDK, no sandbox",
    ]
    assert float(ratios[2][titles.index("HTTP calls/s, 32 connections")]) > 0
