"""Training, evaluation and prediction on the CUDA back end, as a user runs them."""

import json
import shutil
import sys

from emulated import EXPECTED, EmulatedTest, emulator, settings
from models import ARCHIVE, DOCUMENTS
from support import ROOT, cluster_set, json_lines

sys.path.append(str(ROOT / "tests" / "gpu"))
import workload  # noqa: E402

FP32 = settings("precision=fp32")
DROPOUT = settings("model.dropout=0.3", "model.lexical_dropout=0.2")


class Results(EmulatedTest):
    def test_evaluate_and_predict_give_allennlps_results(self):
        scores = json.loads(self.spanlink("evaluate", ARCHIVE, DOCUMENTS, "--json", *FP32).stdout)
        for name, value in EXPECTED["metrics"].items():
            self.assertAlmostEqual(scores[name], value, places=6)
        done = self.spanlink("predict", ARCHIVE, DOCUMENTS, *FP32)
        self.assertIn("cuda:0 (Emulated card, fp32)", done.stderr)
        self.assertEqual(
            [cluster_set(line["clusters"]) for line in json_lines(done.stdout)],
            [cluster_set(document["clusters"]) for document in EXPECTED["documents"]],
        )

    def test_windows_give_the_cpus_clusters(self):
        command = ["predict", ARCHIVE, DOCUMENTS, *FP32, *settings("prediction.window_words=20")]
        on_cpu, on_card = (
            [line["clusters"] for line in json_lines(self.spanlink(*command, "--device", d).stdout)]
            for d in ("cpu", "cuda")
        )
        self.assertTrue(any(on_cpu))
        self.assertEqual(on_card, on_cpu)

    def test_given_mentions_give_the_cpus_clusters(self):
        self.train("run", *settings("model.mention_loss=0.5", "training.max_steps=1"))
        command = ["predict", self.scratch / "run", DOCUMENTS, "--mentions-field=clusters"]
        on_cpu, on_card, rounded = (
            [line["clusters"] for line in json_lines(self.spanlink(*command, *own).stdout)]
            for own in (["--device=cpu"], FP32, [])
        )
        self.assertEqual(on_card, on_cpu)
        self.assertEqual(*([sorted(sum(own, [])) for own in side] for side in (rounded, on_cpu)))

    def test_training_with_dropout_follows_the_cpu(self):
        self.assert_training_follows_the_cpu("model.mention_loss=0.5")

    def test_attributes_and_partial_labels_follow_the_cpu(self):
        documents = json_lines(DOCUMENTS.read_text())
        for number, document in enumerate(documents):
            spans = sorted({tuple(span) for own in document["clusters"] for span in own})
            document["partly_labelled"] = number % 2 == 0
            document["mention_attributes"] = [
                {"span": span, "head": span[1], "type": "ab"[span[0] % 2], "form": "name"}
                for span in spans
            ]
        data = self.scratch / "labelled.jsonl"
        data.write_text("".join(json.dumps(document) + "\n" for document in documents))
        types = ("model.entity_types=a,b", "model.mention_loss=0.5")
        self.assert_training_follows_the_cpu(*types, more=("--train", data, "--weight", 2))
        command = ["predict", self.scratch / "cuda", data, "--set=prediction.link_threshold=-99"]
        on_cpu, on_card, rounded = (
            [
                line["mention_attributes"]
                for line in json_lines(self.spanlink(*command, *own).stdout)
            ]
            for own in (["--device=cpu"], FP32, [])
        )
        self.assertEqual(on_card, on_cpu)
        self.assertTrue(all(rounded))
        self.train("bf16", "--train", data, *settings(*types, "training.max_steps=4"))
        self.assertFalse(any("skipped" in step for step in self.steps("bf16")))

    def test_training_in_int8_reads_its_data_within_the_cpus_budget(self):
        int8 = settings("encoder.lora_rank=3", "precision=int8", "training.max_steps=1")
        self.train("run", *int8, "--device=auto")
        self.assertIs(
            json.loads((self.scratch / "run/last/state.json").read_text())["on_cpu"], True
        )

    def test_adapters_follow_the_cpu(self):
        self.assert_training_follows_the_cpu(
            "encoder.lora_rank=3", "training.encoder_learning_rate=0.01"
        )
        command = ["evaluate", self.scratch / "cuda", DOCUMENTS, "--json", "--device"]
        on_cpu, on_card = (json.loads(self.spanlink(*command, d).stdout) for d in ("cpu", "cuda"))
        self.assertAlmostEqual(on_card["loss"], on_cpu["loss"], delta=0.02 * on_cpu["loss"])

    def test_adapters_train_in_bf16(self):
        options = settings(
            "encoder.lora_rank=3", "training.encoder_learning_rate=0.01", "training.max_steps=6"
        )
        for device in ("cpu", "cuda"):
            self.train(device, "--device", device, *options)
        on_cpu, on_card = (sum(s["loss"] for s in self.steps(run)) for run in ("cpu", "cuda"))
        self.assertAlmostEqual(on_card, on_cpu, delta=0.02 * on_cpu)

    def assert_training_follows_the_cpu(self, *assignments, more=()):
        options = settings("training.max_steps=6", *assignments) + FP32 + DROPOUT
        for device in ("cpu", "cuda"):
            self.train(device, "--device", device, "--dev", DOCUMENTS, *options, *more)
        self.assertEqual(len(self.steps("cuda")), 6)
        for found, wanted in zip(self.steps("cuda"), self.steps("cpu")):
            self.assertAlmostEqual(
                found["loss"], wanted["loss"], delta=1e-4 * max(1, wanted["loss"])
            )

    def test_a_model_trained_in_bf16_serves_the_cpu(self):
        done = self.train("run", *settings("training.max_steps=2"))
        self.assertIn("bf16", done.stderr)
        command = ["evaluate", self.scratch / "run", DOCUMENTS, "--json", "--device"]
        on_cpu, on_card = (json.loads(self.spanlink(*command, d).stdout) for d in ("cpu", "cuda"))
        self.assertAlmostEqual(on_card["loss"], on_cpu["loss"], delta=0.02 * on_cpu["loss"])

    def test_the_order_of_threads_changes_no_bit(self):
        for order in ("forward", "reverse", "shuffled"):
            self.train(
                order, *settings("training.max_steps=2"), *DROPOUT, env=emulator(order=order)
            )
            self.assertEqual(self.saved(order), self.saved("forward"))


class LossScaling(EmulatedTest):
    def test_an_overflow_skips_the_update_and_lowers_the_scale(self):
        def train_up_to(step):
            options = settings("model.mention_loss=300", f"training.max_steps={step}")
            return self.train("run", "--recover", *options, env=emulator(cards="7.5:15000"))

        self.assertIn("fp16 overflowed, so the update is skipped", train_up_to(1).stderr)
        untouched = self.saved("run"), self.saved("run", "optimizer")
        train_up_to(2)
        self.assertEqual((self.saved("run"), self.saved("run", "optimizer")), untouched)
        train_up_to(10)
        self.assertNotEqual(self.saved("run"), untouched[0])

        steps = self.steps("run")
        self.assertTrue(steps[0]["skipped"] and steps[1]["skipped"])
        self.assertFalse(all(step.get("skipped") for step in steps))
        for step, following in zip(steps, steps[1:]):
            factor = 0.5 if step.get("skipped") else 1
            self.assertEqual(following["loss_scale"], factor * step["loss_scale"])

    def test_a_sample_of_the_gradient_finds_the_overflows_that_all_of_it_does(self):
        # An encoder that starts large overflows at scales at which the head does not.
        encoder = self.scratch / "encoder"
        shutil.copytree(ROOT / "samples" / "tiny-encoder", encoder)
        shape = json.loads((encoder / "config.json").read_text())
        (encoder / "config.json").write_text(json.dumps({**shape, "initializer_range": 4}))
        data = self.scratch / "train.jsonl"
        data.write_text('{"sentences": [["She", "saw", "her"]], "clusters": [[[0, 0], [2, 2]]]}')
        for limit in ("off", "1e18"):
            options = settings(f"encoder.name={encoder}", f"training.grad_norm={limit}")
            options += settings("model.mention_loss=100", "training.max_steps=5")
            command = ["train", ROOT / "samples" / "config.json", "--train", data, "--dev", data]
            run = ["-s", self.scratch / limit]
            self.spanlink(*command, *run, *options, env=emulator(cards="7.5:15000"))
        skips = [["skipped" in step for step in self.steps(run)] for run in ("off", "1e18")]
        self.assertEqual(set(skips[0]), {True, False})
        self.assertEqual(skips[0], skips[1])
        self.assertEqual(self.saved("off"), self.saved("1e18"))


class Speed(EmulatedTest):
    """What would make a real card slow, counted instead of timed."""

    def count(self, words, documents, *options):
        name = f"{words}-{documents}-{len(options)}"
        job = self.scratch / name
        shape = workload.SMALL._replace(lengths=(words,), epochs=documents)
        workload.write(shape, job, "cuda", "bf16")
        command = ["train", job / "config.json", "--train", job / "train.jsonl", "-s", job / "run"]
        return self.counts(*command, *options)

    def test_a_document_takes_a_fixed_handful_of_synchronisations(self):
        tiles = settings(
            "memory.span_tile=64", "memory.pair_tile=64", "memory.segments_per_batch=1"
        )
        waits = set()
        for words, options in ((20, []), (150, []), (150, tiles)):
            one, two = (self.count(words, documents, *options) for documents in (1, 2))
            waits.add(two["synchronisations"] - one["synchronisations"])
            self.assertEqual(two["allocations"], one["allocations"])
        self.assertEqual(len(waits), 1)
        self.assertIn(waits.pop(), range(1, 6))

    def test_a_step_waits_only_at_its_end_whatever_its_documents(self):
        def waits(steps, documents):
            options = settings(
                f"training.max_steps={steps}", f"training.documents_per_step={documents}"
            )
            return self.counts(*self.training(f"{steps}-{documents}"), *options)["synchronisations"]

        one = waits(1, 1)
        self.assertEqual(waits(1, 3), one)
        self.assertEqual(waits(2, 1) - one, 2)  # for its totals, and then for nothing
