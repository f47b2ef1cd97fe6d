"""Long documents, window by window, and the others packed together."""

import json

from models import ARCHIVE, CPU, DOCUMENTS, ModelTest, log_of, sets
from support import cluster_set, json_lines

SENTENCES = [s for document in json_lines(DOCUMENTS.read_text()) for s in document["sentences"]]
WORDS = sum(map(len, SENTENCES))


class Windows(ModelTest):
    def setUp(self):
        super().setUp()
        self.book = self.write_documents("book.jsonl", [{"sentences": SENTENCES, "clusters": []}])

    def predict(self, path, window, *more, **options):
        window = sets({"prediction.window_words": window})
        done = self.spanlink("predict", ARCHIVE, path, *window, *more, *CPU, **options)
        self.said = done.stderr
        return json_lines(done.stdout)

    def plan(self, words, *more, **options):
        arguments = ("plan", ARCHIVE, "--words", words, "--json", *CPU, *more)
        return json.loads(self.spanlink(*arguments, **options).stdout)

    def test_a_document_that_fills_one_window_gets_the_plain_result(self):
        plain = self.predict(self.book, "off")
        self.assertEqual(self.predict(self.book, WORDS), plain)
        self.assertNotEqual(self.predict(self.book, WORDS - 1), plain)

    def test_links_reach_over_windows_and_agree_with_the_clusters(self):
        [found] = self.predict(self.book, 40, "--format", "allennlp")
        spans, groups, longest = found["top_spans"], {}, 0
        self.assertEqual(spans, sorted(spans))
        self.assertGreater(spans[-1][0], WORDS - 40)
        for span, slot in enumerate(found["predicted_antecedents"]):
            earlier = found["antecedent_indices"][span][slot] if slot >= 0 else span
            groups[span] = groups.get(earlier, [])
            groups[span].append(spans[span])
            longest = max(longest, spans[span][0] - spans[earlier][0])
        self.assertGreater(longest, 80)
        linked = [group for group in groups.values() if len(group) > 1]
        self.assertEqual(cluster_set(linked), cluster_set(found["clusters"]))

    def test_tiny_windows_and_endless_sentences_lose_no_word(self):
        words = sum(SENTENCES, [])
        path = self.write_documents("breathless.jsonl", [{"sentences": [[], words, []]}])
        for window in (1, 3, 50):
            [found] = self.predict(path, window)
            self.assertEqual(sum(found["sentences"], []), words)
        self.assertTrue(found["clusters"])

    def test_the_models_memory_does_not_grow_with_the_document(self):
        short, long = (self.plan(words)["parts"] for words in (10_000, 1_000_000))
        self.assertLess(short.pop("runtime"), long.pop("runtime"))
        self.assertEqual(short, long)

    def test_a_refusal_offers_a_window_that_fits(self):
        whole = ("--set", "prediction.window_words=off")
        least = self.plan(200_000, *whole, "--budget", "1MiB", status=3)["peak_bytes"]
        budget = ("--budget", f"{(least >> 20) - 20}MiB")
        done = self.spanlink("plan", ARCHIVE, "--words", 200_000, *whole, *budget, *CPU, status=3)
        offer = next(word for word in done.stderr.split() if word.startswith("prediction.window"))
        self.assertTrue(self.plan(200_000, "--set", offer, *budget)["fits"])

    def test_a_mention_across_a_cut_counts_against_mention_recall(self):
        document = {"sentences": [list("abcd")], "clusters": [[[0, 0], [1, 2]]]}
        path = self.write_documents("cut.jsonl", [document])
        settings = sets({"prediction.window_words": 2, "model.spans_per_word": 5})
        done = self.spanlink("evaluate", ARCHIVE, path, "--json", *settings, *CPU)
        self.assertEqual(json.loads(done.stdout)["mention_recall"], 0.5)

    def test_extra_spans_are_kept_in_each_window_but_at_most_one_a_word(self):
        path = self.write_documents("short.jsonl", [{"sentences": [list("abcde")] * 4}])
        for window, extra, kept in (("off", 0, 4), ("off", 3, 7), ("off", 99, 24), (5, 3, 16)):
            settings = sets({"model.spans_per_word": 0.2, "model.extra_spans": extra})
            [found] = self.predict(path, window, "--format", "allennlp", *settings)
            self.assertEqual(len(found["top_spans"]), kept)

    def test_validation_uses_the_windows_that_evaluation_does(self):
        settings = {"training.epochs": 1, "prediction.window_words": 30}
        run = self.train("run", settings, "--init", ARCHIVE, "--dev", DOCUMENTS)
        evaluated = json.loads(self.spanlink("evaluate", run, DOCUMENTS, "--json", *CPU).stdout)
        validated = log_of(run)[-1]["validation"]
        # Training multiplies with oneDNN, and prediction does not, so the last bit may differ.
        self.assertAlmostEqual(validated.pop("loss"), evaluated.pop("loss"), delta=1e-6)
        self.assertEqual(validated, evaluated)

    def test_packing_keeps_the_order_and_the_results(self):
        """Documents from a pipe are never packed."""
        documents = [
            {"doc_key": f"d{n}", "sentences": SENTENCES[n % 11 : n % 11 + n % 4]}
            for n in range(300)
        ]
        documents[150]["sentences"] = SENTENCES * 3
        path = self.write_documents("many.jsonl", documents)
        packed, alone = self.predict(path, 500), self.predict("-", 500, stdin=path.read_text())
        self.assertEqual([d["doc_key"] for d in packed], [d["doc_key"] for d in documents])
        self.assertEqual([d["clusters"] for d in packed], [d["clusters"] for d in alone])
        self.assertGreater(sum(bool(d["clusters"]) for d in packed), 100)
