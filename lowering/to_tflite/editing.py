"""Replacing ops, and what their replacements are built from."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ...dialects import nn, quant
from ...dialects.definition import recording
from ...dialects.names import describe
from ...dialects.quant.grid import Grid
from ...dialects.tensor_types import Value
from ...errors import blaming
from ...kernels.arrays import F32, I8, Array

Spelled: TypeAlias = Value | Sequence[Value] | None
"""A value for each result of an op, or None to keep it."""


def rewrite_all(function: FuncOp, spell: Callable[[nn.NN], Spelled]) -> None:
    """Offer each op to `spell`, and then the ops that it builds."""
    pending: list[Operation] = list(function.body.block.ops)[::-1]
    while pending:
        op = pending.pop()
        if not isinstance(op, nn.NN):
            continue
        with blaming(describe(op)), recording() as built:
            results = spell(op)
        if results is None:
            assert not built
            continue
        for new in built:
            new.location = op.location
        Rewriter.replace_op(op, built, results if isinstance(results, Sequence) else [results])
        pending += built[::-1]
    for op in list(function.body.block.ops)[::-1]:
        if isinstance(op, nn.NN) and not any(y.uses for y in op.results):
            Rewriter.erase_op(op)


def rounded(x: Value, grid: Grid) -> Value:
    parameters = grid.parameters()
    return quant.Dequantize(quant.Quantize(x, *parameters).out, *parameters).out


def plus(x: Value, number: ArrayLike) -> Value:
    return nn.Add(x, nn.constant_like(x, number)).out if np.any(number) else x


def times(x: Value, number: ArrayLike) -> Value:
    return x if np.all(np.equal(number, 1)) else nn.Mul(x, nn.constant_like(x, number)).out


def coded(codes: Array, scales: ArrayLike) -> Value:
    """Weights with a scale for each output channel, along the first axis."""
    return quant.Dequantize(nn.constant(codes, I8), nn.constant(scales, F32), axis=0).out
