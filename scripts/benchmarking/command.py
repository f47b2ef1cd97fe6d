"""Times spanlink beside its peers on the CPU, and checks the figures against their targets.

The sides of a row take turns on the same cores. A ratio is of medians, with its range over the
rounds in brackets. A spread is the slowest round less the fastest, over the median. A peak is the
process's resident memory, with loading. A table for docs/performance.md comes last. The exit
status is 1 if a target is missed or a row fails.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import machine, report
from .documents import Json
from .environments import Environments, run
from .program import Program
from .results import Line, Row
from .rows import ROWS
from .setting import ROOT, Setting
from .timing import BenchError, describe

EXIT_USAGE, EXIT_INTERRUPTED = 2, 130


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number from 1")
    return int(text)


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    return Path(text).resolve()


def parse() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "spanlink", "bench")
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("data", type=existing, help="a folder with litbank/ and ontogum/, as from fetch-corpora")
    add("shape", type=existing, help="a folder with a large BERT's config and vocabulary")
    add("--only", nargs="+", choices=ROWS, default=list(ROWS), help="the rows to measure")
    add("--rounds", type=positive, default=3, help="the turns that each side takes (3)")
    for flag, default, meaning in (
        ("--large-step-rounds", 2, "those at the large model's training step (2)"),
        ("--allennlp-rounds", 1, "AllenNLP's (1)"),
    ):
        add(flag, type=positive, default=default, metavar="N", help=meaning)
    add("--threads", type=positive, default=2, help="the cores that every side is pinned to (2)")
    add("--json", type=Path, metavar="FILE", help="also write JSON there, after each row")
    add("--no-peers", action="store_true", help="time only spanlink")
    waiting = "after which a peer that has not answered counts as failed (300)"
    add("--peer-seconds", type=positive, default=300, metavar="N", help=waiting)
    add("--cache", type=Path, default=cache, help="where peers are installed (%(default)s)")
    add("--python39", metavar="PYTHON", help="for AllenNLP (sought on the PATH and in pyenv)")
    add = parser.add_argument_group(
        "the work", "The targets are set for the defaults."
    ).add_argument
    large = ROOT / "configs" / "spanbert-large.json"
    add("--config", type=existing, default=large, help="the large model's, in spanlink's form")
    add("--model", default="en", help="a bundled name or a model folder (en)")
    own = ROOT / "configs" / "en.json"
    add("--model-config", type=existing, default=own, metavar="FILE", help="its training config")
    add("--run-from", default="en-fiction", metavar="MODEL", help="the short run's (en-fiction)")
    add("--budget", default="14GiB", help="of the large model's training step (14GiB)")
    for flag, default, meaning in (
        ("--train-words", 1000, "of the large model's training step (1000)"),
        ("--predict-words", 2000, "that the large model predicts (2000)"),
        ("--segments", 8, "for the encoder alone (8)"),
        ("--text-words", 8000, "of LitBank's text, for the rows text, int8 and bf16 (8000)"),
        ("--run-words", 40000, "of OntoGUM, about, that the short run trains on (40000)"),
        ("--threads-words", 2000, "of LitBank's text, for the row threads (2000)"),
    ):
        add(flag, type=positive, default=default, metavar="N", help=meaning)
    return parser.parse_args()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def built() -> Path:
    """The build that SPANLINK_BUILD names is used as it is."""
    if "SPANLINK_BUILD" in os.environ:
        return ROOT / os.environ["SPANLINK_BUILD"]
    make = ["make", "-s", "build/spanlink", "tools", "emulator-if-possible"]
    if subprocess.run(make, cwd=ROOT, stdout=sys.stderr).returncode:
        raise BenchError("the build failed")
    return ROOT / "build"


def own_versions(program: Program) -> list[str]:
    versions = []
    with contextlib.suppress(BenchError):  # the source may have come without git
        versions.append(run("git", "-C", ROOT, "describe", "--always", "--dirty").strip())
    return [*versions, program.tool("timed_passes", "--version").output().strip()]


def measure(setting: Setting, name: str) -> Row:
    try:
        return ROWS[name](setting)
    except Exception as error:  # whatever it is, the other rows go on
        return Row("not measured", failures=[describe(error)], table=[Line.not_measured(name)])


def save(path: Path | None, results: Json) -> None:
    if path:
        path.write_text(json.dumps(results, indent=2, default=str, allow_nan=False) + "\n")


def run_rows(setting: Setting) -> bool:
    options, own = setting.options, {"spanlink": own_versions(setting.program)}
    results: Json = {"machine": setting.machine, "options": vars(options), "versions": own}
    results["rows"] = []
    save(options.json, results)
    print(report.machine_text(setting.machine), flush=True)
    try:
        for name in filter(setting.wants, ROWS):
            started = time.monotonic()
            row = measure(setting, name)
            print(report.row_text(name, row), flush=True)
            took = round(time.monotonic() - started)
            results["rows"].append({**report.row_json(name, row), "took_seconds": took})
            results["versions"] = {**own, **setting.environments.used}
            results["not_installed"] = setting.environments.failures
            save(options.json, results)
    finally:
        print(report.versions_text(results["versions"]), end="\n\n")
        print(report.machine_text(setting.machine), report.table_text(results["rows"]), sep="\n")
    return all(row["passed"] for row in results["rows"])


def main() -> int:
    options = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children end too
    try:
        cores = machine.choose_cores(options.threads)
        program = Program(built(), cores)
        environments = Environments(options.cache.resolve(), options.python39, say)
        with tempfile.TemporaryDirectory(prefix="spanlink-bench-") as scratch:
            about = machine.describe(cores)
            passed = run_rows(Setting(options, about, program, environments, Path(scratch), say))
    except (BenchError, OSError) as error:
        say(f"error: {error}")
        return EXIT_USAGE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return int(not passed)
