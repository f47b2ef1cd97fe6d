"""Compares DeBERTa-v3's buckets, hidden states and gradients with transformers', on random weights.

The gradients are checked on the CPU and, if `make emulator` has been run, on the emulator. With
QUICK=1 the hidden states are those of deberta-v3-xsmall's shape, and else of the large one's too.

Usage: check_deberta.py SHARED_FOLDER
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy
import torch
from safetensors.torch import load_file
from transformers import DebertaV2Config, DebertaV2Model
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

sys.path.insert(0, "tests/gpu")
import workload  # noqa: E402
from plain_pytorch import Coreference, prepare, renamed  # noqa: E402
from pytorch_losses import HEAD_RENAMINGS  # noqa: E402

EMULATOR = Path("build/emulator/libspanlink-cuda.so")
TOLERANCE = 1e-4  # of a hidden state; and of a gradient, as a share of its tensor's largest
VOCABULARY = 300
CLS, SEP = workload.SPECIAL.index("[CLS]"), workload.SPECIAL.index("[SEP]")
GOLDEN = 0x9E3779B97F4A7C15
# A layer's dropouts by their sites in src/model/layers.h.
SITES = {
    "attention.self.dropout": 1,
    "attention.output.dropout": 2,
    "output.dropout": 3,
    "attention.self.pos_dropout": 256,
}


def check_buckets(folder):
    choices = [(256, 512), (256, 1024), (256, 257), (256, 4096), (128, 512), (33, 100), (16, 64)]
    choices += [(buckets, 1 + buckets // 2 * n) for buckets in (4, 6, 10, 258) for n in (4, 9, 25)]
    for buckets, limit in choices:
        shape = workload.deberta_shape(1, 8, 1, 8)
        shape.update(position_buckets=buckets, max_relative_positions=limit)
        (folder / "config.json").write_text(json.dumps({**shape, "max_position_embeddings": 8192}))
        listed = subprocess.check_output(["build/tools/relative_buckets", folder / "config.json"])
        theirs = make_log_bucket_position(torch.arange(-8191, 8192), buckets, limit).long()
        rows = (theirs + buckets).clamp(0, 2 * buckets - 1)
        assert list(map(int, listed.split())) == rows.tolist(), (buckets, limit)
    print(f"buckets: equal for 16,383 distances in each of {len(choices)} settings")


def write_job(folder, shape, lengths):
    """A random encoder in the published form, and documents. Returns it and PyTorch's job."""
    head = {**workload.SMALL_HEAD, **workload.NO_HEAD_DROPOUT}
    workload.write(workload.Workload(shape, head, 512, lengths, 1), folder, "cpu", "fp32")
    torch.manual_seed(0)
    model = DebertaV2Model(DebertaV2Config.from_dict(shape)).eval()
    for weight in model.parameters():
        if weight.dim() == 1:  # transformers starts these at 0 or 1, which hides them
            weight.data += 0.1 * torch.randn_like(weight)
    tensors = {f"deberta.{name}": w.half() for name, w in model.state_dict().items()}
    for unused in ("deberta.embeddings.position_embeddings", "mask_predictions.dense"):
        tensors[f"{unused}.weight"] = torch.ones(512, shape["hidden_size"]).half()
    torch.save(tensors, folder / "encoder/pytorch_model.bin")
    text = (folder / "job.json").read_text()
    return model.half().float(), json.loads(text, object_hook=lambda f: SimpleNamespace(**f))


@torch.no_grad()
def word_vectors(model, document):
    pieces = list(itertools.chain(*document.word_pieces))
    segments = [[CLS, *pieces[at : at + 510], SEP] for at in range(0, len(pieces), 510)]
    states = torch.cat([model(torch.tensor([s])).last_hidden_state[0, 1:-1] for s in segments])
    return torch.stack([word.mean(0) for word in states.split([*map(len, document.word_pieces)])])


def check_hidden_states(folder, title, shape):
    model, job = write_job(folder, shape, (500, 15))
    assert sum(map(len, job.documents[0].word_pieces)) > 510
    raw = subprocess.check_output(
        ["build/tools/word_vectors", folder / "encoder", folder / "train.jsonl"]
    )
    ours = torch.frombuffer(bytearray(raw), dtype=torch.float32).view(-1, shape["hidden_size"])
    theirs = torch.cat([word_vectors(model, document) for document in job.documents])
    difference = (ours - theirs).abs().max().item()

    # One far bucket with its neighbour's row must show.
    table = model.encoder.rel_embeddings.weight.data
    table[450] = table[451]
    mistake = (ours[:500] - word_vectors(model, job.documents[0])).abs().max().item()
    print(f"{title}: largest difference {difference:.1e}; with one wrong bucket {mistake:.1e}")
    assert difference <= TOLERANCE < mistake / 10


def mixed(bits):
    """The first two of splitmix64's three rounds."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> numpy.uint64(shift)) * numpy.uint64(factor)
    return bits


def seed_with(seed, value):
    for extra in (0, value):
        bits = mixed(numpy.array([((seed ^ extra) + GOLDEN) % 2**64], numpy.uint64)).item()
        seed = bits ^ bits >> 31
    return seed


class HashedDropout(torch.nn.Module):
    """kernels/dropout.h, for segments that are padded to one length."""

    def __init__(self, probability, seed, site, layer):
        super().__init__()
        self.probability, self.key = probability, seed_with(seed, site << 32 | layer)

    def forward(self, x):
        rows = x.transpose(1, 2) if x.dim() == 4 else x  # a query's heads are neighbours
        places = numpy.arange(rows[..., 0].numel(), dtype=numpy.uint64)[:, None]
        keys = mixed(numpy.uint64(self.key) + places * numpy.uint64(GOLDEN)) >> numpy.uint64(32)
        columns = numpy.arange(x.shape[-1], dtype=numpy.uint32)
        bits = keys.astype(numpy.uint32) + columns * numpy.uint32(0x9E3779B9)
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            bits = (bits ^ bits >> shift) * numpy.uint32(factor)
        threshold = int(numpy.float32(self.probability).item() * 2**32)
        kept = torch.from_numpy(bits >= threshold).view(rows.shape)
        return x * (kept.transpose(1, 2) if x.dim() == 4 else kept) / (1 - self.probability)


def their_gradients(encoder, job, weights, step):
    """In float64, by the names of our weights, with that step's document and dropout."""
    weights = {name: weight.double().requires_grad_() for name, weight in weights.items()}
    own = {name[len("encoder.") :]: w for name, w in weights.items() if name.startswith("encoder.")}
    adapted = {
        "qkv": [f"attention.self.{part}_proj" for part in ("query", "key", "value")],
        "attention_out": ["attention.output.dense"],
        "inner": ["intermediate.dense"],
        "outer": ["output.dense"],
    }
    encoder.embeddings.dropout = HashedDropout(0.1, step, 0, 0)
    for number, layer in enumerate(encoder.encoder.layer):
        for name, site in SITES.items():
            layer.set_submodule(name, HashedDropout(0.1, step, site, number))
        for adapter, parts in adapted.items():
            if (up := weights.get(f"adapters.{number}.{adapter}.up")) is not None:
                changes = (up @ weights[f"adapters.{number}.{adapter}.down"]).chunk(len(parts))
                for part, change in zip(parts, changes):
                    name = f"encoder.layer.{number}.{part}.weight"
                    own[name] = own[name] + change

    def encode(pieces, mask):
        return torch.func.functional_call(encoder, own, (pieces, mask))[0]

    model = Coreference(job.shape, job.head)
    del model.encoder
    model.encoder = encode
    head = {renamed(n, "^$", HEAD_RENAMINGS): w for n, w in weights.items() if n[:5] == "head."}
    document = job.documents[step - 1]
    prepared = prepare(vars(document), document.word_pieces, job, "cpu")
    torch.func.functional_call(model, head, prepared, strict=True).backward()
    return {name: weight.grad for name, weight in weights.items()}


def check_gradients(folder, device, settings, count):
    """At the second step, since half of a new adapter is zero, which hides the other's gradient."""
    shape = {**workload.deberta_shape(2, 32, 2, VOCABULARY), "initializer_range": 0.2}
    encoder, job = write_job(folder, shape, (20, 470))
    command = ["build/tools/optimizer_steps", folder / "config.json", folder / "run", "2"]
    command += [f"training.train_data={folder / 'train.jsonl'}", "encoder.load_weights=true"]
    environment = {**os.environ, "TEST_DEVICE": device, "SPANLINK_CUDA_PLUGIN": EMULATOR.resolve()}
    subprocess.check_output([*command, "training.schedule=constant", *settings], env=environment)
    ours = load_file(folder / "run/gradients-2")
    theirs = their_gradients(encoder, job, load_file(folder / "run/weights-1"), 2)
    assert len(ours) == count, len(ours)
    # Softmax cancels a bias on all of a span's words, whose gradient is then only rounding.
    sizes = {name: theirs[name].abs().max().item() for name in ours}
    sizes["head.word_attention.bias"] = sizes["head.word_attention.weight"]
    errors = {name: (ours[name] - theirs[name]).abs().max().item() / sizes[name] for name in ours}
    worst = max(errors, key=errors.get)
    print(f"{count} gradients on {device}, {settings}: off by {errors[worst]:.1e} in {worst}")
    assert all(error <= TOLERANCE for error in errors.values())


def main():
    shapes = {"deberta-v3-xsmall's shape": workload.deberta_shape(12, 384, 6, VOCABULARY)}
    if not os.environ.get("QUICK"):
        shapes["deberta-v3-large's shape"] = workload.deberta_shape(24, 1024, 16, VOCABULARY)
    shapes["no buckets"] = {
        **workload.deberta_shape(2, 384, 6, VOCABULARY),
        "position_buckets": -1,
        "max_relative_positions": 300,
        "pos_att_type": ["c2p", "p2c"],
    }
    devices = ["cpu", "cuda"] if EMULATOR.exists() else ["cpu"]
    if "cuda" not in devices:
        print(f"left out: the emulator, since there is no {EMULATOR}")
    head, layer, embeddings, adapters = 20, 16, 6, 8
    trainings = [
        ([], head + 2 * layer + embeddings),
        (["encoder.lora_rank=3", "training.encoder_learning_rate=0.02"], head + 2 * adapters),
        (["encoder.frozen_layers=1", "memory.recompute=layers"], head + layer),
    ]
    with tempfile.TemporaryDirectory() as name:
        folders = (Path(name, str(number)) for number in itertools.count())
        check_buckets(Path(name))
        for title, shape in shapes.items():
            # Scores then have a deviation of about 1, from each of their three terms alike.
            spread = {"initializer_range": shape["hidden_size"] ** -0.5}
            check_hidden_states(next(folders), title, {**shape, **spread})
        for device, (settings, count) in itertools.product(devices, trainings):
            check_gradients(next(folders), device, settings, count)


if __name__ == "__main__":
    main()
