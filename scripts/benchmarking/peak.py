"""A process's peak resident memory, from GNU time."""

from __future__ import annotations

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple


@contextlib.contextmanager
def under_time(words: Sequence[object]) -> Iterator[tuple[list[str], Callable[[], int]]]:
    """The command to run in place of `words`, and what gives its peak in bytes after a success.

    GNU time starts it from a small process: a child of Python would count Python's peak.
    """
    with tempfile.NamedTemporaryFile("r") as report:
        command = ["time", "-f", "%M", "-o", report.name, *map(str, words)]
        yield command, lambda: 1024 * int(report.read())


class Run(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int


def run_measured(words: Sequence[object]) -> Run:
    """If the command fails, this program exits with its messages."""
    with under_time(words) as (command, peak):
        started = time.monotonic()
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        seconds = time.monotonic() - started
        if done.returncode:
            sys.exit(f"{done.stderr}(exit status {done.returncode})")
        return Run(done.stdout, seconds, peak())
