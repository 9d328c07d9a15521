"""Elementary functions, each of which is one scalar primitive."""

from typing import ClassVar

from ...kernels.scalar import Scalar, apply
from ..definition import op
from .elementwise import FloatUnary


class Elementary(FloatUnary):
    primitive: ClassVar[str]

    def formula(self, x: Scalar) -> Scalar:
        return apply(self.primitive, x)


@op("nn.sqrt", onnx="Sqrt")
class Sqrt(Elementary):
    """The square root."""

    primitive = "sqrt"


@op("nn.exp", onnx="Exp")
class Exp(Elementary):
    """`e ** x`"""

    primitive = "exp"


@op("nn.expm1", onnx="Expm1")
class Expm1(Elementary):
    """`exp(x) - 1`, accurate near zero."""

    primitive = "expm1"


@op("nn.log", onnx="Log")
class Log(Elementary):
    """The natural logarithm."""

    primitive = "log"


@op("nn.log1p", onnx="Log1p")
class Log1p(Elementary):
    """`log(1 + x)`, accurate near zero."""

    primitive = "log1p"


@op("nn.erf", onnx="Erf")
class Erf(Elementary):
    """The error function."""

    primitive = "erf"


@op("nn.sin", onnx="Sin")
class Sin(Elementary):
    """The sine."""

    primitive = "sin"


@op("nn.cos", onnx="Cos")
class Cos(Elementary):
    """The cosine."""

    primitive = "cos"


@op("nn.tan", onnx="Tan")
class Tan(Elementary):
    """The tangent."""

    primitive = "tan"


@op("nn.asin", onnx="Asin")
class Asin(Elementary):
    """The inverse sine."""

    primitive = "asin"


@op("nn.acos", onnx="Acos")
class Acos(Elementary):
    """The inverse cosine."""

    primitive = "acos"


@op("nn.atan", onnx="Atan")
class Atan(Elementary):
    """The inverse tangent."""

    primitive = "atan"


@op("nn.sinh", onnx="Sinh")
class Sinh(Elementary):
    """The hyperbolic sine."""

    primitive = "sinh"


@op("nn.cosh", onnx="Cosh")
class Cosh(Elementary):
    """The hyperbolic cosine."""

    primitive = "cosh"


@op("nn.asinh", onnx="Asinh")
class Asinh(Elementary):
    """The inverse hyperbolic sine."""

    primitive = "asinh"


@op("nn.acosh", onnx="Acosh")
class Acosh(Elementary):
    """The inverse hyperbolic cosine."""

    primitive = "acosh"


@op("nn.atanh", onnx="Atanh")
class Atanh(Elementary):
    """The inverse hyperbolic tangent."""

    primitive = "atanh"
