"""Low-rank adapters, models that only name their base, and the bundled models' names."""

import json
import shutil
import zlib
from array import array

from mock_hub import Server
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
    tensors_of,
    weights_of,
)
from support import PROGRAM, ROOT

ADAPTERS = {"encoder.lora_rank": 3, "training.epochs": 2, "training.encoder_learning_rate": 0.01}


class AdapterTest(ModelTest):
    def loss_of(self, model, **options):
        done = self.spanlink("evaluate", model, DOCUMENTS, "--json", *CPU, **options)
        return json.loads(done.stdout)["loss"]

    def assert_merged_as_validated(self, run):
        """Validation runs the adapters beside the weights, and evaluation merges them."""
        validated = log_of(run)[-1]["validation"]["loss"]
        self.assertAlmostEqual(self.loss_of(run / "last"), validated, delta=1e-4 * validated)


class Adapters(AdapterTest):
    def test_only_the_adapters_and_the_head_change(self):
        still = {"training.learning_rate": 0, "training.encoder_learning_rate": 0}
        before = self.train("before", {**ADAPTERS, **still}, "--init", ARCHIVE)
        after = self.train("after", ADAPTERS, "--init", ARCHIVE, "--dev", DOCUMENTS)
        self.assertEqual(self.loss_of(before), self.loss_of(ARCHIVE))
        old, new = tensors_of(before), tensors_of(after)
        changed = {name for name in old if old[name] != new[name]}
        self.assertEqual({name.split(".")[0] for name in changed}, {"adapters", "head"})
        self.assertEqual(sum(name.startswith("adapters") for name in changed), 16)
        self.assert_merged_as_validated(after)

    def test_another_rank_starts_from_the_merged_weights(self):
        first = self.train("first", ADAPTERS, "--init", ARCHIVE)
        still = {"training.learning_rate": 0, "training.encoder_learning_rate": 0}
        for rank in ("off", 2, 3):
            run = self.train(f"rank-{rank}", {**still, "encoder.lora_rank": rank}, "--init", first)
            self.assertEqual(self.loss_of(run), self.loss_of(first))

    def test_a_compact_model_is_rounded_lacks_idle_adapters_and_trains_on(self):
        settings = {**ADAPTERS, "encoder.frozen_layers": 1, "model.compact": "true"}
        run = self.train("run", settings, "--init", ARCHIVE)
        best, last = (read_safetensors(run / own / "model.safetensors") for own in ("best", "last"))
        self.assertEqual({name[:11] for name in last.keys() - best.keys()}, {"adapters.0."})
        for name, (about, rounded) in best.items():
            self.assertEqual((about["dtype"], last[name][0]["dtype"]), ("BF16", "F32"))
            for half, whole in zip(array("H", rounded), array("I", last[name][1]), strict=True):
                self.assertLessEqual(abs((half << 16) - whole), 0x8000)
        self.assertEqual(json.loads((run / "best/config.json").read_text())["format_version"], 2)
        loss = self.loss_of(run)
        self.assertAlmostEqual(loss, self.loss_of(run / "last"), delta=0.02 * loss)
        further = self.train("further", ADAPTERS, "--init", run, "--dev", DOCUMENTS)
        self.assertAlmostEqual(log_of(further)[0]["validation"]["loss"], loss, delta=1e-4 * loss)
        self.assertTrue(any(tensors_of(further)["adapters.0.qkv.up"]))

    def test_the_base_needs_no_gradients_and_no_moments(self):
        large = self.wide_encoder()
        settings = sets({**ADAPTERS, "encoder.name": large, "model.projection": 8})
        done = self.spanlink("plan", CONFIG, "--words", 100, "--json", *settings, *CPU)
        parts = json.loads(done.stdout)["parts"]
        self.assertLess(parts["gradients"] + parts["optimizer"], parts["weights"] / 20)


class NamedBase(AdapterTest):
    def setUp(self):
        super().setUp()
        storage = Server()
        self.hub = Server({p.name: p.read_bytes() for p in (CASE / "encoder").iterdir()}, storage)
        self.addCleanup(storage.stop)
        self.addCleanup(self.hub.stop)
        self.settings = {**ADAPTERS, **RANDOM, "encoder.name": "owner/model"}
        self.model = self.train("run", self.settings, "--dev", DOCUMENTS)

    def environment(self, extra=None):
        online = {"HF_ENDPOINT": self.hub.url, "HF_HUB_OFFLINE": "", "no_proxy": "*"}
        return super().environment({**online, **(extra or {})})

    def test_the_model_is_adapters_and_head_on_a_pinned_revision(self):
        config = json.loads((self.model / "best" / "config.json").read_text())
        self.assertEqual(config["base"], f"owner/model@{self.hub.commit}")
        self.assertEqual({n.split(".")[0] for n in tensors_of(self.model)}, {"adapters", "head"})
        shutil.rmtree(self.scratch / "hub")
        self.hub.revisions[self.hub.commit], self.hub.commit = self.hub.commit, "b" * 40
        self.hub.requests.clear()
        self.assert_merged_as_validated(self.model)
        self.assertTrue(all("/" + "a" * 40 + "/" in path for _, path, _ in self.hub.requests))

    def test_a_base_that_cannot_be_had_is_named(self):
        shutil.rmtree(self.scratch / "hub")
        offline = {"HF_HUB_OFFLINE": "1"}
        done = self.spanlink("predict", self.model, DOCUMENTS, *CPU, env=offline, status=1)
        self.assertIn("needs its base encoder: ", done.stderr)
        self.assertIn("owner/model", done.stderr)

    def test_the_lowest_layers_of_the_base_serve_without_a_warning(self):
        settings = {**self.settings, "encoder.layers": 1}
        low = self.train("low", settings, "--dev", DOCUMENTS)
        self.assertNotIn("warning", self.said)
        names = [name.split(".")[:2] for name in tensors_of(low)]
        self.assertEqual({second for first, second in names if first != "head"}, {"0"})
        self.assert_merged_as_validated(low)
        further = self.train("further", self.settings, "--init", low)
        self.assertNotIn("warning", self.said)
        self.assertEqual(tensors_of(further).keys(), tensors_of(low).keys())
        self.assertNotIn("warning", self.spanlink("predict", further, DOCUMENTS, *CPU).stderr)

    def test_recovery_is_bit_for_bit(self):
        self.train("broken", {**self.settings, "training.max_steps": 3}, "--dev", DOCUMENTS)
        broken = self.train("broken", self.settings, "--dev", DOCUMENTS, "--recover")
        self.assertEqual(weights_of(broken), weights_of(self.model))


class Bundled(AdapterTest):
    def test_the_models_are_whole_small_and_as_their_configs_say(self):
        total = 0
        for name in ("en", "en-fast", "en-large", "en-fiction"):
            folder = ROOT / "models" / name
            for file, listed in json.loads((folder / "checksums.json").read_text()).items():
                content = (folder / file).read_bytes()
                self.assertEqual(
                    listed, {"bytes": len(content), "crc32": f"{zlib.crc32(content):08x}"}
                )
            total += sum(path.stat().st_size for path in folder.iterdir())
            saved = json.loads((folder / "config.json").read_text())
            config = json.loads((ROOT / "configs" / f"{name}.json").read_text())
            self.assertRegex(saved["base"], "@[0-9a-f]{40}$")
            for section in ("model", "prediction"):
                self.assertEqual({**saved[section], **config.get(section, {})}, saved[section])
        self.assertLessEqual(total, 26_000_000)

    def test_a_name_is_sought_here_and_then_with_the_program(self):
        program, work = self.scratch / "usr/bin/spanlink", self.scratch / "work"
        program.parent.mkdir(parents=True)
        shutil.copy(PROGRAM, program)
        (work / "en").mkdir(parents=True)
        (work / "en/config.json").write_text('{"greeting": "Hello"}')
        there = {"program": program, "cwd": work}
        missing = self.spanlink("predict", "en", DOCUMENTS, status=1, **there)
        self.assertIn("the bundled model en is not at", missing.stderr)

        shipped = self.train("shipped") / "best"
        shutil.copytree(shipped, self.scratch / "usr/share/spanlink/models/en")
        self.assertEqual(self.loss_of("en", **there), self.loss_of(shipped))
        planned = self.spanlink("plan", "en", "--words", 9, *CPU, program=program, cwd=self.scratch)
        self.assertIn("Memory for prediction", planned.stdout)
        (work / "en/config.json").unlink()
        own = self.train("work/en", {"training.seed": 2})
        self.assertEqual(self.loss_of("en", **there), self.loss_of(own))
        self.assertNotEqual(self.loss_of(own), self.loss_of(shipped))
