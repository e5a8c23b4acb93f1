"""Measures Corral beside other MCP servers, taking them in turn within one run."""

import argparse
import os
import platform
import resource
import sys
import tempfile
import time
from pathlib import Path
from subprocess import SubprocessError

import chart
import report
from parts import crowd, echo, fairness, features, files, scale, soak
from plan import Plan, ServerError
from samples import Samples
from servers import SERVERS

PARTS = {
    "echo": echo.measure,
    "crowd": crowd.measure,
    "fairness": fairness.measure,
    "files": files.measure,
    "features": features.measure,
    "scale": scale.measure,
    "soak": soak.measure,
}


def main() -> None:
    options = parse_options()
    samples = Samples.load(options.load) if options.load else measure(options)
    print(report.render(samples))
    if options.chart:
        options.chart.write_text(chart.draw(samples), encoding="utf-8")
    if samples.failures:
        sys.exit(1)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    add("--only", nargs="+", choices=SERVERS, default=list(SERVERS), help="servers and languages")
    add("--rounds", type=int, default=5, help="default: %(default)s")
    add("--seconds", type=float, default=2, help="per sample; default: %(default)s")
    add("--quick", action="store_true", help="one round of 0.1 s samples, on smaller inputs")
    add("--save", type=Path, metavar="JSON", help="write the samples")
    add("--load", type=Path, metavar="JSON", help="report on saved samples, and measure nothing")
    add("--chart", type=Path, metavar="SVG", help="draw the main figures")
    options = parser.parse_args()
    if options.quick:
        options.rounds, options.seconds = 1, 0.1
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be above zero")
    return options


def measure(options: argparse.Namespace) -> Samples:
    # Each subscriber takes a descriptor, and a process often starts with only 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    machine = f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}"
    length = (
        "quick, on smaller inputs" if options.quick else f"{options.rounds} x {options.seconds:g} s"
    )
    samples = Samples(f"{machine}, Linux {platform.release()}; {length}")
    started = time.monotonic()
    for part in options.parts:
        print(f"[{time.monotonic() - started:.0f} s] {part}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="corral-bench-") as name:
            folder = Path(name).resolve()
            plan = Plan(
                options.rounds, options.seconds, options.quick, options.only, folder, samples
            )
            # One part's failure does not cost the others their figures.
            try:
                PARTS[part](plan)
            except (ServerError, SubprocessError, ConnectionError) as error:
                samples.failures.append(f"{part}: {error}")
        if options.save:
            samples.save(options.save)
    print(f"[{time.monotonic() - started:.0f} s] done", file=sys.stderr)
    return samples


if __name__ == "__main__":
    main()
