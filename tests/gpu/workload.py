"""A model's shape and generated documents, written out for both spanlink and plain_pytorch.py.

Speed and memory depend on the counts of words, sentences and pieces, not on the text.
"""

import itertools
import json
import random
from typing import NamedTuple

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SUFFIX = "##s"
NO_ENCODER_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
NO_HEAD_DROPOUT = {"dropout": 0, "lexical_dropout": 0}


class Workload(NamedTuple):
    encoder: dict
    head: dict
    segment_length: int
    lengths: tuple  # of the documents, in words
    epochs: int  # the first only warms up


def encoder_shape(layers, hidden, heads, vocabulary):
    return {
        "model_type": "bert",
        "hidden_act": "gelu",
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "intermediate_size": 4 * hidden,
        "vocab_size": vocabulary,
        "max_position_embeddings": 512,
        "type_vocab_size": 2,
        "hidden_dropout_prob": 0.1,
        "attention_probs_dropout_prob": 0.1,
        "initializer_range": 0.02,
        "layer_norm_eps": 1e-12,
    }


def deberta_shape(layers, hidden, heads, vocabulary):
    return {
        **encoder_shape(layers, hidden, heads, vocabulary),
        "model_type": "deberta-v2",
        "type_vocab_size": 0,
        "layer_norm_eps": 1e-7,
        "relative_attention": True,
        "position_buckets": 256,
        "position_biased_input": False,
        "share_att_key": True,
        "pos_att_type": "p2c|c2p",
        "norm_rel_ebd": "layer_norm",
    }


LARGE_HEAD = {
    "hidden_size": 1500,
    "hidden_layers": 2,
    "feature_size": 20,
    "max_span_width": 30,
    "spans_per_word": 0.4,
    "max_antecedents": 50,
    "inference_order": 2,
    "dropout": 0.3,
    "lexical_dropout": 0.2,
}
SMALL_HEAD = {**LARGE_HEAD, "hidden_size": 12, "max_span_width": 4, "max_antecedents": 5}

LARGE = Workload(encoder_shape(24, 1024, 16, 28996), LARGE_HEAD, 512, (250, 500, 1000, 2000) * 3, 3)
SMALL = Workload(encoder_shape(2, 16, 2, 100), SMALL_HEAD, 32, (30, 90), 2)

DEBERTA = Workload(deberta_shape(2, 256, 4, 1000), SMALL_HEAD, 512, (100, 500, 1000), 1)
SMALL_DEBERTA = Workload(deberta_shape(2, 16, 2, 100), SMALL_HEAD, 32, (30, 60, 90), 1)


class Sizes(NamedTuple):
    large: Workload
    deberta: Workload
    compared_lengths: tuple  # of the documents whose losses are compared with PyTorch's
    small_budget: str
    shapes: str  # TEST_SHAPES in fp32 and the fastest precision
    other_shapes: str
    stand_in: dict  # what differs from the bundled model's encoder
    window_words: int  # for the stand-in, whose longest document takes several windows
    predicted_words: int
    short_lengths: tuple = (40, 90, 60, 120, 50, 100, 70, 110, 80)  # of packed documents


ON_A_CARD = Sizes(LARGE, DEBERTA, (200, 300, 500), "8GiB", "large", "usual", {}, 1000, 1_000_000)
IN_REHEARSAL = Sizes(
    SMALL,
    SMALL_DEBERTA,
    (30, 60, 90),
    "1GiB",
    "few",
    "few",
    {"num_hidden_layers": 1, "hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 64},
    60,
    400,
)


def without_dropout(workload, lengths):
    return workload._replace(
        encoder={**workload.encoder, **NO_ENCODER_DROPOUT},
        head={**workload.head, **NO_HEAD_DROPOUT},
        lengths=lengths,
        epochs=1,
    )


def vocabulary_of(workload):
    first = [*SPECIAL, SUFFIX]
    return first + [f"w{n:05}" for n in range(len(first), workload.encoder["vocab_size"])]


def cut_into_documents(sentences, lengths, words):
    """Documents of about each length in turn, of the sentences over and over, up to `words`."""
    documents, sentences = [], itertools.cycle(sentences)
    for length in itertools.cycle(lengths):
        if words <= 0:
            return documents
        taken = []
        while length > 0:
            taken.append(next(sentences))
            length, words = length - len(taken[-1]), words - len(taken[-1])
        documents.append({"doc_key": f"cut_{len(documents)}", "sentences": taken})


def write_lines(path, documents):
    path.write_text("".join(f"{json.dumps(document)}\n" for document in documents))


def document(number, length, vocabulary):
    """Sentences of 5 to 40 words; 1.2 pieces a word; a mention every seven words."""
    chance = random.Random(number)
    suffix = len(SPECIAL)
    word_pieces = [
        [chance.randrange(suffix + 1, len(vocabulary))] + [suffix] * (chance.random() < 0.2)
        for _ in range(length)
    ]
    words = ["".join(vocabulary[piece].lstrip("#") for piece in pieces) for pieces in word_pieces]
    sentences, first = [], 0
    while first < length:
        sentences.append(words[first : first + chance.randint(5, 40)])
        first += len(sentences[-1])
    mentions = [[word, word] for word in range(0, length, 7)]
    count = max(len(mentions) // 4, 1)
    clusters = [mentions[first::count] for first in range(count)]
    return {
        "doc_key": f"generated_{number}",
        "sentences": sentences,
        "clusters": clusters,
    }, word_pieces


def write(workload, folder, device, precision):
    """Writes encoder/, config.json and train.jsonl for spanlink, and job.json for PyTorch."""
    vocabulary = vocabulary_of(workload)
    documents = [document(n, length, vocabulary) for n, length in enumerate(workload.lengths)]
    config = {
        "precision": precision,
        "encoder": {
            "name": str(folder / "encoder"),
            "load_weights": False,
            "segment_length": workload.segment_length,
        },
        "model": workload.head,
        "training": {"epochs": 1, "shuffle": False, "learning_rate": 1e-5},
    }
    job = {
        "shape": workload.encoder,
        "head": workload.head,
        "segment_length": workload.segment_length,
        "cls": SPECIAL.index("[CLS]"),
        "sep": SPECIAL.index("[SEP]"),
        "device": device,
        "precision": precision,
        "epochs": workload.epochs,
        "documents": [{**fields, "word_pieces": pieces} for fields, pieces in documents],
    }
    # One long epoch, so that spanlink writes its gigabytes of checkpoint only once.
    lines = [
        {**fields, "doc_key": f"{fields['doc_key']}_{epoch}"}
        for epoch in range(workload.epochs)
        for fields, _ in documents
    ]
    (folder / "encoder").mkdir(parents=True, exist_ok=True)
    (folder / "encoder/config.json").write_text(json.dumps(workload.encoder))
    (folder / "encoder/vocab.txt").write_text("\n".join(vocabulary) + "\n")
    (folder / "config.json").write_text(json.dumps(config))
    write_lines(folder / "train.jsonl", lines)
    (folder / "job.json").write_text(json.dumps(job))
