"""Reads the real corpora in every form, and measures how converting grows with its input."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("SPANLINK_BUILD", "build"))
PROGRAM = BUILD / "spanlink"
MOST_MEMORY_GROWTH = 12


def convert(path, form="jsonl", text=None):
    command = [PROGRAM, "convert", path, "--format", form]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout


def contents(lines):
    documents = [json.loads(line) for line in lines.splitlines()]
    return {
        each["doc_key"].removesuffix("_0"): (
            [word for sentence in each["sentences"] for word in sentence],
            {frozenset(map(tuple, cluster)) for cluster in each["clusters"]},
        )
        for each in documents
    }


def expect(condition, claim):
    print("ok  " if condition else "FAIL", claim)
    return condition


def check_corpora(data):
    wanted = contents((data / "litbank" / "dev.jsonl").read_bytes())
    yield expect(contents(convert(data / "litbank" / "conll")) == wanted, "LitBank's own files")
    for path in sorted((data / "formats").glob("*.conll*")):
        wanted = contents(path.with_suffix(".jsonl").read_bytes())
        if path.name == "GUM_news_iodine.conll":
            wanted[path.stem][0][379] = ""  # this file has lost that word
        yield expect(contents(convert(path)) == wanted, path.name)
    for path in sorted([*data.glob("litbank/*.jsonl"), *data.glob("ontogum/*.jsonl")]):
        wanted = contents(convert(path))
        for form in ("conll", "conllu"):
            again = contents(convert("-", text=convert(path, form)))
            yield expect(again == wanted, f"{path.relative_to(data)} through {form}")
    book = data / "books" / "158_emma.txt"
    yield expect(convert(book, "resolved") == book.read_bytes(), "a novel's text, unchanged")


def cost(path, form):
    """The least processor seconds and peak MiB of three runs, or with $QUICK of one."""
    command = [BUILD / "tools" / "cost", PROGRAM, "convert", path, "--format", form]
    runs = [
        subprocess.check_output(command).split() for _ in range(1 if os.environ.get("QUICK") else 3)
    ]
    return min(float(run[0]) for run in runs), min(int(run[1]) for run in runs) / 1024


def document(cluster_count):
    sentence = ["The", "owl", "fed", "its", "chick", "and", "it", "ate", "it", "."]
    count = cluster_count * 5
    clusters = [
        [[2 * i, 2 * i + (i % 5 == 0)] for i in range(cluster, count, cluster_count)]
        for cluster in range(cluster_count)
    ]
    return json.dumps({"sentences": [sentence] * cluster_count, "clusters": clusters}) + "\n"


def check_growth(folder):
    """Times are printed, not judged."""
    outputs = ["jsonl", "conll", "conllu", "resolved", "edits", "entities", "text", "html"]
    for name, texts, most in (
        ("5,000 and 50,000 mentions", [document(1000), document(10000)], MOST_MEMORY_GROWTH),
        ("1,000 and 10,000 documents", [document(3) * 1000, document(3) * 10000], 1.2),
    ):
        for source in ("jsonl", "conll", "conllu"):
            paths = [folder / "small", folder / "large"]
            for path, text in zip(paths, texts, strict=True):
                path.write_bytes(convert("-", source, text.encode()))
            for form in outputs if source == "jsonl" else outputs[:1]:
                small, large = (cost(path, form) for path in paths)
                yield expect(
                    large[1] <= most * small[1],
                    f"{name}, {source} to {form}: {small[0]:.3f} s and {large[0]:.3f} s, "
                    f"{small[1]:.0f} MiB and {large[1]:.0f} MiB",
                )


def check_growth_of_documents(folder):
    """The usual size is that of a long article, or of a day's tickets."""
    for name, head, part, most in (
        ("a.csv", "id,text\n", '1,"The owl fed its chick, and it ate."\n', 1.2),
        ("a.md", "", "## Owls\n\nThe **owl** fed [its](u) `chick`.\n\n- It ate.\n\n", None),
        ("a.html", "", "<div><p>The <b>owl</b> fed <a href=u>its</a> chick&hellip;</div>\n", None),
        ("a.txt", "", "[10:02] Ann: I fed the owl.\nBo: Did you?\n", None),
    ):
        costs = []
        for count in (3000, 30000):
            (folder / name).write_text(head + part * count)
            costs.append(cost(folder / name, "jsonl"))
        small, large = costs
        yield expect(
            large[1] <= (most or MOST_MEMORY_GROWTH) * small[1],
            f"{name}, 3,000 and 30,000 parts: {small[0]:.3f} s and {large[0]:.3f} s, "
            f"{small[1]:.0f} MiB and {large[1]:.0f} MiB",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = [*check_corpora(Path(sys.argv[1]) / "data"), *check_growth(Path(scratch))]
        results += check_growth_of_documents(Path(scratch))
    sys.exit(not all(results))
