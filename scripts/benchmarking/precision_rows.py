"""The rows that set int8 and bf16 against float32."""

from __future__ import annotations

import math

from . import large_trials, training_trials, trials
from .results import NOT_MEASURED, Figure, Line, Row, time_ratio
from .setting import Setting, Trial

MOST_F1_CHANGE, BF16_STEP_SPEED = 0.5, 1.6


def compare_f1(row: Row, work: str, sides: Trial, precision: str, judged: Figure) -> None:
    exact, rounded = (Figure(f"CoNLL F1, {p}", sides[p].fact("f1")) for p in ("fp32", precision))
    row.figures += [exact, rounded, judged]
    change = rounded.value - exact.value
    words = f"{abs(change):.2f} {'lower' if change < 0 else 'higher'}" if change else "the same"
    cells = rounded.cell(), f"fp32: {exact.cell()}", NOT_MEASURED if math.isnan(change) else words
    row.table.append(Line(work, *cells))


def prediction(setting: Setting, precision: str, at_least: float | None) -> Row:
    sides = setting.trial(trials.raw_text)
    ours, exact = sides[precision], sides["fp32"]
    row = Row(f"{trials.text_title(setting, exact)}, in {precision}", [ours, exact])
    row.compare(time_ratio("speed over float32's", exact, ours, at_least), ours, [exact])
    scores = setting.trial(trials.development_scores, rounds=1)
    row.failures += Row("", [scores["fp32"], scores[precision]]).errors
    lost = scores["fp32"].fact("f1") - scores[precision].fact("f1")
    work = f"{setting.label} in {precision}, CoNLL F1 on OntoGUM dev"
    compare_f1(row, work, scores, precision, Figure("F1 lost", lost, at_most=MOST_F1_CHANGE))
    return row


def int8(setting: Setting) -> Row:
    why = setting.lacks("VNNI")
    row = prediction(setting, "int8", 1.5 if why else 3)
    return row.leave_out(f"{setting.label} in int8 with VNNI", why) if why else row


def bf16(setting: Setting) -> Row:
    title = f"{setting.label} predicting in bf16"
    if why := setting.lacks("bf16"):
        return Row(title).leave_out(title, why)
    return prediction(setting, "bf16", None)


def step_row(title: str, sides: Trial) -> Row:
    ours, exact = sides["bf16"], sides["fp32"]
    row = Row(title, [ours, exact])
    row.compare(time_ratio("speed over float32's", exact, ours, BF16_STEP_SPEED), ours, [exact])
    return row


def step(setting: Setting) -> Row:
    words = training_trials.step_words(setting)
    title = f"{setting.label}'s config, a training step on {words:,} words, in bf16"
    if why := setting.lacks("bf16"):
        return Row(title).leave_out(title, why)
    return step_row(title, setting.trial(training_trials.training_steps))


def large_step(setting: Setting) -> Row:
    title = f"Large model, a training step on {setting.options.train_words:,} words, in bf16"
    if why := setting.lacks("bf16"):
        return Row(title).leave_out(title, why)
    return step_row(title, large_trials.training_sides(setting))


def short_run(setting: Setting) -> Row:
    work = f"about {setting.options.run_words:,} words of OntoGUM, in bf16"
    title = f"CoNLL F1 on OntoGUM dev after a run from `{setting.options.run_from}` on {work}"
    if why := setting.lacks("bf16"):
        return Row(title).leave_out(title, why)
    sides = setting.trial(training_trials.short_runs, rounds=1)
    before = Figure("CoNLL F1, before", sides["before"].fact("f1"))
    row = Row(title, list(sides.values()), [before])
    apart = abs(sides["fp32"].fact("f1") - sides["bf16"].fact("f1"))
    compare_f1(row, title, sides, "bf16", Figure("F1 apart", apart, at_most=MOST_F1_CHANGE))
    (line,) = row.table
    row.table = [line._replace(against=f"{line.against}; before the run: {before.cell()}")]
    first, exact, rounded = (Figure(f"mean loss, {r}", s.fact("loss")) for r, s in sides.items())
    row.figures += [first, exact, rounded]
    against = f"fp32: {exact.cell()}; before the run: {first.cell()}"
    row.table.append(Line("The same, mean loss on dev", rounded.cell(), against, ""))
    return row
