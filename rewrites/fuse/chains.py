"""Merging runs of elementwise ops of one kind."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ...dialects.bounds import clamp_of
from ...dialects.nn import (
    NN,
    Add,
    Cast,
    Clip,
    Div,
    Max,
    Min,
    Mul,
    Relu,
    Sub,
    constant,
    constant_like,
    constant_value,
)
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F16, F32, F64, Array, DType, common_shape, is_float, is_integer
from ..examples import rand
from ..facts import feeds, is_decompressed
from ..legality import runnable
from ..matching import Miss, producer, require
from ..rule import Context, rule

LARGEST_SHIFT = 1e3
"""Beyond this, a shift is a mask, a rounding trick or a large offset, and its place matters."""
_GUARD_RATIO = 1e-4
"""A shift this much smaller than another is an epsilon, which adding the two would blur."""


def _widened_and_narrowed(x: Value) -> NN:
    return Cast(Cast(x, F64).out, F16)


@rule(_widened_and_narrowed, (3, 4), exactness="exact")
def fuse_cast_chain(op: Cast) -> Value:
    """Cast(Cast(x, a), b) -> Cast(x, b), where type a holds every value of x"""
    x = producer(op.x, Cast).x
    source, middle = dtype(x), dtype(op.x)
    require(_holds(middle, source), f"{middle.name} does not hold every {source.name}")
    # Integers wrap where floats overflow.
    through_float = is_integer(source) and is_float(middle) and is_integer(op.to)
    require(not through_float or _holds(op.to, source), "the result may overflow differently")
    return x if source == op.to and op.to.isbuiltin == 1 else op.replacing(x=x).out


def _holds(wide: DType, narrow: DType) -> bool:
    if is_integer(narrow) and is_float(wide) and narrow.itemsize >= wide.itemsize:
        return False  # NumPy calls int64 to float64 safe.
    return wide.isbuiltin == 1 and wide.kind != "V" and np.can_cast(narrow, wide, "safe")


def _relu_then_min(x: Value) -> NN:
    return Min([Relu(x).out, constant(0.5)])


@rule(_relu_then_min, (3, 4), exactness="exact")
def fuse_clamp_chain(op: Relu | Clip | Min | Max, context: Context) -> Value:
    """Two of Relu, Clip, Min and Max with constant bounds -> Clip"""
    outer = clamp_of(op)
    inner = outer and clamp_of(outer[0].owner)
    if outer is None or inner is None:
        raise Miss("it is not a clamp of a clamp")
    require(outer[0].has_one_use(), "the first clamp has other users")
    (x, *bounds), (_, low, high) = inner, outer
    # Disjoint ranges collapse to the nearer bound of the second.
    bounds = [constant_like(x, min(max(bound, low), high)) for bound in bounds]
    return runnable(Clip(x, *bounds), context).out


@dataclass(frozen=True)
class AffineStep:
    """An op that scales or shifts `x` by the constant `amount`, which is in float64."""

    x: Value
    amount: Array
    scales: bool


def step_of(value: Value) -> AffineStep | None:
    """How `value` comes from an Add, a Sub, a Mul or a Div of wide floats by a constant."""
    op = value.owner
    if not isinstance(op, Add | Sub | Mul | Div) or dtype(value) not in (F32, F64):
        return None
    for x, other in [(op.a, op.b), (op.b, op.a)][: 1 + op.commutative]:
        if (array := constant_value(other)) is not None:
            amount = array.astype(F64)
            with np.errstate(all="ignore"):
                amount = -amount if isinstance(op, Sub) else amount
                amount = 1 / amount if isinstance(op, Div) else amount
            return AffineStep(x, np.asarray(amount), scales=isinstance(op, Mul | Div))
    return None


def is_normal(array: Array) -> bool:
    """Whether float32 holds every element without overflow or underflow."""
    sizes = np.abs(array)
    return bool(((sizes == 0) | ((sizes > 1e-30) & (sizes < 1e30))).all())


def _two_affine_maps(x: Value) -> NN:
    return Sub(Mul(rand(4), Add(Div(x, constant(3.0)).out, rand(4)).out).out, rand())


@rule(_two_affine_maps, (3, 4))
def fuse_affine_chain(op: Add | Sub | Mul | Div) -> Value:
    """(x * a + b) * c + d -> x * (a * c) + (b * c + d)"""
    steps: list[AffineStep] = []
    x = op.out
    while len(steps) == len({step.scales for step in steps}):  # Until a kind of step repeats.
        if (step := step_of(x)) is None:
            raise Miss("no two scales or two shifts by constants follow each other")
        require(x is op.out or x.has_one_use(), "an inner result has other users")
        steps, x = [step, *steps], step.x
    require(not is_decompressed(x), "the chain dequantizes")
    require(not feeds(op.out, Clip) or steps[-1].scales, "the shift may open a hard sigmoid")
    sizes = [step.amount.size for step in steps]
    merged_size = prod(common_shape(*(step.amount.shape for step in steps)))
    require(0 < merged_size <= max(sizes), "the merged constant would be larger")
    require(all(is_normal(step.amount) for step in steps), "a constant is extreme")
    scale, shifts = np.ones(()), list[Array]()
    for step in steps:
        if step.scales:
            scale, shifts = scale * step.amount, [shift * step.amount for shift in shifts]
        else:
            shifts.append(step.amount)
    require(all(map(is_normal, [scale, *shifts])), "the merged constants would be extreme")
    if any(step.scales for step in steps):
        x = Mul(x, constant_like(x, scale)).out
    if not shifts:
        return x
    peaks = [float(np.abs(shift).max()) for shift in shifts]
    require(max(peaks) <= LARGEST_SHIFT, "a shift is too large to move")
    require(min(peaks) >= _GUARD_RATIO * max(peaks), "a shift would swallow an epsilon")
    return Add(x, constant_like(x, sum(shifts))).out
