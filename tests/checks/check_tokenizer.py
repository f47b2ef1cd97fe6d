"""Piece ids against Hugging Face's, for the shared data's words and for every code point."""

import gzip
import io
import json
import random
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

import sentencepiece
from huggingface_hub import hf_hub_download
from transformers import (
    AutoTokenizer,
    BertTokenizerFast,
    DebertaV2Tokenizer,
    ElectraTokenizerFast,
    RobertaTokenizerFast,
    XLMRobertaTokenizer,
)

MODELS = ["bert-base-cased", "bert-base-uncased", "bert-base-multilingual-cased"]
FILES = ["vocab.txt", "tokenizer.json", "tokenizer_config.json"]
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]


def data_words(shared):
    words = set()
    for path in (shared / "data").rglob("*"):
        if not path.is_file():
            continue
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if ".jsonl" not in path.suffixes:
            words.update(content.decode().split())
            continue
        for record in map(json.loads, content.splitlines()):
            words.update(word for words in record.get("sentences", []) for word in words)
            words.update(record.get("text", "").split())
    return sorted(words)


def sweep():
    """Each character between two letters, which shows whether it is dropped, joins or splits.

    Planes 4 to 13, 15 and 16 are unassigned or private. They go 64 characters to a word with no
    letters between, where one that splits or is wrongly kept still changes the ids.
    """
    assigned = [c for c in CHARACTERS if ord(c) >> 16 in (0, 1, 2, 3, 14)]
    rest = [c for c in CHARACTERS if ord(c) >> 16 not in (0, 1, 2, 3, 14)]
    spaced = [f"a{c}b" for c in assigned]
    return [" ".join(spaced[i : i + 16]) for i in range(0, len(spaced), 16)] + [
        "".join(rest[i : i + 64]) for i in range(0, len(rest), 64)
    ]


def mixtures():
    """Stacked marks, case pairs and lengths around the limit of 100 characters."""
    generator = random.Random(0)
    marks = [c for c in CHARACTERS[:0x1F000] if unicodedata.category(c)[0] == "M"]
    spacing = [c for c in marks if unicodedata.combining(c) and unicodedata.category(c) == "Mc"]
    letters = "aZİıΣςßẞǅÅÅéṩ한山豈≠;`#.- \t\0\u200d\u034f\ufffd"
    pools = [marks, spacing, letters, letters]
    words = [
        "".join(generator.choice(generator.choice(pools)) for _ in range(generator.randint(0, 8)))
        for _ in range(10000)
    ]
    lengths = [33, 34, 50, 51, 99, 100, 101, 5000]
    return [*words, "[SEP]", "##ing", *(c * n for c in "aéİ한" for n in lengths)]


def bpe_sweep():
    """Each character in front of 's, which splits after a letter, a digit or a space."""
    assigned = [f"{c}'s" for c in CHARACTERS if ord(c) >> 16 in (0, 1, 2, 3, 14)]
    rest = [c for c in CHARACTERS if ord(c) >> 16 not in (0, 1, 2, 3, 14)]
    return ["".join(part[i : i + 64]) for part in (assigned, rest) for i in range(0, len(part), 64)]


def bpe_mixtures():
    """The corners of the pattern that cuts a word, and runs that merge in many ways."""
    generator = random.Random(0)
    parts = [*"  \t\n\r\xa0\x1c\x85\u3000\0''’.-=astSΣİé山1²\u0301😀", "re", "ll", "ve", "d", "m"]
    parts += ["<s>", "</s>", "<mask>", "the", "ing", "00"]
    words = ["".join(generator.choices(parts, k=generator.randint(0, 8))) for _ in range(10000)]
    words += [c * n for c in "a-0 é" for n in [*range(1, 70), 5000]]
    return [*words, "".join(generator.choices("etaoinsh", k=100_000))]


def unigram_sweep():
    """Each character alone, and after ª, which a mark replaces along with itself.

    The planes that are unassigned or private have no rules or pieces, and go 64 to a word.
    """
    assigned = [c for c in CHARACTERS if ord(c) >> 16 in (0, 1, 2, 3, 14)]
    rest = [c for c in CHARACTERS if ord(c) >> 16 not in (0, 1, 2, 3, 14)]
    spaced = [f"{c}1ª{c}1{c}ª" if c < "\U00010000" else f"{c}1" for c in assigned]
    return [" ".join(spaced[i : i + 16]) for i in range(0, len(spaced), 16)] + [
        "".join(rest[i : i + 64]) for i in range(0, len(rest), 64)
    ]


def unigram_mixtures():
    """Spaces, clusters that the rules join or lengthen, unknown runs, and paths that tie."""
    generator = random.Random(0)
    parts = [*"  ▁\t\n\r\xa0\x85\u3000\0\x01\u200b\u200d\ufeff\ufffd.,-'$。…aeAªΣİéｶﾞ½ﬁﷺ㌖山😀"]
    parts += [*"\u0301\u0323\u0600\u0915\u093c\u094d\u1100\u1161\u11a8\U000f0000", "the", "ing"]
    words = ["".join(generator.choices(parts, k=generator.randint(0, 8))) for _ in range(10000)]
    words += [unicodedata.normalize("NFD", c) for c in CHARACTERS[:0x3100] if c > "z"]
    words += [c * n for c in "a-0.é" for n in [*range(1, 70), 5000]]
    return [*words, "".join(generator.choices("etaoinsh", k=100_000))]


def compare(name, folder, words, saved=None, load=BertTokenizerFast.from_pretrained):
    """Whether we agree with transformers, which loads what we saved if `saved` is given."""
    ours = subprocess.run(
        ["build/tools/pieces", folder, *([saved] if saved else [])],
        input=b"".join(word.encode() + b"\xff" for word in words),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout.splitlines()
    reference = load(saved or folder).backend_tokenizer
    reference.encode_special_tokens = True  # [SEP] typed in a text is text
    theirs = reference.encode_batch_fast(words, add_special_tokens=False)
    wrong = [
        (word, line, encoding.ids)
        for word, line, encoding in zip(words, ours, theirs, strict=True)
        if list(map(int, line.split())) != encoding.ids
    ]
    print(f"{name}: {len(wrong)} of {len(words):,} differ")
    for case in wrong[:5]:
        print("  ", ascii(case))
    return not wrong


def new_folder(scratch, *files):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for file in files:
        shutil.copy(file, folder)
    return folder


def check_model(model, scratch, words, every_character, mixed):
    vocabulary, whole, config = (hf_hub_download(f"google-bert/{model}", name) for name in FILES)
    folder = new_folder(scratch, vocabulary, config)
    yield compare(f"{model}, words of the data", folder, words)
    yield compare(f"{model}, {len(CHARACTERS):,} code points in groups", folder, every_character)
    yield compare(f"{model}, mixtures", folder, mixed)
    yield compare(f"{model}, tokenizer.json", new_folder(scratch, whole, config), words[::20])
    bare = new_folder(scratch, vocabulary)
    yield compare(f"{model}, guessed and saved", bare, words[::20], new_folder(scratch))


def check_settings(scratch, mixed):
    """With a piece for every character in use, so that [UNK] hides no difference."""
    seen = "".join(mixed)
    forms = {seen, unicodedata.normalize("NFD", seen)}
    characters = sorted(c for c in set("".join(f + f.lower() for f in forms)) if c > " ")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    for lowercase, strip, chinese in [
        (True, False, True),
        (False, True, False),
        (True, None, True),
    ]:
        folder = new_folder(scratch)
        config = {
            "do_lower_case": lowercase,
            "strip_accents": strip,
            "tokenize_chinese_chars": chinese,
        }
        (folder / "vocab.txt").write_text(
            "\n".join(pieces + [f"##{c}" for c in characters]), "utf-8"
        )
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        yield compare(json.dumps(config), folder, mixed, new_folder(scratch))


def locate(name):
    """The folder that our own hub code gives, with the commit that it is from."""
    command = ["build/tools/locate_encoder", name, "no-weights"]
    folder, _, commit = subprocess.check_output(command, text=True).splitlines()
    return Path(folder), commit


def roberta(folder):
    return RobertaTokenizerFast.from_pretrained(folder, add_prefix_space=True)


def check_roberta(scratch, words):
    name, mixed, every_character = "FacebookAI/roberta-base", bpe_mixtures(), bpe_sweep()
    whole, *pair = (
        hf_hub_download(name, f) for f in ["tokenizer.json", "vocab.json", "merges.txt"]
    )
    folder, _ = locate(f"{name}@{locate(name)[1]}")
    yield compare("roberta-base, words of the data", folder, words, load=roberta)
    yield compare("roberta-base, every code point in groups", folder, every_character, load=roberta)
    yield compare("roberta-base, mixtures", folder, mixed, load=roberta)
    some, saved = words[::20] + mixed[::5], AutoTokenizer.from_pretrained
    yield compare("roberta-base, merges.txt", new_folder(scratch, *pair), some, load=roberta)
    yield compare("roberta-base, saved", folder, some, new_folder(scratch), saved)
    file = json.loads(Path(whole).read_bytes())
    file["normalizer"] = {"type": "Lowercase"}
    file["model"]["merges"] = [merge.split(" ") for merge in file["model"]["merges"]]
    lower = new_folder(scratch)
    (lower / "tokenizer.json").write_text(json.dumps(file, indent=1))
    cased = ["".join(CHARACTERS[i : i + 64]) for i in range(0, 0x20000, 64)]
    yield compare("roberta-base, lowercase", lower, some + cased, new_folder(scratch), saved)


def check_relatives(scratch, words):
    """ELECTRA's files are written by transformers' own class, over the same vocabulary."""
    distilled, _ = locate("distilbert/distilbert-base-uncased")
    electra = new_folder(scratch)
    ElectraTokenizerFast.from_pretrained(distilled).save_pretrained(electra)
    for name, folder in [("distilbert-base-uncased", distilled), ("ELECTRA's files", electra)]:
        yield compare(name, folder, words[::20], load=AutoTokenizer.from_pretrained)


def check_xlm_roberta(scratch, words, every_character, mixed):
    name, auto = "FacebookAI/xlm-roberta-base", AutoTokenizer.from_pretrained
    model = new_folder(scratch, hf_hub_download(name, "sentencepiece.bpe.model"))
    whole = new_folder(scratch, *(hf_hub_download(name, f) for f in ["config.json", *FILES[1:]]))
    reference = auto(whole)
    for title, folder, cases in [
        ("words of the data", model, words),
        ("every code point in groups", model, every_character),
        ("mixtures", model, mixed),
        ("tokenizer.json", locate(name)[0], words[::20] + mixed),
    ]:
        yield compare(f"xlm-roberta-base, {title}", folder, cases, load=lambda _: reference)
    yield compare("xlm-roberta-base, saved", model, words[::20] + mixed, new_folder(scratch), auto)


def train_sentencepiece(path, words, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words),
        model_writer=model,
        vocab_size=2000,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())


def check_deberta(scratch, words, every_character, mixed):
    """With a model that is trained here and laid out as DeBERTa-v3's."""
    folder, auto = new_folder(scratch), AutoTokenizer.from_pretrained
    layout = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "byte_fallback": True}
    names = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    sample = words[::50] + mixed[:2000]
    train_sentencepiece(folder / "spm.model", sample, character_coverage=1, **layout, **names)
    (folder / "config.json").write_text(json.dumps({"model_type": "deberta-v2"}))
    for switch in [False, True]:
        config = {"do_lower_case": switch, "split_by_punct": switch, "vocab_type": "spm"}
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        title = f"DeBERTa's layout, both switches {'on' if switch else 'off'}"
        some = words[::10] if switch else words
        yield compare(f"{title}, words of the data", folder, some, load=auto)
        yield compare(f"{title}, every code point in groups", folder, every_character, load=auto)
        yield compare(f"{title}, mixtures", folder, [*mixed, "<0x41>"], load=auto)
        yield compare(f"{title}, saved", folder, mixed, new_folder(scratch), auto)
        theirs = new_folder(scratch)
        DebertaV2Tokenizer.from_pretrained(folder).save_pretrained(theirs)
        yield compare(f"{title}, saved by transformers", theirs, mixed, load=auto)


def check_other_rules(scratch, words, mixed):
    """XLM-R's layout with no rules and with rules that fold case, and lowercased by us."""
    load, auto = XLMRobertaTokenizer.from_pretrained, AutoTokenizer.from_pretrained
    for rules in ["identity", "nmt_nfkc_cf"]:
        folder, saved = new_folder(scratch), new_folder(scratch)
        path = folder / "sentencepiece.bpe.model"
        train_sentencepiece(path, words[::50], normalization_rule_name=rules)
        yield compare(f"XLM-R's layout, {rules}", folder, words[::50] + mixed, load=load)
        yield compare(f"XLM-R's layout, {rules}, saved", folder, mixed, saved, auto)
        file = json.loads((saved / "tokenizer.json").read_bytes())
        file["normalizer"]["normalizers"].insert(0, {"type": "Lowercase"})
        (saved / "tokenizer.json").write_text(json.dumps(file))
        title = f"XLM-R's layout, {rules}, lowercase"
        yield compare(title, saved, words[::50] + mixed, new_folder(scratch), auto)


def nfc_mixtures():
    """Each decomposition, alone and with a mark inside, and long runs of marks in any order."""
    generator = random.Random(0)
    marks = [c for c in CHARACTERS[:0x20000] if unicodedata.combining(c)]
    forms = [d for c in CHARACTERS[:0x20000] if len(d := unicodedata.normalize("NFD", c)) > 1]
    words = forms + [f"{d[0]}{generator.choice(marks)}{d[1:]}" for d in forms]
    words += [f"a{mark}\u0323\u0334{mark}" for mark in marks]
    return words + ["o" + "".join(generator.choices(marks, k=n)) for n in range(300)]


def check_nfc(scratch, every_character, mixed):
    """DeBERTa without rules. Every assigned character is a piece, so [UNK] hides no difference."""
    auto, composed = AutoTokenizer.from_pretrained, nfc_mixtures()
    pieces = [(name, 0.0) for name in ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]]
    pieces += [(c, -1.0) for c in CHARACTERS[1:0x30000] if c != "\n"]
    for title, options in [
        ("NFC", {}),
        ("NFC, both switches on", {"do_lower_case": True, "split_by_punct": True}),
        ("NFC, add_prefix_space off", {"add_prefix_space": False}),
    ]:
        folder = new_folder(scratch)
        DebertaV2Tokenizer(vocab=pieces, **options).save_pretrained(folder)
        cases = mixed + composed + ([] if options else every_character)
        yield compare(f"DeBERTa with {title}", folder, cases, load=auto)
        yield compare(f"DeBERTa with {title}, saved", folder, mixed, new_folder(scratch), auto)


def check_lost_rules(scratch, mixed):
    """XLM-R as transformers 5.0 saves it, and as a later one saves that again."""
    name = "FacebookAI/xlm-roberta-base"
    folder = new_folder(scratch, *(hf_hub_download(name, f) for f in ["config.json", *FILES[1:]]))
    file = json.loads((folder / "tokenizer.json").read_bytes())
    strip = {"type": "Strip", "strip_left": False, "strip_right": True}
    replace = {"type": "Replace", "pattern": {"String": " {2,}"}, "content": "▁"}
    for title, normalizer in [
        ("only trimming", {"type": "Sequence", "normalizers": [strip, replace]}),
        ("no normalizer", None),
    ]:
        (folder / "tokenizer.json").write_text(json.dumps({**file, "normalizer": normalizer}))
        yield compare(f"XLM-R with {title}", folder, mixed, load=AutoTokenizer.from_pretrained)


def check_sentencepiece(scratch, words):
    """No word has a special token, which Hugging Face's unigram model cannot take as text."""
    every_character, mixed = unigram_sweep(), unigram_mixtures()
    yield from check_xlm_roberta(scratch, words, every_character, mixed)
    yield from check_deberta(scratch, words, every_character, mixed)
    yield from check_other_rules(scratch, words, mixed)
    yield from check_nfc(scratch, every_character, mixed)
    yield from check_lost_rules(scratch, mixed)


def main(shared):
    words, every_character, mixed = data_words(shared), sweep(), mixtures()
    with tempfile.TemporaryDirectory() as scratch:
        results = list(check_settings(scratch, mixed))
        results += [*check_roberta(scratch, words), *check_relatives(scratch, words)]
        results += check_sentencepiece(scratch, words)
        for model in MODELS:
            results += check_model(model, scratch, words, every_character, mixed)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
