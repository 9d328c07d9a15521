"""What is known of a small integer tensor before running: exporters compute shapes in the graph."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
from xdsl.ir import OpResult

from ...errors import Error
from ...kernels.arrays import BOOL, F32, F64, I32, I64, Array, DType, Ints, integer_range
from ...kernels.extents import Extent, Symbolic, at_most
from ..tensor import tractable
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Dim, Shape, Value, dtype, rank, static_shape
from .base import NN, constant_value
from .extent_arithmetic import (
    INTEGER_OPS,
    REAL_OPS,
    Arithmetic,
    Element,
    Ratio,
    as_ratio,
    real,
    real_constant,
)
from .premises import is_guarded, rely_on_order
from .shapes import minus, plus, product, times, total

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
    return None if value is None or dtype(value) not in (I32, I64) else known_elements(value)


def known_truths(value: Value) -> Array | None:
    """A small boolean tensor, if it compares extents and every outcome is certain."""
    elements = _Search().elements(value) if dtype(value) == BOOL else None
    return elements.astype(BOOL) if elements is not None and _are_numbers(elements) else None


def known_ints(value: Value | None) -> Ints | None:
    """The elements of an integer tensor, if it is a constant or they are all known otherwise."""
    if (array := constant_value(value)) is not None:
        return tuple(map(int, array.ravel()))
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


def known_elements(value: Value) -> Shape | None:
    """`known_dims`, for truths, which are 0 or 1, and for floats that are whole numbers too."""
    elements = _Search().elements(value)
    if elements is None:
        return None
    return tuple(None if isinstance(element, Ratio) else element for element in elements.ravel())


def is_known_natural(value: Value, dim: Extent) -> bool:
    """Whether `dim` is not negative, given that the tensors which `value` measures exist."""
    if at_most(0, dim):
        return True
    search = _Search()
    search.elements(value)
    return search.arithmetic.is_natural(dim)


_RANGES = {element: integer_range(element) for element in (I32, I64)}
_REALS = (F32, F64)
_COPYING = ("Expand", "Split", "Tile")
"""Like a `Rearranging` op, these work on an array of `Dim`."""
_REDUCTIONS: dict[str | None, Callable[[Shape], Dim]] = {"ReduceProd": product, "ReduceSum": total}


class _Search:
    def __init__(self) -> None:
        self.found: dict[Value, Array] = {}
        self.visits = 0
        self.arithmetic = Arithmetic()
        # A float is exact only while it is small, which takes a guard.
        self.types = (I64, I32, BOOL, *_REALS) if is_guarded() else (I64, I32, BOOL)

    def elements(self, value: Value) -> Array | None:
        """`value` as an object array of `Element`."""
        extents = static_shape(value)
        if extents is None or prod(extents) > MAX_ELEMENTS or dtype(value) not in self.types:
            return None
        if value not in self.found:
            self.visits += 1
            found = self._derived(value) if self.visits <= MAX_VISITS else None
            fits = found is not None and found.shape == extents and not _wraps(found, value)
            self.found[value] = found if found is not None and fits else np.full(extents, None)
        return self.found[value]

    def _derived(self, value: Value) -> Array | None:
        if (array := constant_value(value)) is not None:
            if array.dtype in _REALS:
                return _mapped(real_constant, [array.astype(object)])
            return array.astype(I64).astype(object)
        if not isinstance(value, OpResult) or not isinstance(op := value.op, NN) or op.regions:
            return None
        if isinstance(op, Measuring):
            measured = np.array(op.measured(), object)
            self.arithmetic.measured |= {d for d in measured.ravel() if isinstance(d, Symbolic)}
            return measured
        arrays = [array for x in op.operands if (array := self.elements(x)) is not None]
        if len(arrays) < len(op.operands) or not op.foldable:
            return None
        try:
            return self._results(op, arrays)[value.index]
        except (Error, ValueError):  # Running reports it, should this op ever run.
            return None

    def _results(self, op: NN, arrays: list[Array]) -> Sequence[Array | None]:
        if isinstance(op, Rearranging) or op.onnx in _COPYING:
            return _rearranged(op, arrays)
        if op.onnx == "Where":
            return [_mapped(_chosen, arrays)]
        if op.onnx in ("Cast", "CastLike"):
            return [_mapped(partial(self._cast, dtype(op.out)), arrays[:1])]
        if any(dtype(value) in _REALS for value in (*op.operands, *op.results)):
            if op.onnx in REAL_OPS:
                return [_mapped(partial(self._on_reals, op), arrays)]
            return [None] * len(op.results)
        if op.onnx in INTEGER_OPS:
            return [_mapped(partial(self._on_integers, op), arrays)]
        if all(map(_are_numbers, arrays)):
            typed = [array.astype(dtype(x)) for array, x in zip(arrays, op.operands, strict=True)]
            return [result.astype(I64).astype(object) for result in op.evaluate(typed)]
        extents = static_shape(op.out)
        if op.onnx in _REDUCTIONS and extents is not None and prod(extents) == 1:
            return [np.full(extents, _REDUCTIONS[op.onnx](tuple(arrays[0].ravel())), object)]
        return [None] * len(op.results)

    def _on_integers(self, op: NN, *dims: Dim) -> Dim:
        known = [dim for dim in dims if dim is not None]
        if len(known) < len(dims):
            return None
        fmod = getattr(op, "fmod", False)
        return tractable(self.arithmetic.on_integers(op.onnx, known, fmod=fmod))

    def _on_reals(self, op: NN, *elements: Element) -> Element:
        known = [as_ratio(element) for element in elements if element is not None]
        return self.arithmetic.on_reals(op.onnx, known) if len(known) == len(elements) else None

    def _cast(self, to: DType, element: Element) -> Element:
        if element is None:
            return None
        ratio = as_ratio(element)
        if to in _REALS:
            return real(ratio.top, ratio.bottom)
        if to == BOOL:
            return self.arithmetic.differ(ratio.top, 0)
        return self.arithmetic.quotient(ratio.top, ratio.bottom)


def _mapped(function: Callable[..., Element], arrays: list[Array]) -> Array:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def _chosen(condition: Dim, a: Element, b: Element) -> Element:
    if isinstance(condition, int) or a == b:
        return a if condition else b
    if isinstance(a, Ratio) or isinstance(b, Ratio):
        return None
    return plus(b, times(condition, minus(a, b)))


def _rearranged(op: NN, arrays: list[Array]) -> Sequence[Array | None]:
    operands: list[Array] = []
    for position, array in enumerate(arrays):
        is_data = op.moves(position) if isinstance(op, Rearranging) else position == 0
        if not is_data and not _are_numbers(array):
            return [None] * len(op.results)
        operands.append(array if is_data else array.astype(I64))
    return [result.astype(object) for result in op.evaluate(operands)]


def _are_numbers(elements: Array) -> bool:
    return all(isinstance(dim, int) for dim in elements.ravel())


def _wraps(elements: Array, value: Value) -> bool:
    """Whether `elements` may be too large for the type of `value`."""
    if (element := dtype(value)) not in _RANGES:
        return False
    low, high = _RANGES[element]
    for dim in elements.ravel():
        if isinstance(dim, int) and not low <= dim <= high:
            return True
        if isinstance(dim, Symbolic) and any(abs(number) > high // 2 for number, _ in dim.terms):
            return True
        if element == I32:
            rely_on_order(low, dim)
            rely_on_order(dim, high)
    return False
