"""`spanlink score` with --per-document, --against and --errors."""

import json
import os
from itertools import accumulate
from math import comb

from support import ProgramTest

PAIR = [[0, 0], [1, 1]]
OTHER_PAIR = [[2, 2], [3, 3]]
F1S = ["mentions", "muc", "bcub", "ceafe", "coref_f1"]


def document(name, *clusters, words="a b c d"):
    sentences = [sentence.split(" ") for sentence in words.split(" | ")]
    return {"doc_key": name, "sentences": sentences, "clusters": clusters}


def lines(documents):
    return "".join(json.dumps(each) + "\n" for each in documents)


def corpus(whole, count):
    """Documents of two pairs, of which those not numbered in `whole` lack the second."""
    return [document(f"d{i}", *[PAIR, OTHER_PAIR][: 1 + (i in whole)]) for i in range(count)]


class AnalysisTest(ProgramTest):
    def write(self, **files):
        for name, documents in files.items():
            (self.scratch / name).write_text(lines(documents))

    def score(self, *flags, sides=("key", "response"), **options):
        return self.spanlink("score", *sides, *flags, cwd=self.scratch, **options)

    def figures(self, *flags, **options):
        return json.loads(self.score("--json", *flags, **options).stdout)


class PerDocumentTest(AnalysisTest):
    def test_rows_follow_the_key_and_the_totals_stay(self):
        self.write(key=corpus(range(3), 3), response=corpus({1}, 2)[::-1])
        table = self.score("--per-document").stdout
        self.assertEqual(
            table,
            "Document       Words  Mentions     MUC  B-cubed  CEAF-e   CoNLL\n"
            "d0                 4     66.67   66.67    66.67   66.67   66.67\n"
            "d1                 4    100.00  100.00   100.00  100.00  100.00\n"
            "d2                 4      0.00    0.00     0.00    0.00    0.00\n"
            "All documents     12     66.67   66.67    66.67   66.67   66.67\n\n"
            + self.score().stdout,
        )
        figures = self.figures("--per-document")
        documents = figures.pop("documents")
        self.assertEqual(figures, self.figures())
        self.assertEqual(
            [(each["doc_key"], each["words"], each["lea"]["recall"]) for each in documents],
            [("d0", 4, 0.5), ("d1", 4, 1), ("d2", 4, 0)],
        )

    def test_names_are_text_and_keep_the_columns(self):
        names = ["\x1b[2J\t\n\x9b", "日本語"]
        self.write(key=[document(name, PAIR) for name in names])
        rows = self.score("--per-document", sides=["key", "key"]).stdout.split("\n")
        self.assertTrue(rows[1].startswith(r"\u001b[2J\t\n\u009b  "), rows[1])
        self.assertEqual([len(rows[1]), len(rows[2]) + 3], [len(rows[0])] * 2)
        line = self.score("--per-document", "--json", sides=["key", "key"]).stdout
        self.assertTrue(line.isascii())
        self.assertEqual([each["doc_key"] for each in json.loads(line)["documents"]], names)

    def test_a_name_from_a_file_need_not_be_utf8(self):
        name = os.fsdecode(b"caf\xe9")
        self.write(**{name: [{"sentences": [["a", "b"]], "clusters": [PAIR]}]})
        figures = self.figures("--per-document", sides=[name, name])
        self.assertRegex(figures["documents"][0]["doc_key"], "^caf.")


class AgainstTest(AnalysisTest):
    def against(self, *flags, **options):
        return self.figures("--against", "other", *flags, **options)["against"]

    def test_the_interval_and_p_are_those_of_the_exact_distribution(self):
        """The response alone is whole in 8 documents, and the other in the remaining 4. If k of the
        8 are drawn, the recalls are (12 + k) / 24 and (24 - k) / 24, and k is binomial."""

        def difference(k):
            first, second = (12 + k) / 24, (24 - k) / 24
            return 2 * first / (1 + first) - 2 * second / (1 + second)

        at_most = list(accumulate(comb(12, k) * 2**k / 3**12 for k in range(13)))
        ends = [next(k for k in range(13) if at_most[k] >= share) for share in (0.025, 0.975)]
        self.write(
            key=corpus(range(12), 12), response=corpus(range(8), 12), other=corpus(range(8, 12), 12)
        )
        against = self.against()
        for name in F1S:
            f1 = against[name]
            self.assertAlmostEqual(f1["response"], 10 / 11)
            self.assertAlmostEqual(f1["other"], 4 / 5)
            self.assertAlmostEqual(f1["difference"], difference(8))
            for found, k in zip(f1["interval"], ends):
                self.assertAlmostEqual(found, difference(k))
            self.assertAlmostEqual(f1["p"], 2 * at_most[6], delta=0.025)
        counts = [against[name] for name in ("documents", "better", "worse", "resamples")]
        self.assertEqual(counts, [12, 8, 4, 10000])

        swapped = self.figures("--against", "response", sides=["key", "other"])["against"]["muc"]
        self.assertEqual(swapped["p"], against["muc"]["p"])
        self.assertEqual([-end for end in swapped["interval"]], against["muc"]["interval"][::-1])
        table = self.score("--against", "other").stdout
        self.assertRegex(table, r"\nCoNLL +90\.91 +80\.00 +\+10\.91 +-5\.\d\d to \+27\.\d\d +0\.3")
        self.assertIn("fewer than 30 documents", table)

    def test_each_metric_has_its_own_figures(self):
        merged = [document(f"d{i}", PAIR + OTHER_PAIR) for i in range(6)]
        self.write(key=corpus(range(6), 6), response=corpus(range(6), 6), other=merged)
        against = self.against()
        others = [1, 4 / 5, 2 / 3, 4 / 9, (4 / 5 + 2 / 3 + 4 / 9) / 3]
        for name, other in zip(F1S, others):
            for found in [against[name]["difference"], *against[name]["interval"]]:
                self.assertAlmostEqual(found, 1 - other)
            self.assertAlmostEqual(against[name]["p"], 1 if other == 1 else 2 / 10001)

    def test_the_same_clusters_in_another_order_are_no_difference(self):
        words, names = " ".join("a" * 60), "abcdef"
        key = [[[i, i] for i in range(60) if i * i % 13 == rest] for rest in (0, 1, 3, 4, 9, 12)]
        response = [[[i, i] for i in range(rest, 53, 7)] for rest in range(7)]
        self.write(
            key=[document(name, *key, words=words) for name in names],
            response=[document(name, *response, words=words) for name in names],
            other=[document(name, *response[::-1], words=words) for name in names],
        )
        against = self.against()
        for name in F1S:
            self.assertEqual((against[name]["interval"], against[name]["p"]), ([0, 0], 1))

    def test_too_few_documents_and_the_column_of_differences(self):
        self.write(key=corpus(range(5), 5), response=corpus({0}, 5), other=corpus({1, 2}, 5))
        figures = self.figures("--against", "other", "--per-document")
        conll = figures["against"]["coref_f1"]
        self.assertEqual((conll["interval"], conll["p"]), (None, None))
        self.assertAlmostEqual(conll["difference"], 12 / 16 - 14 / 17)
        differences = [each["against"]["coref_f1"]["difference"] for each in figures["documents"]]
        self.assertEqual([round(3 * each, 9) for each in differences], [1, -1, -1, 0, 0])
        table = self.score("--against", "other", "--per-document").stdout
        self.assertRegex(table, r"\nd1 .* 66\.67 +100\.00 +-33\.33\n")
        self.assertIn("Too few documents for an interval", table)
        self.assertNotIn("95%", table)

    def test_singletons_and_messages_about_the_other(self):
        marked = [document("x", PAIR, [[3, 3]])]
        self.write(key=marked, response=marked, other=[document("x", PAIR), document("y", PAIR)])
        self.assertAlmostEqual(self.against()["ceafe"]["difference"], 1 / 3)
        self.assertEqual(self.against("--singletons", "drop")["ceafe"]["difference"], 0)
        warnings = self.score("--against", "other").stderr
        self.assertIn("--against: 1 document is missing from the key", warnings)
        self.assertIn("--against: the key has 1 singleton", warnings)
        self.write(other=[document("y", PAIR)])
        done = self.score("--against", "other", status=1)
        self.assertIn("--against: no document has the same name", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_any_one_side_may_be_standard_input(self):
        files = {"key": corpus({0, 1}, 2), "response": corpus({0}, 2), "other": corpus({}, 1)}
        self.write(**files)
        expected = self.against()
        for piped, documents in files.items():
            *sides, other = ("-" if name == piped else name for name in files)
            figures = self.figures("--against", other, sides=sides, stdin=lines(documents))
            self.assertEqual(figures["against"], expected)
        done = self.score("--against", "-", sides=["key", "-"], status=2)
        self.assertIn("the response and --against cannot both be standard input", done.stderr)
