"""The bundled models on their real encoder: installed and moved, on a story and on labelled text.

Usage: check_bundled.py SHARED_FOLDER
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

STORY = "Mara lent her ladder to Felix. He thanked her, and she told him to keep it."
PEOPLE = [["Mara", "her", "her", "she"], ["Felix", "He", "him"]]
# A few documents keep this quick. The floors are the ones for the whole development sets.
FLOORS = {
    "en": ("ontogum", "GUM_news_", 0.60),
    "en-fast": ("ontogum", "GUM_news_", 0.60),
    "en-fiction": ("litbank", "158_emma", 0.72),
}
ROOT = Path(__file__).resolve().parents[2]


def check_passages():
    """The manual's example, whose last line says what it prints."""
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/entities.md").read_text(), re.S)
    printed = subprocess.check_output(
        [sys.executable, "-c", example], cwd=ROOT / "python", text=True
    )
    assert example.endswith(f"# {printed}"), printed


def main(shared):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["make", "-s", "install", "CUDA=0", f"PREFIX={folder}/first"], check=True)
        program = (folder / "first").rename(folder / "moved") / "bin/spanlink"

        def run(*arguments, text):
            command = [program, *arguments, "--device=cpu"]
            return json.loads(subprocess.check_output(command, input=text.encode(), cwd=folder))

        for model, (corpus, prefix, floor) in FLOORS.items():
            found = run("predict", model, "-", text=STORY)["texts"]
            print(f"{model}: {found}")
            assert all(person in found for person in PEOPLE)
            lines = (shared / "data" / corpus / "dev.jsonl").read_bytes().decode().split("\n")[:-1]
            chosen = [line for line in lines if json.loads(line)["doc_key"].startswith(prefix)]
            f1 = run("evaluate", model, "-", "--json", text="\n".join(chosen))["coref_f1"]
            print(f"{model}: F1 {100 * f1:.1f} on {prefix}*")
            assert f1 >= floor
            assert run("predict", model, "-", "--set=precision=int8", text=STORY)["texts"] == found


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    check_passages()
