"""Corral's targets. Each bounds ratios between medians of one run."""

from dataclasses import dataclass

from parts import crowd, echo, fairness, files, soak
from samples import Cell, Samples
from servers import SERVERS


@dataclass(frozen=True)
class Target:
    title: str
    bound: float
    #: Each figure, with the one that it is divided by.
    ratios: list[tuple[Cell, Cell]]
    at_least: bool = False

    def measured(self, samples: Samples) -> list[float | None]:
        return [samples.ratio(*pair) for pair in self.ratios]

    def allows(self, ratio: float) -> bool:
        return ratio >= self.bound if self.at_least else ratio <= self.bound


def echo_cell(server: str, column: str) -> Cell:
    return Cell(echo.TABLE, SERVERS[server].title, column)


def _echo(column: str, peer: str, *servers: str) -> list[tuple[Cell, Cell]]:
    return [(echo_cell(server, column), echo_cell(peer, column)) for server in servers]


def _down(table: str, row: str, peer: str, *columns: str) -> list[tuple[Cell, Cell]]:
    return [(Cell(table, row, column), Cell(table, peer, column)) for column in columns]


def _crowd(column: str) -> list[tuple[Cell, Cell]]:
    act = Cell(crowd.TABLE, SERVERS["act"].title, column)
    return [(act._replace(row=row), act) for row in (crowd.INSTALLED, crowd.UNPINNED)]


TARGETS = [
    Target(
        "stdio calls/s to ACT's: a Rust plugin, a plain component",
        2.5,
        _echo(echo.STDIO_RATE, "act", "corral", "plain"),
        at_least=True,
    ),
    Target(
        'the same, with `instance = "reuse"`',
        3.5,
        _echo(echo.STDIO_RATE, "act", "reuse"),
        at_least=True,
    ),
    Target("HTTP calls/s to ACT's", 2, _echo(echo.HTTP_RATE, "act", "corral"), at_least=True),
    Target(
        "HTTP calls/s with OAuth, to those with no auth",
        0.8,
        _echo(echo.HTTP_RATE, "open", "oauth"),
        at_least=True,
    ),
    Target("a 1 MiB echo to ACT's", 0.7, _echo(echo.ONE_MIB, "act", "corral")),
    Target(
        "a 4 MiB echo to a 1 MiB echo: Rust, Python, TypeScript, Go, C",
        5,
        [
            (echo_cell(server, echo.FOUR_MIB), echo_cell(server, echo.ONE_MIB))
            for server in ("corral", "python", "js", "go", "c")
        ],
    ),
    Target("warm start to ACT's", 0.5, _echo(echo.START, "act", "corral")),
    Target("peak memory to ACT's", 1, _echo(echo.PEAK, "act", "corral")),
    Target(
        "warm start with many plugins to ACT's with one: installed, unpinned", 1, _crowd(echo.START)
    ),
    Target("the same: idle memory", 1, _crowd(crowd.IDLE)),
    Target(
        "a Python plugin to the Python SDK: calls/s",
        2,
        _echo(echo.STDIO_RATE, "python-sdk", "python"),
        at_least=True,
    ),
    Target(
        "the same: latency with calls 5 ms apart", 0.5, _echo(echo.SPACED, "python-sdk", "python")
    ),
    Target(
        "p99 while 8 calls loop to idle p99: back to back, 1 ms apart",
        20,
        [
            (Cell(fairness.TABLE, fairness.ROW, busy), Cell(fairness.TABLE, fairness.ROW, idle))
            for idle, busy in fairness.P99.values()
        ],
    ),
    Target(
        "`files` to server-filesystem: time to read, list, find by name",
        0.5,
        _down(files.TABLE, files.CORRAL, files.NPM, *files.COLUMNS),
    ),
    Target(
        "the soak's end to its first tenth: memory, descriptors",
        1.1,
        _down(soak.TABLE, soak.END, soak.EARLY, soak.MEMORY, soak.DESCRIPTORS),
    ),
]
