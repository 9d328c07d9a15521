"""Quantized ops that TFLite Micro has no integer kernel for, in those that it has.

What lies within them has 16 bits, and bounds that follow from the formula.
"""

from math import prod, sqrt
from typing import TypeAlias

import numpy as np

from ...dialects import nn
from ...dialects.quant.grid import Grid, grid_ahead, grid_behind
from ...dialects.tensor_types import Value, extents
from ...formats.tflite.writer.resizing import resizing_of
from ...kernels.arrays import I16
from ..to_npu.support import constant_result, reshaped
from .editing import Spelled, coded, plus, rounded, times

_Kind: TypeAlias = (
    nn.Gelu | nn.Erf | nn.HardSwish | nn.LayerNorm | nn.RMSNorm | nn.AveragePool | nn.Resize
)

_GELU = 1.5957691, 0.0713548
"""Φ(x) is within 2e-4 of sigmoid(a * x + b * x³)."""
_FLOOR = 1 / 256
"""Of its range. An NPU has a table for RSQRT, which is of no use below its first segment."""
_SLACK = 1.25


def spell_in_integers(op: nn.NN) -> Spelled:
    if isinstance(op, nn.Softmax):
        return _with_shallow_mask(op)
    if isinstance(op, nn.Add):
        return _with_modest_constant(op)
    if not isinstance(op, _Kind):
        return None
    grid, to = grid_behind(op.x), grid_ahead(op.out)
    if grid is None or to is None:
        return None
    peak = max(map(abs, grid.bounds))
    is_wide = max(grid.code_type.itemsize, to.code_type.itemsize) > 1
    match op:
        case nn.Gelu():
            return nn.Mul(op.x, _wide(nn.Sigmoid(_logit(op.x, peak, 1, 1)).out, 1)).out
        case nn.Erf():
            return nn.Tanh(_logit(op.x, peak, sqrt(2), 0.5)).out
        case nn.HardSwish():
            return _hard_swish(op.x) if is_wide else None
        case nn.Resize():
            return _bilinear(op) if is_wide else None
        case nn.AveragePool():
            return None if grid.signed == to.signed else _rescaling_pool(op)
        case _:
            return _norm(op, grid)


def _wide(x: Value, bound: float) -> Value:
    """`x` in int16 codes that saturate at `bound`."""
    return rounded(x, Grid(float(np.float32(bound / 2**15)), 0, I16))


def _product(a: Value, b: Value, bound: float) -> Value:
    return _wide(nn.Mul(a, b).out, bound)


def _logit(x: Value, peak: float, stretch: float, gain: float) -> Value:
    """`gain` times the logit of Φ(stretch * x)."""
    linear, cubic = gain * _GELU[0] * stretch, gain * _GELU[1] * stretch**3
    largest = min(peak, 8) ** 2  # Beyond that, the result saturates anyway.
    squares = _product(x, x, largest)
    factor = _wide(plus(squares, linear / cubic), largest + linear / cubic)
    return _wide(times(_product(x, factor, 12 / cubic), cubic), 12)


def _hard_swish(x: Value) -> Value:
    gate = _wide(nn.Relu(plus(x, 3)).out, 6)
    return nn.Mul(x, _wide(times(gate, 1 / 6), 1)).out


def _bilinear(op: nn.Resize) -> Spelled:
    """By whole factors, it is a mean of repeated cells over the width of one old cell."""
    way, old, new = resizing_of(op), extents(op.x), extents(op.out)
    if not way or way.is_nearest or not way.half_pixel or len(old) != 4 or min(way.axes) < 2:
        return None
    (down, rows), (across, columns) = divmod(new[2], old[2]), divmod(new[3], old[3])
    if rows or columns:
        return None
    taps = np.outer(*(np.convolve(np.ones(n), np.ones(2 - n % 2)) for n in (down, across)))
    repeated = nn.Resize(op.x, sizes=nn.ints(new)).out
    framed = nn.Pad(repeated, nn.ints([0, 0, down // 2, across // 2] * 2), mode="edge").out
    w = coded(np.tile(taps, (old[1], 1, 1, 1)), 1 / taps.sum())
    return nn.Conv(framed, w, group=old[1]).out


def _rescaling_pool(op: nn.AveragePool) -> Spelled:
    """TFLite's pool keeps its input's scale, where a mean or a convolution takes a new one."""
    _, channels, *cells = extents(op.x)
    window, taps = op.window, prod(op.kernel_shape)
    if window is None or (op.divisors(tuple(cells)) != taps).any():
        return None
    if list(op.kernel_shape) == cells and not any(window.pads):
        return nn.ReduceMean(op.x, nn.ints(range(2, 2 + len(cells)))).out
    w = coded(np.ones((channels, 1, *op.kernel_shape)), 1 / taps)
    pads = tuple(max(pad, 0) for pad in window.pads)
    return nn.Conv(
        op.x, w, group=channels, strides=op.strides, dilations=op.dilations, pads=pads
    ).out


def _norm(op: nn.LayerNorm | nn.RMSNorm, grid: Grid) -> Spelled:
    """Each round divides the rows by their deviation as well as 16 bits can tell it.

    The first brings them all near 1, whatever their size. The last is then precise, and makes up
    for the errors of those before.
    """
    gain, *shift = map(constant_result, op.operands[1:])
    if len(op.results) > 1 or gain is None or any(each is None for each in shift):
        return None
    dims = extents(op.x)
    cells = prod(dims[op.axis :])
    x, (low, high) = reshaped(op.x, (1, 1, prod(dims) // cells, cells)), grid.bounds

    def mean(rows: Value, bound: float) -> Value:
        return _wide(nn.ReduceMean(rows, nn.ints([3])).out, bound)

    peak = max(-low, high)
    energy = peak**2
    if isinstance(op, nn.LayerNorm):
        x = rounded(x, grid.signed.widened)
        x = _wide(nn.Sub(x, mean(x, peak)).out, high - low)
        peak, energy = high - low, (high - low) ** 2 / 4
    epsilon: Value | None = None
    rounds = 2 if grid.code_type.itemsize == 1 and cells <= 1024 else 3
    for rounds_left in reversed(range(rounds)):
        top = (energy + (op.epsilon if epsilon is None else 0)) * (1 + 2 * _FLOOR)
        floor = top * _FLOOR if rounds_left else 0
        total = mean(_product(x, x, peak**2), top)
        if epsilon is None:
            total = _wide(plus(total, op.epsilon + floor), top)
        else:
            total = _wide(nn.Add(total, epsilon).out, top)
            total = _wide(plus(total, floor), top) if floor else total
        largest = _SLACK / sqrt(top * _FLOOR)
        factor = _wide(nn.Reciprocal(nn.Sqrt(total).out).out, largest)
        peak, energy = sqrt(cells * _SLACK), _SLACK
        x = _product(x, factor, peak)
        if rounds_left:  # Epsilon grows as the squares do.
            squared = _product(factor, factor, largest**2)
            grown = times(squared, op.epsilon) if epsilon is None else nn.Mul(squared, epsilon).out
            epsilon = _wide(grown, _SLACK)
    y = times(reshaped(x, dims), gain)
    if shift and shift[0] is not None and shift[0].any():
        y = plus(_wide(y, peak * float(np.abs(gain).max()) or 1), shift[0])
    return y


def _with_modest_constant(op: nn.Add) -> Spelled:
    """A constant need only reach as far as it takes to saturate the sum."""
    for x, addend in (op.operands, op.operands[::-1]):
        grid, to = grid_behind(x), grid_ahead(op.out)
        if grid and to and (known := constant_result(addend)) is not None:
            reach = np.float32(max(map(abs, grid.bounds)) + max(map(abs, to.bounds)))
            if (np.abs(known) > 4 * reach).any():
                return nn.Add(x, nn.constant(known.clip(-reach, reach))).out
    return None


def _with_shallow_mask(op: nn.Softmax) -> Spelled:
    """A mask of -1e9 would leave no step for the scores. One just deep enough does the same."""
    masked = op.x.owner
    if not isinstance(masked, nn.Add) or not grid_ahead(op.out):
        return None
    for scores, mask in (masked.operands, masked.operands[::-1]):
        grid, known = grid_behind(scores), constant_result(mask)
        if grid and known is not None:
            known = known.reshape((1,) * (len(extents(op.x)) - known.ndim) + known.shape)
            tops = known.max(op.axis, keepdims=True)
            depth = np.float32(grid.bounds[1] - grid.bounds[0] + 12)
            if np.isfinite(tops).all() and (known - tops < -depth).any():
                shallow = nn.constant(np.maximum(known - tops, -depth))
                return op.replacing(x=nn.Add(scores, shallow).out).out
    return None
