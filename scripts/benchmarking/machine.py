"""What Linux says about the processor and the memory."""

from __future__ import annotations

import os
from pathlib import Path

from .documents import Json
from .timing import BenchError

ZEN_3_FAMILY, ZEN_3_MODELS = "25", {*range(0x00, 0x10), *range(0x20, 0x60)}
FEATURES = {"VNNI": ("avx_vnni", "avx512_vnni"), "bf16": ("avx512_bf16", "amx_bf16")}  # any will do
NOTED_FLAGS = ("avx2", "avx512f", *FEATURES["VNNI"], *FEATURES["bf16"], "amx_int8", "asimd")


def fields(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in path.read_text().splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def status_bytes(path: Path, key: str) -> int:
    return 1024 * int(fields(path).get(key, "0").split()[0])


def available_bytes() -> int:
    return status_bytes(Path("/proc/meminfo"), "MemAvailable")


def siblings(processor: int) -> str:
    path = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
    return path.read_text() if path.exists() else str(processor)


def choose_cores(count: int) -> list[int]:
    """The first processors that this process may use, one a core as far as there are cores."""
    allowed = sorted(os.sched_getaffinity(0))
    if count > len(allowed):
        raise BenchError(f"--threads {count}: only {len(allowed)} processors are available")
    cores = [siblings(processor) for processor in allowed]
    order = sorted(range(len(allowed)), key=lambda at: cores[:at].count(cores[at]))
    return [allowed[at] for at in order[:count]]


def lacks(machine: Json, feature: str) -> str:
    """Why the feature cannot be measured here; empty if it can."""
    flags = FEATURES[feature]
    if set(flags) & set(machine["instructions"]):
        return ""
    return f"the processor has neither {' nor '.join(flags)}"


def describe(cores: list[int]) -> Json:
    about = fields(Path("/proc/cpuinfo"))
    flags = about.get("flags", about.get("Features", "")).split()
    return {
        "processor": about.get("model name", os.uname().machine),
        "zen_3": about.get("vendor_id") == "AuthenticAMD"
        and about.get("cpu family") == ZEN_3_FAMILY
        and int(about["model"]) in ZEN_3_MODELS,
        "instructions": [flag for flag in NOTED_FLAGS if flag in flags],
        "cores": cores,
        "memory_bytes": status_bytes(Path("/proc/meminfo"), "MemTotal"),
    }
