"""precision=bf16 on the CPU, and processors with fewer instructions than this one."""

import json
import subprocess
import unittest
from pathlib import Path

from models import (
    ARCHIVE,
    CONFIG,
    CPU,
    DOCUMENTS,
    RANDOM,
    ModelTest,
    sets,
    steps_of,
    tensors_of,
    weights_of,
)
from support import BUILD

BF16 = ("--set", "precision=bf16")
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
WITHOUT_BF16 = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
FROZEN = {"encoder.frozen_layers": 1}


class PrecisionTest(ModelTest):
    def loss_of(self, model, *flags, **options):
        done = self.spanlink("evaluate", model, DOCUMENTS, "--json", *CPU, *flags, **options)
        self.said = done.stderr
        return json.loads(done.stdout)["loss"]


@unittest.skipUnless("avx512_bf16" in FLAGS, "this processor has no bf16")
class WithBf16(PrecisionTest):
    def test_auto_is_float32_and_bf16_moves_the_loss_a_little(self):
        exact = self.loss_of(ARCHIVE)
        self.assertNotIn("bf16", self.said)
        self.assertEqual(self.loss_of(ARCHIVE, "--set", "precision=fp32"), exact)
        rounded = self.loss_of(ARCHIVE, *BF16)
        self.assertIn(", bf16)", self.said)
        self.assertNotEqual(rounded, exact)
        self.assertAlmostEqual(rounded, exact, delta=0.02 * exact)

    def test_training_starts_as_in_float32_and_repeats(self):
        for number, kind in enumerate(({}, FROZEN, {"encoder.lora_rank": 3})):
            settings = {**RANDOM, **kind, "training.epochs": 1}
            exact, rounded, again = (
                self.train(f"{name}-{number}", settings, "--init", ARCHIVE, *flags)
                for name, flags in (("exact", ()), ("rounded", BF16), ("again", BF16))
            )
            self.assertNotEqual(weights_of(rounded), weights_of(exact))
            self.assertEqual(weights_of(again), weights_of(rounded))
            for key in ("loss", "gradient_norm"):
                expected = steps_of(exact)[0][key]
                self.assertAlmostEqual(steps_of(rounded)[0][key], expected, delta=0.05 * expected)

    def test_weights_that_are_not_trained_are_saved_with_all_their_digits(self):
        settings = {**FROZEN, "training.epochs": 1}
        still = {"training.learning_rate": 0, "training.encoder_learning_rate": 0}
        start = tensors_of(self.train("start", {"training.epochs": 1, **still}, "--init", ARCHIVE))
        trained = tensors_of(self.train("trained", settings, "--init", ARCHIVE, *BF16))
        frozen = [name for name in start if ".layer.0." in name]
        self.assertEqual(len(frozen), 16)
        self.assertEqual([name for name in frozen if trained[name] != start[name]], [])

    def test_a_refusal_offers_float32_where_that_takes_less(self):
        wide = {"encoder.name": self.wide_encoder(), "encoder.lora_rank": 8}
        job = ("plan", CONFIG, "--words=9", *CPU, *sets(wide))
        least = json.loads(self.spanlink(*job, "--json").stdout)["peak_bytes"]
        said = self.spanlink(*job, *BF16, f"--budget={least + (4 << 20)}", status=3).stderr
        self.assertIn("--set precision=fp32", said)

    def test_a_model_trained_in_bf16_predicts_in_float32(self):
        self.loss_of(self.train("run", {"training.epochs": 1}, *BF16))
        self.assertNotIn("bf16", self.said)


class WithFewerInstructions(PrecisionTest):
    def test_bf16_gives_way_to_float32_and_says_so_once(self):
        exact = self.loss_of(ARCHIVE, env=WITHOUT_BF16)
        self.assertEqual(self.loss_of(ARCHIVE, *BF16, env=WITHOUT_BF16), exact)
        self.assertEqual(self.said.count("using fp32, because precision=bf16 needs"), 1)
        self.assertNotIn(", bf16)", self.said)
        self.train("run", {"training.epochs": 1}, *BF16, env=WITHOUT_BF16)
        self.assertEqual(self.said.count("using fp32, because precision=bf16 needs"), 1)

    def test_the_precisions_of_gpus_are_refused(self):
        for precision in ("tf32", "fp16"):
            done = self.spanlink(
                "predict", ARCHIVE, DOCUMENTS, *CPU, "--set", f"precision={precision}", status=1
            )
            self.assertIn("the CPU computes in fp32, bf16 or int8", done.stderr)

    @unittest.skipUnless("avx_vnni" in FLAGS, "this processor has no AVX-VNNI")
    def test_avx_vnni_which_avx512_would_hide(self):
        limit = {"ONEDNN_MAX_CPU_ISA": "AVX2_VNNI"}
        self.loss_of(ARCHIVE, "--set", "precision=int8", env=limit)
        self.assertIn("avx2 with VNNI, int8)", self.said)
        for name in ("test_products", "test_rounded_attention"):
            program = BUILD / "tests" / "unit" / name
            done = subprocess.run(
                [program], env=self.environment(limit), capture_output=True, text=True
            )
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
