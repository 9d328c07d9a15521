"""Instructions that multiply the two or four integers packed in each 32-bit lane, and add them."""

from ...kernels.arrays import I8, I16, I32, DType
from .code import Code, lanes_of, value_type
from .llvm import Register, ir

_PMADDWD = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}


def add_dot_product(code: Code, total: Register, *factors: Register, element: DType) -> Register:
    """`total` plus, in each lane, the dot product of the `element`s in the two factors' lanes."""
    cpu, builder, lanes, run = code.cpu, code.builder, lanes_of(total), 4 // element.itemsize
    a, b = (builder.bitcast(x, ir.VectorType(value_type(element), lanes * run)) for x in factors)
    if element == I8 and lanes == 4 and "dotprod" in cpu.features:
        return code.call("llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, a, b)
    needs = {4: "sse2", 8: "avx2", 16: "avx512bw"}.get(lanes)
    if element == I16 and needs in cpu.features:
        if cpu.has_vnni:
            return code.call(f"llvm.x86.avx512.vpdpwssd.{32 * lanes}", total.type, total, a, b)
        total = builder.add(total, code.call(f"llvm.x86.{_PMADDWD[lanes]}", total.type, a, b))
        # An empty statement that LLVM cannot see through. It would regroup the sums, and spill.
        return builder.asm(ir.FunctionType(total.type, [total.type]), "", "=v,0", [total], False)
    products = builder.mul(*(builder.sext(x, value_type(I32, lanes * run)) for x in (a, b)))
    for first in range(run):
        picked = range(first, lanes * run, run)
        term = code.shuffle(products, picked) if lanes > 1 else code.lane(products, first)
        total = builder.add(total, term)
    return total
