"""Tests and times the CUDA back end on the first visible card, and prints one table."""

import argparse
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import plugin_rows
import prediction_rows
import suite_rows
import training_rows
from runner import Runner
from session import CORES, Rehearsal, Session

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build/gpu-check"
# Seconds from the start by which each stage ends, so that the later ones get their turn.
CARD_FOUND, SET_UP, TESTED, COMPARED, ALL_END = 60, 150, 240, 340, 540
REHEARSAL_SLOWNESS = 5


def stages_of(session, rehearsing):
    """For each stage its rows, its end, and how many rows run at once."""
    precisions, fastest = session.precisions(), session.fastest()
    at_once = 1 if session.card["exclusive"] else CORES
    budget = session.sizes.small_budget

    def rows(name, function, choices):
        return {name.format(choice): partial(function, session, choice) for choice in choices}

    setting_up = {
        "NVML": session.find_nvml,
        "kit": session.unpack_kit,
        "plug-in": partial(plugin_rows.choose, session),
    }
    if rehearsing:
        setting_up["a real card's plug-in"] = partial(plugin_rows.real_one_loads, session)
    testing = {
        **rows("operations, {}", suite_rows.operations, precisions),
        **rows("reference cases, {}", suite_rows.reference, precisions),
        "make the stand-in for en": partial(prediction_rows.make_stand_in, session),
        "make the large model": partial(training_rows.make_model, session),
    }
    # The sanitizers' slow kernels would hold up each of the tests' many waits for the card.
    comparing = {
        **rows("{}", suite_rows.sanitizer, ["memcheck", "racecheck"]),
        **rows("clusters, {}", prediction_rows.clusters, precisions),
        "clusters of new text, fp32": partial(prediction_rows.clusters, session, "fp32", "new"),
        **rows("DeBERTa's loss, {}", training_rows.deberta_losses, ["fp32", fastest]),
        "PyTorch's losses": partial(training_rows.pytorch_losses, session),
    }
    alone = {
        f"training, {fastest}": partial(training_rows.train, session),
        "plain PyTorch": partial(training_rows.train_pytorch, session),
        **rows("predict, {} documents", prediction_rows.time_stand_in, prediction_rows.KINDS),
        "fastcoref's shape": partial(prediction_rows.time_fastcoref, session),
        "predict, large model": partial(prediction_rows.time_large, session),
        **rows("large model's loss, {}", training_rows.losses, ["fp32", fastest]),
        f"training in {budget}": partial(training_rows.train, session, "--budget", budget),
    }
    return [
        (setting_up, SET_UP, 1),
        (testing, TESTED, at_once),
        (comparing, COMPARED, at_once),
        (alone, ALL_END, 1),
    ]


def run_stages(runner, rehearsing):
    session = (Rehearsal if rehearsing else Session)(runner, FOLDER)
    runner.stage({"card": session.find_card}, CARD_FOUND)
    if not session.card:
        return
    stages = stages_of(session, rehearsing)
    runner.expect(name for checks, _, _ in stages for name in checks)
    shutil.rmtree(session.work, ignore_errors=True)
    session.work.mkdir(parents=True)
    for checks, ends, workers in stages:
        runner.stage(checks, ends * (REHEARSAL_SLOWNESS if rehearsing else 1), workers)
    if not runner.count("FAILED"):  # else the log's commands can be run again
        shutil.rmtree(session.work)


def main():
    parser = argparse.ArgumentParser("scripts/gpu-check", description=__doc__)
    parser.add_argument(
        "--rehearse", action="store_true", help="on the emulator, with small models"
    )
    parser.add_argument(
        "--logs", type=Path, default=FOLDER, help="the folder for summary.txt and gpu-check.log"
    )
    arguments = parser.parse_args()
    try:
        runner = Runner(arguments.logs.resolve())
    except OSError as error:
        sys.exit(f"{error}; give --logs a folder that can be written")
    os.chdir(ROOT)
    return runner.complete(partial(run_stages, runner, arguments.rehearse))


if __name__ == "__main__":
    sys.exit(main())
