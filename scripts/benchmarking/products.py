"""A model's large matrix products, for oneDNN to do by themselves."""

from __future__ import annotations

from typing import NamedTuple

from .documents import Json

MOST_ROWS = 2048  # about what the CPU back end multiplies at a time


class Products(NamedTuple):
    form: str  # N or T for each factor, as in BLAS
    m: int
    n: int
    k: int
    times: int

    @property
    def multiply_adds(self) -> int:
        return self.m * self.n * self.k * self.times


def linear(rows: int, inputs: int, outputs: int, times: int, training: bool) -> list[Products]:
    """In whole tiles. Training adds the gradients of the input and of the weight."""
    tile = min(rows, MOST_ROWS)
    times = round(times * rows / tile) if tile else 0
    forward = Products("NT", tile, outputs, inputs, times)
    backward = (
        Products("NN", tile, inputs, outputs, times),
        Products("TN", outputs, inputs, tile, times),
    )
    return [each for each in (forward, *(backward if training else ())) if each.times]


def of_model(
    shape: Json, head: Json, document: Json, pieces: int, training: bool
) -> list[Products]:
    """Those of the encoder's layers, and the scorers' for each candidate and each pair."""
    hidden, inner = shape["hidden_size"], shape["intermediate_size"]
    layers, width, orders = shape["num_hidden_layers"], head["hidden_size"], head["inference_order"]
    lengths = list(map(len, document["sentences"]))
    candidates = sum(min(n - start, head["max_span_width"]) for n in lengths for start in range(n))
    kept = int(head["spans_per_word"] * sum(lengths))
    pairs = sum(min(span, head["max_antecedents"]) for span in range(kept))
    later_layers = head["hidden_layers"] - 1
    linears = (
        (pieces, hidden, 3 * hidden, layers),
        (pieces, hidden, hidden, layers),
        (pieces, hidden, inner, layers),
        (pieces, inner, hidden, layers),
        (candidates, width, width, later_layers),
        (pairs, 3 * hidden + head["feature_size"], width, orders),
        (pairs, width, width, orders * later_layers),
    )
    return [products for sizes in linears for products in linear(*sizes, training)]
