"""CoNLL-U goes through whole, and CoNLL keeps what the reference scorer needs."""

import json
import re

from inputs import SAMPLES, InputTest
from models import ARCHIVE, CPU

TREE = """# newdoc id = a
# global.Entity = {fields}
# sent_id = a-p1-s1
1-2\tDel\t_\t_\t_\t_\t_\t_\t_\t_
1\tDe\tde\tADP\t_\t_\t3\tcase\t_\tA=1|{0}|Z=1
2\tel\tel\tDET\t_\t_\t3\tdet\t_\t_
2.1\t_\t_\tPRON\t_\t_\t_\t_\t3:nmod\t{1}
3\tmar\tmar\tNOUN\t_\t_\t0\troot\t_\t{2}|SpaceAfter=No
4\t.\t.\tPUNCT\t_\t_\t3\tpunct\t_\t_

"""
STANDARD = "eid-etype-head-other"


def tree(fields, *values):
    return TREE.format(*(f"Entity={value}" for value in values), fields=fields)


def without_entities(text):
    text = re.sub(r"# global.Entity.*\n|Entity=[^|\n]*\||\|Entity=[^|\n]*", "", text)
    return re.sub(r"Entity=[^|\n]*", "_", text)


class Treebanks(InputTest):
    def written(self, *inputs):
        paths = [self.write(f"{n}.conllu", text) for n, text in enumerate(inputs)]
        return self.spanlink("convert", *paths, "--format=conllu").stdout

    def test_a_file_with_the_right_heads_stays_as_it_is(self):
        sample = (SAMPLES / "trees.conllu").read_text()
        for text in (sample, tree(STANDARD, "(e7-place-4-x:y", "(e2-person-1)", "e7)")):
            self.assertEqual(self.written(text), text)
            self.assertEqual(self.written(text.replace("\n", "\r\n")), text)

    def test_heads_come_from_the_tree_and_other_fields_stay(self):
        for given, expected in (
            ((STANDARD, "(e7-place-1", "(e2)", "e7)"), (STANDARD, "(e7-place-4", "(e2--1)", "e7)")),
            (("GRP", "(7", "(2)", "7)"), ("GRP-etype-head", "(7-other-4", "(2-other-1)", "7)")),
            (
                ("GRP-etype-infstat", "(7-place-new", "(2-person-old)", "7)"),
                ("GRP-etype-head-infstat", "(7-place-4-new", "(2-person-1-old)", "7)"),
            ),
        ):
            self.assertEqual(self.written(tree(*given)), tree(*expected))

    def test_predicting_changes_only_the_entities(self):
        text = tree("GRP", "(7", "(2)", "7)|Bridge=2<7")
        flags = ("--format=conllu", "--mentions-field=clusters", *CPU)
        done = self.spanlink("predict", ARCHIVE, self.write("a.conllu", text), *flags)
        self.assertEqual(without_entities(done.stdout), without_entities(text))
        self.assertEqual(
            re.findall("Entity ?= ?([^|\n]*)", done.stdout), [STANDARD, "(e1-other-4", "e1)"]
        )
        self.assertIn("Bridge= and SplitAnte= stay", done.stderr)

        bare = self.write("bare.conllu", without_entities(text))
        done = self.spanlink(
            "predict",
            ARCHIVE,
            bare,
            *CPU,
            flags[0],
            "--set=prediction.link_threshold=-99",
            "--set=model.spans_per_word=1",
        )
        self.assertEqual(without_entities(done.stdout), without_entities(text))
        self.assertEqual(done.stdout.split("\n")[1], f"# global.Entity = {STANDARD}")
        self.assertTrue(self.convert("-", stdin=done.stdout)[0]["clusters"])

    def test_files_without_a_first_or_a_last_line_stay_two_documents(self):
        word = "1\tHi" + "\t_" * 8
        self.assertEqual(len(self.convert("-", stdin=self.written(word, word))), 2)

    def test_ids_that_two_files_may_share_get_a_warning(self):
        sample = SAMPLES / "trees.conllu"
        self.assertEqual(self.spanlink("convert", sample, "--format=conllu").stderr, "")
        said = self.spanlink("convert", sample, sample, "--format=conllu").stderr
        self.assertIn("entities keep their ids", said)

    def test_without_a_tree_the_heads_and_types_are_the_models(self):
        record = {"tokens": ["The", "owl"], "clusters": [[[0, 1]]]}
        record["mention_attributes"] = [{"span": [0, 1], "head": 1, "type": "animal"}]
        done = self.spanlink("convert", "-", "--format=conllu", stdin=json.dumps(record))
        self.assertIn("Entity=(e1-animal-2\n", done.stdout)

    def test_ids_of_a_type_and_a_number_need_no_declaration(self):
        values = ("(person-1)", "(person-2", "person-2)", "(person-1)")
        rows = ([str(n), "a", *"_______", f"Entity={own}\n"] for n, own in enumerate(values, 1))
        text = "".join(map("\t".join, rows))
        for form in (text, self.written(text)):
            [own] = self.read("a.conllu", form)
            self.assertEqual(own["clusters"], [[[0, 0], [3, 3]], [[1, 2]]])

    def test_undeclared_ids_that_can_be_read_two_ways_are_refused(self):
        for values in (
            ("(e4-other-1)", "(person-1)"),
            ("(person-1)", "(e4-other-1)"),
            ("(person-1)", "(7)"),
            ("(person-1)", "(place-1)"),
        ):
            rows = ([str(n), "a", *"_______", f"Entity={own}\n"] for n, own in enumerate(values, 1))
            path = self.write("a.conllu", "".join(map("\t".join, rows)))
            said = self.spanlink("convert", path, status=1).stderr
            self.assertRegex(said, "a.conllu:2: it is unclear which entity .*own number")

    def test_no_head_is_added_where_it_would_move_an_id(self):
        for given in (
            ("etype-eid", "(e7)", "(e2)", "(e3)"),
            ("head-eid", "(x-e7)", "(x-e2)", "(x-e3)"),
        ):
            [before] = self.read("a.conllu", tree(*given))
            [after] = self.read("a.conllu", self.written(tree(*given)))
            self.assertEqual(len(before["clusters"]), 2)
            self.assertEqual(after["clusters"], before["clusters"])

    def test_the_longest_declaration_is_read_again_once_it_has_heads(self):
        longest = "eid-" + "x" * 185
        written = self.written(tree(longest, "(7", "(2)", "7)"))
        self.assertEqual(self.written(written), written)
        path = self.write("a.conllu", tree(f"{longest}x", "(7", "(2)", "7)"))
        self.assertIn("limit of 189 bytes", self.spanlink("convert", path, status=1).stderr)

    def test_conll_keeps_a_nameless_header_and_reads_named_ids(self):
        done = self.spanlink("convert", SAMPLES / "nameless.conll", "--format=conll")
        self.assertTrue(done.stdout.startswith("# begin document \n"))
        [own] = self.convert(SAMPLES / "named_ids.conll")
        self.assertEqual(own["clusters"], [[[0, 0], [2, 2]], [[2, 3]]])
