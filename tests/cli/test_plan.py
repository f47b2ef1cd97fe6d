import json
import re

from models import ARCHIVE, CONFIG, CPU, DOCUMENTS, ModelTest, sets
from support import ROOT, json_lines

LARGE = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "vocab_size": 28996,
}
GIB = 1 << 30


class Plan(ModelTest):
    def setUp(self):
        super().setUp()
        encoder = self.scratch / "large"
        encoder.mkdir()
        (encoder / "config.json").write_text(json.dumps(LARGE))
        (encoder / "vocab.txt").write_bytes((ARCHIVE.parent / "encoder/vocab.txt").read_bytes())
        self.large = (ROOT / "configs/spanbert-large.json", "--set", f"encoder.name={encoder}")

    def plan(self, *arguments, status=0):
        done = self.spanlink("plan", *arguments, "--json", status=status)
        self.said = done.stderr
        return json.loads(done.stdout)

    def test_a_whole_book_fits_a_small_card_that_is_not_here(self):
        for device in ("cpu", "cuda"):
            plan = self.plan(
                *self.large, "--words", 100000, "--budget", "14GiB", "--device", device
            )
            self.assertTrue(plan["fits"])
            self.assertLessEqual(plan["peak_bytes"], 14 * GIB)
            self.assertEqual(sum(plan["parts"].values()), plan["peak_bytes"])
            self.assertEqual(plan["parts"]["optimizer"], 2 * plan["parts"]["gradients"])
            self.assertEqual((plan["pieces_per_word"], plan["candidates_per_word"]), (1.3, 30))

    def test_moments_move_to_the_host_only_as_the_last_resort(self):
        for budget, on_host in (("14GiB", False), ("6GiB", True)):
            plan = self.plan(*self.large, "--words", 3000, "--budget", budget, "--device", "cuda")
            self.assertEqual(plan["memory"]["optimizer_on_host"], on_host)

    def test_every_option_of_a_refusal_fits(self):
        job = (*self.large, "--words", 30000, *CPU)
        self.assertFalse(self.plan(*job, "--budget", "6.7GiB", status=3)["fits"])
        options = re.findall(r"^  (--.*?) +[\d.]+ GiB  (same|changes)", self.said, re.M)
        self.assertEqual([effect for _, effect in options], ["same"] + ["changes"] * 5)
        for option, _ in options:
            budget = () if "--budget" in option else ("--budget", "6.7GiB")
            self.assertTrue(self.plan(*job, *budget, *option.split())["fits"], option)

    def test_train_refuses_by_the_worst_document_of_either_set(self):
        long = {"doc_key": "saga", "sentences": [["owl"] * 20] * 1000, "clusters": []}
        data = self.write_documents("long.jsonl", [*json_lines(DOCUMENTS.read_text()), long])
        wide = {"model.hidden_size": 4000, "model.hidden_layers": 1, "model.spans_per_word": 4}
        fitting = self.plan(CONFIG, *sets(wide), *CPU)["peak_bytes"]
        for flag, work in (("--train", "training"), ("--dev", "prediction")):
            run = self.train("run", wide, flag, data, "--budget", fitting + (1 << 28), status=3)
            part = "), 20,000" if work == "training" else ", words 0 to 3999), 4,000"
            self.assertIn(f"long.jsonl:6 (saga{part} words: {work} needs", self.said)
            self.assertFalse(run.exists())

    def test_a_model_plans_prediction_and_keeps_to_a_budget(self):
        plan = self.plan(ARCHIVE, "--train", DOCUMENTS, *CPU)
        self.assertEqual((plan["parts"]["gradients"], plan["parts"]["optimizer"]), (0, 0))
        said = self.spanlink("plan", ARCHIVE, "--train", DOCUMENTS, "--dev", DOCUMENTS, *CPU).stderr
        self.assertIn("is a model, so this plans prediction", said)
        for command in ("predict", "evaluate"):
            done = self.spanlink(command, ARCHIVE, DOCUMENTS, *CPU, "--budget", "10MiB", status=3)
            self.assertIn("(nw/ferry_0), 90 words: prediction needs", done.stderr)
            self.assertEqual(done.stdout, "")

    def test_the_table(self):
        table = self.spanlink("plan", *self.large, "--words", 2000, "--budget", "8GiB", *CPU).stdout
        for row in ("weights", "gradients", "optimizer", "encoder", "spans", "pairs", "runtime"):
            self.assertRegex(table, rf"\n  {row} +[\d.]+ (GiB|MiB|KiB|B)\n")
        self.assertIn("fits the budget of 8.00 GiB", table)
        self.assertIn("1.3 pieces and 30 candidates", table)
