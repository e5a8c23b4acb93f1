"""Draws the main figures of a run as an SVG of bar charts."""

from html import escape
from statistics import median

from parts import crowd, echo, files
from report import number
from samples import Cell, Samples
from servers import SERVERS
from targets import echo_cell

# Each has a contrast of about 4 to 1, both on white and on nearly black.
INK, CORRAL = "#757d87", "#2b7de0"

COLUMNS, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 2, 420, 160, 180, 20

LABELS = {
    "corral": "Corral",
    "python": "Corral, Python plugin",
    "act": "ACT",
    "typescript-sdk": "TypeScript SDK*",
    "python-sdk": "Python SDK*",
}


def _echo(column: str, *servers: str) -> dict[str, Cell]:
    return {LABELS[server]: echo_cell(server, column) for server in servers}


def _files(column: str) -> dict[str, Cell]:
    rows = {"Corral": files.CORRAL, "server-filesystem*": files.NPM}
    return {label: Cell(files.TABLE, row, column) for label, row in rows.items()}


def _crowd(column: str) -> dict[str, Cell]:
    rows = {"Corral": crowd.INSTALLED, "ACT, with one": SERVERS["act"].title}
    return {label: Cell(crowd.TABLE, row, column) for label, row in rows.items()}


PEERS = ("corral", "act", "typescript-sdk", "python-sdk")
MORE, LESS = "more is better", "less is better"
PANELS = [
    ("Calls a second over stdio", MORE, _echo(echo.STDIO_RATE, *PEERS)),
    ("A 1 MiB echo, ms", LESS, _echo(echo.ONE_MIB, *PEERS)),
    ("Warm start, ms", LESS, _echo(echo.START, *PEERS)),
    ("Peak memory, MB", LESS, _echo(echo.PEAK, *PEERS)),
    ("Calls a second over HTTP", MORE, _echo(echo.HTTP_RATE, "corral", "act")),
    ("Calls a second to a Python tool", MORE, _echo(echo.STDIO_RATE, "python", "python-sdk")),
    ("Read a file, ms", LESS, _files(files.READ)),
    ("List a folder, ms", LESS, _files(files.LIST)),
    ("Find files by name, ms", LESS, _files(files.FIND)),
    ("Warm start with many plugins, ms", LESS, _crowd(echo.START)),
]


def draw(samples: Samples) -> str:
    """A panel for each measure that the run has."""
    panels = []
    for title, sense, cells in PANELS:
        if bars := {label: it for label, cell in cells.items() if (it := samples.values(cell))}:
            panels.append((title, sense, bars))

    shapes, top = [], 0
    for first in range(0, len(panels), COLUMNS):
        row = panels[first : first + COLUMNS]
        for place, panel in enumerate(row):
            shapes += [f'<g transform="translate({place * PANEL_WIDTH + 8} {top})">']
            shapes += [*_panel(*panel), "</g>"]
        top += LINE * (max(len(bars) for _, _, bars in row) + 2)
    note = f"Bars are medians, and lines span the samples. *No sandbox. {samples.conditions}"
    shapes.append(f'<text x="8" y="{top + 12}" font-size="11">{escape(note)}</text>')

    width, height = COLUMNS * PANEL_WIDTH, top + LINE
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    style = f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>'
    title = "<title>Corral beside other MCP servers</title>"
    return "\n".join([head, title, *shapes, "</svg>\n"])


def _panel(title: str, sense: str, bars: dict[str, list[float]]) -> list[str]:
    scale = BAR_WIDTH / max(map(max, bars.values()))
    heading = (
        f'<tspan font-weight="bold">{title}</tspan><tspan dx="8" font-size="11">{sense}</tspan>'
    )
    shapes = [f'<text y="16">{heading}</text>']
    for line, (label, values) in enumerate(bars.items()):
        y = LINE * line + 34
        colour = CORRAL if label.startswith("Corral") else INK
        length = max(1, median(values) * scale)
        least, most = (LABEL_WIDTH + it * scale for it in (min(values), max(values)))
        shapes += [
            f'<text x="{LABEL_WIDTH - 8}" y="{y + 4}" text-anchor="end">{label}</text>',
            f'<path d="M{LABEL_WIDTH} {y}h{length:.0f}" stroke="{colour}" stroke-width="14"'
            ' opacity=".7"/>',
            f'<path d="M{least:.0f} {y}H{most:.0f}" stroke="{colour}" stroke-width="2"/>',
            f'<text x="{most + 6:.0f}" y="{y + 4}">{number(median(values))}</text>',
        ]
    return shapes
