import json

from models import (
    ARCHIVE,
    CONFIG,
    CPU,
    DOCUMENTS,
    RANDOM,
    ModelTest,
    steps_of,
    tensors_of,
    weights_of,
)

INT8 = ("--set", "precision=int8")


class Int8(ModelTest):
    def report(self, *arguments):
        done = self.spanlink(*arguments, "--json")
        self.said = done.stderr
        return json.loads(done.stdout)

    def test_the_loss_moves_but_only_a_little(self):
        exact = self.report("evaluate", ARCHIVE, DOCUMENTS, *CPU)["loss"]
        self.assertNotIn("int8", self.said)
        rounded = self.report("evaluate", ARCHIVE, DOCUMENTS, *CPU, *INT8)["loss"]
        self.assertIn(", int8)", self.said)
        self.assertNotEqual(rounded, exact)
        self.assertAlmostEqual(rounded, exact, delta=0.1 * exact)

    def test_the_plan_counts_smaller_weights(self):
        exact, rounded = (
            self.report("plan", ARCHIVE, "--words=100", *CPU, *flags)["parts"]["weights"]
            for flags in ((), INT8)
        )
        self.assertLess(rounded, exact)

    def test_a_refusal_offers_it(self):
        wide = self.wide_encoder(intermediate_size=100_000)
        settings = {"encoder.name": wide, "encoder.load_weights": "false", "training.max_steps": 1}
        job = ("plan", self.train("run", settings), "--words=1", *CPU)
        least = self.report(*job, *INT8)["peak_bytes"]
        said = self.spanlink(*job, f"--budget={least + (4 << 20)}", status=3).stderr
        self.assertIn("--set precision=int8", said)

    def test_auto_takes_the_cpu_without_looking_for_a_card(self):
        missing = {"SPANLINK_CUDA_PLUGIN": str(self.scratch / "missing.so")}
        self.assertIn(
            "missing.so", self.spanlink("predict", ARCHIVE, DOCUMENTS, env=missing).stderr
        )
        said = self.spanlink("predict", ARCHIVE, DOCUMENTS, *INT8, env=missing).stderr
        self.assertNotIn("missing.so", said)
        self.assertIn("Running on cpu", said)

    def test_a_gpu_is_refused(self):
        for job in (("predict", ARCHIVE, DOCUMENTS), ("plan", ARCHIVE, "--words=9")):
            done = self.spanlink(*job, "--device=cuda", "--budget=4GiB", *INT8, status=1)
            self.assertIn("precision=int8 is for the CPU; use --device cpu", done.stderr)

    def test_a_model_that_prefers_it_takes_it_for_auto_alone(self):
        model = self.train("run", {"prediction.prefer_int8": "true", "training.max_steps": 1})
        self.assertNotIn("int8", self.said)
        preferred = self.report("evaluate", model, DOCUMENTS, *CPU)
        self.assertIn(", int8)", self.said)
        self.assertEqual(self.report("evaluate", model, DOCUMENTS, *CPU, *INT8), preferred)
        self.report("evaluate", model, DOCUMENTS, *CPU, "--set=precision=fp32")
        self.assertNotIn("int8", self.said)

    def test_adapters_train_as_in_float32_and_leave_the_encoder_all_its_digits(self):
        settings = {**RANDOM, "encoder.lora_rank": 3, "training.epochs": 1}
        # With every span and pair kept, rounding cannot choose other ones.
        settings |= {
            "model.max_span_width": 6,
            "model.spans_per_word": 6,
            "model.max_antecedents": 999,
        }
        settings |= {"training.max_words": 30}
        exact, rounded, again = (
            self.train(name, settings, "--init", ARCHIVE, "--dev", DOCUMENTS, *flags)
            for name, flags in (("exact", ()), ("rounded", INT8), ("again", INT8))
        )
        self.assertEqual(weights_of(again), weights_of(rounded))
        for key in ("loss", "gradient_norm"):
            expected = steps_of(exact)[0][key]
            self.assertAlmostEqual(steps_of(rounded)[0][key], expected, delta=0.1 * expected)
        before, after = tensors_of(exact), tensors_of(rounded)
        changed = {name.split(".")[0] for name in before if before[name] != after[name]}
        self.assertEqual(changed, {"adapters", "head"})

    def test_training_the_encoder_itself_is_refused_before_anything_is_written(self):
        run = self.train("run", {"precision": "int8"}, status=1)
        self.assertIn("precision=int8 is for prediction", self.said)
        self.assertFalse(run.exists())
        done = self.spanlink("plan", CONFIG, "--words=9", *CPU, *INT8, status=1)
        self.assertIn("precision=int8 is for prediction", done.stderr)
