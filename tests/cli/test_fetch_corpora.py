"""scripts/fetch-corpora, against a mirror in a folder."""

import gzip
import os
import runpy
import sys
import tarfile

from support import BUILD, ROOT, ProgramTest, json_lines

SCRIPT = ROOT / "scripts" / "fetch-corpora"
sys.path.append(str(SCRIPT.parent))
PINS = runpy.run_path(str(SCRIPT))
SPLITS = """# Splits
## dev
  * GUM_news_c
  * GUM_fiction_d
## test
  * GUM_news_held
## train
  * GUM_vlog_b
  * GUM_reddit_e
  * GUM_fiction_f
  * GUM_bio_a
"""


class FetchCorpora(ProgramTest):
    def setUp(self):
        super().setUp()
        self.mirror, self.data = self.scratch / "mirror", self.scratch / "data"
        self.serve("GUM", "splits.md", SPLITS)
        for name in ("GUM_bio_a", "GUM_vlog_b", "GUM_news_c", "GUM_fiction_d"):
            word = "\t".join(["1", "Ada", *"_______", "Entity=(1)"])
            text = f"# newdoc id = {name}\n# global.Entity = GRP\n{word}\n\n"
            self.serve("GUM", f"coref/ontogum/conllu/{name}.conllu", text)
            self.serve("GUM", f"dep/{name}.conllu", f"{name}\n")
        for split in ("train", "dev"):
            self.serve(
                "LITBANK_FOLDS", f"data/litbank_tenfold_splits/0/{split}.ids", f"1_{split}.tsv\n"
            )
            word = "\t".join([f"1_{split}", "0", "0", "Ada", *"________", "(0)"])
            text = f"#begin document (1_{split}); part 0\n{word}\n\n#end document\n"
            self.serve("LITBANK", f"coref/conll/1_{split}.conll", text)
            self.serve("LITBANK", f"coref/tsv/1_{split}.ann", "")
        for split in ("development", "validation"):
            self.serve("GAP", f"gap-{split}.tsv", split)
        for name in PINS["winobias"].NAMES:
            self.serve("WINOBIAS", PINS["WINOBIAS_FILE"].format(name)[1:], name)

    def serve(self, repository, name, text):
        path = self.mirror / PINS[repository] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def fetch(self, *flags, status=0):
        path = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        arguments = (self.data, "--source", self.mirror.as_uri(), *flags)
        return self.spanlink(*arguments, program=SCRIPT, env=path, status=status).stderr

    def documents(self, name):
        return json_lines((self.data / f"{name}.jsonl").read_text())

    def test_only_the_usable_genres_of_train_and_dev_are_fetched(self):
        self.fetch()
        names = [document["doc_key"][:9] for document in self.documents("ontogum/train")]
        self.assertEqual(names, ["GUM_bio_a", "GUM_vlog_"])
        for name in ("ontogum/dev", "litbank/train", "litbank/dev"):
            [document] = self.documents(name)
            self.assertEqual((document["sentences"], document["clusters"]), ([["Ada"]], [[[0, 0]]]))
        trees = gzip.decompress((self.data / "gum/train.conllu.gz").read_bytes())
        self.assertEqual(trees, b"GUM_bio_a\nGUM_vlog_b\n")
        self.assertEqual((self.data / "gap/gap-validation.tsv").read_text(), "validation")
        self.assertEqual(len(list((self.data / "winobias").iterdir())), 4)

    def test_the_whole_development_set_leaves_the_training_data_as_it_is(self):
        self.fetch("--whole-dev")
        self.assertEqual([len(self.documents(f"ontogum/{s}")) for s in ("train", "dev")], [2, 2])

    def test_unlabelled_text_is_taken_from_its_folder_and_from_past_a_novels_opening(self):
        self.serve("LITBANK", "original/1_train.txt", f"{'a' * 30_001}\n\n{'b' * 70_001}\n\nc")
        for name, (_, folder) in PINS["UNLABELLED"].items():
            (self.scratch / "texts" / folder).mkdir(parents=True)
            (self.scratch / "texts" / folder / "1.txt").write_text(f"\n  On\n  {name}.\n")
        for archive in (self.mirror / PINS["TECHNICAL"], self.mirror / PINS["WRITTEN"]):
            archive.parent.mkdir(parents=True)
            with tarfile.open(archive, "w:gz") as files:
                files.add(self.scratch / "texts", "docsearch-commit")
        self.fetch("--unlabelled", self.mirror.as_uri())
        for name, key, text in (
            ("novels", "1_train", "b" * 70_001),
            ("science", "technical/plos/1.txt", "On\nscience."),
        ):
            lines = gzip.decompress((self.data / f"unlabelled/{name}.jsonl.gz").read_bytes())
            self.assertEqual(json_lines(lines.decode()), [{"doc_key": key, "text": text}])

    def test_a_missing_file_is_named_and_a_second_run_goes_on(self):
        missing = self.mirror / PINS["GUM"] / "coref/ontogum/conllu/GUM_news_c.conllu"
        missing.rename(self.scratch / "aside")
        self.assertIn("GUM_news_c.conllu: ", self.fetch(status=1))
        self.assertFalse((self.data / "ontogum/dev.jsonl").exists())
        (self.scratch / "aside").rename(missing)
        missing.with_name("GUM_bio_a.conllu").unlink()
        self.fetch()
        self.assertEqual(len(self.documents("ontogum/dev")), 1)

    def test_a_listing_that_is_none_is_refused(self):
        self.serve("GUM", "splits.md", "<html>Sign in</html>")
        self.assertIn("splits.md: not a list of documents", self.fetch(status=1))
