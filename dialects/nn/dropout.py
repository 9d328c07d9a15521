"""Dropout, which at inference drops nothing."""

from collections.abc import Sequence

import numpy as np

from ...kernels.arrays import BOOL, Array
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape
from .base import NN, constant_value
from .onnx_node import OnnxNode
from .views import Identity


@op("nn.dropout_mask", onnx="Dropout")
class DropoutMask(NN):
    """True for each element of `x`. Dropout's first output imports as `nn.identity`."""

    x: Value

    def infer(self) -> Tensor:
        return Tensor(BOOL, shape(self.x))

    def compute(self, x: Array) -> Array:
        return np.ones(x.shape, BOOL)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        x, ratio, training = [*node.inputs, None, None][:3]
        assert x is not None
        drops = node.opset < 7 and not node.attributes.get("is_test")
        drops |= training is not None and not (_is_zero(training) or _is_zero(ratio))
        check(not drops, "training mode is not supported")
        # Before opset 10, ONNX does not say what the mask holds at inference.
        masked = node.outputs > 1 and node.opset >= 10
        return [Identity(x).out, cls(x).out] if masked else [Identity(x).out]


def _is_zero(value: Value | None) -> bool:
    array = constant_value(value)
    return array is not None and not array.any()
