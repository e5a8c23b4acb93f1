"""The benchmark runs and prints its table. Its figures are not judged here."""

import os
import subprocess

from support.paths import BINARY, REPO


def test_a_short_run_has_a_figure_for_each_server():
    servers = ["corral", "plain", "reuse", "granted", "typescript"]
    done = subprocess.run(
        [REPO / "tests" / "bench" / "run", "--quick", "--only", *servers],
        env={**os.environ, "CORRAL_BIN": str(BINARY)},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )

    def measured(title):
        [line] = [line for line in done.stdout.splitlines() if line.startswith(f"| {title}")]
        medians = [cell.split()[0].replace(",", "") for cell in line.strip("|").split("|")[1:]]
        cells = zip(servers, medians, strict=True)
        return [server for server, median in cells if median != "-" and float(median) > 0]

    for title in ("stdio calls/s", "one call", "1 MiB echo", "warm start", "peak memory"):
        assert measured(title) == servers
    assert measured("HTTP calls/s") == ["corral", "plain", "reuse", "granted"]
