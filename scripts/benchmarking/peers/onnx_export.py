"""Exports an encoder to ONNX in several forms, in float32 or with dynamic int8, and answers with
the graphs' paths. They are kept for later runs.

The libraries take seconds to import, and most runs find the graphs ready, so each step has its own.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .serving import answer, job


def export(encoder: Path, target: Path) -> None:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(
        encoder, attn_implementation="eager", dtype=torch.float32, add_pooling_layer=False
    ).eval()
    # The optimizer fuses attention only in a traced graph that has a mask.
    inputs = {"input_ids": torch.full((1, 3), 5), "attention_mask": torch.tensor([[1, 1, 0]])}
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        str(target),
        input_names=list(inputs),
        output_names=["vectors"],
        dynamic_axes={name: {0: "batch", 1: "pieces"} for name in (*inputs, "vectors")},
        opset_version=17,
        dynamo=False,
    )


def fuse(encoder: Path, exported: Path, attention: str, target: Path) -> None:
    """No segment is padded, so attention gets no mask, which allows its fastest kernel."""
    from onnxruntime.transformers import fusion_options, optimizer

    shape = json.loads((encoder / "config.json").read_text())
    options = fusion_options.FusionOptions("bert")
    options.disable_attention_mask()
    options.use_multi_head_attention = attention == "MultiHeadAttention"
    sizes = shape["num_attention_heads"], shape["hidden_size"]
    fused = optimizer.optimize_model(str(exported), "bert", *sizes, optimization_options=options)
    if not fused.get_fused_operator_statistics().get(attention):
        raise SystemExit(f"{exported}: the transformer optimizer made no {attention}")
    fused.save_model_to_file(str(target))


def quantize(source: Path, target: Path) -> None:
    """Signed weights, of the full range and with one scale a matrix, are the fastest on x86."""
    from onnx import TensorProto
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Shape inference does not see through the fused operators.
    types = {"DefaultTensorType": TensorProto.FLOAT}
    products = ["MatMul", "Attention"]
    quantize_dynamic(source, target, products, weight_type=QuantType.QInt8, extra_options=types)


def kept(path: Path, make: Callable[[Path], None]) -> Path:
    if not path.exists():
        unfinished = path.with_suffix(".partial.onnx")
        make(unfinished)
        unfinished.rename(path)
    return path


def main() -> None:
    encoder = Path(job()["encoder"])
    identity = bytes(encoder) + (encoder / "config.json").read_bytes()
    folder = Path(job()["folder"], hashlib.sha256(identity).hexdigest()[:16])
    folder.mkdir(parents=True, exist_ok=True)
    exported = kept(folder / "exported.onnx", partial(export, encoder))
    graphs = {"as exported": exported}
    for attention in ("Attention", "MultiHeadAttention"):
        fused = kept(folder / f"{attention}.onnx", partial(fuse, encoder, exported, attention))
        graphs[f"transformer optimizer, with {attention}"] = fused
    if job()["precision"] == "int8":
        for name, path in graphs.items():
            graphs[name] = kept(path.with_suffix(".int8.onnx"), partial(quantize, path))
    answer({name: str(path) for name, path in graphs.items()})


if __name__ == "__main__":
    main()
