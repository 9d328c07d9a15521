"""Instructions that multiply the two or four integers packed in each 32-bit lane, and add them."""

from ...kernels.arrays import I8, I16, I32, DType
from .code import Code, lanes_of, value_type
from .llvm import Register, ir

_X86_FEATURES = {4: "sse2", 8: "avx2", 16: "avx512bw"}
_PMADDUBSW = {8: "avx2.pmadd.ub.sw", 16: "avx512.pmaddubs.w.512"}
_PMADDWD = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}


def add_dot_product(code: Code, total: Register, *factors: Register, element: DType) -> Register:
    """`total` plus, in each lane, the dot product of the `element`s in the two factors' lanes."""
    cpu, builder, lanes, run = code.cpu, code.builder, lanes_of(total), 4 // element.itemsize
    a, b = (builder.bitcast(x, ir.VectorType(value_type(element), lanes * run)) for x in factors)
    if element == I8 and lanes == 4 and "dotprod" in cpu.features:
        return code.call("llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, a, b)
    if element == I16 and _X86_FEATURES.get(lanes) in cpu.features:
        if cpu.has_vnni:
            return code.call(f"llvm.x86.avx512.vpdpwssd.{32 * lanes}", total.type, total, a, b)
        pairs = code.call(f"llvm.x86.{_PMADDWD[lanes]}", total.type, a, b)
        return _opaque(code, builder.add(total, pairs), in_order=False)
    products = builder.mul(*(builder.sext(x, value_type(I32, lanes * run)) for x in (a, b)))
    for first in range(run):
        picked = range(first, lanes * run, run)
        term = code.shuffle(products, picked) if lanes > 1 else code.lane(products, first)
        total = builder.add(total, term)
    return total


class ByteProducts:
    """Sums of products of int8 with codes of at most 4 bits, four to each 32-bit lane.

    Such codes are too small for the 8-bit multiply of x86 to saturate, so it is exact here.
    """

    TERMS = 8
    """How many may be added before `widened`: 16 bits hold that many times 2 * 15 * 128."""

    def __init__(self, code: Code, lanes: int) -> None:
        self._code, self._lanes = code, lanes
        has_vectors = _X86_FEATURES.get(lanes) in code.cpu.features
        self._has_vnni = has_vectors and code.cpu.has_vnni
        self._in_halves = has_vectors and lanes > 4 and not self._has_vnni
        self._type = value_type(I16, 2 * lanes) if self._in_halves else value_type(I32, lanes)

    def zero(self) -> Register:
        return self._type(None)

    def add(self, total: Register, codes: Register, activations: Register) -> Register:
        code, lanes = self._code, self._lanes
        if not (self._has_vnni or self._in_halves):
            return add_dot_product(code, total, codes, activations, element=I8)
        factors = [code.builder.bitcast(x, value_type(I8, 4 * lanes)) for x in (codes, activations)]
        if self._has_vnni:
            return code.call(f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", self._type, total, *factors)
        pairs = code.call(f"llvm.x86.{_PMADDUBSW[lanes]}", self._type, *factors)
        return _opaque(code, code.builder.add(total, pairs), in_order=True)

    def widened(self, total: Register) -> Register:
        """The sum as int32."""
        if not self._in_halves:
            return total
        ones, result = self._type([1] * 2 * self._lanes), value_type(I32, self._lanes)
        return self._code.call(f"llvm.x86.{_PMADDWD[self._lanes]}", result, total, ones)


def _opaque(code: Code, total: Register, *, in_order: bool) -> Register:
    """An empty statement that LLVM cannot see through. It would regroup the sums, and spill.

    `in_order` also keeps it from finishing one sum before the next.
    """
    signature = ir.FunctionType(total.type, [total.type])
    return code.builder.asm(signature, "", "=v,0", [total], in_order)
