"""scripts/plot-runs, on logs that are written here."""

import json
import math
import shutil
from xml.etree import ElementTree

from support import FIXTURES, ROOT, ProgramTest, of_a_script


def step(number, loss, words=100, epoch=1):
    return {"step": number, "epoch": epoch, "loss": loss, "words": words}


def epoch(number, f1):
    return {"epoch": number, "mean_loss": None, "validation": {"coref_f1": f1}}


@of_a_script
class PlotRunsTest(ProgramTest):
    def make_run(self, name, *lines, documents_per_step=1):
        """A line that is a string is written as it is."""
        (self.scratch / name / "last").mkdir(parents=True)
        state = {"config": {"training": {"documents_per_step": documents_per_step}}}
        (self.scratch / name / "last" / "state.json").write_text(json.dumps(state))
        text = "".join(line if isinstance(line, str) else json.dumps(line) + "\n" for line in lines)
        (self.scratch / name / "log.jsonl").write_text(text)

    def plot(self, *arguments, status=0):
        script = ROOT / "scripts" / "plot-runs"
        return self.spanlink(*arguments, status=status, cwd=self.scratch, program=script)

    def elements(self, tag, name="runs.svg"):
        return ElementTree.parse(self.scratch / name).findall(f".//{{*}}{tag}")

    def tips(self):
        return [title.text for title in self.elements("title")[1:]]

    def curves(self):
        return [
            [tuple(map(float, point.split(","))) for point in line.get("points").split()]
            for line in self.elements("polyline")
        ]

    def test_later_lines_count_and_cut_ones_do_not(self):
        self.make_run(
            "run",
            *[epoch(0, 0.5), step(1, 80), step(2, 999, 7), epoch(1, 0.99), '{"step": 3, "ep\n'],
            *[step(2, 60, 300), epoch(1, 0.7), step(3, 10, epoch=2), epoch(2, 0.625), '{"step": 4'],
        )
        done = self.plot("run")
        self.assertEqual(done.stdout, "run: 500 words, last loss 0.1, best F1 70.00\n")
        self.assertRegex(done.stderr, r"^warning: run/log.jsonl:5: [^\n]* left out\nWrote runs.svg")
        self.assertEqual(
            self.tips()[1:],
            ["F1 50.00 after 0 words", "F1 70.00 after 400 words", "F1 62.50 after 500 words"],
        )
        (x1, y1), (x2, y2), (x3, y3) = self.curves()[0]
        self.assertAlmostEqual((x2 - x1) / (x3 - x2), 3, delta=0.01)
        self.assertAlmostEqual((y2 - y1) / (y3 - y2), math.log(4) / math.log(2), delta=0.01)

    def test_the_loss_is_summed_over_the_last_thirtieth_of_the_words(self):
        """That is 300 words, of which the 150 without a loss are left out of the mean."""
        last = [step(88, 30, 100), step(89, None, 150), step(90, 45, 50)]
        steps = [*(step(number, 500) for number in range(1, 88)), *last]
        self.make_run("single", *steps)
        self.make_run("four", *steps[:1], step(2, 100), step(3, 0), documents_per_step=4)
        self.plot("single", "four")
        self.assertEqual(self.tips(), ["loss 0.5 after 9,000 words", "loss 8 after 300 words"])
        self.assertNotIn("Validation CoNLL F1", [text.text for text in self.elements("text")])

    def test_a_long_log_is_thinned_and_a_name_is_text(self):
        self.make_run("<b>&\x1b", *(step(number, 1) for number in range(1, 2002)))
        self.make_run("started", epoch(0, 0))
        done = self.plot("<b>&\x1b", "started", "-o", "runs.svg")
        self.assertNotIn("\x1b", done.stdout)
        self.assertIn(r"<b>&\x1b", [text.text for text in self.elements("text")])
        self.assertTrue(200 <= len(self.curves()[0]) <= 400)
        self.assertEqual(self.tips(), ["loss 0.01 after 200,100 words", "F1 0.00 after 0 words"])

    def test_a_saved_state_is_understood_and_a_missing_one_named(self):
        self.make_run("run", step(1, 1))
        state = self.scratch / "run" / "last" / "state.json"
        shutil.copy(FIXTURES / "releases" / "1.0.0" / "whole" / "last" / "state.json", state)
        self.assertEqual(self.plot("run").stderr, "Wrote runs.svg\n")
        state.unlink()
        self.assertIn("documents_per_step, so it is taken to be 1", self.plot("run").stderr)

    def test_mistakes_leave_no_file(self):
        self.make_run("empty", step(1, None))
        self.make_run("run", step(1, 1))
        self.assertIn("absent/log.jsonl: No such", self.plot("run", "absent", status=1).stderr)
        self.assertIn("no run has logged a loss", self.plot("empty", status=1).stderr)
        self.assertIn("cannot write", self.plot("run", "-o", "no/runs.svg", status=1).stderr)
        self.assertIn("end in .svg", self.plot("run", "-o", "run/log.jsonl", status=2).stderr)
        self.assertEqual(sorted(path.name for path in self.scratch.iterdir()), ["empty", "run"])
