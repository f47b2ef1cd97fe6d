"""The calls that cuBLAS gets: aligned for tensor cores, and few for many short segments."""

import json
import sys

from emulated import EmulatedTest, settings
from support import ROOT

sys.path.append(str(ROOT / "tests" / "gpu"))
import workload  # noqa: E402


class ProductsTest(EmulatedTest):
    def job(self, shape):
        """The arguments that train it in bf16. Its model will be in `self.run_folder`."""
        folder = self.scratch / f"job-{len(list(self.scratch.iterdir()))}"
        workload.write(shape, folder, "cuda", "bf16")
        self.run_folder = folder / "run"
        data = ["--train", folder / "train.jsonl"]
        return ["train", folder / "config.json", *data, "-s", self.run_folder]


class Alignment(ProductsTest):
    def test_a_step_with_the_large_models_widths_has_no_unaligned_product(self):
        head = json.loads((ROOT / "configs" / "spanbert-large.json").read_text())["model"]
        encoder = {**workload.LARGE.encoder, "num_hidden_layers": 1, "vocab_size": 100}
        shape = workload.Workload(encoder, head, 512, (33,), 1)
        counts = self.counts(*self.job(shape), *settings("training.optimizer=sgd"))
        self.assertIn("bf16", self.done.stderr)
        self.assertGreater(counts["products"], 60)
        self.assertEqual(counts["large_unaligned_products"], 0)
        self.assertEqual(counts["unaligned_products"], 0)

    def test_no_length_or_tile_makes_one(self):
        # The small models' widths have the large one's remainders by 8.
        tiles = settings("memory.span_tile=37", "memory.pair_tile=21", "memory.recompute=layers")
        tiles += settings("memory.segments_per_batch=1")
        for shape in (workload.SMALL, workload.SMALL_DEBERTA):
            shape = shape._replace(lengths=(3, 43, 90), epochs=1)
            whole, tiled = (self.counts(*self.job(shape), *options) for options in ([], tiles))
            self.assertGreater(tiled["products"], 2 * whole["products"])
            self.assertEqual((whole["unaligned_products"], tiled["unaligned_products"]), (0, 0))

    def test_adapters_of_rank_8_make_none(self):
        counts = self.counts(*self.job(workload.SMALL), *settings("encoder.lora_rank=8"))
        self.assertEqual(counts["unaligned_products"], 0)


class ShortSegments(ProductsTest):
    def calls_a_layer(self, shape, lengths):
        """The launches and products that a second layer adds to predicting such documents."""
        vocabulary = workload.vocabulary_of(shape)
        documents = [workload.document(n, words, vocabulary)[0] for n, words in enumerate(lengths)]
        workload.write_lines(self.scratch / "short.jsonl", documents)
        calls = []
        for layers in (1, 2):
            encoder = {**shape.encoder, "num_hidden_layers": layers}
            job = shape._replace(encoder=encoder, segment_length=512, lengths=(9,), epochs=1)
            self.spanlink(*self.job(job), "--device", "cpu", *settings("precision=fp32"))
            counts = self.counts("predict", self.run_folder, self.scratch / "short.jsonl")
            self.assertEqual(counts["unaligned_products"], 0)
            calls.append(counts["launches"] + counts["products"])
        return calls[1] - calls[0]

    def test_hundreds_of_mixed_lengths_take_three_groups_at_most(self):
        lengths = [8 + n * 7 % 23 for n in range(200)]
        for shape, a_group in ((workload.SMALL, 5), (workload.SMALL_DEBERTA, 8)):
            more = self.calls_a_layer(shape, lengths) - self.calls_a_layer(shape, [20])
            self.assertIn(more, (0, a_group, 2 * a_group))

    def test_a_segment_joins_a_longer_one_unless_its_padding_costs_more_than_a_group(self):
        shape = workload.SMALL._replace(encoder=workload.encoder_shape(2, 16, 16, 100))
        near, far = (self.calls_a_layer(shape, [400, words]) for words in (300, 50))
        self.assertEqual(far - near, 5)
