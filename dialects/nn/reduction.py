"""Reductions over a set of axes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import prod
from typing import ClassVar

import numpy as np

from ...kernels.arrays import F64, I64, Array, Ints, arithmetic_type, is_float, widen
from ...kernels.reduce import COMBINERS, identity
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, rank, shape, static_shape, tensor
from .arithmetic import Abs, Add, Mul, Sub
from .base import NN, as_ints, constant_like
from .casts import cast
from .composite import Composite
from .elementary import Exp, Log, Sqrt
from .kinds import Kind
from .logic import IsInf, Where
from .partial_values import known_ints
from .shapes import normalize_axis


class Reduction(NN):
    """Combines `x` along `axes`. No axes means all, or none if `noop_with_empty_axes`."""

    combiner: ClassVar[str]
    accepts: ClassVar[Kind] = Kind.NUMBERS

    x: Value
    axes: Value | None = None
    _: KW_ONLY
    keepdims: bool = True
    noop_with_empty_axes: bool = False

    @property
    def reduced_axes(self) -> Ints | None:
        """The axes, ascending and from zero, if they and the rank are known."""
        absent = self.axes is None or static_shape(self.axes) == (0,)
        stated, axes = () if absent else known_ints(self.axes), rank(self.x)
        return None if stated is None or axes is None else self.resolve(stated, axes)

    def resolve(self, stated: Ints, rank: int) -> Ints:
        if not stated and not self.noop_with_empty_axes:
            return tuple(range(rank))
        return tuple(sorted({normalize_axis(axis, rank) for axis in stated}))

    def infer(self) -> Tensor:
        element, x, axes = self.accepts.checked(dtype(self.x)), shape(self.x), self.reduced_axes
        if self.axes is not None:
            Kind.INTEGERS.checked(dtype(self.axes))
        if x is None:
            everything = self.axes is None and not self.noop_with_empty_axes
            return tensor(element, () if everything and not self.keepdims else None)
        if axes is None:
            return tensor(element, [1 if d == 1 else None for d in x] if self.keepdims else None)
        if self.keepdims:
            return tensor(element, [1 if i in axes else dim for i, dim in enumerate(x)])
        return tensor(element, [dim for i, dim in enumerate(x) if i not in axes])

    def compute(self, x: Array, axes: Array | None, /) -> Array | Sequence[Array]:
        over = self.resolve(() if axes is None else as_ints(axes), x.ndim)
        return self.reduce(widen(x), over).astype(x.dtype, copy=False)

    def reduce(self, x: Array, axes: Ints) -> Array:
        initial = identity(self.combiner, x.dtype)
        combine = COMBINERS[self.combiner].reduce
        return np.asarray(combine(x, axes, x.dtype, keepdims=self.keepdims, initial=initial))


@op("nn.reduce_sum", onnx="ReduceSum")
class ReduceSum(Reduction):
    """The sum."""

    combiner = "add"


@op("nn.reduce_prod", onnx="ReduceProd")
class ReduceProd(Reduction):
    """The product."""

    combiner = "mul"


@op("nn.reduce_max", onnx="ReduceMax")
class ReduceMax(Reduction):
    """The largest element; NaN if any is."""

    combiner = "max"
    accepts = Kind.NUMBERS | Kind.BOOLEANS


@op("nn.reduce_min", onnx="ReduceMin")
class ReduceMin(Reduction):
    """The smallest element; NaN if any is."""

    combiner = "min"
    accepts = Kind.NUMBERS | Kind.BOOLEANS


@op("nn.reduce_mean", onnx="ReduceMean")
class ReduceMean(Reduction):
    """The mean; that of integers is rounded towards zero."""

    combiner = "add"

    def reduce(self, x: Array, axes: Ints) -> Array:
        total = super().reduce(x if is_float(x.dtype) else x.astype(F64), axes)
        return np.asarray(total / prod(x.shape[axis] for axis in axes))


class CompositeReduction(Composite, Reduction):  # pyright: ignore[reportIncompatibleMethodOverride]
    """A sum with elementwise work before or after it."""

    combiner = "add"
    needs_floats: ClassVar[bool] = True

    def spelled_out(self, x: Value) -> Value:
        raise NotImplementedError

    def expand(self) -> Sequence[Value]:
        element = dtype(self.x)
        wide = F64 if self.needs_floats and not is_float(element) else arithmetic_type(element)
        return [cast(self.spelled_out(cast(self.x, wide)), element)]

    def over_axes(self, kind: type[Reduction], x: Value, *, keepdims: bool = False) -> Value:
        keepdims, noop = keepdims or self.keepdims, self.noop_with_empty_axes
        return kind(x, self.axes, keepdims=keepdims, noop_with_empty_axes=noop).out


@op("nn.reduce_l1", onnx="ReduceL1")
class ReduceL1(CompositeReduction):
    """`sum(|x|)`"""

    needs_floats = False

    def spelled_out(self, x: Value) -> Value:
        return self.over_axes(ReduceSum, Abs(x).out)


@op("nn.reduce_sum_square", onnx="ReduceSumSquare")
class ReduceSumSquare(CompositeReduction):
    """`sum(x * x)`"""

    needs_floats = False

    def spelled_out(self, x: Value) -> Value:
        return self.over_axes(ReduceSum, Mul(x, x).out)


@op("nn.reduce_l2", onnx="ReduceL2")
class ReduceL2(CompositeReduction):
    """`sqrt(sum(x * x))`"""

    def spelled_out(self, x: Value) -> Value:
        return Sqrt(self.over_axes(ReduceSum, Mul(x, x).out)).out


@op("nn.reduce_log_sum", onnx="ReduceLogSum")
class ReduceLogSum(CompositeReduction):
    """`log(sum(x))`"""

    def spelled_out(self, x: Value) -> Value:
        return Log(self.over_axes(ReduceSum, x)).out


@op("nn.reduce_log_sum_exp", onnx="ReduceLogSumExp")
class ReduceLogSumExp(CompositeReduction):
    """`log(sum(exp(x)))`, without overflow."""

    def spelled_out(self, x: Value) -> Value:
        peak = self.over_axes(ReduceMax, x, keepdims=True)
        shift = Where(IsInf(peak).out, constant_like(x, 0), peak).out
        total = self.over_axes(ReduceSum, Exp(Sub(x, shift).out).out)
        # Summing the one shift of each row only drops the axes that are not kept.
        return Add(Log(total).out, shift if self.keepdims else self.over_axes(ReduceSum, shift)).out


class ArgReduction(NN):
    """The position of an extreme along `axis`: the first one, unless `select_last_index`."""

    x: Value
    _: KW_ONLY
    axis: int = 0
    keepdims: bool = True
    select_last_index: bool = False

    def first_extreme(self, x: Array) -> Array:
        raise NotImplementedError

    def infer(self) -> Tensor:
        if (x := shape(self.x)) is None:
            return tensor(I64, None)
        axis = normalize_axis(self.axis, len(x))
        check(x[axis] != 0, f"axis {self.axis} is empty")
        return tensor(I64, [*x[:axis], *[1] * self.keepdims, *x[axis + 1 :]])

    def compute(self, x: Array) -> Array:
        if self.select_last_index:
            return x.shape[self.axis] - 1 - self.first_extreme(np.flip(widen(x), self.axis))
        return self.first_extreme(widen(x))


@op("nn.arg_max", onnx="ArgMax")
class ArgMax(ArgReduction):
    """The position of the largest element."""

    def first_extreme(self, x: Array) -> Array:
        return np.asarray(x.argmax(self.axis, keepdims=self.keepdims), I64)


@op("nn.arg_min", onnx="ArgMin")
class ArgMin(ArgReduction):
    """The position of the smallest element."""

    def first_extreme(self, x: Array) -> Array:
        return np.asarray(x.argmin(self.axis, keepdims=self.keepdims), I64)
