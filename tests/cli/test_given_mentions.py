"""--mentions-field: a model clusters just the spans that it is given."""

import json

from inputs import SAMPLES, InputTest
from models import ARCHIVE, CPU, DOCUMENTS, sets
from support import cluster_set, json_lines

GIVEN = json.loads((SAMPLES / "given.jsonl").read_text())


class GivenMentions(InputTest):
    def predict(self, path, settings=None, field="found", model=ARCHIVE, status=0):
        flags = ("--mentions-field", field, *CPU, *sets(settings or {}))
        done = self.spanlink("predict", model, path, *flags, status=status)
        return done.stderr if status else json_lines(done.stdout)

    def spans(self, path, settings=None, key="char_spans"):
        return [sorted(sum(own[key], [])) for own in self.predict(path, settings)]

    def test_the_clusters_hold_exactly_those_spans_of_any_width(self):
        self.assertEqual(self.spans(SAMPLES / "given.jsonl"), [GIVEN["found"]])
        spans = [[0, 4], [0, 85], [9, 13], [35, 37], [53, 63]]
        records = [GIVEN | {"found": own} for own in (spans[::-1] * 2, [], None, spans[:1], spans)]
        path = self.write_documents("a.jsonl", records)
        for settings in (
            {"model.spans_per_word": 0, "memory.span_tile": 2},
            {"prediction.window_words": 5},
            {"prediction.mention_threshold": 1e6, "precision": "int8"},
        ):
            self.assertEqual(self.spans(path, settings), [spans, [], [], spans[:1], spans])

    def test_given_the_spans_that_it_keeps_a_model_links_them_as_before(self):
        done = self.spanlink("predict", ARCHIVE, DOCUMENTS, "--format=allennlp", *CPU)
        own = json_lines(done.stdout)
        records = json_lines(DOCUMENTS.read_text())
        path = self.write_documents(
            "a.jsonl", [a | {"found": b["top_spans"]} for a, b in zip(records, own)]
        )
        linked = [[one for one in each["clusters"] if len(one) > 1] for each in self.predict(path)]
        self.assertTrue(any(linked))
        self.assertEqual(list(map(cluster_set, linked)), [cluster_set(b["clusters"]) for b in own])

    def test_they_are_read_as_taggers_and_pandas_write_them(self):
        for found in ([[0, 7, "ORG"]], [{"start": 0, "end": 7, "score": 1}], [[[0, 7]]]):
            path = self.write_documents("a.jsonl", [GIVEN | {"found": found}])
            self.assertEqual(self.spans(path), [[[0, 7]]])
        table = self.write(
            "a.csv", 'text,Found\nAnn ran.,"[(0, 3, \'PER\', ""O\'Neil"", None, True)]"\nBo ran.,\n'
        )
        self.assertEqual(self.spans(table), [[[0, 3]], []])

    def test_no_rule_adds_a_mention(self):
        talk = {"text": "Ann: I ran.\nBo: I sat.", "text_form": "transcript", "found": [[5, 6]]}
        self.assertEqual(self.spans(self.write_documents("a.jsonl", [talk])), [[[5, 6]]])

    def test_evaluate_takes_the_gold_mentions_of_any_form(self):
        for data in (DOCUMENTS, SAMPLES / "named_ids.conll"):
            flags = ("--mentions-field=clusters", "--json", *CPU)
            scores = json.loads(self.spanlink("evaluate", ARCHIVE, data, *flags).stdout)
            self.assertEqual((scores["mentions"]["recall"], scores["mention_recall"]), (1, 1))

    def test_bad_ones_are_refused_with_their_place(self):
        for record, message in (
            ({"text": "Hi"}, 'no "found"; its keys are "text". Name the right one by --mentions-'),
            ({"text": "Hi", "found": [[0, 3]]}, '"found": mention [0, 3] ends past the text'),
            ({"text": "Hi", "found": ["Hi"]}, '"found": item 1 should be [start, end]'),
            ({"tokens": ["Hi"], "found": [{"start": 0, "end": 0}]}, "objects count characters"),
            ({"tokens": ["Hi"], "found": [[0, 2]]}, "offsets count words"),
        ):
            said = self.predict(self.write_documents("a.jsonl", [record]), status=1)
            self.assertIn("a.jsonl:1: ", said)
            self.assertIn(message, said)
        self.assertIn("no JSON record and no table", self.predict(SAMPLES / "chat.txt", status=1))
