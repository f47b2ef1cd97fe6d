"""Helpers for tests that start the program under an MPI launcher, on this machine only."""

import os
import shutil
import subprocess
import unittest

from models import log_of, steps_of
from support import BUILD, PROGRAM, ROOT, ProgramTest

MPIRUN = shutil.which(os.environ.get("MPIRUN", "mpirun"))
needs_mpi = unittest.skipUnless(
    MPIRUN and (BUILD / "libspanlink-mpi.so").exists(), "needs mpirun and the MPI plug-in"
)

# Any user, more ranks than cores, and only shared memory and loopback: for Open MPI, then MPICH.
LAUNCHER = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HYDRA_IFACE": "lo",
    "HYDRA_LAUNCHER": "fork",
    "UCX_TLS": "self,posix",
    "HWLOC_COMPONENTS": "-opencl,-gl",
    "ASAN_OPTIONS": "detect_leaks=0",  # MPI's libraries leak
}


def rank(arguments, *wrapper):
    """One rank's command. The wrapper can be `env NAME=VALUE`."""
    return [*wrapper, PROGRAM, *arguments]


class RanksTest(ProgramTest):
    def start(self, *ranks, env=None):
        command = [word for words in ranks for word in (":", "-n", 1, *words)][1:]
        process = subprocess.Popen(
            [MPIRUN, *map(str, command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=self.environment({**LAUNCHER, "TMPDIR": str(self.scratch), **(env or {})}),
            cwd=ROOT,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.terminate)
        return process

    def finish(self, process, status=0):
        """Sets `self.printed` and `self.said`."""
        self.printed, self.said = process.communicate(timeout=300)
        self.assertEqual(process.returncode, status, self.said)
        for complaint in ("Sanitizer", "runtime error:", "emulator:"):
            self.assertNotIn(complaint, self.said)

    def launch(self, *ranks, status=0, env=None):
        self.finish(self.start(*ranks, env=env), status)

    def assert_said_once(self, pattern):
        self.assertRegex(self.said, pattern)
        self.assertNotRegex(self.said, f"(?s){pattern}.*{pattern}")

    def assert_close(self, found, wanted):
        if isinstance(wanted, dict):
            self.assertEqual(found.keys(), wanted.keys())
            for key in wanted.keys() - {"seconds", "peak_bytes"}:
                self.assert_close(found[key], wanted[key])
        elif wanted is None:
            self.assertIsNone(found)
        else:
            self.assertAlmostEqual(found, wanted, delta=1e-4 * max(1, wanted))

    def assert_same_run(self, name, other, steps):
        """Compares every figure of the logs, validation's too."""
        found, wanted = (log_of(self.scratch / run) for run in (name, other))
        self.assertEqual(len(steps_of(self.scratch / name)), steps)
        self.assertEqual(len(found), len(wanted))
        for lines in zip(found, wanted):
            self.assert_close(*lines)
