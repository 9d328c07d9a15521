"""Ops that run a region repeatedly, carrying values along and stacking one slice per iteration."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import reduce

import numpy as np
from xdsl.ir import Region

from ...kernels.arrays import BOOL, I64, Array, Ints
from ...limits import check_allocation
from ..definition import Values, op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Dim, Tensor, Value, best_known, static_shape, type_of
from .base import constant_value
from .control_flow import ControlFlow, RunRegion, either, only_element, yielded


@op("nn.loop", onnx="Loop")
class Loop(ControlFlow):
    """Runs `body` while the condition holds, at most `trip_count` times.

    The body takes the iteration number, the condition and the carried values, whose types must
    cover every iteration. It yields the next condition, the next carried values and any slices.
    As in ONNX Runtime, a false condition from the body ends the loop even if none was given.
    """

    trip_count: Value | None
    condition: Value | None
    initial: Values
    body: Region

    def infer(self) -> list[Tensor]:
        arguments, results = self.body.block.args, yielded(self.body)
        count = len(self.initial)
        check(len(arguments) == 2 + count, f"the body must take {2 + count} arguments")
        check(len(results) > count, f"the body must yield at least {1 + count} values")
        for value, dtype in ((self.trip_count, I64), (self.condition, BOOL), (results[0], BOOL)):
            if value is not None:
                type = type_of(value)
                check(type.dtype in (dtype, UNKNOWN), f"expected {dtype.name}, got {type}")
        trips = self.known_trips
        stacks = [_stacked_type(value, trips, 0) for value in results[1 + count :]]
        return _carried_types(self.initial, results[1:]) + stacks

    @property
    def is_unconditional(self) -> bool:
        """Whether only the trip count can end it."""

        def holds(condition: Value | None) -> bool:
            if condition is None or condition is self.body.block.args[1]:
                return True
            return (known := constant_value(condition)) is not None and bool(known.all())

        return holds(self.condition) and holds(yielded(self.body)[0])

    @property
    def known_trips(self) -> int | None:
        limit = constant_value(self.trip_count)
        if limit is None or not self.is_unconditional:
            return None
        return max(only_element(limit, "the trip count"), 0)

    def execute(
        self, run: RunRegion, trip_count: Array | None, condition: Array | None, *carried: Array
    ) -> Sequence[Array]:
        limit = np.inf if trip_count is None else only_element(trip_count, "the trip count")
        proceed = condition is None or only_element(condition, "the condition")
        counter, flag = (static_shape(value) or () for value in self.body.block.args[:2])
        count, trip = len(carried), 0
        stacks = [_Stack(value) for value in yielded(self.body)[1 + count :]]
        while proceed and trip < limit:
            going, *results = run(
                self.body, [np.full(counter, trip, I64), np.ones(flag, BOOL), *carried]
            )
            proceed, carried = only_element(going, "the condition"), tuple(results[:count])
            for stack, piece in zip(stacks, results[count:], strict=True):
                stack.add(piece)
            trip += 1
        return [*carried, *(stack.joined() for stack in stacks)]


@op("nn.scan", onnx="Scan")
class Scan(ControlFlow):
    """Runs `body` on the carried values and one slice of each of the last `num_scan_inputs` inputs.

    The body yields the next carried values and any slices. A direction of 1 means backwards.
    """

    inputs: Values
    _: KW_ONLY
    body: Region
    num_scan_inputs: int
    scan_input_axes: Ints = ()
    scan_input_directions: Ints = ()
    scan_output_axes: Ints = ()
    scan_output_directions: Ints = ()

    def infer(self) -> list[Tensor]:
        count, results = len(self.inputs) - self.num_scan_inputs, yielded(self.body)
        check(len(self.body.block.args) == len(self.inputs), "the body must take each input")
        check(len(results) >= count, f"the body must yield at least {count} values")
        length, _ = scan_slices(self.inputs, self.num_scan_inputs, self.scan_input_axes)
        _one_each(self.scan_input_directions, self.num_scan_inputs)
        _one_each(self.scan_output_directions, len(results) - count)
        directions = {*self.scan_input_directions, *self.scan_output_directions}
        check(directions <= {0, 1}, "a direction must be 0 or 1")
        axes = _one_each(self.scan_output_axes, len(results) - count)
        stacks = [_stacked_type(v, length, a) for v, a in zip(results[count:], axes, strict=True)]
        return _carried_types(self.inputs[:count], results) + stacks

    @property
    def input_ways(self) -> list[tuple[int, int]]:
        """An axis, and a step along it, for each input that is scanned."""
        return _ways(self.scan_input_axes, self.scan_input_directions, self.num_scan_inputs)

    @property
    def output_ways(self) -> list[tuple[int, int]]:
        """The same for each result that is stacked."""
        stacks = len(yielded(self.body)) - len(self.inputs) + self.num_scan_inputs
        return _ways(self.scan_output_axes, self.scan_output_directions, stacks)

    def execute(self, run: RunRegion, *inputs: Array) -> Sequence[Array]:
        count = len(inputs) - self.num_scan_inputs
        carried, scanned = inputs[:count], inputs[count:]
        ways = self.input_ways
        scanned = [
            np.moveaxis(x, axis, 0)[::step] for x, (axis, step) in zip(scanned, ways, strict=True)
        ]
        check(len({len(x) for x in scanned}) == 1, "the scanned inputs differ in length")
        stacks = [_Stack(value) for value in yielded(self.body)[count:]]
        for position in range(len(scanned[0])):
            results = run(self.body, [*carried, *(x[position, ...] for x in scanned)])
            carried = results[:count]
            for stack, piece in zip(stacks, results[count:], strict=True):
                stack.add(piece)
        outputs = [
            np.moveaxis(stack.joined()[::step], 0, axis)
            for stack, (axis, step) in zip(stacks, self.output_ways, strict=True)
        ]
        return [*carried, *outputs]


def scan_slices(inputs: Values, count: int, axes: Ints) -> tuple[Dim, list[Tensor]]:
    """How many slices the last `count` of `inputs` have along `axes`, and their types."""
    check(0 < count <= len(inputs), f"cannot scan {count} of {len(inputs)} inputs")
    lengths: list[Dim] = []
    slices: list[Tensor] = []
    for type, axis in zip(map(type_of, inputs[-count:]), _one_each(axes, count), strict=True):
        if type.shape is not None:
            dims = list(type.shape)
            check(-len(dims) <= axis < len(dims), f"{type} has no axis {axis}")
            lengths.append(dims.pop(axis))
            type = Tensor(type.dtype, tuple(dims))
        slices.append(type)
    return reduce(best_known, lengths, None), slices


def _one_each(settings: Ints, count: int) -> Ints:
    check(len(settings) in (0, count), f"expected {count} axes or directions: {list(settings)}")
    return settings or (0,) * count


def _ways(axes: Ints, directions: Ints, count: int) -> list[tuple[int, int]]:
    steps = [-1 if backwards else 1 for backwards in _one_each(directions, count)]
    return list(zip(_one_each(axes, count), steps, strict=True))


def _carried_types(initial: Values, results: Values) -> list[Tensor]:
    """The body may never run, which leaves the initial values."""
    return [either(type_of(a), type_of(b)) for a, b in zip(initial, results, strict=False)]


def _stacked_type(piece: Value, length: Dim, axis: int) -> Tensor:
    type = type_of(piece)
    if type.shape is None:
        return type
    # A name would not hold for an empty stack, whose open dims are 0.
    dims: list[Dim] = [dim if isinstance(dim, int) else None for dim in type.shape]
    check(-len(dims) - 1 <= axis <= len(dims), f"cannot stack {type} along axis {axis}")
    dims.insert(axis % (len(dims) + 1), length)
    return Tensor(type.dtype, tuple(dims))


class _Stack:
    """The arrays that one value of a body has been so far."""

    def __init__(self, value: Value) -> None:
        self._type = type_of(value)
        self._pieces: list[Array] = []

    def add(self, piece: Array) -> None:
        self._pieces.append(piece)
        first = self._pieces[0].shape
        check(piece.shape == first, f"a slice changes from {list(first)} to {list(piece.shape)}")
        check_allocation((len(self._pieces), *first), piece.itemsize)

    def joined(self) -> Array:
        if self._pieces:
            return np.stack(self._pieces)
        check(self._type.dtype != UNKNOWN, "the body never ran, and its results have no known type")
        dims = [dim if isinstance(dim, int) else 0 for dim in self._type.shape or ()]
        return np.empty((0, *dims), self._type.dtype)
