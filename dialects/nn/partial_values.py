"""What is known of a small integer tensor before running: exporters compute shapes in the graph."""

from collections.abc import Callable
from math import prod

import numpy as np

from ...kernels.arrays import BOOL, I32, I64, Array, Ints, integer_range
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Dim, Shape, Value, dtype, rank, static_shape
from .base import NN, constant_value
from .symbols import floor_divided, may_be_negative, minus, plus, times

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


def may_hold_extents(value: Value) -> bool:
    """Whether `value` is small enough, and of the right type, to be part of a shape computation."""
    extents = static_shape(value)
    return (
        extents is not None and prod(extents) <= MAX_ELEMENTS and dtype(value) in (I32, I64, BOOL)
    )


def known_dims(value: Value | None) -> Shape | None:
    """The elements of a small integer tensor, each as far as known; None if their number is not."""
    elements = None if value is None or dtype(value) == BOOL else _Search().elements(value)
    return None if elements is None else tuple(elements.flat)


def known_truths(value: Value) -> Array | None:
    """A small boolean tensor, if it compares extents and every outcome is certain."""
    elements = _Search().elements(value) if dtype(value) == BOOL else None
    return None if elements is None or None in elements.flat else elements.astype(BOOL)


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


def _extent_like(dim: Dim) -> Dim:
    """`dim`, unless it is a symbol that might be negative: all that read symbols assume not."""
    return None if isinstance(dim, str) and may_be_negative(dim) else dim


def _any_negative(*dims: Dim) -> bool:
    return any(isinstance(dim, int) and dim < 0 for dim in dims)


def _sum(a: Dim, b: Dim) -> Dim:
    return _extent_like(plus(a, b)) if _any_negative(a, b) else plus(a, b)


def _product(a: Dim, b: Dim) -> Dim:
    return _extent_like(times(a, b)) if _any_negative(a, b) else times(a, b)


def _difference(a: Dim, b: Dim) -> Dim:
    return _extent_like(minus(a, b))


def _quotient(a: Dim, b: Dim) -> Dim:
    """Div rounds towards zero, which is downwards only if nothing is negative."""
    return None if _any_negative(a, b) else floor_divided(a, b)


def _equal(a: Dim, b: Dim) -> bool | None:
    if a is None or b is None:
        return None
    numbers = [x for x in (a, b) if isinstance(x, int)]
    return a == b if a == b or len(numbers) == 2 or min(numbers, default=0) < 0 else None


def _chosen(condition: bool | None, a: Dim, b: Dim) -> Dim:
    return None if condition is None else a if condition else b


_ARITHMETIC: dict[str | None, Callable[..., Dim]] = {
    "Add": _sum,
    "Mul": _product,
    "Sub": _difference,
    "Div": _quotient,
    "Equal": _equal,
    "Where": _chosen,
}
"""By ONNX name, since the classes are built on this module."""


class _Search:
    def __init__(self) -> None:
        self.found: dict[Value, Array] = {}
        self.visits = 0

    def elements(self, value: Value) -> Array | None:
        """`value` as an object array of `Dim`."""
        extents = static_shape(value)
        if extents is None or not may_hold_extents(value):
            return None
        if value not in self.found:
            self.visits += 1
            found = self._derived(value) if self.visits <= MAX_VISITS else None
            fits = found is not None and found.shape == extents and not _wraps(found, value)
            self.found[value] = found if found is not None and fits else np.full(extents, None)
        return self.found[value]

    def _derived(self, value: Value) -> Array | None:
        if (array := constant_value(value)) is not None:
            return array.astype(object)
        op = value.owner
        if isinstance(op, Measuring):
            return np.array(op.measured(), object)
        if isinstance(op, Rearranging):
            return self._rearranged(op)
        if not isinstance(op, NN):
            return None
        if op.onnx == "Cast" and BOOL not in (dtype(value), dtype(op.operands[0])):
            return self.elements(op.operands[0])
        return self._computed(op) if op.onnx in _ARITHMETIC else None

    def _computed(self, op: NN) -> Array | None:
        arrays = [array for x in op.operands if (array := self.elements(x)) is not None]
        if len(arrays) < len(op.operands):
            return None
        try:
            rows = np.broadcast(*arrays)
        except ValueError:  # Ill-typed, in a branch that may never run.
            return None
        return np.array([_ARITHMETIC[op.onnx](*row) for row in rows], object).reshape(rows.shape)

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


def _wraps(elements: Array, value: Value) -> bool:
    """Whether a number among `elements` is too large for the type of `value`."""
    low, high = (0, 1) if dtype(value) == BOOL else integer_range(dtype(value))
    return any(isinstance(dim, int) and not low <= dim <= high for dim in elements.flat)
