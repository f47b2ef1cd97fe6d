"""A stand-in for the bundled model `en`, whose encoder is too large to bring to the card.

It has that model's shape and settings, so the card does the same work. Its encoder is random, and
its head learns a few of the sample stories by heart. On those it is so sure that no rounding
changes a cluster.
"""

import json
import shutil
from pathlib import Path

import workload

LEARNT_STORIES, REPEATS = 8, 30


def stories():
    lines = Path("samples/train.jsonl").read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def bundled_config():
    return json.loads(Path("models/en/config.json").read_text(encoding="utf-8"))


def encoder_shape(sizes):
    return {**bundled_config()["architecture"], **workload.NO_ENCODER_DROPOUT, **sizes.stand_in}


def write(folder, sizes):
    """Writes config.json, encoder/ and train.jsonl, and learnt.jsonl and new.jsonl to predict."""
    bundled, shape = bundled_config(), encoder_shape(sizes)
    config = {
        "encoder": {
            "name": str(folder / "encoder"),
            "load_weights": False,
            "sentence_breaks": bundled["encoder"]["sentence_breaks"],
            "frozen_layers": shape["num_hidden_layers"],
        },
        "model": {**bundled["model"], **workload.NO_HEAD_DROPOUT},
        "prediction": {"window_words": sizes.window_words},
        "training": {"epochs": 1, "learning_rate": 0.003, "grad_norm": 1},
    }
    (folder / "encoder").mkdir(parents=True)
    (folder / "encoder/config.json").write_text(json.dumps(shape))
    shutil.copy("samples/tiny-encoder/vocab.txt", folder / "encoder")
    (folder / "config.json").write_text(json.dumps(config))

    learnt, new = stories()[:LEARNT_STORIES], stories()[LEARNT_STORIES:]
    # One long epoch, so that the model is saved only once.
    repeated = [{**story, "doc_key": str(n)} for n, story in enumerate(learnt * REPEATS)]
    sentences = [sentence for story in stories() for sentence in story["sentences"]]
    words = 5 * sizes.window_words // 2
    new += workload.cut_into_documents(sentences, [words], words)
    for name, documents in (("train", repeated), ("learnt", learnt), ("new", new)):
        workload.write_lines(folder / f"{name}.jsonl", documents)
