"""What grows with the input stays within the budget, and a lack of memory is called that."""

import json
import re
import unittest

from models import ARCHIVE, CONFIG, CPU, DOCUMENTS, ModelTest, sets
from support import BUILD, PROGRAM, json_lines

MIB = 1 << 20


def document(words, **others):
    return {"sentences": [words], "clusters": [], **others}


@unittest.skipIf(BUILD.name == "sanitize", "the sanitizer's own memory is beyond any budget")
class HostMemory(ModelTest):
    def within(self, budget, *arguments, status=0):
        """Runs a job whose output nobody keeps, and asserts that it kept to the budget."""
        peak = self.scratch / "peak"
        script = f'exec time -f %M -o {peak} "$0" "$@" >/dev/null'
        job = (PROGRAM, *arguments, *CPU, "--budget", f"{budget}MiB")
        done = self.spanlink("-c", script, *job, program="sh", status=status)
        self.peak = int(peak.read_text().split()[-1]) * 1024
        self.assertLessEqual(self.peak, budget * MIB)
        self.assertNotIn("than was planned", done.stderr)
        return done.stderr

    def training(self, *flags):
        return (
            "train",
            CONFIG,
            "-s",
            self.scratch / "run",
            "--set",
            "training.max_steps=1",
            *flags,
        )

    def test_a_folder_of_many_files(self):
        """Deep paths make few files weigh as much as a million would."""
        top = self.scratch / "texts"
        folder = top.joinpath(*["d" * 250] * 14)
        folder.mkdir(parents=True)
        for number in range(6000):
            (folder / f"{number}.txt").touch()
        plans = [
            json.loads(self.spanlink("plan", ARCHIVE, "--train", path, "--json", *CPU).stdout)
            for path in (folder, top)
        ]
        self.assertGreater(plans[1]["peak_bytes"] - plans[0]["peak_bytes"], 12 * MIB)
        self.within(plans[1]["peak_bytes"] // MIB + 1, "predict", ARCHIVE, top)
        for number in range(6000, 9000):
            (folder / f"{number}.txt").touch()
        said = self.within(50, "predict", ARCHIVE, top, status=3)
        self.assertIn("listing its 9,000 files takes more than", said)

    def test_output_that_is_many_times_its_document(self):
        speech = document(["she"] * 1500, speakers=["S" * 100_000])
        clusters = [[[start, start + 20] for start in range(0, 100)]]
        long_words = document(["a" * 20_000] * 120, clusters=clusters)
        for name, given, output in (
            ("speech", speech, "jsonl"),
            ("speech", speech, "conll"),
            ("long", long_words, "jsonl"),
        ):
            path = self.write_documents(f"{name}.jsonl", [given])
            everything = (
                "--set",
                "prediction.link_threshold=-100",
                "--set",
                "model.spans_per_word=5",
            )
            self.within(140, "predict", ARCHIVE, path, "--format", output, *everything)
            self.assertLess(self.peak, 60 * MIB)

    def test_a_pipe_after_a_file_is_not_blamed_for_the_files_packs(self):
        line = document(["she"] * 30)
        path = self.write_documents("short.jsonl", [line] * 70)
        settings = {"model.hidden_size": 8000, "model.hidden_layers": 1, "training.max_steps": 1}
        run = self.train("wide", settings)
        tiles = sets({"memory.span_tile": 100_000, "memory.pair_tile": 100_000})
        done = self.spanlink("predict", run, path, "-", *CPU, *tiles, stdin=json.dumps(line))
        self.assertEqual(len(json_lines(done.stdout)), 71)
        self.assertNotIn("than was planned", done.stderr)

    def test_output_in_parts_is_whole(self):
        text = "“She” <left>\r\n\x1b" * 40_000
        path = self.write_documents("long.jsonl", [{"text": text}])
        self.assertEqual(
            self.spanlink("convert", path, "--format", "resolved").stdout,
            text.replace("\r\n", "\n") + "\n",
        )
        page = self.spanlink("convert", path, "--format", "html").stdout
        joined = page.replace("</span>", "").replace('<span class="part">', "")
        self.assertIn("“She” &lt;left&gt;\n\\u001b" * 40_000, joined)
        given = document(['é"\n' * 200_000], doc_key="a")
        path = self.write_documents("word.jsonl", [given])
        self.assertEqual(json_lines(self.spanlink("convert", path).stdout), [given])

    def test_words_of_countless_pieces(self):
        path = self.write_documents("marks.jsonl", [document(["!?" * 50_000] * 100)])
        for job in (
            ("predict", ARCHIVE, path),
            self.training("--train", path),
            self.training("--dev", path),
        ):
            said = self.within(200, *job, status=3)
            self.assertIn("marks.jsonl:1: cutting this document into pieces takes more", said)

    def test_long_names(self):
        named = [document(["She"], doc_key=f"{number}{'n' * 50_000}") for number in range(2000)]
        path = self.write_documents("names.jsonl", named)
        self.within(112, *self.training("--dev", path), status=3)
        said = self.within(80, *self.training("--train", path), status=3)
        self.assertIn("nnn...), 1 words: training needs", said)
        needed = int(re.search(r"\((\d+) bytes\)", said)[1])
        self.assertLess(needed, 120 * MIB)
        self.within(needed // MIB + 1, *self.training("--train", path))

    def test_lines_of_countless_mentions(self):
        path = self.scratch / "dense.conll"
        path.write_text("#begin document (a);\n" + f"a 0 0 x {'(1)' * 300_000}\n" * 10)
        self.assertIn("reading this", self.within(112, "predict", ARCHIVE, path, status=3))

    def limited(self, mebibytes, *arguments, env=None):
        script = f'ulimit -v {mebibytes * 1024}; "$0" "$@" >/dev/null; echo $?'
        done = self.spanlink("-c", script, PROGRAM, *arguments, program="sh", env=env)
        return int(done.stdout), done.stderr

    def test_no_room_for_a_threads_stack(self):
        job = ("predict", ARCHIVE, DOCUMENTS, "--device", "cpu", "--threads", "2")
        status, said = self.limited(1000, *job, env={"OMP_STACKSIZE": "2G"})
        self.assertEqual(status, 1)
        self.assertIn("error: out of memory for threads", said)

    def test_any_limit_on_address_space_gives_the_result_or_out_of_memory(self):
        least = next(size for size in range(16, 4000, 4) if self.limited(size, "--version")[0] == 0)
        lists = self.write_documents(
            "lists.jsonl", [document(["a"], x=[[]] * 150_000, y="y" * MIB)]
        )
        two = ("--device", "cpu", "--threads", "2")
        for job in (
            ("convert", lists),
            ("predict", ARCHIVE, DOCUMENTS, *two),
            (*self.training("--force"), *two),
        ):
            statuses = []
            for size in range(least, least + 1000, 3):
                status, said = self.limited(size, *job)
                if status:
                    self.assertIn(status, (1, 3), said)
                    self.assertIn("out of memory", said)
                if statuses.count(0) == 4:
                    break
                statuses.append(status)
            self.assertNotEqual(statuses[0], 0)
            self.assertEqual(statuses[-4:], [0] * 4)
