"""Compares hidden states with transformers', for each family of encoders and in SpanBERT's form.

Usage: check_hidden_states.py SHARED_FOLDER
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer, BertModel, ElectraConfig, ElectraForPreTraining

NAME = "google-bert/bert-base-cased"
OTHERS = {
    "FacebookAI/roberta-base": {"add_prefix_space": True},
    "FacebookAI/xlm-roberta-base": {},
    "distilbert/distilbert-base-uncased": {},
}
TOLERANCE = 1e-4
ROOM = 510  # in a segment, beside [CLS] and [SEP]


def split(tokenizer, words):
    return tokenizer(words, add_special_tokens=False)["input_ids"]


def choose_documents(shared, tokenizer):
    """A word of one piece has that piece's hidden state as its vector."""
    with (shared / "data/litbank/dev.jsonl").open(encoding="utf-8") as lines:
        words = [word for sentence in json.loads(next(lines))["sentences"] for word in sentence]
    whole = [word for word, pieces in zip(words, split(tokenizer, words)) if len(pieces) == 1]
    assert len(whole) > ROOM + 20 and any(word != word.lower() for word in whole[:ROOM])
    return {
        "a segment of 512 pieces": whole[:ROOM],
        "a segment of 22 pieces": whole[ROOM : ROOM + 20],
        "running text over two segments": words[:ROOM],
    }


@torch.no_grad()
def their_vectors(model, tokenizer, words, layers=-1):
    pieces = split(tokenizer, words)
    flat = [piece for word in pieces for piece in word]
    states = []
    for first in range(0, len(flat), ROOM):
        segment = [tokenizer.cls_token_id, *flat[first : first + ROOM], tokenizer.sep_token_id]
        output = model(torch.tensor([segment]), output_hidden_states=True)
        states.append(output.hidden_states[layers][0, 1:-1])
    return torch.stack([word.mean(0) for word in torch.cat(states).split(list(map(len, pieces)))])


def our_vectors(encoder, documents, folder, *settings):
    path = folder / "documents.jsonl"
    records = ({"sentences": [words], "clusters": []} for words in documents.values())
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    raw = subprocess.check_output(["build/tools/word_vectors", encoder, path, *settings])
    counts = list(map(len, documents.values()))
    return torch.frombuffer(bytearray(raw), dtype=torch.float32).view(sum(counts), -1).split(counts)


def compare(title, ours, model, tokenizer, documents, layers=-1):
    for (name, words), found in zip(documents.items(), ours):
        difference = (found - their_vectors(model, tokenizer, words, layers)).abs().max().item()
        print(f"{title}, {name}: largest difference {difference:.1e}")
        assert difference <= TOLERANCE


def save_as_spanbert(model, folder):
    """float16 in the format before PyTorch 1.6, older names, and no word on the casing."""
    folder.mkdir()
    for name in ("config.json", "vocab.txt"):
        shutil.copyfile(hf_hub_download(NAME, name), folder / name)
    tensors = {}
    for name, tensor in model.state_dict().items():
        name = name.replace("LayerNorm.weight", "LayerNorm.gamma")
        tensors["bert." + name.replace("LayerNorm.bias", "LayerNorm.beta")] = tensor.half()
    torch.save(tensors, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)


def check_others(shared, folder):
    for name, options in OTHERS.items():
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        documents = choose_documents(shared, tokenizer)
        model = AutoModel.from_pretrained(name).eval()
        compare(name, our_vectors(name, documents, folder), model, tokenizer, documents)


def check_electra(tokenizer, documents, folder):
    """With random weights, saved as its discriminators are published."""
    torch.manual_seed(0)
    sizes = {"embedding_size": 64, "hidden_size": 64, "intermediate_size": 96}
    config = ElectraConfig(
        vocab_size=len(tokenizer), num_hidden_layers=2, initializer_range=0.2, **sizes
    )
    model = ElectraForPreTraining(config).eval()
    model.save_pretrained(folder / "electra")
    tokenizer.save_pretrained(folder / "electra")
    ours = our_vectors(folder / "electra", documents, folder)
    compare("a random ELECTRA", ours, model.electra, tokenizer, documents)


def main():
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = BertModel.from_pretrained(NAME, add_pooling_layer=False).eval()
    documents = choose_documents(Path(sys.argv[1]), tokenizer)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        check_others(Path(sys.argv[1]), folder)
        check_electra(tokenizer, documents, folder)
        exact = our_vectors(NAME, documents, folder)
        compare("from the hub", exact, model, tokenizer, documents)
        lowest = our_vectors(NAME, documents, folder, "encoder.layers=5")
        compare("the lowest 5 layers", lowest, model, tokenizer, documents, layers=5)
        save_as_spanbert(model, folder / "spanbert")
        rounded = our_vectors(folder / "spanbert", documents, folder)
    compare("SpanBERT's form", rounded, model.half().float(), tokenizer, documents)

    # Both mistakes that this guards against would be seen.
    words = next(iter(documents.values()))
    lowercased = their_vectors(model, tokenizer, [word.lower() for word in words])
    for mistake, other in (("lowercasing", lowercased), ("unrounded weights", exact[0])):
        difference = (rounded[0] - other).abs().max().item()
        print(f"{mistake} would differ by {difference:.1e}")
        assert difference > 10 * TOLERANCE


if __name__ == "__main__":
    main()
