"""One class for each instruction set. No other code asks what a CPU has."""

from collections.abc import Callable
from functools import cache

from ..host import Cpu
from .aarch64 import AArch64
from .cortex_m import cortex_m
from .portable import InstructionSet
from .x86 import X86

_BY_ARCHITECTURE: dict[str, Callable[[Cpu], InstructionSet]] = {
    "x86_64": X86,
    "aarch64": AArch64,
    "arm64": AArch64,
    **dict.fromkeys(("thumbv7em", "thumbv8m.main", "thumbv8.1m.main"), cortex_m),
}


@cache
def instruction_set(cpu: Cpu) -> InstructionSet:
    return _BY_ARCHITECTURE.get(cpu.triple.partition("-")[0], InstructionSet)(cpu)
