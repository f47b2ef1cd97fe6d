"""Runs child processes on the chosen cores: once, or as workers that repeat a job on request."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from .documents import Json
from .machine import status_bytes
from .peak import under_time
from .timing import BenchError, Sample

SHOWN_LINES = 6


@dataclass
class Child:
    process: subprocess.Popen[str]
    messages: IO[bytes]
    limit: float | None

    def read_line(self) -> str:
        """With a limit, answers must come a line at a time: the wait sees no buffered line."""
        assert self.process.stdout
        if self.limit and not select.select([self.process.stdout], [], [], self.limit)[0]:
            raise self.too_slow()
        line: str = self.process.stdout.readline()
        if not line:
            raise self.error()
        return line

    def rest(self, given: str = "", statuses: Sequence[int] = (0,)) -> str:
        """All that the process writes until it ends, which it must with one of the statuses."""
        try:
            text, _ = self.process.communicate(given, self.limit)
        except subprocess.TimeoutExpired:
            raise self.too_slow() from None
        if self.process.returncode not in statuses:
            raise self.error()
        return text

    def too_slow(self) -> BenchError:
        return BenchError(f"no answer in {self.limit} s; --peer-seconds allows more")

    def error(self) -> BenchError:
        """Waits for the process, and gives the end of what it said."""
        status = self.process.wait()
        self.messages.seek(0)
        said = self.messages.read().decode("utf-8", "replace").strip().splitlines()
        ending = f"exit status {status}" if status >= 0 else f"ended by signal {-status}"
        if status == -signal.SIGKILL:
            ending += "; did the machine run out of memory?"
        return BenchError("\n".join([*said[-SHOWN_LINES:], f"({ending})"]))


@dataclass
class Command:
    words: Sequence[object]
    cores: Sequence[int]
    variables: dict[str, str] = field(default_factory=dict)
    limit: float | None = None  # seconds, for each answer

    @contextlib.contextmanager
    def started(self) -> Iterator[Child]:
        """The process is killed at the end of the block, if it still runs."""
        threads = str(len(self.cores))
        variables = {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads, **self.variables}
        with tempfile.TemporaryFile() as messages:
            try:
                process = subprocess.Popen(
                    list(map(str, self.words)),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=messages,
                    encoding="utf-8",
                    errors="surrogateescape",
                    env={**os.environ, **variables},
                    preexec_fn=lambda: os.sched_setaffinity(0, self.cores),
                )
            except OSError as error:
                raise BenchError(f"cannot run {self.words[0]}: {error.strerror}") from None
            with contextlib.suppress(BrokenPipeError), process:
                try:
                    yield Child(process, messages, self.limit)
                finally:
                    process.kill()

    def output(self, given: str = "", statuses: Sequence[int] = (0,)) -> str:
        with self.started() as child:
            return child.rest(given, statuses)

    def timed(self, wait: Callable[[Child], object]) -> Sample:
        """The time from the start of the process until `wait` returns, and its whole run's peak."""
        with under_time(self.words) as (words, peak):
            started = time.perf_counter()
            with replace(self, words=words).started() as child:
                wait(child)
                seconds = time.perf_counter() - started
                if child.process.returncode is None:
                    child.rest()
            return Sample(seconds, peak())

    def first_answer(self) -> Sample:
        return self.timed(Child.read_line)

    def whole(self) -> Sample:
        return self.timed(Child.rest)


class Worker:
    """A process that loads a model, and then answers each line, "TASK FILE", with a line of JSON
    that has the task's `seconds`. It starts when it is first asked, and warms up then."""

    def __init__(self, command: Command, warm_up: str) -> None:
        self.command, self.warm_up = command, warm_up
        self.child: Child | None = None
        self.ending = contextlib.ExitStack()

    def ask(self, request: str) -> Sample:
        try:
            if not self.child:
                self.child = self.ending.enter_context(self.command.started())
                exchange(self.child, self.warm_up)
            answer = exchange(self.child, request)
            peak = status_bytes(Path(f"/proc/{self.child.process.pid}/status"), "VmHWM")
        except BenchError:
            self.close()
            raise
        return Sample(answer.pop("seconds"), peak, answer)

    def close(self) -> None:
        self.child = None
        self.ending.close()


def exchange(child: Child, request: str) -> Json:
    assert child.process.stdin
    with contextlib.suppress(BrokenPipeError):  # the missing answer reports it
        print(request, file=child.process.stdin, flush=True)
    line = child.read_line()
    try:
        answer: Json = json.loads(line)
    except ValueError:
        raise BenchError(f"expected a line of JSON, but got: {line.strip()}") from None
    return answer
