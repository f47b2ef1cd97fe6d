"""What the library says: messages go to `logging`, and long waits to standard error."""

from __future__ import annotations

import logging
import sys
from typing import NamedTuple, Union

logger = logging.getLogger("spanlink")


class Message(NamedTuple):
    is_warning: bool
    text: str


class Wait(NamedTuple):
    """A note that comes before a wait, which in silence would look like a hang."""

    text: str


class Download(NamedTuple):
    name: str
    done: int
    total: int  # -1 while unknown


Event = Union[Message, Wait, Download]


class Reporter:
    def __init__(self) -> None:
        self._line = ""  # of progress, not yet ended

    def __enter__(self) -> Reporter:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._end_line()

    def report(self, event: Event) -> None:
        if isinstance(event, Download):
            self._draw(event)
            return
        self._end_line()
        if isinstance(event, Wait):
            _show(f"spanlink: {event.text}\n")
        elif event.is_warning:
            logger.warning("%s", event.text)
        else:
            logger.info("%s", event.text)

    def _draw(self, download: Download) -> None:
        name, done, total = download
        amount = f"{100 * done // total}%" if total > 0 else f"{done >> 20} MiB"
        line = f"spanlink: {name} {amount}"
        if line != self._line:
            _show("\r" + line.ljust(len(self._line)))
            self._line = line
        if done == total:
            self._end_line()

    def _end_line(self) -> None:
        if self._line:
            _show("\n")
            self._line = ""


def _show(text: str) -> None:
    if sys.stderr and logger.isEnabledFor(logging.WARNING):
        print(text, end="", file=sys.stderr, flush=True)
