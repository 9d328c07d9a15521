"""Removing ops that return their operand."""

from ...dialects.nn import (
    NN,
    Add,
    And,
    Cast,
    Div,
    Expand,
    Identity,
    Mul,
    Or,
    Pow,
    Relu,
    Reshape,
    Reshaping,
    Sub,
    Tile,
    constant,
    ints,
    known_ints,
)
from ...dialects.nn.shapes import broadcast
from ...dialects.tensor_types import Value, dtype, shape
from ..matching import Miss, known_array, require
from ..rule import rule


def _identity(x: Value) -> NN:
    return Relu(Identity(x).out)


@rule(_identity, (3, 4), exactness="exact")
def remove_identity(op: Identity) -> Value:
    """Identity(x) -> x"""
    return op.x


def _cast_in_place(x: Value) -> NN:
    return Relu(Cast(x, dtype(x)).out)


@rule(_cast_in_place, (3, 4), exactness="exact")
def remove_noop_cast(op: Cast) -> Value:
    """Cast(x, type of x) -> x"""
    require(dtype(op.x) == op.to, "the type changes")
    require(not op.to.name.startswith("float8"), "a cast to an 8-bit float may saturate")
    return op.x


def _reshape_in_place(x: Value) -> NN:
    return Reshape(x, ints([0, -1]))


@rule(_reshape_in_place, (3, 4), exactness="exact")
def remove_noop_view(op: Reshaping | Expand | Tile) -> Value:
    """Reshape, Expand or Tile of x to the shape of x -> x"""
    before, after = shape(op.x), shape(op.out)
    if before is None or before != after:
        raise Miss("the shape is not known to stay the same")
    if not isinstance(op, Reshaping):
        ones = set(known_ints(op.operands[1]) or [0]) == {1}
        require(ones or None not in before, "unknown extents may differ")
        return op.x
    # The element count settles one unknown extent, unless it is zero.
    unknown = before.count(None)
    settled = unknown == 1 and all(dim is None or (type(dim) is int and dim > 0) for dim in before)
    require(unknown == 0 or settled, "unknown extents may differ")
    return op.x


def _times_one(x: Value) -> NN:
    return Mul(constant([1.0] * 4), x)


@rule(_times_one, (3, 4), exactness="exact")
def remove_neutral_arithmetic(op: Add | Sub | Mul | Div | Pow | And | Or) -> Value:
    """x + 0, x - 0, x * 1, x / 1, x ** 1, x and True, x or False -> x

    Only the sign of a zero may change.
    """
    neutral = 0 if isinstance(op, Add | Sub | Or) else 1
    operand = known_array(op.b, "the second operand")
    require((operand == neutral).all(), f"the constant is not exactly {neutral}")
    dims = shape(op.a)
    keeps_shape = operand.ndim == 0 or (dims is not None and broadcast(dims, operand.shape) == dims)
    require(keeps_shape, "the constant may broadcast the other operand")
    return op.a
