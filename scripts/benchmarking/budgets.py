"""Whole jobs in every precision, each under a budget that binds."""

from __future__ import annotations

import dataclasses
import tempfile
from functools import partial
from pathlib import Path

from .results import MIB, Figure, Line, Row, size
from .setting import Setting, Trial
from .timing import Sample, Side
from .training_trials import step_words

PRECISIONS = {"predicting": ("fp32", "bf16", "int8"), "training": ("fp32", "bf16")}


def within_budget(setting: Setting, planned: list[object], job: list[object]) -> Sample:
    """The budget is halfway from the least that the job fits in to what it takes when free to."""
    program = setting.program
    least, free = (program.plan(*planned, *flags) for flags in (["--budget=1MiB"], []))
    budget = f"--budget={(least['peak_bytes'] + free['peak_bytes']) // (2 * MIB) + 1}MiB"
    plan = program.plan(*planned, budget)
    facts = {"planned_bytes": plan["peak_bytes"], "budget_bytes": plan["budget_bytes"]}
    return dataclasses.replace(program.command(*job, budget).whole(), facts=facts)


def bounded_jobs(setting: Setting) -> Trial:
    text = setting.write([setting.document(setting.options.predict_words)])
    steps = setting.write([setting.document(step_words(setting))] * 2)

    def predicting(precision: str) -> Sample:
        planned = [setting.model, "--train", text, precision]
        return within_budget(setting, planned, ["predict", setting.model, text, precision])

    def training(precision: str) -> Sample:
        planned = [setting.options.model_config, "--train", steps, "--dev", steps, precision]
        planned.append("--set=training.epochs=1")
        with tempfile.TemporaryDirectory(dir=setting.scratch) as folder:
            return within_budget(setting, planned, ["train", *planned, "-s", Path(folder, "run")])

    jobs = (
        (predicting, f"predicting {setting.options.predict_words:,} words"),
        (training, f"two training steps on {step_words(setting):,} words, validated and saved"),
    )
    sides = [
        Side(f"{setting.label}, {work}, {p}", partial(job, f"--set=precision={p}"))
        for job, work in jobs
        for p in setting.precisions(*PRECISIONS[job.__name__])
    ]
    return {side.name: side for side in sides}


def add_peak(row: Row, work: str, side: Side) -> None:
    share = side.peak_bytes / side.fact("budget_bytes")
    figure = Figure(f"peak over budget: {work}", share, at_most=1)
    row.figures.append(figure)
    if side.measured:
        budget, planned = (size(side.fact(key)) for key in ("budget_bytes", "planned_bytes"))
        against = f"planned: {planned}; budget: {budget}"
        row.table.append(Line(work, size(side.peak_bytes), against, f"{share:.0%} of the budget"))
    else:
        row.table.append(Line.not_measured(work, side.error))


def budgets(setting: Setting) -> Row:
    sides = list(setting.trial(bounded_jobs, rounds=1).values())
    row = Row("Peaks against budgets", sides)
    for side in sides:
        add_peak(row, f"Peak of {side.name}", side)
    if why := setting.lacks("bf16"):
        row.leave_out("Peaks in bf16", why)
    return row
