"""GUM's development set as CoNLL-U: only its entities change, and Udapi, which the CorefUD scorer
reads with, finds the trees' own heads.

Usage: check_corefud.py SHARED_FOLDER
"""

import gzip
import re
import subprocess
import sys
from pathlib import Path

from udapi import Document

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "tests/fixtures/reference/coarse_to_fine/model.tar.gz"


def without(names, text):
    item = f"(?:{names})=[^|\n]*"
    return re.sub(f"\t{item}", "\t_", re.sub(rf"\|{item}|(?<=\t)(?:{item}\|)+(?=.)", "", text))


def entities_removed(text):
    return re.sub("# global.Entity.*\n", "", without("Entity", text))


def mentions_with_right_heads(text):
    document = Document()
    document.from_conllu_string(text)
    count = 0
    for mention in document.coref_mentions:
        words = [word for word in mention.words if not word.is_empty()]
        assert not words or mention.head.parent not in words, mention
        count += 1
    return count


def main(shared):
    path = shared / "data/gum/dev.conllu.gz"
    source = gzip.decompress(path.read_bytes()).decode()
    for command in (["convert"], ["predict", MODEL, "--device=cpu"]):
        arguments = [ROOT / "build/spanlink", *command, path, "--format=conllu"]
        written = subprocess.check_output(arguments).decode()
        assert entities_removed(written) == entities_removed(source)
        if command[0] == "predict":
            written = without("Bridge|SplitAnte", written)
        count = mentions_with_right_heads(written)
        assert count > 1000
        print(f"{command[0]}: {count} mentions")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
