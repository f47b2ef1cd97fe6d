"""Models that came by pickle. All copies in a process share one, which loads at its first use."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass

from ._worker import Worker


@dataclass(frozen=True)
class Recipe:
    """All that it takes to load a model again."""

    name: bytes
    options: tuple[bytes, ...]

    def load(self) -> Worker:
        worker = Worker()
        try:
            worker.load(self.name, list(self.options))
        except BaseException:
            worker.close()
            raise
        return worker


_workers: dict[Recipe, Worker] = {}
_loading = threading.Lock()


def worker_for(recipe: Recipe) -> Worker:
    with _loading:
        if recipe not in _workers or _workers[recipe].refusal:
            _workers[recipe] = recipe.load()
        return _workers[recipe]


def close(recipe: Recipe) -> None:
    if worker := _workers.pop(recipe, None):
        worker.close()


def _after_fork() -> None:
    global _loading
    _loading = threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
