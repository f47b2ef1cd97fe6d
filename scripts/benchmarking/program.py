"""spanlink's sides: the program itself, and the tools that are built beside it."""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .documents import Json
from .processes import Command
from .products import Products
from .timing import BenchError, Sample

SECONDS_BETWEEN_LOOKS = 0.1
EXIT_DOES_NOT_FIT = 3


@dataclass
class Program:
    build: Path
    cores: list[int]

    def command(self, *arguments: object) -> Command:
        on_cpu = ("--device=cpu", f"--threads={len(self.cores)}")
        return Command([self.build / "spanlink", *arguments, *on_cpu], self.cores)

    def report(self, *arguments: object) -> Json:
        report: Json = json.loads(self.command(*arguments, "--json").output())
        return report

    def plan(self, *arguments: object) -> Json:
        """If the job does not fit, it has the least that would do."""
        command = self.command("plan", *arguments, "--json")
        plan: Json = json.loads(command.output(statuses=(0, EXIT_DOES_NOT_FIT)))
        return plan

    def evaluate(self, *arguments: object) -> Sample:
        printed: list[str] = []
        command = self.command("evaluate", *arguments, "--json")
        sample = command.timed(lambda child: printed.append(child.rest()))
        return replace(sample, facts=main_scores(json.loads(*printed)))

    def tool(self, name: str, *arguments: object) -> Command:
        return Command([self.build / "tools" / name, *arguments], self.cores)

    def passes(self, model: object, documents: Path, settings: Sequence[str] = ()) -> Command:
        return self.tool("timed_passes", model, documents, len(self.cores), *settings)

    def multiply(self, work: list[Products]) -> Sample:
        seconds = self.tool("matrix_rate", *(",".join(map(str, each)) for each in work)).output()
        return Sample(float(seconds), 0, {"multiply_adds": sum(p.multiply_adds for p in work)})

    def word_pieces(self, encoder: Path, words: list[str]) -> list[list[int]]:
        ended = "".join(f"{word}\udcff" for word in words)  # the byte 0xFF
        lines = self.tool("pieces", encoder).output(ended).splitlines()
        return [list(map(int, line.split())) for line in lines]

    def steps(self, job: Sequence[object], scratch: Path, wanted: range) -> Sample:
        """The median of these steps, from 0. With one more to go, no checkpoint is written."""
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            run = Path(folder, "run")
            with self.command("train", *job, "-s", run).started() as child:
                while True:
                    ended = child.process.poll() is not None
                    steps = logged(run, "step")[wanted.start : wanted.stop]
                    if len(steps) == len(wanted):
                        break
                    if ended:
                        raise child.error()
                    time.sleep(SECONDS_BETWEEN_LOOKS)
        if any(step.get("skipped") for step in steps):
            raise BenchError("the gradient was not finite, so the step had no update")
        return Sample(statistics.median(step["seconds"] for step in steps), steps[-1]["peak_bytes"])

    def whole_run(self, job: Sequence[object], scratch: Path) -> Sample:
        """With the scores of its last validation."""
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            run = Path(folder, "run")
            sample = self.command("train", *job, "-s", run).whole()
            steps, epoch = logged(run, "step"), logged(run, "validation")[-1]
        facts = {"steps": len(steps), "skipped": sum(bool(step.get("skipped")) for step in steps)}
        facts["mean_loss"] = epoch["mean_loss"]
        return replace(sample, facts={**facts, **main_scores(epoch["validation"])})


def main_scores(scores: Json) -> Json:
    return {"f1": 100 * scores["coref_f1"], "loss": scores["loss"]}


def logged(run: Path, key: str) -> list[Json]:
    log = run / "log.jsonl"
    whole_lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [line for line in map(json.loads, whole_lines) if key in line]
