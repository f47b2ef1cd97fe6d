"""The peers' sides. Plain PyTorch stands in for one that cannot be installed."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .documents import Json, as_text, words_of
from .processes import Command
from .setting import Setting
from .timing import BenchError, Side

# fastcoref's stand-in has as many layers as its encoder, and a light head.
DISTILLED_LAYERS, FEW_ANTECEDENTS = 6, 50


@dataclass
class Rival:
    name: str
    command: Command
    prepare: Callable[[Json], Json]  # from a document to the peer's input
    stands_in: bool = False

    def write(self, setting: Setting, documents: list[Json]) -> Path:
        return setting.write([self.prepare(document) for document in documents])

    def side(self, setting: Setting, task: str, timed: list[Json], warm_up: list[Json]) -> Side:
        files = self.write(setting, timed), self.write(setting, warm_up)
        side = setting.side(self.name, self.command, task, *files)
        side.stands_in = self.stands_in
        return side


def is_installed(setting: Setting, environment: str) -> bool:
    try:
        setting.environments.python(environment)
    except BenchError:
        return False
    return True


def shape_of(encoder: Path) -> Json:
    shape: Json = json.loads((encoder / "config.json").read_text())
    return shape


def plain(setting: Setting, peer: str, encoder: Path, config: Json, **shape: int) -> Rival:
    """The span model of tests/gpu/plain_pytorch.py. Its text is cut into pieces beforehand."""

    def with_pieces(document: Json) -> Json:
        pieces = setting.program.word_pieces(encoder, words_of(document))
        return {"clusters": [], **document, "word_pieces": pieces}

    job = {"shape": {**shape_of(encoder), **shape}, "head": config["model"], **config["encoder"]}
    command = setting.peer("plain", "plain_coref", job)
    return Rival(f"plain PyTorch, in place of {peer}", command, with_pieces, stands_in=True)


def allennlp(setting: Setting) -> Rival:
    config, shape = json.loads(setting.options.config.read_text()), setting.options.shape
    if not is_installed(setting, "allennlp"):
        return plain(setting, "AllenNLP", shape, config)
    job = {"encoder": shape, "config": config}
    return Rival("AllenNLP", setting.peer("allennlp", "allennlp_coref", job), dict)


def fastcoref(setting: Setting, once: Json | None = None) -> Rival:
    """With `once`, the command answers for that document and ends."""
    if is_installed(setting, "fastcoref"):
        fetching = {"folder": setting.environments.cache / "fastcoref" / "random-head"}
        fetch = setting.peer("fastcoref", "fastcoref_model", fetching, online=True)
        model = json.loads(fetch.output())
        name = "fastcoref" if model["trained"] else "fastcoref (its shape, with a random head)"
        rival = Rival(name, setting.peer("fastcoref", "fastcoref_text", model), as_text)
    else:
        head = {**setting.model_config["model"], "max_antecedents": FEW_ANTECEDENTS}
        model, layers = {**setting.model_config, "model": head}, DISTILLED_LAYERS
        rival = plain(setting, "fastcoref", setting.encoder_folder, model, num_hidden_layers=layers)
    if once:
        rival.command.words = [*rival.command.words, rival.write(setting, [once])]
    return rival


def used_layers(setting: Setting) -> Path:
    """The model's encoder as a peer must load it, without the layers that the model leaves out."""
    whole, layers = setting.encoder_folder, setting.model_config["encoder"].get("layers")
    if not isinstance(layers, int):
        return whole
    name = f"{hashlib.sha256(bytes(whole)).hexdigest()[:16]}-{layers}"
    folder = setting.environments.cache / "encoders" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(shape_of(whole) | {"num_hidden_layers": layers}))
    for path in whole.iterdir():
        if not os.path.lexists(folder / path.name):
            (folder / path.name).symlink_to(path)
    return folder


def encoder_rival(setting: Setting, environment: str, name: str, precision: str) -> Rival:
    """Its documents are {"pieces": a segment's ids}. Nothing stands in for int8."""
    folder = used_layers(setting)
    if precision == "fp32" and not is_installed(setting, environment):
        command = setting.peer("plain", "plain_encoder", {"shape": shape_of(folder)})
        return Rival(f"plain PyTorch, in place of {name}", command, dict, stands_in=True)
    job: Json = {"encoder": folder}
    if environment == "onnxruntime":
        job.update(folder=setting.environments.cache / environment / "graphs", precision=precision)
        job = json.loads(setting.peer(environment, "onnx_export", job).output())
    return Rival(name, setting.peer(environment, f"{environment}_encoder", job), dict)
