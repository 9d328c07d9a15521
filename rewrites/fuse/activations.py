"""Recovering activation functions from their formulas."""

from math import pi, sqrt
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.polynomial import polynomial

from ...dialects import nn
from ...dialects.nn import NN, Add, Div, Mul, Sub, constant
from ...dialects.tensor_types import Value
from ...kernels.arrays import Array
from ..matching import Miss, producer, require
from ..rule import Context, rule
from .formulas import (
    Line,
    about,
    line_of,
    product_of,
    require_op,
    scalar,
    scalar_step,
    scaled_further,
    times,
)

_Gate = TypeVar("_Gate", bound=NN, covariant=True)

_TANH_GELU = (0, sqrt(2 / pi), 0, sqrt(2 / pi) * 0.044715)
"""The coefficients of the polynomial inside the tanh, from the constant term up."""


class _Gated(NamedTuple, Generic[_Gate]):
    """`x * (gate + offset) * coefficient`"""

    x: Value
    gate: _Gate
    offset: float
    coefficient: float


def _gated(op: Mul | Div, *kinds: type[_Gate]) -> _Gated[_Gate]:
    coefficient, factors = product_of(op.out)
    if len(factors) == 2:
        for x, other in factors, factors[::-1]:
            source, slope, offset = line_of(other)
            if isinstance(source.owner, kinds) and slope:
                gate = producer(source, kinds, only_use=True)
                return _Gated(x, gate, offset / slope, coefficient * slope)
    raise Miss(f"this is no product with {' or '.join(kind.name for kind in kinds)}")


def _scaled(activation: NN, factor: float, root: NN) -> Value:
    """`activation`, times whatever other rules have merged into the formula's own constants."""
    complete = about(factor, 1, root.out) or not scaled_further(root.out)
    require(complete, "the formula continues in the next op")
    return times(activation.out, factor)


def _polynomial(value: Value, x: Value, depth: int = 8) -> Array:
    """The coefficients of `value` as a polynomial in `x`, from the constant term up."""
    if value is x:
        return np.array([0.0, 1.0])
    op = value.owner
    if depth and (step := scalar_step(value)):
        return polynomial.polyadd(_polynomial(step.x, x, depth - 1) * step.slope, [step.offset])
    if depth and isinstance(op, Add | Mul):
        combine = polynomial.polyadd if isinstance(op, Add) else polynomial.polymul
        return combine(_polynomial(op.a, x, depth - 1), _polynomial(op.b, x, depth - 1))
    if depth and isinstance(op, nn.Pow) and (power := scalar(op.b, op.a)) in (2, 3):
        return polynomial.polypow(_polynomial(op.a, x, depth - 1), int(power))
    raise Miss("the gate does not depend on the gated value alone")


def _erf_gelu(x: Value) -> NN:
    gate = Add(nn.Erf(Div(x, constant(sqrt(2))).out).out, constant(1.0)).out
    return Mul(Mul(x, gate).out, constant(0.5))


@rule(_erf_gelu, (3, 4))
def fuse_gelu(op: Mul | Div, context: Context) -> Value:
    """x * (1 + erf(x / √2)) / 2 -> Gelu(x), and likewise its approximation by tanh"""
    x, gate, offset, coefficient = _gated(op, nn.Erf, nn.Tanh)
    require(about(offset, 1, x), f"{gate.name} is not raised by 1")
    exact = isinstance(gate, nn.Erf)
    found, wanted = _polynomial(gate.x, x), (0, sqrt(0.5)) if exact else _TANH_GELU
    require(
        len(found) == len(wanted)
        and all(about(a, b, x) for a, b in zip(found, wanted, strict=True)),
        f"the constants inside {gate.name} are not those of Gelu",
    )
    require_op(context, nn.Gelu, x)
    return _scaled(nn.Gelu(x, approximate="none" if exact else "tanh"), 2 * coefficient, op)


def _quick_gelu(x: Value) -> NN:
    return Mul(x, nn.Sigmoid(Mul(x, constant(1.702)).out).out)


@rule(_quick_gelu, (3, 4))
def fuse_swish(op: Mul, context: Context) -> Value:
    """x * Sigmoid(b * x) -> Swish(x, b)"""
    x, gate, offset, coefficient = _gated(op, nn.Sigmoid)
    inner = line_of(gate.x)
    require(inner.x is x, "the gate is computed from another value")
    require(not offset and not inner.offset, "the gate is shifted")
    require_op(context, nn.Swish, x)
    return times(nn.Swish(x, alpha=inner.slope).out, coefficient)


def _relu6_gate(x: Value) -> NN:
    gate = nn.Clip(Add(x, constant(3.0)).out, constant(0.0), constant(6.0))
    return Div(gate.out, constant(6.0))


@rule(_relu6_gate, (3, 4))
def fuse_hardsigmoid(op: Mul | Div | nn.Clip, context: Context) -> Value:
    """[y *] Clip(x + 3, 0, 6) / 6 -> [y *] HardSigmoid(x)"""
    coefficient, factors = product_of(op.out)
    factors.sort(key=lambda factor: not isinstance(factor.owner, nn.Clip))
    clip = producer(factors[0], nn.Clip, only_use=not isinstance(op, nn.Clip))
    low, high = scalar(clip.min, clip.x), scalar(clip.max, clip.x) or 0
    require(low == 0 and high > 0, "the bounds are not 0 and a positive constant")
    x, slope, offset = line_of(clip.x)
    require(about(offset / high, 0.5, x), "the ramp is not centred on 0")
    require(high == 1 or op is not clip, "the ramp does not end at 1")
    require_op(context, nn.HardSigmoid, x)
    gate = nn.HardSigmoid(x, alpha=slope / high, beta=0.5)
    return _scaled(Mul(factors[1], gate.out) if factors[1:] else gate, coefficient * high, op)


def _hard_gated(x: Value) -> NN:
    return Mul(x, nn.HardSigmoid(x, alpha=1 / 6).out)


@rule(_hard_gated, (3, 4))
def fuse_hardswish(op: Mul, context: Context) -> Value:
    """x * HardSigmoid(x, alpha=1/6) -> HardSwish(x)"""
    gate = producer(op.b, nn.HardSigmoid, only_use=True)
    require(gate.x is op.a, "the gate is computed from another value")
    standard = about(gate.alpha, 1 / 6, op.a) and about(gate.beta, 0.5, op.a)
    require(standard, "alpha and beta are not 1/6 and 1/2")
    require_op(context, nn.HardSwish, op.a)
    return nn.HardSwish(op.a).out


def _softplus_operand(value: Value) -> Value:
    softplus = producer(value, (nn.Softplus, nn.Log, nn.Log1p), only_use=True)
    if isinstance(softplus, nn.Softplus):
        return softplus.x
    power, slope, offset = line_of(softplus.x)
    one = 1 if isinstance(softplus, nn.Log) else 0
    require((slope, offset) == (1, one), "the logarithm is not that of 1 + exp(x)")
    return producer(power, nn.Exp, only_use=True).x


def _mish(x: Value) -> NN:
    return Mul(x, nn.Tanh(nn.Softplus(x).out).out)


@rule(_mish, (3, 4))
def fuse_mish(op: Mul, context: Context) -> Value:
    """x * Tanh(Softplus(x)) -> Mish(x)"""
    x = _softplus_operand(producer(op.b, nn.Tanh, only_use=True).x)
    require(x is op.a, "the gate is computed from another value")
    require_op(context, nn.Mish, x)
    return nn.Mish(x).out


def _slope_on(x: Value, value: Value) -> float:
    source, slope, offset = line_of(value)
    require(source is x and not offset, "the other branch is no multiple of the same value")
    return slope


def _leak_of_max(op: nn.Max) -> Line:
    require(len(op.inputs) == 2, "there are not two operands")
    x, scaled = op.inputs
    if line_of(x).x is scaled:
        x, scaled = scaled, x
    slope = _slope_on(x, scaled)
    require(slope <= 1, "with a slope above 1, the positive side is the scaled one")
    return Line(x, slope)


def _leak_of_where(op: nn.Where) -> Line:
    test = producer(op.condition, (nn.Greater, nn.GreaterOrEqual, nn.Less, nn.LessOrEqual))
    require(scalar(test.b, test.a) == 0, "the condition is no comparison with 0")
    above = isinstance(test, nn.Greater | nn.GreaterOrEqual)
    x, scaled = (op.a, op.b) if above else (op.b, op.a)
    require(x is test.a, "the positive side is not the compared value")
    return Line(x, _slope_on(x, scaled))


def _leak_of_relus(op: Add | Sub) -> Line:
    x = producer(op.a, nn.Relu, only_use=True).x
    negative, slope, offset = line_of(op.b)
    mirror = _slope_on(x, producer(negative, nn.Relu, only_use=True).x)
    require(mirror < 0 and not offset, "the second term is not the negative side")
    return Line(x, mirror * (-slope if isinstance(op, Sub) else slope))


def _leaky_max(x: Value) -> NN:
    return nn.Max([x, Mul(x, constant(0.1)).out])


@rule(_leaky_max, (3, 4))
def fuse_leaky_relu(op: nn.Max | nn.Where | Add | Sub, context: Context) -> Value:
    """Max(x, a * x), Where(x > 0, x, a * x) or Relu(x) - a * Relu(-x) -> LeakyRelu(x, a)"""
    if isinstance(op, nn.Max):
        leak = _leak_of_max(op)
    else:
        leak = _leak_of_where(op) if isinstance(op, nn.Where) else _leak_of_relus(op)
    require_op(context, nn.LeakyRelu, leak.x)
    return nn.LeakyRelu(leak.x, alpha=leak.slope).out
