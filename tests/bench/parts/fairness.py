"""An echo tool's slowest calls, while calls to another plugin loop."""

import builds
from generator import Workload, compare
from launch import Table, configured
from plan import Plan

TABLE = "Beside 8 calls that loop"
ROW = "Corral, Rust plugin"
#: The columns of the p99 while idle and while calls loop, for each pause between calls.
P99 = {
    0: ("idle p99, µs", "busy p99, µs"),
    1: ("idle p99, 1 ms apart", "busy p99, 1 ms apart"),
}


def measure(plan: Plan) -> None:
    # The loops must outlast a sample of any length.
    limits = {"limits.fuel": 10**15, "limits.timeout": "1h"}
    plugins: dict[str, Table] = {
        "echo": {"source": builds.guest("echo")},
        "unruly": {"source": builds.guest("unruly"), **limits},
    }
    loops = ("--loop", "unruly_spin") * 8
    workloads = []
    for pause, (idle, busy) in P99.items():
        paced = ("--pause-ms", str(pause))
        workloads.append(Workload({idle: "p99_us"}, paced))
        # With pauses, nearly all of the server's time is the loops', which shows that they run.
        cores = {"cores in use": "cores"} if pause else {}
        workloads.append(Workload({busy: "p99_us", **cores}, paced + loops))
    compare(plan, TABLE, {ROW: configured(plan.folder, plugins)}, workloads)
