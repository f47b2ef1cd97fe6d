"""The command line, and the order of the work: plan every point, then measure those that fit."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path
from types import FrameType

from .folder import open_folder
from .measure import Bench, Job
from .plot import measured_plot, planned_plot
from .points import (
    EXIT_BUDGET,
    EXIT_FAULT,
    EXIT_USAGE,
    FAILED,
    FITS,
    Grid,
    Point,
    SweepError,
    acts_only_in_training,
    best_of,
    list_points,
    parse_grid,
    parse_settings,
)
from .program import STOPPING_SIGNALS, Program, find_program
from .report import csv_text, printable, summary, table

DESCRIPTION = """\
Measures training's peak memory and speed at each point of a grid of settings, and with a trained
model its mention recall and F1. Writes DIR/sweep.csv and DIR/sweep.svg, and names the best point
under the budget. The same command goes on where it was stopped."""

EPILOG = """\
example:
  scripts/sweep small -s runs/sweep --train train.jsonl --budget 1GiB \\
      model.spans_per_word=0.1,0.2,0.4 model.max_antecedents=25,50 memory.recompute=none,layers

Exit status: 0 done, 1 bad input or a failed point, 2 bad usage, 3 no point fits the budget."""


class Stopped(BaseException):
    """Its argument is the signal's number."""


def stop(number: int, _: FrameType | None) -> None:
    raise Stopped(number)


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="sweep",
        usage="scripts/sweep CONFIG -s DIR --train FILE [--dev FILE [--model MODEL]] KEY=A,B ...",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("config", metavar="CONFIG", type=Path, help="as for spanlink train")
    add("grid", metavar="KEY=A,B", nargs="+", help="a key, and the values to try")
    add("-s", dest="folder", metavar="DIR", type=Path, required=True, help="the results' folder")
    add("--train", metavar="FILE", type=Path, required=True, help="the training documents")
    add("--dev", metavar="FILE", type=Path, help="the validation documents")
    add("--model", type=Path, help="a trained model, to score on --dev at each point")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="a setting for all points")
    add("--budget", metavar="SIZE", help="the most memory to use (default: what is free)")
    add("--device", help="auto (the default), cpu, cuda or cuda:N")
    add("--threads", metavar="N", help="CPU threads (default: one a core)")
    add("--plan-only", action="store_true", help="only plan, into DIR/plan.csv and DIR/plan.svg")
    return parser.parse_intermixed_args()


def or_bundled(given: Path, place: str) -> Path:
    """What a bare name stands for. Results are kept by its contents, so a path is needed."""
    bundled = Path(__file__).resolve().parents[2] / place
    return bundled if len(given.parts) == 1 and not given.exists() and bundled.exists() else given


def job_of(arguments: argparse.Namespace) -> Job:
    if arguments.model and not arguments.dev:
        raise SweepError("--model needs documents to be scored on; give --dev FILE", EXIT_USAGE)
    arguments.config = or_bundled(arguments.config, f"configs/{arguments.config}.json")
    arguments.model = arguments.model and or_bundled(arguments.model, f"models/{arguments.model}")
    for path in filter(None, (arguments.config, arguments.train, arguments.dev, arguments.model)):
        if not path.is_file() and not path.is_dir():
            piped = path.exists() or str(path) == "-"
            cause = "every point reads it again, so give a file" if piped else "no such file"
            raise SweepError(f"{path}: {cause}")
    if arguments.config.is_dir() or arguments.config.name.endswith(".tar.gz"):
        raise SweepError(f"{arguments.config} is no config; give a model with --model", EXIT_USAGE)
    resources = []
    for name in ("budget", "device", "threads"):
        if getattr(arguments, name) is not None:
            resources += [f"--{name}", getattr(arguments, name)]
    shared = parse_settings(arguments.set)
    return Job(arguments.config, arguments.train, arguments.dev, arguments.model, shared, resources)


def plan_all(bench: Bench, points: list[Point]) -> None:
    """A mistyped key or value, or a fault that all points share, ends the sweep here."""
    say(f"Planning {len(points)} point{'s' * (len(points) > 1)}")
    for point in points:
        try:
            bench.plan(point)
        except SweepError as error:
            if error.status == EXIT_USAGE:
                raise
            point.give_up(error)
    if not any(point.plan for point in points):
        status = EXIT_FAULT if points[0].status == FAILED else EXIT_BUDGET
        raise SweepError(points[0].notes[0], status)


def measure_point(bench: Bench, point: Point) -> None:
    if point.status != FITS or not point.plan:
        return
    try:
        bench.measure(point, point.plan)
    except SweepError as error:
        point.give_up(error)
        return
    try:
        bench.score(point)
    except SweepError as error:
        point.notes.append(f"not scored: {error}")
        # A trained model refuses another shape as bad usage, and the speed then still stands.
        if error.status == EXIT_FAULT:
            point.status = FAILED


def write_results(bench: Bench, grid: Grid, points: list[Point], name: str) -> None:
    job, best = bench.job, best_of(points)
    subtitle = f"{job.config.name} on {job.train.name}"
    if any(point.measurement for point in points):
        plot = measured_plot(grid, points, best, f"{subtitle}, {bench.device}")
    else:
        plot = planned_plot(grid, points, subtitle)
    bench.folder.write(f"{name}.csv", csv_text(grid, points, best))
    bench.folder.write(f"{name}.svg", plot)


def measure_all(bench: Bench, grid: Grid, points: list[Point]) -> None:
    bench.check_model()
    for name in bench.resume():
        say(f"The {name} has changed, so what depends on it is measured again.")
    for key, values in grid.items():
        if bench.job.model and len(values) > 1 and acts_only_in_training(key):
            say(f"warning: {key} acts only in training, so F1 does not show its effect")
    try:
        for point in points:
            say(f"[{point.number}/{len(points)}] {point.label}")
            reused = bench.reused
            measure_point(bench, point)
            say(f"    {summary(point)}{' (measured earlier)' * (bench.reused > reused)}")
            if point.notes and (point.status == FAILED or point.measurement):
                say(f"    {point.notes[-1]}")
    finally:
        write_results(bench, grid, points, "sweep")


def conclude(grid: Grid, points: list[Point]) -> int:
    """Prints the table and the verdict, and returns the exit status."""
    best = best_of(points)
    fitting = sum(point.status == FITS for point in points)
    failed = [point for point in points if point.status == FAILED]
    print(table(grid, points, best))
    print(f"\nPoints that fit the budget: {fitting} of {len(points)}")
    if best:
        merit = "the highest F1, then the fastest" if best.scores else "the fastest; F1 is unknown"
        print(f"Best under the budget ({merit}): point {best.number}")
        print("  " + printable(" ".join(f"--set {k}={v}" for k, v in best.settings.items())))
    sys.stdout.flush()
    for point in failed:
        say(f"error: point {point.number} failed: {point.notes[-1]}")
    if not fitting and not failed:
        nearest = min(points, key=lambda p: p.plan.peak_bytes if p.plan else sys.maxsize)
        say(f"error: no point fits. The nearest is point {nearest.number}: {nearest.notes[0]}")
    return EXIT_FAULT if failed else 0 if fitting else EXIT_BUDGET


def sweep(arguments: argparse.Namespace) -> int:
    job = job_of(arguments)
    grid = parse_grid(arguments.grid, job.shared)
    points, path = list_points(grid), find_program()
    name = "plan" if arguments.plan_only else "sweep"
    with open_folder(arguments.folder) as folder:
        bench = Bench(job, Program(path, folder.scratch, folder.lock), folder)
        plan_all(bench, points)
        if arguments.plan_only:
            write_results(bench, grid, points, name)
        else:
            measure_all(bench, grid, points)
    say(f"Wrote {folder.path / name}.csv and {folder.path / name}.svg")
    return conclude(grid, points)


def main() -> int:
    arguments = parse_arguments()
    for number in STOPPING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    try:
        return sweep(arguments)
    except SweepError as error:
        say(f"error: {error}")
        return error.status
    except OSError as error:
        say(f"error: {error.filename or arguments.folder}: {error.strerror}")
        return EXIT_FAULT
    except Stopped as stopped:
        say("Stopped; the same command goes on from here.")
        signal.signal(stopped.args[0], signal.SIG_DFL)
        os.kill(os.getpid(), stopped.args[0])  # so that a shell sees why
        return EXIT_FAULT
