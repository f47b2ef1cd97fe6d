"""Saves the runs of tests/fixtures/releases/VERSION, with the program of that release.

Usage: saved_runs.py PROGRAM

Each is stopped in its second epoch. expected.json has what that program gives for its two models,
and for the steps that are left.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mock_hub import Server
from models import CASE, CPU, DOCUMENTS, sets, steps_of
from support import FIXTURES, ROOT, json_lines

RELEASES = FIXTURES / "releases"
CONFIG = RELEASES / "config.json"
ENCODER = (CASE / "encoder").relative_to(ROOT)
DATA = ("--train", DOCUMENTS.relative_to(ROOT), "--dev", DOCUMENTS.relative_to(ROOT))
STOP = 7
RUNS = {
    "whole": {"encoder.name": ENCODER},
    "adapters": {"encoder.name": ENCODER, "encoder.lora_rank": 2, "encoder.frozen_layers": 1},
    "adapters-on-a-base": {"encoder.name": "owner/model", "encoder.lora_rank": 2},
    "compact-with-attributes": {
        "encoder.name": "owner/model",
        "encoder.lora_rank": 2,
        "encoder.layers": 1,
        "model.entity_types": "person,thing",
        "model.compact": "true",
    },
}


def start_hub():
    """The encoder as owner/model, and the variables that lead there. Its files need no storage."""
    hub = Server({path.name: path.read_bytes() for path in (ROOT / ENCODER).iterdir()})
    return hub, {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "", "no_proxy": "*"}


def results_of(spanlink, model):
    documents = json_lines(spanlink("predict", model, DOCUMENTS, *CPU).stdout)
    scores = json.loads(spanlink("evaluate", model, DOCUMENTS, "--json", *CPU).stdout)
    return {"clusters": [document["clusters"] for document in documents], "loss": scores["loss"]}


def save_run(spanlink, settings, run, saved):
    train = ("train", CONFIG, "-s", run, *DATA, *CPU, "--budget", "1GiB", *sets(settings))
    spanlink(*train, "--set", f"training.max_steps={STOP}")
    expected = {}
    for name in ("best", "last"):
        expected[name] = results_of(spanlink, shutil.copytree(run / name, saved / name))
    spanlink(*train, "--recover")
    expected["losses"] = [step["loss"] for step in steps_of(run)[STOP:]]
    (saved / "expected.json").write_text(json.dumps(expected) + "\n")


def main(program):
    hub, variables = start_hub()
    with tempfile.TemporaryDirectory() as scratch:
        own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        options = {"env": {**own, **variables, "HF_HOME": scratch}, "cwd": ROOT, "text": True}

        def spanlink(*arguments):
            command = [program, *map(str, arguments)]
            return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options)

        version = spanlink("--version").stdout.split()[1]
        for name, settings in RUNS.items():
            save_run(spanlink, settings, Path(scratch, name), RELEASES / version / name)
    hub.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
