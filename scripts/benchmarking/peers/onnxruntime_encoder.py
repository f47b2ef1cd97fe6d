"""An encoder in ONNX Runtime, from the graphs that onnx_export.py names."""

from functools import partial

import numpy
import onnxruntime

from .serving import THREADS, Encode, job, serve_encoder


def load(path: str) -> Encode:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def encode(segments: list[list[int]]) -> object:
        ids = numpy.array(segments, numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids)}
        return session.run(None, {given.name: inputs[given.name] for given in session.get_inputs()})

    return encode


if __name__ == "__main__":
    serve_encoder({name: partial(load, path) for name, path in job().items()})
