"""Activation functions."""

from ...kernels.scalar import Scalar, clamp, maximum, minimum, select, sigmoid, tanh
from ..definition import op
from ..tensor_types import Value
from .elementwise import FloatUnary, Unary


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
