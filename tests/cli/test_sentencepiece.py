"""An encoder with a SentencePiece model, from the hub's files to a saved model."""

import json
import shutil

from mock_hub import Server
from models import CASE, CPU, DOCUMENTS, ModelTest, log_of
from support import BUILD, FIXTURES

MODELS = FIXTURES / "sentencepiece"
NAMES = ("sentencepiece.bpe.model", "spm.model")


class SentencePiece(ModelTest):
    def encoder_with(self, name):
        folder = self.scratch / "encoder"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        shutil.copy(CASE / "encoder/config.json", folder)
        shutil.copy(MODELS / name, folder)
        return folder

    def train_on(self, encoder, run, *flags, **options):
        settings = {"encoder.name": encoder, "encoder.load_weights": "false", "training.epochs": 1}
        return self.train(run, settings, *flags, **options)

    def test_a_saved_model_carries_its_tokenizer(self):
        for name in NAMES:
            encoder = self.encoder_with(name)
            run = self.train_on(encoder, name, "--dev", DOCUMENTS)
            shutil.rmtree(encoder)
            done = self.spanlink("evaluate", run, DOCUMENTS, "--json", *CPU)
            validated = log_of(run)[-1]["validation"]["loss"]
            self.assertAlmostEqual(
                json.loads(done.stdout)["loss"], validated, delta=1e-5 * validated
            )
            self.assertIn("tokenizer.json", json.loads((run / "best/checksums.json").read_text()))

    def test_its_model_is_of_a_version_that_knows_it_even_on_bert(self):
        for name in NAMES:
            run = self.train_on(self.encoder_with(name), name)
            self.assertEqual(
                json.loads((run / "best/config.json").read_text())["format_version"], 2
            )

    def test_a_damaged_model_is_named(self):
        path = self.encoder_with("spm.model") / "spm.model"
        path.write_bytes(path.read_bytes()[:100])
        self.train_on(path.parent, "run", status=1)
        self.assertIn(f"{path}: not a whole SentencePiece model", self.said)

    def test_lost_rules_are_reported_with_a_way_out(self):
        encoder = self.encoder_with(NAMES[0])
        run = self.train_on(encoder, "first")
        file = json.loads((run / "best/tokenizer.json").read_bytes())
        (encoder / "tokenizer.json").write_text(json.dumps(file))
        self.train_on(encoder, "whole")
        self.assertNotIn("normalization rules", self.said)
        (encoder / "tokenizer.json").write_text(json.dumps({**file, "normalizer": None}))
        self.train_on(encoder, "lost")
        self.assertIn(f"{encoder}: tokenizer.json has no normalization rules", self.said)
        self.assertIn(f"delete that file and put the base encoder's {NAMES[0]}", self.said)
        (encoder / "tokenizer.json").unlink()
        self.train_on(encoder, "repaired")
        self.assertNotIn("normalization rules", self.said)

    def test_the_model_is_downloaded_and_repaired(self):
        for name in NAMES:
            content, storage = (MODELS / name).read_bytes(), Server()
            hub = Server({"config.json": b"{}", name: content}, storage)
            self.addCleanup(storage.stop)
            self.addCleanup(hub.stop)
            env = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "", "no_proxy": "*"}
            env["HF_HUB_CACHE"] = str(self.scratch / name)
            for _ in range(2):
                done = self.spanlink(
                    "owner/model", "no-weights", program=BUILD / "tools/locate_encoder", env=env
                )
                path = self.scratch / done.stdout.splitlines()[0] / name
                self.assertEqual(path.read_bytes(), content)
                path.write_bytes(bytes(len(content)))
            self.assertIn("downloading it again", done.stderr)
