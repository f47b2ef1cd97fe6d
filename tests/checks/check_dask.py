"""docs/python.md's example for Dask, on a local cluster over loopback.

Usage: check_dask.py SHARED_FOLDER
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

from distributed import Client, LocalCluster

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "tests/fixtures/reference/coarse_to_fine/model.tar.gz"
TEXTS = [f"The captain of ferry {n} said that she would steer it." for n in range(40)]
sys.path.insert(0, str(ROOT / "python"))


def loaded_models():
    from spanlink import _shared

    return len(_shared._workers)


def main():
    [example] = re.findall(
        r"```python\n(import dask.*?)```", (ROOT / "docs/python.md").read_text(), re.S
    )
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 2,
        "threads_per_worker": 2,
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("tickets").mkdir()
        for part in range(8):
            lines = (json.dumps({"body": text}) + "\n" for text in TEXTS[5 * part : 5 * part + 5])
            Path(f"tickets/{part}.jsonl").write_text("".join(lines))
        with LocalCluster(**local) as cluster, Client(cluster) as client:
            names = {"__name__": "__main__"}
            exec(example.replace('"en"', repr(str(MODEL))), names)
            counts = list(client.run(loaded_models).values())
        parts = sorted(Path("resolved").iterdir())
        found = [json.loads(line) for part in parts for line in part.read_text().splitlines()]
    assert [own["resolved"] for own in found] == [
        own.resolved for own in names["model"].predict(TEXTS)
    ]
    assert max(counts) == 1, counts
    print(f"{len(found)} texts; models loaded in each worker: {counts}")


if __name__ == "__main__":
    main()
