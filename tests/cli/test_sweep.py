"""scripts/sweep, on the tiny reference model."""

import csv
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
from unittest import mock
from xml.etree import ElementTree

from support import FIXTURES, PROGRAM, ROOT, ProgramTest, json_lines, of_a_script

SWEEP = ROOT / "scripts" / "sweep"
CASE = FIXTURES / "reference" / "coarse_to_fine"
CONFIG, DOCUMENTS, MODEL = (
    CASE / n for n in ("allennlp_config.json", "docs.jsonl", "model.tar.gz")
)
ON_CPU = ["--device", "cpu", "--threads", "1"]
SCORED = ["--dev", DOCUMENTS, "--model", MODEL]

# Stands in for the program: notes each call, and can disturb the training of one point.
SPY = """#!/bin/sh
echo "$*" >> "$CALLS"
if [ "$1" = train ]; then
    cp "$4" "$CALLS.train"
    [ "$5" = --dev ] && cp "$6" "$CALLS.dev"
    case "$*" in *"$VICTIM"*) eval "$MISHAP" ;; esac
fi
exec "$REAL" "$@"
"""


@of_a_script
class SweepTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.folder, self.calls = self.scratch / "sweep", self.scratch / "calls"
        (self.scratch / "spanlink").write_text(SPY)
        (self.scratch / "spanlink").chmod(0o755)

    def sweep(self, *arguments, config=CONFIG, train=DOCUMENTS, status=0, victim="", mishap=""):
        self.calls.write_text("")
        env = {"SPANLINK_BUILD": self.scratch, "REAL": PROGRAM, "CALLS": self.calls}
        env = {**{k: str(v) for k, v in env.items()}, "VICTIM": victim, "MISHAP": mishap}
        fixed = [SWEEP, config, "-s", self.folder, "--train", train, *ON_CPU]
        done = self.spanlink(*fixed, *arguments, status=status, env=env, program=sys.executable)
        self.assertNotIn("Traceback", done.stderr)
        return done

    def work(self):
        """How many trainings and evaluations the last sweep ran."""
        commands = [line.split()[0] for line in self.calls.read_text().splitlines()]
        return commands.count("train"), commands.count("evaluate")

    def rows(self, name="sweep"):
        with (self.folder / f"{name}.csv").open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    def column(self, key, name="sweep"):
        return [row[key] for row in self.rows(name)]

    def plot(self, name="sweep"):
        return ElementTree.parse(self.folder / f"{name}.svg").getroot()

    def plot_text(self, name="sweep"):
        return "\n".join(self.plot(name).itertext())

    def planned(self, *flags):
        done = self.spanlink("plan", CONFIG, "--train", DOCUMENTS, "--json", *flags)
        return json.loads(done.stdout)["peak_bytes"]

    def write_documents(self, name, documents):
        path = self.scratch / name
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))
        return path

    def test_a_precision_that_the_processor_lacks_fails_its_point(self):
        with mock.patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX2"):
            self.sweep("precision=fp32,bf16", "--plan-only", status=1)
        self.assertEqual(self.column("status", "plan"), ["fits", "failed"])
        self.assertIn("precision=bf16 needs AVX-512 BF16", self.column("note", "plan")[1])

    def test_measures_and_scores_each_point(self):
        done = self.sweep("model.spans_per_word=0.4,0.1", *SCORED, "memory.recompute=none,layers")
        rows = self.rows()
        self.assertEqual(self.column("model.spans_per_word"), ["0.4", "0.4", "0.1", "0.1"])
        self.assertEqual(self.column("memory.recompute"), ["none", "layers"] * 2)
        self.assertEqual(self.work(), (4, 2))
        for row in rows[1:3]:
            flags = ["--set", f"model.spans_per_word={row['model.spans_per_word']}"]
            output = self.spanlink("evaluate", MODEL, DOCUMENTS, "--json", *ON_CPU, *flags).stdout
            for key in ("mention_recall", "coref_f1"):
                self.assertAlmostEqual(float(row[key]), json.loads(output)[key], places=5)
            flags += [
                "--dev",
                DOCUMENTS,
                "--set",
                f"memory.recompute={row['memory.recompute']}",
            ]
            self.assertEqual(int(row["planned_bytes"]), self.planned(*ON_CPU, *flags))
            self.assertLess(int(row["measured_bytes"]), int(row["planned_bytes"]))
        best = max(rows[:2], key=lambda row: float(row["words_per_second"]))
        self.assertEqual([row for row in rows if row["best"] == "true"], [best])
        flags = f"--set model.spans_per_word=0.4 --set memory.recompute={best['memory.recompute']}"
        self.assertIn(flags, done.stdout)
        self.assertIn(f"Best, point {best['point']}:", self.plot_text())
        self.assertEqual(self.plot_text().count("Point 3:"), 2)  # once in each panel
        left = sorted(path.name for path in self.folder.iterdir())
        self.assertEqual(left, [".sweep-lock", "resume.json", "sweep.csv", "sweep.svg"])

    def test_the_peak_is_each_points_own(self):
        self.sweep("model.hidden_size=1500,8", "--set", "training.max_sentences=1")
        large, small = map(int, self.column("measured_bytes"))
        two_layers_with_gradients_and_moments = 2 * 1500 * 1500 * 4 * 4
        self.assertGreater(large - small, two_layers_with_gradients_and_moments)

    def test_measures_the_document_with_most_pieces_wherever_it_is(self):
        plain = {"doc_key": "most words", "sentences": [["the"] * 60], "clusters": []}
        dense = {"doc_key": "most pieces", "sentences": [["t.h.e."] * 40], "clusters": []}
        short = {"doc_key": "short", "sentences": [["the"] * 5], "clusters": []}
        data = self.write_documents("data.jsonl", [short, plain, dense, short])
        self.sweep("training.max_words=off,20", "--dev", data, train=data)
        self.assertEqual(self.column("document"), ["most pieces"] * 2)
        for part in ("train", "dev"):
            used = json_lines((self.scratch / f"calls.{part}").read_text())
            self.assertEqual({document["doc_key"] for document in used}, {"most pieces"})

    def test_times_several_steps_of_several_documents(self):
        self.sweep("training.documents_per_step=4")
        self.assertEqual(len(json_lines((self.scratch / "calls.train").read_text())), 16)

    def test_goes_on_past_a_point_that_does_not_fit(self):
        self.sweep("model.hidden_size=20000,8", "--budget", "2GiB")
        refused, measured = self.rows()
        self.assertEqual((refused["status"], refused["measured_bytes"]), ("does not fit", ""))
        self.assertGreater(int(refused["planned_bytes"]), 2 << 30)
        self.assertIn("These would fit", refused["note"])
        self.assertEqual((measured["status"], measured["best"]), ("fits", "true"))
        self.assertIn("Does not fit", self.plot_text())

    def test_exits_3_if_no_point_fits(self):
        done = self.sweep("model.hidden_size=2000,8", "--budget", "1MiB", status=3)
        self.assertIn("The nearest is point 2", done.stderr)
        self.assertEqual(self.column("status"), ["does not fit"] * 2)

    def test_plan_only_runs_no_model_and_can_plan_for_an_absent_card(self):
        card = ["--device", "cuda", "--budget", "4GiB"]
        done = self.sweep("model.hidden_size=8,20000", "--plan-only", *card, *SCORED)
        self.assertEqual(self.work(), (0, 0))
        self.assertEqual(self.column("status", "plan"), ["fits", "does not fit"])
        planned = self.planned(*card, "--dev", DOCUMENTS, "--set", "model.hidden_size=8")
        self.assertEqual(self.column("planned_bytes", "plan")[0], str(planned))
        self.assertIn("fit the budget: 1 of 2", done.stdout)
        self.assertIn("gradients", self.plot_text("plan"))
        self.assertFalse((self.folder / "sweep.csv").exists())

    def test_a_bundled_config_goes_by_its_name(self):
        encoder = [
            "--set",
            f"encoder.name={CASE / 'encoder'}",
            "--set",
            "encoder.segment_length=32",
        ]
        self.sweep("model.hidden_size=8,16", "--plan-only", *encoder, config="small")
        self.assertEqual(self.column("status", "plan"), ["fits", "fits"])

    def test_resumes_after_a_signal(self):
        grid = "model.max_antecedents=2,3,4"
        mishap = "kill -TERM $PPID; exec sleep 600"
        self.sweep(grid, victim="max_antecedents=3", mishap=mishap, status=-signal.SIGTERM)
        first, second, _ = self.rows()
        self.assertEqual(second["measured_bytes"], "")
        self.assertFalse((self.folder / ".sweep-scratch").exists())
        self.sweep(grid)
        self.assertEqual(self.work(), (2, 0))
        self.assertEqual(self.rows()[0]["words_per_second"], first["words_per_second"])

    def test_a_signal_during_a_childs_start_leaves_no_child(self):
        script = f"""
import os, signal, subprocess, sys
from pathlib import Path
from sweeping.program import Program
start, started = subprocess.Popen, []
def interrupted(*arguments, **options):
    started.append(start(*arguments, **options))
    os.kill(os.getpid(), signal.SIGINT)
    return started[0]
subprocess.Popen = interrupted
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    Program(Path("sleep"), Path({str(self.scratch)!r}), 0).run("20")
except KeyboardInterrupt:
    print(started[0].returncode)
"""
        done = self.spanlink("-c", script, program=sys.executable, cwd=SWEEP.parent)
        self.assertEqual(int(done.stdout), -signal.SIGKILL)

    def test_records_a_killed_point_and_tries_it_again(self):
        grid = "model.max_antecedents=2,3"
        self.sweep(grid, victim="max_antecedents=2", mishap="kill -KILL $$", status=1)
        self.assertEqual(self.column("status"), ["failed", "fits"])
        self.assertIn("signal 9", self.rows()[0]["note"])
        self.sweep(grid)
        self.assertEqual(self.work(), (1, 0))

    def test_measures_again_what_a_change_touches(self):
        case = shutil.copytree(CASE, self.scratch / "case", copy_function=shutil.copyfile)
        config, train, dev = case / CONFIG.name, case / "docs.conll", case / "docs.jsonl"
        run = self.scratch / "run"

        def train_model(seed):
            flags = ["--set", "training.max_steps=1", "--set", f"training.seed={seed}", "--force"]
            self.spanlink("train", config, "-s", run, *ON_CPU, *flags)

        def expect(work, changed, *more):
            flags = ["model.max_antecedents=3", "--dev", dev, "--model", run, *more]
            done = self.sweep(*flags, config=config, train=train)
            self.assertEqual(self.work(), work, changed)
            self.assertEqual(f"{changed} has changed" in done.stderr, bool(changed))

        train_model(1)
        expect((1, 1), "")
        os.utime(train, (0, 0))
        expect((0, 0), "")
        train_model(2)
        expect((0, 1), "model")
        config.write_text(config.read_text().replace("0.003", "0.004"))
        expect((1, 0), "config")
        train.write_text(train.read_text().replace("ferry", "berry"))
        expect((1, 0), "training data")
        dev.write_text(dev.read_text().replace("ferry", "berry"))
        expect((1, 1), "validation data")
        expect((1, 0), "", "--set", "training.optimizer=sgd")

    def test_says_what_a_trained_model_cannot_show(self):
        done = self.sweep("model.max_span_width=6,3", "training.optimizer=adamw,sgd", *SCORED)
        self.assertIn("training.optimizer acts only in training", done.stderr)
        self.assertEqual([bool(f1) for f1 in self.column("coref_f1")], [True, True, False, False])
        self.assertIn("already trained", self.rows()[2]["note"])
        self.assertTrue(all(self.column("words_per_second")))

    def test_text_stays_text(self):
        name = '=1+1,"<script>&\x1b[2J'
        document = {"doc_key": name, "sentences": [["the"] * 9], "clusters": []}
        data = self.write_documents("<b>&\x1b.jsonl", [document])
        grid = ["prediction.link_threshold=-1", f"encoder.name={CASE}/encoder,@<i>\x1b"]
        done = self.sweep(*grid, train=data, status=1)
        self.assertEqual(self.rows()[0]["document"], "'=1+1,\"<script>&\\x1b[2J")
        self.assertEqual(self.column("encoder.name")[1], "'@<i>\\x1b")
        self.assertEqual(self.column("prediction.link_threshold"), ["-1", "-1"])
        self.assertIn("<b>&\\x1b.jsonl", self.plot_text())
        self.assertIn("@<i>\\x1b", self.plot_text())
        self.assertNotIn("\x1b", done.stdout + done.stderr)

    def test_refuses_mistakes_before_measuring(self):
        good = "model.max_antecedents=2"
        for arguments, status, message in [
            (["model.span_per_word=0.1"], 2, "model.spans_per_word"),
            (["model.max_antecedents=2,many"], 2, "many"),
            (["model.max_antecedents"], 2, "KEY=A,B"),
            (["model.max_antecedents=2,2"], 2, "repeated"),
            ([good, "--set", good], 2, "twice"),
            (["training.epochs=1,2"], 2, "cannot be swept"),
            (["training.dev_data=a,b"], 2, "--dev"),
            ([good, "--budget", "14"], 2, "not a size"),
            ([good, "--model", MODEL], 2, "--dev"),
            ([good, "--dev", DOCUMENTS, "--model", CASE / "encoder"], 1, "not a spanlink model"),
            ([good, "--dev", "absent.jsonl"], 1, "absent.jsonl: no such file"),
            ([good, "--dev", "-"], 1, "give a file"),
            ([good, "--dev", CASE / "expected.json"], 1, "expected.json"),
        ]:
            with self.subTest(arguments):
                self.assertIn(message, self.sweep(*arguments, status=status).stderr)
                self.assertEqual(self.work(), (0, 0))

    def test_refuses_a_folder_in_use_or_damaged(self):
        self.folder.mkdir()
        with (self.folder / ".sweep-lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertIn("another sweep", self.sweep("precision=fp32", status=1).stderr)
        (self.folder / "resume.json").write_text("[")
        self.assertIn("remove it", self.sweep("precision=fp32", status=1).stderr)

    def test_runs_as_a_command_from_anywhere(self):
        usage = subprocess.check_output([SWEEP, "--help"], cwd=self.scratch, text=True)
        self.assertIn("--plan-only", usage)
