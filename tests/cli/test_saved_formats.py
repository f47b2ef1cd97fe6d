"""What earlier releases saved still opens, and what later ones save is refused as such."""

import json
import shutil

import saved_runs
from models import CPU, DOCUMENTS, ModelTest, sets, state_of, steps_of, weights_of
from saved_runs import CONFIG, DATA, RELEASES, RUNS, STOP, results_of


def read_json(path):
    return json.loads(path.read_text())


def keys_of(saved):
    return {
        key: sorted(value) if isinstance(value, dict) else None
        for key, value in {**saved, **saved.get("config", {})}.items()
    }


class SavedRunTest(ModelTest):
    def setUp(self):
        super().setUp()
        hub, self.hub_variables = saved_runs.start_hub()
        self.addCleanup(hub.stop)

    def environment(self, extra=None):
        return super().environment({**self.hub_variables, **(extra or {})})

    def copy(self, saved, name="run"):
        return shutil.copytree(saved, self.scratch / name)

    def recover(self, run, config, *flags, **options):
        arguments = ("train", config, "-s", run, "--recover", *DATA, *CPU, *flags)
        self.said = self.spanlink(*arguments, **options).stderr

    def assert_close(self, found, wanted):
        self.assertAlmostEqual(found, wanted, delta=2e-5 + 2e-5 * wanted)

    def assert_went_on(self, run, saved):
        wanted = read_json(saved / "expected.json")["losses"]
        self.assertIn(f"Going on after step {STOP}", self.said)
        self.assertEqual([s["step"] - STOP - 1 for s in steps_of(run)], list(range(len(wanted))))
        for step, loss in zip(steps_of(run), wanted):
            self.assert_close(step["loss"], loss)


class Releases(SavedRunTest):
    def each_run(self):
        found = sorted(RELEASES.glob("*/*"))
        self.assertGreaterEqual(len(found), len(RUNS))
        return found

    def test_models_and_checkpoints_predict_as_they_did(self):
        for saved in self.each_run():
            for name in ("best", "last"):
                with self.subTest(run=saved, model=name):
                    found = results_of(self.spanlink, saved / name)
                    wanted = read_json(saved / "expected.json")[name]
                    self.assertEqual(found["clusters"], wanted["clusters"])
                    self.assert_close(found["loss"], wanted["loss"])

    def test_runs_go_on_from_the_middle_of_an_epoch(self):
        for number, saved in enumerate(self.each_run()):
            with self.subTest(run=saved):
                run = self.copy(saved, str(number))
                self.recover(run, CONFIG, *sets(RUNS[saved.name]))
                self.assert_went_on(run, saved)
                if saved.parent.name == "1.0.0":  # whose steps round otherwise
                    self.assertIn("version of spanlink, so the run agrees", self.said)
                # So that the release that began the run can still open it.
                for name in ("config.json", "state.json"):
                    old, new = (read_json(each / "last" / name) for each in (saved, run))
                    self.assertEqual(new["format_version"], old["format_version"])
                    self.assertEqual(keys_of(new), keys_of(old))

    def test_models_start_new_runs(self):
        for number, saved in enumerate(self.each_run()):
            with self.subTest(run=saved):
                still = {"training.learning_rate": 0, "training.encoder_learning_rate": 0}
                settings = sets({**RUNS[saved.name], **still, "training.max_steps": 1})
                run = self.scratch / str(number)
                self.spanlink("train", CONFIG, "-s", run, "--init", saved, *DATA, *CPU, *settings)
                self.assertEqual(weights_of(run, "best"), weights_of(saved, "best"))


class RecordedSettings(SavedRunTest):
    """A later release has another bundled config than the one that the run began with."""

    SAVED = RELEASES / "1.0.0" / "adapters-on-a-base"

    def setUp(self):
        super().setUp()
        self.folder = self.copy(self.SAVED)
        self.later = {"encoder": {"name": "owner/other", "layers": 1}, "training": {"epochs": 9}}
        self.bundled = self.scratch / "prefix/share/spanlink/configs/en.json"
        self.bundled.parent.mkdir(parents=True)
        self.bundled.write_text(json.dumps(self.later))
        self.hub_variables["SPANLINK_PREFIX"] = str(self.scratch / "prefix")

    def test_the_run_keeps_its_own_and_says_so(self):
        for number, config in enumerate(("en", self.bundled)):
            run = self.copy(self.SAVED, str(number))
            self.recover(run, config)
            self.assert_went_on(run, self.SAVED)
            self.assertIn("training.epochs=3, not 9", self.said)
            self.assertIn('encoder.layers="all", not 1', self.said)
            self.assertEqual(state_of(run)["config"]["training"]["epochs"], 3)

    def test_when_to_stop_and_memory_are_still_the_commands(self):
        self.recover(self.folder, "en", *sets({"training.max_steps": 9, "memory.pair_tile": 5}))
        self.assertEqual(state_of(self.folder)["step"], 9)
        self.assertIn("memory.pair_tile=5", self.said)

    def test_a_change_that_the_user_states_is_refused(self):
        own = self.scratch / "en.json"
        own.write_text('{"training": {"epochs": 9}}')
        for flags in (
            (own,),
            ("en", "--set", "training.epochs=9"),
            ("en", "-o", '{"training.epochs": 9}'),
            ("en", "-o", "{training: {epochs: 9}}", "--dry-run"),
        ):
            self.recover(self.folder, *flags, status=1)
            self.assertIn("training.epochs was 3 and cannot become 9", self.said)

    def test_another_bundled_config_is_refused(self):
        tiny = {**read_json(CONFIG), "encoder": {"name": "owner/model", "segment_length": 32}}
        self.bundled.write_text(json.dumps(tiny))
        other = self.bundled.with_name("small.json")
        other.write_text(json.dumps({**tiny, "training": {"epochs": 9}}))
        own = shutil.copy(self.bundled, self.scratch / "own.json")
        for name, config in (("from-bundled", "en"), ("from-own", own)):
            self.recover(self.scratch / name, config, "--set", "training.max_steps=1")
            self.recover(self.scratch / name, "small", status=1)
            self.assertIn("training.epochs was 3 and cannot become 9", self.said)
        shutil.copy(other, self.bundled)
        for step in (2, 3):
            self.recover(self.scratch / "from-bundled", "en", "--set", f"training.max_steps={step}")
            self.assertIn("training.epochs=3, not 9", self.said)

    def test_a_key_that_the_users_config_leaves_out_is_the_recorded_one(self):
        own = self.scratch / "own.json"
        own.write_text('{"training": {"epochs": 3}}')
        self.recover(self.folder, own)
        self.assert_went_on(self.folder, self.SAVED)


class Versions(ModelTest):
    def versions_of(self, run):
        files = ("best/config.json", "last/config.json", "last/state.json")
        return [read_json(run / name)["format_version"] for name in files]

    def test_a_run_is_saved_in_the_lowest_version_that_holds_it(self):
        plain = self.train("plain", {"training.max_steps": 1, "encoder.layers": "all"})
        self.assertEqual(self.versions_of(plain), [1, 1, 1])
        self.assertNotIn("layers", read_json(plain / "best/config.json")["encoder"])
        low = self.train("low", {"training.max_steps": 1, "encoder.layers": 1})
        self.assertEqual(self.versions_of(low), [2, 2, 2])
        self.assertEqual(read_json(low / "best/config.json")["encoder"]["layers"], 1)

    def test_a_later_version_is_refused_as_such_and_left_alone(self):
        for name in ("config.json", "state.json"):
            run = self.train(name, {"training.max_steps": 1})
            path = run / "last" / name
            path.write_text(json.dumps({**read_json(path), "format_version": 99, "new": {"a": 1}}))
            (run / "last" / "checksums.json").write_text('{"scheme": "another"}')
            files = {each: each.read_bytes() for each in run.rglob("*.*") if each.is_file()}
            commands = [self.train_arguments(name, {}, "-r", *more) for more in ((), ["--dry-run"])]
            if name == "config.json":
                commands.append(("predict", run / "last", DOCUMENTS))
                commands.append(self.train_arguments("new", {}, "--init", run / "last"))
            for command in commands:
                said = self.spanlink(*command, status=1).stderr
                self.assertIn(f"{name}: format_version is 99, so a newer spanlink saved it", said)
            self.assertEqual({each: each.read_bytes() for each in files}, files)
