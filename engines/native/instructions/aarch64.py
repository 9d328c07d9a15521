"""64-bit Arm, with NEON and its extensions for int8 and float16."""

from ....kernels.arrays import F16, I8, DType
from ..code import Code
from ..host import Cpu
from ..llvm import Register, lanes_of, value_type
from .portable import InstructionSet, unpacked


class AArch64(InstructionSet):
    def __init__(self, cpu: Cpu) -> None:
        super().__init__(cpu)
        self.sme2 = "sme2" in cpu.features
        if "dotprod" in cpu.features:
            self.dot_run = 8 if "i8mm" in cpu.features else 4

    def add_dot_product(
        self, code: Code, total: Register, a: Register, b: Register, element: DType
    ) -> Register:
        if element != I8 or lanes_of(total) != 4 or "dotprod" not in self.cpu.features:
            return super().add_dot_product(code, total, a, b, element)
        factors = unpacked(code, I8, a, b)
        return self.call(code, "llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, *factors)

    def add_matrix_product(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        if "i8mm" not in self.cpu.features:
            return super().add_matrix_product(code, total, a, b)
        factors = (code.builder.bitcast(runs, value_type(I8, 16)) for runs in (a, b))
        return self.call(code, "llvm.aarch64.neon.smmla.v4i32.v16i8", total.type, total, *factors)

    def multiplies(self, element: DType, lanes: int) -> bool:
        return element == F16 and lanes == 4 and "fp16fml" in self.cpu.features

    def multiply_add(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        """`fmlal` does not round its product, so it gives the bits that widening first gives."""
        if a.type == total.type:
            return super().multiply_add(code, total, a, b)
        factors = (code.shuffle(low, range(8)) for low in (a, b))  # It reads only the low half.
        return self.call(code, "llvm.aarch64.neon.fmlal.v4f32.v8f16", total.type, total, *factors)
