"""`spanlink score` with --per-document, --against and --errors."""

import json
import os
import random
import subprocess
from collections import Counter
from html.parser import HTMLParser
from itertools import accumulate
from math import comb

from support import PROGRAM, ProgramTest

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


class Page(HTMLParser):
    """Every element, with its text, as a dictionary of its attributes. It insists on nesting."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.open = [], []
        self.feed(path.read_text("utf-8"))
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.elements.append({**dict(attributes), "tag": tag, "text": ""})
        if tag not in ("meta", "br", "input"):
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self.open:
            element["text"] += data

    def find(self, tag, having="tag"):
        return [each for each in self.elements if each["tag"] == tag and having in each]

    def texts(self, tag, having="tag"):
        return [each["text"] for each in self.find(tag, having)]


def spans(*words):
    return [list(word) if isinstance(word, tuple) else [word, word] for word in words]


#        0   1   2   3   4      5   6     7   8     9  10  11   12   13 14  15   16  17  18   19
STORY = "Ann met the old doctor | She liked him | I told her that | Bob 's dog bit me and it ran"
STORY_KEY = [spans(0, 5, 10), spans((2, 4), 7), spans(8, 16), spans((12, 13)), spans((12, 14), 18)]
STORY_RESPONSE = [spans(0, 5, 8), spans((3, 4), 7), spans(10, 16), spans(11, (12, 14)), spans(18)]


def naive_counts(key, response):
    """The definitions of docs/scoring.md, without a thought for speed."""
    key, response = (
        {tuple(span): i for i, cluster in list(enumerate(side))[::-1] for span in cluster}
        for side in (key, response)
    )
    counts = Counter()
    for name, lost, divided, own, other in (
        ("key", "missed", "splits", key, response),
        ("response", "spurious", "merges", response, key),
    ):
        counts["mentions", name] += len(own)
        for start, end in own.keys() - other:
            counts["mentions", lost] += 1
            overlaps = any(a <= end and start <= b for a, b in other.keys() - own)
            counts["mentions", f"{lost}_boundaries"] += overlaps
        for cluster in set(own.values()):
            parts = sorted(Counter(other[s] for s in other if own.get(s) == cluster).values())
            found = [1, not parts, len(parts) > 1, len(parts[:-1]), sum(parts[:-1])]
            fields = ["all", "unmatched", divided, "extra_parts", "misplaced_mentions"]
            counts.update({(f"{name}_clusters", f): int(n) for f, n in zip(fields, found)})
    for span, entity in key.items():
        earlier = [s for s in response if s < span and response[s] == response.get(span)]
        matched = [s for s in earlier if s in key]
        if not any(s < span and key[s] == entity for s in key):
            counts["links", "false_links"] += bool(matched)
        elif span not in response:
            counts["links", "missed"] += 1
        elif matched and key[max(matched)] == entity:
            counts["links", "right"] += 1
        else:
            counts["links", "wrong" if earlier else "unlinked"] += 1
    return counts


class ErrorsTest(AnalysisTest):
    def errors(self, *flags, **options):
        return self.figures("--errors", "page.html", *flags, **options)["errors"]

    def page(self, *flags, **options):
        self.score("--errors", "page.html", *flags, **options)
        return Page(self.scratch / "page.html")

    def write_story(self):
        self.write(
            key=[document("story", *STORY_KEY, words=STORY)],
            response=[document("story", *STORY_RESPONSE, words=STORY)],
        )

    def test_counts_of_a_story(self):
        self.write_story()
        errors = self.errors()
        self.assertEqual(list(errors["mentions"].values()), [10, 2, 1, 10, 2, 1])
        self.assertEqual(list(errors["key_clusters"].values()), [5, 1, 3, 3, 3])
        self.assertEqual(list(errors["response_clusters"].values()), [5, 0, 2, 2, 2])
        outcomes = {"right": 1, "wrong": 2, "unlinked": 2, "missed": 0, "false_links": 1}
        self.assertEqual(errors["links"], {"anaphors": 5, "accuracy": 0.2, **outcomes})
        kinds = errors["by_kind"]
        self.assertEqual([k["mentions"]["missed"] for k in kinds.values()], [1, 1, 0, 0, 0, 0])
        self.assertEqual([k["mentions"]["spurious"] for k in kinds.values()], [0, 1, 0, 0, 1, 0])
        accuracies = [kind["links"]["accuracy"] for kind in kinds.values()]
        self.assertEqual(accuracies, [None, None, 0, 0.25, None, None])
        table = self.score("--errors", "page.html").stdout
        self.assertTrue(table.startswith(self.score().stdout + "\n"))
        for row in (
            "Key (splits) 5 1 3 3 3",
            "Response (merges) 5 0 2 2 2",
            "Descriptions 2 1 (1) 2 1 (1)",
            "I, we, you 1 0 1 0 0 0.00 1",
            "He, she, it, they 4 1 1 2 0 25.00 0",
        ):
            self.assertIn(row.split(), [line.split() for line in table.split("\n")])

    def test_the_page_of_a_story(self):
        self.write_story()
        page = self.page()
        self.assertEqual(
            [(mark["text"], mark["class"], mark["title"]) for mark in page.find("mark", "title")],
            [
                ("the old doctor", "boundaries", "Missed; the response has “old doctor”"),
                ("old doctor", "boundaries", "Spurious; the key has “the old doctor”"),
                (
                    "him",
                    "link",
                    "Wrong link to “old doctor”; in the key it follows “the old doctor”",
                ),
                ("I", "link", "False link to “She”; in the key it starts an entity"),
                ("her", "link", "Unlinked; in the key it follows “She”"),
                ("that", "unmatched", "Spurious"),
                ("Bob 's", "unmatched", "Missed"),
                ("me", "link", "Wrong link to “her”; in the key it follows “I”"),
                ("it", "link", "Unlinked; in the key it follows “Bob 's dog”"),
            ],
        )
        items = [text.replace("\xa0", " ") for text in page.texts("li")]
        self.assertIn("Ann ×3 is spread over Ann ×2, her ×1", items)
        self.assertIn("Ann ×3 holds Ann ×2, I ×1", items)
        self.assertIn("old doctor should be the old doctor", items)
        self.assertEqual(page.texts("p", "dir"), [s for s in STORY.split(" | ") for _ in "kr"])
        labels = {}
        for mark in page.find("mark", "id"):
            labels.setdefault(mark["text"], []).append(mark["data-n"])
        self.assertEqual((labels["She"], labels["her"]), (["1", "1"], ["1", "6"]))

    def test_kinds_of_mention(self):
        examples = {
            "names": ["Mr. Smith", "the United States", "US", "James '"],
            "descriptions": ["this man", "her father", " ".join(["Word"] * 30)],
            "first_or_second_person": ["I", "Thy", "you all", "’s"],
            "third_person": ["It", "themselves", "his own"],
            "demonstratives": ["Those", "there"],
            "other_pronouns": ["who", "both of them"],
        }
        documents = [
            document(kind, spans((0, words.count(" "))), words=words)
            for kind in examples
            for words in examples[kind]
        ]
        self.write(key=documents, response=documents)
        for each in self.figures("--errors", "page.html", "--per-document")["documents"]:
            self.assertEqual(each["errors"]["by_kind"][each["doc_key"]]["mentions"]["key"], 1)

    def test_bands_of_distance(self):
        starts = list(accumulate([0, 10, 11, 50, 51, 250, 251, 1000, 1001]))
        words = " ".join("a" * (starts[-1] + 1))
        self.write(
            key=[document("x", spans(*starts), words=words)],
            response=[document("x", spans(*starts[:5]), words=words)],
        )
        self.assertEqual(
            [(b["most_words"], b["right"], b["missed"]) for b in self.errors()["by_distance"]],
            [(10, 1, 0), (50, 2, 0), (250, 1, 1), (1000, 0, 2), (None, 0, 1)],
        )

    def test_random_documents_with_crossing_and_repeated_spans(self):
        chance = random.Random(0)
        words = "a b c d e | f g h | i | j k l m n o p q r s t"
        sides = {"key": [], "response": []}
        for number in range(60):
            pool = [
                [at, at + chance.choice([0, 0, 1, 4])] for at in chance.choices(range(16), k=16)
            ]
            for documents in sides.values():
                clusters = [chance.sample(pool, chance.randint(1, 6)) for _ in range(number % 5)]
                documents.append(document(str(number), *clusters, words=words))
        self.write(**sides)
        figures = self.figures("--errors", "page.html", "--per-document")
        pairs = zip(*sides.values())
        expected = [naive_counts(key["clusters"], other["clusters"]) for key, other in pairs]
        total = sum(expected, Counter())
        self.assertEqual(len(total), 21)
        for found, counts in zip([figures, *figures["documents"]], [total, *expected]):
            for group, field in total:
                self.assertEqual(found["errors"][group][field], counts[group, field], field)
        page = Page(self.scratch / "page.html")
        ids = [each["id"] for each in page.elements if "id" in each]
        self.assertEqual(len(ids), len(set(ids)))
        self.assertLessEqual({link["href"][1:] for link in page.find("a")}, set(ids))
        mentions = total["mentions", "key"] + total["mentions", "response"]
        self.assertEqual(len(page.find("mark", "id")), mentions)
        self.assertEqual(
            " ".join(page.texts("p", "dir")[1::2]).split(), words.replace("|", "").split() * 60
        )

    def test_the_worst_come_first_and_dropped_singletons_are_no_errors(self):
        key = [document("empty"), *corpus(range(3), 3), document("alone", PAIR, [[3, 3]])]
        self.write(key=key, response=[key[0], *corpus({0}, 2), document("alone", PAIR)])
        names = self.page("--against", "key").texts("a")[:5]
        self.assertEqual(names, ["d2", "d1", "alone", "empty", "d0"])
        self.assertEqual(self.errors()["mentions"]["missed"], 7)
        self.assertEqual(self.errors("--singletons", "drop")["mentions"]["missed"], 6)

    def test_users_text_stays_text(self):
        word = '"><img/src=x>&amp;</script>\x1b'
        self.write(
            **{"<i>": [document(word, spans(0, 1), words=f"{word} {word} c")]},
            response=[document(word, spans(0, (1, 2)), words=f"{word} {word} c")],
        )
        page, shown = self.page(sides=["<i>", "response"]), word.replace("\x1b", r"\u001b")
        self.assertEqual([len(page.find(tag)) for tag in ("img", "i", "script")], [0, 0, 1])
        self.assertEqual(page.texts("a")[0], shown)
        self.assertEqual(page.texts("p", "dir")[0], f"{shown} {shown} c")
        self.assertEqual(page.find("mark", "title")[1]["title"], f"Spurious; the key has “{shown}”")

    def test_long_and_deeply_nested_mentions_keep_the_page_small(self):
        words = " ".join(["x" * 500] * 600)
        nested = [spans((i, 599 - i)) for i in range(300)]
        self.write(
            key=[document("x", *nested, words=words)], response=[document("x", PAIR, words=words)]
        )
        self.assertEqual(self.errors()["mentions"]["missed"], 300)
        page = (self.scratch / "page.html").read_text()
        self.assertIn("more than 250 mentions share a word", page)
        self.assertLess(len(page), 3 * len(words))

    def test_no_input_is_overwritten(self):
        (self.scratch / "folder").mkdir()
        files = dict.fromkeys(["key", "response", "other.html", "folder/part"], corpus({}, 1))
        self.write(**files)
        (self.scratch / "link.html").symlink_to("response")
        for page in ["key", "link.html", "other.html"]:
            done = self.score("--errors", page, "--against", "other.html", status=2)
            self.assertIn(f"{page} is an input, and would be overwritten", done.stderr)
        done = self.score("--errors", "folder/part", sides=["key", "folder"], status=2)
        self.assertIn("is not a page", done.stderr)
        self.assertIn("needs a file's name", self.score("--errors", "-", status=2).stderr)
        for tail in ["- --errors other.html < other.html", "response --errors page.html >> key"]:
            self.assertEqual(self.shell(f'"$0" score key {tail}').returncode, 2)
        for name, documents in files.items():
            self.assertEqual((self.scratch / name).read_text(), lines(documents))
        for _ in range(2):
            figures = self.figures("--errors", "folder/page", sides=["key", "folder"])
            self.assertEqual(figures["coref_f1"], 1)

    def shell(self, line):
        return subprocess.run(
            ["sh", "-c", line, PROGRAM], cwd=self.scratch, capture_output=True, text=True
        )

    def test_a_failure_leaves_the_earlier_page(self):
        self.write(key=corpus({}, 1), response=[document("y", PAIR)], many=corpus({}, 500))
        (self.scratch / "page.html").write_text("earlier")
        self.score("--errors", "page.html", status=1)
        for name in ["key", "many"]:
            done = self.shell(f'ulimit -f 2; "$0" score {name} {name} --errors page.html')
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn("page.html: cannot write", done.stderr)
        self.assertEqual((self.scratch / "page.html").read_text(), "earlier")
        self.assertEqual(len(list(self.scratch.iterdir())), 4)
