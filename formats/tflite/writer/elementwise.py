"""Elementwise ops."""

from collections.abc import Sequence
from math import inf

import numpy as np

from ....dialects import nn
from ....dialects.quant.grid import Grid, grid_ahead
from ....dialects.tensor_types import Value, dtype, extents
from ....errors import Error
from ....kernels.arrays import BOOL, F32, I8, I16, I32
from .constants import Constant
from .kernels import takes
from .operands import ACTIVATIONS, Operands, holds_codes, is_on, limits_of
from .subgraph import Tensor
from .views import Frame

UNARY: dict[type[nn.NN], str] = {
    nn.Abs: "ABS",
    nn.Ceil: "CEIL",
    nn.Cos: "COS",
    nn.Elu: "ELU",
    nn.Exp: "EXP",
    nn.Floor: "FLOOR",
    nn.HardSwish: "HARD_SWISH",
    nn.LeakyRelu: "LEAKY_RELU",
    nn.Log: "LOG",
    nn.Neg: "NEG",
    nn.Not: "LOGICAL_NOT",
    nn.Round: "ROUND",
    nn.Sigmoid: "LOGISTIC",
    nn.Sin: "SIN",
    nn.Sqrt: "SQRT",
    nn.Tanh: "TANH",
}
BINARY: dict[type[nn.NN], str] = {
    nn.Add: "ADD",
    nn.And: "LOGICAL_AND",
    nn.Div: "DIV",
    nn.Equal: "EQUAL",
    nn.Greater: "GREATER",
    nn.GreaterOrEqual: "GREATER_EQUAL",
    nn.Less: "LESS",
    nn.LessOrEqual: "LESS_EQUAL",
    nn.Mul: "MUL",
    nn.Or: "LOGICAL_OR",
    nn.PRelu: "PRELU",
    nn.Sub: "SUB",
}
_PROBABILITIES = {I8: Grid(2**-8, -128, I8), I16: Grid(2**-15, 0, I16)}
FIXED_GRIDS = {
    "LOGISTIC": _PROBABILITIES,
    "SOFTMAX": _PROBABILITIES,
    "LOG_SOFTMAX": {I8: Grid(2**-4, 127, I8)},
    "TANH": {I8: Grid(2**-7, 0, I8), I16: Grid(2**-15, 0, I16)},
}
"""The only grids on which these give their results."""
_FINEST_SUM = 2**-13
"""In steps of its coarser operand. TFLite Micro aborts on an integer sum not much finer."""


def tolerance(grid: Grid) -> float:
    """One code; or with 16 bits eight, since there is no wider type to compute in."""
    return grid.scale * (8 if grid.code_type.itemsize > 1 else 1)


def unary_grids(held: Operands, builtin: str, y: Value, x: Value) -> Sequence[Grid | None]:
    """`integer_grids`, but for a fixed result. That has 16 bits where 8 would lose one or more."""
    to, grid = held.integer_grids(builtin, y, [x])
    if not (to and grid and (fixed := FIXED_GRIDS.get(builtin))):
        return to, grid
    if to.scale >= fixed[to.code_type].scale / 2 or to.code_type == I16:
        return fixed[to.code_type], grid
    return (fixed[I16], grid.widened) if I16 in fixed else (None, None)


def write_unary(op: nn.Elementwise, held: Operands) -> None:
    builtin, (x,) = UNARY[type(op)], op.operands
    to, grid = unary_grids(held, builtin, op.out, x)
    inputs = [held.as_held(x, grid)]
    if isinstance(op, nn.LeakyRelu):
        y = held.graph.emit(builtin, inputs, to=to, Alpha=op.alpha)
    else:
        y = held.graph.emit(builtin, inputs, to=to)
    held.define_like(op.out, y, x)


def write_reciprocal(op: nn.Reciprocal, held: Operands) -> None:
    graph, root = held.graph, op.x.owner
    if isinstance(root, nn.Sqrt):
        to, grid = held.integer_grids("RSQRT", op.out, [root.x])
        held.define_like(op.out, graph.emit("RSQRT", [held.as_held(root.x, grid)], to=to), root.x)
    else:
        frame = _frame(held, op.out, [op.x])
        x = held.get(op.x, frame, None)
        held.define(op.out, graph.emit("DIV", [graph.constant(np.ones(1, F32)), x], x.shape), frame)


def _frame(held: Operands, result: Value, operands: Sequence[Value]) -> Frame:
    dims = extents(result)
    shapes = [(1,) * (len(dims) - len(extents(x))) + extents(x) for x in operands]
    kinds = [
        None if extent == 1 else tuple(shape[axis] == 1 for shape in shapes)
        for axis, extent in enumerate(dims)
    ]
    return held.frame(result, operands, kinds)


def _binary_grids(held: Operands, builtin: str, op: nn.Elementwise) -> Sequence[Grid | None]:
    """`integer_grids`, with as many bits as a constant needs not to move the result by a code."""
    for wide in (False, True):
        to, *found = held.integer_grids(builtin, op.out, op.operands, wide=wide)
        grids, stated = [grid for grid in found if grid], grid_ahead(op.out)
        if to is None or stated is None:
            break
        is_sum = builtin in ("ADD", "SUB")
        error = 0.0
        for x, own, other in zip(op.operands, grids, grids[::-1], strict=True):
            if known := held.constants.get(x):
                gain = 1 if is_sum else max(map(abs, other.bounds))
                error += gain * np.abs(own.rounded(known.values) - known.values).max()
        aborts = is_sum and to.scale < _FINEST_SUM * max(grid.scale for grid in grids)
        if not aborts and error <= tolerance(stated):
            return to, *grids
    return None, None, None


def write_binary(op: nn.Elementwise, held: Operands) -> None:
    builtin, frame = BINARY[type(op)], _frame(held, op.out, op.operands)
    to, *grids = _binary_grids(held, builtin, op)
    options: dict[str, int] = {"PotScaleInt16": False} if builtin in ("ADD", "SUB") else {}
    if builtin in ("ADD", "SUB", "MUL", "DIV"):
        options |= held.activation(op)
    a, b = (held.get(x, frame, grid) for x, grid in zip(op.operands, grids, strict=True))
    if builtin == "SUB" and a.dtype == I32:
        builtin, b = "ADD", held.graph.emit("MUL", [b, held.graph.ints([-1])])
    shape, element = frame.shape(extents(op.out)), BOOL if dtype(op.out) == BOOL else to
    y = held.graph.emit(builtin, [a, b], shape, element, like=a, version=1, **options)
    held.define(op.out, y, frame)


def write_extremum(op: nn.Max | nn.Min, held: Operands) -> None:
    builtin = "MAXIMUM" if isinstance(op, nn.Max) else "MINIMUM"
    frame, grid = _frame(held, op.out, op.inputs), held.common_grid(builtin, op.out, op.inputs)
    y, *others = (held.get(x, frame, grid) for x in op.inputs)
    for other in others:
        y = held.graph.emit(builtin, [y, other], np.broadcast_shapes(y.shape, other.shape))
    held.define(op.out, y, frame)


def write_where(op: nn.Where, held: Operands) -> None:
    frame = _frame(held, op.out, op.operands)
    grid = held.common_grid("SELECT_V2", op.out, [op.a, op.b])
    condition = held.get(op.condition, frame, None)
    a, b = (held.get(x, frame, grid) for x in (op.a, op.b))
    y = held.graph.emit("SELECT_V2", [condition, a, b], frame.shape(extents(op.out)), like=a)
    held.define(op.out, y, frame)


def write_clamp(op: nn.Relu | nn.Clip, held: Operands) -> None:
    if op in held.fused:
        held.views[op.out] = held.views[op.x]
        return
    if (limits := limits_of(op)) is None:
        raise Error("TFLite needs the bounds to be constant")
    frame, grid = _frame(held, op.out, [op.x]), held.grid(op.x)
    if grid and not holds_codes(op.x):
        to, _ = held.integer_grids("MAXIMUM", op.out, [op.x])
        within = np.array([limit for limit in limits if grid.bounds[0] < limit < grid.bounds[1]])
        overlap = limits[0] <= grid.bounds[1] and limits[1] >= grid.bounds[0]
        if limits == (0, inf) and to and to.code_type == grid.code_type and to != grid:
            held.define_like(
                op.out, held.graph.emit("RELU", [held.as_held(op.x, grid)], to=to), op.x
            )
            return
        grid = grid if overlap and is_on(grid, within) else to
    held.define(op.out, _clamped(held, held.get(op.x, frame, grid), op.x, *limits), frame)


def _clamped(held: Operands, x: Tensor, value: Value, low: float, high: float) -> Tensor:
    is_real = dtype(value) == F32
    if is_real and x.grid:  # The codes may saturate there anyway.
        low = -inf if low < x.grid.bounds[0] + x.grid.scale / 2 else low
        high = inf if high > x.grid.bounds[1] - x.grid.scale / 2 else high
    named = ACTIVATIONS.get((low, high)) if is_real else None
    if named and takes(named, x.dtype):
        return held.graph.emit(named, [x])
    for builtin, limit, far in (("MAXIMUM", low, -inf), ("MINIMUM", high, inf)):
        if limit != far:
            bound = held.constant(Constant(np.array([limit], dtype(value))), x.grid)
            x = held.graph.emit(builtin, [x, bound])
    return x
