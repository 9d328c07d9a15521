"""Activation functions."""

from collections.abc import Sequence
from math import inf, pi, sqrt

import numpy as np

from ...kernels.arrays import F64, is_float, number_info
from ...kernels.scalar import (
    Scalar,
    apply,
    clamp,
    elu,
    erf,
    maximum,
    minimum,
    select,
    sigmoid,
    softplus,
    tanh,
)
from ..definition import op
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, shape, type_of
from .arithmetic import Add, Mul
from .base import constant_like, constant_value
from .elementary import Erf
from .elementwise import FloatUnary, Unary
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling, Wire
from .shapes import check_broadcasts_to


@op("nn.relu", onnx="Relu")
class Relu(Unary):
    """`max(x, 0)`"""

    def formula(self, x: Scalar) -> Scalar:
        return maximum(x, 0)


@op("nn.clip", onnx="Clip")
class Clip(Unary):
    """`x`, raised to `min` and then lowered to `max`."""

    min: Value | None = None
    max: Value | None = None

    def formula(self, x: Scalar, low: Scalar | None, high: Scalar | None) -> Scalar:
        x = x if low is None else maximum(x, low)
        return x if high is None else minimum(x, high)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        x, low, high = [*node.inputs, None, None][:3]
        if x is not None and is_float(dtype(x)):
            # In ONNX, a bound that is left out is the last finite number, so it stops an infinity.
            largest = float(number_info(dtype(x)).max)
            low = constant_like(x, -largest) if low is None else low
            high = constant_like(x, largest) if high is None else high
            node.inputs = [x, low, high]
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        element = dtype(self.x)
        # ONNX Runtime has no kernel for float64 at opset 11.
        node = Spelling.of(self, "Clip", since=12 if element == F64 else 11)
        if is_float(element):
            node.inputs[1:] = self._written_bound(self.min, -1), self._written_bound(self.max, 1)
        return [node]

    def _written_bound(self, bound: Value | None, sign: int) -> Wire | None:
        element = dtype(self.x)
        if bound is None:
            return TensorData.of(np.array(sign * inf, element))
        known = constant_value(bound)
        is_default = known is not None and (known == sign * number_info(element).max).all()
        return None if is_default else bound


@op("nn.leaky_relu", onnx="LeakyRelu")
class LeakyRelu(FloatUnary):
    """`x`, times `alpha` where it is negative."""

    alpha: float = 0.01

    def formula(self, x: Scalar) -> Scalar:
        return select(x < 0, x * self.alpha, x)


@op("nn.sigmoid", onnx="Sigmoid")
class Sigmoid(FloatUnary):
    """`1 / (1 + exp(-x))`"""

    def formula(self, x: Scalar) -> Scalar:
        return sigmoid(x)


@op("nn.tanh", onnx="Tanh")
class Tanh(FloatUnary):
    """The hyperbolic tangent."""

    def formula(self, x: Scalar) -> Scalar:
        return tanh(x)


@op("nn.hard_sigmoid", onnx="HardSigmoid")
class HardSigmoid(FloatUnary):
    """`clip(alpha * x + beta, 0, 1)`"""

    alpha: float = 0.2
    beta: float = 0.5

    def formula(self, x: Scalar) -> Scalar:
        return clamp(x * self.alpha + self.beta, 0, 1)


@op("nn.hard_swish", onnx="HardSwish")
class HardSwish(FloatUnary):
    """`x * clip(x / 6 + 0.5, 0, 1)`"""

    def formula(self, x: Scalar) -> Scalar:
        return x * clamp(x * (1 / 6) + 0.5, 0, 1)

    def expand(self) -> Sequence[Value] | None:
        return Mul(self.x, HardSigmoid(self.x, alpha=1 / 6).out).results


@op("nn.prelu", onnx="PRelu")
class PRelu(Unary):
    """`x`, times `slope` where it is negative."""

    slope: Value

    def infer(self) -> Tensor:
        check_broadcasts_to(shape(self.slope), shape(self.x), "the slope")
        return type_of(self.x).refined(super().infer())

    def formula(self, x: Scalar, slope: Scalar) -> Scalar:
        return select(x < 0, x * slope, x)


@op("nn.thresholded_relu", onnx="ThresholdedRelu")
class ThresholdedRelu(FloatUnary):
    """`x` where it exceeds `alpha`, and 0 elsewhere."""

    alpha: float = 1.0

    def formula(self, x: Scalar) -> Scalar:
        return select(x > self.alpha, x, 0)


@op("nn.shrink", onnx="Shrink")
class Shrink(Unary):
    """0 within `±lambd`, and elsewhere `x` moved towards zero by `bias`."""

    bias: float = 0.0
    lambd: float = 0.5

    def formula(self, x: Scalar) -> Scalar:
        x = x if is_float(x.dtype) else x.astype(F64)
        return select(x < -self.lambd, x + self.bias, select(x > self.lambd, x - self.bias, 0))


@op("nn.elu", onnx="Elu")
class Elu(FloatUnary):
    """`x`, or `alpha * (exp(x) - 1)` where it is negative."""

    alpha: float = 1.0

    def formula(self, x: Scalar) -> Scalar:
        return elu(x, self.alpha)


@op("nn.selu", onnx="Selu")
class Selu(FloatUnary):
    """`gamma * elu(x, alpha)`"""

    alpha: float = 1.6732632
    gamma: float = 1.050701

    def formula(self, x: Scalar) -> Scalar:
        return elu(x, self.alpha) * self.gamma


@op("nn.celu", onnx="Celu")
class Celu(FloatUnary):
    """`max(x, 0) + min(alpha * (exp(x / alpha) - 1), 0)`"""

    alpha: float = 1.0

    def formula(self, x: Scalar) -> Scalar:
        return maximum(x, 0) + minimum(apply("expm1", x / self.alpha) * self.alpha, 0)


@op("nn.gelu", onnx="Gelu")
class Gelu(FloatUnary):
    """`x * Φ(x)`, with the normal distribution Φ exact or approximated by `tanh`."""

    approximate: str = "none"

    def infer(self) -> Tensor:
        check(self.approximate in ("none", "tanh"), f"bad approximation {self.approximate!r}")
        return super().infer()

    def formula(self, x: Scalar) -> Scalar:
        if self.approximate == "tanh":
            return 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)))
        return 0.5 * x * (1 + erf(x * sqrt(0.5)))

    def expand(self) -> Sequence[Value] | None:
        x = self.x
        if self.approximate == "tanh":
            cubic = Add(x, _times(Mul(Mul(x, x).out, x).out, 0.044715)).out
            gate = Tanh(_times(cubic, sqrt(2 / pi))).out
        else:
            gate = Erf(_times(x, sqrt(0.5))).out
        return Mul(_times(x, 0.5), Add(gate, constant_like(x, 1)).out).results


@op("nn.swish", onnx="Swish")
class Swish(FloatUnary):
    """`x * sigmoid(alpha * x)`"""

    alpha: float = 1.0

    def formula(self, x: Scalar) -> Scalar:
        return x * sigmoid(x if self.alpha == 1 else x * self.alpha)

    def expand(self) -> Sequence[Value] | None:
        gate = self.x if self.alpha == 1 else _times(self.x, self.alpha)
        return Mul(self.x, Sigmoid(gate).out).results


@op("nn.softplus", onnx="Softplus")
class Softplus(FloatUnary):
    """`log(1 + exp(x))`"""

    def formula(self, x: Scalar) -> Scalar:
        return softplus(x)


@op("nn.mish", onnx="Mish")
class Mish(FloatUnary):
    """`x * tanh(softplus(x))`"""

    def formula(self, x: Scalar) -> Scalar:
        return x * tanh(softplus(x))

    def expand(self) -> Sequence[Value] | None:
        return Mul(self.x, Tanh(Softplus(self.x).out).out).results


@op("nn.softsign", onnx="Softsign")
class Softsign(FloatUnary):
    """`x / (1 + |x|)`"""

    def formula(self, x: Scalar) -> Scalar:
        return x / (1 + abs(x))


def _times(x: Value, factor: float) -> Value:
    return Mul(x, constant_like(x, factor)).out
