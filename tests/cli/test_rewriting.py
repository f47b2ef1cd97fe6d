"""Pronouns and descriptions replaced by names, and the list of those edits."""

import random

from marked import MarkedTest, marked, tagged
from support import FIXTURES, json_lines

INPUTS = FIXTURES / "inputs"


class Resolved(MarkedTest):
    def test_the_fixtures(self):
        for record in json_lines((INPUTS / "resolved.jsonl").read_text()):
            wanted = record["resolved"].removesuffix("\n") + "\n"
            self.assertEqual(self.write("resolved", record).stdout, wanted)

    def test_grammar(self):
        cases = {
            "{1 The cook} came. {1 Mara} ate. {1 She} left.": "Mara left.",
            "{1 Mara's} dog ate. {1 She} left.": "Mara left.",
            "{1 Mrs. Hale, who lived here}, ate. {1 She} left.": " Mrs. Hale left.",
            "{1 Ada, Bo and Cy} ate. {1 They} left.": " Ada, Bo and Cy left.",
            "{1 The old\nowl} woke. We saw {1 it}.": "We saw the old owl.",
            "{1 Dogs} bark, as dogs do. I feed {1 them}.": "I feed dogs.",
            "We saw {1 The Hague} and left {1 it}.": "left The Hague.",
            "We saw {1 the éclair}. {1 It} was gone.": "The éclair was gone.",
            "{1 The twins} ran. {1 They}'re home.": "The twins are home.",
            "{1 The men} lost {1 their} way.": "the men's way.",
            "{1 James} lost {1 his} way.": "James's way.",
            "{1 Mara} didn\u2019t say it was {1 hers}.": "was Mara\u2019s.",
            "{1 Mara} ate. I gave {1 her} money.": "gave Mara money.",
            "{1 Mara} ate. I told {1 her} the news.": "told Mara the news.",
            "{1 Mara} ate. I woke {1 her} gently.": "woke Mara gently.",
            "{1 Mara} ate. I took {1 her} home.": "took Mara home.",
            "{1 Mara} ate. I saw {1 her} home.": "saw Mara's home.",
            "{1 Mara} ate. I met {1 her} lovely family.": "met Mara's lovely family.",
            "{1 Mara} said {1 I} am here.": "Mara said I am here.",
            "{1 A man and {1 his} dog} left.": "A man and his dog left.",
            "We bought {1 pears}. {1 They} were hard.": "The pears were hard.",
            "I have {1 a pump}. Does {1 it} work?": "Does the pump work?",
            "I have {1 a pump}. {1 It} is a tool that sucks.": "The pump is a tool that sucks.",
            "{1 Ada} came. {1 Her} happy days began.": "Ada's happy days began.",
            "Then {1 World War I} began. {1 It} was long.": "World War I was long.",
            "{1 Ada} bought {2 a lamp}. {2 It} broke.": "The lamp broke.",
            "I met {1 twelve pilots}, and two of {1 them} swam.": "two of the twelve pilots swam.",
            "I met {1 several pilots}. {1 They} swam.": "The pilots swam.",
            "{1 Owls} hoot, as owls do when {1 they} hunt.": "when owls hunt.",
            "We pay {1 new pilots} when {1 they} fly.": "when the new pilots fly.",
            "{1 Owls} need sleep, as owls do. We let {1 them} be.": "let owls be.",
            "{1 THE BANK} grew. We like {1 it}.": "like THE BANK.",
            "{1 Mother} came. We fed {1 her}.": "fed Mother.",
            "{1 The Azores} shut {1 its} ports.": "the Azores' ports.",
            "{1 The CEO, Ida Moss}, left. {1 She} is ill.": ". Ida Moss is ill.",
            "{1 The owner of the mill} lost {1 his} hat.": "lost the owner's hat.",
            "{1 The owner of the mill} came. I met {1 him}.": "met the owner of the mill.",
            "We use {1 zinc, a metal}. {1 Its} price fell.": "Zinc's price fell.",
            "We saw {1 its chief Ida Moss}. {1 She} waved.": ". Ida Moss waved.",
            "{1 Six owls} came. Two of {1 them} fell, and {1 they} died.": "and they died.",
            "{1 Mara} runs {1 her} own shop.": "runs Mara's own shop.",
            "We met {1 Ida's parents} and {1 their} dog.": "and Ida's parents' dog.",
            "{1 Ada and Bo} came. {1 Both} sang, and {1 their} dog howled.": "Bo's dog howled.",
            "{1 One of the pilots}, {1 Ida Moss}, came. {1 She} sat.": ". Ida Moss sat.",
            "{1 van Dyke} painted. We paid {1 him}.": "paid van Dyke.",
            "{1 Mara} left. {1 She}'s been ill.": "Mara has been ill.",
            "{1 Mara} left. {1 She}'s a pilot.": "Mara is a pilot.",
            "{1 Mara} left. {1 She}'d better rest.": "Mara had better rest.",
            "{1 Quill Inc.} grew, so we sold {1 it}.": "sold Quill Inc.",
            "I have {1 an iPod}. {1 It} works.": "The iPod works.",
            "I like {1 eBay}. {1 It} works.": ". eBay works.",
        }
        output = self.write("resolved", *map(marked, cases)).stdout.replace("old\nowl", "old owl")
        for line, (given, ending) in zip(output.splitlines(), cases.items(), strict=True):
            self.assertTrue(line.endswith(ending), f"{given} gave {line}")

    def test_a_pronoun_stays_where_a_name_would_harm(self):
        cases = [
            "{1 Each pilot} has {1 his} map.",
            "{1 Nobody} lost {1 their} seat.",
            "If {1 any valve} leaks, close {1 it}.",
            "{1 Owls} guard {1 their} nests, as owls must.",
            "Then {1 Danes and Finns} settled {1 their} dispute.",
            "{1 The council} met, and {1 they} are angry.",
            "{1 The twins} left, and {1 he} wept.",
            "{1 Mr. Hale} came, and {1 she} sat down.",
            "{1 The woman holding keys} lost {1 her} way.",
            "Before {1 he} spoke, {1 a guard} coughed.",
            "{1 Mara} left. {1 She}'s tired.",
            "{1 Mara} left. {1 She}'d put it away.",
            "The price {1 rose}, and {1 it} hurt us.",
            "They want {1 a review}, so we will do {1 it}.",
            "{1 The road} is wet, and {1 it} is hard to stop.",
            "{1 The sky} is grey, and {1 it} seems that snow is near.",
            "{1 Mara} is late, isn't {1 she}?",
            "{1 The cakes} were good. I ate {1 them} all.",
            "{1 The pilot} signs {1 his} or her log.",
            "{1 The owl} hunts on {1 its} own.",
            "{1 The owl} left of {1 its} own accord.",
            "{1 The town} became {1 its} own county.",
            "{1 Two of the pilots} came. We fed {1 them}.",
            "{1 Hundreds of pilots} came. We fed {1 them}.",
            "{1 Owls} hide {2 {1 their} eggs}, as owls must, and we seek {2 them}.",
            "Where is {1 the map}? Oh, here {1 it} is.",
            "We untied {1 the dogs}, and off {1 they} went.",
            "Either {1 Tom} or Bo will bring {1 his} car.",
            "We don't have {1 a pump}. {1 It} would be dear.",
            "{1 Ada} made up {1 her} mind.",
            "{1 The two} lost {1 their} way.",
            "{1 The pilots} came. {1 Many} lost {1 their} way.",
            "{1 Ada} came. We call {1 her} {1 Addy}.",
            "{1 Ada} came. We made {1 her} cry.",
            "{1 Ada} came. Bo gave {1 her} map to Cy.",
            "{1 Bo} is new. {1 He}'s nothing to fear.",
            "{1 The Duke of Kent's cook} came. {1 He} sat.",
            "{1 The pilot who won} met {2 the pilot who lost}. {2 He} wept.",
            "{1 The captain of each ferry} signs {1 his} log.",
            "{1 Ada and Bo} came. Both of {1 them} sang.",
            "{1 Ada or Bo} came, and {1 they} sang.",
            "{1 A man} met {2 a man}. {1 He} bowed.",
            '"{1 My aunt} is ill," Bo said. {1 She} slept.',
            "{1 {2 His} son} met {2 {1 his} father}. {1 He} left.",
        ]
        records = [marked(case) for case in cases]
        lines = self.write("resolved", *records).stdout.splitlines()
        self.assertEqual(lines, [record["text"] for record in records])

    def endings(self, cases, *flags):
        output = self.write("resolved", *map(tagged, cases), flags=flags).stdout
        for line, (given, ending) in zip(output.splitlines(), cases.items(), strict=True):
            self.assertTrue(line.endswith(ending), f"{given} gave {line}")

    def test_a_models_attributes_decide(self):
        self.endings(
            {
                "{1 A woman*person holding keys } lost {1 her*possessive } way": "the woman's way",
                "{1 Pilots*person/plural } came . We fed {1 them }": "fed the pilots",
                "{1 The Dutch*person/name/plural } sold {1 their } ships": "their ships",
                "{1 The poor*person/plural } lost {1 their } homes": "their homes",
                "{1 The Swiss*person/name/plural } sold {1 their } ships": "their ships",
                "{1 The pious*person/plural } lost {1 their } homes": "their homes",
                "{1 The townspeople*person/plural } lost {1 their } mill": "townspeople's mill",
                "{1 The firemen*person/plural } lost {1 their } hose": "the firemen's hose",
                "{1 Pilots*person/plural } fly . We feed {1 them }": "feed pilots",
                "{1 Farmers*person/name/plural } sow . We pay {1 them }": "pay them",
                "{1 The new CEO*person } came . {1 She } sat": "The new CEO sat",
                "{1 Two Danes*person/name/plural } came . {1 They } sat": "The two Danes sat",
                "{1 Quill*organization/name 's } grew . {1 It } hired": "Quill 's hired",
                "{1 The bank*organization } says {1 they } pay {1 their } debts": "their debts",
                "{1 Pilots*person/plural who fly } came . We fed {1 them }": "fed the pilots",
                "{1 Critic Ida*person/name Moss } came . {1 She } sat": ". Ida Moss sat",
                "{1 The bank*organization } wrote . I paid {1 them }": "paid the bank",
                "{1 Ida*person/name } wrote . I paid {1 them }": "paid them",
                "{1 Oslo*place/name } is cold . {1 He } left": "He left",
                "{1 Ida*person/name } came . I made {1 her*pronoun } laugh": "made her laugh",
                "We sell to {1 pilots*person/plural } . {1 They } pay": "Pilots pay",
                "{1 This new Oslo*place/name } grew . We like {1 it }": "like this new Oslo",
                "Then {1 al Quill*organization/name } grew . We like {1 it }": "like al Quill",
                "Prices {1 fell*event } . {1 It } hurt": "It hurt",
                "{1 A soul*quantified } came . {1 It } sat": "It sat",
            }
        )

    def test_a_doubtful_link_stays_and_so_does_what_hangs_on_it(self):
        named = "{1 Ida*person/name } came . "
        self.endings(
            {
                named + "{1 She*pronoun/0.9 } sat": "Ida sat",
                named + "{1 She*pronoun/0.3 } sat . {1 She } ate": "She sat . She ate",
                named + "{1 She*pronoun/0.3 } sat . " + named + "{1 She } ate": "Ida ate",
                "{1 She } sat . {1 Ida*person/name/0.3 } came": "She sat . Ida came",
            }
        )

    def test_a_models_link_across_code_is_doubtful(self):
        for form, code in (("markdown", "`ls`"), ("html", "<CODE>ls</CODE>")):
            text = f"{{1 Quill}} is old, and {{1 it}} runs {code}. {{1 It}} lists {{1 its}} files."
            given = marked(text) | {"text_form": form}
            kept = json_lines(self.write("jsonl", given, flags=["--keep-text"]).stdout)[0]
            predicted = kept | {"confidences": [[1, 1, 1, 1]]}
            for record, end in ((given, "Quill lists Quill's"), (predicted, "It lists its")):
                self.assertEqual(
                    self.write("resolved", record).stdout,
                    f"Quill is old, and Quill runs {code}. {end} files.\n",
                )

    def test_descriptions_are_replaced_on_request(self):
        named = "{1 Quill*organization/name Air } grew . "
        cases = {
            named + "{1 The airline*organization } hired": ". Quill Air hired",
            named + "We saw {1 the airline*organization 's } fleet": "saw Quill Air's fleet",
            named + "{1 The Danish airline*organization } hired": "The Danish airline hired",
            named + "{1 The winner*organization } is {1 Quill }": "The winner is Quill",
            named + "Ours is {1 the airline*organization }": "is the airline",
            "{1 A firm* } grew . {1 The airline* } hired": "The airline hired",
        }
        self.endings(cases, "--replace=descriptions")
        self.endings({next(iter(cases)): "The airline hired"})
        for form, what in (("jsonl", "pronouns"), ("resolved", "all")):
            said = self.write(form, marked("Hi"), flags=["--replace", what], status=2).stderr
            self.assertIn("--replace", said)

    def test_words_are_joined_by_spaces(self):
        given = {"sentences": [["Ada", "ate"], ["She", "left"]], "clusters": [[[0, 0], [2, 2]]]}
        self.assertEqual(self.write("resolved", given).stdout, "Ada ate Ada left\n")


class Edits(MarkedTest):
    NAMES = ["Zoë Ng", "the \U0001f989 club", "a *tall* man", "R&amp;D", "<b>the</b> firm", "owls"]
    PRONOUNS = ["She", "her", "it", "its", "They", "them", "his", "the firm"]
    OTHERS = [" ran. ", " saw ", "'re ", "\u2019ll ", ".\r\n\r\n", " <i>so</i> ", " `it` ", ", "]

    def random_record(self, chance, form):
        text = ""
        for _ in range(chance.randint(0, 12)):
            mention = chance.choice(chance.choice([self.NAMES, self.PRONOUNS, self.PRONOUNS]))
            text += f"{{{chance.randint(1, 3)} {mention}}}{chance.choice(self.OTHERS)}"
        return marked(text) | {"text_form": form}

    def test_applied_to_the_text_they_give_the_resolved_text(self):
        chance = random.Random(17)
        for form in ("text", "markdown", "html"):
            records = [self.random_record(chance, form) for _ in range(300)]
            flags = ["--replace=descriptions"]
            found = json_lines(self.write("edits", *records, flags=flags).stdout)
            for given, own in zip(records, found, strict=True):
                text = own["text"]
                self.assertEqual(text, given["text"])
                for edit in reversed(own["edits"]):
                    text = text[: edit["start"]] + edit["replacement"] + text[edit["end"] :]
                    starts = [start for start, _ in given["clusters"][edit["cluster"]]]
                    self.assertIn(edit["start"], starts)
                self.assertEqual(text, own["resolved"])
            self.assertGreater(sum(len(own["edits"]) for own in found), 100)
            plain = self.write("resolved", *records, flags=flags).stdout
            wanted = "".join(own["resolved"].removesuffix("\n") + "\n" for own in found)
            self.assertEqual(plain.splitlines(), wanted.splitlines())

    def test_words_count_as_joined_by_spaces(self):
        [own] = json_lines(self.write("edits", tagged("{1 Zoë } ate . {1 She } 'll nap")).stdout)
        self.assertEqual(
            own,
            {
                "doc_key": "a",
                "text": "Zoë ate . She 'll nap",
                "resolved": "Zoë ate . Zoë will nap",
                "entities": [
                    {"cluster": 0, "name": "Zoë", "type": None, "mentions": 2, "aliases": []}
                ],
                "edits": [{"start": 10, "end": 17, "replacement": "Zoë will", "cluster": 0}],
            },
        )
