"""A network of the shape of fastcoref's model, with random weights, to compare speed with.

The card's machine need not have fastcoref, so this is plain PyTorch: a start-to-end head on six
layers, in batches of documents of similar length. It does less than fastcoref, which also cuts text
into pieces, copies all scores to the host and gathers clusters there.

Usage: fastcoref_shape.py JOB.json, as prediction_rows.py writes it. Prints a line of JSON for each
set of documents in each precision.
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import torch
from plain_pytorch import Encoder, with_none
from torch import nn

# As in scripts/benchmarking/peers/fastcoref_model.py, and fastcoref's own default batch.
HEAD_WIDTH, WIDEST_SPAN, SPANS_PER_PIECE, SEGMENT, PIECES_IN_BATCH = 1024, 30, 0.25, 512, 10_000


class StartToEnd(nn.Module):
    """Spans and pairs are scored by bilinear forms of the vectors at their ends."""

    def __init__(self, shape):
        super().__init__()
        self.encoder = Encoder(shape)
        self.roles = nn.ModuleList(
            nn.Sequential(
                nn.Linear(shape.hidden_size, HEAD_WIDTH), nn.GELU(), nn.LayerNorm(HEAD_WIDTH)
            )
            for _ in range(4)
        )
        self.opens, self.closes = nn.Linear(HEAD_WIDTH, 1), nn.Linear(HEAD_WIDTH, 1)
        self.span_form = nn.Linear(HEAD_WIDTH, HEAD_WIDTH)
        self.pair_forms = nn.ModuleList(nn.Linear(HEAD_WIDTH, HEAD_WIDTH) for _ in range(4))

    def encode(self, pieces, mask):
        """All whole segments in one call, and the rest in another."""
        length, parts = pieces.shape[1], []
        rest = length % SEGMENT
        for columns, size in ((slice(length - rest), SEGMENT), (slice(length - rest, None), rest)):
            ids, seen = pieces[:, columns], mask[:, columns]
            if ids.numel():
                x = self.encoder(ids.reshape(-1, size), seen.reshape(-1, size))
                parts.append(x.view(*ids.shape, -1))
        return torch.cat(parts, 1)

    def forward(self, pieces, mask):
        """Each kept span's place, and its best antecedent or 0."""
        x, length = self.encode(pieces, mask), pieces.shape[1]
        first, last, *ends = (role(x) for role in self.roles)
        spans = self.span_form(first) @ last.mT + self.opens(first) + self.closes(last).mT
        places = torch.arange(length, device=x.device)
        widths = places - places[:, None]
        spans = spans.masked_fill((widths < 0) | (widths >= WIDEST_SPAN), -torch.inf).flatten(1)
        kept = spans.topk(max(int(SPANS_PER_PIECE * length), 1)).indices.sort().values
        mention = spans.gather(1, kept)

        documents = torch.arange(len(x), device=x.device)[:, None]
        ends = ends[0][documents, kept // length], ends[1][documents, kept % length]
        scores = mention[:, :, None] + mention[:, None]
        for n, form in enumerate(self.pair_forms):
            scores = scores + form(ends[n // 2]) @ ends[n % 2].mT
        earlier = widths[: kept.shape[1], : kept.shape[1]] < 0
        return kept, with_none(scores.masked_fill(~earlier, -torch.inf)).argmax(2)


def batches_of(lengths, vocabulary):
    """On the host. A word is one piece, which is the fewest that any tokenizer gives."""
    batches, waiting = [], sorted(lengths)
    while waiting:
        count = 1
        while count < len(waiting) and (count + 1) * waiting[count] <= PIECES_IN_BATCH:
            count += 1
        taken, waiting = torch.tensor(waiting[:count]), waiting[count:]
        mask = torch.arange(taken[-1]) < taken[:, None]
        batches.append((torch.randint(vocabulary, mask.shape), mask))
    return batches


def seconds_for(model, batches, device, precision):
    number_type = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision)
    start = time.perf_counter()
    with torch.no_grad(), torch.autocast(device, number_type, enabled=number_type is not None):
        for batch in batches:
            for answer in model(*(tensor.to(device) for tensor in batch)):
                answer.cpu()
    return time.perf_counter() - start


def main(job):
    model = StartToEnd(job.shape).to(job.device).eval()
    for name, lengths in vars(job.documents).items():
        batches = batches_of(lengths, job.shape.vocab_size)
        for precision in job.precisions:
            seconds_for(model, [batches[0], batches[-1]], job.device, precision)  # to warm up
            speed = sum(lengths) / seconds_for(model, batches, job.device, precision)
            print(json.dumps({"documents": name, "precision": precision, "speed": speed}))


if __name__ == "__main__":
    text = Path(sys.argv[1]).read_text()
    main(json.loads(text, object_hook=lambda fields: SimpleNamespace(**fields)))
