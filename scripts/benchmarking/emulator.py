"""What would starve a GPU, counted on the emulator."""

from __future__ import annotations

import itertools
import json
import random
import shutil

from .documents import Json, read, words_of
from .processes import Command
from .results import Figure, Line, Row
from .setting import ROOT, Setting

SAMPLES = ROOT / "samples"
DOCUMENTS, FEWEST_WORDS, MOST_WORDS, STEP_WORDS = 200, 8, 30, 33
PLUGIN = "emulator/libspanlink-cuda.so"


def on_card(setting: Setting, *arguments: object) -> tuple[Json, str]:
    """The whole process's counts, and its output."""
    program, counts = setting.program, setting.scratch / "counts.json"
    variables = {
        "SPANLINK_CUDA_PLUGIN": str(program.build / PLUGIN),
        "SPANLINK_EMULATOR_COUNTS": str(counts),
    }
    words = [program.build / "spanlink", *arguments, "--device=cuda"]
    output = Command(words, program.cores, variables).output()
    return json.loads(counts.read_text()), output


def short_documents() -> list[Json]:
    words = itertools.cycle(w for each in read(SAMPLES / "train.jsonl") for w in words_of(each))
    lengths = random.Random(1).choices(range(FEWEST_WORDS, MOST_WORDS + 1), k=DOCUMENTS)
    return [{"sentences": [list(itertools.islice(words, length))]} for length in lengths]


def add_prediction(setting: Setting, row: Row) -> None:
    run, program = setting.scratch / "sample-run", setting.program
    training = [SAMPLES / "config.json", "-s", run, "--set=training.max_steps=150"]
    program.command("train", *training).output()
    job = ["predict", run, setting.write(short_documents()), "--set=precision=fp32"]
    counts, output = on_card(setting, *job)
    found, expected = (
        [json.loads(line)["clusters"] for line in text.splitlines()]
        for text in (output, program.command(*job).output())
    )
    differing = sum(ours != cpus for ours, cpus in itertools.zip_longest(found, expected))
    calls, waits = counts["launches"] + counts["products"], counts["synchronisations"]
    row.figures += [
        Figure("launches and products a document", calls / DOCUMENTS, at_most=8),
        Figure("waits a document", waits / DOCUMENTS, at_most=0.3),
        Figure("documents whose clusters are not the CPU's", differing, at_most=0),
    ]
    work = f"On the emulator, {DOCUMENTS} documents of {FEWEST_WORDS} to {MOST_WORDS} words"
    ours = f"{calls} launches and products, {waits} waits"
    each = f"{calls / DOCUMENTS:.2f} and {waits / DOCUMENTS:.2f} a document"
    row.table.append(Line(work, ours, f"{differing} differ from the CPU's clusters", each))


def add_step(setting: Setting, row: Row) -> None:
    """One layer and the samples' vocabulary, since the emulator is slow."""
    encoder = shutil.copytree(SAMPLES / "tiny-encoder", setting.scratch / "wide-encoder")
    shape = json.loads((setting.options.shape / "config.json").read_text())
    vocabulary = json.loads((encoder / "config.json").read_text())["vocab_size"]
    shape.update(num_hidden_layers=1, vocab_size=vocabulary)
    (encoder / "config.json").write_text(json.dumps(shape))
    settings = [f"encoder.name={encoder}", "encoder.load_weights=false", "precision=bf16"]
    job = [setting.options.config, "--train", setting.write([setting.document(STEP_WORDS)])]
    job += [f"--set={each}" for each in (*settings, "training.epochs=1")]
    counts, _ = on_card(setting, "train", *job, "-s", setting.scratch / "wide-run")
    unaligned = counts["unaligned_products"]
    row.figures.append(
        Figure("large unaligned products", counts["large_unaligned_products"], None, 0)
    )
    work = "On the emulator, a bf16 training step of the large model's widths"
    row.table.append(Line(work, f"{counts['products']} products", "", f"{unaligned} unaligned"))


def emulator(setting: Setting) -> Row:
    row = Row("Counts on the emulator")
    if not (setting.program.build / PLUGIN).exists():
        return row.leave_out(row.title, "the emulator needs the CUDA toolkit's headers")
    add_prediction(setting, row)
    add_step(setting, row)
    return row
