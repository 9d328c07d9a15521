"""Where many rows share a tile of compressed weights, unpack it once and multiply as usual."""

from math import prod

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.loop import Builder, View
from ..dialects.loop.dependence import nested
from ..kernels.arrays import F32, I32
from ..kernels.extents import maximum, minimum
from ..kernels.scalar import Formula, argument

_MAX_FUSED_ROWS = 4
"""Up to here it is quicker to unpack in registers, for each row anew."""


def unpack_tiles(function: FuncOp) -> bool:
    """With an open number of rows both ways are kept, each in a loop of one trip or none."""
    products = [op for op in nested(function) if isinstance(op, loop.CompressedMatMul)]
    for op in products:
        many = minimum(maximum(prod(op.shape[:-1]) - _MAX_FUSED_ROWS, 0), 1)
        if many == 1:
            with loop.replacing(op) as builder:
                _unpack(op, builder)
        elif many != 0:
            with loop.replacing(op) as builder:
                with builder.loop(loop.For, [many]):
                    _unpack(op, builder)
                with builder.loop(loop.For, [1 - many]):
                    builder.add(op.with_operands(op.operands))
    return bool(products)


def _unpack(op: loop.CompressedMatMul, builder: Builder) -> None:
    out, a, words = map(View.of, (op.out, op.a, op.words))
    scale, zero = (view.split(0, view.shape[0], 1) for view in map(View.of, (op.scale, op.zero)))
    weights = builder.scratch(F32, (*a.shape[-3:], out.shape[-1]))
    bias = op.signed << op.bits - 1
    word = argument(0, words.dtype).astype(I32)
    origin = argument(2, zero.dtype).astype(F32) + bias
    fields = range(op.fields_per_word)
    codes = [word >> field * op.bits & (1 << op.bits) - 1 for field in fields]
    unsigned = [code ^ bias if bias else code for code in codes]
    values = [(code.astype(F32) - origin) * argument(1, F32) for code in unsigned]
    builder.map([weights.pick(2, f) for f in fields], [words, scale, zero], Formula.of(*values))
    builder.accumulate(loop.MatMul, out, [a, weights], [*map(View.of, op.extras)], op.formula)
