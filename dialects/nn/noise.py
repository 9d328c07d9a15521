"""Random tensors in the shape of another."""

from dataclasses import KW_ONLY
from math import isfinite

import numpy as np
from xdsl.ir import OpTraits

from ...kernels.arrays import Array, DType, Ints, is_float
from ..definition import op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor, Value, dtype, shape
from .base import NN


class Noise(NN):
    """Each run draws anew, unless there is a `seed`."""

    traits = OpTraits(tuple)  # Not pure: two equal ones are not one.
    foldable = False
    deterministic = False

    x: Value
    _: KW_ONLY
    dtype: DType | None = None
    seed: float | None = None

    def draw(self, source: np.random.RandomState, size: Ints) -> Array:
        raise NotImplementedError

    def infer(self) -> Tensor:
        element = dtype(self.x) if self.dtype is None else self.dtype
        check(element == UNKNOWN or is_float(element), f"cannot draw {element.name} numbers")
        check(self.seed is None or isfinite(self.seed), f"bad seed {self.seed}")
        return Tensor(element, shape(self.x))

    def compute(self, x: Array, *, fallback_seed: int | None = None) -> Array:
        seed = fallback_seed if self.seed is None else int(self.seed) % 2**32
        source = np.random.RandomState(seed)
        return self.draw(source, x.shape).astype(x.dtype if self.dtype is None else self.dtype)


@op("nn.random_normal_like", onnx="RandomNormalLike")
class RandomNormalLike(Noise):
    """Normal numbers around `mean`, whose standard deviation is `scale`."""

    _: KW_ONLY
    mean: float = 0.0
    scale: float = 1.0

    def draw(self, source: np.random.RandomState, size: Ints) -> Array:
        return source.standard_normal(size) * self.scale + self.mean


@op("nn.random_uniform_like", onnx="RandomUniformLike")
class RandomUniformLike(Noise):
    """Uniform numbers between `low` and `high`."""

    _: KW_ONLY
    low: float = 0.0
    high: float = 1.0

    def draw(self, source: np.random.RandomState, size: Ints) -> Array:
        return source.uniform(self.low, self.high, size)
