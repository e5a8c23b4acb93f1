"""Measures Corral beside other MCP servers, taking them in turn within one run."""

import argparse
import json
import os
import platform
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from report import Samples, render
from servers import SERVERS, Launch, load_generator
from workloads import WORKLOADS

# Beyond a workload's own time, before a silent server counts as stuck.
PATIENCE = 120


def main() -> None:
    options = parse_options()
    names: list[str] = options.only
    samples: Samples = defaultdict(lambda: defaultdict(list))
    generator = load_generator()
    # Each subscriber takes a descriptor, and a process often starts with only 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    with tempfile.TemporaryDirectory(prefix="corral-bench-") as folder:
        homes = {name: Path(folder, name) for name in names}
        launches = {}
        for name, home in homes.items():
            print(f"preparing {name}", file=sys.stderr)
            home.mkdir()
            launches[name] = SERVERS[name].prepare(home)
        for program in {launch.command[0] for launch in launches.values()}:
            evict(program)
        for name, home in homes.items():
            # Fills the server's compile cache, and shows its stderr in case it cannot start.
            run(generator, [], 0, launches[name], home)

        for turn in range(options.rounds):
            print(f"round {turn + 1} of {options.rounds}", file=sys.stderr)
            # No server always runs first.
            shift = turn % len(names)
            order = names[shift:] + names[:shift]
            for workload in WORKLOADS:
                seconds = options.seconds if workload.sustained else 0
                flags = ["--quiet", *workload.options]
                for name in order * workload.repeats:
                    launch = launches[name]
                    if not launch.takes(workload):
                        continue
                    figures = run(generator, flags, seconds, launch, homes[name], workload.http)
                    for row in workload.rows:
                        samples[row.title][name].append(figures[row.figure])

    machine = f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}"
    print(f"{machine}, Linux {platform.release()}; {options.rounds} x {options.seconds} s\n")
    print(render(samples, names))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=2, help="per sample; default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="one round of 0.3 s samples")
    options = parser.parse_args()
    if options.quick:
        options.rounds, options.seconds = 1, 0.3
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be above zero")
    return options


def evict(program: str | Path) -> None:
    """Drops a binary from the page cache, where its layout would change the resident size."""
    with Path(shutil.which(program) or program).open("rb") as file:
        # Pages that are not yet on disk would stay.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(
    generator: Path,
    flags: list[str],
    seconds: float,
    launch: Launch,
    home: Path,
    http: bool = False,
) -> dict[str, float]:
    """The figures from one start of one server."""
    command = [generator, *flags, "--seconds", str(seconds), "--tool", launch.tool]
    server = launch.command
    if http:
        command += ["--http", *(["--token-file", launch.token_file] if launch.token_file else [])]
        server = [*server, *launch.http]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), **launch.env}
    # In a group of its own, so that a stuck server can be ended with the generator.
    with subprocess.Popen(
        [*map(str, command), "--", *server],
        env=env,
        cwd=home,
        stdout=subprocess.PIPE,
        process_group=0,
    ) as process:
        try:
            output, _ = process.communicate(timeout=2 * seconds + PATIENCE)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode != 0:
        sys.exit(f"no figures from: {' '.join(map(str, server))}")
    figures: dict[str, float] = json.loads(output)
    return figures


if __name__ == "__main__":
    main()
