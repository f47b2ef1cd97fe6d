"""A model as its own CONFIG, and as a tarball or a name on the hub."""

import json
import shutil
import tarfile

from mock_hub import Server
from models import ARCHIVE, CONFIG, CPU, DOCUMENTS, ModelTest, state_of, steps_of
from support import ROOT


class OwnConfig(ModelTest):
    def test_a_model_or_a_run_is_fine_tuned_with_its_own_settings(self):
        first = self.train("first", {"training.max_steps": 2, "training.learning_rate": 0.01})
        once = ("--set=training.max_steps=1", "--train", DOCUMENTS, *CPU)
        expected = steps_of(self.train("init", {}, *once[:3], "--init", first))[0]["loss"]
        for name, config in (("run", first), ("json", first / "best/config.json")):
            done = self.spanlink(
                "train",
                config,
                "-s",
                self.scratch / name,
                *once,
                "-o",
                '{"training.shuffle": false}',
            )
            self.assertIn("Starting from the weights of", done.stderr)
            self.assertEqual(steps_of(self.scratch / name)[0]["loss"], expected)
        rate = state_of(self.scratch / "run")["config"]["training"]["learning_rate"]
        self.assertEqual(rate, 0.01)
        self.assertIn("has no training settings", done.stderr)
        self.spanlink("train", ARCHIVE, "-s", self.scratch / "archive", *once)

    def test_other_training_data_drops_the_runs_validation_data_but_not_the_users(self):
        first = self.train("first", {"training.max_steps": 1}, "--dev", DOCUMENTS)
        other = shutil.copy(DOCUMENTS, self.scratch / "other.jsonl")
        for name, dev in (("none", ""), ("set", str(other))):
            flags = [f"--set=training.dev_data={dev}"] if dev else []
            run = self.scratch / name
            once = ("--set=training.max_steps=1", "--train", other, *CPU)
            self.spanlink("train", first, "-s", run, *once, *flags)
            self.assertEqual(state_of(run)["config"]["training"].get("dev_data", ""), dev)

    def test_a_bundled_models_name_alone_says_that_it_starts_from_scratch(self):
        (self.scratch / "share").mkdir()
        (self.scratch / "share/spanlink").symlink_to(ROOT)
        env = {"SPANLINK_PREFIX": str(self.scratch)}
        encoder = f"--set=encoder.name={CONFIG.parent / 'encoder'}"
        flags = ("--train", DOCUMENTS, encoder, "--set=encoder.frozen_layers=0", "--dry-run")
        flags += ("--set=encoder.segment_length=16", "-s", self.scratch / "run", *CPU)
        self.assertIn("add --init en.", self.spanlink("train", "en", *flags, env=env).stderr)
        self.assertNotIn("scratch", self.spanlink("train", "small", *flags, env=env).stderr)

    def test_plan_takes_overrides(self):
        flags = ("--words=50", "--json", "-o", '{"model.max_span_width": 3}')
        plan = json.loads(self.spanlink("plan", ROOT / "samples/config.json", *flags, *CPU).stdout)
        self.assertEqual(plan["candidates_per_word"], 3)
        self.assertIn("--set", self.spanlink("plan", ARCHIVE, *flags, status=2).stderr)


class Sharing(ModelTest):
    def setUp(self):
        super().setUp()
        self.run_folder = self.train("run", {"training.max_steps": 1})
        self.expected = self.scores(self.run_folder)

    def scores(self, model, status=0, **options):
        done = self.spanlink("evaluate", model, DOCUMENTS, "--json", *CPU, status=status, **options)
        return done.stderr if status else json.loads(done.stdout)

    def pack(self, mode="w:gz", **folders):
        with tarfile.open(self.scratch / "model.tgz", mode) as tar:
            for name, folder in folders.items():
                tar.add(folder, name)
        return self.scratch / "model.tgz"

    def test_a_tarball_of_a_model_or_a_run_leaves_nothing_behind(self):
        temporary = self.scratch / "tmp"
        temporary.mkdir()
        best, env = self.run_folder / "best", {"TMPDIR": str(temporary)}
        for mode, folders in (
            ("w:gz", {".": best}),
            ("w", {"a/b": best}),
            ("w:gz", {"r": self.run_folder}),
        ):
            self.assertEqual(self.scores(self.pack(mode, **folders), env=env), self.expected)
        self.assertIn("several models", self.scores(self.pack(a=best, b=best), 1, env=env))
        (best / "model.safetensors").write_bytes(b"damaged")
        self.assertIn("model.safetensors", self.scores(self.pack(a=best), 1, env=env))
        self.assertEqual(list(temporary.iterdir()), [])

    def test_a_name_on_the_hub_is_downloaded_once(self):
        hub = Server(
            {path.name: path.read_bytes() for path in (self.run_folder / "best").iterdir()}
        )
        self.addCleanup(hub.stop)
        env = {"HF_HUB_OFFLINE": "", "HF_ENDPOINT": hub.url, "no_proxy": "*"}
        self.assertEqual(self.scores("owner/model", env=env), self.expected)
        hub.requests.clear()
        self.assertEqual(self.scores("owner/model", env=env), self.expected)
        self.assertIn("no such model", self.scores("models/mine", 1, env=env, cwd=ROOT))
        self.assertEqual(hub.requests, [])
        self.assertIn('model "owner/other" is not a folder', self.scores("owner/other", 1, env=env))
