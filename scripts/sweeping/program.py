"""Runs the spanlink program, one process a call."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .points import EXIT_BUDGET, EXIT_FAULT, EXIT_USAGE, Settings, SweepError

STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class Finished:
    status: int  # minus the signal's number if it was killed
    output: str
    messages: str
    # The kernel starts a child's count at its parent's peak, so this script streams all data.
    peak_bytes: int

    def error(self) -> SweepError:
        """The program's own message, without the progress before it."""
        if self.status < 0:
            hint = "; did the machine run out of memory?" if -self.status == signal.SIGKILL else ""
            return SweepError(f"spanlink was ended by signal {-self.status}{hint}")
        message = f"\n{self.messages}".split("\nerror: ", 1)[-1].strip()
        status = self.status if self.status in (EXIT_USAGE, EXIT_BUDGET) else EXIT_FAULT
        return SweepError(message or f"spanlink exited with status {self.status}", status)


def find_program() -> Path:
    root = Path(__file__).resolve().parents[2]
    built = root / os.environ.get("SPANLINK_BUILD", "build") / "spanlink"
    found = shutil.which(built) or shutil.which("spanlink")
    if not found:
        raise SweepError(f"there is no {built}, and no spanlink on the PATH; run make")
    return Path(found)


def set_flags(settings: Settings) -> list[str]:
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


@dataclass
class Program:
    path: Path
    scratch: Path
    lock: int  # children hold it too, so that one that outlives a killed sweep is not disturbed

    def run(self, *arguments: str | Path, allowed: Sequence[int] = (0,)) -> Finished:
        """Raises the program's error for any other exit status than those allowed."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            output, messages = Path(folder, "output"), Path(folder, "messages")
            # A signal must wait until there is a `child` to kill, or that would keep the lock.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING_SIGNALS)

            def let_signals_in() -> None:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

            try:
                with output.open("wb") as stdout, messages.open("wb") as stderr:
                    child = subprocess.Popen(
                        [self.path, *arguments],
                        stdin=subprocess.DEVNULL,
                        stdout=stdout,
                        stderr=stderr,
                        pass_fds=[self.lock],
                        env={**os.environ, "TMPDIR": os.path.abspath(folder)},
                        preexec_fn=let_signals_in,
                    )
            except BaseException:
                let_signals_in()
                raise
            try:
                let_signals_in()
                _, status, usage = os.wait4(child.pid, 0)
            except BaseException:
                child.kill()  # on a gentler signal it would first write a checkpoint
                child.wait()
                raise
            child.returncode = os.waitstatus_to_exitcode(status)
            finished = Finished(
                child.returncode,
                output.read_text("utf-8", "replace"),
                messages.read_text("utf-8", "replace"),
                1024 * usage.ru_maxrss,
            )
        if finished.status not in allowed:
            raise finished.error()
        return finished
