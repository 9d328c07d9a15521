"""Where many rows share a tile of compressed weights, unpack it once and multiply as usual."""

from math import prod

from xdsl.dialects.func import FuncOp
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import loop
from ..dialects.definition import recording
from ..dialects.loop import View
from ..kernels.arrays import F32, I32
from ..kernels.scalar import Formula, argument
from .tiling import erase_with_operands
from .to_loop.emitter import scratch

MAX_FUSED_ROWS = 4
"""Up to here it is quicker to unpack in registers, for each row anew."""


def unpack_tiles(function: FuncOp) -> None:
    for op in list(function.walk()):
        if (
            isinstance(op, loop.CompressedMatMul)
            and prod(op.layouts[0].shape[:-1]) > MAX_FUSED_ROWS
        ):
            with recording() as replacement:
                _unpack(op)
            Rewriter.insert_op(replacement, InsertPoint.before(op))
            erase_with_operands([op])


def _unpack(op: loop.CompressedMatMul) -> None:
    out, a, words, *rest = map(View.of, op.operands)
    scale, zero = (view.split(0, view.shape[0], 1) for view in rest[:2])
    weights, bias = scratch(F32, (*a.shape[-3:], out.shape[-1])), op.signed << op.bits - 1
    word, origin = argument(0, words.dtype).astype(I32), argument(2, zero.dtype).astype(F32) + bias
    fields = range(a.shape[-1])
    codes = [word >> field * op.bits & (1 << op.bits) - 1 for field in fields]
    unsigned = [code ^ bias if bias else code for code in codes]
    values = [(code.astype(F32) - origin) * argument(1, F32) for code in unsigned]
    loop.Map.of([weights.pick(2, f) for f in fields], [words, scale, zero], Formula.of(*values))
    loop.MatMul.of(out, [a, weights], rest[2:], op.formula)
