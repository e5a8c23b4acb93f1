"""Prints samples as Markdown tables."""

from statistics import median

from servers import COMPARISONS, SERVERS

NOT_MEASURED = "-"

#: By row title, then by server name.
Samples = dict[str, dict[str, list[float]]]


def render(samples: Samples, names: list[str]) -> str:
    """A row for each server, of medians with their range. Then a row for each comparison."""
    figures = [["median (least to most)", *samples]]
    for name in names:
        figures.append([SERVERS[name].title, *(_spread(row[name]) for row in samples.values())])
    ratios = [["ratio", *samples]]
    for name, peer in COMPARISONS:
        if name in names and peer in names:
            title = f"{SERVERS[name].title} to {SERVERS[peer].title}"
            ratios.append([title, *(_ratio(row[name], row[peer]) for row in samples.values())])
    return "\n\n".join(_table(rows) for rows in (figures, ratios) if len(rows) > 1)


def _ratio(values: list[float], baseline: list[float]) -> str:
    return f"{median(values) / median(baseline):.2f}" if values and baseline else NOT_MEASURED


def _spread(values: list[float]) -> str:
    if not values:
        return NOT_MEASURED
    return f"{_number(median(values))} ({_number(min(values))} to {_number(max(values))})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
