"""Plans, measures and scores one point."""

from __future__ import annotations

import itertools
import json
import re
import statistics
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .folder import Folder, digest_of, key_of
from .points import (
    EXIT_BUDGET,
    FITS,
    SHORT_RUN,
    Measurement,
    Plan,
    Point,
    Scores,
    Settings,
    SweepError,
    for_scoring,
)
from .program import Program, set_flags

# The first step warms up and is not timed. A GPU's steps are short, so it takes more of them.
CPU_STEPS, GPU_STEPS = 4, 12
UNCUT = {"training.max_words": "off", "training.max_sentences": "off"}
PLANNED = (0, EXIT_BUDGET)


@dataclass
class Job:
    config: Path
    train: Path
    dev: Path | None
    model: Path | None
    shared: Settings  # from --set
    resources: list[str]  # --budget, --device and --threads, as spanlink takes them


def read_line(path: Path, number: int) -> bytes:
    with path.open("rb") as stream:
        return next(itertools.islice(stream, number - 1, None))


class Bench:
    def __init__(self, job: Job, program: Program, folder: Folder) -> None:
        self.job, self.program, self.folder = job, program, folder
        self.device = ""  # as spanlink names it; known once a point is measured
        self.reused = 0

    def resume(self) -> list[str]:
        """Returns the names of the inputs that have changed since the folder's last result."""
        job = self.job
        model = job.model / "best" if job.model and (job.model / "best").is_dir() else job.model
        paths = {
            "program": self.program.path,
            "config": job.config,
            "training data": job.train,
            "validation data": job.dev,
            "model": model,
        }
        return self.folder.resume({name: digest_of(path) for name, path in paths.items() if path})

    def key(self, inputs: list[str], *more: object) -> str:
        digests = [self.folder.inputs.get(name) for name in ["program", *inputs]]
        return key_of(digests, self.device, *more)

    def arguments(self, settings: Settings, train: Path, dev: Path | None) -> list[str | Path]:
        data: list[str | Path] = ["--dev", dev] if dev else ["--set", "training.dev_data="]
        flags = [*self.job.resources, *set_flags({**self.job.shared, **settings})]
        return [self.job.config, "--train", train, *data, *flags]

    def plan(self, point: Point) -> None:
        """For the user's whole data. Raises an error, after keeping the plan, if it won't fit."""
        arguments = self.arguments(point.settings, self.job.train, self.job.dev)
        finished = self.program.run("plan", *arguments, "--json", allowed=PLANNED)
        if finished.output:
            plan = json.loads(finished.output)
            point.plan = Plan(**{name: plan[name] for name in Plan.__annotations__})
        if finished.status:
            raise finished.error()
        # Its figures would be another precision's.
        fallback = re.search(r"^warning: using fp32, because (.*)", finished.messages, re.M)
        if fallback:
            raise SweepError(fallback[1])
        point.status = FITS

    def check_model(self) -> None:
        """So that a wrong --model is refused before anything is measured."""
        if self.job.model:
            flags = [*self.job.resources, *set_flags(for_scoring(self.job.shared))]
            self.program.run("plan", self.job.model, "--words", "1", *flags, allowed=PLANNED)

    def hardest(self, data: Path, name: str, settings: Settings) -> bytes:
        """The document that the planner finds hardest under the settings, as a line of JSON."""
        lines = self.folder.scratch / name
        if not lines.exists():
            self.program.run("convert", data, "--format", "jsonl", "--output-file", lines)
        table = self.program.run("plan", *self.arguments(settings, lines, None), allowed=PLANNED)
        device = re.match(r"Memory for training on (.+)", table.output)
        place = re.search(rf"^Hardest document: .*?{re.escape(name)}:(\d+)", table.output, re.M)
        if not device or not place:
            raise table.error() if table.status else SweepError("the plan names no document")
        self.device = device[1]
        return read_line(lines, int(place[1]))

    def train(
        self, point: Point, documents: bytes, copies: int, dev: bytes | None
    ) -> tuple[list[dict[str, Any]], int]:
        """One epoch in a folder that is then removed. Returns the steps and the resident peak."""
        with tempfile.TemporaryDirectory(dir=self.folder.scratch) as name:
            train_path, dev_path, run = (Path(name, n) for n in ("train.jsonl", "dev.jsonl", "run"))
            with train_path.open("wb") as stream:
                stream.writelines(itertools.repeat(documents, copies))
            dev_path.write_bytes(dev or b"")
            settings = {**point.settings, **SHORT_RUN}
            arguments = self.arguments(settings, train_path, dev_path if dev else None)
            finished = self.program.run("train", *arguments, "-s", run)
            lines = map(json.loads, (run / "log.jsonl").read_bytes().splitlines())
            return [line for line in lines if "step" in line], finished.peak_bytes

    def time_steps(self, point: Point, document: bytes) -> Measurement:
        on_cpu = not self.device.startswith("cuda")
        whole = {**point.settings, **UNCUT}  # validation documents are never cut
        dev = self.hardest(self.job.dev, "dev.jsonl", whole) if self.job.dev else None
        copies = wanted = CPU_STEPS if on_cpu else GPU_STEPS
        steps, resident = self.train(point, document, copies, dev)
        while len(steps) < wanted:  # a step takes several documents
            copies *= -(-wanted // len(steps))
            steps, resident = self.train(point, document, copies, dev)
        # A skipped step, as when fp16 overflows, saves the optimizer's time.
        timed = [step for step in steps[1:] if not step.get("skipped")] or steps[1:]
        return Measurement(
            peak_bytes=resident if on_cpu else max(step["peak_bytes"] for step in steps),
            words_per_second=statistics.median(step["words"] / step["seconds"] for step in timed),
            document=str(json.loads(document).get("doc_key", "")),
        )

    def measure(self, point: Point, plan: Plan) -> None:
        document = self.hardest(self.job.train, "train.jsonl", point.settings)
        # The plan stands for what no digest sees: the encoder's shape, and a config's imports.
        tensors = {purpose: size for purpose, size in plan.parts.items() if purpose != "runtime"}
        key = self.key(
            ["config", "training data", "validation data"],
            {**self.job.shared, **point.settings},
            self.job.resources,
            [tensors, plan.memory, plan.multiply_adds],
        )
        if key in self.folder.results:
            self.reused += 1
        else:
            self.folder.keep(key, asdict(self.time_steps(point, document)))
        point.measurement = Measurement(**self.folder.results[key])
        if point.measurement.peak_bytes > plan.budget_bytes:
            raise SweepError("the measured peak is over the budget", EXIT_BUDGET)

    def score(self, point: Point) -> None:
        """Points that differ only in keys that cannot change a prediction share one evaluation."""
        if not self.job.model or not self.job.dev:
            return
        settings = for_scoring({**self.job.shared, **point.settings})
        key = self.key(["model", "validation data"], settings)
        if key not in self.folder.results:
            flags = [*self.job.resources, *set_flags(settings)]
            finished = self.program.run("evaluate", self.job.model, self.job.dev, "--json", *flags)
            scores = json.loads(finished.output)
            self.folder.keep(key, asdict(Scores(scores["mention_recall"], scores["coref_f1"])))
        point.scores = Scores(**self.folder.results[key])
