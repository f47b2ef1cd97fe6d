"""Runs spanlink in a folder of work, where nothing that is finished is done again."""

from __future__ import annotations

import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import documents
from .documents import Document

ROOT = Path(__file__).resolve().parents[2]
NOT_COMMERCIAL = re.compile(r"GUM_(essay|fiction|letter|podcast|whow)_")

KEYED = re.compile(r"(--set=)?[\w.]+=")

Settings = Mapping[str, object]


def find_program() -> str:
    program = shutil.which(ROOT / "build" / "spanlink") or shutil.which("spanlink")
    return program or sys.exit("spanlink is neither built nor on the PATH; run make")


def set_flags(settings: Settings) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]


@dataclass(frozen=True)
class Workshop:
    data: Path  # as scripts/fetch-corpora leaves it
    folder: Path
    flags: Sequence[str]  # for every command that runs a model, after the recipe's own

    def run(self, *arguments: object) -> str:
        """Returns what it printed. A failure, of which spanlink has told, ends the script."""
        command = [find_program(), *map(str, arguments)]
        # Ctrl-C reaches spanlink too, which must have time to save its run.
        usual = signal.signal(signal.SIGINT, lambda *_: None)
        done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
        signal.signal(signal.SIGINT, usual)
        if done.returncode:
            sys.exit(done.returncode if done.returncode > 0 else 128 - done.returncode)
        return done.stdout

    def check_settings(self) -> None:
        """What is in the folder would be reused, so it must be of the same settings."""
        given = [f"{flag.removeprefix('--set=')}\n" for flag in self.flags if KEYED.match(flag)]
        before = self.lines("settings.txt", lambda: given).read_text("utf-8")
        if before != "".join(given):
            settings = " ".join(before.split()) or "none"
            sys.exit(
                f"{self.folder} was begun with other settings ({settings});"
                " give those again, or a new folder"
            )

    def lines(self, name: str, make: Callable[[], Iterable[str]]) -> Path:
        path = self.folder / "data" / name
        if not path.exists():
            documents.write_lines(path, make())
        return path

    def documents(self, name: str, make: Callable[[], Iterable[Document]]) -> Path:
        return self.lines(f"{name}.jsonl", lambda: map(documents.line_of, make()))

    def predict(
        self, name: str, model: Path | str, texts: Path, settings: Settings, *more: str
    ) -> Path:
        path = self.folder / "data" / f"{name}.jsonl"
        if not path.exists():
            flags = (*more, *set_flags(settings), *self.flags)
            self.run("predict", model, texts, "--output-file", path, *flags)
        return path

    def train(
        self,
        name: str,
        config: str,
        corpora: Mapping[Path, float],
        *,
        dev: Path,
        init: Path | None,
        settings: Settings,
    ) -> Path:
        """Returns the run's best model. `corpora` has each one's weight."""
        run = self.folder / "runs" / name
        print(f"== {run}", file=sys.stderr)
        flags: list[object] = [
            flag for own in corpora.items() for flag in ("--train", own[0], "--weight", own[1])
        ]
        flags += ["--dev", dev, *(["--init", init] if init else []), *set_flags(settings)]
        self.run(
            "train",
            ROOT / "configs" / f"{config}.json",
            "-s",
            run,
            "--recover",
            *flags,
            *self.flags,
        )
        return run / "best"
