"""One class for each instruction set. No other code asks what a CPU has."""

from functools import cache

from ..host import Cpu
from .aarch64 import AArch64
from .portable import InstructionSet
from .x86 import X86

_BY_ARCHITECTURE = {"x86_64": X86, "aarch64": AArch64, "arm64": AArch64}


@cache
def instruction_set(cpu: Cpu) -> InstructionSet:
    return _BY_ARCHITECTURE.get(cpu.triple.partition("-")[0], InstructionSet)(cpu)
