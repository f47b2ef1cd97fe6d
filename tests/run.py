"""Runs the cmocka programs and tests/cli and tests/python, and totals them.

Usage: run.py [--no-cli] BUILD PROGRAM...
"""

import os
import re
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path


def run_program(program):
    done = subprocess.run(
        [program], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    started = len(re.findall(r"^\[ RUN +\]", done.stdout, re.M))
    passed = len(re.findall(r"^\[ +OK \]", done.stdout, re.M))
    skipped = len(set(re.findall(r"^\[ +SKIPPED \] (\w+)$", done.stdout, re.M)))
    failed = max(started - passed - skipped, int(done.returncode != 0 or started == 0))
    print(done.stdout if failed else f"{program}: {passed} ok", flush=True)
    return Counter(passed=passed, failed=failed, skipped=skipped)


def run_folder(name):
    suite = unittest.TestLoader().discover(str(Path(__file__).parent / name))
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)
    broken = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    skipped = len(result.skipped)
    passed = max(result.testsRun - len(broken) - skipped, 0)
    return Counter(passed=passed, failed=len(broken), skipped=skipped)


def main():
    build, *programs = [word for word in sys.argv[1:] if word != "--no-cli"]
    os.environ["SPANLINK_BUILD"] = build
    # Idle threads sleep, so that a busy machine does not slow the tests a hundredfold.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    total = sum(map(run_program, programs), Counter())
    if "--no-cli" not in sys.argv:
        total += run_folder("cli") + run_folder("python")
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
