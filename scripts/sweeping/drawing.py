"""Just enough SVG for a chart: escaped text, markers, axes with round ticks, and free places."""

from __future__ import annotations

import html
import math
from dataclasses import dataclass

from .report import printable

INK, MUTED, RULE, ALARM = "#1f2328", "#59636e", "#e4e7eb", "#b3261e"
# Okabe and Ito's colours, which stay apart with any colour blindness.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6e7781"]
SHAPES = [
    "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0z",
    "M0-6.8L6.4 4.6H-6.4z",
    "M-4.8-4.8h9.6v9.6h-9.6z",
    "M0-6.8L6.8 0L0 6.8L-6.8 0z",
    "M0 6.8L6.4-4.6H-6.4z",
]
CROSS = "M-4-4L4 4M-4 4L4-4"


def escaped(text: str) -> str:
    return html.escape(printable(text))


def text_width(text: str, size: float = 12) -> float:
    """A generous guess, since the font is the viewer's."""
    return 0.6 * size * len(printable(text))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


class Canvas:
    def __init__(self) -> None:
        self.elements: list[str] = []

    def add(self, tag: str, inside: str = "", **attributes: str | float) -> None:
        """`inside` is markup. An underscore in an attribute's name stands for a hyphen."""
        words = [tag]
        for name, value in attributes.items():
            written = escaped(value) if isinstance(value, str) else f"{round(value, 2):g}"
            words.append(f'{name.replace("_", "-")}="{written}"')
        self.elements.append(f"<{' '.join(words)}" + (f">{inside}</{tag}>" if inside else "/>"))

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", **style: str | float
    ) -> None:
        self.add("text", escaped(text), x=x, y=y, text_anchor=anchor, **{"fill": INK, **style})

    def label(self, place: Box, text: str, ink: str) -> None:
        """With a halo, so that no line strikes it through."""
        x, y, size = place.x, place.y + 0.36 * place.height, place.height
        self.text(x, y, text, "middle", font_size=size, stroke="white", stroke_width=3)
        self.text(x, y, text, "middle", font_size=size, fill=ink)

    def line(self, x1: float, y1: float, x2: float, y2: float, **style: str | float) -> None:
        self.add("path", "", d=f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}", **{"stroke": RULE, **style})

    def marker(self, x: float, y: float, shape: str, tip: str = "", **style: str | float) -> None:
        inside = f"<title>{escaped(tip)}</title>" if tip else ""
        self.add("path", inside, d=shape, transform=f"translate({x:.1f} {y:.1f})", **style)

    def document(self, width: float, height: float, title: str) -> str:
        size = f'width="{width:.0f}" height="{height:.0f}"'
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}"'
            ' role="img" font-family="Helvetica, Arial, sans-serif" font-size="12">'
        )
        paper = f'<rect {size} fill="white"/>'
        return "\n".join(
            [head, f"<title>{escaped(title)}</title>", paper, *self.elements, "</svg>\n"]
        )


class Axis:
    """Maps a range that holds the values, with some air, to the pixels from `start` to `end`."""

    def __init__(
        self, values: list[float], start: float, end: float, from_zero: bool = False
    ) -> None:
        low, high = 0 if from_zero else min(values), max(values)
        air = 0.1 * (high - low) if high - low > 1e-3 * high else 0.05 * high or 1
        self.low, self.high, self.start, self.end = max(low - air, 0), high + air, start, end

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        """At multiples of 1, 2 or 5: each one's pixel and label."""
        rough = (self.high - self.low) / 7
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self(count * step), f"{count * step:,.{decimals}f}") for count in counts]


class LogAxis(Axis):
    """For positive values. It spans a factor of 5 at least, and so always has two ticks."""

    def __init__(self, values: list[float], start: float, end: float) -> None:
        low, high = math.log10(min(values)), math.log10(max(values))
        air = max(0.05 * (high - low), (0.75 - (high - low)) / 2)
        self.low, self.high, self.start, self.end = low - air, high + air, start, end

    def __call__(self, value: float) -> float:
        return super().__call__(math.log10(value))

    def ticks(self) -> list[tuple[float, str]]:
        factors = (1, 2, 5) if self.high - self.low < 4 else (1,)
        powers = range(math.floor(self.low), math.ceil(self.high) + 1)
        values = (factor * 10.0**power for power in powers for factor in factors)
        return [(self(v), f"{v:g}") for v in values if self.low <= math.log10(v) <= self.high]


@dataclass
class Box:
    x: float  # of the centre
    y: float
    width: float
    height: float

    def meets(self, other: Box) -> bool:
        return (
            2 * abs(self.x - other.x) < self.width + other.width
            and 2 * abs(self.y - other.y) < self.height + other.height
        )


def free_place(beside: Box, text: str, size: float, taken: list[Box]) -> Box | None:
    """Takes a place for the text next to a marker, if there is one that covers nothing."""
    width = text_width(text, size) + 4
    across, up = (beside.width + width) / 2 + 0.5, (beside.height + size) / 2 + 1
    for dx, dy in ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)):
        place = Box(beside.x + dx * across, beside.y + dy * up, width, size)
        if not any(map(place.meets, taken)):
            taken.append(place)
            return place
    return None
