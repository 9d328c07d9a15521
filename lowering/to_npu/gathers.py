"""Everything that reads at computed positions becomes `npu.gather`."""

from functools import reduce
from typing import Any

import numpy as np

from ...dialects import nn, npu
from ...dialects.loop import static
from ...dialects.tensor_types import Value, dtype, exact_shape, extents, static_shape
from ...kernels.arrays import I64, Array, is_float
from ...rewrites.matching import Miss, require
from ...rewrites.rule import Context, rule
from ...targets.routes import gather_route, require_kernel_operands
from .open_resize import resized
from .support import supported


def _gathered(x: Value, indices: Array, axis: int) -> Value:
    return nn.Gather(x, nn.constant(indices, I64), axis=axis).out


def _two_rows(x: Value) -> Value:
    return _gathered(x, np.array([2, -3]), 1)


@rule(_two_rows, (2, 3, 4), exactness="exact", stage="lowering")
def replace_gather_route(op: nn.Gather, context: Context) -> Value:
    """Gather -> npu.gather"""
    supported(require_kernel_operands, op)
    axis, known = op.axis % len(exact_shape(op.x)), nn.constant_value(op.indices)
    if known is not None:
        extent = exact_shape(op.x)[axis]
        fits = not isinstance(extent, int) or (known.min() >= -extent and known.max() < extent)
        require(fits, "an index is out of range")
        require(known.ndim > 0, "one slice is only a view")
    route = gather_route(op, context.target)
    fields = npu.Epilogue(dtype(op.x)).finish()
    return npu.Gather(op.x, op.indices, axis=axis, route=route, **fields).out


def _linear_resize(x: Value) -> nn.NN:
    return nn.Resize(x, None, nn.constant([1, 1, 2, 1.5]), mode="linear")


@rule(_linear_resize, (1, 2, 3, 4), stage="lowering")
def replace_resize_with_gather(op: nn.Resize) -> Value:
    """Resize -> for each axis, a weighted sum of gathers"""
    if static_shape(op.x) is None or static_shape(op.out) is None:
        supported(require_kernel_operands, nn.Identity(op.x))
        return resized(op)
    taps = op.taps()
    if taps is None:
        raise Miss("its taps are not known")
    supported(require_kernel_operands, nn.Identity(op.x))
    require(0 not in extents(op.out), "the result is empty")
    y = op.x
    for axis, tap in reversed(list(enumerate(taps))):  # Inner axes first, while the data is least.
        if tap is None:
            continue
        indices, weights = tap
        if indices.shape[1] == 1 and (weights == 1).all():
            y = _gathered(y, indices[:, 0], axis)
            continue
        require(is_float(dtype(y)) and dtype(y).itemsize >= 4, "its sums need a wider type")
        require(indices.shape[1] <= 8, "it has too many taps")
        column = (-1, *[1] * (len(taps) - axis - 1))
        terms = [
            nn.Mul(_gathered(y, where, axis), nn.constant_like(y, weight.reshape(column))).out
            for where, weight in zip(indices.T, weights.T, strict=True)
        ]
        y = reduce(lambda a, b: nn.Add(a, b).out, terms)
    return y


def _reflection(x: Value) -> nn.NN:
    return nn.Pad(x, nn.ints([0, 2, 1, 1]), mode="reflect")


@rule(_reflection, (3, 4), exactness="exact", stage="lowering")
def replace_pad_with_gather(op: nn.Pad) -> Value:
    """Pad by reflecting, repeating or wrapping -> a gather on each padded axis"""
    require(op.mode != "constant", "it pads with a constant")
    supported(require_kernel_operands, op)
    widths, mode, y = op.widths, op.mode, op.x
    if widths is None or min(map(min, widths), default=0) < 0:
        raise Miss("its pads are unknown or negative")
    sizes = exact_shape(op.x)
    padded = {axis: sizes[axis] for axis, width in enumerate(widths) if any(width)}
    if (known := static(padded.values())) is None:
        raise Miss("it pads an open axis")
    goes_around = any(max(widths[axis]) >= n for axis, n in zip(padded, known, strict=True))
    require(goes_around or static(sizes) is not None, "copies serve its open extents")
    pad: Any = np.pad  # ONNX's modes are NumPy's.
    for axis, extent in zip(padded, known, strict=True):
        y = _gathered(y, pad(np.arange(extent), widths[axis], mode), axis)
    return y
