"""Markdown and HTML: only the prose is read or rewritten, and offsets count the source."""

import json

from inputs import SAMPLES, InputTest, sentences_of
from models import ARCHIVE, CPU
from support import json_lines


class MarkupTest(InputTest):
    def assert_prose(self, name, cases):
        for source, sentences in cases:
            with self.subTest(source):
                self.assertEqual(sentences_of(self.read(name, source)[0]), sentences)

    def resolved(self, form, marked):
        """Everything between ⟦ and ⟧ is a mention of one thing."""
        text, spans = "", []
        for character in marked:
            if character == "⟦":
                spans.append([len(text)])
            elif character == "⟧":
                spans[-1].append(len(text))
            else:
                text += character
        record = json.dumps({"text": text, "text_form": form, "clusters": [spans]})
        return self.spanlink("convert", "-", "--format=resolved", stdin=record).stdout.rstrip("\n")


class Markdown(MarkupTest):
    def test_the_sample(self):
        sentences = sentences_of(self.convert(SAMPLES / "guide.md")[0])
        self.assertEqual(sentences[1], "Kestrel is a message queue written by Fernhill Labs .")
        self.assertEqual(
            sentences[3:7],
            ["Installing it", "Download the installer", "Run it as root", "Check its log"],
        )
        self.assertEqual(sentences[7], "The daemon starts at boot .")
        self.assertEqual(sentences[-3:-1], ["retries", "how often it tries again"])

    def test_only_prose_is_read(self):
        self.assert_prose(
            "a.MD",
            [
                ("+++\ntitle = 'It'\n+++\nOne\r\nline", ["One line"]),
                ("---\nNot front matter.\n\n---\nNor this", ["Not front matter .", "Nor this"]),
                ("---\n\n# One\n\nAnn left.\n\n---\nBo", ["One", "Ann left .", "Bo"]),
                ("\n---\ndate made: 1\ntags:\n- it\n---\nAnn", ["Ann"]),
                ("Use <title> or <code> now", ["Use or now"]),
                ("<div><pre>\nx\n\nit\n</pre>A</div>", ["A"]),
                ("<div>A\n<!-- a\n\nit --> B</div>", ["A", "B"]),
                ("[!NOTE] A[^it] {{ it }} [[B]]\n\n$$\nit\n$$", ["A B"]),
                ("At https://x.org\u2014it works", ["At \u2014 it works"]),
                ("Title\n=====\n    it = 1\n\n> un**believ**able", ["Title", "unbelievable"]),
                ("![it](it.png) See [it][a]\n\n[a]: http://it", ["See it"]),
                ("At <https://a.b/it>, www.it.org or it@it.org.", ["At , or ."]),
                ("- [x] AT&T &amp; \\*me&#x21;", ["AT&T & * me !"]),
                ("A <code>it</code> <!-- it --> <b\nid='it'>b</b><br><br>C", ["A b", "C"]),
                ("> <div>She\n> left</div>\n\n<script>\nit\n\nit\n</script>", ["She left"]),
            ],
        )

    def test_a_replacement_holds_no_markup_and_breaks_none(self):
        for marked, expected in (
            ("**⟦Ann** Lee⟧ ran. *⟦She⟧* won.", "**Ann** Lee ran. *Ann Lee* won."),
            ("⟦A\\*B⟧ ran. ⟦It⟧ won.", "A\\*B ran. A&#42;B won."),
            ("⟦Ann⟧ [⟦her⟧](u) [⟦she⟧]\n\n[she]: u", "Ann [Ann](u) [she]\n\n[she]: u"),
        ):
            self.assertEqual(self.resolved("markdown", marked), expected)

    def test_limits(self):
        self.assertIn("limit of 1,000 levels", self.refusal("a.md", "> " * 100_000 + "a"))
        links = "[a] " * 2000 + "\n\n[a]: /" + "x&amp;" * 1000
        self.assertIn("64 times the file", self.refusal("a.md", links))
        table = "|a" * 200 + "|\n" + "|---" * 200 + "|\n"
        self.assertIn("limit of 128 columns", self.refusal("a.md", table))


class Html(MarkupTest):
    def test_the_sample(self):
        self.assertEqual(
            sentences_of(self.convert(SAMPLES / "page.html")[0]),
            [
                "About us",
                "Marlow & Finch was founded by Ines Duarte in 1998 .",
                "She sold it in 2015 .",
                "The firm 's offices are in Porto , and its staff love the city .",
            ],
        )

    def test_only_prose_is_read(self):
        self.assert_prose(
            "a.htm",
            [
                ("<P>One\r\n\r\nline<LI>Two<td>Three", ["One line", "Two", "Three"]),
                ("<a title='a > it'>A</a></span> b<!-- it --><pre>it</pre>", ["A b"]),
                ("<title/><script src='a'/><p>A</p><script>it</script>", ["A"]),
                ("<p>Use <code>foo<code> now.</p><p>Ann</p>", ["Use foo now .", "Ann"]),
                ("<table><tr><td>In</td></tr>Out</table>", ["In", "Out"]),
                ("a<code>it</code>b <svg><title/><text>it</text></svg>1 < 2", ["a b 1 < 2"]),
                ("Zo&euml;&nbsp;&copy2020 &#x1F600; R&D", ["Zoë © 2020 \U0001f600 R&D"]),
            ],
        )

    def test_a_replacement_is_escaped_and_takes_no_tag_away(self):
        marked = "<a>⟦Ray &amp; <i>Co⟧</i></a> won. <b>⟦I</b>t⟧ grew. ⟦&#73;t⟧ sold ⟦its⟧ van."
        self.assertEqual(
            self.resolved("html", marked),
            "<a>Ray &amp; <i>Co</i></a> won. <b>I</b>t grew. Ray &amp; Co sold Ray &amp; Co's van.",
        )

    def test_pages_that_would_stop_gumbo_are_read(self):
        for page in (
            "<table><svg><desc><![CDATA[it]]>it</desc></svg></table>",
            "<table><svg><td><desc><select></table>",
            "<table><math><td><mi><select></table>",
        ):
            self.assertEqual(self.read("a.html", "<p>A</p>" + page)[0]["sentences"], [["A"]])

    def test_sloppy_pages_are_read_and_deep_ones_refused(self):
        for sloppy in ("<p><font>a", "<tr><td><div>a", "<li><a href=x>a", "<b><p>a</b></p>"):
            page = ("<table>" if "<tr>" in sloppy else "") + sloppy * 1500
            self.assertEqual(len(self.read("a.html", page)[0]["sentences"]), 1500, sloppy)
        for deep in (
            "<div>",
            "<ul><li>",
            "<span><div></span>",
            "<x/>",
            "<form><div></form>",
            "<div><table></div></table>",
        ):
            self.assertIn("limit of 1,000 elements", self.refusal("a.html", deep * 100_000))
        attributes = "".join(f" a{n}" for n in range(2000))
        self.assertIn("1,000 attributes", self.refusal("a.html", f"<p{attributes}>"))
        left_open = "<p>" + "".join(f"<b id={n}>" for n in range(900)) + "<p>a" * 9000
        self.assertIn("256 times its size", self.refusal("a.html", left_open))

    def test_text_that_a_missing_end_would_hide_is_not_lost_in_silence(self):
        for opening in ("<script>", "<pre>", "<!-- ", '<a href="'):
            said = self.refusal("a.html", f"<p>One\n{opening}\nTwo")
            self.assertRegex(said, "a.html:2: .* is never closed")
        self.read("a.html", "<pre>All code</pre>")
        self.assertIn("no prose", self.said)

    def test_its_tree_counts_against_the_budget(self):
        page = self.write("a.html", "<p>" * 1_000_000)
        said = self.spanlink("predict", ARCHIVE, page, *CPU, "--budget=300MiB", status=3).stderr
        self.assertIn("reading this document may take more", said)


class Both(MarkupTest):
    def test_a_kept_text_with_control_characters_is_read_again(self):
        record = json.dumps({"text": "It paid ca\0sh, \x7f and \0"})
        [kept] = self.convert("-", "--keep-text", stdin=record)
        self.assertEqual(self.convert("-", stdin=json.dumps(kept)), [kept])

    def test_they_are_told_by_content_and_read_in_folders_unless_from_says_text(self):
        for name in ("guide.md", "page.html"):
            source = (SAMPLES / name).read_text(encoding="utf-8")
            expected = self.convert(SAMPLES / name)[0]["sentences"]
            self.assertEqual(self.convert("-", stdin=source)[0]["sentences"], expected)
            plain = self.convert(self.write(f"in/{name}", source), "--from", "text")[0]
            self.assertEqual("".join(sentences_of(plain)).replace(" ", ""), "".join(source.split()))
        self.write("in/note.txt", "Hello.")
        keys = [own["doc_key"] for own in self.convert(self.scratch / "in")]
        self.assertEqual(keys, ["guide_0", "note_0", "page_0"])
        self.write("in/note.md", "Hello.")
        keys = [own["doc_key"] for own in self.convert(self.scratch / "in")]
        self.assertEqual(keys[1:3], ["note.md_0", "note_0"])

    def test_plain_text_with_a_stray_mark_loses_nothing(self):
        for text in (
            "# Notes\n\n\tShe said `no'. ***",
            "---\nChapter: one\nAnn left.\n...\nBo came.",
            "<Title> The Ship, in which a<b",
        ):
            words = "".join(sentences_of(self.read("a.txt", text)[0]))
            self.assertEqual(words.replace(" ", ""), "".join(text.split()))

    def test_kept_text_gives_every_format_later(self):
        linked = (*CPU, "--set=prediction.link_threshold=-99")
        empty = self.write("empty.txt", " \n")
        plain = self.write("plain.txt", "IL-6 rose.\r\n\r\nIt fell,  and it's low.")
        for path in (
            SAMPLES / "guide.md",
            SAMPLES / "page.html",
            SAMPLES / "chat.txt",
            empty,
            plain,
        ):
            kept = self.spanlink("predict", ARCHIVE, path, "--keep-text", *linked).stdout
            [own] = json_lines(kept)
            self.assertEqual(own["text"], path.read_bytes().decode())
            slices = [[own["text"][a:b] for a, b in spans] for spans in own["char_spans"]]
            self.assertEqual(slices, own["texts"])
            self.assertEqual(self.convert("-", stdin=kept), [own])
            for form in ("--format=resolved", "--format=text"):
                self.assertEqual(
                    self.spanlink("convert", "-", form, stdin=kept).stdout,
                    self.spanlink("predict", ARCHIVE, path, form, *linked).stdout,
                )
        edited = json.dumps(own | {"text": "IL-7 rose."})
        self.assertIn("does not come next", self.refusal("a.jsonl", edited))
        said = self.refusal("a.csv", "text,body\na,b\n", "--text-field=body", "--keep-text")
        self.assertIn('--keep-text writes "text"', said)
