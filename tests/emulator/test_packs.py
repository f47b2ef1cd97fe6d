"""What would starve a real card in prediction, counted instead of timed."""

import itertools
import json
import random
from pathlib import Path

from emulated import EmulatedTest, settings
from models import ARCHIVE
from support import ROOT, json_lines

SAMPLES = ROOT / "samples"
ON_CARD = ["--device", "cuda"]
FP32 = settings("precision=fp32")


def short_documents(count: int, fewest: int, most: int) -> str:
    """JSON Lines of the samples' words, in sentences of at most 12."""
    words = itertools.cycle(
        word
        for document in json_lines((SAMPLES / "train.jsonl").read_text())
        for sentence in document["sentences"]
        for word in sentence
    )
    lengths = random.Random(1).choices(range(fewest, most + 1), k=count)
    lines = []
    for length in lengths:
        taken = list(itertools.islice(words, length))
        lines.append(json.dumps({"sentences": [taken[i : i + 12] for i in range(0, length, 12)]}))
    return "\n".join(lines) + "\n"


class Packs(EmulatedTest):
    def documents(self, count: int, fewest: int, most: int) -> Path:
        path = self.scratch / f"{count}-{fewest}-{most}.jsonl"
        path.write_text(short_documents(count, fewest, most))
        return path

    def waits(self, documents: Path, *assignments: str) -> int:
        counts = self.counts("predict", ARCHIVE, documents, *ON_CARD, *settings(*assignments))
        return int(counts["synchronisations"])

    def test_short_documents_share_their_launches_and_waits(self) -> None:
        """With those of checking the card and loading the model."""
        run, count = self.scratch / "run", 200
        short = settings("training.max_steps=150")
        self.spanlink("train", SAMPLES / "config.json", "-s", run, "--device", "cpu", *short)
        command = ["predict", run, self.documents(count, 8, 30), *FP32]
        counts = self.counts(*command, *ON_CARD)
        self.assertGreater(counts["products"], 0)
        self.assertLessEqual(counts["launches"] + counts["products"], 8 * count)
        self.assertLessEqual(counts["synchronisations"], 0.3 * count)
        on_card, on_cpu = (
            [line["clusters"] for line in json_lines(done.stdout)]
            for done in (self.done, self.spanlink(*command, "--device", "cpu"))
        )
        self.assertGreater(sum(map(bool, on_cpu)), count / 4)
        self.assertEqual(on_card, on_cpu)

    def test_a_pack_waits_as_often_as_one_document(self) -> None:
        one = self.waits(self.documents(1, 30, 30))
        self.assertEqual(self.waits(self.documents(20, 1, 30)), one)
        with_threshold = self.waits(self.documents(20, 1, 30), "prediction.mention_threshold=0")
        self.assertEqual(with_threshold, one + 1)

    def test_a_window_waits_five_times(self) -> None:
        """For its results, two kinds of span vectors, its links to earlier windows, and its end."""
        two, three = (
            self.waits(self.documents(1, words, words), "prediction.window_words=24")
            for words in (48, 72)
        )
        self.assertEqual(three - two, 5)
