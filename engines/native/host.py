"""The CPU that code is generated for."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...targets.machine import Machine
from .llvm import binding


@dataclass(frozen=True)
class Cpu:
    triple: str
    name: str
    features: frozenset[str]
    missing: frozenset[str] = frozenset()
    l1_bytes: int = Machine.l1_bytes
    l2_bytes: int = Machine.l2_bytes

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
    present = frozenset(name for name in known if known[name])
    features = present, frozenset(known) - present
    caches = _cache_bytes(1, Machine.l1_bytes), _cache_bytes(2, Machine.l2_bytes)
    return Cpu(binding.get_process_triple(), binding.get_host_cpu_name(), *features, *caches)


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


def usable_cpus() -> int:
    """How many CPUs the process may use, by its affinity and its control group's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
        except (OSError, ValueError):  # No such group, or a quota of "max".
            continue
        if quota > 0:
            return max(1, min(count or 1, quota // period))
    return count or 1
