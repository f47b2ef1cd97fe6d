"""Every output format, through `convert`."""

import json
import os
import pty
import random
import resource
import signal
import subprocess
from html.parser import HTMLParser

from marked import MarkedTest, marked
from support import FIXTURES, PROGRAM, cluster_set, json_lines

INPUTS = FIXTURES / "inputs"


class WritingTest(MarkedTest):
    def on_terminal(self, *arguments, env=None):
        ours, theirs = pty.openpty()
        environment = self.environment({"TERM": "xterm", "NO_COLOR": "", **(env or {})})
        subprocess.run([PROGRAM, "convert", *arguments], stdout=theirs, env=environment, check=True)
        os.write(theirs, b"<end>")
        shown = b""
        while not shown.endswith(b"<end>"):
            shown += os.read(ours, 4096)
        os.close(theirs)
        os.close(ours)
        return shown.decode()


def random_document(generator, number):
    """Any mentions but those of one cluster that cross or touch, which brackets cannot show."""
    vocabulary = ["owl", "(", ")", "(1)", "|", "-", "_", "#", "*", '"', "\\", "é", "🙂", "1", "a=b"]
    sentences = [
        generator.choices(vocabulary, k=generator.randint(1, 9))
        for _ in range(generator.randint(0, 5))
    ]
    count = sum(map(len, sentences))
    clusters, used = [[] for _ in range(12)], set()
    for _ in range(generator.randint(0, 2 * count)):
        start = generator.randrange(count)
        end = min(start + generator.choice([0, 0, 1, 2, 9]), count - 1)
        cluster = generator.choice(clusters)
        crosses = any(a < start <= b < end or start < a <= end < b for a, b in cluster)
        if (start, end) not in used and not crosses:
            used.add((start, end))
            cluster.append([start, end])
    return {
        "doc_key": f"genre/a (b); c_{number}",
        "sentences": sentences,
        "speakers": [[generator.choice(["Ada", "Bo#2"])] * len(each) for each in sentences],
        "clusters": [sorted(cluster) for cluster in clusters if cluster],
    }


class RoundTrips(WritingTest):
    def test_seeded_documents_survive_every_chain_of_formats(self):
        for seed in range(4):
            generator = random.Random(seed)
            documents = [random_document(generator, number) for number in range(100)]
            text = self.write("jsonl", *documents).stdout
            self.assertEqual([{"speakers": [], **each} for each in json_lines(text)], documents)
            for form in [*generator.sample(["conll", "conllu", "jsonl"] * 2, 6), "jsonl"]:
                done = self.spanlink("convert", "-", "--format", form, stdin=text)
                self.assertEqual(done.stderr, "")
                text = done.stdout
            for ours, given in zip(json_lines(text), documents, strict=True):
                self.assertEqual(cluster_set(ours["clusters"]), cluster_set(given["clusters"]))
                self.assertEqual({"speakers": [], **ours, "clusters": 0}, {**given, "clusters": 0})

    def test_seeded_text_keeps_every_character(self):
        generator = random.Random(5)
        parts = [
            "Owl",
            "n't",
            " ",
            "\r\n",
            "\n\n",
            "\t",
            ".",
            "“",
            "猫",
            "🙂",
            "e\u0301",
            "\x1b",
            "\0",
        ]
        texts = ["".join(generator.choices(parts, k=generator.randint(0, 40))) for _ in range(200)]
        records = [{"text": text} for text in texts]
        for document, text in zip(
            json_lines(self.write("jsonl", *records).stdout), texts, strict=True
        ):
            self.assertEqual("".join(map("".join, document["sentences"])), "".join(text.split()))


class Columns(WritingTest):
    def test_conll(self):
        self.assertEqual(
            self.write("conll", {**marked("{2 {1 Its} cub}"), "doc_key": "nw/a_12"}).stdout,
            "#begin document (nw/a); part 012\n"
            "nw/a\t12\t0\tIts\t-\t-\t-\t-\t-\t-\t*\t(1|(0)\n"
            "nw/a\t12\t1\tcub\t-\t-\t-\t-\t-\t-\t*\t1)\n"
            "\n#end document\n",
        )

    def test_conll_keeps_the_heading_that_the_reference_scorer_pairs_by(self):
        text = "#begin document (a); part 0\na 0 0 x -\n#end document\n"
        output = self.spanlink("convert", "-", "--format", "conll", stdin=text).stdout
        self.assertTrue(output.startswith("#begin document (a); part 0\n"), output)

    def test_conllu_names_clusters_across_the_file(self):
        output = self.write("conllu", marked("{1 Ada}"), marked("{1 An owl}.")).stdout
        self.assertTrue(
            output.endswith(
                "# newdoc id = a\n# global.Entity = eid-etype-head-other\n"
                "# sent_id = a-1\n# text = An owl.\n"
                "1\tAn\t_\t_\t_\t_\t0\t_\t_\tEntity=(e2-other-1\n"
                "2\towl\t_\t_\t_\t_\t0\t_\t_\tEntity=e2)|SpaceAfter=No\n"
                "3\t.\t_\t_\t_\t_\t0\t_\t_\t_\n\n"
            ),
            output,
        )

    def test_what_columns_cannot_hold_is_reported(self):
        given = {
            "doc_key": "#a\nb",
            "tokens": ["", "a\tb\n", "c", "d"],
            "clusters": [[[0, 2], [1, 3]]],
        }
        for form in ("conll", "conllu"):
            done = self.write(form, given)
            self.assertIn("word 0 is empty or holds white space", done.stderr)
            self.assertIn("[0, 2] and [1, 3] of one cluster overlap", done.stderr)
            (document,) = json_lines(self.spanlink("convert", "-", stdin=done.stdout).stdout)
            self.assertEqual(document["sentences"], [["_", "a_b_", "c", "d"]])

    def test_allennlp_reads_back(self):
        output = self.write("allennlp", marked("{1 Ada} left. {1 She} ran.")).stdout
        wanted = {
            "document": ["Ada", "left", ".", "She", "ran", "."],
            "clusters": [[[0, 0], [3, 3]]],
        }
        self.assertEqual(json.loads(output), wanted)
        self.assertEqual(self.write("allennlp", wanted).stdout, output)


class Page(HTMLParser):
    """The text, and for each cluster the text inside its marks."""

    def __init__(self, page):
        super().__init__()
        self.open, self.tags, self.text, self.marked = [], [], "", {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag != "meta":
            self.open.append((tag, dict(attributes).get("data-c")))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        if ("p", None) in self.open:
            self.text += data
        for tag, cluster in self.open:
            if tag == "mark":
                self.marked[cluster] = self.marked.get(cluster, "") + data


class ForPeople(WritingTest):
    def test_text(self):
        self.assertEqual(
            self.write("text", marked("{1 The fox} hid\r\n{2 {1 its} cub}.")).stdout,
            "# a\n[The fox]₁ hid\n[[its]₁ cub]₂.\n\n"
            "   1  The fox (2 mentions)\n   2  its cub (1 mention)\n",
        )

    def test_a_terminal_gets_coloured_text(self):
        path = self.scratch / "owl.jsonl"
        path.write_text(json.dumps(marked("{1 The owl} woke.")))
        self.assertRegex(self.on_terminal(path), r"\x1b\[38;5;\d+m\[The owl\]₁\x1b\[39m woke")
        self.assertNotIn("\x1b", self.on_terminal(path, env={"NO_COLOR": "1"}))

    def test_markup_stays_text_on_a_terminal(self):
        for form in ("text", "resolved", "conll", "conllu", "jsonl"):
            shown = self.on_terminal(
                INPUTS / "odd" / "markup.txt", "--format", form, env={"NO_COLOR": "1"}
            )
            self.assertNotIn("\x1b", shown)
            self.assertIn("\\u001b", shown)

    def test_a_long_page_is_cut_between_lines_and_outside_mentions(self):
        record = marked("{1 The tall\nowl} woke & left.\n" * 500 + "Good.")
        page = Page(self.write("html", record).stdout)
        self.assertEqual(page.text, record["text"])
        self.assertEqual(page.marked, {"0": "The tall\nowl" * 500})
        self.assertEqual(page.tags.count("span"), 3)

    def test_markup_stays_text_in_a_page(self):
        text = (INPUTS / "odd" / "markup.txt").read_text().strip()
        record = {"doc_key": "</h2><img>", "text": text, "clusters": [[[10, 38]]]}
        output = self.write("html", record).stdout
        page = Page(output)
        self.assertEqual(page.text, text.replace("\x1b", "\\u001b"))
        self.assertEqual(page.marked, {"0": '<script>alert("hi")</script>'})
        self.assertEqual((page.tags.count("script"), page.tags.count("img")), (1, 0))
        self.assertNotRegex(output, r"src=|href=|url\(|@import")

    def test_crossing_mentions_make_a_well_formed_page(self):
        given = {"tokens": list("abcde"), "clusters": [[[0, 2]], [[1, 3]], [[2, 2]]]}
        page = Page(self.write("html", given, {"tokens": ["f"], "clusters": [[[0, 0]]]}).stdout)
        self.assertEqual(page.marked, {"0": "a b c", "1": "b c d", "2": "c", "3": "f"})
        self.assertEqual((page.open, page.tags.count("button")), ([], 4))

    def test_the_limit_on_overlaps(self):
        given = {"tokens": ["a"] * 251, "clusters": [[[0, end] for end in range(251)]]}
        self.assertIn("more than 250 mentions", self.write("html", given, status=1).stderr)


class OutputFiles(WritingTest):
    def setUp(self):
        super().setUp()
        self.output = self.scratch / "out"
        self.output.write_text("old")

    def names(self):
        return sorted(path.name for path in self.scratch.iterdir())

    def test_a_whole_result_replaces_the_file(self):
        self.spanlink("convert", "-", "--output-file", self.output, stdin="new")
        self.assertEqual(json.loads(self.output.read_text())["sentences"], [["new"]])
        self.assertEqual(self.names(), ["out"])

    def test_an_error_in_document_900_keeps_899(self):
        lines = '{"tokens": ["a"]}\n' * 899 + "{"
        self.assertEqual(
            len(json_lines(self.spanlink("convert", "-", stdin=lines, status=1).stdout)), 899
        )
        done = self.spanlink("convert", "-", "--output-file", self.output, stdin=lines, status=1)
        self.assertIn("stdin:900:", done.stderr)
        self.assertIn(
            f"The 899 documents before this are in {self.output.resolve()}.partial", done.stderr
        )
        self.assertEqual(len(json_lines((self.scratch / "out.partial").read_text())), 899)
        self.assertEqual((self.output.read_text(), self.names()), ("old", ["out", "out.partial"]))

    def test_a_partial_page_says_so(self):
        self.assertIn(
            "This page is partial", self.write("html", {"text": "a"}, {}, status=1).stdout
        )

    def test_an_error_before_any_result_leaves_nothing(self):
        self.spanlink("convert", self.scratch / "absent", "--output-file", self.output, status=1)
        self.spanlink("convert", "-", "--output-file", self.output, "--format", "csv", status=2)
        self.assertEqual((self.output.read_text(), self.names()), ("old", ["out"]))

    def test_a_failed_write_keeps_only_whole_documents(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

        command = [PROGRAM, "convert", INPUTS / "same" / "e2e.jsonl", "--output-file", self.output]
        done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write", done.stderr)
        fitting = self.spanlink(*command[1:3]).stdout.encode()[:3000]
        kept = (self.scratch / "out.partial").read_bytes()
        self.assertEqual(kept, fitting[: fitting.rindex(b"\n") + 1])
        self.assertEqual(self.output.read_text(), "old")
