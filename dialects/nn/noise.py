"""Random tensors, whose shape follows that of another."""

from dataclasses import KW_ONLY
from math import isfinite

import numpy as np
from xdsl.ir import OpTraits

from ...kernels.arrays import I32, I64, Array, DType, Ints, is_float
from ..definition import op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor, Value, dtype, shape
from .base import NN
from .kinds import Kind
from .shapes import ranked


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
        self.check_seed()
        return Tensor(element, shape(self.x))

    def check_seed(self) -> None:
        check(self.seed is None or isfinite(self.seed), f"bad seed {self.seed}")

    def source(self, fallback_seed: int | None) -> np.random.RandomState:
        return np.random.RandomState(fallback_seed if self.seed is None else int(self.seed) % 2**32)

    def compute(self, x: Array, *, fallback_seed: int | None = None) -> Array:
        drawn = self.draw(self.source(fallback_seed), x.shape)
        return drawn.astype(x.dtype if self.dtype is None else self.dtype)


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


@op("nn.multinomial", onnx="Multinomial")
class Multinomial(Noise):
    """`sample_size` classes for each row of `x`, which holds their logits."""

    _: KW_ONLY
    sample_size: int = 1

    def infer(self) -> Tensor:
        Kind.FLOATS.checked(dtype(self.x))
        element = I32 if self.dtype is None else self.dtype
        check(element in (I32, I64), f"cannot count classes in {element.name}")
        check(self.sample_size > 0, "sample_size must be positive")
        self.check_seed()
        return Tensor(element, (ranked(self.x, 2, "x")[0], self.sample_size))

    def compute(self, x: Array, *, fallback_seed: int | None = None) -> Array:
        logits = x.astype(np.float64)
        bounds = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        check(np.isfinite(bounds).all(), "a row has no finite probabilities")
        draws = self.source(fallback_seed).uniform(size=(len(x), self.sample_size)) * bounds[:, -1:]
        classes = [row.searchsorted(at, "right") for row, at in zip(bounds, draws, strict=True)]
        return np.array(classes, dtype(self.out)).reshape(draws.shape)
