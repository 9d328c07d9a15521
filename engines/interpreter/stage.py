"""Steps for the interpreter, as plain data. xDSL's own interpreter costs twenty times more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from itertools import product
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...kernels.arrays import U8, Array, DType
from ..calculator import Cell
from ..executable import Run, Slots
from ..lock import COMPILING
from ..lone_op import LoneOp


class _State(NamedTuple):
    slots: Slots
    numbers: list[int]
    counters: dict[int, int]


class Operand(NamedTuple):
    """A strided view of a slot. Distances are in bytes."""

    slot: int
    dtype: DType
    start: Cell
    shape: Sequence[Cell]
    strides: Sequence[Cell]
    steps: Sequence[tuple[int, Cell]]
    """How far it moves with each counter."""

    def array(self, state: _State) -> Array:
        slots, numbers, counters = state
        shape = [numbers[extent] for extent in self.shape]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        first = numbers[self.start] + sum(counters[c] * numbers[step] for c, step in self.steps)
        memory = slots[self.slot].reshape(-1).view(U8)
        strides = [numbers[stride] for stride in self.strides]
        return np.ndarray(shape, self.dtype, memory, first, strides)


@dataclass(eq=False)
class Kernel:
    op: LoneOp
    operands: Sequence[Operand]
    _function: Callable[..., None] | None = field(default=None, init=False)

    def __reduce__(self) -> tuple[type["Kernel"], tuple[LoneOp, Sequence[Operand]]]:
        return Kernel, (self.op, self.operands)

    def run(self, state: _State) -> None:
        if self._function is None:
            with COMPILING:
                from .tile_kernels import kernel_of

                self._function = kernel_of(self.op.op)
        self._function(*[operand.array(state) for operand in self.operands])


class Nest(NamedTuple):
    """Loops, or with no counters a plain sequence."""

    counters: Sequence[int]
    counts: Sequence[Cell]
    body: Sequence["Statement"]

    def run(self, state: _State) -> None:
        for values in product(*(range(state.numbers[count]) for count in self.counts)):
            state.counters.update(zip(self.counters, values, strict=True))
            for statement in self.body:
                statement.run(state)


class Guarded(NamedTuple):
    flag: Operand
    repeats: bool
    body: Nest

    def run(self, state: _State) -> None:
        while self.flag.array(state).any():
            self.body.run(state)
            if not self.repeats:
                break


class Clipped(NamedTuple):
    counter: int
    stop: Cell
    offset: int
    terms: Sequence[tuple[int, int]]
    body: Nest

    def run(self, state: _State) -> None:
        position = self.offset + sum(state.counters[c] * step for c, step in self.terms)
        if 0 <= position < state.numbers[self.stop]:
            state.counters[self.counter] = position
            self.body.run(state)


Statement: TypeAlias = Nest | Guarded | Clipped | Kernel


@cache
def _blas() -> Any:
    with COMPILING:
        return import_module("threadpoolctl").ThreadpoolController().select(user_api="blas")


@dataclass(eq=False)
class InterpretedStage:
    """Loops run in order; `threads` is how many BLAS may use."""

    steps: dict[int, Nest]
    """By their places in the plan."""
    visits: Sequence[tuple[int, dict[int, int]]]
    """Each a step, and the counters of the loops around it."""
    threads: int

    def sized(self, numbers: Array, private_bytes: int) -> Run:
        return partial(self._run, numbers.tolist())

    def _run(self, numbers: list[int], slots: Slots, seconds: Array | None) -> None:
        state = _State(slots, numbers, {})
        with np.errstate(all="ignore"), _blas().limit(limits=self.threads):
            for number, counters in self.visits:
                start = perf_counter()
                state.counters.update(counters)
                self.steps[number].run(state)
                if seconds is not None:
                    seconds[number] += perf_counter() - start
