"""The sides that take turns at the large model's work."""

from __future__ import annotations

import json
from functools import partial

from . import products, rivals
from .documents import Json, first, words_of
from .setting import WARM_UP_WORDS, Setting, Trial
from .timing import Side, or_failed
from .training_trials import step_sides


def large_settings(setting: Setting) -> list[str]:
    return [f"encoder.name={setting.options.shape}", "encoder.load_weights=false"]


def large_job(setting: Setting) -> list[object]:
    return [setting.options.config, *(f"--set={s}" for s in large_settings(setting))]


def with_matrix_rate(setting: Setting, sides: Trial, document: Json, training: bool) -> Trial:
    """oneDNN's turn is next to that of spanlink in float32, which is the first."""
    options, program, name = setting.options, setting.program, "oneDNN's sgemm"

    def matrix() -> Side:
        head, shape = json.loads(options.config.read_text())["model"], options.shape
        pieces = sum(map(len, program.word_pieces(shape, words_of(document))))
        work = products.of_model(rivals.shape_of(shape), head, document, pieces, training)
        return Side(name, partial(program.multiply, work))

    return {"matrix": or_failed(name, matrix), **sides} if setting.wants("rate") else sides


def large_training(setting: Setting) -> Trial:
    options = setting.options
    document = setting.document(options.train_words)
    job = [*large_job(setting), f"--budget={options.budget}"]
    precisions = setting.precisions("fp32", *(["bf16"] if setting.wants("large_step") else []))
    sides = step_sides(setting, job, document, precisions, steps=1)
    return with_matrix_rate(setting, sides, document, training=True)


def large_prediction(setting: Setting) -> Trial:
    document = setting.document(setting.options.predict_words)
    timed, short = setting.write([document]), setting.write(first([document], WARM_UP_WORDS))
    settings = [*large_settings(setting), "prediction.window_words=off"]
    command = setting.program.passes(setting.options.config, timed, settings)
    sides = {"fp32": setting.side("spanlink", command, "predict", timed, short)}
    return with_matrix_rate(setting, sides, document, training=False)


def training_sides(setting: Setting) -> Trial:
    return setting.trial(large_training, setting.options.large_step_rounds)


def prediction_sides(setting: Setting) -> Trial:
    return setting.trial(large_prediction)


def allennlp_alone(setting: Setting, task: str, words: int) -> Trial:
    """It has a trial of its own, since it needs all the memory."""

    def theirs() -> Side:
        documents = [setting.document(words)]
        short = first(documents, WARM_UP_WORDS)
        return rivals.allennlp(setting).side(setting, task, documents, short)

    return {} if setting.options.no_peers else {"peer": or_failed("AllenNLP", theirs)}


def allennlp_training(setting: Setting) -> Trial:
    return allennlp_alone(setting, "train", setting.options.train_words)


def allennlp_prediction(setting: Setting) -> Trial:
    return allennlp_alone(setting, "predict", setting.options.predict_words)
