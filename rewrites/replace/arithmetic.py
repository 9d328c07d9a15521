"""Trading one elementwise op for another."""

import numpy as np

from ...dialects import nn
from ...dialects.tensor_types import Value, dtype, shape
from ...kernels.arrays import F32, F64, Array, widen
from ..example_targets import lacking
from ..examples import positive, rand
from ..legality import require_float, require_refused, runnable
from ..matching import Miss, known_array, producer, require
from ..rule import Context, rule

_MASKED = -1e4
"""A fill this low, or lower, is there to hide a score from a Softmax."""
_MASK_BIAS = -1e3
"""Hides any score less than 900 above the visible ones, yet leaves a 16-bit range usable."""


def _is_normal(array: Array) -> bool:
    tiny = np.finfo(array.dtype if array.dtype.kind == "f" else F32).tiny
    return bool((np.isfinite(widen(array)) & (np.abs(widen(array)) >= tiny)).all())


def _scaled_down(x: Value) -> nn.NN:
    return nn.Div(x, positive(4))


@rule(_scaled_down, (3, 4), target=lacking(nn.Div))
def replace_div_by_constant(op: nn.Div, context: Context) -> Value:
    """x / c -> x * (1 / c)"""
    require_refused(op, context)
    require_float(op.out)
    divisor = known_array(op.b, "the divisor")
    with np.errstate(all="ignore"):
        inverse = np.asarray(1 / divisor.astype(F64)).astype(divisor.dtype)
    require(_is_normal(inverse), "the inverse is not a normal number")
    return runnable(nn.Mul(op.a, nn.constant(inverse)), context).out


def _negated_difference(x: Value) -> nn.NN:
    return nn.Neg(nn.Sub(x, rand(4)).out)


@rule(_negated_difference, (3, 4), exactness="exact", target=lacking(nn.Sub, nn.Neg))
def replace_sub_with_add(op: nn.Sub | nn.Neg, context: Context) -> Value:
    """x - c -> x + (-c), and -x -> x * -1"""
    require_refused(op, context)
    require_float(op.out)
    if isinstance(op, nn.Neg):
        return runnable(nn.Mul(op.x, nn.constant_like(op.x, -1)), context).out
    negated = nn.constant_like(op.b, -known_array(op.b, "the subtrahend"))
    return runnable(nn.Add(op.a, negated), context).out


def _square(x: Value) -> nn.NN:
    return nn.Pow(x, nn.constant(2.0))


@rule(_square, (3, 4), target="npu")
def replace_pow(op: nn.Pow, context: Context) -> Value:
    """x ** 2 -> x * x, x ** 0.5 -> Sqrt(x), x ** -1 -> Reciprocal(x), and so on up to cubes"""
    require_refused(op, context)
    require_float(op.a)
    exponents = known_array(op.b, "the exponent")
    require(exponents.size == 1, "there are several exponents")
    require(exponents.ndim <= len(shape(op.a) or ()), "the exponent adds axes")
    x, exponent = op.a, float(exponents.item())
    # Not -0.5: the root of -0 keeps its sign, and its inverse would be the wrong infinity.
    require(exponent in (0.5, 2, 3, -1, -2, -3), f"the exponent {exponent} has no cheaper form")
    y = runnable(nn.Sqrt(x), context).out if exponent == 0.5 else x
    for _ in range(1, int(abs(exponent))):
        y = runnable(nn.Mul(y, x), context).out
    return y if exponent > 0 else runnable(nn.Reciprocal(y), context).out


def _inverted(value: Value) -> Value:
    """`x`, if `value` is `1 / x` and has no other user."""
    inverse = producer(value, (nn.Reciprocal, nn.Div), only_use=True)
    if isinstance(inverse, nn.Reciprocal):
        return inverse.x
    numerator = known_array(inverse.a, "the numerator")
    require(numerator.size == 1 and numerator.item() == 1, "the numerator is not 1")
    require(numerator.ndim <= len(shape(inverse.b) or ()), "the numerator adds axes")
    return inverse.b


def _times_inverse_root(x: Value, y: Value) -> nn.NN:
    return nn.Mul(nn.Reciprocal(nn.Sqrt(nn.Exp(x).out).out).out, y)


@rule(_times_inverse_root, (3, 4), (3, 4), allows_refused=True)
def replace_rsqrt(op: nn.Mul, context: Context) -> Value:
    """(1 / x) * y -> y / x, as in a product with 1 / Sqrt(v)"""
    x = _inverted(op.a)
    require_float(x)
    if not context.target.refusal(producer(op.a, nn.NN)) and not context.target.portable:
        require(shape(x) == shape(op.out), "one inverse serves many products")
    return runnable(nn.Div(op.b, x), context).out


def _masked_scores(x: Value) -> nn.NN:
    visible = nn.constant(np.tri(3, dtype=bool))
    return nn.Softmax(nn.Where(visible, x, nn.constant(-np.inf)).out)


@rule(_masked_scores, (2, 3, 3), exactness="approximate", target="npu", allows_refused=True)
def replace_mask_select(op: nn.Softmax, context: Context) -> Value:
    """Softmax(Where(m, x, -inf)) -> Softmax(x + Where(m, 0, -1000))

    No integer stands for -inf. A row that is masked entirely then attends as if it were not.
    """
    require(context.target.quantized, "the target computes in floats")
    select = producer(op.x, nn.Where, only_use=True)
    zero, low = (nn.constant(value, dtype(op.x)) for value in (0, _MASK_BIAS))
    for scores, fill, choices in (
        (select.a, select.b, (zero, low)),
        (select.b, select.a, (low, zero)),
    ):
        filler = nn.constant_value(fill)
        if filler is not None and filler.size == 1 and filler.item() <= _MASKED:
            bias = nn.Where(select.condition, *choices).out
            return op.replacing(x=nn.Add(scores, bias).out).out
    raise Miss("neither choice is a constant low enough to be a mask")
