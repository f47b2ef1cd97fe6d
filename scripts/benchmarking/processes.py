"""Runs child processes on the chosen cores: once, or as workers that repeat a job on request."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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

    def read_line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            raise self.error()
        return line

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
                    yield Child(process, messages)
                finally:
                    process.kill()

    def output(self, given: str = "") -> str:
        with self.started() as child:
            text, _ = child.process.communicate(given)
            if child.process.returncode:
                raise child.error()
            return text

    def first_answer(self) -> Sample:
        """The time from the start of the process to its first line of output."""
        with under_time(self.words) as (words, peak):
            started = time.perf_counter()
            with Command(words, self.cores, self.variables).started() as child:
                child.read_line()
                seconds = time.perf_counter() - started
                child.process.communicate()
                if child.process.returncode:
                    raise child.error()
            return Sample(seconds, peak())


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
