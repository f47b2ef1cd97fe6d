"""What all the trials of a run share: its options, inputs, scratch folder and environments."""

from __future__ import annotations

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from . import machine
from .documents import Json, joined, read, word_count
from .environments import Environments
from .processes import Command, Worker
from .program import Program
from .timing import BenchError, Side, alternate

ROOT = Path(__file__).resolve().parents[2]
WARM_UP_WORDS = 100

Trial = dict[str, Side]  # by role


def model_folder(name: str) -> Path:
    """The tools do not know where the bundled models are."""
    bundled = Path(ROOT, "models", name)
    return bundled if bundled.is_dir() else Path(name)


@dataclass
class Setting:
    options: argparse.Namespace
    machine: Json
    program: Program
    environments: Environments
    scratch: Path
    say: Callable[[str], None]
    workers: ExitStack = field(default_factory=ExitStack)
    trials: dict[str, Trial] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def wants(self, row: str) -> bool:
        return row in self.options.only

    def wants_peers(self, row: str) -> bool:
        return self.wants(row) and not self.options.no_peers

    def lacks(self, feature: str) -> str:
        return machine.lacks(self.machine, feature)

    def precisions(self, *wanted: str) -> list[str]:
        """Less bf16 where spanlink would use float32 for it."""
        return [p for p in wanted if p != "bf16" or not self.lacks("bf16")]

    def trial(self, prepare: Callable[[Setting], Trial], rounds: int | None = None) -> Trial:
        """Runs the trial, unless an earlier row has."""
        name = prepare.__name__
        if name not in self.trials:
            self.say(name.replace("_", " "))
            with self.workers:
                sides = prepare(self)
                rounds = rounds or self.options.rounds
                alternate(list(sides.values()), rounds, lambda s: self.say(f"  {s}"))
            self.trials[name] = sides
        return self.trials[name]

    def corpus(self, name: str) -> list[Json]:
        path = self.options.data / name
        try:
            documents = [document for document in read(path) if word_count(document)]
        except (ValueError, KeyError, TypeError):
            raise BenchError(f"{path}: expected JSON Lines with `sentences`") from None
        if not documents:
            raise BenchError(f"{path} has no words")
        return documents

    def document(self, words: int) -> Json:
        """The start of LitBank's training set, as one document."""
        document = joined(self.corpus("litbank/train.jsonl"), words)
        if word_count(document) < words:
            raise BenchError(f"litbank/train.jsonl has fewer than {words:,} words")
        return document

    def write(self, documents: list[Json]) -> Path:
        path = self.scratch / f"{next(self.numbers)}.jsonl"
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))
        return path

    def worker(self, command: Command, warm_up: str) -> Worker:
        """It ends with the trial."""
        worker = Worker(command, warm_up)
        self.workers.callback(worker.close)
        return worker

    def side(self, name: str, command: Command, task: str, timed: Path, warm_up: Path) -> Side:
        worker = self.worker(command, f"{task} {warm_up}")
        return Side(name, lambda: worker.ask(f"{task} {timed}"))

    def peer(self, environment: str, module: str, job: Json, online: bool = False) -> Command:
        python = self.environments.python(environment)
        variables = {
            "PYTHONPATH": f"{ROOT / 'scripts'}:{ROOT / 'tests' / 'gpu'}",
            "PYTHONDONTWRITEBYTECODE": "",
            "CUDA_VISIBLE_DEVICES": "",
            **({} if online else {"HF_HUB_OFFLINE": "1"}),
        }
        words = [python, "-m", f"benchmarking.peers.{module}", json.dumps(job, default=str)]
        return Command(words, self.program.cores, variables, self.options.peer_seconds)

    @property
    def label(self) -> str:
        return f"`{self.options.model}`"

    @cached_property
    def model(self) -> Path:
        return model_folder(self.options.model)

    @cached_property
    def model_config(self) -> Json:
        config: Json = json.loads((self.model / "config.json").read_text())
        return config

    @cached_property
    def encoder_folder(self) -> Path:
        """The model's encoder, as Hugging Face's files. It is fetched if need be."""
        name = self.model_config.get("base") or self.model_config["encoder"]["name"]
        return Path(self.program.tool("locate_encoder", name, "weights").output().split("\n")[0])
