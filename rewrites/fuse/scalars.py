"""Moving a scalar factor back to where it is free, as with the scale of attention scores."""

import numpy as np

from ...dialects import nn
from ...dialects.nn import NN, Add, MatMul, Mul, Split, constant_like
from ...dialects.nn.extents import reshape
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, F64, Array
from ..examples import rand
from ..matching import Miss, known_rank, producer, require
from ..pieces import piece_of
from ..rule import Context, rule
from .affine import Affine
from .formulas import Line, scalar_step
from .linear import match_linear

_MAX_DEPTH = 8


def _scaled(
    value: Value, factor: float, context: Context, depth: int = _MAX_DEPTH
) -> dict[Value, Value]:
    """Replacements that make `value` `factor` times as large, and add no op."""
    require(depth and value.has_one_use(), "no Linear that nothing else reads is near")
    op = value.owner
    if isinstance(op, nn.Reshaping | nn.Transpose):
        replacements = _scaled(op.x, factor, context, depth - 1)
        return {value: op.replacing(x=replacements.pop(op.x)).out, **replacements}
    if isinstance(op, Split):
        whole = _scaled_columns(value, factor, context)
        return dict(zip(op.results, op.replacing(x=whole).results, strict=True))
    if (step := scalar_step(value)) and not step.offset:
        return {value: Mul(step.x, constant_like(value, _usable(step.slope * factor))).out}
    linear = match_linear(value)
    return {value: linear.fold(Affine(np.full(linear.channels.count, factor)), context)}


def _scaled_columns(value: Value, factor: float, context: Context) -> Value:
    """The Linear that `value` is a piece of, with the features of that piece scaled."""
    piece = piece_of(value)
    if piece is None or piece.axis != known_rank(value) - 1:
        raise Miss("the piece is not a stretch of features")
    linear = match_linear(piece.source)
    scale: Array = np.ones(linear.channels.count)
    scale[piece.start : piece.stop] = factor
    return linear.fold(Affine(scale), context)


def _usable(factor: float) -> float:
    require(2**-20 <= abs(factor) <= 2**20, "the factor might overflow where it is moved")
    return factor


def _movable_factor(value: Value, context: Context) -> Line:
    require(context.target.portable, "the target applies it in an epilogue")
    require(dtype(value) in (F32, F64), "narrow floats might overflow")
    if (step := scalar_step(value)) is None:
        raise Miss("the factor is not a constant scalar")
    _usable(step.slope)
    return step


def _scaled_queries(x: Value) -> NN:
    q, k = Split(Add(MatMul(x, rand(4, 12)).out, rand(12)).out, axis=-1, outputs=2).results
    return Add(Mul(reshape(q, 3, 2, 3), nn.constant(0.25)).out, reshape(k, 3, 2, 3))


@rule(_scaled_queries, (3, 4))
def fuse_scalar_factor(op: Mul | nn.Div, context: Context) -> dict[Value, Value]:
    """view(x @ W) * s -> view(x @ (W * s)), also for one piece of a Split"""
    step = _movable_factor(op.out, context)
    producer(step.x, (nn.Reshaping, nn.Transpose, Split))
    replacements = _scaled(step.x, step.slope, context)
    return {op.out: replacements.pop(step.x), **replacements}


def _scaled_operands(a: Value, b: Value) -> NN:
    return MatMul(Mul(a, nn.constant(0.5)).out, Mul(b, nn.constant(0.25)).out)


@rule(_scaled_operands, (2, 3, 4), (2, 4, 5))
def fuse_product_factor(op: MatMul | Mul | nn.Div, context: Context) -> Value:
    """(a @ b) * s or a @ (b * s) -> (a * s) @ b, where the Linear or factor behind a absorbs s"""
    if isinstance(op, MatMul):
        step = _movable_factor(producer(op.b, (Mul, nn.Div), only_use=True).out, context)
        a, b = op.a, step.x
    else:
        step = _movable_factor(op.out, context)
        a, b = producer(step.x, MatMul, only_use=True).operands
    # Only a trial: b may come from the Split that this would replace, so other rules finish.
    _scaled(a, step.slope, context)
    return MatMul(Mul(a, constant_like(a, step.slope)).out, b).out
