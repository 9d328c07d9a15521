"""Extents as values, for expansions: constants where they are static, computed where not."""

from ...errors import ShapeError
from ...kernels.arrays import I64, Ints
from ..tensor_types import Shape, Value, shape, static_shape
from .base import constant, ints
from .filling import Range
from .measures import Shape as ShapeOf
from .shapes import normalize_axis
from .views import Reshape


def known_shape(x: Value) -> Shape:
    """The shape of a value whose rank has to be known."""
    dims = shape(x)
    if dims is None:
        raise ShapeError("the rank of an operand is not known")
    return dims


def axes_from(x: Value, first: int) -> Ints:
    """Axis `first` of `x` and all that follow it, counted from the end."""
    if first >= 0:
        first = normalize_axis(first, len(known_shape(x))) - len(known_shape(x))
    return tuple(range(first, 0))


def extent_of(x: Value, axis: int) -> Value:
    """The extent of one axis, as a scalar."""
    dims = known_shape(x)
    axis = normalize_axis(axis, len(dims))
    if isinstance(extent := dims[axis], int):
        return constant(extent, I64)
    return reshape(ShapeOf(x, start=axis, end=axis + 1).out)


def positions_along(x: Value, axis: int) -> Value:
    """0, 1, … for each index of one axis."""
    return Range(constant(0, I64), extent_of(x, axis), constant(1, I64)).out


def reshape(x: Value, *dims: int) -> Value:
    return Reshape(x, ints(dims)).out


def reshape_like(x: Value, model: Value) -> Value:
    dims = static_shape(model)
    if dims is None:
        return Reshape(x, ShapeOf(model).out).out
    return Reshape(x, ints(dims), allowzero=0 in dims).out
