"""Jobs in every precision, each under a budget that binds."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import partial

from .large_trials import large_job
from .results import MIB, Figure, Line, Row, size
from .setting import Setting, Trial
from .timing import Sample, Side
from .training_trials import step_words

PREDICTING, TRAINING = ("fp32", "bf16", "int8"), ("fp32", "bf16")


def within_budget(setting: Setting, planned: list[object], run: Callable[[str], Sample]) -> Sample:
    """The budget is halfway from the least that the job fits in to what it takes when free to."""
    program = setting.program
    least, free = (program.plan(*planned, *flags) for flags in (["--budget=1MiB"], []))
    budget = f"--budget={(least['peak_bytes'] + free['peak_bytes']) // (2 * MIB) + 1}MiB"
    plan = program.plan(*planned, budget)
    facts = {"planned_bytes": plan["peak_bytes"], "budget_bytes": plan["budget_bytes"]}
    return dataclasses.replace(run(budget), facts={**facts, "memory": plan["memory"]})


def bounded_jobs(setting: Setting) -> Trial:
    options, program, words = setting.options, setting.program, step_words(setting)
    text = setting.write([setting.document(options.predict_words)])
    twice = setting.write([setting.document(words)] * 2)
    two_steps = ["--train", twice, "--set=training.epochs=1"]

    def predicting(precision: str) -> Sample:
        def run(budget: str) -> Sample:
            return program.command("predict", setting.model, text, precision, budget).whole()

        return within_budget(setting, [setting.model, "--train", text, precision], run)

    def training(precision: str) -> Sample:
        job = [options.model_config, *two_steps, "--dev", twice, precision]
        return within_budget(setting, job, lambda b: program.whole_run([*job, b], setting.scratch))

    def large_step(precision: str) -> Sample:
        job, scratch = [*large_job(setting), *two_steps, precision], setting.scratch
        return within_budget(setting, job, lambda b: program.steps([*job, b], scratch, range(1)))

    jobs = (
        (predicting, PREDICTING, f"{setting.label} predicting {options.predict_words:,} words"),
        (training, TRAINING, f"{setting.label}'s config, a run of two {words}-word steps"),
        (large_step, TRAINING, f"the large model, a {words}-word training step"),
    )
    sides = [
        Side(f"{work}, {precision}", partial(job, f"--set=precision={precision}"))
        for job, precisions, work in jobs
        for precision in setting.precisions(*precisions)
    ]
    return {side.name: side for side in sides}


def add_peak(row: Row, side: Side) -> None:
    work, share = f"Peak of {side.name}", side.peak_bytes / side.fact("budget_bytes")
    row.figures.append(Figure(f"peak over budget: {side.name}", share, at_most=1))
    if side.measured:
        budget, planned = (size(side.fact(key)) for key in ("budget_bytes", "planned_bytes"))
        against = f"planned: {planned}; budget: {budget}"
        row.table.append(Line(work, size(side.peak_bytes), against, f"{share:.0%} of the budget"))
    else:
        row.table.append(Line.not_measured(work))


def budgets(setting: Setting) -> Row:
    sides = list(setting.trial(bounded_jobs, rounds=1).values())
    row = Row("Peaks against budgets", sides)
    for side in sides:
        add_peak(row, side)
    if why := setting.lacks("bf16"):
        row.leave_out("Peaks in bf16", why)
    return row
