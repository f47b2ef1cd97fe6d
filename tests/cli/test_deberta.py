"""DeBERTa-v3 from a published folder to a saved model, and the large one's plan."""

import json
import shutil
import struct

from models import (
    CPU,
    DOCUMENTS,
    RANDOM,
    ModelTest,
    log_of,
    read_safetensors,
    steps_of,
    tensors_of,
    weights_of,
)
from support import FIXTURES

SHAPE = json.loads((FIXTURES / "deberta/config.json").read_text())
LARGE = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "vocab_size": 128100,
    "max_position_embeddings": 512,
    "position_buckets": 256,
}
UNUSED = (
    "deberta.embeddings.position_embeddings.weight",
    "deberta.embeddings.word_embeddings._weight",
    "lm_predictions.lm_head.bias",
    "mask_predictions.dense.weight",
)
STILL = {"training.learning_rate": 0, "training.encoder_learning_rate": 0}
ADAPTERS = {"encoder.lora_rank": 3, "training.encoder_learning_rate": 0.01}
DEV = ("--dev", DOCUMENTS)


class DebertaTest(ModelTest):
    def encoder(self, **changes):
        folder = self.scratch / "deberta"
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(SHAPE | changes))
        shutil.copy(FIXTURES / "sentencepiece/spm.model", folder)
        return folder


class Training(DebertaTest):
    def setUp(self):
        """Publishes random weights under the names that DeBERTa's repositories use."""
        super().setUp()
        folder = self.encoder()
        self.settings = {**RANDOM, "encoder.name": folder, "training.epochs": 1}
        self.start = self.train(
            "start", {**self.settings, **STILL, "encoder.load_weights": "false"}
        )
        tensors = {
            "deberta." + name.removeprefix("encoder."): tensor
            for name, tensor in read_safetensors(self.start / "last/model.safetensors").items()
            if name.startswith("encoder.")
        }
        tensors |= dict.fromkeys(UNUSED, tensors["deberta.encoder.rel_embeddings.weight"])
        header, data = {}, b""
        for name, (about, values) in tensors.items():
            header[name] = about | {"data_offsets": [len(data), len(data) + len(values)]}
            data += values
        text = json.dumps(header).encode()
        (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)

    def changed_by(self, run):
        before, after = tensors_of(self.start), tensors_of(run)
        return {n for n in before if n.startswith("encoder.") and after[n] != before[n]}

    def loss_of(self, run, *flags):
        done = self.spanlink("evaluate", run, DOCUMENTS, "--json", *CPU, *flags)
        return json.loads(done.stdout)["loss"]

    def assert_predicts_as_validated(self, run):
        """Prediction packs the weights, with any adapters merged in, and validation does not."""
        validated = log_of(run)[-1]["validation"]["loss"]
        self.assertAlmostEqual(self.loss_of(run), validated, delta=1e-4 * validated)

    def test_a_saved_model_stands_alone(self):
        run = self.train("run", self.settings, *DEV)
        self.assertNotRegex(self.said, "no use for|will be dropped")
        self.assertEqual(len(self.changed_by(run)), 6 + 2 * 16)
        shutil.rmtree(self.settings["encoder.name"])
        self.assert_predicts_as_validated(run)
        exact, rounded = self.loss_of(run), self.loss_of(run, "--set", "precision=int8")
        self.assertNotEqual(rounded, exact)
        self.assertAlmostEqual(rounded, exact, delta=0.1 * exact)

    def test_merged_adapters_predict_as_they_were_trained(self):
        run = self.train("run", self.settings | ADAPTERS, *DEV)
        self.assertEqual(self.changed_by(run), set())
        self.assert_predicts_as_validated(run)

    def test_a_frozen_layer_freezes_the_relative_embeddings(self):
        changed = self.changed_by(self.train("run", self.settings | {"encoder.frozen_layers": 1}))
        self.assertEqual(["layer.1." in name for name in changed], [True] * 16)

    def test_fewer_layers(self):
        run = self.train("run", self.settings | {"encoder.layers": 1}, *DEV)
        self.assertEqual(sum(name.startswith("encoder.") for name in tensors_of(run)), 6 + 16)
        self.assert_predicts_as_validated(run)

    def test_recovery_is_bit_for_bit(self):
        for name, settings in (("whole", self.settings), ("adapters", self.settings | ADAPTERS)):
            unbroken = self.train(name, settings)
            self.train(f"{name}-broken", settings | {"training.max_steps": 2})
            recovered = self.train(f"{name}-broken", settings, "--recover")
            self.assertGreater(len(steps_of(recovered)), 2)
            self.assertEqual(weights_of(recovered), weights_of(unbroken))


class Shapes(DebertaTest):
    def plan(self, encoder, *flags, **options):
        job = ("configs/deberta-v3-large.json", "--set", f"encoder.name={encoder}", "--words", 4000)
        return self.spanlink("plan", *job, *flags, **options)

    def test_the_large_one_trains_on_4000_words_in_14_gib(self):
        done = self.plan(self.encoder(**LARGE), "--device", "cuda", "--budget", "14GiB", "--json")
        plan = json.loads(done.stdout)
        self.assertTrue(plan["fits"])
        self.assertLessEqual(plan["peak_bytes"], 14 << 30)
        self.assertGreater(plan["parts"]["gradients"], 4 * 434_000_000)
        self.assertFalse(plan["memory"]["optimizer_on_host"])

    def test_version_2_is_refused_with_a_way_out(self):
        encoder = self.encoder(**LARGE, conv_kernel_size=3)
        said = self.plan(encoder, *CPU, status=1).stderr
        self.assertRegex(said, r"config.json: conv_kernel_size .*; choose a DeBERTa-v3")
