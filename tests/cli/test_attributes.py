"""Mentions' heads, types, numbers and forms: reading, learning, predicting and scoring them."""

import json
import re

from models import ARCHIVE, CPU, ModelTest, sets
from support import json_lines

TEXT = "The captain saw two engineers . They asked her about the ferry and its pump ."
WORDS = TEXT.split()
ATTRIBUTES = [
    {"span": span, "head": head, "type": kind, "number": number, "form": form}
    for span, head, kind, number, form in (
        ([0, 1], 1, "person", "singular", "description"),
        ([3, 4], 3, "person", "plural", "quantified"),
        ([6, 6], 6, "person", "plural", "pronoun"),
        ([8, 8], 8, "person", "singular", "pronoun"),
        ([10, 11], 11, "boat", "singular", "name"),
        ([13, 13], 13, "boat", "singular", "possessive"),
        ([13, 14], 14, "part", "singular", "description"),
    )
]
CLUSTERS = [[[0, 1], [8, 8]], [[3, 4], [6, 6]], [[10, 11], [13, 13]]]
DOCUMENT = {"doc_key": "a", "tokens": WORDS, "clusters": CLUSTERS, "mention_attributes": ATTRIBUTES}
TYPES = {"model.entity_types": "person, boat,part"}


class Attributes(ModelTest):
    def setUp(self):
        super().setUp()
        self.data = self.write_documents("data.jsonl", [DOCUMENT])

    def test_they_are_learnt_predicted_in_packs_and_windows_and_scored(self):
        settings = {"model.mention_loss": 1, "model.spans_per_word": 1, "model.hidden_size": 32}
        schedule = {"training.epochs": 2, "training.learning_rate": 0.02}
        model = self.train("run", TYPES | settings | schedule, "--train", self.data, "--weight", 90)
        threshold = {"prediction.mention_threshold": 0}
        done = self.spanlink("predict", model, self.data, self.data, *CPU, *sets(threshold))
        for found in json_lines(done.stdout):
            self.assertEqual(found["clusters"], CLUSTERS)
            self.assertEqual(found["mention_attributes"], ATTRIBUTES[:-1])
        self.assertEqual(self.spanlink("convert", "-", stdin=done.stdout).stdout.count("boat"), 4)

        twice = self.write_documents("twice.jsonl", [{"sentences": [WORDS, WORDS]}])
        window = {"prediction.window_words": len(WORDS), "model.singletons": "true"}
        done = self.spanlink("predict", model, twice, *CPU, *sets(threshold | window))
        later = [own for own in json.loads(done.stdout)["mention_attributes"] if own["head"] > 15]
        self.assertEqual([own["head"] - 16 for own in later], [1, 3, 6, 8, 11, 13])

        key = [{"span": [0, 1], "head": 0, "type": "person"}, *ATTRIBUTES[1:]]
        key = self.write_documents("key.jsonl", [DOCUMENT | {"mention_attributes": key}])
        scores = json.loads(self.spanlink("evaluate", model, key, "--json", *CPU).stdout)
        self.assertAlmostEqual(scores["attributes"].pop("head")["accuracy"], 5 / 6)
        self.assertEqual(
            scores["attributes"],
            {
                kind: {"accuracy": 1, "mentions": count}
                for kind, count in (("type", 6), ("number", 5), ("form", 5))
            },
        )

    def test_a_model_without_them_predicts_none_and_scores_none(self):
        self.assertNotIn("attributes", self.spanlink("predict", ARCHIVE, self.data, *CPU).stdout)
        done = self.spanlink("evaluate", ARCHIVE, self.data, "--json", *CPU)
        self.assertNotIn("attributes", done.stdout)

    def test_init_can_add_them_and_change_the_types(self):
        once, data = {"training.max_steps": 1}, ("--train", self.data)
        first = self.train("first", TYPES | once, *data, "--init", ARCHIVE)
        self.assertIn("the attributes start untrained", self.said)
        self.train(
            "same", {"model.entity_types": "person,boat, part"} | once, *data, "--init", first
        )
        self.assertNotIn("untrained", self.said)
        other = {"model.entity_types": "part,boat,person,place"}
        self.train("other", other | once, *data, "--init", first)
        self.assertIn("has other model.entity_types", self.said)
        self.assertNotIn("no use for", self.said)
        said = self.spanlink("predict", first, self.data, *sets(other), status=2).stderr
        self.assertIn("is already trained", said)

    def test_each_attribute_without_labels_is_named(self):
        given = [{"span": own["span"], "type": own["type"]} for own in ATTRIBUTES]
        data = self.write_documents("types.jsonl", [DOCUMENT | {"mention_attributes": given}])
        self.train("run", TYPES | {"training.max_steps": 1}, "--train", data)
        named = re.findall(r'in the training data have a "(\w+)"', self.said)
        self.assertEqual(named, ["number", "form", "head"])

    def test_types_and_data_that_do_not_match_are_named(self):
        self.train("run", {"model.entity_types": "person,part"}, "--train", self.data, status=1)
        self.assertRegex(self.said, r'data.jsonl:1 .*\[10, 11\] has the type "boat"; add it to')
        for types in ("a,,b", "a,b,a", "a,", "x" * 30):
            self.train("run", {"model.entity_types": types}, status=1)
            self.assertIn("it takes distinct names", self.said)
        narrow = {"model.max_span_width": 1, "training.max_steps": 1}
        self.train(
            "narrow", TYPES | narrow, "--train", self.write_documents("one.jsonl", [DOCUMENT])
        )
        self.assertIn('4 spans in "mention_attributes" are too wide', self.said)
        self.train("run", TYPES | {"training.max_steps": 1})
        self.assertIn('the training data has no "mention_attributes"', self.said)

    def test_they_read_back_in_order_with_what_is_unknown_left_out(self):
        given = [{"span": [3, 4], "type": 'a "b"', "head": None}, {"span": [0, 1]}]
        line = json.dumps(DOCUMENT | {"mention_attributes": given})
        read = json.loads(self.spanlink("convert", "-", stdin=line).stdout)["mention_attributes"]
        self.assertEqual(read, [{"span": [0, 1]}, {"span": [3, 4], "type": 'a "b"'}])

    def test_a_row_of_several_parts_cannot_have_them(self):
        parts = [{"part_id": part, "words": WORDS, "coref_spans": []} for part in (0, 1)]
        row = {"document_id": "a", "sentences": parts, "mention_attributes": ATTRIBUTES}
        said = self.spanlink("convert", "-", stdin=json.dumps(row), status=1).stderr
        self.assertIn("give each part a row of its own", said)

    def test_bad_ones_are_refused_with_their_place(self):
        for given, message in (
            ({}, "should be a list of objects"),
            ([[0, 1]], 'item 1: it has no "span"'),
            ([{"span": [0, 99]}], "ends past the document's 16 words"),
            ([{"span": [3, 4], "head": 1}], '"head" should be a word from 3 to 4'),
            ([{"span": [3, 4], "form": "noun"}], '"form" is noun; it takes: name, description'),
            ([{"span": [3, 4], "type": 3}], '"type" should be a name'),
            ([{"span": [3, 4], "typ": "a"}], 'unknown key "typ"'),
            ([{"span": [3, 4]}] * 2, "[3, 4] is listed twice"),
        ):
            line = json.dumps(DOCUMENT | {"mention_attributes": given})
            self.assertIn(message, self.spanlink("convert", "-", stdin=line, status=1).stderr)
