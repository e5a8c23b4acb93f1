"""Puts servers' echo tools under the load generator, `tests/bench/load`."""

import json
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import builds
from launch import Launch
from plan import PATIENCE, Plan, ServerError
from samples import Cell


@dataclass(frozen=True)
class Workload:
    """One start of a server under the load generator."""

    #: For each column's title, a key of the generator's output.
    columns: dict[str, str]
    options: tuple[str, ...] = ()
    #: False stops at the first result.
    sustained: bool = True
    #: Leaves out the servers that have no HTTP mode.
    http: bool = False
    #: Leaves out the servers that take no subscriptions.
    subscribes: bool = False
    #: Runs in each round.
    repeats: int = 1

    def fits(self, launch: Launch) -> bool:
        has_transport = bool(launch.http) if self.http else launch.stdio
        return has_transport and (launch.subscriptions or not self.subscribes)


def compare(
    plan: Plan, table: str, launches: Mapping[str, Launch], workloads: Sequence[Workload]
) -> None:
    """Fills a table that has a row for each server."""
    for program in {launch.command[0] for launch in launches.values()}:
        _evict(program)
    for launch in launches.values():
        # Fills the server's compile cache, and shows its stderr in case it cannot start.
        _run(launch, ["--list"])
    plan.samples.tables[table] = {title: {} for title in launches}

    for order in plan.turns(list(launches)):
        for workload in workloads:
            seconds = plan.seconds if workload.sustained else 0
            for title in order * workload.repeats:
                if workload.fits(launch := launches[title]):
                    figures = _run(launch, ["--quiet", *workload.options], seconds, workload.http)
                    for column, figure in workload.columns.items():
                        plan.samples.add(Cell(table, title, column), figures[figure])


def _evict(program: str | Path) -> None:
    """Drops a binary from the page cache, where its layout would change the resident size."""
    with Path(shutil.which(program) or program).open("rb") as file:
        # Pages that are not yet on disk would stay.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _run(
    launch: Launch, flags: list[str], seconds: float = 0, http: bool = False
) -> dict[str, float]:
    """The figures from one start of one server."""
    generator = builds.native("corral-load")
    command = [generator, *flags, "--seconds", str(seconds), "--tool", launch.tool]
    server = launch.command
    if http:
        command += ["--http", *(["--token-file", launch.token_file] if launch.token_file else [])]
        server = [*server, *launch.http]
    # In a group of its own, so that a stuck server can be ended with the generator.
    with subprocess.Popen(
        [*map(str, command), "--", *server],
        env=launch.env,
        cwd=launch.home,
        stdout=subprocess.PIPE,
        process_group=0,
    ) as process:
        try:
            output, _ = process.communicate(timeout=2 * seconds + PATIENCE)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode != 0:
        raise ServerError(f"no figures from: {' '.join(map(str, server))}")
    figures: dict[str, float] = json.loads(output)
    return figures
