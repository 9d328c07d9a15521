"""Kernels that pass over each row more than once: first for its statistics, then to apply them."""

from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import Array
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, exact_shape, type_of
from .kernel import Kernel


class RowKernel(Kernel):
    x: Value
    _: KW_ONLY
    axis: int

    def core_type(self) -> Tensor:
        check(0 <= self.axis < len(exact_shape(self.x)), f"axis {self.axis} is out of range")
        return type_of(self.x)


@op("npu.softmax")
class Softmax(RowKernel):
    """`exp(x - max) / sum` along `axis`."""

    def core(self, x: Array) -> Array:
        powers = np.exp(x - x.max(self.axis, keepdims=True))
        return powers / powers.sum(self.axis, keepdims=True)


@op("npu.normalize")
class Normalize(RowKernel):
    """Scale the axes from `axis` on to a mean square of 1, less their mean if `centred`."""

    _: KW_ONLY
    epsilon: float
    centred: bool

    def core(self, x: Array) -> Array:
        axes = tuple(range(self.axis, x.ndim))
        x = x - x.mean(axes, keepdims=True) if self.centred else x
        return x / np.sqrt((x * x).mean(axes, keepdims=True) + self.epsilon)
