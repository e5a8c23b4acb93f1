"""The bundled `files` plugin, beside the reference filesystem server from npm."""

from pathlib import Path

import tree
from builds import TOOLS
from clients import Stdio
from exchanges import Exchange, Json, call, text_of
from launch import Launch, serve
from plan import Plan
from samples import Cell
from timing import median_ms

TABLE = "A tree of files"
CORRAL = "Corral, files plugin"
NPM = "server-filesystem, no sandbox"
COLUMNS = READ, LIST, FIND = "read, ms", "list, ms", "find by name, ms"

PACKAGE = TOOLS / "npm" / "node_modules" / "@modelcontextprotocol" / "server-filesystem"


def measure(plan: Plan) -> None:
    root = plan.subfolder("tree")
    files = tree.plant(root, 1000 if plan.quick else 10_000)
    file = files[len(files) // 2 + 1]
    # Each server words its replies in its own way, but these end their lines.
    endings = {
        READ: file.read_text().splitlines(),
        LIST: [it.name for it in file.parent.iterdir()],
        FIND: [str(it.relative_to(root)) for it in files if it.suffix == tree.RARE],
    }
    arguments: dict[str, Json] = {
        READ: {"path": str(file)},
        LIST: {"path": str(file.parent)},
        FIND: {"path": str(root), "pattern": f"**/*{tree.RARE}"},
    }
    servers = {
        CORRAL: (_corral(plan, root), ("files_read", "files_list", "files_find")),
        NPM: (_npm(plan, root), ("read_text_file", "list_directory", "search_files")),
    }

    for order in plan.turns(list(servers)):
        for title in order:
            launch, tools = servers[title]
            with Stdio(launch) as client:
                for column, tool in zip(COLUMNS, tools, strict=True):
                    exchange = _lines(tool, arguments[column], endings[column])
                    # Lets a JIT compiler settle.
                    median_ms(client, exchange, plan.seconds / 2)
                    value = median_ms(client, exchange, plan.seconds)
                    plan.samples.add(Cell(TABLE, title, column), value)


def _corral(plan: Plan, root: Path) -> Launch:
    return serve(plan.subfolder("corral"), "files", "--read", root)


def _npm(plan: Plan, root: Path) -> Launch:
    return Launch(["node", PACKAGE / "dist" / "index.js", root], plan.subfolder("npm"))


def _lines(tool: str, arguments: Json, endings: list[str]) -> Exchange:
    """A call whose text has just one line for each of `endings`, in any order."""
    wanted = sorted(it[::-1] for it in endings)

    def is_right(result: Json) -> bool:
        lines = sorted(line[::-1] for line in text_of(result).splitlines())
        return len(lines) == len(wanted) and all(map(str.startswith, lines, wanted))

    return call(tool, arguments, is_right)
