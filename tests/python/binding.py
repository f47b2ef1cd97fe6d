"""Helpers for tests of the Python package, over the library in $SPANLINK_BUILD."""

import os
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "tests" / "cli")]

import spanlink  # noqa: E402
from models import ARCHIVE, CPU, DOCUMENTS  # noqa: E402
from support import ProgramTest, json_lines  # noqa: E402

__all__ = ["ARCHIVE", "CPU", "DOCUMENTS", "ROOT", "json_lines", "spanlink"]

TEXT = "The captain said she would steer her ferry. The engineers told her that they had found it."
PRELUDE = f"""
import os, sys, spanlink
TEXT = {TEXT!r}
def load(**options):
    return spanlink.load({str(ARCHIVE)!r}, device="cpu", **options)
"""


def load(**options):
    return spanlink.load(ARCHIVE, **{"device": "cpu", "threads": 1, **options})


@unittest.skipIf(os.environ.get("SANITIZED"), "Python cannot load a library built with sanitizers")
class BindingTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.model = load()
        self.addCleanup(self.model.close)

    def python(self, *arguments, env=None, **options):
        env = {"PYTHONPATH": str(ROOT / "python"), **(env or {})}
        return self.spanlink(*arguments, program=sys.executable, env=env, **options)

    def script(self, source, **options):
        """Runs it in a new interpreter, which has TEXT and load."""
        return self.python("-c", PRELUDE + source, **options)
