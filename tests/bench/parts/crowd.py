"""Corral with 100 different plugins, beside ACT with one."""

from pathlib import Path

import builds
from generator import Workload, compare
from launch import Launch, configured, serve, with_cache
from parts.echo import STARTING
from plan import Plan
from servers import SERVERS

TABLE = "Many plugins"
INSTALLED = "Corral, installed plugins"
UNPINNED = "Corral, unpinned plugins"
IDLE = "idle MB"

WORKLOADS = (
    STARTING,
    Workload({"start with a list, ms": "start_ms"}, ("--list",), sustained=False, repeats=5),
    Workload({IDLE: "resident_mb"}, ("--list", "--rest-ms", "1000"), sustained=False),
)


def measure(plan: Plan) -> None:
    rust, python = (4, 1) if plan.quick else (95, 5)
    originals = [builds.guest("echo")] * rust + [builds.behaviour("python")] * python
    folder = plan.subfolder("components")
    components = [builds.variant(it, folder / f"p{n:02}.wasm") for n, it in enumerate(originals)]

    installed = _installed(plan.subfolder("installed"), components)
    unpinned = configured(plan.folder / "unpinned", {it.stem: {"source": it} for it in components})
    launches = {INSTALLED: installed, UNPINNED: with_cache(unpinned, installed.home / "cache")}
    for name in ("corral", "act"):
        if name in plan.servers:
            launches[SERVERS[name].title] = SERVERS[name].prepare(plan.subfolder(name))
    compare(plan, TABLE, launches, WORKLOADS)


def _installed(home: Path, components: list[Path]) -> Launch:
    launch = serve(home, tool=f"{components[0].stem}_echo")
    for component in components:
        builds.run_corral("add", "--yes", "--name", component.stem, component, env=launch.env)
    return launch
