"""Ops, and forms of ops, that TFLite Micro lacks, in those that it has."""

from functools import reduce, singledispatch
from math import prod
from typing import Any, cast

import numpy as np

from ...dialects import nn, quant
from ...dialects.quant.grid import Grid, grid_behind
from ...dialects.tensor_types import Value, dtype, extents
from ...errors import Error
from ...formats.tflite.writer.exporter import writer_of
from ...formats.tflite.writer.operands import limits_of, writable
from ...formats.tflite.writer.products import pads_same
from ...formats.tflite.writer.resizing import as_matrix, resizing_of
from ...kernels.arrays import BOOL, F32, I32, I64, integer_range, is_integer
from ...rewrites.legality import pieces
from ...rewrites.pieces import cut_out
from ..to_npu.support import constant_result, follows_from_constants, reshaped, transposed
from .editing import Spelled, coded, plus, times

_QUANTIZABLE = nn.Gelu, nn.Erf, nn.Swish, nn.LayerNorm, nn.RMSNorm
"""How these are spelled depends on the scales around them."""
_ERF = 1.1283726, 0.10282368, -0.00030149524, -0.00053807229, 6.1930398e-05, -2.3168874e-06
"""erf(x) is within 1e-6 of tanh(x * p(x²)) with these coefficients, for |x| up to 4."""
_MOST_SLICES = 16
"""A gather of so many runs is still better left to an NPU than to the CPU."""


def spell_out(op: nn.NN, *, keeping_quantizable: bool = False) -> Spelled:
    if isinstance(op, nn.Constant) or (keeping_quantizable and isinstance(op, _QUANTIZABLE)):
        return None
    return None if follows_from_constants(op.out) else _spelled(op)


@singledispatch
def _spelled(op: nn.NN) -> Spelled:
    return None if writer_of(op) else op.expand()


# Products


@_spelled.register
def _matmul(op: nn.MatMul) -> Spelled:
    a, b = extents(op.a), extents(op.b)
    if follows_from_constants(op.b) and prod(b[:-2]) == 1:
        w = reshaped(op.b, b[-2:] if len(b) > 1 else (*b, 1))
        return reshaped(nn.Gemm(reshaped(op.a, (prod(a[:-1]), a[-1])), w).out, extents(op.out))
    if min(len(a), len(b)) > 1:
        return None
    rows, columns = a if len(a) > 1 else (1, *a), b if len(b) > 1 else (*b, 1)
    return reshaped(nn.MatMul(reshaped(op.a, rows), reshaped(op.b, columns)).out, extents(op.out))


@_spelled.register
def _gemm(op: nn.Gemm) -> Spelled:
    by_column = op.c is None or (follows_from_constants(op.c) and prod(extents(op.c)[:-1]) == 1)
    is_layer = follows_from_constants(op.b)
    if is_layer and by_column and not op.transA and op.alpha == op.beta == 1:
        return None
    a = transposed(op.a, (1, 0)) if op.transA else op.a
    if is_layer:
        y = nn.Gemm(a, op.b, transB=op.transB).out
    else:
        y = nn.MatMul(a, transposed(op.b, (1, 0)) if op.transB else op.b).out
    y = times(y, op.alpha)
    return y if op.c is None or not op.beta else nn.Add(y, times(op.c, op.beta)).out


@_spelled.register
def _conv_transpose(op: nn.ConvTranspose) -> Spelled:
    if op.group == 1:
        return None
    parts = [
        pieces(x, axis, [extents(x)[axis] // op.group] * op.group)
        for x, axis in zip(op.operands, (1, 0, 0), strict=False)
    ]
    groups = (
        op.replacing(x=x, w=w, bias=b[0] if b else None, group=1).out
        for x, w, *b in zip(*parts, strict=True)
    )
    return nn.Concat(list(groups), axis=1).out


@_spelled.register
def _batch_norm(op: nn.BatchNorm) -> Spelled:
    scale, bias, mean, variance = map(constant_result, op.operands[1:])
    if scale is None or bias is None or mean is None or variance is None:
        raise Error("TFLite needs the statistics to be constant")
    x, dims, gain = op.x, extents(op.x), scale / np.sqrt(variance + op.epsilon)
    column = (-1, *[1] * (len(dims) - 2))
    if grid_behind(x) and len(dims) in (3, 4):  # Only weights can have a scale for each channel.
        x = nn.Conv(x, coded(np.ones((dims[1], 1, *column[1:])), 1), group=dims[1]).out
    return plus(times(x, gain.reshape(column)), (bias - mean * gain).reshape(column))


# Pools and Resize


@_spelled.register
def _global_pool(op: nn.GlobalAveragePool | nn.GlobalMaxPool) -> Spelled:
    cells = extents(op.x)[2:]
    is_mean = isinstance(op, nn.GlobalAveragePool)
    if len(cells) == 2 and max(cells) <= 256:
        return (nn.AveragePool if is_mean else nn.MaxPool)(op.x, kernel_shape=cells).out
    axes = nn.ints(range(2, 2 + len(cells)))
    return (nn.ReduceMean if is_mean else nn.ReduceMax)(op.x, axes, noop_with_empty_axes=True).out


@_spelled.register
def _average_pool(op: nn.AveragePool) -> Spelled:
    """TFLite's counts all the cells of a window, or with SAME all but the padding."""
    window, (_, channels, *cells), taps = op.window, extents(op.x), prod(op.kernel_shape)
    assert window is not None
    divisors = op.divisors(tuple(cells))
    is_same = not op.count_include_pad and pads_same(window, tuple(cells))
    if max(window.dilations) == 1 and (is_same or (divisors == taps).all()):
        return None
    ones = np.ones((channels, 1, *op.kernel_shape))
    w = coded(ones, 1 / taps) if grid_behind(op.x) else nn.constant_like(op.x, ones / taps)
    pads = tuple(max(pad, 0) for pad in window.pads)
    y = nn.Conv(op.x, w, group=channels, strides=op.strides, dilations=op.dilations, pads=pads)
    return times(y.out, taps / divisors)


@_spelled.register
def _resize(op: nn.Resize) -> Spelled:
    if resizing_of(op):
        return None
    if (all_taps := op.taps()) is None:
        raise Error("TFLite needs constant factors, and extrapolates no cell")
    x = op.x
    for axis, taps in enumerate(all_taps):
        if taps is not None and op.mode == "nearest":
            x = nn.Gather(x, nn.constant(taps[0][:, 0]), axis=axis).out
        elif taps is not None:
            weights = nn.constant_like(x, as_matrix(taps, extents(x)[axis]).T)
            perm = list(range(len(all_taps)))
            perm[axis], perm[-1] = perm[-1], perm[axis]
            x = transposed(nn.MatMul(transposed(x, perm), weights).out, perm)
    return x


# Movement


@_spelled.register
def _gather(op: nn.Gather) -> Spelled:
    indices, axis = constant_result(op.indices), op.axis % len(extents(op.x))
    extent = extents(op.x)[axis]
    if indices is None or not indices.size or indices.min() < -extent or indices.max() >= extent:
        return None
    flat = indices.ravel() % extent
    runs = np.split(flat, np.flatnonzero(np.diff(flat) != 1) + 1)
    if len(runs) > _MOST_SLICES:
        return None
    cuts = [cut_out(op.x, axis, int(run[0]), int(run[-1]) + 1) for run in runs]
    return reshaped(nn.Concat(cuts, axis=axis).out, extents(op.out))


@_spelled.register
def _fixed_picks(
    op: nn.GatherElements | nn.GatherND | nn.ScatterElements | nn.ScatterND,
) -> Spelled:
    """With constant indices, each is a Gather from its flattened data."""
    indices, data = constant_result(op.indices), [op.x, *op.operands[2:]]
    if indices is None or getattr(op, "reduction", "none") != "none":
        return None
    sizes = [prod(extents(x)) for x in data]
    numbers = np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))
    first, *updates = (n.reshape(extents(x)) for n, x in zip(numbers, data, strict=True))
    (picks,) = op.evaluate([first, indices, *updates])
    flat = nn.Concat([reshaped(x, (size,)) for x, size in zip(data, sizes, strict=True)], axis=0)
    return nn.Gather(flat.out, nn.constant(picks)).out


@_spelled.register
def _trilu(op: nn.Trilu) -> Spelled:
    diagonals = [constant_result(k) for k in op.operands[1:]]
    known = [k for k in diagonals if k is not None]
    if len(known) < len(diagonals):
        return None
    (kept,) = op.evaluate([np.ones(extents(op.x)[-2:], bool), *known])
    return nn.Where(nn.constant(kept), op.x, nn.constant_like(op.x, 0)).out


@_spelled.register
def _repeat(op: nn.Expand | nn.Tile) -> Spelled:
    dims = extents(op.out)
    x = reshaped(op.x, (1,) * (len(dims) - len(extents(op.x))) + extents(op.x))
    for axis, (old, new) in enumerate(zip(extents(x), dims, strict=True)):
        x = nn.Concat([x] * (new // old), axis=axis).out if new > old else x
    return x


@_spelled.register
def _pad(op: nn.Pad) -> Spelled:
    widths, x = op.widths, op.x
    if widths is None or op.mode == "constant":
        return None
    axes = list(zip(extents(x), widths, strict=True))
    if op.mode == "reflect" and all(0 <= min(width) <= max(width) < n for n, width in axes):
        return None
    for axis, (extent, (before, after)) in enumerate(axes):
        if before or after:
            kept = np.arange(max(-before, 0), extent + min(after, 0), dtype=I64)
            cells = np.pad(kept, (max(before, 0), max(after, 0)), cast(Any, op.mode))
            x = nn.Gather(x, nn.constant(cells), axis=axis).out
    return x


@_spelled.register
def _dropout(op: nn.Dropout) -> Spelled:
    return op.x if op.deterministic and len(op.results) == 1 else None


@_spelled.register
def _dequantize(op: quant.Dequantize) -> Spelled:
    """On a grid that TFLite lacks, values are rounded as floats."""
    source = op.x.owner
    if writable(Grid.stated(op)) or not isinstance(source, quant.Quantize):
        return None
    if not is_integer(source.code_type) or source.code_type.itemsize > 2:
        return None

    def zero_of(linear: quant.Linear) -> Value:
        zero = linear.zero_point
        return nn.constant(0.0) if zero is None else nn.cast(linear.spread(zero), F32)

    steps = nn.Round(nn.Div(source.x, source.spread(source.scale)).out).out
    bounds = (nn.constant(bound, F32) for bound in integer_range(source.code_type))
    codes = nn.Clip(nn.Add(steps, zero_of(source)).out, *bounds).out
    return nn.Mul(nn.Sub(codes, zero_of(op)).out, op.spread(op.scale)).out


# Elementwise ops


@_spelled.register
def _sum(op: nn.Sum | nn.Mean) -> Spelled:
    total = reduce(lambda a, b: nn.Add(a, b).out, op.inputs)
    return times(total, 1 / len(op.inputs)) if isinstance(op, nn.Mean) else total


@_spelled.register
def _div(op: nn.Div) -> Spelled:
    """There is no integer division."""
    divisor = constant_result(op.b) if grid_behind(op.a) else None
    return (
        None if divisor is None or not divisor.all() else nn.Mul(op.a, nn.constant(1 / divisor)).out
    )


@_spelled.register
def _neg(op: nn.Neg) -> Spelled:
    return times(op.x, -1) if grid_behind(op.x) or is_integer(dtype(op.x)) else None


@_spelled.register
def _pow(op: nn.Pow) -> Spelled:
    exponent = constant_result(op.b)
    if exponent is None or exponent.size > 1 or dtype(op.a) != F32:
        return None
    x, power = reshaped(op.a, extents(op.out)), float(exponent.item())
    if power == -0.5:
        return nn.Reciprocal(nn.Sqrt(x).out).out
    if not power.is_integer():  # As with Pow, a negative base gives NaN.
        return nn.Exp(times(nn.Log(x).out, power)).out
    if not 0 < abs(power) <= 16:
        return None
    y = reduce(lambda a, b: nn.Mul(a, b).out, [x] * int(abs(power)))
    return y if power > 0 else nn.Reciprocal(y).out


@_spelled.register
def _clip(op: nn.Clip) -> Spelled:
    if limits_of(op):
        return None
    x = op.x if op.min is None else nn.Max([op.x, op.min]).out
    return x if op.max is None else nn.Min([x, op.max]).out


@_spelled.register
def _hard_sigmoid(op: nn.HardSigmoid) -> Spelled:
    line = plus(times(op.x, op.alpha), op.beta)
    return nn.Clip(line, nn.constant_like(line, 0), nn.constant_like(line, 1)).out


@_spelled.register
def _elu(op: nn.Elu | nn.Selu | nn.Celu) -> Spelled:
    if isinstance(op, nn.Elu) and op.alpha == 1:
        return None
    below = nn.Min([op.x, nn.constant_like(op.x, 0)]).out
    if isinstance(op, nn.Celu):
        below = times(below, 1 / op.alpha)
    curve = times(plus(nn.Exp(below).out, -1), op.alpha)
    return times(nn.Add(nn.Relu(op.x).out, curve).out, op.gamma if isinstance(op, nn.Selu) else 1)


@_spelled.register
def _softplus(op: nn.Softplus) -> Spelled:
    rest = nn.Log(plus(nn.Exp(times(nn.Abs(op.x).out, -1)).out, 1)).out
    return nn.Add(nn.Relu(op.x).out, rest).out


@_spelled.register
def _softsign(op: nn.Softsign) -> Spelled:
    return nn.Div(op.x, plus(nn.Abs(op.x).out, 1)).out


@_spelled.register
def _erf(op: nn.Erf) -> Spelled:
    x = nn.Clip(op.x, nn.constant_like(op.x, -4), nn.constant_like(op.x, 4)).out
    squares = nn.Mul(x, x).out
    factor = plus(times(squares, _ERF[-1]), _ERF[-2])
    for coefficient in _ERF[-3::-1]:
        factor = plus(nn.Mul(factor, squares).out, coefficient)
    return nn.Tanh(nn.Mul(x, factor).out).out


@_spelled.register
def _where(op: nn.Where) -> Spelled:
    """SELECT_V2 takes neither booleans nor integers."""
    if dtype(op.out) == BOOL:
        otherwise = nn.And(nn.Not(op.condition).out, op.b).out
        return nn.Or(nn.And(op.condition, op.a).out, otherwise).out
    if dtype(op.out) not in (I32, I64):
        return None
    chosen = nn.cast(op.condition, dtype(op.out))
    return nn.Add(op.b, nn.Mul(chosen, nn.Sub(op.a, op.b).out).out).out


@_spelled.register
def _xor(op: nn.Xor) -> Spelled:
    return nn.Not(nn.Equal(op.a, op.b).out).out


@_spelled.register
def _is_nan(op: nn.IsNaN) -> Spelled:
    return nn.Not(nn.Equal(op.x, op.x).out).out
