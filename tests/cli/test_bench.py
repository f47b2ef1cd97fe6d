"""scripts/bench, with made-up times, mock peers and a tiny model. Nothing depends on a clock."""

import json
import math
import os
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from support import BUILD, FIXTURES, PROGRAM, ROOT, ProgramTest, json_lines, of_a_script

sys.path.insert(0, str(ROOT / "scripts"))

from benchmarking import documents, environments, report, rows  # noqa: E402
from benchmarking.processes import Command, Worker  # noqa: E402
from benchmarking.timing import BenchError, Sample, Side, alternate  # noqa: E402

CASE = FIXTURES / "reference" / "coarse_to_fine"
CORES = sorted(os.sched_getaffinity(0))

# Stands in for a peer: notes each request, and answers with what it can see of itself.
MOCK_PEER = """
import json, os, sys
for request in sys.stdin:
    with open(sys.argv[1], "a") as log:
        log.write(request)
    if "crash" in request:
        sys.exit("it broke")
    held = b"x" * (64 << 20) if "big" in request else b""
    del held
    cores = sorted(os.sched_getaffinity(0))
    answer = {"seconds": 7, "cores": cores, "threads": os.environ["OMP_NUM_THREADS"]}
    print(json.dumps(answer), flush=True)
"""


def side(*seconds, name="side", stands_in=False, error="", **facts):
    return Side(name, None, stands_in, [Sample(s, 0, facts) for s in seconds], error)


def row_of(name, zen_3=True, f1=(), **sides):
    """The row, had its trial given these sides."""
    scores = iter(f1)
    sizes = {"train_words": 1000, "predict_words": 2000, "budget": "", "segments": 1}
    setting = SimpleNamespace(
        options=SimpleNamespace(model="en", data=Path(), **sizes),
        model="en",
        model_config={"encoder": {"segment_length": 512}},
        machine={"zen_3": zen_3},
        program=SimpleNamespace(report=lambda *_: {"coref_f1": next(scores)}),
        say=lambda _: None,
        trial=lambda _: sides,
    )
    return rows.ROWS[name](setting)


def verdicts(row):
    return [(round(f.value, 3), f.met) for f in row.figures if f.met is not None]


class TurnsTest(unittest.TestCase):
    def take_turns(self, rounds, failing=""):
        order = []

        def turn(name):
            order.append(name)
            if name == failing and order.count(name) == 2:
                raise BenchError("no room")
            return Sample(0, len(order))

        sides = [Side(name, lambda name=name: turn(name)) for name in "abc"]
        alternate(sides, rounds, lambda _: None)
        return "".join(order), sides

    def test_every_other_round_runs_backwards(self):
        order, sides = self.take_turns(3)
        self.assertEqual(order, "abccbaabc")
        self.assertEqual([s.peak_bytes for s in sides], [7, 8, 9])

    def test_a_side_that_fails_drops_out_and_has_no_figures(self):
        order, (a, b, _) = self.take_turns(3, failing="b")
        self.assertEqual(order, "abccbaac")
        self.assertEqual((len(a.samples), b.error), (3, "no room"))
        self.assertTrue(math.isnan(b.median))

    def test_median_and_spread(self):
        self.assertEqual((side(9, 4, 5).median, side(9, 4, 5).spread), (5, 1))


class TargetsTest(unittest.TestCase):
    def test_each_target_is_met_at_its_bound_and_missed_past_it(self):
        for name, varied, fixed, bound, past in (
            ("train", "peer", "ours", 3, 2.99),
            ("predict", "peer", "ours", 2.5, 2.49),
            ("encoder", "onnxruntime", "ours", 1, 0.99),
            ("text", "ours", "encoder", 1.15, 1.16),
            ("start", "ours", "peer", 0.1, 0.11),
            ("threads", "one", "two", 1.8, 1.79),
        ):
            for value, met in ((bound, True), (past, False)):
                with self.subTest(name, value=value):
                    row = row_of(name, **{varied: side(value), fixed: side(1)})
                    self.assertEqual((verdicts(row), row.passed), ([(value, met)], met))

    def test_a_ratio_is_of_medians(self):
        (figure,) = row_of("train", ours=side(1, 2, 4), peer=side(8, 4, 12)).figures
        self.assertEqual((figure.value, figure.by_round), (4, [8, 2, 3]))

    def test_int8_needs_both_speed_and_accuracy(self):
        row = row_of("int8", f1=(0.669, 0.675), ours=side(3), int8=side(2))
        self.assertEqual((verdicts(row), row.passed), ([(1.5, True), (0.6, False)], False))
        row = row_of("int8", f1=(0.671, 0.675), ours=side(2.9), int8=side(2))
        self.assertEqual(verdicts(row), [(1.45, False), (0.4, True)])

    def test_the_encoder_is_judged_against_the_faster_peer(self):
        row = row_of("encoder", ours=side(4), transformers=side(5), onnxruntime=side(3))
        self.assertEqual(verdicts(row), [(0.75, False)])

    def test_the_share_is_of_the_best_rate_and_by_the_standard_count(self):
        matrix = Side("matrix", None, samples=[Sample(1, 0, {"gflops": g}) for g in (200, 100)])
        row = row_of("rate", ours=side(20, multiply_adds=1e12), matrix=matrix)
        self.assertEqual(verdicts(row), [(round(2 * 2177 / 20 / 200, 3), True), (0.698, False)])
        values = {figure.name: figure.value for figure in row.figures}
        self.assertAlmostEqual(values["training: GFLOP/s by the plan's count"], 100)

    def test_a_stand_in_or_another_processor_is_reported_but_not_judged(self):
        for row in (
            row_of("train", ours=side(1), peer=side(2, stands_in=True)),
            row_of("start", ours=side(2), peer=side(1, stands_in=True)),
            row_of("train", zen_3=False, ours=side(1), peer=side(2)),
        ):
            self.assertEqual([(f.value, f.met) for f in row.figures], [(2, None)])
            self.assertTrue(row.notes)

    def test_a_failed_peer_meets_no_target(self):
        broken = side(name="ONNX Runtime", error="it broke")
        row = row_of("encoder", ours=side(1), transformers=side(5), onnxruntime=broken)
        self.assertRegex(
            report.row_text("", row), r"NOT MEASURED\n  FAILED: ONNX Runtime: it broke"
        )
        saved = json.loads(json.dumps(report.row_json("", row), allow_nan=False))
        self.assertEqual((saved["passed"], saved["figures"][0]["value"]), (False, None))


class DocumentsTest(unittest.TestCase):
    def test_cutting_shifts_mentions_and_leaves_no_empty_cluster(self):
        one = {"sentences": [["a", "b"], ["c"]], "clusters": [[[0, 0], [1, 1]], [[2, 2]]]}
        clusters = [[[0, 0], [1, 1]], [[2, 2]], [[3, 3]]]
        expected = {"sentences": [["a", "b"], ["c"], ["a"]], "clusters": clusters}
        self.assertEqual(documents.joined([one, one], 4), expected)
        self.assertEqual(list(map(documents.word_count, documents.first([one] * 3, 4))), [3, 1])

    def test_text(self):
        document = {"sentences": [["Ann", "'s", "cat", "did", "n't", ","], [".5", "'so", "."]]}
        self.assertEqual(documents.as_text(document), {"text": "Ann's cat didn't, .5 'so."})


class PeersTest(ProgramTest):
    def test_a_worker_is_pinned_warms_up_once_and_reports_its_failure(self):
        log = self.scratch / "requests"
        worker = Worker(Command([sys.executable, "-c", MOCK_PEER, log], CORES[-1:]), "warm")
        self.addCleanup(worker.close)
        small, big = worker.ask("small"), worker.ask("big")
        self.assertEqual((small.seconds, small.facts), (7, {"cores": CORES[-1:], "threads": "1"}))
        self.assertGreater(big.peak_bytes - small.peak_bytes, 60 << 20)
        with self.assertRaisesRegex(BenchError, r"it broke\n\(exit status 1\)"):
            worker.ask("crash")
        worker.ask("again")
        self.assertEqual(log.read_text(), "warm\nsmall\nbig\ncrash\nwarm\nagain\n")

    def test_an_environment_is_installed_again_only_when_its_pins_change(self):
        def run(*words):
            if "venv" in words:
                (words[-1] / "bin").mkdir(parents=True, exist_ok=True)
                (words[-1] / "bin" / "python").touch()

        def installs():
            with mock.patch.object(environments, "run", side_effect=run) as ran:
                environments.Environments(self.scratch, None, lambda _: None).python("plain")
            return [call.args[-1] for call in ran.call_args_list if "install" in call.args]

        self.assertEqual(installs(), [environments.UV, environments.TORCH])
        self.assertEqual(installs(), [])
        with mock.patch.dict(environments.PACKAGES, plain=["torch==1"]):
            self.assertEqual(installs(), ["torch==1"])


@of_a_script
class CommandTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.data, self.config = self.scratch / "data", self.scratch / "config.json"
        for name in ("litbank/train.jsonl", "litbank/dev.jsonl", "ontogum/dev.jsonl"):
            (self.data / name).parent.mkdir(parents=True, exist_ok=True)
            (self.data / name).write_bytes((CASE / "docs.jsonl").read_bytes())
        encoder = {"name": str(CASE / "encoder"), "segment_length": 32}
        model = {"hidden_size": 8, "max_span_width": 3}
        self.config.write_text(json.dumps({"encoder": encoder, "model": model}))
        job = [self.config, "--train", CASE / "docs.jsonl", "--set=training.max_steps=1"]
        self.spanlink("train", *job, "-s", self.scratch / "run", "--device=cpu")
        self.model = self.scratch / "run" / "best"
        self.build = self.scratch / "build"
        (self.build / "tools").mkdir(parents=True)
        for name in ("pieces", "locate_encoder"):
            (self.build / "tools" / name).symlink_to(BUILD / "tools" / name)
        self.script(self.build / "tools" / "matrix_rate", "echo 50")
        self.stand_for_int8("precision=fp32")

    def script(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/bash\n{text}\n")
        path.chmod(0o755)

    def stand_for_int8(self, setting):
        for real in (PROGRAM, BUILD / "tools" / "timed_passes"):
            text = f'exec "{real}" "${{@/precision=int8/{setting}}}"'
            self.script(self.build / real.relative_to(BUILD), text)

    def bench(self, *flags, status=1):
        """A tiny model is far from the matrix library's rate, so any run with that row misses."""
        saved = self.scratch / "results.json"
        sizes = ["--train-words=40", "--predict-words=50", "--segments=2", "--rounds=2"]
        inputs = [self.data, CASE / "encoder", "--config", self.config, "--model", self.model]
        fixed = [*inputs, *sizes, "--cache", self.scratch / "cache", "--json", saved]
        threads = f"--threads={min(len(CORES), 2)}"
        self.done = self.spanlink(
            ROOT / "scripts" / "bench",
            *(*fixed, threads, *flags),
            status=status,
            env={"SPANLINK_BUILD": str(self.build)},
            program=sys.executable,
        )
        self.assertNotIn("Traceback", self.done.stderr)
        self.results = json.loads(saved.read_text()) if saved.exists() else {"rows": []}
        return {row["name"]: row for row in self.results["rows"]}

    def test_every_row_runs_the_work_that_it_names(self):
        self.script(self.build / "tools" / "matrix_rate", "echo 1e30")
        found = self.bench("--no-peers")
        self.assertEqual(list(found), list(rows.ROWS))
        for name, row in found.items():
            if name != "threads" or len(CORES) > 1:
                self.assertEqual(row["errors"], [], name)
            for measured in row["sides"]:
                self.assertEqual(len(measured["seconds"]), 2)
                self.assertGreater(measured["peak_bytes"], 0)
        facts = {name: [s["facts"] for s in row["sides"]] for name, row in found.items()}
        self.assertEqual(facts["predict"][0]["words"], 50)
        self.assertEqual(facts["encoder"][0]["pieces"], 2 * 32)
        self.assertEqual(facts["text"][0]["words"], facts["text"][1]["words"])
        document = documents.joined(json_lines((CASE / "docs.jsonl").read_text()), 50)
        plan = ["plan", self.model, "--train", "-", "--json", "--device=cpu"]
        planned = json.loads(self.spanlink(*plan, stdin=json.dumps(document)).stdout)
        self.assertEqual(facts["predict"][0]["multiply_adds"], planned["multiply_adds"])
        self.assertEqual(found["int8"]["figures"][-1]["value"], 0)
        self.assertIn("at least 0.8: MISSED", self.done.stdout)

    def test_a_failing_row_leaves_the_others(self):
        self.stand_for_int8("precision=nonsense")
        found = self.bench("--no-peers", "--only", "train", "text", "int8", "--train-words=9999")
        self.assertIn("fewer than 9,999 words", found["train"]["errors"][0])
        self.assertEqual(found["text"]["errors"], [])
        self.assertIn("nonsense", found["int8"]["errors"][0])

    def test_plain_pytorch_stands_in_for_a_peer_that_cannot_be_installed(self):
        plain = self.scratch / "cache" / "plain"
        self.script(
            plain / "bin" / "python", """while read -r; do echo '{"seconds": 0.01}'; done"""
        )
        environments.mark_complete(plain, environments.PACKAGES["plain"])
        found = self.bench("--only", "train", "predict", "--python39", plain / "none", status=0)
        self.assertEqual(self.done.stderr.count("allennlp cannot be installed"), 1)
        self.assertIn("allennlp", self.results["not_installed"])
        names = [row["sides"][1]["name"] for row in found.values()]
        self.assertEqual(names, ["plain PyTorch, in place of AllenNLP"] * 2)

    def test_bad_options(self):
        self.bench("--rounds=0", status=2)
        self.bench("--threads=9999", status=2)
        self.assertIn("processors are available", self.done.stderr)
