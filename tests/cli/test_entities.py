"""The table of entities, and the user's aliases."""

import csv
import io

from marked import MarkedTest, marked, tagged
from support import json_lines


class EntityTest(MarkedTest):
    def rows(self, *records, flags=()):
        self.done = self.write("entities", *records, flags=flags)
        return list(csv.DictReader(io.StringIO(self.done.stdout)))


class Entities(EntityTest):
    def test_a_name_is_what_a_person_would_pick(self):
        cases = {
            "{1 Ida} met us. {1 Miss Moss} sat. {1 Ida} ate. {1 Ida Moss} left.": "Ida Moss",
            "{1 Ida} ran. " * 60 + "{1 Ida Moss} left.": "Ida",
            "We met {1 President Ida Moss}.": "Ida Moss",
            "We met {1 Ida Moss}, and {1 Pilot Ida Moss}.": "Ida Moss",
            "We tested {1 zinc, a metal}. {1 The stuff} is dull. {1 The stuff} bends.": "zinc",
            "I got {1 a spare lamp}. {1 The lamp} broke.": "the lamp",
            "Prices {1 fell}. {1 The drop} hurt.": "the drop",
            "{1 U.S.} ships left {1 the U.S.} today.": "the U.S.",
            "{1 Quill Air} grew. {1 The Company} hired. {1 The Company} paid.": "Quill Air",
            "{2 Bo} fed {1 {2 his} owl}. {1 It} slept. {1 It} woke.": "Bo's owl",
            "{1 Our} boat sank, so {1 we} swam.": "we",
        }
        for text, name in cases.items():
            self.assertEqual(self.rows(marked(text))[0]["name"], name, text)

    def test_a_stray_article_epithet_or_title_makes_no_name(self):
        cases = {
            "So {1 Ida*person/name } , {1 the Ida*person/name Moss } , {1 Ida*person/name Moss }": (
                "Ida Moss",
                "Ida",
            ),
            "We met {1 the Hales*person/name/plural } and {1 the good Hales*person/name/plural }": (
                "the Hales",
                "the good Hales",
            ),
            "We met {1 Mr.*person/name } and {1 Mr. Hale*person/name }": ("Mr. Hale", ""),
        }
        for text, expected in cases.items():
            [row] = self.rows(tagged(text))
            self.assertEqual((row["name"], row["aliases"]), expected)

    def test_the_most_mentioned_come_first_with_their_types_and_aliases(self):
        text = (
            "{1 Oslo*place/name } lured {2 Ida*person/name Moss } . {2 The pilot*person } said "
            "{2 she*pronoun/object } liked {1 it } . {2 Moss*person/name } stayed"
        )
        self.assertEqual(
            self.write("entities", tagged(text), marked("{1 Bo} ran.")).stdout.splitlines(),
            [
                "doc_key,cluster,name,type,mentions,aliases",
                'a,1,Ida Moss,person,4,"Moss; the pilot"',
                "a,0,Oslo,place,2,",
                "a,0,Bo,,1,",
            ],
        )

    def test_a_table_without_rows_has_its_header(self):
        for records in ([], [marked("Rain.")]):
            self.assertEqual(self.rows(*records), [])
            self.assertTrue(self.done.stdout.startswith("doc_key,"))

    def test_a_cell_stays_text_in_a_spreadsheet(self):
        for start in "=+-@":
            name = f'{start}A1,"x"'
            record = {
                "doc_key": f" {name}",
                "tokens": [name, "of", name + "y"],
                "clusters": [[[0, 0], [2, 2]]],
            }
            [row] = self.rows(record)
            cells = [row[column] for column in ("doc_key", "name", "aliases")]
            self.assertEqual(cells, [f"' {name}", f"'{name}", f"'{name}y"])


class Aliases(EntityTest):
    STORY = marked(
        "{1 Ida} sang, and {1 she} bowed. {2 Mrs. Hale's} voice shook. {2 She} sat. "
        "{2 Zoë} rose, and {2 she} left. {3 The owl} slept."
    )

    def flags(self, content):
        path = self.scratch / "aliases.tsv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ["--aliases", path]

    def test_they_join_part_and_name_entities_however_the_file_was_saved(self):
        clean = "Ida Hale\tIda\tMrs. Hale\nZoë\n"
        for content in (
            clean,
            clean.encode("utf-16"),
            "\ufeff\t\t\r\n" + clean.replace("\n", "\t\r\n").replace("Mrs. Hale", '"MRS HALE"'),
        ):
            rows = self.rows(self.STORY, flags=self.flags(content))
            self.assertEqual(
                [(row["name"], row["mentions"], row["aliases"]) for row in rows],
                [("Ida Hale", "4", "Ida; Mrs. Hale"), ("Zoë", "2", ""), ("the owl", "1", "")],
            )
            self.assertIn('no mention is "Ida Hale"', self.done.stderr)
        resolved = self.write("resolved", self.STORY, flags=self.flags(clean)).stdout
        self.assertIn("Ida Hale sat. Zoë rose, and Zoë left.", resolved)

    def test_a_name_is_no_common_noun_and_a_doubt_stays_one(self):
        story = tagged("{1 Rose } cut {2 the rose } . {1 She*pronoun/0.3 } bled")
        [own] = json_lines(self.write("jsonl", story, flags=self.flags("Rose\n")).stdout)
        self.assertEqual(own["confidences"], [[1, 0.3], [1]])

    def test_they_reach_a_treebank(self):
        treebank = self.write("conllu", self.STORY).stdout
        flags = ("--format=conllu", *self.flags("Ida\tMrs. Hale\tthe owl"))
        joined = self.spanlink("convert", "-", *flags, stdin=treebank).stdout
        [own] = json_lines(self.spanlink("convert", "-", stdin=joined).stdout)
        self.assertEqual(len(own["clusters"]), 1)

    def test_what_is_ambiguous_is_named(self):
        for content, cause in (
            ("Ida,Mrs. Hale\n", "aliases.tsv:1: names are separated by tabs"),
            ("Ida\tBo\n\nZoë\tida\n", 'aliases.tsv:3: "ida" is also on line 1'),
            ("a\n" * 200_000, "larger than the limit"),
        ):
            done = self.write("jsonl", self.STORY, flags=self.flags(content), status=1)
            self.assertIn(cause, done.stderr)

    def test_the_file_is_never_written_over(self):
        flags = self.flags("Ida\n")
        self.write("jsonl", self.STORY, flags=[*flags, "--output-file", flags[1]], status=2)
        self.assertEqual(flags[1].read_text(), "Ida\n")
