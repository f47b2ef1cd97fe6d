"""Runs each call on a model in a thread of its own, and stops it when the caller gives up.

Python handles Ctrl-C only between its own instructions, so the caller must wait outside the
library. No thread is kept between calls, which lets a forked child go on with the model.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeVar

from ._errors import UsageError
from ._library import Listener, OnMessage, OnProgress, Stopped, call, library, strings
from ._report import Download, Event, Message, Reporter, Wait

T = TypeVar("T")

_CLOSED = "this model is closed; load it again with spanlink.load"
_FORKED = (
    "this model was {} when the process forked, so the child cannot use it; start processes with "
    'multiprocessing.get_context("spawn"), and call spanlink.load in each'
)

_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


class _Job:
    def __init__(self, work: Callable[[], None]) -> None:
        self.work = work
        self.events: SimpleQueue[Event | None] = SimpleQueue()  # None is the end
        self.errors: list[BaseException] = []
        self.abandoned = False
        self.from_main_thread = threading.current_thread() is threading.main_thread()

    def wait(self) -> None:
        """Reports on the caller's thread, since a notebook tells a cell's output by its thread."""
        with Reporter() as reporter:
            while True:
                try:
                    # Without a limit, a signal that lands on another thread would go unseen.
                    event = self.events.get(timeout=0.1)
                except Empty:
                    continue
                if event is None:
                    return
                reporter.report(event)


class Worker:
    def __init__(self) -> None:
        self.model = ctypes.c_void_p()
        self.refusal: str | None = None  # why the model takes no more calls
        self._free = library().spanlink_model_free
        self.on_cpu = self._exiting = False
        self._current: _Job | None = None
        self._stop = ctypes.create_string_buffer(2)
        self._make_locks()
        # should_stop is strlen on a string of length 0 or 1. A Python function would wait for the
        # GIL each time, and hold up the model beside a busy Python thread.
        self._listener = Listener(
            OnMessage(self._on_message),
            OnProgress(self._on_progress),
            ctypes.cast(ctypes.CDLL(None).strlen, ctypes.c_void_p),
            ctypes.addressof(self._stop),
        )
        _workers.add(self)

    def load(self, name: bytes, options: list[bytes]) -> None:
        def work() -> None:
            call(
                "load", self.model, name, strings([b"report_waits=true", *options]), self._listener
            )
            self.on_cpu = library().spanlink_model_device(self.model) == b"cpu"

        self.run(work)

    def run(self, work: Callable[[], T]) -> T:
        values: list[T] = []
        job = _Job(lambda: values.append(work()))
        thread = threading.Thread(target=self._do, args=[job], name="spanlink", daemon=True)
        try:
            try:
                thread.start()
            except RuntimeError:  # Python is shutting down, or has run out of threads
                self._do(job)
            job.wait()
        except BaseException:
            with self._state:
                job.abandoned = True
                if running := self._current is job:
                    self._stop.value = b"!"
            if running and thread.is_alive():
                thread.join()  # so that the model is idle, also for a fork
            raise
        if thread.is_alive():
            thread.join()
        if job.errors:
            raise job.errors.pop()
        return values.pop()

    def close(self) -> None:
        """Stops all calls, and returns once the model's memory is free."""
        with self._state:
            self.refusal = _CLOSED
            self._stop.value = b"!"
        with self._turn:
            self._free_if_closed()

    def _make_locks(self) -> None:
        # Both are reentrant, as the garbage collector can close the model from inside a call.
        self._turn = threading.RLock()  # held while the library has the model
        self._state = threading.RLock()  # for `refusal`, `_current` and `_stop`

    def _do(self, job: _Job) -> None:
        with self._turn:
            try:
                with self._state:
                    too_late = self._exiting and not job.from_main_thread
                    if job.abandoned or self.refusal or too_late:
                        raise Stopped
                    self._current = job
                    self._stop.value = b""
                job.work()
            except Stopped:
                job.errors.append(UsageError(self.refusal or "Python is exiting"))
            except BaseException as error:
                job.errors.append(error.with_traceback(None))
            self._current = None
            self._free_if_closed()
        job.events.put(None)

    def _free_if_closed(self) -> None:
        if self.refusal and not self._current:
            model, self.model.value = self.model.value, None
            self._free(model)

    def _at_exit(self) -> None:
        """No thread may be in the library as it is unloaded. Exit handlers can still predict."""
        with self._state:
            self._exiting = True
            self._stop.value = b"!"
        with self._turn:
            pass

    def _after_fork(self) -> None:
        self._make_locks()
        if self._current or not self.on_cpu:
            self.refusal = self.refusal or _FORKED.format("in use" if self._current else "on a GPU")
            self._current = self.model.value = None

    def _on_message(self, _context: int, is_warning: bool, text: bytes) -> None:
        if self._current:
            self._current.events.put(Message(is_warning, text.decode(errors="replace")))

    def _on_progress(self, _context: int, task: bytes, unit: bytes, done: int, total: int) -> None:
        if self._current and unit == b"bytes":
            self._current.events.put(Download(task.decode(errors="replace"), done, total))
        elif self._current and unit == b"wait":
            self._current.events.put(Wait(task.decode(errors="replace")))


def _after_fork() -> None:
    for worker in _workers:
        worker._after_fork()


def _at_exit() -> None:
    for worker in list(_workers):
        worker._at_exit()


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_after_fork)
