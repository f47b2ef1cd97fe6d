"""Rows as text and as JSON."""

from __future__ import annotations

import json
import math
import textwrap

from .documents import Json
from .results import MIB, Figure, Row
from .timing import Side

NAME_WIDTH = 66


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.{3 if abs(value) < 10 else 2 if abs(value) < 100 else 1}f}"


def side_line(side: Side) -> str:
    if not side.measured:
        return f"  {side.name:{NAME_WIDTH}} {'failed':>9}"
    times = f"{number(side.median):>9} {side.spread:>7.1%}"
    return f"  {side.name:{NAME_WIDTH}} {times} {side.peak_bytes / MIB:>10,.0f}"


def figure_line(figure: Figure) -> str:
    line = f"  {figure.name:{NAME_WIDTH}} {number(figure.value):>9}"
    if len(figure.by_round) > 1:
        line += f"  ({number(min(figure.by_round))} to {number(max(figure.by_round))})"
    if figure.met is None:
        return line
    least, most = figure.at_least, figure.at_most
    target = f"at most {most:g}" if least is None else f"at least {least:g}"
    verdict = "met" if figure.met else "NOT MEASURED" if math.isnan(figure.value) else "MISSED"
    return f"{line}  {target}: {verdict}"


def facts_line(side: Side) -> str:
    facts = ", ".join(f"{key} {json.dumps(value)}" for key, value in side.facts.items())
    return f"  {side.name}: {facts}"


def row_text(name: str, row: Row) -> str:
    lines = [f"{name}: {row.title}"]
    if row.sides:
        lines.append(f"  {'':{NAME_WIDTH}} {'Median, s':>9} {'Spread':>7} {'Peak, MiB':>10}")
    lines += map(side_line, row.sides)
    lines += map(figure_line, row.figures)
    lines += [facts_line(side) for side in row.sides if side.facts]
    lines += [f"  {note}" for note in row.notes]
    lines += ["  FAILED: " + textwrap.indent(error, "    ").lstrip() for error in row.errors]
    return "\n".join(lines) + "\n"


def table_text(rows: list[Json]) -> str:
    """In Markdown, as docs/performance.md has it."""
    lines = [("Work", "spanlink", "Against", "Ratio"), *(line for r in rows for line in r["table"])]
    header, *body = ("| " + " | ".join(c.replace("|", "/") for c in line) + " |" for line in lines)
    return "\n".join([header, "|---|--:|---|---|", *body]) + "\n"


def machine_text(machine: Json) -> str:
    instructions, cores = ", ".join(machine["instructions"]), machine["cores"]
    memory = f"{machine['memory_bytes'] / (1 << 30):.0f} GiB"
    return f"{machine['processor']} ({instructions}), {memory}, pinned to {cores}\n"


def versions_text(versions: Json) -> str:
    lines = (f"{name}: {', '.join(packages)}" for name, packages in versions.items())
    return "\n".join(lines)


def finite(value: float) -> float | None:
    return None if math.isnan(value) else value


def row_json(name: str, row: Row) -> Json:
    sides = [
        {
            "name": side.name,
            "stands_in": side.stands_in,
            "seconds": side.seconds,
            "median_seconds": finite(side.median),
            "spread": finite(side.spread),
            "peak_bytes": side.peak_bytes,
            "facts": side.facts,
        }
        for side in row.sides
    ]
    figures = [{**vars(f), "value": finite(f.value), "met": f.met} for f in row.figures]
    return {
        "name": name,
        "title": row.title,
        "passed": row.passed,
        "sides": sides,
        "figures": figures,
        "notes": row.notes,
        "errors": row.errors,
        "table": row.table,
    }
