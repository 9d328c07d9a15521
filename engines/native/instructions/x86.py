"""x86-64, from SSE2 to AVX-512 and VNNI."""

from collections.abc import Set

import numpy as np

from ....kernels.arrays import F16, F32, F64, I8, I16, I32, U8, DType, integer_range
from .. import arithmetic
from ..code import Code
from ..host import Cpu
from ..llvm import Register, ir, lanes_of, value_type
from ..saturation import Saturation
from .portable import ByteProducts, CentredProducts, InstructionSet, extremum_by_comparing, unpacked

_FEATURES = {4: "sse2", 8: "avx2", 16: "avx512bw"}
"""What integer vectors of that many 32-bit lanes need."""
_PMADDUBSW = {8: "llvm.x86.avx2.pmadd.ub.sw", 16: "llvm.x86.avx512.pmaddubs.w.512"}
_PMADDWD = {
    4: "llvm.x86.sse2.pmadd.wd",
    8: "llvm.x86.avx2.pmadd.wd",
    16: "llvm.x86.avx512.pmaddw.d.512",
}


class X86(InstructionSet):
    pause = "llvm.x86.sse2.pause"
    dot_run = 2

    def __init__(self, cpu: Cpu) -> None:
        super().__init__(cpu)
        has = self._features = cpu.features
        self.vector_bytes = 64 if "avx512f" in has else 32 if "avx" in has else 16
        self.registers = 32 if "avx512f" in has else 16
        self._has_vnni = "avxvnni" in has or {"avx512vnni", "avx512vl"} <= has
        if self._has_vnni:
            self.dot_run, self.unsigned_dots = 4, True

    def obstacle(self, types: Set[DType]) -> str | None:
        if F16 in types and ("f16c" not in self._features or F64 in types):
            return "the CPU cannot convert this float16"
        return super().obstacle(types)

    def extremum(
        self, code: Code, which: str, a: Register, b: Register, b_is_number: bool
    ) -> Register:
        return extremum_by_comparing(code, which, a, b, b_is_number)

    def add_dot_product(
        self, code: Code, total: Register, a: Register, b: Register, element: DType
    ) -> Register:
        lanes = lanes_of(total)
        taken = (I16, U8) if self._has_vnni else (I16,)
        if element not in taken or _FEATURES.get(lanes) not in self._features:
            return super().add_dot_product(code, total, a, b, element)
        factors = unpacked(code, element, a, b)
        if self._has_vnni:
            name = f"llvm.x86.avx512.{'vpdpbusd' if element == U8 else 'vpdpwssd'}.{32 * lanes}"
            return self.call(code, name, total.type, total, *factors)
        pairs = self.call(code, _PMADDWD[lanes], total.type, *factors)
        return self.opaque(code, code.builder.add(total, pairs), in_order=False)

    def opaque(self, code: Code, total: Register, *, in_order: bool) -> Register:
        signature = ir.FunctionType(total.type, [total.type])
        return code.builder.asm(signature, "", "=v,0", [total], in_order)

    def byte_products(self, code: Code, lanes: int, bits: int) -> ByteProducts:
        has_vectors = _FEATURES.get(lanes) in self._features
        if has_vectors and self._has_vnni:
            return _InOneInstruction(code, lanes)
        if has_vectors and lanes > 4:
            return _InHalves(code, lanes) if bits < 8 else _ByMagnitudes(code, lanes)
        return super().byte_products(code, lanes, bits)

    def lookup(self, code: Code, entries: bytes, dtype: DType, index: Register) -> Register:
        gives_bytes = dtype.kind in "iu" and dtype.itemsize == 1
        if gives_bytes and "avx512vbmi" in self._features and 1 < lanes_of(index) <= 64:
            return _by_permutes(code, entries, index)
        if gives_bytes and "avx2" in self._features and lanes_of(index) in (8, 16, 32):
            return _by_shuffles(code, entries, index)
        return super().lookup(code, entries, dtype, index)

    def saturate(self, code: Code, x: Register, pattern: Saturation, dtype: DType) -> Register:
        is_avx2 = "avx2" in self._features and self.vector_bytes == 32  # AVX-512 narrows at once.
        if is_avx2 and lanes_of(x) in (8, 16):
            return _by_packing(code, x, pattern, dtype)
        return super().saturate(code, x, pattern, dtype)


class _InOneInstruction(ByteProducts):
    def add(self, total: Register, codes: Register, activations: Register) -> Register:
        return self.code.isa.add_dot_product(self.code, total, codes, activations, U8)


class _InHalves(ByteProducts):
    """The codes are too small for the 8-bit multiply to saturate, so it is exact here."""

    def zero(self) -> Register:
        return value_type(I16, 2 * self.lanes)(None)

    def add(self, total: Register, codes: Register, activations: Register) -> Register:
        code = self.code
        factors = unpacked(code, I8, codes, activations)
        pairs = code.isa.call(code, _PMADDUBSW[self.lanes], total.type, *factors)
        return code.isa.opaque(code, code.builder.add(total, pairs), in_order=True)

    def widened(self, total: Register) -> Register:
        ones = total.type([1] * 2 * self.lanes)
        sums = value_type(I32, self.lanes)
        return self.code.isa.call(self.code, _PMADDWD[self.lanes], sums, total, ones)


class _ByMagnitudes(CentredProducts):
    """A code's sign moves to its activation. Two products of 128 and 127 do not saturate."""

    def add(self, total: Register, codes: Register, activations: Register) -> Register:
        code, builder = self.code, self.code.builder
        codes, activations = unpacked(code, I8, self.centred(codes), activations)
        is_negative = builder.icmp_signed("<", codes, codes.type(None))
        magnitudes = builder.select(is_negative, builder.neg(codes), codes)
        if self.lanes == 8:
            signed = code.isa.call(code, "llvm.x86.avx2.psign.b", codes.type, activations, codes)
        else:  # AVX-512 negates under a mask.
            signed = builder.select(is_negative, builder.neg(activations), activations)
        halves = value_type(I16, 2 * self.lanes)
        pairs = code.isa.call(code, _PMADDUBSW[self.lanes], halves, magnitudes, signed)
        ones = halves([1] * 2 * self.lanes)
        sums = code.isa.call(code, _PMADDWD[self.lanes], total.type, pairs, ones)
        return code.isa.opaque(code, builder.add(total, sums), in_order=True)


def _by_permutes(code: Code, entries: bytes, index: Register) -> Register:
    """One permute looks up 128 entries, and the index's top bit chooses between two."""
    table, vector = code.in_memory(entries), value_type(U8, 64)
    rows = [code.load(code.address(table, at, U8), U8, 64, 1) for at in range(0, 256, 64)]
    lanes = lanes_of(index)
    index = code.shuffle(index, [min(lane, lanes) for lane in range(64)])
    name = "llvm.x86.avx512.vpermi2var.qi.512"
    low, high = (code.isa.call(code, name, vector, rows[at], index, rows[at + 1]) for at in (0, 2))
    is_high = code.builder.icmp_signed("<", index, vector(None))
    return code.shuffle(code.builder.select(is_high, high, low), range(lanes))


def _by_shuffles(code: Code, entries: bytes, index: Register) -> Register:
    """A byte shuffle looks up 16 entries, and gives 0 for a negative index.

    The index drops by 16 from one row of the table to the next, so all rows up to its own answer.
    Each row is stored XORed with the one before, and the earlier ones cancel. The upper 128 entries
    get the other half of the register, and the index with its top bit flipped.
    """
    lanes, builder = lanes_of(index), code.builder
    if lanes > 16:
        halves = (code.shuffle(index, range(at, at + 16)) for at in (0, 16))
        low, high = (_by_shuffles(code, entries, half) for half in halves)
        return code.shuffle(low, range(lanes), high)
    rows = np.frombuffer(entries, U8).reshape(2, 8, 16).swapaxes(0, 1).copy()
    rows[1:] ^= rows[:-1].copy()
    table, vector = code.in_memory(rows.tobytes()), value_type(U8, 32)
    twice = code.shuffle(index, [lane % lanes for lane in range(32)])
    left, found = builder.xor(twice, vector([0] * 16 + [-128] * 16)), vector(None)
    for row in range(8):
        choices = code.load(code.address(table, 32 * row, U8), U8, 32, 1)
        chosen = code.isa.call(code, "llvm.x86.avx2.pshuf.b", vector, choices, left)
        found = builder.xor(found, chosen)
        left = code.intrinsic("ssub.sat", left, vector([16] * 32))
    return builder.xor(*(code.shuffle(found, range(at, at + lanes)) for at in (0, 16)))


def _by_packing(code: Code, x: Register, pattern: Saturation, dtype: DType) -> Register:
    """AVX2 narrows only with saturation, which then does the clamp's work too."""
    lanes = lanes_of(x)

    def clamped(value: Register, low: int, high: int, wide: DType, narrow: DType) -> Register:
        for primitive, bound in (("max", low), ("min", high)):
            operands = [value, arithmetic.number(bound, wide)]
            value = arithmetic.apply(code, primitive, operands, wide, wide)
        return arithmetic.cast(code, value, wide, narrow)

    # Whatever int32 does not hold converts to its lowest value, which is right only for negatives.
    x = arithmetic.apply(code, "min", [x, arithmetic.number(2**15, F32)], F32, F32)
    halves = clamped(_nearest_integers(code, x), *integer_range(I16), I32, I16)
    zero = code.splat(arithmetic.number(pattern.zero, I16), lanes)
    return clamped(code.intrinsic("sadd.sat", halves, zero), pattern.low, pattern.high, I16, dtype)


def _nearest_integers(code: Code, x: Register) -> Register:
    lanes = lanes_of(x)
    if lanes == 8:
        return code.isa.call(code, "llvm.x86.avx.cvt.ps2dq.256", value_type(I32, 8), x)
    parts = (code.shuffle(x, range(at, at + lanes // 2)) for at in (0, lanes // 2))
    low, high = (_nearest_integers(code, part) for part in parts)
    return code.shuffle(low, range(lanes), high)
