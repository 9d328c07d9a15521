"""Normalization."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import F32, F64, Array, DType, Ints, widen
from ..definition import op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor, Value, dtype, shape, tensor, type_of
from .arithmetic import Abs, Add, Div, Mul, Reciprocal, Sub
from .base import NN, constant_like, ints
from .casts import cast
from .composite import Composite
from .elementary import Sqrt
from .extents import axes_from, known_shape, reshape, reshape_like
from .kinds import Kind
from .logic import Equal, Where
from .onnx_node import OnnxNode
from .reduction import ReduceL1, ReduceL2, ReduceMax, ReduceMean
from .shapes import check_broadcasts_to, normalize_axes, normalize_axis, same_dim


class _Moments(NamedTuple):
    mean: Value
    centered: Value
    variance: Value

    @classmethod
    def of(cls, x: Value, axes: Sequence[int]) -> "_Moments":
        mean = _mean(x, axes)
        centered = Sub(x, mean).out
        return cls(mean, centered, _mean(Mul(centered, centered).out, axes))

    def standardized(self, epsilon: float) -> Value:
        return Mul(self.centered, _inverse_deviation(self.variance, epsilon)).out


def _mean(x: Value, axes: Sequence[int]) -> Value:
    return ReduceMean(x, ints(axes)).out if axes else x


def _inverse_deviation(variance: Value, epsilon: float) -> Value:
    return Reciprocal(Sqrt(Add(variance, constant_like(variance, epsilon)).out).out).out


def _widened(x: Value, stash_type: DType = F32) -> Value:
    """`x` in the type that statistics are taken in: never narrower than it or than float32."""
    return cast(x, F64 if F64 in (dtype(x), stash_type) else F32)


def _affine(x: Value, scale: Value, bias: Value | None, result: DType) -> Value:
    y = Mul(x, cast(scale, dtype(x))).out
    return cast(y if bias is None else Add(y, cast(bias, dtype(x))).out, result)


def _per_channel(vector: Value, x: Value) -> Value:
    return reshape(vector, -1, *[1] * (len(known_shape(x)) - 2))


def _check_channels(x: Value, *vectors: Value) -> None:
    Kind.FLOATS.checked(dtype(x))
    dims = shape(x)
    for vector in map(shape, vectors):
        if dims is not None and vector is not None:
            check(len(vector) == 1, "scale, bias, mean and variance must be vectors")
            same_dim(vector[0], dims[1] if len(dims) > 1 else 1, "statistics against channels")


def _check_layer(x: Value, axis: int, *parameters: Value | None) -> None:
    Kind.FLOATS.checked(dtype(x))
    if (dims := shape(x)) is not None:
        normalize_axis(axis, len(dims))
    for parameter in parameters:
        if parameter is not None:
            check_broadcasts_to(shape(parameter), dims, "the scale or bias")


@op("nn.batch_norm", onnx="BatchNormalization")
class BatchNorm(NN):
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias` along axis 1.

    Training mode imports as this op on the statistics of the batch.
    """

    x: Value
    scale: Value
    bias: Value
    mean: Value
    variance: Value
    _: KW_ONLY
    epsilon: float = 1e-5

    def infer(self) -> Tensor:
        _check_channels(*self.operands)
        return type_of(self.x)

    def compute(self, x: Array, *statistics: Array) -> Array:
        scale, bias, mean, variance = (
            widen(s).reshape(-1, *[1] * (x.ndim - 2)) for s in statistics
        )
        y = (widen(x) - mean) * (scale / np.sqrt(variance + self.epsilon)) + bias
        return y.astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        momentum = node.attributes.pop("momentum", 0.9)
        training = node.attributes.pop("training_mode", 0) or node.outputs > 1
        spatial = node.attributes.pop("spatial", 1)
        if spatial and not training:
            return super().from_onnx(node)
        x, scale, bias, mean, variance = (value for value in node.inputs if value is not None)
        wide, epsilon = _widened(x), node.attributes.get("epsilon", 1e-5)
        if not spatial:  # The statistics have every axis but the batch.
            check(not training, "training with per-activation statistics is not supported")
            mean, variance = cast(mean, dtype(wide)), cast(variance, dtype(wide))
            y = _Moments(mean, Sub(wide, mean).out, variance).standardized(epsilon)
            return [_affine(y, scale, bias, dtype(x))]
        check(node.outputs <= 3, "the saved mean and variance are not supported")
        moments = _Moments.of(wide, [0, *range(2, len(known_shape(x)))])
        current = [reshape(moments.mean, -1), reshape(moments.variance, -1)]
        running = [
            _blend(old, new, momentum) for old, new in zip((mean, variance), current, strict=True)
        ]
        current = [cast(statistic, dtype(mean)) for statistic in current]
        y = cls(x, scale, bias, current[0], current[1], epsilon=epsilon).out
        return [y, *running][: node.outputs]


def _blend(old: Value, new: Value, momentum: float) -> Value:
    kept = Mul(cast(old, dtype(new)), constant_like(new, momentum)).out
    return _affine(new, constant_like(new, 1 - momentum), kept, dtype(old))


@op("nn.layer_norm", onnx="LayerNormalization")
class LayerNorm(Composite):
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias` over the axes from `axis` on.

    The further results are the mean and the inverse deviation, as `stash_type`.
    """

    x: Value
    scale: Value
    bias: Value | None = None
    _: KW_ONLY
    axis: int = -1
    epsilon: float = 1e-5
    stash_type: DType = F32
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        _check_layer(self.x, self.axis, self.scale, self.bias)
        check(1 <= self.outputs <= 3, f"expected 1 to 3 outputs, got {self.outputs}")
        x = shape(self.x)
        reduced = None if x is None else [*x[: self.axis], *[1] * len(x[self.axis :])]
        return [type_of(self.x), *[tensor(self.stash_type, reduced)] * (self.outputs - 1)]

    def expand(self) -> Sequence[Value]:
        moments = _Moments.of(_widened(self.x, self.stash_type), axes_from(self.x, self.axis))
        inverse = _inverse_deviation(moments.variance, self.epsilon)
        y = _affine(Mul(moments.centered, inverse).out, self.scale, self.bias, dtype(self.x))
        return [y, *(cast(s, self.stash_type) for s in (moments.mean, inverse)[: self.outputs - 1])]

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        operands = [value for value in node.inputs if value is not None]
        types = [dtype(value) for value in operands[:2]]
        if UNKNOWN in types or len(set(types)) == 1:
            return super().from_onnx(node)
        # ONNX Runtime's operator of before opset 17 takes two types, and gives that of the scale.
        wide = F64 if F64 in map(Kind.FLOATS.checked, types) else F32
        node.inputs = [cast(value, wide) for value in operands]
        y, *statistics = super().from_onnx(node)
        return [cast(y, types[1]), *statistics]


@op("nn.rms_norm", onnx="RMSNormalization")
class RMSNorm(Composite):
    """`x / sqrt(mean(x * x) + epsilon) * scale` over the axes from `axis` on."""

    x: Value
    scale: Value
    _: KW_ONLY
    axis: int = -1
    epsilon: float = 1e-5
    stash_type: DType = F32

    def infer(self) -> Tensor:
        _check_layer(self.x, self.axis, self.scale)
        return Tensor(dtype(self.scale), shape(self.x))

    def expand(self) -> Sequence[Value]:
        x = _widened(self.x, self.stash_type)
        mean_square = _mean(Mul(x, x).out, axes_from(x, self.axis))
        y = Mul(x, _inverse_deviation(mean_square, self.epsilon)).out
        return [_affine(y, self.scale, None, dtype(self.scale))]


@op("nn.instance_norm", onnx="InstanceNormalization")
class InstanceNorm(Composite):
    """Standardizes each channel of each sample, then applies that channel's `scale` and `bias`."""

    x: Value
    scale: Value
    bias: Value
    _: KW_ONLY
    epsilon: float = 1e-5

    def infer(self) -> Tensor:
        _check_channels(*self.operands)
        return type_of(self.x)

    def expand(self) -> Sequence[Value]:
        x = _widened(self.x)
        y = _Moments.of(x, range(2, len(known_shape(x)))).standardized(self.epsilon)
        return [_affine(y, _per_channel(self.scale, x), _per_channel(self.bias, x), dtype(self.x))]


@op("nn.group_norm", onnx="GroupNormalization")
class GroupNorm(Composite):
    """Standardizes each group of channels, then applies each channel's `scale` and `bias`."""

    x: Value
    scale: Value
    bias: Value
    _: KW_ONLY
    num_groups: int
    epsilon: float = 1e-5
    stash_type: DType = F32

    def infer(self) -> Tensor:
        _check_channels(*self.operands)
        _check_groups(self.x, self.num_groups)
        return type_of(self.x)

    def expand(self) -> Sequence[Value]:
        x = _widened(self.x, self.stash_type)
        groups = _Moments.of(reshape(x, 0, self.num_groups, -1), [-1])
        y = reshape_like(groups.standardized(self.epsilon), x)
        return [_affine(y, _per_channel(self.scale, x), _per_channel(self.bias, x), dtype(self.x))]

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset >= 21:
            return super().from_onnx(node)
        # Scale and bias are per group, so each group is an instance.
        x, scale, bias = (value for value in node.inputs if value is not None)
        count = node.attributes.pop("num_groups", 0)
        _check_groups(x, count)
        groups = InstanceNorm(reshape(x, 0, count, -1), scale, bias, **node.attributes)
        return [reshape_like(groups.out, x)]


def _check_groups(x: Value, groups: int) -> None:
    check(groups > 0, "num_groups must be positive")
    if (dims := shape(x)) is not None:
        check(len(dims) >= 2, "expected a batch axis and a channel axis")
        whole = not isinstance(dims[1], int) or dims[1] % groups == 0
        check(whole, f"{dims[1]} channels do not form {groups} groups")


@op("nn.lp_norm", onnx="LpNormalization")
class LpNorm(Composite):
    """`x` over its L1 or L2 norm along `axis`; zeros stay zeros."""

    x: Value
    _: KW_ONLY
    axis: int = -1
    p: int = 2

    def infer(self) -> Tensor:
        _check_layer(self.x, self.axis)
        check(self.p in (1, 2), f"p must be 1 or 2, not {self.p}")
        return type_of(self.x)

    def expand(self) -> Sequence[Value]:
        x, axes = _widened(self.x), ints([self.axis])
        x = _divided(x, ReduceMax(Abs(x).out, axes).out)  # So that the norm cannot overflow.
        norm = (ReduceL1 if self.p == 1 else ReduceL2)(x, axes).out
        return [cast(_divided(x, norm), dtype(self.x))]


def _divided(x: Value, norm: Value) -> Value:
    vanishes = Equal(norm, constant_like(norm, 0)).out
    return Div(x, Where(vanishes, constant_like(norm, 1), norm).out).out


@op("nn.mean_variance_norm", onnx="MeanVarianceNormalization")
class MeanVarianceNorm(Composite):
    """`(x - mean) / (sqrt(variance) + epsilon)` over `axes`."""

    x: Value
    _: KW_ONLY
    axes: Ints = (0, 2, 3)
    epsilon: float = 1e-9

    def infer(self) -> Tensor:
        Kind.FLOATS.checked(dtype(self.x))
        if (x := shape(self.x)) is not None:
            normalize_axes(self.axes, len(x))
        return type_of(self.x)

    def expand(self) -> Sequence[Value]:
        x = _widened(self.x)
        moments = _Moments.of(x, self.axes or range(len(known_shape(x))))
        deviation = Add(Sqrt(moments.variance).out, constant_like(x, self.epsilon)).out
        return [cast(Div(moments.centered, deviation).out, dtype(self.x))]


@op("nn.lrn", onnx="LRN")
class LRN(NN):
    """`x / (bias + alpha * mean(x * x)) ** beta`, the mean over `size` neighbouring channels."""

    x: Value
    _: KW_ONLY
    size: int
    alpha: float = 1e-4
    beta: float = 0.75
    bias: float = 1.0

    def infer(self) -> Tensor:
        _check_layer(self.x, 1)
        check(self.size > 0, "size must be positive")
        return type_of(self.x)

    def compute(self, x: Array) -> Array:
        squares = np.square(widen(x))
        total = np.zeros_like(squares)
        for channel in range(x.shape[1]):
            first, last = max(channel - (self.size - 1) // 2, 0), channel + self.size // 2
            total[:, channel] = squares[:, first : last + 1].sum(axis=1)
        y = widen(x) / (self.bias + self.alpha / self.size * total) ** self.beta
        return y.astype(x.dtype, copy=False)
