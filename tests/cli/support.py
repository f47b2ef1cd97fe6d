"""Helpers for tests that run the built program as a user would."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("SPANLINK_BUILD", "build")
PROGRAM = BUILD / "spanlink"
FIXTURES = ROOT / "tests" / "fixtures"

of_a_script = unittest.skipIf(os.environ.get("SANITIZED"), "sanitizers see nothing of a script")


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def cluster_set(clusters):
    return {frozenset(map(tuple, cluster)) for cluster in clusters}


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="spanlink-test-")
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name)

    def environment(self, extra=None):
        """The caller's, without its hub settings, offline, and with an empty hub cache."""
        own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        return {**own, "HF_HOME": str(self.scratch / "hub"), "HF_HUB_OFFLINE": "1", **(extra or {})}

    def spanlink(self, *arguments, status=0, stdin=None, env=None, cwd=ROOT, program=PROGRAM):
        """Runs the program, checks its exit status, and returns the finished process."""
        done = subprocess.run(
            [str(program), *map(str, arguments)],
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            env=self.environment(env),
            cwd=cwd,
            timeout=600,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Sanitizer", done.stderr)
        self.assertNotIn("runtime error:", done.stderr)
        return done
