"""Scales for the tensors that a model leaves unrounded between integer ops.

An NPU applies a HardSwish or an Add to a convolution's accumulator, so a model quantized for it
has no scale there. TFLite needs one. It covers the values that can occur, as far as they still make
a difference to the next Quantize.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import nn, quant
from ...dialects.definition import recording
from ...dialects.quant.grid import Grid, grid_ahead, grid_behind, picked_from
from ...dialects.tensor_types import Value, dtype
from ...formats.tflite.writer.elementwise import FIXED_GRIDS, UNARY, tolerance
from ...kernels.arrays import F32, I8, I16, Array
from ..to_npu.support import constant_result, follows_from_constants
from .editing import rounded

_FAR = 1e9
"""Stands for no bound."""
_POINTS = np.concatenate(
    [-np.geomspace(_FAR, 1 / _FAR, 8192), [0], np.geomspace(1 / _FAR, _FAR, 8192)]
)
_COARSEST = 4
"""In steps of the result. Rounding to such a step moves that by at most two codes."""
_LOGIT_STEP = 1 / 32

_PRODUCTS = nn.Conv, nn.ConvTranspose, nn.Gemm, nn.MatMul
_ELEMENTWISE = (
    *(nn.Add, nn.Sub, nn.Mul, nn.Max, nn.Min, nn.Abs, nn.Relu, nn.Clip, nn.LeakyRelu, nn.PRelu),
    *(nn.Elu, nn.Sigmoid, nn.Tanh, nn.HardSwish, nn.Swish, nn.Gelu, nn.Erf),
)
_OTHERS = nn.AveragePool, nn.ReduceMean, nn.Resize, nn.Softmax


class _Range(NamedTuple):
    low: float = -_FAR
    high: float = _FAR


class _Need(NamedTuple):
    """Beyond `low` and `high`, or by less than `step`, a change of a value is lost on its users."""

    low: float
    high: float
    step: float


def add_scales(function: FuncOp) -> None:
    ops = [op for op in function.body.block.ops if isinstance(op, nn.NN)]
    if not any(isinstance(op, quant.Quantize) for op in ops):
        return
    real = [(op, y) for op in ops for y in op.results if dtype(y) == F32]
    real = [(op, y) for op, y in real if not follows_from_constants(y)]
    ranges: dict[Value, _Range] = dict.fromkeys(function.args, _Range())
    for op, y in real:
        ranges[y] = _range_of(op, y, ranges)
    needs: dict[Value, _Need | None] = {}
    for _, y in reversed(real):
        needs[y] = _need_of(y, ranges, needs)
    for op, y in real:
        if (need := needs[y]) and (grid := _grid_for(op, ranges[y], need)):
            uses = list(y.uses)
            with recording() as built:
                on_grid = rounded(y, grid)
            for new in built:
                new.location = op.location
            Rewriter.insert_op(built, InsertPoint.after(op))
            for use in uses:
                use.operation.operands[use.index] = on_grid


def _range_of(op: nn.NN, y: Value, ranges: Mapping[Value, _Range]) -> _Range:
    if grid := Grid.stated(op):
        return _Range(*grid.bounds)
    if isinstance(op, nn.Softmax):
        return _Range(0, 1)
    if isinstance(op, _ELEMENTWISE) and not grid_ahead(y):
        x = next(x for x in op.operands if x in ranges)
        _, results = _sampled(op, x, ranges)
        return _Range(float(results.min()), float(results.max()))
    sources = (
        [op.operands[0]] if isinstance(op, nn.AveragePool | nn.ReduceMean) else picked_from(op)
    )
    known = np.concatenate([[0.0], *(_extremes(x, ranges) for x in sources)])
    return _Range(float(known.min()), float(known.max())) if sources else _Range()


def _extremes(value: Value, ranges: Mapping[Value, _Range]) -> Array:
    """Its least and greatest values, and those nearest to zero."""
    known = None if value in ranges else constant_result(value)
    if known is None:
        low, high = ranges.get(value, _Range())
        return np.clip([low, high, -1e-6, 1e-6], low, high)
    values = np.unique(known).clip(-_FAR, _FAR)
    below, above = values[values < 0][-1:], values[values > 0][:1]
    return np.resize(np.concatenate([values[:1], values[-1:], below, above]), 4)


def _sampled(op: nn.NN, x: Value, ranges: Mapping[Value, _Range]) -> tuple[Array, Array]:
    """Rising values of `x`, and a row of results for each, with the other operands at extremes."""
    points = np.unique(_POINTS.clip(*ranges[x]).astype(F32))
    operands = [points[:, None] if each is x else _extremes(each, ranges) for each in op.operands]
    if isinstance(op, nn.Clip):
        operands[1:] = [bound[0] for bound in operands[1:]]
    (results,) = op.evaluate([np.asarray(operand, F32) for operand in operands])
    return points, np.nan_to_num(results).clip(-_FAR, _FAR)


def _need_of(
    x: Value, ranges: Mapping[Value, _Range], needs: Mapping[Value, _Need | None]
) -> _Need | None:
    """None if it is on a grid already, or if a user computes in floats."""
    if isinstance(x.owner, quant.Dequantize):
        return None
    found = [need for use in x.uses for need in _needs_of_user(use.operation, x, ranges, needs)]
    known = [need for need in found if need]
    if not known or len(known) < len(found):
        return None
    lows, highs, steps = zip(*known, strict=True)
    return _Need(min(lows), max(highs), min(steps))


def _needs_of_user(
    op: Operation, x: Value, ranges: Mapping[Value, _Range], needs: Mapping[Value, _Need | None]
) -> list[_Need | None]:
    if grid := Grid.stated(op):
        return [_Need(*grid.bounds, tolerance(grid))]
    if x in picked_from(op) and not isinstance(op, nn.Relu):
        return [needs.get(y) for y in op.results if y.uses]
    if not isinstance(op, (*_ELEMENTWISE, nn.Softmax)) or not (after := needs.get(op.out)):
        return [None]
    if isinstance(op, nn.Softmax):
        return [_Need(-_FAR, _FAR, _LOGIT_STEP)]
    points, results = _sampled(op, x, ranges)
    results = results.clip(after.low, after.high)
    first, last = (np.abs(results - results[end]).max(1) > after.step / 2 for end in (0, -1))
    if not first.any() or not last.any():
        return [None]
    start, stop = max(first.argmax() - 1, 0), len(points) - max(last[::-1].argmax() - 1, 0)
    low, high = sorted([float(points[start]), float(points[stop - 1])])
    even = np.linspace(low, high, 257)
    curves: list[Array] = [np.interp(even, points, column) for column in results.T]
    slope = np.abs(np.diff(curves)).max()
    return [_Need(low, high, after.step * (even[1] - even[0]) / slope) if slope else None]


def _grid_for(op: nn.NN, possible: _Range, need: _Need) -> Grid | None:
    """None if `op` needs none, cannot compute in integers, or would lose too much."""
    if (
        not isinstance(op, (*_PRODUCTS, *_ELEMENTWISE, *_OTHERS))
        or grid_ahead(op.out)
        or grid_behind(op.out)
    ):
        return None
    varying = [x for x in op.operands if not follows_from_constants(x)]
    grids = [grid for x in varying if (grid := grid_behind(x))]
    has_weights = isinstance(op, _PRODUCTS) and op.operands[1] not in varying
    if len(grids) < len(varying) or (has_weights and nn.constant_value(op.operands[1]) is not None):
        return None
    low, high = np.clip([need.low, need.high], *possible).tolist()
    is_wide = any(grid.code_type.itemsize > 1 for grid in grids)
    fixed = FIXED_GRIDS.get("SOFTMAX" if isinstance(op, nn.Softmax) else UNARY.get(type(op), ""))
    for element in [I16] if is_wide else [I8, I16]:
        grid = fixed[element] if fixed else Grid.covering(low, high, element)
        if grid.scale <= _COARSEST * need.step:
            return grid
    return None
