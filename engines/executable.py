"""A planned `loop` function, ready to run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ..errors import Error
from ..kernels.arrays import I64, U8, Array, DType, Ints, aligned_empty
from ..limits import check_allocation
from .calculator import Cell
from .memory import Memory
from .plan import Step
from .shapes import Shapes, UnfitShapes

KEPT_SHAPES = 16
"""How many specializations of a program, or of each of its segments, are kept."""

Run: TypeAlias = Callable[[Sequence[Array], Array | None], None]
"""Takes an array per slot. If it is given one of seconds, it adds each step's time to that."""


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
    _recent: dict[tuple[Ints, ...], _Sized] = field(default_factory=dict[tuple[Ints, ...], _Sized])
    _latest: _Sized | None = None
    _idle_arenas: list[list[Array]] = field(default_factory=list[list[Array]])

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

    def run(self, inputs: Sequence[Array], seconds: Array | None = None) -> list[Array]:
        """The arrays must be dense and of the function's types. Any number of threads may call."""
        shapes = tuple([array.shape for array in inputs])
        sized = self._latest = self._recent.get(shapes) or self._sized(shapes)
        arenas = self._arenas(sized.arena_bytes)
        outputs = [np.empty(shape, dtype) for shape, dtype in sized.outputs]
        slots = [*arenas, sized.numbers, sized.iota, *inputs, *outputs, *self.memory.constants]
        for run in sized.runs:
            run(slots, seconds)
        failed = [f for f in self.flags if slots[f.slot].ravel().view(U8)[sized.numbers[f.offset]]]
        self._idle_arenas.append(arenas)
        if failed:
            raise Error(failed[0].message)
        return outputs

    def _sized(self, shapes: tuple[Ints, ...]) -> _Sized:
        numbers = self.shapes.numbers(shapes)
        shared, private = self.memory.arena_bytes(numbers)
        arena_bytes = shared, private * self.threads
        outputs = [(tuple(numbers[[*dims]].tolist()), type) for type, dims in self.memory.outputs]
        count = int(numbers[[*self.memory.iota_counts]].max(initial=0))
        try:
            for shape, dtype in [*outputs, ((count,), I64), ((sum(arena_bytes),), U8)]:
                check_allocation(shape, dtype.itemsize)
        except Error as error:
            raise UnfitShapes(str(error)) from None
        if self.verify:
            self.verify(self.shapes.symbols(shapes))
        runs = [stage.sized(numbers, private) for stage in self.stages]
        if len(self._recent) >= KEPT_SHAPES:
            self._recent.clear()
        sized = self._recent[shapes] = _Sized(
            numbers, np.arange(count, dtype=I64), arena_bytes, outputs, runs
        )
        return sized

    def _arenas(self, sizes: tuple[int, int]) -> list[Array]:
        try:
            arenas = self._idle_arenas.pop()
        except IndexError:
            return [aligned_empty((size,), U8) for size in sizes]
        for number, size in enumerate(sizes):
            if arenas[number].size < size:  # With room to spare, as a cache keeps growing.
                arenas[number] = aligned_empty((size + size // 4,), U8)
        return arenas
