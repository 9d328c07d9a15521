"""Elementwise arithmetic."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from ...kernels.arrays import F64, I64, is_float
from ...kernels.scalar import Scalar, apply, constant, maximum, minimum, round_even, select
from ..definition import op
from ..tensor_types import Tensor, Value, dtype
from .base import constant_value
from .elementwise import Binary, FloatUnary, Unary, Variadic
from .kinds import Kind
from .onnx_spelling import Spelling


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


@op("nn.mod", onnx="Mod")
class Mod(Binary):
    """The remainder of `a / b`, with the sign of `a` if `fmod` and otherwise that of `b`."""

    fmod: bool = False

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        rest = apply("rem", a, b)
        if self.fmod:
            return rest
        zero = select(b < 0, constant(-0.0, a.dtype), 0)
        return select(rest.equals(0), zero, select((rest < 0) ^ (b < 0), rest + b, rest))

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        floored_floats = is_float(dtype(self.out)) and not self.fmod
        return [Spelling.of(self, "Mod", since=28 if floored_floats else 1)]


@op("nn.pow", onnx="Pow")
class Pow(Binary):
    """`a ** b`, in the type of `a`; `b` may have another."""

    def typed_operands(self) -> list[Value]:
        return [self.a]

    def infer(self) -> Tensor:
        self.accepts.checked(dtype(self.b))
        return super().infer()

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        known = constant_value(self.b)
        if known is not None and known.size == 1 and known.item() in (2, 3):
            return a * a if known.item() == 2 else a * a * a
        if is_float(a.dtype) and a.dtype == b.dtype:
            return apply("pow", a, b)
        rounded = apply("pow", a.astype(F64), b.astype(F64)).astype(a.dtype)
        if a.dtype != I64 or is_float(b.dtype):
            return rounded
        # A double cannot hold every int64. Past 63, only the powers of 0 and ±1 fit at all.
        return select((b >= 0) & (b < 64), _power_by_squaring(a, b, bits=6), rounded)


def _power_by_squaring(base: Scalar, exponent: Scalar, bits: int) -> Scalar:
    power = constant(1, base.dtype)
    for bit in range(bits):
        power = select((exponent & (1 << bit)).equals(0), power, power * base)
        base = base * base
    return power


@op("nn.neg", onnx="Neg")
class Neg(Unary):
    """`-x`"""

    def formula(self, x: Scalar) -> Scalar:
        return -x


@op("nn.abs", onnx="Abs")
class Abs(Unary):
    """`|x|`"""

    def formula(self, x: Scalar) -> Scalar:
        return abs(x)


@op("nn.sign", onnx="Sign")
class Sign(Unary):
    """-1, 0 or 1; NaN stays NaN."""

    def formula(self, x: Scalar) -> Scalar:
        return select(x > 0, 1, select(x < 0, -1, x))


@op("nn.reciprocal", onnx="Reciprocal")
class Reciprocal(FloatUnary):
    """`1 / x`"""

    def formula(self, x: Scalar) -> Scalar:
        return 1 / x


@op("nn.floor", onnx="Floor")
class Floor(FloatUnary):
    """`x`, rounded down."""

    def formula(self, x: Scalar) -> Scalar:
        return apply("floor", x)


@op("nn.ceil", onnx="Ceil")
class Ceil(FloatUnary):
    """`x`, rounded up."""

    def formula(self, x: Scalar) -> Scalar:
        return apply("ceil", x)


@op("nn.round", onnx="Round")
class Round(FloatUnary):
    """The nearest integer; a tie goes to the even one."""

    def formula(self, x: Scalar) -> Scalar:
        return round_even(x)


@op("nn.max", onnx="Max")
class Max(Variadic):
    """The largest of `inputs`; NaN if any is."""

    def formula(self, *inputs: Scalar) -> Scalar:
        return reduce(maximum, inputs)


@op("nn.min", onnx="Min")
class Min(Variadic):
    """The smallest of `inputs`; NaN if any is."""

    def formula(self, *inputs: Scalar) -> Scalar:
        return reduce(minimum, inputs)


@op("nn.sum", onnx="Sum")
class Sum(Variadic):
    """The sum of `inputs`."""

    def formula(self, *inputs: Scalar) -> Scalar:
        return reduce(add, inputs)


@op("nn.mean", onnx="Mean")
class Mean(Variadic):
    """The mean of `inputs`."""

    accepts = Kind.FLOATS

    def formula(self, *inputs: Scalar) -> Scalar:
        return reduce(add, inputs) / len(inputs)
