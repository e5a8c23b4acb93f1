"""An echo tool on every server. Add a column by adding to `WORKLOADS`."""

from generator import Workload, compare
from plan import Plan
from servers import SERVERS

TABLE = "An echo tool"
STDIO_RATE = "stdio calls/s"
HTTP_RATE = "HTTP calls/s"
PEAK = "peak MB"
SPACED = "5 ms apart, µs"
ONE_MIB = "1 MiB, ms"
FOUR_MIB = "4 MiB, ms"
START = "start, ms"

# A start is short and noisy, so it is sampled more often.
STARTING = Workload({START: "start_ms"}, sustained=False, repeats=5)

WORKLOADS = (
    Workload(
        {STDIO_RATE: "calls_per_second", "CPU per call, µs": "cpu_us", PEAK: "peak_mb"},
        ("--in-flight", "32"),
    ),
    Workload(
        {HTTP_RATE: "calls_per_second", "CPU per HTTP call, µs": "cpu_us"},
        ("--in-flight", "32"),
        http=True,
    ),
    Workload(
        {"1,000 subscribers, MB": "peak_mb"},
        ("--subscribers", "1000"),
        sustained=False,
        http=True,
        subscribes=True,
    ),
    Workload({"one call, µs": "median_us"}),
    Workload({SPACED: "median_us"}, ("--pause-ms", "5")),
    Workload({ONE_MIB: "median_ms"}, ("--text-bytes", str(1 << 20))),
    Workload({FOUR_MIB: "median_ms"}, ("--text-bytes", str(4 << 20))),
    STARTING,
)


def measure(plan: Plan) -> None:
    launches = {SERVERS[it].title: SERVERS[it].prepare(plan.subfolder(it)) for it in plan.servers}
    compare(plan, TABLE, launches, WORKLOADS)
