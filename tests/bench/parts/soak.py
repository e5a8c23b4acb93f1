"""Many mixed calls to one server, a tenth of them failing, to show a leak."""

import random
import re
from pathlib import Path

import behaviour
import builds
from clients import Stdio
from exchanges import Exchange, fails, reads, refused
from launch import configured, with_built_code
from plan import Plan
from samples import Cell

TABLE = "Soak"
EARLY, END = "after a tenth of the calls", "at the end"
MEMORY, DESCRIPTORS = "memory, MB", "descriptors"

#: Calls in flight. They must fit in a pipe together.
BATCH = 50
#: Batches before each mark that are followed by a reading.
READINGS = 20


def measure(plan: Plan) -> None:
    calls = 10_000 if plan.quick else 1_000_000
    given = behaviour.Input(plan.subfolder("granted"), 200)
    others = [it for it in behaviour.LANGUAGES if it in plan.servers and it != "corral"]
    plugins = {"rust": behaviour.table("rust", [given])}
    plugins |= {it: behaviour.table(it, [given]) for it in others}
    limits = {"limits.fuel": 1_000_000, "limits.memory": "16MiB"}
    plugins["unruly"] = {"source": builds.guest("unruly"), **limits}
    plugins["bulk"] = {"source": builds.guest("bulk")}
    mix = _mix(given, others)

    with Stdio(with_built_code(configured(plan.folder, plugins))) as client:
        for name in ("rust", *others):
            client.time(behaviour.sized(name, given)["store put"])
        marks = {EARLY: calls // 10 // BATCH, END: calls // BATCH}
        for done in range(1, marks[END] + 1):
            start = done * BATCH % len(mix)
            client.together(mix[start : start + BATCH])
            for row, mark in marks.items():
                if mark - READINGS < done <= mark:
                    _read(plan, row, Path(f"/proc/{client.process.pid}"))
                    plan.samples.add(Cell(TABLE, row, "calls"), mark * BATCH)


def _mix(given: behaviour.Input, others: list[str]) -> list[Exchange]:
    """1,000 requests, of which 100 fail."""
    working = [it for name in others for it in behaviour.sized(name, given).values()]
    rust = behaviour.fixed("rust") | behaviour.sized("rust", given)
    # These wait for the disk, have long replies or may go to any language, so they come once.
    working += [rust.pop(it) for it in ("store put", "write file", "resource", "resource template")]
    working += [Exchange("tools/list", {}, lambda it: len(it["tools"]) > 14)]
    failing = [
        rust.pop("failing tool"),
        fails("rust_repeat", {"text": "a", "times": "many"}, "times"),
        fails("rust_store_get", {"key": "absent"}, "absent"),
        fails("unruly_read_file", {"path": str(given.file)}, "denied"),
        fails("unruly_http_get", {"url": given.url}, "denied"),
        fails("unruly_panic", {"message": "no luck"}, "crashed"),
        fails("unruly_spin", {}, "`fuel` limit"),
        fails("unruly_flood", {"bytes": 1 << 30}, "`memory` limit"),
        refused("tools/call", {"name": "absent"}),
        refused("resources/read", {"uri": "bulk://absent"}),
    ]
    usual = [it for title, it in rust.items() if not title.startswith("list")]
    usual.append(reads("bulk://1", "item 1"))
    working += [usual[number % len(usual)] for number in range(900 - len(working))]

    mix = working + failing * 10
    random.Random(0).shuffle(mix)
    return mix


def _read(plan: Plan, row: str, process: Path) -> None:
    status = (process / "status").read_text()
    # Pages of files come and go, and could hide a leak in the rest.
    for column, label in ((MEMORY, "VmRSS"), ("of which anonymous", "RssAnon")):
        [kib] = re.findall(rf"{label}:\s*(\d+)", status)
        plan.samples.add(Cell(TABLE, row, column), int(kib) * 1024 / 1e6)
    plan.samples.add(Cell(TABLE, row, DESCRIPTORS), len(list((process / "fd").iterdir())))
