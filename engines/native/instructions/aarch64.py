"""64-bit Arm, with NEON."""

from ....kernels.arrays import I8, DType
from ..code import Code
from ..host import Cpu
from ..llvm import Register, lanes_of
from .portable import InstructionSet, unpacked


class AArch64(InstructionSet):
    def __init__(self, cpu: Cpu) -> None:
        super().__init__(cpu)
        self.dot_run = 4 if "dotprod" in cpu.features else 1

    def add_dot_product(
        self, code: Code, total: Register, a: Register, b: Register, element: DType
    ) -> Register:
        if element != I8 or lanes_of(total) != 4 or self.dot_run != 4:
            return super().add_dot_product(code, total, a, b, element)
        factors = unpacked(code, I8, a, b)
        return code.call("llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, *factors)
