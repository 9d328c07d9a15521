"""Reading arithmetic with scalar constants, however an exporter has spelled or ordered it.

Only values with a single user are looked through. So reading stops at the `x` that a formula
uses several times, and whatever was read disappears with the rewrite.
"""

from math import isclose, isfinite
from typing import NamedTuple

from ...dialects.nn import (
    NN,
    Add,
    Div,
    Mul,
    Neg,
    Pow,
    Reciprocal,
    Reduction,
    Sub,
    constant_value,
)
from ...dialects.tensor_types import Value, dtype, rank
from ...kernels.arrays import F32, F64, Ints, is_float
from ..matching import producer, require
from ..representable import factor_like
from ..rule import Context


def scalar(value: Value | None, partner: Value) -> float | None:
    """The number in `value`, if that is a constant which leaves the shape of `partner` alone."""
    array = constant_value(value)
    if array is None or array.size != 1 or array.ndim > (rank(partner) or 0):
        return None
    return float(array.item())


def about(number: float, wanted: float, like: Value) -> bool:
    """Equal, as far as the digits that people type and the element type of `like` allow."""
    tolerance = {2: 2e-3, 4: 1e-5}.get(dtype(like).itemsize, 0.0)
    return isclose(number, wanted, rel_tol=tolerance)


def require_op(context: Context, kind: type[NN], like: Value) -> None:
    """Decline unless a formula on the element type of `like` may become a `kind`."""
    require(context.has(kind), f"the target or its opset has no {kind.name}")
    require(is_float(dtype(like)), "the values are not floats")
    require(dtype(like) != F64, f"{kind.name} holds its constants as {F32.name}")


def require_kernel(context: Context, kind: type[NN], like: Value) -> None:
    """`require_op`, for an op that lowering would only spell out again, and at more length."""
    require_op(context, kind, like)
    target = context.target
    dedicated = target.portable or any(kind in unit.ops for unit in target.units)
    require(dedicated, f"target {target.name} has no unit of its own for {kind.name}")


def times(x: Value, factor: float) -> Value:
    return x if about(factor, 1, x) else Mul(x, factor_like(x, factor)).out


class Line(NamedTuple):
    """`x * slope + offset`"""

    x: Value
    slope: float = 1.0
    offset: float = 0.0


def scalar_step(value: Value) -> Line | None:
    """What the op behind `value` does, if it scales or shifts by a finite scalar."""
    op = value.owner
    if isinstance(op, Neg):
        return Line(op.x, -1.0)
    if not isinstance(op, Add | Sub | Mul | Div):
        return None
    for x, other in (op.a, op.b), (op.b, op.a):
        number = scalar(other, x)
        if number is None or not isfinite(number):
            continue
        if isinstance(op, Mul):
            return Line(x, number)
        if isinstance(op, Add):
            return Line(x, offset=number)
        if isinstance(op, Sub):
            return Line(x, offset=-number) if x is op.a else Line(x, -1.0, number)
        if x is op.a and number:
            return Line(x, 1 / number)
    return None


def line_of(value: Value) -> Line:
    """`value` as a function of what comes before its scalar scales and shifts."""
    line = Line(value)
    while line.x.has_one_use() and (step := scalar_step(line.x)):
        line = Line(step.x, line.slope * step.slope, line.slope * step.offset + line.offset)
    return line


class Product(NamedTuple):
    coefficient: float
    factors: list[Value]


def product_of(value: Value) -> Product:
    """`value` as a scalar times one or two factors. It may itself have any number of users."""
    coefficient, factors, pending = 1.0, list[Value](), [value]
    while pending:
        factor = pending.pop()
        private = factor is value or factor.has_one_use()
        if private and (step := scalar_step(factor)) and not step.offset:
            coefficient *= step.slope
            pending.append(step.x)
        elif private and isinstance(factor.owner, Mul) and not (factors or pending):
            pending += [factor.owner.b, factor.owner.a]
        else:
            factors.append(factor)
    return Product(coefficient, factors)


def squared(value: Value) -> Value | None:
    """What `value` is the square of."""
    op = value.owner
    if isinstance(op, Mul) and op.a is op.b:
        return op.a
    return op.a if isinstance(op, Pow) and scalar(op.b, op.a) == 2 else None


def scaled_further(value: Value) -> bool:
    """Whether the only user of `value` scales it, and so is the better root for a formula."""
    user = value.get_user_of_unique_use()
    step = scalar_step(user.out) if isinstance(user, Mul | Div) else None
    return step is not None


def divisor_of(op: Mul | Div) -> Value:
    """What `op` divides its first operand by."""
    if isinstance(op, Div):
        return op.b
    inverse = producer(op.b, (Reciprocal, Div), only_use=True)
    if isinstance(inverse, Reciprocal):
        return inverse.x
    require(scalar(inverse.a, inverse.b) == 1, "the factor is not a reciprocal")
    return inverse.b


def kept_axes(reduction: Reduction) -> Ints:
    """The axes of a reduction whose result lines up with its operand."""
    require(reduction.keepdims, f"{reduction.name} drops its axes")
    axes = reduction.reduced_axes or ()
    require(axes, f"the axes of {reduction.name} are not known")
    return axes


def single_axis(reduction: Reduction) -> int:
    axes = kept_axes(reduction)
    require(len(axes) == 1, f"{reduction.name} covers several axes")
    return axes[0]
