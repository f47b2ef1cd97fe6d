"""Prediction of many documents, of which the host reads and writes some while the card works."""

import json
import signal
import subprocess

from emulated import EmulatedTest, settings
from models import ARCHIVE
from support import PROGRAM, json_lines

# Each document is several windows, so that there are many passes for few words.
OPTIONS = settings("precision=fp32", "prediction.window_words=6", "prediction.link_threshold=-9")


def line(number):
    sentences = [["She", "saw", "the", "ferry", "."], ["It", "was", "late", "."]][: 1 + number % 2]
    return json.dumps({"doc_key": f"d{number}", "sentences": sentences}) + "\n"


class Overlap(EmulatedTest):
    def setUp(self):
        super().setUp()
        self.path = self.scratch / "many.jsonl"
        self.path.write_text("".join(map(line, range(6))))

    def start(self, *inputs):
        # A shell's background job, which these tests may be, inherits an ignored SIGINT.
        job = subprocess.Popen(
            ["env", "--default-signal=INT", PROGRAM, "predict", ARCHIVE, *inputs, *OPTIONS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self.environment(),
            text=True,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def test_all_before_a_bad_record_is_written_as_the_cpu_writes_it(self):
        self.path.write_text(self.path.read_text() + '{"sentences": 1}\n' + line(7))
        found = {}
        for device in ("cpu", "cuda"):
            done = self.spanlink(
                "predict", ARCHIVE, self.path, *OPTIONS, "--device", device, status=1
            )
            self.assertIn("many.jsonl:7", done.stderr)
            found[device] = [(d["doc_key"], d["clusters"]) for d in json_lines(done.stdout)]
        self.assertEqual(len(found["cuda"]), 6)
        self.assertEqual(found["cuda"], found["cpu"])

    def test_no_answer_waits_for_a_pipe(self):
        job = self.start(self.path, "-")
        for number in range(9):
            if number >= 6:
                job.stdin.write(line(number))
                job.stdin.flush()
            self.assertEqual(json.loads(job.stdout.readline())["doc_key"], f"d{number}")
        job.stdin.close()
        self.assertEqual(job.wait(), 0)

    def test_a_closed_pipe_or_an_interrupt_ends_the_job(self):
        self.path.write_text("".join(map(line, range(2000))))
        for ending in (signal.SIGPIPE, signal.SIGINT):
            job = self.start(self.path)
            job.stdout.readline()
            if ending == signal.SIGPIPE:
                job.stdout.close()
            else:
                job.send_signal(ending)
            self.assertEqual(job.wait(), -ending)
