"""Where the program and the library are, and what to install if they cannot start."""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_RUNTIME = _PACKAGE / "_runtime"

if _RUNTIME.is_dir():
    PROGRAM = _RUNTIME / "bin" / "spanlink"
    LIBRARY = _RUNTIME / "lib" / "libspanlink.so.1"
    _REBUILD = (
        "install spanlink again from source, with pip install --force-reinstall --no-cache-dir"
    )
else:
    _CHECKOUT = _PACKAGE.parents[1]
    _BUILD = _CHECKOUT / os.environ.get("SPANLINK_BUILD", "build")
    PROGRAM = _BUILD / "spanlink"
    LIBRARY = _BUILD / "libspanlink.so.1"
    _REBUILD = f"run scripts/install-packages and make in {_CHECKOUT}"


def explain(path: Path, cause: object) -> str:
    """The message for a PROGRAM or LIBRARY that failed to start."""
    return missing_libraries() or f"{path}: cannot load it ({cause}); {_REBUILD}"


def missing_libraries() -> str | None:
    """If the system lacks shared libraries, a message with the command that installs them."""
    try:
        # This is what ldd does. Loading them here instead could bind this process to one core.
        listing = subprocess.run(
            [PROGRAM, "--version"],
            env={**os.environ, "LD_TRACE_LOADED_OBJECTS": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        ).stdout
    except OSError:
        return None
    missing = sorted(set(re.findall(r"(\S+) => not found", os.fsdecode(listing))))
    if not missing:
        return None
    cause = f"spanlink needs {', '.join(missing)}, which this system lacks"
    record = _RUNTIME / "packages.json"
    owners = json.loads(record.read_bytes()) if record.exists() else {}
    if not all(name in owners for name in missing):
        return f"{cause}; {_REBUILD}"
    packages = " ".join(sorted({owners[name] for name in missing}))
    sudo = "sudo " if os.geteuid() else ""
    return (
        f"{cause}. Run:\n    {sudo}apt-get install {packages}\n"
        f"If it was built on another system, {_REBUILD}"
    )
