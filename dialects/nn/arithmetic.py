"""Elementwise arithmetic."""

from ...kernels.scalar import Scalar
from ..definition import op
from .elementwise import Binary


@op("nn.add", onnx="Add")
class Add(Binary):
    """`a + b`"""

    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a + b


@op("nn.sub", onnx="Sub")
class Sub(Binary):
    """`a - b`"""

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a - b


@op("nn.mul", onnx="Mul")
class Mul(Binary):
    """`a * b`"""

    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a * b


@op("nn.div", onnx="Div")
class Div(Binary):
    """`a / b`; integers divide towards zero."""

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a / b
