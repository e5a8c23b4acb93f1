"""Long lists and large schemas, each at two sizes and over each transport."""

from collections.abc import Callable
from pathlib import Path

import builds
import tree
from exchanges import Exchange, call, lists, reads, says, text_of
from launch import Table, configured, with_cache
from plan import Plan
from samples import TENFOLD, Cell
from timing import TRANSPORTS, median_ms

TABLE = "Scale, ms"
#: Of a sample under load.
SHARE = 0.1

#: Plugins, and the requests to time on them by their rows' titles.
Scene = tuple[dict[str, Table], dict[str, Exchange]]


def _tools(folder: Path, count: int) -> Scene:
    names = [f"p{number}" for number in range(count // 100)]
    original = builds.guest("catalogue")
    plugins: dict[str, Table] = {
        it: {"source": builds.variant(original, folder / f"{it}.wasm")} for it in names
    }
    tools = [f"{name}_t{number:02}" for name in names for number in range(100)]
    return plugins, {
        "list {} tools": lists("tools", "name", tools),
        "call one of {} tools": says(tools[-1], {"text": "hello"}, "hello"),
    }


def _bulk(table: Table) -> dict[str, Table]:
    return {"bulk": {"source": builds.guest("bulk"), **table}}


def _dynamic_tools(_: Path, count: int) -> Scene:
    tools = [f"roster_t{number}" for number in range(count)]
    table = {"source": builds.guest("roster"), "allow.dynamic": True, "settings.tools": count}
    return {"roster": table}, {
        "list {} dynamic tools": lists("tools", "name", tools),
        "call one of {} dynamic tools": says("roster_t0", {}, "t0"),
    }


def _resources(_: Path, count: int) -> Scene:
    uris = [f"bulk://{number}" for number in range(count)]
    return _bulk({"settings.resources": count}), {
        "list {} resources": lists("resources", "uri", uris),
        "read one of {} resources": reads(uris[-1], f"item {count - 1}"),
    }


def _unpaged_resources(_: Path, count: int) -> Scene:
    listing = lists("resources", "uri", (f"bulk://{number}" for number in range(count)))
    plugins = _bulk({"settings.resources": count, "settings.page": count})
    return plugins, {"list {} resources, given at once": listing}


def _schema(_: Path, count: int) -> Scene:
    tool, fields = f"form_{count}", {f"f{number}": f"v{number}" for number in range(count)}
    return _bulk({"tools": [tool]}), {
        "list a schema of {} fields": lists("tools", "name", [f"bulk_{tool}"]),
        "call with {} fields": says(f"bulk_{tool}", fields, str(count)),
    }


def _rows(_: Path, count: int) -> Scene:
    table = {"rows": [{"id": number, "name": f"nåme {number}"} for number in range(count)]}
    exchange = call("bulk_rows", table, lambda it: it["structuredContent"] == table)
    return _bulk({}), {"echo {} rows, with schemas": exchange}


def _files(folder: Path, count: int) -> Scene:
    root = folder / "tree"
    files = tree.plant(root, count)
    last = files[-1].name
    search = call("files_search", {"pattern": f"79 of {last}"}, lambda it: last in text_of(it))
    return {"files": {"source": "files", "allow.read": [root]}}, {
        "list {} files as resources": lists("resources", "uri", map(Path.as_uri, files)),
        "search the text of {} files": search,
    }


#: Each with its usual size, and the size for a quick run.
SCENES: list[tuple[Callable[[Path, int], Scene], int, int]] = [
    (_tools, 100, 100),
    (_dynamic_tools, 100, 10),
    (_resources, 10_000, 100),
    (_unpaged_resources, 1000, 100),
    (_schema, 100, 100),
    (_rows, 1000, 100),
    (_files, 1000, 10),
]


def measure(plan: Plan) -> None:
    cache = plan.subfolder("cache")
    scenes = []
    for make, usual, quick in SCENES:
        count = quick if plan.quick else usual
        for size, factor in (("", 1), (TENFOLD, 10)):
            folder = plan.subfolder(f"{make.__name__}{factor}")
            plugins, exchanges = make(folder, count * factor)
            launch = with_cache(configured(folder, plugins), cache)
            rows = {title.format(f"{count:,}"): it for title, it in exchanges.items()}
            scenes.append((launch, size, rows))

    for order in plan.turns(list(TRANSPORTS)):
        for launch, size, rows in scenes:
            for transport in order:
                with TRANSPORTS[transport](launch) as client:
                    for row, exchange in rows.items():
                        value = median_ms(client, exchange, plan.seconds * SHARE)
                        plan.samples.add(Cell(TABLE, row, transport + size), value)
