"""Dropout, which at inference drops nothing."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import BOOL, Array, widen
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape, type_of
from .base import NN, constant, constant_like, constant_value
from .filling import Expand
from .measures import Shape
from .onnx_node import OnnxNode
from .views import Identity


@op("nn.dropout", onnx="Dropout")
class Dropout(NN):
    """`x`, and a mask of the elements kept. Where it cannot drop any, it imports as `nn.identity`.

    In `training_mode` it zeroes a share `ratio` of them, chosen by `seed`, and scales the rest.
    """

    x: Value
    ratio: Value | None = None
    training_mode: Value | None = None
    _: KW_ONLY
    seed: int | None = None
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        return [type_of(self.x), Tensor(BOOL, shape(self.x))][: self.outputs]

    def compute(self, x: Array, ratio: Array | None, training: Array | None) -> list[Array]:
        share = 0.5 if ratio is None else float(ratio.item())
        if training is None or not training.item() or share == 0:
            return [x, np.ones(x.shape, BOOL)][: self.outputs]
        check(self.seed is not None, "training mode needs a seed")
        check(0 < share < 1, f"a ratio of {share} is outside [0, 1)")
        kept = np.random.RandomState((self.seed or 0) % 2**32).uniform(size=x.shape) >= share
        return [np.where(kept, widen(x) / (1 - share), 0).astype(x.dtype), kept][: self.outputs]

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        x, ratio, training = [*node.inputs, None, None][:3]
        assert x is not None
        check(node.opset >= 7 or node.attributes.get("is_test"), "training mode is not supported")
        if training is not None and not (_is_zero(training) or _is_zero(ratio)):
            seeded = "seed" in node.attributes
            check(seeded or constant_value(training) is None, "training mode needs a seed")
            return super().from_onnx(node)
        if node.outputs == 1:
            return [Identity(x).out]
        if node.opset >= 12:
            return [Identity(x).out, cls(x, outputs=2).results[1]]
        # These opsets do not say what the mask holds at inference. ONNX Runtime gives zeros.
        zero = constant(False, BOOL) if node.opset >= 10 else constant_like(x, 0)
        return [Identity(x).out, Expand(zero, Shape(x).out).out]


def _is_zero(value: Value | None) -> bool:
    array = constant_value(value)
    return array is not None and not array.any()
