"""Prints samples as Markdown tables."""

from statistics import median

from samples import TENFOLD, Samples, Table
from targets import TARGETS, Target

NOT_MEASURED = "-"


def render(samples: Samples) -> str:
    """A section for each table, and then the targets that the run has figures for."""
    sections = [samples.conditions]
    for title, table in samples.tables.items():
        sections += [f"## {title}", _figures(table)]
    if samples.failures:
        sections += ["## Failures", "\n".join(f"- {it}" for it in samples.failures)]
    if verdicts := [row for target in TARGETS if (row := _verdict(target, samples))]:
        sections += ["## Targets", _markdown([["measure", "target", "measured", "met"], *verdicts])]
    return "\n\n".join(sections)


def number(value: float) -> str:
    """With three digits, or all of those before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _figures(table: Table) -> str:
    # The fullest row has the columns in the order in which they were measured.
    rows = sorted(table.values(), key=len, reverse=True)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    usual = [it for it in columns if not it.endswith(TENFOLD)]
    paired = usual != columns
    lines = [["usual → ten times the input" if paired else "median (least to most)", *usual]]
    for title, row in table.items():
        if paired:
            cells = [_growth(row.get(it, []), row.get(it + TENFOLD, [])) for it in usual]
        else:
            cells = [_range(row.get(it, [])) for it in usual]
        lines.append([title, *cells])
    return _markdown(lines)


def _range(values: list[float]) -> str:
    if not values:
        return NOT_MEASURED
    least, most = number(min(values)), number(max(values))
    return least if least == most else f"{number(median(values))} ({least} to {most})"


def _growth(usual: list[float], tenfold: list[float]) -> str:
    """Both medians, and half of the wider range as a share of its median."""
    if not (sizes := [values for values in (usual, tenfold) if values]):
        return NOT_MEASURED
    spread = max((max(values) - min(values)) / 2 / median(values) for values in sizes)
    medians = " → ".join(number(median(values)) for values in sizes)
    return f"{medians} ±{spread:.0%}" if len(usual) > 1 else medians


def _verdict(target: Target, samples: Samples) -> list[str] | None:
    measured = target.measured(samples)
    if not (known := [it for it in measured if it is not None]):
        return None
    met = "no" if not all(map(target.allows, known)) else "yes" if known == measured else "in part"
    return [
        target.title,
        f"{target.bound:g} at {'least' if target.at_least else 'most'}",
        ", ".join(NOT_MEASURED if it is None else number(it) for it in measured),
        met,
    ]


def _markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
