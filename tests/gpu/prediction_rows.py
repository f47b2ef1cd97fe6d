"""`spanlink predict` on the card: its clusters beside the CPU's, its speed and its memory."""

import json

import stand_in
import workload
from runner import Failure
from session import CORES, json_lines, judge_memory

# On text that the stand-in has not learnt it is unsure, so even float32 may tip a decision.
LEAST_AGREEMENT = 0.98
KINDS = ("long", "short")  # of the documents that are timed


def make_stand_in(session):
    """Trains it on the CPU, and predicts there what the card must predict too."""
    folder, threads = session.work / "stand-in", ["--threads", min(CORES, 4)]
    stand_in.write(folder, session.sizes)
    training = [folder / "config.json", "--train", folder / "train.jsonl", "-s", folder / "run"]
    session.on_cpu("train", *training, *threads)
    counts = []
    for text in ("learnt", "new"):
        answers = folder / f"{text}-cpu.jsonl"
        files = [folder / f"{text}.jsonl", "--output-file", answers]
        session.on_cpu("predict", folder / "run", *files, *threads)
        counts.append(sum(map(len, clusters_in(answers))))
    if not all(counts):
        raise Failure("it finds no clusters, so there is nothing to compare")
    session.made["the stand-in"] = folder / "run"
    return "{} clusters in the stories that it learnt, {} in new text".format(*counts)


def clusters_in(path):
    return [
        {frozenset(map(tuple, cluster)) for cluster in document["clusters"]}
        for document in json_lines(path.read_text(encoding="utf-8"))
    ]


def judge_clusters(found, expected, least):
    """Counts the clusters that both have, mention for mention."""
    if len(found) != len(expected):
        raise Failure(f"{len(found)} documents came back, not {len(expected)}")
    shared = sum(len(ours & theirs) for ours, theirs in zip(found, expected))
    total = max(sum(map(len, found)), sum(map(len, expected)))
    if shared < least * total:
        raise Failure(f"only {shared} of {total} clusters are the CPU's")
    return f"{shared} of {total} clusters are the CPU's"


def clusters(session, precision, text="learnt"):
    model, folder = session.need("the stand-in"), session.work / "stand-in"
    answers = folder / f"{text}-{precision}.jsonl"
    files = [folder / f"{text}.jsonl", "--output-file", answers]
    session.on_card("predict", model, *files, "--set", f"precision={precision}")
    expected = clusters_in(folder / f"{text}-cpu.jsonl")
    least = 1 if text == "learnt" else LEAST_AGREEMENT
    return judge_clusters(clusters_in(answers), expected, least)


def words_in(document):
    return sum(map(len, document["sentences"]))


def timed(session, name, model, documents, *options):
    """Predicts one sentence, for the start-up, and then the documents. Keeps their speed without
    the start-up under `name`."""
    short, long, answers = (session.work / f"{stem}.jsonl" for stem in ("short", "long", "answers"))
    workload.write_lines(short, [{"doc_key": "short", "sentences": documents[0]["sentences"][:1]}])
    workload.write_lines(long, documents)
    words = sum(map(words_in, documents))
    options = ["--set", f"precision={session.fastest()}", *options]

    plan = session.plan(model, "--train", long, *options)
    start_up = session.timed("predict", model, short, *options, "--output-file", answers)
    measured = session.measure("predict", model, long, *options, "--output-file", answers)
    with answers.open(encoding="utf-8") as lines:
        keys = [json.loads(line)["doc_key"] for line in lines]
    if keys != [document["doc_key"] for document in documents]:
        raise Failure(f"{len(keys)} of {len(documents)} documents came back, or out of order")
    seconds = measured["seconds"]
    # Start-ups vary, so a difference that is small beside them is not believed.
    working = max(seconds - start_up["seconds"], seconds / 5)
    session.made[name] = words / working
    speed = (
        f"{words / working:,.0f} words/s: {words:,} in {len(documents):,} documents in "
        f"{seconds:.1f} s, less one sentence's {start_up['seconds']:.1f} s"
    )
    return judge_memory(plan, measured, speed)


def stories_cut_into(session, kind, words):
    sentences = [sentence for story in stand_in.stories() for sentence in story["sentences"]]
    lengths = session.sizes.large.lengths if kind == "long" else session.sizes.short_lengths
    return workload.cut_into_documents(sentences, lengths, words)


def time_stand_in(session, kind):
    documents = stories_cut_into(session, kind, session.sizes.predicted_words)
    window = stand_in.bundled_config()["prediction"]["window_words"]
    options = ["--set", f"prediction.window_words={window}"]
    return timed(session, f"{kind} documents", session.need("the stand-in"), documents, *options)


def time_large(session):
    words = session.sizes.predicted_words // 4
    vocabulary = workload.vocabulary_of(session.sizes.large)
    sentences = workload.document(0, min(words, 10_000), vocabulary)[0]["sentences"]
    documents = workload.cut_into_documents(sentences, session.sizes.large.lengths, words)
    return timed(session, "the large model's speed", session.need("the large model"), documents)


def time_fastcoref(session):
    """In float32, as fastcoref runs, and under autocast. Its encoder is `en`'s, half as deep."""
    session.need("the stand-in")
    shape = stand_in.encoder_shape(session.sizes)
    words = session.sizes.predicted_words // 8
    job = {
        "shape": {**shape, "num_hidden_layers": max(shape["num_hidden_layers"] // 2, 1)},
        "device": session.pytorch_device,
        "precisions": ["fp32", session.fastest()],
        "documents": {
            f"{kind} documents": list(map(words_in, stories_cut_into(session, kind, words)))
            for kind in KINDS
        },
    }
    path = session.work / "fastcoref.json"
    path.write_text(json.dumps(job))
    details = []
    for timing in session.pytorch("fastcoref_shape.py", path):
        details.append("{documents}, {precision}: {speed:,.0f} words/s".format(**timing))
        if ours := session.made.get(timing["documents"]):
            details[-1] += f", and the stand-in's is {ours / timing['speed']:.2f} times that"
    return "; ".join(details)
