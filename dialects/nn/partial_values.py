"""What is known of a small integer tensor before running: exporters compute shapes in the graph."""

from math import prod

import numpy as np

from ...kernels.arrays import I32, I64, Array, Ints, integer_range
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Dim, Shape, Value, dtype, rank, static_shape
from .base import NN, constant_value

MAX_ELEMENTS = 64
"""Anything longer is not a shape."""
MAX_VISITS = 128
"""How many ops one question may look at, which keeps inference linear in the graph."""


class Rearranging(NN):
    """An op that only moves elements, so that its `compute` works on an array of `Dim` too."""

    def moves(self, position: int) -> bool:
        """Whether the operand at `position` is data, rather than saying where the data goes."""
        return position == 0


class Measuring(NN):
    """An op whose result follows from the type of its operand."""

    def measured(self) -> Dim | Shape:
        """The result, with None for what the type leaves open."""
        raise NotImplementedError


def known_dims(value: Value | None) -> Shape | None:
    """The elements of a small integer tensor, each as far as known; None if their number is not."""
    elements = None if value is None else _Search().elements(value)
    return None if elements is None else tuple(elements.flat)


def known_ints(value: Value | None) -> Ints | None:
    """The elements of an integer tensor, if it is a constant or they are all known otherwise."""
    if (array := constant_value(value)) is not None:
        return tuple(map(int, array.flat))
    dims = known_dims(value)
    ints = tuple(dim for dim in dims or () if isinstance(dim, int))
    return ints if ints == dims else None


def check_indices(**operands: Value | None) -> None:
    """Refuse each named operand unless it holds int32 or int64."""
    for name, value in operands.items():
        if value is not None:
            check(dtype(value) in (I32, I64, UNKNOWN), f"{name} cannot be {dtype(value).name}")


def check_vectors(**operands: Value | None) -> None:
    """Refuse each named operand unless it can be a list of extents or axes."""
    check_indices(**operands)
    for name, value in operands.items():
        check(value is None or rank(value) in (None, 0, 1), f"{name} must be a vector")


class _Search:
    def __init__(self) -> None:
        self.visits = 0

    def elements(self, value: Value) -> Array | None:
        """`value` as an object array of `Dim`."""
        extents = static_shape(value)
        if extents is None or prod(extents) > MAX_ELEMENTS or dtype(value) not in (I32, I64):
            return None
        self.visits += 1
        found = self._derived(value) if self.visits <= MAX_VISITS else None
        return found if found is not None and found.shape == extents else np.full(extents, None)

    def _derived(self, value: Value) -> Array | None:
        if (array := constant_value(value)) is not None:
            return array.astype(object)
        op = value.owner
        if isinstance(op, Measuring):
            return np.array(op.measured(), object)
        if isinstance(op, Rearranging):
            return self._rearranged(op)
        if isinstance(op, NN) and op.onnx == "Cast":
            source, (low, high) = self.elements(op.operands[0]), integer_range(dtype(value))
            if source is not None:
                wraps = any(isinstance(d, int) and not low <= d <= high for d in source.flat)
                return None if wraps else source
        return None

    def _rearranged(self, op: Rearranging) -> Array | None:
        arrays: list[Array | None] = []
        for position, operand in enumerate(op.operand_slots()):
            array = None if operand is None else self.elements(operand)
            if operand is not None and array is None:
                return None
            if array is not None and not op.moves(position):
                if not all(isinstance(dim, int) for dim in array.flat):
                    return None
                array = array.astype(I64)
            arrays.append(array)
        try:
            return np.asarray(op.compute(*arrays), object)
        except IndexError:  # Running reports it, should this op ever run.
            return None
