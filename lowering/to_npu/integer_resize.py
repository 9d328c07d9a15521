"""For targets that have no floats: interpolation with integer weights."""

from functools import reduce

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, F64, I8, I32, I64
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded
from .fixed_point import CODE_TYPES, fixed, parameters, require_integer_only
from .support import supported

_ONE_TAP = 2**11


def _enlarged(x: Value) -> Value:
    y = nn.Resize(rounded(x), None, nn.constant([1, 1, 2, 1.5]), mode="linear").out
    return quant.Quantize(y, nn.constant(0.05), nn.constant(0, I8)).out


@rule(_enlarged, (1, 2, 3, 4), exactness="approximate", stage="lowering", target="npu")
def quant_integer_resize(op: nn.Resize, context: Context) -> Value:
    """Resize(DQ(x)), linear or cubic -> DQ(for each axis, a weighted sum of gathers in int32)"""
    require_integer_only(context)
    source = producer(op.x, quant.Dequantize)
    require(op.mode != "nearest", "it only picks cells")
    require(dtype(source.x) in CODE_TYPES, "the codes are not 8- or 16-bit")
    supported(require_integer_kernel, op, context.target)
    (step, zero), all_taps = parameters(source), op.taps() or []
    resized = [(axis, taps) for axis, taps in enumerate(all_taps) if taps is not None]
    require(len(resized) in (1, 2), "it does not interpolate along one or two known axes")
    y, largest = source.x, 256 ** dtype(source.x).itemsize - 1
    for axis, (indices, weights) in reversed(resized):
        require(indices.shape[1] <= 8, "it has too many taps")
        if largest * _ONE_TAP >= 2**31:  # The first axis has left 16-bit codes no room.
            y = fixed(y, 1 / _ONE_TAP, I32, context)
            largest /= _ONE_TAP
            step *= _ONE_TAP
        # Rounding the running sums keeps their total, and so a flat image flat.
        shares = np.diff(np.rint(weights.astype(F64).cumsum(axis=1) * _ONE_TAP), axis=1, prepend=0)
        largest, step = largest * np.abs(shares).sum(axis=1).max(), step / _ONE_TAP
        require(largest < 2**31, "the sum might overflow int32")
        column, terms = (-1, *[1] * (len(all_taps) - axis - 1)), list[Value]()
        for where, share in zip(indices.T, shares.T, strict=True):
            cells = nn.Gather(y, nn.constant(where, I64), axis=axis).out
            cells = fixed(cells, 1, I32, context, (zero, 0)) if y is source.x else cells
            terms.append(nn.Mul(cells, nn.constant(share.reshape(column), I32)).out)
        y = reduce(lambda a, b: nn.Add(a, b).out, terms)
    return quant.Dequantize(y, nn.constant(step, F32)).out
