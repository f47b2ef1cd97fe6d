"""Training on several corpora with weights, on partly labelled documents, and from --init."""

import json
from collections import Counter

from models import ARCHIVE, CONFIG, CPU, DOCUMENTS, RANDOM, ModelTest, log_of, steps_of, weights_of
from support import json_lines


def of_length(words):
    return {"doc_key": f"d{words}", "tokens": ["owl"] * words, "clusters": [[[0, 0], [2, 2]]]}


class Weights(ModelTest):
    def setUp(self):
        super().setUp()
        self.large = self.write_documents("large.jsonl", map(of_length, range(10, 16)))
        self.small = self.write_documents("small.jsonl", map(of_length, (20, 21)))
        self.mixed = ("--train", self.large, "--weight", 0.5, "--train", self.small, "--weight", 2)
        self.settings = {**RANDOM, "training.epochs": 2}

    def test_a_fraction_goes_round_its_corpus_and_a_multiple_repeats_it(self):
        steps = steps_of(self.train("run", self.settings, *self.mixed))
        self.assertIn("with --weight 0.5, an epoch takes 3 from its 6", self.said)
        for epoch in (1, 2):
            seen = Counter(step["words"] for step in steps if step["epoch"] == epoch)
            self.assertEqual((seen[20], seen[21], seen.total()), (2, 2, 7))
        self.assertEqual(sorted(s["words"] for s in steps if s["words"] < 20), [*range(10, 16)])

    def test_two_files_train_as_one_that_joins_them(self):
        joined = self.scratch / "joined.jsonl"
        joined.write_text(self.large.read_text() + self.small.read_text())
        one = self.train("one", self.settings, "--train", joined)
        two = self.train("two", self.settings, "--train", self.large, "--train", self.small)
        self.assertEqual(weights_of(two), weights_of(one))

    def test_recovery_is_bit_for_bit_and_refuses_other_weights(self):
        whole = self.train("whole", self.settings, *self.mixed)
        self.train("broken", {**self.settings, "training.max_steps": 9}, *self.mixed)
        self.train("broken", self.settings, *self.mixed[:-1], 3, "--recover", status=1)
        self.assertIn("is not what the run began with", self.said)
        broken = self.train("broken", self.settings, *self.mixed, "--recover")
        self.assertEqual(weights_of(broken), weights_of(whole))

    def test_a_run_as_config_does_not_take_a_part_of_its_mix_for_the_whole(self):
        for name, mix in (("two", self.mixed), ("weighted", self.mixed[:4])):
            self.train(name, {"training.max_steps": 1}, *mix)
            again = ("train", self.scratch / name, "-s", self.scratch / f"{name}-again", *CPU)
            self.assertIn("give --train FILE", self.spanlink(*again, status=2).stderr)

    def test_init_names_a_change_of_speakers(self):
        self.train("run", {"model.speakers": "true"}, "--init", ARCHIVE, status=1)
        self.assertIn("without model.speakers; add --set model.speakers=false", self.said)

    def test_the_plan_has_every_corpus(self):
        said = self.spanlink("plan", CONFIG, *self.mixed, *CPU).stdout
        self.assertIn("small.jsonl:2", said)

    def test_a_misplaced_or_senseless_weight_is_refused(self):
        data = ("--train", self.small)
        for flags in (("--weight", 2, *data), (*data, "--weight", 2, "--weight", 3)):
            self.train("run", {}, *flags, status=2)
            self.assertIn("give one after each --train", self.said)
        for weight in ("0", "-1", "nan", "2x", "", "1e9"):
            self.train("run", {}, *data, f"--weight={weight}", status=2)
            self.assertIn("expected a number above 0", self.said)


class PartlyLabelled(ModelTest):
    KEY = {"doc_key": "a", "tokens": list("abcdefgh"), "partly_labelled": True}

    def test_unmarked_spans_teach_nothing(self):
        text = json_lines(DOCUMENTS.read_text())[0] | {"clusters": []}
        settings = {"model.mention_loss": 1, "training.max_steps": 1}
        for name, partly in (("wrong", False), ("unknown", True)):
            data = self.write_documents(name + ".jsonl", [text | {"partly_labelled": partly}])
            [step] = steps_of(self.train(name, settings, "--train", data, "--init", ARCHIVE))
            self.assertEqual((step["loss"] == 0, step["gradient_norm"] == 0), (partly, partly))

    def test_the_american_spelling_counts(self):
        line = json.dumps({"tokens": ["a"], "clusters": [], "partly_labeled": True})
        read = json.loads(self.spanlink("convert", "-", stdin=line).stdout)
        self.assertEqual((read["partly_labelled"], "partly_labeled" in read), (True, False))

    def test_marked_spans_compete_only_with_each_other(self):
        """With the head at zero every choice is as likely, and every span is kept here."""
        settings = {"model.spans_per_word": 9, "model.max_antecedents": 99, "training.epochs": 1}
        data = self.write_documents(
            "key.jsonl", [self.KEY | {"clusters": [[[0, 0], [5, 5]], [[2, 3]]]}]
        )
        decayed = {"training.weight_decay": 1, "training.schedule": "constant"}
        rates = {"training.learning_rate": 1, "training.optimizer": "adamw"}
        zero = self.train("zero", settings | decayed | rates, "--train", data)
        loss = json.loads(self.spanlink("evaluate", zero, data, "--json", *CPU).stdout)["loss"]
        self.assertAlmostEqual(loss, 1.791759, places=5)  # log 1 + log 2 + log 3

    def test_only_links_among_the_marked_are_scored(self):
        key = self.write_documents(
            "key.jsonl", [self.KEY | {"clusters": [[[0, 0], [5, 5]], [[2, 3]]]}]
        )
        for clusters, muc in (
            ([[[0, 0], [1, 1], [5, 5]], [[6, 6], [7, 7]]], 1),
            ([[[0, 0], [2, 3], [5, 5]]], 2 / 3),
            ([], 0),
        ):
            response = self.write_documents("response.jsonl", [self.KEY | {"clusters": clusters}])
            done = self.spanlink("score", key, response, "--json")
            self.assertIn("1 of the key's documents is partly labelled", done.stderr)
            self.assertNotIn("warning", done.stderr)
            scores = json.loads(done.stdout)
            self.assertAlmostEqual(scores["muc"]["f1"], muc)
            self.assertEqual(scores["mentions"]["f1"], 1)

    def test_the_mark_survives_conversion_but_not_prediction(self):
        data = self.write_documents("key.jsonl", [self.KEY | {"clusters": [[[5, 5]], [[0, 0]]]}])
        self.assertIs(json.loads(self.spanlink("convert", data).stdout)["partly_labelled"], True)
        self.assertNotIn("partly", self.spanlink("predict", ARCHIVE, data, *CPU).stdout)
        for form in ("conll", "conllu", "allennlp"):
            said = self.spanlink("convert", data, data, "--format", form).stderr
            self.assertEqual(said.count('"partly_labelled" is not written'), 1, form)
        data = self.write_documents("bad.jsonl", [self.KEY | {"partly_labelled": "yes"}])
        said = self.spanlink("convert", data, status=1).stderr
        self.assertIn('bad.jsonl:1: "partly_labelled" should be true or false', said)


class Start(ModelTest):
    def test_init_is_validated_once_before_step_1(self):
        flags = ("--init", ARCHIVE, "--dev", DOCUMENTS, "--recover")
        self.train("run", {"training.max_steps": 1}, *flags)
        self.assertIn("before step 1: dev F1", self.said)
        log = log_of(self.train("run", {}, *flags))
        alone = json.loads(self.spanlink("evaluate", ARCHIVE, DOCUMENTS, "--json", *CPU).stdout)
        self.assertEqual([line["epoch"] for line in log if "step" not in line], [0, 1, 2, 3])
        self.assertEqual(log[0]["validation"]["coref_f1"], alone["coref_f1"])

    def test_a_run_that_only_got_worse_says_so(self):
        own = self.scratch / "own.jsonl"
        self.spanlink("predict", ARCHIVE, DOCUMENTS, *CPU, "--output-file", own)
        flags = ("--init", ARCHIVE, "--dev", own, "--recover")
        self.train("run", {"training.learning_rate": 0.3, "training.max_steps": 1}, *flags)
        self.train("run", {"training.learning_rate": 0.3}, *flags)
        self.assertRegex(self.said, "no epoch reached the dev F1 .* 100.00")
