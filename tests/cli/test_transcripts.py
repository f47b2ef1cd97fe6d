"""Lines of "Name: text" get their speakers, and each name is tied to its "I" and "you"."""

from inputs import SAMPLES, InputTest
from models import ARCHIVE, CPU
from support import json_lines

LABELS = [
    "{name}: ",
    "{name}:\t",
    "[10:0{n}] {name}:\u00a0",
    "[00:01:0{n}] {name}: ",
    "10:0{n} PM - {name}: ",
    "12/03/2024, 10:0{n} - {name}: ",
    "2024-03-12T10:0{n}:00Z {name}: ",
    "{name} (10:0{n}): ",
    "{name} 10:0{n} am: ",
    "{name} [host]: ",
]
TURNS = [
    ("Dr. Ida Lee", "I saw you."),
    ("Speaker 2", "Then you know my name."),
    ("Dr. Ida Lee", "No."),
]


class Transcripts(InputTest):
    def speakers(self, text, *flags):
        [own] = self.read("a.txt", text, *flags)
        return [sorted(set(names)) for names in own.get("speakers", [])]

    def tied(self, path, threshold=1e6):
        flags = (*CPU, f"--set=prediction.link_threshold={threshold}")
        return json_lines(self.spanlink("predict", ARCHIVE, path, *flags).stdout)[0]["texts"]

    def test_the_sample_has_three_people_whatever_the_model_says(self):
        people = [["Alice", "I", "Alice", "I"], ["Bob", "Bob", "Bob", "I"], ["Carol", "Carol", "I"]]
        self.assertEqual(self.tied(SAMPLES / "chat.txt"), people)
        for cluster in self.tied(SAMPLES / "chat.txt", -1e6):
            self.assertLessEqual(len({"Alice", "Bob", "Carol"} & set(cluster)), 1)

    def test_labels_with_times_tie_names_to_i_and_between_two_people_to_you(self):
        for label in LABELS:
            with self.subTest(label):
                lines = [
                    label.format(name=name, n=n) + said for n, (name, said) in enumerate(TURNS)
                ]
                self.assertEqual(self.speakers("\r\n".join(lines)), [[name] for name, _ in TURNS])
                self.assertEqual(
                    self.tied(self.scratch / "a.txt"),
                    [["Dr. Ida Lee", "I", "you", "Dr. Ida Lee"], ["you", "Speaker 2"]],
                )

    def test_a_turn_goes_on_until_the_next_label(self):
        text = "Standup\n\nANN: I left\nfor this: lunch.\nNote: it rained.\nBo:\nYes.\nAnn: No."
        self.assertEqual(
            self.speakers(text + "\nBo: Go."), [["-"], ["ANN"], ["ANN"], ["Bo"], ["ANN"], ["Bo"]]
        )
        chat = "\u200e[10:01] +1 555 0100: I left.\n[10:02] Bo \U0001f600: Bye.\nLee, Jo: Bye."
        self.assertEqual(self.speakers(chat), [["+1 555 0100"], ["Bo \U0001f600"], ["Lee, Jo"]])
        self.assertEqual(self.speakers("ann: i left\nbo_7: ok"), [["ann"], ["bo_7"]])
        mixed = "Ann: I left.\nBo: Why?\nAnn: Rain.\ncy: i stayed"
        self.assertEqual(self.speakers(mixed), [["Ann"], ["Bo"], ["Ann"], ["cy"]])

    def test_notes_fields_and_glossaries_have_no_speakers(self):
        for prose in (
            "Mind the stove.\nWarning: hot\nNote: you may get burnt.\nWarning: very hot",
            "From: Ann\nTo: Bo\nSubject: Lunch\n\nI will bring you some.",
            "Monday: I met Ann.\nTuesday: I met her again.",
            "Pros: I like it.\nCons: I lost it.",
            "Setting: We tried.\nDesign: We failed.",
            "Cat: a small animal\nDog: a larger one",
            "Ann: I am alone here.\nAnn: Still alone.",
        ):
            self.assertEqual(self.speakers(prose), [], prose)

    def test_one_without_labels_gets_a_warning(self):
        self.assertEqual(self.speakers("Ida  0:03\nI came.\n", "--from", "transcript"), [])
        self.assertIn('a.txt: no line starts with "Name:"', self.said)
        self.assertEqual(self.speakers("Ida: I came.\n", "--from", "transcript"), [["Ida"]])
        self.assertNotIn("warning", self.said)

    def test_from_decides(self):
        self.assertEqual(self.speakers("Ann: I ran.\nBo: I sat.", "--from", "text"), [])
        self.assertEqual(self.speakers("Ann: Hello.", "--from", "transcript"), [["Ann"]])
