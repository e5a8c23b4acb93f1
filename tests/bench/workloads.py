"""What the benchmark measures. Add a row by adding to `WORKLOADS`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    title: str
    #: A key of the load generator's output.
    figure: str


@dataclass(frozen=True)
class Workload:
    """One start of a server under the load generator, and the rows read from it."""

    rows: tuple[Row, ...]
    options: tuple[str, ...] = ()
    #: False stops at the first result.
    sustained: bool = True
    #: Leaves out the servers that have no HTTP mode.
    http: bool = False
    #: Leaves out the servers that take no subscriptions.
    subscribes: bool = False
    #: Runs in each round.
    repeats: int = 1


WORKLOADS = (
    Workload(
        (
            Row("stdio calls/s, 32 in flight", "calls_per_second"),
            Row("CPU time per call, µs", "cpu_us"),
            Row("peak memory, MB", "peak_mb"),
        ),
        ("--in-flight", "32"),
    ),
    Workload(
        (
            Row("HTTP calls/s, 32 connections", "calls_per_second"),
            Row("CPU time per HTTP call, µs", "cpu_us"),
        ),
        ("--in-flight", "32"),
        http=True,
    ),
    Workload(
        (Row("memory with 1,000 idle HTTP subscribers, MB", "peak_mb"),),
        ("--subscribers", "1000"),
        sustained=False,
        http=True,
        subscribes=True,
    ),
    Workload((Row("one call, median µs", "median_us"),)),
    Workload((Row("one call 5 ms after the last, median µs", "median_us"),), ("--pause-ms", "5")),
    Workload((Row("1 MiB echo, median ms", "median_ms"),), ("--text-bytes", str(1 << 20))),
    Workload((Row("4 MiB echo, median ms", "median_ms"),), ("--text-bytes", str(4 << 20))),
    # A start is short and noisy, so it is sampled more often.
    Workload((Row("warm start to first result, ms", "start_ms"),), sustained=False, repeats=5),
)
