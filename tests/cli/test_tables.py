"""CSV, TSV and records with the text under any key, and going on past bad ones."""

import csv
import io
import json
import subprocess

from inputs import SAMPLES, InputTest, sentences_of
from models import ARCHIVE, CPU
from support import PROGRAM, json_lines

FIELDS = ("--text-field", "body", "--id-field", "id")
ROWS = list(csv.reader(io.StringIO((SAMPLES / "tickets.csv").read_text(encoding="utf-8"))))
TICKETS = [
    ("t1", "Router", ["Ann lost her key , and she was late ."]),
    ("t2", "Refund", ['Bob said " never again " .', "He sold his car ."]),
    ("t3", "Blank", []),
    ("t4", "Café", ["Zoë paid .", "She left ."]),
]


def saved(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def tickets(documents):
    return [
        (own["doc_key"], own.get("title", own.get("Title")), sentences_of(own)) for own in documents
    ]


class Tables(InputTest):
    def texts(self, name, content, *flags):
        return [" ".join(sentences_of(own)) for own in self.read(name, content, *flags)]

    def test_the_samples_give_the_same_documents(self):
        for name in ("tickets.csv", "tickets_excel.csv", "tickets.jsonl"):
            self.assertEqual(tickets(self.convert(SAMPLES / name, *FIELDS)), TICKETS, name)
            self.assertIn("an empty text", self.said)
            said = self.spanlink("convert", SAMPLES / name, status=1).stderr
            self.assertRegex(said, r'(?i)"id", "title", "body".* --text-field')

    def test_they_are_read_however_they_were_saved(self):
        blank = ["", "", ""]
        variants = {
            **{repr(mark): saved(delimiter=mark) for mark in ";\t|"},
            "all quoted": saved(quoting=csv.QUOTE_ALL),
            "CR": saved().replace("\r\n", "\r"),
            "no last line end": saved().rstrip(),
            "UTF-16": saved(delimiter="\t").encode("utf-16"),
            "Windows-1252": saved().encode("cp1252"),
            "capitals": saved([["ID", "Title", " BODY "], *ROWS[1:]]),
            "empty rows": "\n" + saved([blank, ROWS[0], [], blank, *ROWS[1:], blank]),
            "title": saved([["Tickets, May"], ["Exported", "today"], [], *ROWS]),
            "padded title": saved([["Body", "", ""], *ROWS])[4:],
            "sep=": "sep=;\n" + saved(delimiter=";"),
            "empty columns": saved([["", *row, ""] for row in ROWS]),
            "joined files": saved(ROWS[:3]) + "\ufeff" + saved([ROWS[0], *ROWS[3:]]),
            "spaced": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
        }
        for name, content in variants.items():
            with self.subTest(name):
                self.assertEqual(tickets(self.read("a.csv", content, *FIELDS)), TICKETS)
                self.assertEqual(tickets(self.read("export", content, *FIELDS)), TICKETS)
        self.assertEqual(tickets(self.read("a.txt", variants["spaced"], *FIELDS)), TICKETS)

    def test_one_column_is_not_cut_at_its_commas(self):
        self.assertEqual(self.texts("a.csv", 'Text\nYes, no\n"A; b\nc"\n'), ["Yes , no", "A ; b c"])
        self.assertEqual(self.texts("a.csv", 'text\n""\n\nHi\n'), ["", "Hi"])

    def test_stray_quotation_marks_stay_in_their_rows(self):
        self.assertEqual(self.texts("a.csv", 'n,text\n"1,0",A 5" nail\n2,b\n'), ['A 5 " nail', "b"])
        rows = 'n\ttext\n1\t"Go," he said\n2\t"Open\n3\tshut"\n'
        self.assertEqual(self.texts("a.tsv", rows), ['" Go , " he said', '" Open', 'shut "'])

    def test_columns_without_names_of_their_own_are_kept(self):
        [own] = self.read("a.csv", ",a,a,text\n0,=1,2,Hi\n")
        self.assertEqual((own["column 1"], own["a"], own["column 3"]), ("0", "=1", "2"))

    def test_what_is_ambiguous_is_named(self):
        for content, message in (
            ("n,text\n1,a\n2,b, and c\n", "a.csv:3: this row has 3 cells, and the header 2"),
            ("n,text\n1,a\nb\n", "a.csv:3: this row has 1 cell"),
            ('n,text\n\n1,"cut short\n', "a.csv:3: a quotation mark opens a cell"),
            ("id,body,,\n1,Hi,text,4\n", 'no column "text"; its columns are "id", "body"'),
            ("Text,TEXT\na,b\n", 'several columns are called "text"'),
            ("kind,body\ntext,Hi\n", 'no column "text"; its columns are "kind", "body"'),
            ("text" + ",a" * 16384 + "\n", "limit of 16,384 cells"),
        ):
            self.assertIn(message, self.refusal("a.csv", content))
        said = self.refusal("a.csv", "text\nHi\n", "--id-field", "key")
        self.assertRegex(said, 'no "key".*--id-field')

    def test_a_table_is_told_from_prose_by_its_content(self):
        self.assertEqual(self.texts("a.txt", "id,text\n1,Hi\n2,Ho\n"), ["Hi", "Ho"])
        for table in (
            "id;body\n1;Hi there.\n",
            "a1\tIt rained.\na2\tIt poured.\na3\tIt stopped.\n",
        ):
            self.assertIn("--from text", self.refusal("a.txt", table))
            self.assertEqual(len(self.read("a.txt", table, "--from", "text")), 1)
        for prose in (
            "Pens, text, ink\nand a, b, c\n",
            "He paid 1,000 pounds\nShe paid 2,000\nWe paid 3,000\n",
            "1\tThe tenant pays\n2\tShe stays\n3\tShe leaves\n",
            "He left,she stayed\nHe came back,she left.\n",
            "1.\tMix it\n2.\tBake it\n3.\tEat it\n",
            "\tIt rained.\n\tIt poured.\n\tIt stopped.\n",
        ):
            self.assertEqual(len(self.read("a.txt", prose)), 1)

    def test_a_folders_tables_are_read_when_a_field_is_named(self):
        self.write("in/a.csv", saved())
        self.write("in/b.txt", "Hello.")
        self.assertEqual(len(self.convert(self.scratch / "in")), 1)
        self.assertIn("tables are read with --text-field", self.said)
        self.assertEqual(len(self.convert(self.scratch / "in", "--text-field", "body")), 5)
        self.convert(self.scratch / "in", "--text-field", "body", "--from", "csv")
        self.assertIn("do not end in .csv or .tsv", self.said)

    def test_a_row_from_a_pipe_is_answered_before_the_next_comes(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([PROGRAM, "convert", "-"], **pipes) as process:
            print("id,text\nfirst,Hi", file=process.stdin, flush=True)
            self.assertEqual(json.loads(process.stdout.readline())["doc_key"], "first")

    def test_html_in_a_cell_gets_a_warning_unless_its_form_is_given(self):
        self.read("a.csv", "id,text\n1,Hi\n2,<p>Hi</p>\n3,<p>Ho</p>\n")
        self.assertEqual(self.said.count("this text looks like HTML"), 1)
        self.assertIn("a.csv:3: this text", self.said)
        for form, words in (("html", "Hi"), ("text", "< p > Hi < / p >")):
            [own] = self.read("a.csv", f"text,text_form\n<p>Hi</p>,{form}\n")
            self.assertEqual(" ".join(own["sentences"][0]), words)
            self.assertNotIn("warning", self.said)

    def test_labels_in_a_cell_count_characters(self):
        [own] = self.read("a.csv", 'text,clusters\nAnn ran. She won.,"[[(0, 3), (9, 12)]]"\n')
        self.assertEqual(own["clusters"], [[[0, 0], [3, 3]]])


class Records(InputTest):
    def test_pythons_numbers_pass_through_and_a_missing_text_is_empty(self):
        lines = '{"Text": NaN, "x": [-Infinity, "NaN"]}\n{"text": null, "tokens": 0}\n'
        first, second = self.read("a.jsonl", lines)
        self.assertEqual((first["sentences"], second["sentences"]), ([], []))
        self.assertEqual(first["x"], [float("-inf"), "NaN"])

    def test_a_field_matches_in_any_case_of_any_script(self):
        [own] = self.read(
            "a.jsonl", '{"ТЕКСТ": "Hi", "n": 7}', "--text-field=текст", "--id-field=N"
        )
        self.assertEqual((own["doc_key"], own["sentences"]), ("7", [["Hi"]]))


class SkipBad(InputTest):
    def keys(self, name, content):
        return [own["doc_key"] for own in self.read(name, content, "--skip-bad")]

    def test_each_bad_record_is_named_and_the_others_keep_their_numbers(self):
        good = '{"text": "Hi"}'
        bad = ['{"text": "cut', '{"text": [1,', "junk", '{"text": 3}', '{"text" "a"}', '{"a": 1']
        lines = "".join(f"{line}\n{good}\n" for line in bad)
        self.assertEqual(self.keys("a.jsonl", lines), [f"a_{n}" for n in range(1, 12, 2)])
        for line in range(1, 12, 2):
            self.assertIn(f"a.jsonl:{line}: ", self.said)
        self.assertIn("skipped 6 bad records", self.said)

    def test_tables_and_both_conll_formats_go_on(self):
        self.assertEqual(self.keys("a.csv", 'id,text\na,x,y\nb,x\nc,"x\nd,x\n'), ["b", "d"])
        self.assertEqual(self.keys("a.csv", 'text,id\n"x"y,\nthe rest\nz,b\n'), ["b"])
        labels = zip("abcd", ("(1", "-", "1)", "-"))
        conll = "".join(
            f"#begin document {key}\n0 Hi {own}\n#end document\n" for key, own in labels
        )
        self.assertEqual(self.keys("a.conll", conll), ["b_0", "d_0"])
        word = "1\tHi" + "\t_" * 8
        conllu = f"# newdoc id = a\n1\tHi\n{word}\n\n# newdoc id = b\n{word}\n"
        self.assertEqual(self.keys("a.conllu", conllu), ["b"])

    def test_predict_goes_past_bad_files_and_counts_them_once(self):
        self.write("in/a.txt", b"Hi\0")
        self.write("in/b.txt", "Hello.")
        (self.scratch / "in/c.txt").symlink_to("nowhere")
        self.write("in/d.jsonl", '{"text": 1}\n{"text": "Hi"}')
        done = self.spanlink("predict", ARCHIVE, self.scratch / "in", "--skip-bad", *CPU)
        self.assertEqual([own["doc_key"] for own in json_lines(done.stdout)], ["b_0", "d_1"])
        self.assertIn("skipped 1 bad record and 2 bad files", done.stderr)

    def test_a_job_that_skips_everything_fails(self):
        self.assertIn("all of the input", self.refusal("a.jsonl", '{"body": "Hi"}', "--skip-bad"))
