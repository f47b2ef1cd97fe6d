"""What spanlink does not read is refused by name, and another language gets a warning."""

from inputs import SAMPLES, InputTest
from models import ARCHIVE, CPU

MAIL = "From: a@example.org\r\nSubject: Hi\r\nContent-Transfer-Encoding: {}\r\n\r\nShe left=2E\r\n"


class ForeignInput(InputTest):
    def test_annotation_tools_files_are_refused_whatever_their_names(self):
        for name, form in (
            ("webanno_chains.tsv", "WebAnno TSV"),
            ("webanno_relations.tsv", "WebAnno TSV"),
            ("brat.ann", "brat"),
        ):
            for saved_as in (name, "a.txt", "a.conll"):
                said = self.refusal(saved_as, (SAMPLES / name).read_bytes())
                self.assertRegex(said, f"this is {form}.*CoNLL-2012")

    def test_other_forms_are_named(self):
        for name, content, form in (
            ("a.eml", MAIL.format("quoted-printable"), "an e-mail"),
            ("a.html", MAIL.format("quoted-printable"), "an e-mail"),
            ("a.txt", '<DOC><COREF ID="1">Ann</COREF></DOC>', "XML or SGML"),
            ("a.txt", MAIL.format("BASE64"), "an e-mail"),
            ("a", '<?xml version="1.0"?>\n<doc>Hi</doc>', "XML"),
            ("a", "{\\rtf1 Hi}", "an RTF"),
            ("a", b"%PDF-1.7\n\0", "a PDF"),
            ("a", "1\n00:00:01,000 --> 00:00:02,000\nHi", "SubRip"),
            ("a", "WEBVTT\n\n", "WebVTT"),
            ("a.XLSX", b"PK\3\4\0\0", "a spreadsheet"),
            ("a.tex", "Hi \\emph{there}", "LaTeX"),
        ):
            self.assertIn(f"this is {form}", self.refusal(name, content))

    def test_what_only_looks_like_them_is_read(self):
        self.assertEqual(len(self.read("a.eml", MAIL.format("7bit"))), 1)
        self.assertEqual(len(self.read("a.tex", "Hi", "--from", "text")), 1)
        [own] = self.read("a", '<?xml version="1.0"?>\n<html><body><p>Hi</p></body></html>')
        self.assertEqual(own["sentences"], [["Hi"]])

    def test_an_english_model_warns_of_another_language(self):
        def warns(text, expects="true"):
            flags = (*CPU, f"--set=prediction.expect_english={expects}")
            return (
                "not English" in self.spanlink("predict", ARCHIVE, "-", *flags, stdin=text).stderr
            )

        for text in (
            "Anna hat ihren Schlüssel verloren, und sie kam zu spät.",
            "Marie a perdu sa clé et elle est en retard.",
            "Ana perdió su llave y ella llegó tarde.",
            "Анна потеряла ключ.",
            "安娜丢了钥匙。",
        ):
            self.assertTrue(warns(text), text)
        self.assertFalse(warns(text, "false"))
        for text in (
            "Ann left.",
            "Zoë met José de la Cruz at the café in São Paulo, and he paid.",
            "IL-6, TNF-α, IFN-γ: 12.5",
            "She said Привет to him.",
        ):
            self.assertFalse(warns(text), text)
