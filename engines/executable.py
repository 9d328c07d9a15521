"""A planned `loop` function, ready to run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import starmap
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ..errors import Error
from ..kernels.arrays import I64, U8, Array, DType, Ints, aligned_empty
from ..limits import check_allocation
from .calculator import Cell
from .memory import Memory
from .plan import Step
from .shapes import ShapeList, Shapes, UnfitShapes

KEPT_SHAPES = 16
"""How many specializations of a program, or of each of its segments, are kept."""

Slots: TypeAlias = tuple[Array, ...]
Run: TypeAlias = Callable[[Slots, Array | None], None]
"""Takes an array per slot. If it is given one of seconds, it adds each step's time to that."""
Again: TypeAlias = Callable[[Sequence[Array]], list[Array] | None]
"""Gives None for inputs that need another course after all."""
Resize: TypeAlias = Callable[[Sequence[Array]], Again | None]


class Stage(Protocol):
    """Some consecutive steps, in one engine."""

    def sized(self, numbers: Array, private_bytes: int) -> Run: ...


class Flag(NamedTuple):
    """A byte that a native step sets in place of raising an error."""

    slot: int
    offset: Cell
    message: str


class _Sized(NamedTuple):
    """What follows from one set of input shapes."""

    numbers: Array
    iota: Array
    arena_bytes: tuple[int, int]
    outputs: list[tuple[Ints, DType]]
    runs: list[Run]
    flags: list[tuple[int, int, str]]


@dataclass(eq=False)
class Executable:
    shapes: Shapes
    memory: Memory
    stages: Sequence[Stage]
    steps: Sequence[Step]
    """With the cells of their work in its place."""
    threads: int
    flags: Sequence[Flag]
    applied: Counter[str] = field(default_factory=Counter[str])
    """The rules that fired on the way from the graph."""
    verify: Callable[[dict[str, int]], None] | None = None
    """Checks IR from elsewhere at the value of each symbol."""

    def __post_init__(self) -> None:
        self._recent: dict[tuple[Ints, ...], _Sized | str] = {}
        """For shapes that it cannot take, the reason."""
        self._output_dtypes = [dtype for dtype, _ in self.memory.outputs]
        self._output_shapes = ShapeList.of(dims for _, dims in self.memory.outputs)
        self._latest: _Sized | None = None
        self._idle_arenas: list[tuple[Array, Array]] = []

    def __reduce__(self) -> tuple[type["Executable"], tuple[object, ...]]:
        return Executable, tuple(getattr(self, each.name) for each in fields(self))

    @property
    def plan(self) -> list[Step]:
        """The work is that at the latest shapes; before any run, what is open counts as 0."""
        numbers = self._latest.numbers if self._latest else self.shapes.calculator.constants
        return [
            replace(
                step,
                multiply_adds=int(numbers[step.multiply_adds]),
                bytes_touched=int(numbers[step.bytes_touched]),
            )
            for step in self.steps
        ]

    @property
    def symbols(self) -> dict[str, int]:
        """The value of each in the latest run."""
        assert self._latest
        cells = self.shapes.calculator.symbols
        return {name: int(self._latest.numbers[cell]) for name, cell in cells.items()}

    def run(self, inputs: Sequence[Array], seconds: Array | None = None) -> list[Array]:
        """The arrays must be dense and of the function's types. Any number of threads may call."""
        return self._run(self._sized_for(inputs), None, inputs, seconds)

    def at_shapes_of(self, inputs: Sequence[Array], order: list[int]) -> Again:
        """`run`, for a caller who vouches for the shapes. `order` picks its inputs from a list."""
        return partial(self._run, self._sized_for(inputs), order)

    def _sized_for(self, inputs: Sequence[Array]) -> _Sized:
        shapes = tuple([array.shape for array in inputs])
        sized = self._recent.get(shapes) or self._remember(shapes)
        if isinstance(sized, str):
            raise UnfitShapes(sized)
        return sized

    def _run(
        self,
        sized: _Sized,
        order: list[int] | None,
        inputs: Sequence[Array],
        seconds: Array | None = None,
    ) -> list[Array]:
        self._latest = sized
        numbers, iota, (shared_bytes, private_bytes), types, runs, flags = sized
        try:
            shared, private = self._idle_arenas.pop()
        except IndexError:
            shared, private = (aligned_empty((size,), U8) for size in sized.arena_bytes)
        if len(shared) < shared_bytes or len(private) < private_bytes:
            shared, private = _grown(shared, shared_bytes), _grown(private, private_bytes)
        outputs = [*starmap(np.empty, types)]
        given = inputs if order is None else map(inputs.__getitem__, order)
        slots = (shared, private, numbers, iota, *given, *outputs, *self.memory.constants)
        for run in runs:
            run(slots, seconds)
        for slot, offset, message in flags:
            if slots[slot].ravel().view(U8)[offset]:
                raise Error(message)
        self._idle_arenas.append((shared, private))
        return outputs

    def _remember(self, shapes: tuple[Ints, ...]) -> _Sized | str:
        try:
            sized = self._sized(shapes)
        except UnfitShapes as error:
            sized = str(error)
        if len(self._recent) >= KEPT_SHAPES:
            self._recent.clear()
        self._recent[shapes] = sized
        return sized

    def _sized(self, shapes: tuple[Ints, ...]) -> _Sized:
        results, numbers = self.shapes.numbers(shapes)
        shared, private = self.memory.arena_bytes(results)
        arena_bytes = shared, private * self.threads
        value = results.__getitem__
        outputs = [*zip(self._output_shapes.at(results), self._output_dtypes, strict=True)]
        count = max([0, *map(value, self.memory.iota_counts)])
        try:
            for shape, dtype in {*outputs, ((count,), I64), ((sum(arena_bytes),), U8)}:
                check_allocation(shape, dtype.itemsize)
        except Error as error:
            raise UnfitShapes(str(error)) from None
        if self.verify:
            self.verify(self.shapes.symbols(shapes))
        runs = [stage.sized(numbers, private) for stage in self.stages]
        flags = [(slot, value(offset), message) for slot, offset, message in self.flags]
        return _Sized(numbers, np.arange(count, dtype=I64), arena_bytes, outputs, runs, flags)


def _grown(arena: Array, size: int) -> Array:
    """With room to spare, as a cache keeps growing."""
    return arena if len(arena) >= size else aligned_empty((size + size // 4,), U8)
