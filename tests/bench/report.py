"""Prints samples as Markdown tables."""

from statistics import median

from servers import BASELINE, SERVERS

NOT_MEASURED = "-"

#: By row title, then by server name.
Samples = dict[str, dict[str, list[float]]]


def render(samples: Samples, names: list[str]) -> str:
    """Medians with their range, then ratios to the baseline if it was measured."""
    figures = [["median (least to most)", *(SERVERS[name].title for name in names)]]
    figures += [[title, *(_spread(row[name]) for name in names)] for title, row in samples.items()]
    others = [name for name in names if name != BASELINE]
    if BASELINE not in names or not others:
        return _table(figures)

    ratios = [[f"ratio to {SERVERS[BASELINE].title}", *(SERVERS[name].title for name in others)]]
    for title, row in samples.items():
        ratios.append([title, *(_ratio(row[name], row[BASELINE]) for name in others)])
    return f"{_table(figures)}\n\n{_table(ratios)}"


def _ratio(values: list[float], baseline: list[float]) -> str:
    return f"{median(values) / median(baseline):.2f}" if values else NOT_MEASURED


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
