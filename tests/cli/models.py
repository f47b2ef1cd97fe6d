"""Helpers for tests that train and predict with the tiny reference models."""

import json
import shutil
import struct

from support import FIXTURES, ProgramTest, json_lines

CASE = FIXTURES / "reference" / "coarse_to_fine"
CONFIG = CASE / "allennlp_config.json"
ARCHIVE = CASE / "model.tar.gz"
DOCUMENTS = CASE / "docs.jsonl"
CPU = ("--device", "cpu", "--threads", "1")
# All that makes a run depend on its seed.
RANDOM = {"model.dropout": 0.3, "model.lexical_dropout": 0.2, "training.shuffle": "true"}


def sets(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def log_of(run):
    return json_lines((run / "log.jsonl").read_text())


def steps_of(run):
    return [line for line in log_of(run) if "step" in line]


def weights_of(run, folder="last"):
    return (run / folder / "model.safetensors").read_bytes()


def read_safetensors(path):
    """Each tensor's entry in the header, and its bytes."""
    content = path.read_bytes()
    [length] = struct.unpack_from("<Q", content)
    header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
    header.pop("__metadata__", None)
    return {name: (about, data[slice(*about["data_offsets"])]) for name, about in header.items()}


def tensors_of(run):
    tensors = read_safetensors(run / "last" / "model.safetensors")
    return {name: values for name, (_, values) in tensors.items()}


def state_of(run):
    return json.loads((run / "last" / "state.json").read_text())


class ModelTest(ProgramTest):
    def train_arguments(self, name, settings=None, *flags):
        return ["train", CONFIG, "-s", self.scratch / name, *CPU, *sets(settings or {}), *flags]

    def train(self, name, settings=None, *flags, **options):
        """Trains the reference config into a scratch folder. `self.said` is what it printed."""
        self.said = self.spanlink(*self.train_arguments(name, settings, *flags), **options).stderr
        return self.scratch / name

    def wide_encoder(self, **sizes):
        """The reference's with a base model's widths, or these. Its weights no longer fit it."""
        wide = shutil.copytree(CASE / "encoder", self.scratch / "wide")
        shape = json.loads((wide / "config.json").read_text())
        base = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
        (wide / "config.json").write_text(json.dumps({**shape, **(sizes or base)}))
        return wide

    def write_documents(self, name, documents):
        path = self.scratch / name
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))
        return path
