"""encoder.layers, which uses only the lowest layers of an encoder."""

import json
import math
import shutil
import struct
import subprocess

from models import (
    ARCHIVE,
    CASE,
    CONFIG,
    CPU,
    DOCUMENTS,
    RANDOM,
    ModelTest,
    log_of,
    read_safetensors,
    sets,
    state_of,
    tensors_of,
    weights_of,
)
from support import BUILD

ONE = {"encoder.layers": 1}
SHORT = {**RANDOM, "training.max_steps": 3}
STILL = {**SHORT, "training.learning_rate": 0, "training.encoder_learning_rate": 0}
TOP = "layer.1."


def config_of(run):
    return json.loads((run / "last" / "config.json").read_text())


class LayersTest(ModelTest):
    def encoder(self, name, layers, top):
        """The reference encoder, with `top(bytes)` for each top tensor, or None to leave it out."""
        folder = shutil.copytree(CASE / "encoder", self.scratch / name)
        (folder / "pytorch_model.bin").unlink()
        shape = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(shape | {"num_hidden_layers": layers}))
        header, data = {}, b""
        for tensor, (about, values) in read_safetensors(folder / "model.safetensors").items():
            values = top(values) if TOP in tensor else values
            if values is not None:
                header[tensor] = about | {"data_offsets": [len(data), len(data) + len(values)]}
                data += values
        text = json.dumps(header).encode()
        (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
        return folder


class FromAnEncoder(LayersTest):
    def setUp(self):
        super().setUp()
        nan = struct.pack("<f", math.nan)
        self.shallow = self.encoder("shallow", 1, lambda values: None)
        self.poisoned = self.encoder("poisoned", 2, lambda values: nan * (len(values) // 4))

    def vectors(self, encoder, *settings):
        tool = BUILD / "tools" / "word_vectors"
        return subprocess.check_output(
            [tool, encoder, DOCUMENTS, "encoder.segment_length=16", *settings]
        )

    def test_word_vectors_are_those_of_an_encoder_without_the_top(self):
        expected = self.vectors(self.shallow)
        self.assertNotEqual(self.vectors(CASE / "encoder"), expected)
        self.assertEqual(self.vectors(CASE / "encoder", "encoder.layers=1"), expected)
        self.assertEqual(self.vectors(self.poisoned, "encoder.layers=1"), expected)
        self.assertEqual(
            self.vectors(CASE / "encoder", "encoder.layers=2"), self.vectors(CASE / "encoder")
        )

    def test_the_top_tensors_are_never_looked_at(self):
        expected = weights_of(self.train("expected", {**SHORT, "encoder.name": self.shallow}))
        for encoder in (self.poisoned, self.encoder("absent", 2, lambda values: None)):
            run = self.train("run", {**SHORT, **ONE, "encoder.name": encoder}, "--force")
            self.assertNotIn("warning", self.said)
            self.assertEqual(weights_of(run), expected)
            self.train("whole", {**SHORT, "encoder.name": encoder}, "--force", status=1)

    def test_the_plan_is_that_of_an_encoder_without_the_top(self):
        def parts(settings):
            done = self.spanlink("plan", CONFIG, "--words", 500, "--json", *CPU, *sets(settings))
            planned = json.loads(done.stdout)["parts"]
            return [planned[part] for part in ("weights", "gradients", "optimizer", "encoder")]

        self.assertEqual(parts(ONE), parts({"encoder.name": self.shallow}))
        for fewer, whole in zip(parts(ONE), parts({})):
            self.assertLess(fewer, whole)

    def test_numbers_beyond_the_layers_are_refused(self):
        self.train("run", {"encoder.layers": 3}, status=1)
        self.assertIn("encoder.layers is 3, but the encoder has 2 layers", self.said)
        self.train("run", {**ONE, "encoder.frozen_layers": 2}, status=1)
        self.assertRegex(self.said, r"frozen_layers is 2, but .* has 1 .*\(encoder.layers\)")
        self.train("run", {"encoder.layers": 0}, status=2)

    def test_freezing_them_all_trains_only_the_head(self):
        before = tensors_of(self.train("before", {**STILL, **ONE}))
        after = tensors_of(self.train("after", {**SHORT, **ONE, "encoder.frozen_layers": 1}))
        changed = {name.split(".")[0] for name in before if before[name] != after[name]}
        self.assertEqual(changed, {"head"})


class OnceTrained(LayersTest):
    def setUp(self):
        super().setUp()
        self.settings = {**RANDOM, **ONE, "training.epochs": 2}
        self.low = self.train("low", self.settings, "--dev", DOCUMENTS)

    def test_the_model_holds_only_its_layers_and_predicts_as_it_validated(self):
        self.assertFalse([name for name in tensors_of(self.low) if TOP in name])
        done = self.spanlink("evaluate", self.low / "last", DOCUMENTS, "--json", *CPU)
        self.assertNotIn("warning", done.stderr)
        validated = log_of(self.low)[-1]["validation"]["loss"]
        self.assertAlmostEqual(json.loads(done.stdout)["loss"], validated, delta=1e-5 * validated)

    def test_only_a_model_that_uses_it_needs_the_second_format(self):
        whole = self.train("whole", SHORT)
        for read in (config_of, state_of):
            self.assertEqual([read(run)["format_version"] for run in (whole, self.low)], [1, 2])
        self.assertNotIn("layers", config_of(whole)["encoder"])

    def test_recovery_is_bit_for_bit_and_with_the_same_layers(self):
        self.train("broken", {**self.settings, "training.max_steps": 3}, "--dev", DOCUMENTS)
        flags = ("--dev", DOCUMENTS, "--recover")
        self.train("broken", {**self.settings, "encoder.layers": 2}, *flags, status=1)
        self.assertRegex(self.said, "cannot be recovered.*encoder.layers")
        broken = self.train("broken", self.settings, *flags)
        self.assertEqual(weights_of(broken), weights_of(self.low))

    def test_prediction_cannot_change_it(self):
        whole = self.train("whole", SHORT)
        for model, layers in ((self.low, 2), (self.low, "all"), (whole, 1), (ARCHIVE, 1)):
            changed = f"--set=encoder.layers={layers}"
            done = self.spanlink("predict", model, DOCUMENTS, *CPU, changed, status=2)
            self.assertRegex(done.stderr, "is already trained.*encoder.layers")
        self.spanlink("predict", self.low, DOCUMENTS, *CPU, *sets(ONE))

    def test_a_deeper_start_loses_its_top_with_a_note(self):
        whole = self.train("whole", STILL, "--init", ARCHIVE)
        expected = {name: values for name, values in tensors_of(whole).items() if TOP not in name}
        adapted = self.train("adapted", {**STILL, "encoder.lora_rank": 2}, "--init", ARCHIVE)
        for start in (whole, ARCHIVE, adapted):
            run = self.train("run", {**STILL, **ONE}, "--init", start, "--force")
            self.assertIn("has 2 encoder layers, and encoder.layers keeps 1", self.said)
            self.assertNotIn("warning", self.said)
            self.assertEqual(tensors_of(run), expected)

    def test_a_shallower_start_keeps_its_layers(self):
        moved = {"encoder.name": shutil.copytree(CASE / "encoder", self.scratch / "moved")}
        for encoder in ({}, moved):
            run = self.train("run", {**STILL, **encoder}, "--init", self.low / "last", "--force")
            self.assertIn("encoder.layers=1, and this run keeps that", self.said)
            self.assertEqual(weights_of(run), weights_of(self.low))
            self.assertEqual(config_of(run)["encoder"]["layers"], 1)
            self.train("more", {**encoder, "encoder.layers": 2}, "--init", self.low, status=1)
            self.assertRegex(self.said, "layers is 2, but .* was trained with encoder.layers=1")

    def test_a_run_that_kept_its_starts_layers_recovers(self):
        whole = self.train("whole", {**RANDOM, "training.max_steps": 4}, "--init", self.low)
        self.train("broken", {**RANDOM, "training.max_steps": 2}, "--init", self.low)
        broken = self.train("broken", {**RANDOM, "training.max_steps": 4}, "--recover")
        self.assertEqual(weights_of(broken), weights_of(whole))
