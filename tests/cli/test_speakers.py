"""A known speaker's "I" is that speaker, whatever the model's scores say."""

import json

from models import CPU, ModelTest, sets

# I1 and I2 are two speakers' own. No rule holds for a bare I.
TURNS = [
    ("Ada", "I1 saw it and I1 ran ."),
    ("Bo", 'Well , I2 said " I will " , and I2 did .'),
    ("-", "Then I left ."),
    ("Ada", "In World War I he said \u201c I know"),
    ("Bo", "I2 heard \u2018 I do \u2019 from the dogs ' owner , so I2 went ."),
    ("Ada", "In phase I on I - 95 , i went and he says ' I will ' ."),
    ("Bo", 'Elizabeth I had a 5 " nail and said " I will " .'),
    ("_", "I go and I stay ."),
    ("Bo", "She said ' well , I know ' and I2 left ."),
    ("Ada", "I1 see ."),
]
MARKED = [word for _, turn in TURNS for word in turn.split()]
OWN = [{at for at, word in enumerate(MARKED) if word.endswith(digit)} for digit in "12"]
NO_LINKS = {"prediction.link_threshold": 1e6}
ALL_LINKS = {"prediction.link_threshold": -1e6}


class Speakers(ModelTest):
    def setUp(self):
        super().setUp()
        settings = {"model.speakers": "true", "model.max_span_width": 1, "training.max_steps": 1}
        self.model = self.train("run", settings)
        sentences = [[word.rstrip("12") for word in turn.split()] for _, turn in TURNS]
        self.talk = {"sentences": sentences, "speakers": [name for name, _ in TURNS]}

    def clusters(self, settings, model=None):
        flags = (*CPU, *sets(settings))
        done = self.spanlink(
            "predict", model or self.model, "-", *flags, stdin=json.dumps(self.talk)
        )
        return [{start for start, _ in own} for own in json.loads(done.stdout)["clusters"]]

    def test_they_are_joined_whether_or_not_their_spans_are_kept(self):
        for kept in (0, 0.1, 0.5, 1):
            for window in (4096, 12):
                settings = {"model.spans_per_word": kept, "prediction.window_words": window}
                self.assertEqual(self.clusters(NO_LINKS | settings), OWN, settings)

    def test_a_model_that_links_everything_keeps_two_speakers_apart(self):
        for kept in (0.5, 1):
            for window in (4096, 12):
                settings = {"model.spans_per_word": kept, "prediction.window_words": window}
                found = [
                    [own & cluster for own in OWN]
                    for cluster in self.clusters(ALL_LINKS | settings)
                    if cluster & (OWN[0] | OWN[1])
                ]
                self.assertCountEqual(found, [[OWN[0], set()], [set(), OWN[1]]])

    def test_a_speakers_only_my_is_no_antecedent_of_anothers_i(self):
        self.talk = {"sentences": [["my"], ["I"]], "speakers": ["Ada", "Bo"]}
        self.assertEqual(self.clusters(ALL_LINKS | {"model.spans_per_word": 1}), [])

    def test_it_can_be_turned_off(self):
        self.assertEqual(self.clusters(NO_LINKS | {"prediction.anchor_speakers": "false"}), [])

    def test_a_model_without_speakers_has_no_such_rule(self):
        plain = self.train("plain", {"training.max_steps": 1})
        self.assertEqual(self.clusters(NO_LINKS, plain), [])

    def test_validation_follows_the_rule_too(self):
        clusters = [[[at, at] for at in sorted(own)] for own in OWN]
        dev = self.write_documents("dev.jsonl", [self.talk | {"clusters": clusters}])
        self.train(
            "again", {"model.speakers": "true", "training.epochs": 1} | NO_LINKS, "--dev", dev
        )
        self.assertIn("dev F1 100.00", self.said)
