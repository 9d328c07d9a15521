"""Normalization."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import Array, widen
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape, type_of
from .base import NN
from .onnx_node import OnnxNode
from .shapes import normalize_axis, same_dim


@op("nn.batch_norm", onnx="BatchNormalization")
class BatchNorm(NN):
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias` along axis 1, for inference."""

    x: Value
    scale: Value
    bias: Value
    mean: Value
    variance: Value
    _: KW_ONLY
    epsilon: float = 1e-5

    def infer(self) -> Tensor:
        x = shape(self.x)
        for statistic in map(shape, self.operands[1:]):
            if x is not None and statistic is not None:
                check(len(statistic) == 1, "scale, bias, mean and variance must be vectors")
                same_dim(statistic[0], x[1] if len(x) > 1 else 1, "statistics against channels")
        return type_of(self.x)

    def compute(self, x: Array, *statistics: Array) -> Array:
        scale, bias, mean, variance = (
            widen(s).reshape(-1, *[1] * (x.ndim - 2)) for s in statistics
        )
        y = (widen(x) - mean) * (scale / np.sqrt(variance + self.epsilon)) + bias
        return y.astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        node.attributes.pop("momentum", None)
        training = node.attributes.pop("training_mode", 0) or node.outputs > 1
        check(not training, "training mode is not supported")
        check(node.attributes.pop("spatial", 1), "per-activation statistics are not supported")
        return super().from_onnx(node)


@op("nn.softmax", onnx="Softmax")
class Softmax(NN):
    """`exp(x) / sum(exp(x))` along `axis`."""

    x: Value
    axis: int = -1

    def infer(self) -> Tensor:
        if (x := shape(self.x)) is not None:
            normalize_axis(self.axis, len(x))
        return type_of(self.x)

    def compute(self, x: Array) -> Array:
        wide = widen(x)
        powers = np.exp(wide - wide.max(self.axis, keepdims=True, initial=-np.inf))
        return (powers / powers.sum(self.axis, keepdims=True)).astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset < 13:  # It flattened everything from `axis` on.
            axis, x = node.attributes.setdefault("axis", 1), node.inputs[0]
            last = len(shape(x) or ()) - 1 if x is not None else -1
            check(axis in (-1, last), "before opset 13, only the last axis is supported")
        return super().from_onnx(node)
