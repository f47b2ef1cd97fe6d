"""The spaCy component, found through the entry point that pyproject.toml declares.

Usage: check_spacy.py SHARED_FOLDER
"""

import pickle
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "tests/fixtures/reference/coarse_to_fine/model.tar.gz"
CONFIG = {"model": str(MODEL), "device": "cpu", "threads": 1, "budget": "1GiB"}
TEXT = "The captain 🙂 said she would steer her ferry.\n\nThe engineers told her they'd found it."


def install(folder):
    """As pip would, without building."""
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    info = folder / "spanlink-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: spanlink\nVersion: 0\n")
    factory = points["spacy_factories"]["spanlink"]
    (info / "entry_points.txt").write_text(f"[spacy_factories]\nspanlink = {factory}\n")
    sys.path[:0] = [str(folder), str(ROOT / "python")]


def clusters_of(doc, prefix="coref_clusters"):
    groups = [doc.spans[f"{prefix}_{number + 1}"] for number in range(len(doc.spans))]
    return [[(span.start_char, span.end_char) for span in group] for group in groups]


def main(folder):
    install(folder)
    spacy = import_module("spacy")
    nlp = spacy.blank("en")
    nlp.add_pipe("spanlink", config=CONFIG)
    model = import_module("spanlink").load(MODEL, device="cpu", threads=1)
    result, doc = model.predict(TEXT), nlp(TEXT)
    assert result.clusters and clusters_of(doc) == result.char_spans
    assert doc.spans["coref_clusters_1"].attrs["confidences"] == result.confidences[0]
    assert clusters_of(spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())) == result.char_spans

    texts = [TEXT, "", TEXT[4:], " ", TEXT[12:]] * 2
    expected = [each.char_spans for each in model.predict(texts)]
    for processes in (1, 2):
        docs = nlp.pipe(iter(texts), batch_size=3, n_process=processes)
        assert [clusters_of(doc) for doc in docs] == expected

    # A text that is refused goes to the pipeline's error handler, and the others go on.
    refused = []
    forgiving = spacy.blank("en")
    forgiving.add_pipe("spanlink", config=CONFIG)
    forgiving.set_error_handler(lambda name, _, docs, error: refused.append((name, len(docs[0]))))
    long_word = spacy.tokens.Doc(forgiving.vocab, words=["a" * 2**21])
    docs = forgiving.pipe([TEXT, long_word, TEXT[4:]])
    assert [clusters_of(doc) for doc in docs] == expected[0:3:2] and refused == [("spanlink", 1)]

    # With one token for the whole text, every mention is still there, beside its own offsets.
    whole = nlp(spacy.tokens.Doc(nlp.vocab, words=[TEXT], spaces=[False]))
    assert clusters_of(whole) == [[(0, len(TEXT))] * len(each) for each in result.clusters]
    exact = whole.spans["coref_clusters_1"].attrs["char_spans"]
    assert list(map(tuple, exact)) == result.char_spans[0]

    doc.spans["coref_clusters_99"] = doc.spans["other"] = [doc[:1]]
    again = nlp(doc)
    assert "coref_clusters_99" not in again.spans and "other" in again.spans

    nlp.to_disk(folder / "saved")
    for copy in (spacy.load(folder / "saved"), pickle.loads(pickle.dumps(nlp))):
        assert clusters_of(copy(TEXT)) == result.char_spans

    settings = {"prediction.link_threshold": 3}
    strict = spacy.blank("en")
    strict.add_pipe("spanlink", config={**CONFIG, "prefix": "sure", "settings": settings})
    strict.to_disk(folder / "strict")
    sure = clusters_of(spacy.load(folder / "strict")(TEXT), "sure")
    assert sure and sure != result.char_spans and sure == clusters_of(strict(TEXT), "sure")
    print(f"spaCy {spacy.__version__}: the component's spans are the model's")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
