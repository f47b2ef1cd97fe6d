"""Hatchling's hook: builds the program and the library, and puts them in the wheel."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            sys.exit("error: spanlink runs on Linux only; on Windows, install it under WSL")
        if version == "editable":
            make(self.root, "all")  # the package then finds the checkout's build/
            return
        suits_make = re.fullmatch(r"[\w./+-]+", tempfile.gettempdir())
        parent = None if suits_make else "/tmp"
        self.scratch = tempfile.TemporaryDirectory(prefix="spanlink-wheel-", dir=parent)
        build, runtime = Path(self.scratch.name, "build"), Path(self.scratch.name, "runtime")
        make(self.root, "install-runtime", f"BUILD={build}", f"PREFIX={runtime}", "DESTDIR=")
        (runtime / "packages.json").write_text(json.dumps(owners(runtime / "bin" / "spanlink")))
        build_data["force_include"][str(runtime)] = "spanlink/_runtime"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self.scratch.cleanup()


def make(root: str, *arguments: str) -> None:
    """Packages are blamed only after a failure, since the libraries may come from elsewhere."""
    jobs = [] if "MAKEFLAGS" in os.environ else [f"-j{len(os.sched_getaffinity(0))}"]
    try:
        subprocess.run(["make", "-s", *jobs, *arguments], cwd=root, check=True)
    except (OSError, subprocess.CalledProcessError):
        advice = output("bash", f"{root}/scripts/install-packages", "--dry-run").strip()
        sys.exit(
            "\nerror: spanlink could not be built. "
            + (advice or "The cause is above. CUDA=0 or MPI=0 before pip leaves that plug-in out.")
        )


def owners(program: Path) -> dict[str, str]:
    """The Debian package of each shared library, for the message should one go missing."""
    paths = re.findall(r"=> (?:/usr)?(/\S+)", output("ldd", str(program)))
    listing = output("dpkg-query", "--search", *paths, *(f"/usr{path}" for path in paths))
    found = re.findall(r"^([^\s:]+)(?::\w+)?: \S*/(\S+)$", listing, re.MULTILINE)
    return {library: package for package, library in sorted(found)}


def output(*command: str) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError:
        return ""
    return os.fsdecode(done.stdout)
