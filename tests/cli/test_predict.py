import json
import shutil

from models import ARCHIVE, CPU, DOCUMENTS, ModelTest
from support import FIXTURES, cluster_set, json_lines

INPUTS = FIXTURES / "inputs"


class Predict(ModelTest):
    def predict(self, *arguments, model=ARCHIVE, **options):
        done = self.spanlink("predict", model, *arguments, *CPU, **options)
        self.said = done.stderr
        return json_lines(done.stdout)

    def test_texts_and_confidences_run_parallel_to_the_clusters(self):
        [ferry, *_] = self.predict(DOCUMENTS)
        words = sum(ferry["sentences"], [])
        self.assertTrue(ferry["clusters"])
        for spans, texts, sure in zip(ferry["clusters"], ferry["texts"], ferry["confidences"]):
            self.assertEqual(texts, [" ".join(words[start : end + 1]) for start, end in spans])
            self.assertEqual(len(sure), len(spans))
            self.assertTrue(all(0 < confidence <= 1 for confidence in sure))

    def test_every_form_gives_the_same_prediction(self):
        expected = [cluster_set(d["clusters"]) for d in self.predict(INPUTS / "same" / "e2e.jsonl")]
        for path in (INPUTS / "same").iterdir():
            found = self.predict(path)
            self.assertEqual(len(found), len(expected), path.name)
            if path.name not in (
                "flat_tokens.jsonl",
                "characters.jsonl",
            ):  # which mark no sentences
                self.assertEqual([cluster_set(d["clusters"]) for d in found], expected, path.name)

    def test_a_pipe_of_growing_documents_is_planned_as_it_comes(self):
        lines = sorted(DOCUMENTS.read_text().splitlines(keepends=True), key=len)
        path = self.scratch / "growing.jsonl"
        path.write_text("".join(lines))
        self.assertEqual(self.predict("-", stdin="".join(lines)), self.predict(path))

    def test_odd_input(self):
        for path in (INPUTS / "odd").iterdir():
            found = self.predict(path, env={"LC_ALL": "C"})
            self.assertEqual(len(found), 3 if path.name == "no_clusters.jsonl" else 1, path.name)
            if path.stem in ("empty", "blank", "one_word"):
                self.assertEqual(found[0]["clusters"], [])
        self.assertEqual(len(self.predict(INPUTS / "bad" / "unlabelled.jsonl")), 2)

    def test_raw_text_gets_exact_offsets(self):
        text = "  The owl woke.\r\nIt shook itself."
        [found] = self.predict("-", "--set", "prediction.link_threshold=-1000", stdin=text)
        self.assertTrue(found["char_spans"])
        for spans, texts in zip(found["char_spans"], found["texts"]):
            self.assertEqual([text[start:end] for start, end in spans], texts)

    def test_a_higher_link_threshold_gives_fewer_links(self):
        links = []
        for threshold in (-2, 0, 2, 1000):
            found = self.predict(DOCUMENTS, "--set", f"prediction.link_threshold={threshold}")
            links.append(sum(len(cluster) - 1 for d in found for cluster in d["clusters"]))
        self.assertEqual(links, sorted(set(links), reverse=True))
        self.assertEqual(links[-1], 0)

    def test_allennlps_fields_give_the_clusters(self):
        for found in self.predict(DOCUMENTS, "--format", "allennlp"):
            groups = {}
            for span, slot in enumerate(found["predicted_antecedents"]):
                own = [found["top_spans"][span]]
                groups[span] = own if slot < 0 else groups[found["antecedent_indices"][span][slot]]
                groups[span] += own if slot >= 0 else []
            linked = [group for group in groups.values() if len(group) > 1]
            self.assertEqual(cluster_set(linked), cluster_set(found["clusters"]))

    def test_results_before_bad_input_are_kept(self):
        bad, out = INPUTS / "bad" / "cut_short.jsonl", self.scratch / "out.jsonl"
        self.assertEqual(len(self.predict(DOCUMENTS, bad, status=1)), 6)
        self.assertIn("cut_short.jsonl:2", self.said)
        self.predict(DOCUMENTS, bad, "--output-file", out, status=1)
        self.assertFalse(out.exists())
        self.assertEqual(len(json_lines((self.scratch / "out.jsonl.partial").read_text())), 6)

    def test_what_is_no_model_is_explained(self):
        run = self.train("run")
        newer = shutil.copytree(run / "best", self.scratch / "newer")
        config = json.loads((newer / "config.json").read_text())
        (newer / "config.json").write_text(json.dumps({**config, "format_version": 99}))
        for model, message in (
            (self.scratch / "absent", "no such model"),
            (ARCHIVE.parent / "encoder", "not a spanlink model"),
            (newer, "format_version is 99"),
        ):
            self.predict(DOCUMENTS, model=model, status=1)
            self.assertIn(message, self.said)
        self.predict(DOCUMENTS, "--set", "model.hidden_size=5", model=run, status=2)
        self.assertIn("model.hidden_size was 13", self.said)

    def test_the_librarys_options_are_no_settings(self):
        said = self.spanlink("predict", ARCHIVE, "-", "--set", "budget=1GiB", status=2).stderr
        self.assertIn("unknown key", said)
