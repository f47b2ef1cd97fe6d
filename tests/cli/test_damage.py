"""Files that are not as they were saved: in a model folder, a checkpoint, or PyTorch's zip."""

import json
import shutil
import tarfile
import zipfile
import zlib

from models import ARCHIVE, CASE, CPU, DOCUMENTS, ModelTest
from support import FIXTURES

CHECKPOINT = FIXTURES / "format-1" / "last"
READ_TO_PREDICT = ("config.json", "vocab.txt", "tokenizer_config.json", "model.safetensors")
SHORT = {"training.max_steps": 1}
HARMS = {
    "cut in half": lambda content: content[: len(content) // 2],
    "emptied": lambda content: b"",
    "zeroed": lambda content: content[:20] + bytes(8) + content[28:],
    "still valid": lambda content: content.replace(b"  ", b" \t", 1).replace(b"\na", b"\nb", 1),
}


def listing_of(path):
    content = path.read_bytes()
    return {"bytes": len(content), "crc32": f"{zlib.crc32(content):08x}"}


def rewrite(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def flip_a_bit(path, member):
    """In the last byte but three of a zip's member, where it leaves a number finite."""
    with zipfile.ZipFile(path) as packed:
        (name,) = (name for name in packed.namelist() if name.endswith(member))
        stored, start = packed.read(name), packed.getinfo(name).header_offset
    content = bytearray(path.read_bytes())
    content[content.index(stored, start) + len(stored) - 4] ^= 1
    path.write_bytes(content)


class ModelFolder(ModelTest):
    def setUp(self):
        super().setUp()
        self.model = shutil.copytree(CHECKPOINT, self.scratch / "model")
        self.list = self.model / "checksums.json"

    def predict(self, status=0):
        return self.spanlink("predict", self.model, DOCUMENTS, *CPU, status=status)

    def test_each_file_that_is_read_is_verified(self):
        for name in READ_TO_PREDICT:
            path = self.model / name
            whole = path.read_bytes()
            for harm, change in HARMS.items():
                with self.subTest(name=name, harm=harm):
                    path.write_bytes(change(whole) if change(whole) != whole else whole + b" ")
                    done = self.predict(status=1)
                    self.assertIn(f"{path}: its size or checksum is not what", done.stderr)
                    self.assertIn("copy it again", done.stderr)
                    self.assertEqual(done.stdout, "")
            path.write_bytes(whole)

    def test_each_command_verifies(self):
        vocabulary = self.model / "vocab.txt"
        vocabulary.write_bytes(HARMS["cut in half"](vocabulary.read_bytes()))
        for command in (
            ["evaluate", self.model, DOCUMENTS, *CPU],
            ["plan", self.model, "--words", 9, *CPU],
            self.train_arguments("run", SHORT, "--init", self.model),
        ):
            self.assertIn("vocab.txt: its size or", self.spanlink(*command, status=1).stderr)

    def test_a_listed_file_must_be_there_if_it_is_read(self):
        for name in ("optimizer.safetensors", "state.json"):
            (self.model / name).unlink()
        self.assertNotIn("warning", self.predict().stderr)
        for name in ("model.safetensors", "tokenizer_config.json", "vocab.txt"):
            (self.model / name).unlink()
            self.assertIn(f"{name}: it is missing, though", self.predict(status=1).stderr)

    def test_a_tokenizer_file_that_was_added_is_named(self):
        (self.model / "special_tokens_map.json").write_text("{}")
        (self.model / "notes.txt").write_text("not read")
        said = self.predict().stderr
        self.assertIn("special_tokens_map.json is read, but was not saved", said)
        self.assertNotIn("notes.txt", said)

    def test_a_damaged_list_is_named_and_none_is_needed(self):
        expected = self.predict().stdout
        whole = self.list.read_text()
        for content in (whole[:50], "", "[]", "{}", whole.replace("crc32", "crc3")):
            self.list.write_text(content)
            said = self.predict(status=1).stderr
            self.assertIn("damaged", said)
            self.assertIn(str(self.list), said)
        self.list.unlink()
        self.assertEqual(self.predict().stdout, expected)

    def test_the_config_may_be_edited(self):
        config = self.model / "config.json"
        config.write_bytes(HARMS["still valid"](config.read_bytes()))
        self.assertIn(f"remove its entry from {self.list}", self.predict(status=1).stderr)
        rewrite(config, lambda c: c["prediction"].update(link_threshold=1e6))
        listed = self.predict()
        self.assertEqual(listed.stderr.count(f"{config} was edited after it was saved"), 1)
        rewrite(self.list, lambda listed: listed.pop("config.json"))
        done = self.predict()
        self.assertNotIn("warning", done.stderr)
        self.assertEqual(json.loads(done.stdout.split("\n")[0])["clusters"], [])
        self.assertEqual(listed.stdout, done.stdout)


class Checkpoint(ModelTest):
    def test_no_file_of_a_checkpoint_is_trusted(self):
        whole = self.train("whole", SHORT)
        for name in (*READ_TO_PREDICT, "optimizer.safetensors", "state.json", "checksums.json"):
            run = shutil.copytree(whole, self.scratch / "run", dirs_exist_ok=True)
            path = run / "last" / name
            path.write_bytes(HARMS["cut in half"](path.read_bytes()))
            self.train("run", SHORT, "--recover", "--dry-run")
            self.assertIn(f"the checkpoint is not whole: {path}", self.said)

    def test_a_list_that_leaves_a_file_out_does_not_vouch_for_it(self):
        run = self.train("run", SHORT)
        rewrite(run / "last/checksums.json", lambda listed: listed.pop("optimizer.safetensors"))
        self.train("run", SHORT, "--recover")
        self.assertIn("optimizer.safetensors: checksums.json has no checksum for it", self.said)
        self.assertIn("starts afresh", self.said)

    def test_a_checkpoint_that_cannot_be_looked_at_is_not_given_up(self):
        run = self.train("run", SHORT)
        state = run / "last/state.json"
        state.unlink()
        state.symlink_to(state.name)
        self.train("run", SHORT, "--recover", status=1)
        self.assertIn("state.json: cannot open", self.said)
        self.assertFalse((run / "previous-1").exists())


class Encoder(ModelTest):
    def setUp(self):
        super().setUp()
        self.encoder = shutil.copytree(CASE / "encoder", self.scratch / "encoder")
        self.settings = {**SHORT, "encoder.name": self.encoder}

    def test_a_folder_with_our_list_is_verified(self):
        listed = {name: listing_of(self.encoder / name) for name in READ_TO_PREDICT}
        (self.encoder / "checksums.json").write_text(json.dumps(listed))
        for name in READ_TO_PREDICT:
            path = self.encoder / name
            whole = path.read_bytes()
            path.write_bytes(whole[:-4] + b"    ")
            self.train("run", self.settings, status=1)
            self.assertIn(f"{path}: its size or checksum", self.said)
            path.write_bytes(whole)
        self.train("run", self.settings)

    def test_another_programs_list_is_no_obstacle(self):
        for content in ('{"vocab.txt": "sha256:0"}', '["vocab.txt"]'):
            (self.encoder / "checksums.json").write_text(content)
            self.train("run", self.settings, "--dry-run")

    def test_half_a_vocabulary_is_suspected_without_a_checksum(self):
        vocabulary = self.encoder / "vocab.txt"
        vocabulary.write_text("".join(vocabulary.read_text().splitlines(True)[:150]))
        self.train("run", self.settings, "--dry-run")
        self.assertIn("only 150 pieces, but vocab_size is 204", self.said)

    def test_a_zip_of_weights_is_checked_by_its_crcs(self):
        (self.encoder / "model.safetensors").unlink()
        with tarfile.open(ARCHIVE) as archive:
            content = archive.extractfile("weights.th").read()
        weights = self.encoder / "pytorch_model.bin"
        weights.write_bytes(content)
        flip_a_bit(weights, "/data/0")
        self.train("run", self.settings, status=1)
        self.assertIn(f"{weights}: the file is damaged: data/0 in it", self.said)

    def test_so_is_one_in_an_archive_with_or_without_gzip(self):
        folder = self.scratch / "unpacked"
        folder.mkdir()
        with tarfile.open(ARCHIVE) as archive:
            for name in ("config.json", "weights.th"):
                (folder / name).write_bytes(archive.extractfile(name).read())
        flip_a_bit(folder / "weights.th", "/data/0")
        for form in ("tar", "gztar"):
            packed = shutil.make_archive(self.scratch / "model", form, folder)
            said = self.spanlink("predict", packed, DOCUMENTS, *CPU, status=1).stderr
            self.assertIn(f"{packed}, in weights.th: the file is damaged", said)
