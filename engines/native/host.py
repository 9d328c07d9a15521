"""The CPU that code is generated for."""

import ctypes
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...errors import Error
from ...targets.machine import Machine
from .llvm import binding

_AT_HWCAP = 16
_AT_HWCAP2 = 26
_ARM_CAPABILITIES = {
    "neon": (_AT_HWCAP, 1),  # asimd
    "fullfp16": (_AT_HWCAP, 10),  # asimdhp
    "dotprod": (_AT_HWCAP, 20),  # asimddp
    "fp16fml": (_AT_HWCAP, 23),  # asimdfhm
    "i8mm": (_AT_HWCAP2, 13),
    "sme": (_AT_HWCAP2, 23),
    "sme2": (_AT_HWCAP2, 37),
}
"""LLVM's names for features, and the word and bit in which Linux reports each."""


@dataclass(frozen=True)
class Cpu:
    triple: str
    name: str
    features: frozenset[str]
    missing: frozenset[str] = frozenset()
    l1_bytes: int = Machine.l1_bytes
    l2_bytes: int = Machine.l2_bytes

    @property
    def is_bare_metal(self) -> bool:
        return "-none-" in self.triple

    @property
    def identity(self) -> str:
        return repr((self.triple, self.name, sorted(self.features), self.l1_bytes, self.l2_bytes))


@cache
def host_cpu() -> Cpu:
    binding.initialize_native_target()
    try:
        known: dict[str, bool] = binding.get_host_cpu_features()
    except RuntimeError:  # Some systems do not tell; the CPU's name then implies them.
        known = {}
    triple: str = binding.get_process_triple()
    if triple.startswith("aarch64") and "linux" in triple:  # There LLVM leaves most of them out.
        known = known | _arm_features()
    present = frozenset(name for name in known if known[name])
    features = present, frozenset(known) - present
    caches = _cache_bytes(1, Machine.l1_bytes), _cache_bytes(2, Machine.l2_bytes)
    return Cpu(triple, binding.get_host_cpu_name(), *features, *caches)


def _arm_features() -> dict[str, bool]:
    return {
        name: bool(_auxiliary_value(word) >> bit & 1)
        for name, (word, bit) in _ARM_CAPABILITIES.items()
    }


def _auxiliary_value(key: int) -> int:
    """What the kernel told this process when it started."""
    return ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_ulong)(("getauxval", ctypes.CDLL(None)))(key)


def runs_native_code() -> bool:
    """The scheduler calls `clock_gettime` and `sched_yield`."""
    return hasattr(time, "CLOCK_MONOTONIC") and hasattr(os, "sched_yield")


def check_runs_native_code() -> None:
    if not runs_native_code():
        raise Error(
            "the native engine needs a POSIX system such as Linux, for clock_gettime and "
            'sched_yield; use engine="numpy", or --engine numpy'
        )


def _cache_bytes(level: int, usual: int) -> int:
    for cache_folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        try:
            found, kind, size = (
                (cache_folder / f).read_text().strip() for f in ("level", "type", "size")
            )
            if int(found) == level and kind != "Instruction":
                return int(size.removesuffix("K")) << 10
        except (OSError, ValueError):
            continue
    return usual


def usable_cpus(root: Path = Path("/")) -> int:
    """How many CPUs the process may use, by its affinity and the quotas of its control groups."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = filter(None, map(_quota, _control_groups(root)))
    return min([count or 1, *quotas])


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders of the process's groups and of all above them, in versions 1 and 2."""
    mount = root / "sys/fs/cgroup"
    yield from (mount, mount / "cpu")
    try:
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = Path(group).parts[1:]
        # A container may have a group below the top as its mount, and still be told the full path.
        for hierarchy in {mount / controllers, mount / "cpu"} if controllers else {mount}:
            tails = (names[start:] for start in range(len(names)))
            own = next((tail for tail in tails if os.path.isdir(hierarchy.joinpath(*tail))), ())
            yield from (hierarchy.joinpath(*own[:depth]) for depth in range(len(own) + 1))


def _quota(group: Path) -> int | None:
    """In whole CPUs."""
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((group / name).read_text() for name in files).split())
        except (OSError, ValueError):  # No such file, or a quota of "max".
            continue
        if quota > 0:
            return max(1, quota // period)
    return None
