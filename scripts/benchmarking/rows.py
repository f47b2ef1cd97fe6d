"""The rows of the results, with their targets, in the order in which they are measured."""

from __future__ import annotations

from collections.abc import Callable

from . import large_trials, trials
from .budgets import budgets
from .emulator import emulator
from .precision_rows import bf16, int8, large_step, short_run, step
from .results import Figure, Line, Row, time_ratio
from .setting import Setting, Trial
from .timing import Side

STAND_IN = "A target that names a peer is not judged against its stand-in."

Prepare = Callable[[Setting], Trial]


def present(sides: Trial, *roles: str) -> list[Side]:
    return [sides[role] for role in roles if role in sides]


def against_allennlp(
    setting: Setting, title: str, own: Prepare, theirs: Prepare, target: float
) -> Row:
    ours = own(setting)["fp32"]
    peers = present(setting.trial(theirs, setting.options.allennlp_rounds), "peer")
    row = Row(title, [ours, *peers])
    for peer in peers:
        if peer.stands_in:
            row.notes.append(STAND_IN)
        elif not setting.machine["zen_3"]:
            row.notes.append(f"The target, {target} times, holds only for Zen 3.")
        judged = None if row.notes else target
        figure = Figure("speed over the peer's", peer.median / ours.median, judged)
        row.compare(figure, ours, [peer])
    return row


def train(setting: Setting) -> Row:
    words, budget = setting.options.train_words, setting.options.budget
    title = f"Large model, a training step on {words:,} words, budget {budget}"
    sides = large_trials.training_sides, large_trials.allennlp_training
    return against_allennlp(setting, title, *sides, target=3)


def predict(setting: Setting) -> Row:
    title = f"Large model, predicting {setting.options.predict_words:,} words"
    sides = large_trials.prediction_sides, large_trials.allennlp_prediction
    return against_allennlp(setting, title, *sides, target=2.5)


def gigaflops(name: str, side: Side) -> Figure:
    operations = 2e-9 * side.fact("multiply_adds")
    by_round = [operations / seconds for seconds in side.seconds] if side.measured else []
    return Figure(name, operations / side.median, by_round=by_round)


def rate(setting: Setting) -> Row:
    row = Row("Large model, against the matrix library's rate")
    for work, measured in (
        ("prediction", large_trials.prediction_sides),
        ("training step", large_trials.training_sides),
    ):
        sides = measured(setting)
        row.sides += [sides["fp32"], sides["matrix"]]
        ours = gigaflops(f"{work}: GFLOP/s by the plan's count", sides["fp32"])
        theirs = gigaflops(f"{work}: oneDNN's GFLOP/s", sides["matrix"])
        shares = [a / b for a, b in zip(ours.by_round, theirs.by_round)]
        share = Figure(f"{work}: share of oneDNN's", ours.value / theirs.value, 0.8, None, shares)
        row.figures += [ours, theirs, share]
        rates = ours.cell(".0f", "GFLOP/s"), f"oneDNN's sgemm: {theirs.cell('.0f', 'GFLOP/s')}"
        row.table.append(Line(f"Large model, the rate of a {work}", *rates, share.cell(".0%")))
    return row


def encoder_row(setting: Setting, precision: str, *roles: str) -> Row:
    sides = setting.trial(trials.encoder_alone)
    ours, peers = sides[precision], present(sides, *roles)
    length = setting.model_config["encoder"]["segment_length"]
    work = f"{setting.options.segments} segments of {length} pieces"
    row = Row(f"{setting.label}'s encoder alone, {work}, in {precision}", [ours, *peers])
    if peers:
        # Which is the faster is not known if one failed.
        faster = min(peers, key=lambda peer: peer.median if peer.measured else 0)
        row.compare(time_ratio("speed over the fastest peer's", faster, ours, 1), ours, peers)
    return row


def encoder(setting: Setting) -> Row:
    return encoder_row(setting, "fp32", "transformers", "onnxruntime")


def encoder_int8(setting: Setting) -> Row:
    row = encoder_row(setting, "int8", "onnxruntime_int8")
    why = setting.lacks("VNNI")
    return row.leave_out("The same with VNNI", why) if why else row


def text(setting: Setting) -> Row:
    sides = setting.trial(trials.raw_text)
    ours, alone = sides["fp32"], sides["encoder"]
    row = Row(trials.text_title(setting, ours), present(sides, "fp32", "encoder", "peer"))
    figure = time_ratio("time over its encoder's", ours, alone, at_most=1.15)
    row.compare(figure, ours, [alone], "times as long")
    if peer := sides.get("peer"):
        row.compare(time_ratio("speed over the peer's", peer, ours), ours, [peer])
        for precision in filter(sides.__contains__, ("bf16", "int8")):
            figure = time_ratio(f"speed in {precision} over the peer's", peer, sides[precision])
            row.compare(figure, sides[precision], [peer], work=f"The same in {precision}")
    return row


def start(setting: Setting) -> Row:
    sides = setting.trial(trials.process_start)
    title = f"{setting.label}, process start to the answer for one sentence"
    row = Row(title, present(sides, "ours", "peer"))
    if peer := sides.get("peer"):
        target = None if peer.stands_in else 0.1
        row.notes += [STAND_IN] if peer.stands_in else []
        figure = time_ratio("time over the peer's", sides["ours"], peer, at_most=target)
        row.compare(figure, sides["ours"], [peer], "of the time")
    return row


def threads(setting: Setting) -> Row:
    sides = setting.trial(trials.thread_counts)
    two, one = sides["two"], sides["one"]
    row = Row(f"{setting.label} on {two.fact('words'):,.0f} words, two threads", [two, one])
    row.compare(time_ratio("speed over one thread's", one, two, at_least=1.8), two, [one])
    return row


# AllenNLP's training step comes last, since it is the likeliest to run out of memory.
ORDER = (encoder, encoder_int8, text, int8, bf16, start, threads, step, budgets, short_run)
ROWS: dict[str, Callable[[Setting], Row]] = {
    row.__name__: row for row in (*ORDER, emulator, predict, rate, large_step, train)
}
