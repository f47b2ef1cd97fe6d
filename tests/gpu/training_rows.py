"""The large model in training: its loss and gradient, speed and memory, beside PyTorch's.

Also DeBERTa's loss and gradient, beside the CPU's.
"""

import math
import shutil

import workload
from runner import Failure, Skipped
from session import gibibytes, json_lines, judge_memory

# The relative error that most documents must keep to; docs/gpu-testing.md has the measured ones.
TOLERANCES = {"fp32": 1e-4, "fp16": 8 * 2**-11, "bf16": 4 * 2**-8}
# Two spans that nearly tie may swap, which changes a term of the sum over the kept spans and the
# antecedents of others. So the remaining documents may be off by this many spans' shares more.
SWAPPED_SPANS = 2
# Steps that leave the weights as they are, and no moments to save.
STANDING_STILL = [
    *("--set", "training.optimizer=sgd"),
    *("--set", "training.learning_rate=0"),
    *("--set", "training.encoder_learning_rate=0"),
]


def write_job(session, name, job):
    """Returns the arguments that name its config and documents."""
    folder = session.work / name
    workload.write(job, folder, session.pytorch_device, session.fastest())
    return [folder / "config.json", "--train", folder / "train.jsonl"]


def steps_of(run):
    return [line for line in json_lines((run / "log.jsonl").read_text()) if "words" in line]


def make_model(session):
    """Random weights, on the CPU."""
    job = workload.without_dropout(session.sizes.large, lengths=(10,))
    run = session.work / "large"
    arguments = [*write_job(session, "first-step", job), "--set", "precision=fp32"]
    session.on_cpu("train", *arguments, *STANDING_STILL, "-s", run)
    shutil.rmtree(run / "last")
    session.made["the large model"] = run / "best"
    return f"{(run / 'best/model.safetensors').stat().st_size / 1e6:,.2f} MB of random weights"


def pytorch_losses(session):
    weights = session.need("the large model") / "model.safetensors"
    job = workload.without_dropout(session.sizes.large, session.sizes.compared_lengths)
    arguments = write_job(session, "losses", job)
    expected = session.pytorch("pytorch_losses.py", session.work / "losses/job.json", weights)
    session.made["PyTorch's losses"] = arguments, expected
    return ", ".join(f"{document['loss']:.6g}" for document in expected)


def judge_steps(steps, expected, precision, spans_per_word):
    """Returns the errors, or raises Failure."""
    if len(steps) != len(expected):
        raise Failure(f"{len(steps)} steps ran, not {len(expected)}")
    tolerance, details, close, near = TOLERANCES[precision], [], 0, 0
    for step, wanted in zip(steps, expected):
        # fp16 starts at a loss scale that may overflow, and such a step has no gradient.
        overflowed = precision == "fp16" and step.get("skipped")
        errors = [
            math.inf if step[key] is None else abs(step[key] / wanted[key] - 1)
            for key in (["loss"] if overflowed else ["loss", "gradient_norm"])
        ]
        swap = SWAPPED_SPANS / (spans_per_word * step["words"])
        close += all(error <= tolerance for error in errors)
        near += all(error <= tolerance + swap for error in errors)
        details.append("/".join(f"{error:.1e}" for error in errors))
    detail = f"loss/gradient off by {', '.join(details)}"
    if 2 * close <= len(steps) or near < len(steps):
        raise Failure(detail)
    return detail


def losses(session, precision):
    arguments, expected = session.need("PyTorch's losses")
    run = session.work / f"losses-{precision}"
    start = ["--init", session.need("the large model"), "--set", f"precision={precision}"]
    try:
        session.on_card("train", *arguments, *start, *STANDING_STILL, "-s", run)
        spans_per_word = session.sizes.large.head["spans_per_word"]
        return judge_steps(steps_of(run), expected, precision, spans_per_word)
    finally:
        shutil.rmtree(run, ignore_errors=True)


def deberta_losses(session, precision):
    """A small random DeBERTa, with dropout, beside the CPU."""
    job, name = session.sizes.deberta, f"deberta-{precision}"
    # At the usual 0.02, attention would be nearly even whatever its relative terms were.
    spread = {"initializer_range": job.encoder["hidden_size"] ** -0.5}
    arguments = write_job(session, name, job._replace(encoder={**job.encoder, **spread}))
    command = ["train", *arguments, *STANDING_STILL, "-s"]
    on_cpu, on_card = session.work / name / "cpu", session.work / name / "card"
    session.on_cpu(*command, on_cpu, "--set", "precision=fp32")
    session.on_card(*command, on_card, "--set", f"precision={precision}")
    return judge_steps(steps_of(on_card), steps_of(on_cpu), precision, job.head["spans_per_word"])


def speed_of(steps, job):
    if len(steps) != job.epochs * len(job.lengths):
        raise Failure(f"{len(steps)} steps ran")
    if not all(step["loss"] is not None and math.isfinite(step["loss"]) for step in steps):
        raise Failure("a loss is not finite")
    timed = steps[len(job.lengths) :]
    return sum(step["words"] for step in timed) / sum(step["seconds"] for step in timed)


def train(session, *budget):
    arguments = [*write_job(session, "timed", session.sizes.large), *budget]
    plan, run = session.plan(*arguments), session.work / "run"
    try:
        measured = session.measure("train", *arguments, "-s", run)
        speed = speed_of(steps_of(run), session.sizes.large)
    finally:
        shutil.rmtree(run, ignore_errors=True)
    if not budget:
        session.made["spanlink's speed"] = speed
    return judge_memory(plan, measured, f"{speed:,.0f} words/s")


def train_pytorch(session):
    write_job(session, "timed", session.sizes.large)
    try:
        steps = session.pytorch("plain_pytorch.py", session.work / "timed/job.json")
    except Failure as failure:
        if "OutOfMemoryError" in failure.output:
            raise Skipped("PyTorch runs out of memory on this card") from None
        raise
    speed = speed_of(steps, session.sizes.large)
    detail = f"{speed:,.0f} words/s; {gibibytes(steps[-1]['peak_bytes'])} reserved"
    if ours := session.made.get("spanlink's speed"):
        detail += f"; spanlink's is {ours / speed:.2f} times that"
    return detail
