"""Results: the command line's, as plain values, for any string."""

import dataclasses
import json
import pickle
import re
from ctypes import c_void_p
from html.parser import HTMLParser

from binding import ARCHIVE, CPU, DOCUMENTS, TEXT, BindingTest, json_lines, load, spanlink
from spanlink._documents import Words, _answers
from spanlink._library import Span, call, library
from support import BUILD


class ResultTest(BindingTest):
    def assert_same(self, result, record):
        values = json.loads(json.dumps(dataclasses.asdict(result)))
        for key in record.keys() - {"doc_key", "speakers"}:
            self.assertEqual(values[key], record[key], key)

    def assert_slices(self, result):
        self.assertTrue(result.texts)
        slices = [[result.text[start:end] for start, end in each] for each in result.char_spans]
        self.assertEqual(slices, result.texts)

    def test_text_gets_what_the_program_gives(self):
        result = self.model.predict(TEXT)
        self.assert_slices(result)
        command = ("predict", ARCHIVE, "-", *CPU)
        self.assert_same(result, json.loads(self.spanlink(*command, stdin=TEXT).stdout))
        resolved = self.spanlink(*command, "--format=resolved", stdin=TEXT).stdout
        self.assertEqual(result.resolved + "\n", resolved)
        self.assertEqual(self.model.predict(TEXT + "\n").resolved, resolved)
        edits = self.spanlink(*command, "--format=edits", stdin=TEXT).stdout
        self.assert_same(result, json.loads(edits))

    def test_an_excerpt_names_each_entity_once(self):
        text = "Zoë is gone. She lost her map, and she wept."
        spans = [Span(0, *found.span()) for found in re.finditer(r"Zoë|[Ss]he|her", text)]
        document, encoded = c_void_p(), text.encode()
        call("from_spans", document, b"a", encoded, len(encoded), (Span * 4)(*spans), 4)
        self.addCleanup(library().spanlink_document_free, document)
        result = dataclasses.replace(self.model.predict(text), **_answers(document))
        self.assertEqual(result.entities, [spanlink.Entity(0, "Zoë", None, 4, [])])
        self.assertEqual(result.edits[0], spanlink.Edit(13, 16, "Zoë", 0))
        self.assertEqual(result.excerpt(0, 1000), text)
        self.assertEqual(result.excerpt(13, len(text)), "Zoë lost her map, and she wept.")
        self.assertEqual(result.excerpt(14, 29), "he lost Zoë's map")
        self.assertEqual(result.excerpt(17, 24), "lost he")
        with self.assertRaisesRegex(spanlink.UsageError, "no stretch"):
            result.excerpt(-1, 5)

    def test_words_get_what_the_program_gives(self):
        records = json_lines(self.spanlink("predict", ARCHIVE, DOCUMENTS, *CPU).stdout)
        records = [record for record in records if record["clusters"]]
        self.assertTrue(records)
        for record in records:
            result = self.model.predict_words(record["sentences"], speakers=record.get("speakers"))
            self.assert_same(result, record)
            self.assert_slices(result)
            first, last = result.clusters[0][0]
            self.assertEqual(" ".join(result.words[first : last + 1]), result.texts[0][0])

    def test_a_flat_list_of_words_is_one_sentence(self):
        words = TEXT.split()
        self.assertEqual(self.model.predict_words(words), self.model.predict_words([words]))

    def test_speakers_come_by_sentence_or_by_word(self):
        sentences = [["I", "won"], ["You", "did", "."]]
        by_word = ["Ann", "Ann", None, None, None]
        for speakers in (["Ann", None], [by_word[:2], by_word[2:]], by_word):
            self.assertEqual(Words(sentences, speakers).speakers, [b"Ann"] * 2 + [None] * 3)

    def test_offsets_slice_any_string(self):
        for start in (
            "\ufeff",
            "\ufeff\ufeff",
            "👩‍👩‍👧 e\u0301 ",
            "a\0b ",
            "\r\n\r\n",
            '"\\\u2028',
        ):
            with self.subTest(start=start):
                result = self.model.predict(start + TEXT)
                self.assert_slices(result)
                self.assertTrue(result.resolved.startswith(start))

    def test_a_byte_order_mark_is_no_word(self):
        self.assertEqual(self.model.predict("\ufeff" + TEXT).texts, self.model.predict(TEXT).texts)

    def test_no_words_give_no_clusters(self):
        for text in ("", " \n", "\ufeff"):
            result = self.model.predict(text)
            self.assertEqual((result.clusters, result.words, result.resolved), ([], [], text))
        self.assertEqual(self.model.predict_words([]).clusters, [])

    def test_a_result_outlives_its_model_and_pickles_by_its_public_name(self):
        result = self.model.predict(TEXT)
        self.model.close()
        pickled = pickle.dumps(result)
        self.assertNotIn(b"_result", pickled)
        self.assertEqual(pickle.loads(pickled), result)
        self.assertIn("<mark", pickle.loads(pickled)._repr_html_())

    def test_the_repr_is_short_and_shows_mentions(self):
        result = self.model.predict(" ".join([TEXT] * 100))
        self.assertIn(repr(result.texts[0][0]), repr(result))
        self.assertLess(len(repr(result)), 2000)

    def test_settings_reach_the_model(self):
        settings = {"prediction": {"link_threshold": 100}, "model.singletons": False}
        with load(settings=settings) as model:
            self.assertEqual(model.predict(TEXT).clusters, [])

    def test_mistakes_are_named(self):
        predict, words, usage = self.model.predict, self.model.predict_words, spanlink.UsageError
        for kind, message, mistake in [
            (TypeError, "not bytes; decode it", lambda: predict(b"text")),
            (TypeError, "read the file first", lambda: predict(DOCUMENTS)),
            (TypeError, "not NoneType", lambda: predict(None)),
            (TypeError, "not dict", lambda: predict({"text": TEXT})),
            (TypeError, r"texts\[0\].*predict_words", lambda: list(predict([["a", "b"]]))),
            (usage, "character 2 is the lone surrogate", lambda: predict("a \udc80")),
            (usage, "batch_size is 0", lambda: predict([TEXT], batch_size=0)),
            (TypeError, "raw text goes to predict", lambda: words(TEXT)),
            (usage, "strings of several words", lambda: words([TEXT, TEXT])),
            (TypeError, r"sentences\[1\]\[0\] should be a str", lambda: words([["a"], [1]])),
            (usage, r"sentences\[1\] has a NUL", lambda: words(["a", "b\0"])),
            (usage, "speakers has 2 items", lambda: words(["a"] * 3, speakers=["x", "y"])),
            (usage, "1 names for 2 words", lambda: words([["a", "b"]], speakers=[["x"]])),
            (usage, "not a size", lambda: load(budget="lots")),
            (usage, "has a NUL", lambda: load(device="cpu\0")),
            (usage, "did you mean model.singletons", lambda: load(settings={"model.singleton": 1})),
            (TypeError, "settings should be a dict", lambda: load(settings=["precision=int8"])),
            (spanlink.BudgetError, "the budget is", lambda: load(budget=2 << 20)),
            (spanlink.Error, "no such model", lambda: spanlink.load(self.scratch / "en")),
            (TypeError, "spanlink.load", lambda: spanlink.Model("en")),
        ]:
            with self.subTest(message=message), self.assertRaisesRegex(kind, message):
                mistake()


class Drawing(HTMLParser):
    """The text of the first paragraph, and of each cluster's marks."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.marked, self.open, self.inside = set(), "", {}, [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.inside |= tag == "p" and tag not in self.tags
        self.tags.add(tag)
        if tag == "mark":
            self.open.append(dict(attributes)["data-n"])

    def handle_endtag(self, tag):
        self.inside &= tag != "p"
        if tag == "mark":
            self.open.pop()

    def handle_data(self, data):
        self.text += data if self.inside else ""
        for cluster in self.open:
            self.marked[cluster] = self.marked.get(cluster, "") + data


def result_of(text, char_spans):
    return spanlink.Result(text, [], [], [], char_spans, [], text)


class NotebookTest(BindingTest):
    def test_text_stays_text(self):
        text = f'<script>alert("&amp;")</script></h2></article> $1 {TEXT} $2 <img src=x>'
        drawing = Drawing(self.model.predict(text)._repr_html_())
        self.assertEqual(drawing.text, text)
        self.assertTrue(drawing.marked)
        self.assertFalse(drawing.tags & {"script", "img", "html", "body"})

    def test_nested_and_crossing_mentions(self):
        html = result_of("a b c d", [[(0, 5)], [(2, 3)], [(4, 7)]])._repr_html_()
        self.assertEqual(Drawing(html).marked, {"1": "a b c", "2": "b", "3": "c d"})

    def test_no_style_leaks(self):
        (style,) = re.findall("<style>(.*?)</style>", self.model.predict(TEXT)._repr_html_(), re.S)
        selectors = re.sub(r"\([^()]*\)", "", re.sub(r"\{.*?\}", ",", style, flags=re.S))
        scopes = {re.match(r"[.\w-]*", each.strip())[0] for each in selectors.split(",")[:-1]}
        self.assertEqual(scopes, {".spanlink-result"})

    def test_a_novel_shows_its_start(self):
        text = "word " * 100_000
        html = result_of(text, [[(0, 4), (400_000, 400_004)], [(9_995, 10_004)]])._repr_html_()
        self.assertEqual(Drawing(html).marked, {"1": "word"})
        self.assertIn("The first 9,999 of 500,000 characters", html)

    def test_drawing_needs_neither_a_model_nor_the_program(self):
        (self.scratch / "libspanlink.so.1").symlink_to(BUILD / "libspanlink.so.1")
        source = "print(spanlink.Result('Ann ran', [], [], [], [[(0, 3)]], [], '')._repr_html_())"
        html = self.script(source, env={"SPANLINK_BUILD": str(self.scratch)}).stdout
        self.assertEqual(Drawing(html).marked, {"1": "Ann"})

    def test_what_cannot_be_drawn_falls_back_with_a_warning(self):
        too_deep = result_of("a " * 300, [[(0, end)] for end in range(1, 600, 2)])
        with self.assertLogs("spanlink", "WARNING"):
            self.assertIsNone(too_deep._repr_html_())
        for text, span in [("a \udc80", (0, 1)), ("a b", (-1, 1)), ("a b", (1, 2))]:
            with self.assertLogs("spanlink", "WARNING"):
                self.assertIsNone(result_of(text, [[span]])._repr_html_())
