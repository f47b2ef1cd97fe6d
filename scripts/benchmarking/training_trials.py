"""Training in each precision: single steps, and a short run."""

from __future__ import annotations

import dataclasses
from functools import partial

from .documents import Json, sampled
from .machine import available_bytes
from .setting import Setting, Trial, model_folder
from .timing import BenchError, Sample, Side, or_failed

STEP_WORDS, TIMED_STEPS = 700, 3
# Low rates, so that two runs that round differently stay close.
SHORT_RUN = (
    "epochs=1",
    "documents_per_step=1",
    "max_words=700",
    "grad_norm=1",
    "learning_rate=0.0005",
    "encoder_learning_rate=0.0005",
)


def step_sides(
    setting: Setting, job: list[object], document: Json, precisions: list[str], steps: int
) -> Trial:
    """Each turn is a new run, whose first step is not timed."""
    program, data = setting.program, setting.write([document] * (steps + 2))

    def side(name: str, precision: str) -> Side:
        own = [*job, "--train", data, "--set=training.epochs=1", f"--set=precision={precision}"]
        plan = program.report("plan", *own)
        facts = {key: plan[key] for key in ("multiply_adds", "memory", "budget_bytes")}
        facts["planned_bytes"] = plan["peak_bytes"]

        def turn() -> Sample:
            # With too little free, spanlink would lower its budget and recompute.
            if available_bytes() < plan["peak_bytes"]:
                raise BenchError("less memory is free than the plan needs; lower --budget")
            sample = program.steps(own, setting.scratch, range(1, steps + 1))
            return dataclasses.replace(sample, facts=facts)

        return Side(name, turn)

    return {p: or_failed(f"spanlink, {p}", partial(side, f"spanlink, {p}", p)) for p in precisions}


def step_words(setting: Setting) -> int:
    return int(min(STEP_WORDS, setting.options.train_words))


def training_steps(setting: Setting) -> Trial:
    job, document = [setting.options.model_config], setting.document(step_words(setting))
    return step_sides(setting, job, document, ["fp32", "bf16"], TIMED_STEPS)


def short_runs(setting: Setting) -> Trial:
    """A model that has not seen OntoGUM learns its scheme, so that the F1 has far to rise. The runs
    share their order and their dropout, and each is validated in its own precision."""
    options, program = setting.options, setting.program
    train = setting.write(sampled(setting.corpus("ontogum/train.jsonl"), options.run_words))
    start, dev = model_folder(options.run_from), options.data / "ontogum" / "dev.jsonl"
    job = [options.model_config, "--init", start, "--train", train, "--dev", dev]
    job += [f"--set=training.{s}" for s in SHORT_RUN]
    before = partial(program.evaluate, start, dev, "--set=model.singletons=false")
    sides = {"before": Side("before it", before)}
    for precision in ("fp32", "bf16"):
        own = [*job, f"--set=precision={precision}"]
        sides[precision] = Side(precision, partial(program.whole_run, own, setting.scratch))
    return sides
