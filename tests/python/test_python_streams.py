"""Many texts: in order, lazily, and with the results before a bad one."""

import enum
import itertools
import re

from binding import TEXT, BindingTest, load, spanlink
from spanlink._stream import Stream

TEXTS = [" ".join(TEXT.split()[count % 9 :] * (1 + count % 3)) for count in range(70)] + [""]


class StreamTest(BindingTest):
    def test_results_come_in_order_however_they_are_batched(self):
        def outline(results):
            return [(result.text, result.clusters) for result in results]

        singly = outline(map(self.model.predict, TEXTS))
        self.assertEqual(outline(self.model.predict(TEXTS)), singly)
        self.assertEqual(outline(self.model.predict(iter(TEXTS), batch_size=7)), singly)
        self.assertEqual(list(self.model.predict([])), [])

    def read_ahead(self, text, **options):
        """How many texts of an endless iterator are read for the first result."""
        counter = itertools.count()
        next(self.model.predict((text for _ in counter), **options))
        return next(counter)

    def test_an_iterator_is_answered_before_its_next_text_is_read(self):
        self.assertEqual(self.read_ahead(TEXT), 1)

    def test_a_batch_is_bounded_in_texts_and_in_size(self):
        self.assertEqual(self.read_ahead(TEXT, batch_size=5), 5)
        self.assertEqual(self.read_ahead(TEXT + " " * 20_000, batch_size=5), 1)

    def test_a_gpu_gets_larger_batches(self):
        texts = iter([TEXT.ljust(1 << 15)] * 20)
        next(Stream(texts, 64, self.model._run, on_gpu=True))
        self.assertEqual(len(list(texts)), 20 - 8)

    def assert_two_results_then(self, kind, message, stream):
        self.assertEqual([result.text for result in itertools.islice(stream, 2)], [TEXT] * 2)
        self.assertRaisesRegex(kind, message, next, stream)

    def test_a_bad_item_raises_in_its_turn_and_the_rest_follow(self):
        for bad, kind in [(None, TypeError), ("\ud800", ValueError), ("a" * 2**21, spanlink.Error)]:
            with self.subTest(kind=kind):
                stream = self.model.predict([TEXT, TEXT, bad, "One more.", "The last."])
                self.assert_two_results_then(kind, r"^texts\[2\]", stream)
                self.assertEqual([result.text for result in stream], ["One more.", "The last."])

    def test_texts_that_were_read_ahead_of_a_refused_one_are_not_lost(self):
        def run(batch):
            if any(text.encoded == b"bad" for text in batch):
                raise spanlink.BudgetError("refused")
            return self.model._run(batch)

        stream = Stream(iter([TEXT, TEXT, "bad", "One more.", "The last."]), 64, run)
        self.assert_two_results_then(spanlink.BudgetError, "refused", stream)
        self.assertEqual([result.text for result in stream], ["One more.", "The last."])

    def test_containers_that_would_be_misread_are_refused(self):
        table = type("Table", (list,), {"ndim": 2})(["a column's name"])
        self.assertRaisesRegex(TypeError, "one column", self.model.predict, table)
        self.assertRaisesRegex(TypeError, "is set", self.model.predict_words, [{"a", "b"}])
        for speakers, message in [({"Ann": 1}, "is dict"), ([1], "should be a str")]:
            with self.assertRaisesRegex(TypeError, message):
                self.model.predict_words([["a", "b"]], speakers=speakers)

    def test_a_subclass_of_str_gives_its_value(self):
        texts = enum.Enum("Texts", {"FERRY": TEXT}, type=str)
        self.assertEqual([result.text for result in self.model.predict(texts)], [TEXT])

    def test_results_before_the_iterators_own_failure_come_first(self):
        def texts():
            yield from (TEXT, TEXT)
            raise OSError("the disk is gone")

        self.assert_two_results_then(OSError, "disk", self.model.predict(texts(), batch_size=9))

    def test_a_text_over_the_budget_is_named_and_the_model_goes_on(self):
        with self.assertRaises(spanlink.BudgetError) as refusal:
            load(budget="2MiB", words=100)
        needed = int(re.search(r"\((\d+) bytes\)", str(refusal.exception))[1])
        with load(budget=needed + (1 << 20), words=100) as model:
            stream = model.predict([TEXT, TEXT, "a " * 500_000])
            self.assert_two_results_then(spanlink.BudgetError, r"texts\[2\]", stream)
            self.assertEqual(model.predict(TEXT), self.model.predict(TEXT))

    def test_words_given_as_texts_get_a_warning(self):
        with self.assertWarnsRegex(UserWarning, "predict_words") as caught:
            self.model.predict(TEXT.split())
        self.assertEqual(caught.filename, __file__)
