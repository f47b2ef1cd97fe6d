"""The sides that take turns at predicting with a trained model."""

from __future__ import annotations

import json
from functools import cache, partial
from pathlib import Path

from . import rivals
from .documents import Json, as_text, filling, first, words_of
from .processes import Command
from .program import Program
from .setting import WARM_UP_WORDS, Setting, Trial
from .timing import BenchError, Side, or_failed

SENTENCE = ["The", "captain", "said", "that", "she", "would", "sail", "with", "her", "crew", "."]
TUNING_SEGMENTS = 4
# The row, the role, the environment, the name and the precision.
ENCODER_PEERS = (
    ("encoder_int8", "onnxruntime_int8", "onnxruntime", "ONNX Runtime, dynamic int8", "int8"),
    ("encoder", "transformers", "transformers", "PyTorch", "fp32"),
    ("encoder", "onnxruntime", "onnxruntime", "ONNX Runtime", "fp32"),
)


def full_segments(setting: Setting) -> Json:
    """LitBank's words, as many as fill the segments exactly."""
    run = setting.model_config["encoder"]["segment_length"] - 2
    wanted = run * setting.options.segments
    words = [w for d in development_text(setting, 2 * wanted) for w in words_of(d)]
    pieces = setting.program.word_pieces(setting.encoder_folder, words)
    chosen = filling(pieces, wanted)
    if sum(len(pieces[number]) for number in chosen) < wanted:
        raise BenchError(f"litbank/dev.jsonl does not fill {setting.options.segments} segments")
    return {"sentences": [[words[number] for number in chosen]]}


def encoder_alone(setting: Setting) -> Trial:
    timed = setting.write([full_segments(setting)])

    def passes(precision: str) -> Command:
        settings = ["encoder.sentence_breaks=false", "prediction.window_words=off"]
        return setting.program.passes(setting.model, timed, [*settings, f"precision={precision}"])

    @cache
    def segments() -> list[Json]:
        listed = json.loads(passes("fp32").output(f"list {timed}\n"))
        return [{"pieces": ids} for ids in listed["segments"]]

    def theirs(environment: str, name: str, precision: str) -> Side:
        rival = rivals.encoder_rival(setting, environment, name, precision)
        return rival.side(setting, "encode", segments(), segments()[:TUNING_SEGMENTS])

    sides = {}
    for row, role, environment, name, precision in ENCODER_PEERS:
        if setting.wants(row) and precision not in sides:
            ours = f"spanlink, {precision}"
            sides[precision] = setting.side(ours, passes(precision), "encode", timed, timed)
        if setting.wants_peers(row):
            sides[role] = or_failed(name, partial(theirs, environment, name, precision))
    return sides


def development_text(setting: Setting, words: int) -> list[Json]:
    return first(setting.corpus("litbank/dev.jsonl"), words)


def text_files(setting: Setting, documents: list[Json]) -> tuple[Path, Path]:
    """The text that is timed, and the warm-up's."""
    texts = [as_text(document) for document in documents]
    return setting.write(texts), setting.write([as_text(*first(documents[:1], WARM_UP_WORDS))])


def text_title(setting: Setting, ours: Side) -> str:
    words = f"{ours.facts.get('words', 0):,} words of LitBank dev"
    return f"{setting.label} from raw text to clusters, {words}"


def wanted_precisions(setting: Setting) -> list[str]:
    return setting.precisions("fp32", *filter(setting.wants, ("int8", "bf16")))


def development_scores(setting: Setting) -> Trial:
    job = setting.model, setting.options.data / "ontogum" / "dev.jsonl"
    return {
        p: Side(f"evaluating, {p}", partial(setting.program.evaluate, *job, f"--set=precision={p}"))
        for p in wanted_precisions(setting)
    }


def raw_text(setting: Setting) -> Trial:
    """Three rows share the float32 side."""
    documents = development_text(setting, setting.options.text_words)
    files = text_files(setting, documents)

    def ours(name: str, task: str, *settings: str) -> Side:
        command = setting.program.passes(setting.model, files[0], settings)
        return setting.side(name, command, task, *files)

    sides = {}
    if setting.wants("text"):
        sides["encoder"] = ours("its encoder alone", "encode", "precision=fp32")
    for precision in wanted_precisions(setting):
        sides[precision] = ours(f"spanlink, {precision}", "predict", f"precision={precision}")
    if setting.wants_peers("text"):
        short = first(documents, WARM_UP_WORDS)
        sides["peer"] = or_failed(
            "fastcoref",
            lambda: rivals.fastcoref(setting).side(setting, "predict", documents, short),
        )
    return sides


def after_one_run(name: str, command: Command, stands_in: bool = False) -> Side:
    """An untimed run brings the files into the page cache, and compiles Python's modules."""
    command.output()
    return Side(name, command.first_answer, stands_in)


def process_start(setting: Setting) -> Trial:
    document, path = {"sentences": [SENTENCE]}, setting.scratch / "sentence.txt"
    path.write_text(as_text(document)["text"])

    def theirs() -> Side:
        rival = rivals.fastcoref(setting, once=document)
        return after_one_run(rival.name, rival.command, rival.stands_in)

    command = setting.program.command("predict", setting.model, path)
    sides = {"ours": after_one_run("spanlink", command)}
    if setting.wants_peers("start"):
        sides["peer"] = or_failed("fastcoref", theirs)
    return sides


def thread_counts(setting: Setting) -> Trial:
    cores = setting.program.cores
    if len(cores) < 2:
        raise BenchError("this row needs --threads 2 or more")
    files = text_files(setting, development_text(setting, setting.options.threads_words))

    def ours(name: str, count: int) -> Side:
        program = Program(setting.program.build, cores[:count])
        return setting.side(name, program.passes(setting.model, files[0]), "predict", *files)

    return {"two": ours("spanlink, two threads", 2), "one": ours("spanlink, one thread", 1)}
