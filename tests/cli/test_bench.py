"""scripts/bench, with made-up times, mock peers and a tiny model. Nothing depends on a clock."""

import json
import math
import os
import sys
import unittest
from types import SimpleNamespace
from unittest import mock

from support import BUILD, FIXTURES, PROGRAM, ROOT, ProgramTest, json_lines, of_a_script

sys.path.insert(0, str(ROOT / "scripts"))

from benchmarking import documents, environments, machine, products, report, rows  # noqa: E402
from benchmarking.processes import Command, Worker  # noqa: E402
from benchmarking.timing import BenchError, Sample, Side, alternate, or_failed  # noqa: E402

CASE = FIXTURES / "reference" / "coarse_to_fine"
ONCE = ("budgets", "short_run")
CORES = sorted(os.sched_getaffinity(0))

# Stands in for a peer: notes each request, and answers with what it can see of itself.
MOCK_PEER = """
import json, os, sys
for request in sys.stdin:
    with open(sys.argv[1], "a") as log:
        log.write(request)
    if "crash" in request:
        sys.exit("it broke")
    if "hang" in request:
        sys.stdin.read()
    held = b"x" * (64 << 20) if "big" in request else b""
    del held
    cores = sorted(os.sched_getaffinity(0))
    answer = {"seconds": 7, "cores": cores, "threads": os.environ["OMP_NUM_THREADS"]}
    print(json.dumps(answer), flush=True)
"""


def side(*seconds, name="side", stands_in=False, error="", peak=0, **facts):
    return Side(name, None, stands_in, [Sample(s, peak, facts) for s in seconds], error)


def row_of(name, zen_3=True, instructions=("avx_vnni", "avx512_bf16"), **sides):
    """The row, had its trials given these sides."""
    sizes = {"train_words": 1000, "predict_words": 2000, "run_words": 9, "segments": 1}
    about = {"zen_3": zen_3, "instructions": instructions}
    setting = SimpleNamespace(
        options=SimpleNamespace(
            budget="", run_from="", allennlp_rounds=1, large_step_rounds=2, **sizes
        ),
        label="en",
        model_config={"encoder": {"segment_length": 512}},
        machine=about,
        lacks=lambda feature: machine.lacks(about, feature),
        trial=lambda *_, **__: sides,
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

    def test_a_side_that_cannot_be_set_up_only_fails_itself(self):
        self.assertEqual(or_failed("peer", lambda: {}["folder"]).error, "KeyError('folder')")

    def test_median_and_spread(self):
        self.assertEqual((side(9, 4, 5).median, side(9, 4, 5).spread), (5, 1))


class TargetsTest(unittest.TestCase):
    def test_each_target_is_met_at_its_bound_and_missed_past_it(self):
        for name, varied, fixed, bound, past in (
            ("train", "peer", "fp32", 3, 2.99),
            ("predict", "peer", "fp32", 2.5, 2.49),
            ("encoder", "onnxruntime", "fp32", 1, 0.99),
            ("encoder_int8", "onnxruntime_int8", "int8", 1, 0.99),
            ("text", "fp32", "encoder", 1.15, 1.16),
            ("step", "fp32", "bf16", 1.6, 1.59),
            ("start", "ours", "peer", 0.1, 0.11),
            ("threads", "one", "two", 1.8, 1.79),
        ):
            for value, met in ((bound, True), (past, False)):
                with self.subTest(name, value=value):
                    row = row_of(name, **{varied: side(value), fixed: side(1)})
                    self.assertEqual((verdicts(row), row.passed), ([(value, met)], met))

    def test_a_ratio_is_of_medians(self):
        (figure,) = row_of("step", bf16=side(1, 2, 4), fp32=side(8, 4, 12)).figures
        self.assertEqual((figure.value, figure.by_round), (4, [8, 2, 3]))

    def test_int8_needs_both_speed_and_accuracy(self):
        row = row_of("int8", fp32=side(6, f1=67.5), int8=side(2, f1=66.9))
        self.assertEqual((verdicts(row), row.passed), ([(3, True), (0.6, False)], False))
        row = row_of("int8", fp32=side(5.9, f1=67.5), int8=side(2, f1=67.1))
        self.assertEqual(verdicts(row), [(2.95, False), (0.4, True)])

    def test_a_short_run_may_differ_by_half_a_point_either_way(self):
        for f1, expected in ((70.5, (0.5, True)), (70.6, (0.6, False)), (69.4, (0.6, False))):
            sides = {"before": side(1, f1=40), "fp32": side(1, f1=70), "bf16": side(1, f1=f1)}
            row = row_of("short_run", **sides)
            self.assertEqual(verdicts(row), [expected])
        self.assertEqual(
            row.table[0][1:], ("69.40", "fp32: 70.00; before the run: 40.00", "0.60 lower")
        )

    def test_a_peak_may_reach_its_budget_but_not_pass_it(self):
        sizes = {"budget_bytes": 100 << 20, "planned_bytes": 99 << 20}
        row = row_of("budgets", **{str(m): side(1, peak=m << 20, **sizes) for m in (100, 101)})
        self.assertEqual(verdicts(row), [(1, True), (1.01, False)])
        self.assertEqual(
            row.table[1][1:], ("101 MiB", "planned: 99 MiB; budget: 100 MiB", "101% of the budget")
        )

    def test_what_the_processor_lacks_is_not_measured_and_no_failure(self):
        for name in ("bf16", "step", "large_step", "short_run", "budgets"):
            row = row_of(name, instructions=["avx2"])
            why = "the processor has neither avx512_bf16 nor amx_bf16"
            self.assertEqual((row.passed, row.table[-1][1:3]), (True, ("not measured", why)), name)
        row = row_of("int8", instructions=["avx2"], fp32=side(3, f1=1), int8=side(2, f1=1))
        self.assertEqual(verdicts(row), [(1.5, True), (0, True)])
        self.assertIn("neither avx_vnni nor avx512_vnni", row.table[-1].against)

    def test_the_table_has_the_figures_without_their_targets(self):
        slow = row_of("step", bf16=side(2, 4, peak=3 << 30), fp32=side(3, 3, name="fp32"))
        lines = report.table_text([report.row_json("", slow)]).splitlines()
        self.assertEqual(lines[0], "| Work | spanlink | Against | Ratio |")
        cells = "3.00 s, 3.00 GiB | fp32: 3.00 s, 0 MiB | 1.00 times as fast (0.75 to 1.50)"
        work = "en's config, a training step on 700 words, in bf16"
        self.assertEqual((slow.passed, lines[2:]), (False, [f"| {work} | {cells} |"]))

    def test_the_encoder_is_judged_against_the_faster_peer(self):
        row = row_of("encoder", fp32=side(4), transformers=side(5), onnxruntime=side(3))
        self.assertEqual(verdicts(row), [(0.75, False)])

    def test_the_share_is_of_the_median_rate_and_by_the_plans_count(self):
        matrix = side(5, 10, 20, multiply_adds=1e12)
        for planned, expected in ((1.7e12, (0.85, True)), (1.5e12, (0.75, False))):
            row = row_of("rate", fp32=side(20, 20, 20, multiply_adds=planned), matrix=matrix)
            self.assertEqual(verdicts(row), [expected] * 2)
        self.assertEqual([round(figure.value) for figure in row.figures[:2]], [150, 200])

    def test_a_stand_in_or_another_processor_is_reported_but_not_judged(self):
        for row in (
            row_of("train", fp32=side(1), peer=side(2, stands_in=True)),
            row_of("start", ours=side(2), peer=side(1, stands_in=True)),
            row_of("train", zen_3=False, fp32=side(1), peer=side(2)),
        ):
            self.assertEqual([(f.value, f.met) for f in row.figures], [(2, None)])
            self.assertTrue(row.notes)

    def test_a_failed_peer_meets_no_target(self):
        broken = side(name="ONNX Runtime", error="it broke")
        row = row_of("encoder", fp32=side(1), transformers=side(5), onnxruntime=broken)
        self.assertRegex(
            report.row_text("", row), r"NOT MEASURED\n  FAILED: ONNX Runtime: it broke"
        )
        saved = json.loads(json.dumps(report.row_json("", row), allow_nan=False))
        self.assertEqual((saved["passed"], saved["figures"][0]["value"]), (False, None))


class ProductsTest(ProgramTest):
    def test_a_models_products(self):
        shape = {"hidden_size": 4, "intermediate_size": 16, "num_hidden_layers": 3}
        head = {"hidden_size": 7, "hidden_layers": 2, "inference_order": 2, "feature_size": 1}
        head.update(max_span_width=2, spans_per_word=0.5, max_antecedents=2)
        document = {"sentences": [["a"] * 5, ["b"] * 3]}  # 9 + 5 candidates, 0 + 1 + 2 + 2 pairs
        forward = products.of_model(shape, head, document, 4096, training=False)
        encoder = [(2048, 12, 4, 6), (2048, 4, 4, 6), (2048, 16, 4, 6), (2048, 4, 16, 6)]
        scorers = [(14, 7, 7, 1), (5, 7, 13, 2), (5, 7, 7, 2)]
        self.assertEqual(forward, [("NT", *sizes) for sizes in encoder + scorers])
        both = products.of_model(shape, head, document, 4096, training=True)
        self.assertEqual(both[-5:-3], [("NN", 5, 13, 7, 2), ("TN", 7, 13, 5, 2)])

    def test_the_tool_takes_each_form_and_refuses_the_rest(self):
        tool = BUILD / "tools" / "matrix_rate"
        done = self.spanlink("NT,3,5,7,2", "NN,3,5,7,1", "TN,3,5,7,1", program=tool)
        self.assertRegex(done.stdout, r"^\d+\.\d+\n$")
        for bad in ("NT,3,5,7", "XT,3,5,7,1", "NT,3,0,7,1", "NT,3,5,7,1,", ""):
            self.assertIn("Usage", self.spanlink(bad, program=tool, status=2).stderr)


class DocumentsTest(unittest.TestCase):
    def test_cutting_shifts_mentions_and_leaves_no_empty_cluster(self):
        one = {"sentences": [["a", "b"], ["c"]], "clusters": [[[0, 0], [1, 1]], [[2, 2]]]}
        clusters = [[[0, 0], [1, 1]], [[2, 2]], [[3, 3]]]
        expected = {"sentences": [["a", "b"], ["c"], ["a"]], "clusters": clusters}
        self.assertEqual(documents.joined([one, one], 4), expected)
        self.assertEqual(list(map(documents.word_count, documents.first([one] * 3, 4))), [3, 1])

    def test_a_sample_is_spread_over_the_corpus(self):
        corpus = [{"sentences": [[number] * 10]} for number in range(10)]
        self.assertEqual(documents.sampled(corpus, 25), corpus[0:9:4])
        self.assertEqual(documents.sampled(corpus, 1000), corpus)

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

    def test_a_peer_that_never_answers_is_ended(self):
        words = [sys.executable, "-c", MOCK_PEER, self.scratch / "requests"]
        worker = Worker(Command(words, CORES, limit=0.1), "hang")
        with self.assertRaisesRegex(BenchError, "no answer in 0.1 s"):
            worker.ask("small")
        self.assertIsNone(worker.child)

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
        for name in (f"{c}/{s}.jsonl" for c in ("litbank", "ontogum") for s in ("train", "dev")):
            (self.data / name).parent.mkdir(parents=True, exist_ok=True)
            (self.data / name).write_bytes((CASE / "docs.jsonl").read_bytes())
        encoder = {"name": str(CASE / "encoder"), "segment_length": 32}
        model = {"hidden_size": 8, "max_span_width": 3, "mention_loss": 1, "hidden_layers": 2}
        model.update(feature_size=4, spans_per_word=0.4, max_antecedents=5, inference_order=2)
        self.config.write_text(json.dumps({"encoder": encoder, "model": model}))
        job = [self.config, "--train", CASE / "docs.jsonl", "--set=training.max_steps=1"]
        self.spanlink("train", *job, "-s", self.scratch / "run", "--device=cpu")
        self.model = self.scratch / "run" / "best"
        self.build = self.scratch / "build"
        (self.build / "tools").mkdir(parents=True)
        for name in ("pieces", "locate_encoder", "matrix_rate"):
            (self.build / "tools" / name).symlink_to(BUILD / "tools" / name)
        self.stand_for_int8("precision=fp32")

    def script(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/bash\n{text}\n")
        path.chmod(0o755)

    def stand_for_int8(self, setting):
        for real in (PROGRAM, BUILD / "tools" / "timed_passes"):
            text = f'set -- "${{@/precision=int8/{setting}}}"; exec "{real}" "${{@/=bf16/=fp32}}"'
            self.script(self.build / real.relative_to(BUILD), text)

    def bench(self, *flags, status=1):
        """int8 and bf16 are float32 here. The status is 1 if a target is missed or a row fails."""
        saved = self.scratch / "results.json"
        sizes = ["--train-words=40", "--predict-words=50", "--segments=2", "--rounds=2"]
        inputs = [self.data, CASE / "encoder", "--config", self.config, "--model", self.model]
        inputs += ["--model-config", self.config, "--run-from", self.model]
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
        (self.build / "tools" / "matrix_rate").unlink()
        self.script(self.build / "tools" / "matrix_rate", "echo 1e-30")
        found = self.bench("--no-peers")
        self.assertEqual(list(found), list(rows.ROWS))
        for name, row in found.items():
            if name != "threads" or len(CORES) > 1:
                self.assertEqual(row["errors"], [], name)
            for measured in row["sides"]:
                self.assertEqual(len(measured["seconds"]), 1 if name in ONCE else 2)
                self.assertEqual(measured["peak_bytes"] > 0, "oneDNN" not in measured["name"])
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
        self.assertEqual({figure["met"] for figure in found["budgets"]["figures"]}, {True})
        if "avx512_bf16" in self.results["machine"]["instructions"]:
            before, exact, rounded = facts["short_run"]
            self.assertEqual(exact, rounded)
            self.assertNotEqual(exact["loss"], before["loss"])
        table = self.done.stdout[self.done.stdout.index("| Work |") :]
        self.assertEqual(table.strip(), report.table_text(self.results["rows"]).strip())
        self.assertNotRegex(table, "(?i)target|missed")

    @unittest.skipUnless((BUILD / "emulator").is_dir(), "the emulator is not built")
    def test_the_emulators_counts(self):
        (self.build / "emulator").symlink_to(BUILD / "emulator")
        [row] = self.bench("--only", "emulator", status=0).values()
        calls, waits, differing, unaligned = (figure["value"] for figure in row["figures"])
        self.assertGreater(calls, waits)
        self.assertGreater(waits, 0)
        self.assertEqual((differing, unaligned), (0, 0))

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
        self.assertEqual([len(row["sides"][1]["seconds"]) for row in found.values()], [1, 1])
        self.assertEqual(names, ["plain PyTorch, in place of AllenNLP"] * 2)

    def test_bad_options(self):
        self.bench("--rounds=0", status=2)
        self.bench("--threads=9999", status=2)
        self.assertIn("processors are available", self.done.stderr)
