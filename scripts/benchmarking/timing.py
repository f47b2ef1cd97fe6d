"""Lets the sides of a comparison take turns, and sums up their times."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .documents import Json

# A side's idle threads spin for a moment after its turn.
SETTLING_SHARE, LONGEST_SETTLING = 0.05, 0.25


class BenchError(Exception):
    pass


@dataclass
class Sample:
    seconds: float
    peak_bytes: int
    facts: Json = field(default_factory=dict)


@dataclass
class Side:
    """One contestant. The figures of one that failed are NaN, as is all that follows from them."""

    name: str
    turn: Callable[[], Sample]
    stands_in: bool = False  # for a peer that could not be installed
    samples: list[Sample] = field(default_factory=list)
    error: str = ""

    @property
    def seconds(self) -> list[float]:
        return [sample.seconds for sample in self.samples]

    @property
    def measured(self) -> bool:
        return bool(self.samples) and not self.error

    @property
    def median(self) -> float:
        return statistics.median(self.seconds) if self.measured else math.nan

    @property
    def spread(self) -> float:
        """The slowest round less the fastest, as a share of the median."""
        return (max(self.seconds) - min(self.seconds)) / self.median if self.measured else math.nan

    @property
    def peak_bytes(self) -> int:
        return max((sample.peak_bytes for sample in self.samples), default=0)

    @property
    def facts(self) -> Json:
        return self.samples[-1].facts if self.samples else {}

    def fact(self, key: str) -> float:
        return float(self.facts.get(key, math.nan)) if self.measured else math.nan


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, (BenchError, OSError)) else repr(error)


def or_failed(name: str, make: Callable[[], Side]) -> Side:
    """A side that cannot be set up, for whatever reason, costs only the figures that need it."""
    try:
        return make()
    except Exception as error:
        return Side(name, lambda: Sample(0, 0), error=describe(error))


def alternate(sides: list[Side], rounds: int, say: Callable[[str], None]) -> None:
    """Every other round runs backwards, so that a drift in the machine's speed favours no side.
    A side that fails drops out, and the others go on."""
    for number in range(rounds):
        for side in sides[::-1] if number % 2 else sides:
            if side.error:
                continue
            try:
                side.samples.append(side.turn())
            except Exception as error:
                side.error = describe(error)
                say(f"{side.name} failed")
                continue
            say(f"round {number + 1}/{rounds}: {side.name}, {side.seconds[-1]:.3f} s")
            time.sleep(min(SETTLING_SHARE * side.seconds[-1], LONGEST_SETTLING))
