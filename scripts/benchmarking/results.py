"""A row of the results: its sides' times, the figures that are judged against targets, and its
lines of the table for docs/performance.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .timing import Side

MIB, GIB = 1 << 20, 1 << 30
NOT_MEASURED = "not measured"


@dataclass
class Figure:
    name: str
    value: float  # NaN if it could not be measured
    at_least: float | None = None
    at_most: float | None = None
    by_round: list[float] = field(default_factory=list)

    @property
    def met(self) -> bool | None:
        """None if it has no target. One that could not be measured has not met its target."""
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most

    def cell(self, form: str = ".2f", unit: str = "") -> str:
        """With its range over the rounds."""
        if math.isnan(self.value):
            return NOT_MEASURED
        text = f"{self.value:{form}} {unit}".strip()
        if len(self.by_round) < 2:
            return text
        return f"{text} ({min(self.by_round):{form}} to {max(self.by_round):{form}})"


class Line(NamedTuple):
    work: str
    ours: str
    against: str
    ratio: str

    @staticmethod
    def not_measured(work: str, why: str = "it failed") -> Line:
        return Line(work, NOT_MEASURED, why, "")


@dataclass
class Row:
    title: str
    sides: list[Side] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # other than the sides'
    table: list[Line] = field(default_factory=list)

    @property
    def errors(self) -> list[str]:
        return self.failures + [f"{side.name}: {side.error}" for side in self.sides if side.error]

    @property
    def passed(self) -> bool:
        return not self.errors and all(figure.met is not False for figure in self.figures)

    def compare(
        self,
        figure: Figure,
        ours: Side,
        others: list[Side],
        unit: str = "times as fast",
        work: str = "The same",
    ) -> None:
        """Adds a ratio of times. The row's first line has its title as its work."""
        self.figures.append(figure)
        against = "; ".join(f"{other.name}: {cost(other)}" for other in others)
        work = work if self.table else self.title
        self.table.append(Line(work, cost(ours), against, figure.cell(unit=unit)))

    def leave_out(self, work: str, why: str) -> Row:
        """For what this machine cannot show, which is no failure."""
        self.notes.append(f"{work}: {NOT_MEASURED}, since {why}.")
        self.table.append(Line.not_measured(work, why))
        return self


def size(count: float) -> str:
    return f"{count / MIB:,.0f} MiB" if count < 2 * GIB else f"{count / GIB:.2f} GiB"


def cost(side: Side) -> str:
    if not side.measured:
        return NOT_MEASURED
    digits = 2 if side.median < 10 else 1 if side.median < 100 else 0
    return f"{side.median:.{digits}f} s, {size(side.peak_bytes)}"


def time_ratio(
    name: str, over: Side, under: Side, at_least: float | None = None, at_most: float | None = None
) -> Figure:
    """The ratio of the medians."""
    value = over.median / under.median
    by_round = [] if math.isnan(value) else [a / b for a, b in zip(over.seconds, under.seconds)]
    return Figure(name, value, at_least, at_most, by_round)
