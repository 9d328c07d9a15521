"""Arm's microcontrollers: the DSP extension of the M4, M7 and M33, and Helium."""

from ....kernels.arrays import F16, F32, F64, I8, I16, I32, I64, DType
from .. import arithmetic
from ..code import Code
from ..host import Cpu
from ..llvm import WORD, Register, ir, lanes_of, value_type
from .portable import InstructionSet, extremum_by_comparing

_SAME_SIZES = (F16, I16), (F32, I32), (F64, I64)


class Dsp(InstructionSet):
    """It has no vectors, but multiplies the two halves of a word at once."""

    index = WORD
    vector_bytes = 4
    registers = 14
    dots_across = True

    def alignment(self, dtype: DType) -> int:
        return min(dtype.itemsize, 4)  # A float is loaded only from a multiple of its size.

    def extremum(
        self, code: Code, which: str, a: Register, b: Register, b_is_number: bool
    ) -> Register:
        return extremum_by_comparing(code, which, a, b, b_is_number)

    def multiply_add(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        is_single = value_type(F32, lanes_of(a)) == a.type
        return code.intrinsic("fma" if is_single else "fmuladd", a, b, total)

    def load_run(self, code: Code, pointer: Register, dtype: DType, length: int) -> Register:
        """As words of two halves, in an order that is the same for both factors."""
        if (dtype, length) not in ((I8, 4), (I16, 2)):
            return super().load_run(code, pointer, dtype, length)
        word = code.builder.load(pointer, typ=WORD, align=1)
        if dtype == I16:
            return word
        turned = word, code.intrinsic("fshr", word, word, WORD(8))
        return code.per_lane(2, lambda i: self.call(code, "llvm.arm.sxtb16", WORD, turned[i]))

    def add_run_product(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        if a.type != value_type(I32, lanes_of(a)):
            return super().add_run_product(code, total, a, b)
        for word in range(lanes_of(a)):
            halves = code.lane(a, word), code.lane(b, word)
            total = self.call(code, "llvm.arm.smlad", WORD, *halves, total)
        return total

    def high_product(self, code: Code, x: Register, multiplier: Register) -> Register:
        """`smmlar` lacks the doubling. Twice the multiplier may wrap, which the addend undoes."""
        if lanes_of(x) > 1:
            return super().high_product(code, x, multiplier)
        builder, wide = code.builder, value_type(I64)
        twice = builder.shl(multiplier, WORD(1))
        addend = builder.and_(x, builder.ashr(twice, WORD(31)))
        product = builder.mul(builder.sext(x, wide), builder.sext(twice, wide))
        high = builder.lshr(builder.add(product, wide(1 << 31)), wide(32))
        return builder.add(builder.trunc(high, WORD), addend)


class Helium(Dsp):
    """Eight vector registers, and a dot product of sixteen bytes."""

    vector_bytes = 16
    registers = 8

    def compare(self, code: Code, relation: str, a: Register, b: Register) -> Register:
        """LLVM may swap the operands, and Helium's "less than" is true of NaN."""
        builder, result = code.builder, super().compare(code, relation, a, b)
        if relation == "==" or lanes_of(a) == 1:
            return result
        for x in (a, b):
            if not isinstance(x, ir.Constant):
                result = builder.and_(result, _is_number(code, x))
        return result

    def opaque(self, code: Code, total: Register, *, in_order: bool) -> Register:
        if total.type != value_type(I32, 4):
            return total
        signature = ir.FunctionType(total.type, [total.type])
        return code.builder.asm(signature, "", "=w,0", [total], in_order)

    def load_run(self, code: Code, pointer: Register, dtype: DType, length: int) -> Register:
        """A whole register: short runs are widened to fill it, and odd ones masked."""
        if length * dtype.itemsize > self.vector_bytes:
            return InstructionSet.load_run(self, code, pointer, dtype, length)
        if length in (4, 8, 16):
            run = code.load(pointer, dtype, length, 1)
            return arithmetic.cast(code, run, dtype, {4: I32, 8: I16, 16: I8}[length])
        vector = value_type(dtype, self.lanes(dtype.itemsize))
        mask = ir.VectorType(ir.IntType(1), vector.count)([i < length for i in range(vector.count)])
        name = f"llvm.masked.load.v{vector.count}i{8 * dtype.itemsize}.p0"
        return code.call(name, vector, pointer, WORD(dtype.itemsize), mask, vector(None))

    def add_run_product(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        lanes, bits = lanes_of(a), a.type.element.width
        if lanes * bits != 8 * self.vector_bytes:
            return InstructionSet.add_run_product(self, code, total, a, b)
        plain = [WORD(0)] * 3  # Signed, adding, and with no lanes exchanged.
        return self.call(code, f"llvm.arm.mve.vmldava.v{lanes}i{bits}", WORD, *plain, total, a, b)

    def high_product(self, code: Code, x: Register, multiplier: Register) -> Register:
        if lanes_of(x) != 4:
            return super().high_product(code, x, multiplier)
        return self.call(code, "llvm.arm.mve.vqrdmulh.v4i32", x.type, x, multiplier)

    def rounding_shift(self, code: Code, x: Register, distance: Register) -> Register:
        if lanes_of(x) != 4:
            return super().rounding_shift(code, x, distance)
        left, kind = code.builder.neg(distance), (WORD(0), WORD(1), WORD(0))  # It only rounds.
        return self.call(code, "llvm.arm.mve.vshl.vector.v4i32.v4i32", x.type, x, left, *kind)


def _is_number(code: Code, x: Register) -> Register:
    """By its bits, which no comparison of floats could be trusted with."""
    lanes = lanes_of(x)
    real, whole = next(pair for pair in _SAME_SIZES if value_type(pair[0], lanes) == x.type)
    infinity = arithmetic.constant(real.type("inf").tobytes(), whole)
    magnitude = code.builder.bitcast(code.intrinsic("fabs", x), value_type(whole, lanes))
    return code.builder.icmp_unsigned("<=", magnitude, code.splat(infinity, lanes))


def cortex_m(cpu: Cpu) -> InstructionSet:
    return Helium(cpu) if "mve" in cpu.features else Dsp(cpu)
