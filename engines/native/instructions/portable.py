"""What code generation needs of a CPU, each in a way that LLVM can do on any."""

from collections.abc import Set
from typing import Any

from ....kernels.arrays import I8, I32, I64, U8, DType
from ....targets.machine import Machine
from ..code import Code
from ..host import Cpu
from ..llvm import WORD, Register, ir, lanes_of, value_type
from ..saturation import Saturation, saturate_by_adding


class InstructionSet:
    index: Any = ir.IntType(64)
    """The integer that is as wide as a pointer."""
    pause = "llvm.donothing"
    """The intrinsic for a thread that spins."""
    vector_bytes = 16
    registers = 32
    dot_run = 1
    sme2 = False
    unsigned_dots = False
    dots_across = False

    def __init__(self, cpu: Cpu) -> None:
        self.cpu = cpu

    def machine(self, threads: int = 1, engine: str = "native") -> Machine:
        vectors = self.vector_bytes, self.registers
        caches = self.cpu.l1_bytes, self.cpu.l2_bytes
        dot_run = self.dot_run if engine == "native" else 1
        dots = self.unsigned_dots, self.dots_across
        return Machine(*vectors, *caches, threads, dot_run, engine, self.sme2, *dots)

    def alignment(self, dtype: DType) -> int:
        """What the address of such an element is a multiple of."""
        return 1

    def lanes(self, itemsize: int) -> int:
        return max(1, self.vector_bytes // itemsize)

    def call(self, code: Code, name: str, result: Any, *args: Register) -> Register:
        """An intrinsic of this CPU's own. All go through here, so that tests can emulate them."""
        return code.call(name, result, *args)

    def opaque(self, code: Code, total: Register, *, in_order: bool) -> Register:
        """`total`, hidden from LLVM where that would regroup the sums, and spill.

        `in_order` also keeps it from finishing one sum before the next.
        """
        return total

    def obstacle(self, types: Set[DType]) -> str | None:
        """Why it cannot evaluate a formula in these types, if it cannot."""
        too_wide = any(dtype.itemsize > 8 for dtype in types)
        return "its elements are wider than 64 bits" if too_wide else None

    def compare(self, code: Code, relation: str, a: Register, b: Register) -> Register:
        """Of floats. It is false if either is NaN."""
        return code.builder.fcmp_ordered(relation, a, b)

    def extremum(
        self, code: Code, which: str, a: Register, b: Register, b_is_number: bool
    ) -> Register:
        """The "max" or "min" of floats, which is NaN if either is."""
        return code.intrinsic(f"{which}imum", a, b)

    def multiplies(self, element: DType, lanes: int) -> bool:
        """Whether `multiply_add` takes such factors as they are, though its sums are wider."""
        return False

    def multiply_add(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        """`total + a * b` in floats."""
        return code.intrinsic("fmuladd", a, b, total)

    def add_dot_product(
        self, code: Code, total: Register, a: Register, b: Register, element: DType
    ) -> Register:
        """`total` plus, in each lane, the dot product of the `element`s in those of `a` and `b`.

        Those of `b` are always signed.
        """
        lanes = lanes_of(total)
        run = 4 // element.itemsize
        wide = value_type(I32, lanes * run)
        a, b = unpacked(code, element, a, b)
        extend = code.builder.zext if element == U8 else code.builder.sext
        products = code.builder.mul(extend(a, wide), code.builder.sext(b, wide))
        for first in range(run):
            picked = range(first, lanes * run, run)
            term = code.shuffle(products, picked) if lanes > 1 else code.lane(products, first)
            total = code.builder.add(total, term)
        return total

    def add_matrix_product(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        """The 2x2 `total` plus two rows `a` times two columns `b`, each of eight int8."""
        rows, columns = (code.builder.bitcast(runs, total.type) for runs in (a, b))
        for half in (0, 1):
            left = code.shuffle(rows, [half, half, 2 + half, 2 + half])
            right = code.shuffle(columns, [half, 2 + half, half, 2 + half])
            total = self.add_dot_product(code, total, left, right, I8)
        return total

    def load_run(self, code: Code, pointer: Register, dtype: DType, length: int) -> Register:
        """Neighbouring narrow integers, in the form that `add_run_product` takes."""
        return code.load(pointer, dtype, length, 1)

    def add_run_product(self, code: Code, total: Register, a: Register, b: Register) -> Register:
        """The int32 `total` plus the dot product of two runs."""
        builder, lanes = code.builder, lanes_of(a)
        products = builder.mul(*(builder.sext(run, value_type(I32, lanes)) for run in (a, b)))
        return builder.add(total, code.call(f"llvm.vector.reduce.add.v{lanes}i32", WORD, products))

    def high_product(self, code: Code, x: Register, multiplier: Register) -> Register:
        """`(x * multiplier + 2**30) >> 31` of int32, for a multiplier that is not negative."""
        builder, wide = code.builder, value_type(I64, lanes_of(x))
        product = builder.mul(builder.sext(x, wide), builder.sext(multiplier, wide))
        return builder.trunc(builder.lshr(builder.add(product, wide(1 << 30)), wide(31)), x.type)

    def rounding_shift(self, code: Code, x: Register, distance: Register) -> Register:
        """`x` shifted right by 1 to 31 bits, halves going up."""
        builder, one = code.builder, x.type(1)
        return builder.ashr(builder.add(builder.ashr(x, builder.sub(distance, one)), one), one)

    def byte_products(self, code: Code, lanes: int, bits: int) -> "ByteProducts":
        return ByteProducts(code, lanes) if bits < 8 else CentredProducts(code, lanes)

    def lookup(self, code: Code, entries: bytes, dtype: DType, index: Register) -> Register:
        """The one of 256 `entries` that each lane of `index` numbers."""
        table = code.in_memory(entries)

        def entry(lane: int) -> Register:
            position = code.builder.zext(code.lane(index, lane), self.index)
            return code.load(code.address(table, position, dtype), dtype, 1, 0)

        return code.per_lane(lanes_of(index), entry)

    def saturate(self, code: Code, x: Register, pattern: Saturation, dtype: DType) -> Register:
        """Float32 `x` as a byte of `dtype`: rounded, moved by the zero point and clamped."""
        return saturate_by_adding(code, x, pattern, dtype)


def extremum_by_comparing(
    code: Code, which: str, a: Register, b: Register, b_is_number: bool
) -> Register:
    """One comparison keeps a NaN in `a`; one in `b` takes another."""
    builder = code.builder
    best = builder.select(code.isa.compare(code, "<" if which == "max" else ">", a, b), b, a)
    return best if b_is_number else builder.select(builder.fcmp_unordered("uno", b, b), b, best)


def unpacked(code: Code, element: DType, *words: Register) -> list[Register]:
    """Vectors of 32-bit lanes as vectors of the `element`s in them."""
    count = lanes_of(words[0]) * 4 // element.itemsize
    return [code.builder.bitcast(word, value_type(element, count)) for word in words]


class ByteProducts:
    """Sums of products of int8 with unsigned codes, four to each 32-bit lane."""

    TERMS = 8
    """How many may be added before `widened`: 16 bits hold that many times 2 * 15 * 128."""
    centre = 0
    """What it takes off each code."""

    def __init__(self, code: Code, lanes: int) -> None:
        self.code = code
        self.lanes = lanes

    def zero(self) -> Register:
        return value_type(I32, self.lanes)(None)

    def add(self, total: Register, codes: Register, activations: Register) -> Register:
        return self.code.isa.add_dot_product(self.code, total, codes, activations, I8)

    def widened(self, total: Register) -> Register:
        """The sum as int32."""
        return total


class CentredProducts(ByteProducts):
    """Codes of 8 bits, lowered to fit a signed multiply."""

    centre = 128

    def add(self, total: Register, codes: Register, activations: Register) -> Register:
        return super().add(total, self.centred(codes), activations)

    def centred(self, codes: Register) -> Register:
        top_bits = self.code.splat(value_type(I32, 1)(0x80808080), self.lanes)
        return self.code.builder.xor(codes, top_bits)
