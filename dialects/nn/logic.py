"""Comparisons, logic, bit operations and selection."""

from ...kernels.arrays import BOOL, DType, is_unsigned
from ...kernels.scalar import Scalar, constant, select
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype
from .elementwise import Binary, Elementwise, FloatUnary, Unary
from .kinds import Kind

_INFINITY = float("inf")


class Predicate(Elementwise):
    def result_dtype(self, operand_dtype: DType) -> DType:
        return BOOL


@op("nn.equal", onnx="Equal")
class Equal(Predicate, Binary):
    """`a == b`"""

    accepts = Kind.NUMBERS | Kind.BOOLEANS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a.equals(b)


@op("nn.less", onnx="Less")
class Less(Predicate, Binary):
    """`a < b`"""

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a < b


@op("nn.less_or_equal", onnx="LessOrEqual")
class LessOrEqual(Predicate, Binary):
    """`a <= b`"""

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a <= b


@op("nn.greater", onnx="Greater")
class Greater(Predicate, Binary):
    """`a > b`"""

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a > b


@op("nn.greater_or_equal", onnx="GreaterOrEqual")
class GreaterOrEqual(Predicate, Binary):
    """`a >= b`"""

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a >= b


@op("nn.is_nan", onnx="IsNaN")
class IsNaN(Predicate, FloatUnary):
    """Whether `x` is not a number."""

    def formula(self, x: Scalar) -> Scalar:
        return ~x.equals(x)


@op("nn.is_inf", onnx="IsInf")
class IsInf(Predicate, FloatUnary):
    """Whether `x` is an infinity of a sign that is asked for."""

    detect_negative: bool = True
    detect_positive: bool = True

    def formula(self, x: Scalar) -> Scalar:
        if self.detect_negative and self.detect_positive:
            return abs(x).equals(_INFINITY)
        if self.detect_negative or self.detect_positive:
            return x.equals(_INFINITY if self.detect_positive else -_INFINITY)
        return constant(False, BOOL)


@op("nn.not", onnx="Not")
class Not(Unary):
    """`~x` on booleans."""

    accepts = Kind.BOOLEANS

    def formula(self, x: Scalar) -> Scalar:
        return ~x


@op("nn.and", onnx="And")
class And(Binary):
    """`a & b` on booleans."""

    accepts = Kind.BOOLEANS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a & b


@op("nn.or", onnx="Or")
class Or(Binary):
    """`a | b` on booleans."""

    accepts = Kind.BOOLEANS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a | b


@op("nn.xor", onnx="Xor")
class Xor(Binary):
    """`a ^ b` on booleans."""

    accepts = Kind.BOOLEANS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a ^ b


@op("nn.bitwise_not", onnx="BitwiseNot")
class BitwiseNot(Unary):
    """`~x` on integers."""

    accepts = Kind.INTEGERS

    def formula(self, x: Scalar) -> Scalar:
        return ~x


@op("nn.bitwise_and", onnx="BitwiseAnd")
class BitwiseAnd(Binary):
    """`a & b` on integers."""

    accepts = Kind.INTEGERS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a & b


@op("nn.bitwise_or", onnx="BitwiseOr")
class BitwiseOr(Binary):
    """`a | b` on integers."""

    accepts = Kind.INTEGERS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a | b


@op("nn.bitwise_xor", onnx="BitwiseXor")
class BitwiseXor(Binary):
    """`a ^ b` on integers."""

    accepts = Kind.INTEGERS
    commutative = True

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        return a ^ b


@op("nn.bit_shift", onnx="BitShift")
class BitShift(Binary):
    """`a << b` or `a >> b`. A count that is negative or too large shifts every bit out."""

    accepts = Kind.INTEGERS
    direction: str

    def infer(self) -> Tensor:
        check(self.direction in ("LEFT", "RIGHT"), f"bad direction {self.direction!r}")
        return super().infer()

    def formula(self, a: Scalar, b: Scalar) -> Scalar:
        last = 8 * a.dtype.itemsize - 1
        fits = (b >= 0) & (b <= last)
        count = select(fits, b, last)
        if self.direction == "LEFT":
            return select(fits, a << count, 0)
        return select(fits, a >> count, 0) if is_unsigned(a.dtype) else a >> count


@op("nn.where", onnx="Where")
class Where(Elementwise):
    """`a` where `condition` holds, and `b` elsewhere."""

    accepts = Kind.ANYTHING
    condition: Value
    a: Value
    b: Value

    def typed_operands(self) -> list[Value]:
        return [self.a, self.b]

    def infer(self) -> Tensor:
        Kind.BOOLEANS.checked(dtype(self.condition))
        return super().infer()

    def formula(self, condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
        return select(condition, a, b)
