"""Compile `loop` ops once into closures; xDSL's own interpreter costs twenty times more per op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController  # pyright: ignore[reportMissingTypeStubs]
from xdsl.ir import Block, Operation

from ...dialects import loop
from ...dialects.loop import View
from ...dialects.tensor_types import Tensor, Value
from ...errors import Error
from ...kernels.arrays import U8, Array
from ..executable import Run
from ..program_layout import ProgramLayout, Visit
from .tile_kernels import tile_kernel


@dataclass
class _Frame:
    slots: Sequence[Array]
    numbers: list[int]
    counters: dict[Value, int] = field(default_factory=dict[Value, int])


_Closure: TypeAlias = Callable[[_Frame], None]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")  # pyright: ignore[reportUnknownMemberType]


class InterpretedStage:
    """Loops run in order; `threads` is how many BLAS may use."""

    def __init__(self, visits: Sequence[Visit], layout: ProgramLayout, threads: int) -> None:
        steps = dict.fromkeys(visit.step for visit in visits)
        closures = {step: _block(step.body.block, layout) for step in steps}
        self._visits = [(closures[step], number, counters) for step, number, counters in visits]
        self._threads = threads

    def sized(self, numbers: Array, private_bytes: int) -> Run:
        return partial(self._run, numbers.tolist())

    def _run(self, numbers: list[int], slots: Sequence[Array], seconds: Array | None) -> None:
        frame = _Frame(slots, numbers)
        with np.errstate(all="ignore"), _blas().limit(limits=self._threads):
            for closure, number, counters in self._visits:
                start = perf_counter()
                frame.counters.update(counters)
                closure(frame)
                if seconds is not None:
                    seconds[number] += perf_counter() - start


def _block(block: Block, layout: ProgramLayout) -> _Closure:
    definitions = loop.Alloc | loop.ReadOnly | loop.ViewOp
    closures = [_statement(op, layout) for op in block.ops if not isinstance(op, definitions)]

    def run(frame: _Frame) -> None:
        for closure in closures:
            closure(frame)

    return run


def _statement(op: Operation, layout: ProgramLayout) -> _Closure:
    if isinstance(op, loop.Rowwise):
        return _block(op.body.block, layout)
    if isinstance(op, loop.Loop):
        return _loop(op, layout)
    if isinstance(op, loop.Conditional):
        return _conditional(op, layout)
    kernel = _kernel(op)
    arrays = [_array(View.of(operand), layout) for operand in op.operands]
    return lambda frame: kernel(*[array(frame) for array in arrays])


def _loop(op: loop.Loop, layout: ProgramLayout) -> _Closure:
    body = _block(op.body.block, layout)
    counters = op.body.block.args
    counts = layout.calculator.cells(op.counts)

    def run(frame: _Frame) -> None:
        for values in product(*(range(frame.numbers[count]) for count in counts)):
            frame.counters.update(zip(counters, values, strict=True))
            body(frame)

    return run


def _conditional(op: loop.Conditional, layout: ProgramLayout) -> _Closure:
    body, repeats = _block(op.body.block, layout), op.repeats
    flag = _array(View.of(op.flag), layout)

    def run(frame: _Frame) -> None:
        while flag(frame).any():
            body(frame)
            if not repeats:
                break

    return run


def _array(view: View, layout: ProgramLayout) -> Callable[[_Frame], Array]:
    dtype, cell = view.dtype, layout.calculator.cell
    slot, offset = layout.place_of(view)
    start = cell(offset)
    extents = [cell(extent) for extent in view.shape]
    strides = [cell(stride * dtype.itemsize) for stride in view.strides]
    steps = [(counter, cell(step * dtype.itemsize)) for counter, step in view.steps]

    def array(frame: _Frame) -> Array:
        numbers = frame.numbers
        shape = [numbers[extent] for extent in extents]
        if 0 in shape:
            return np.empty(shape, dtype)
        first = numbers[start] + sum(frame.counters[c] * numbers[step] for c, step in steps)
        memory = frame.slots[slot].reshape(-1).view(U8)
        return np.ndarray(shape, dtype, memory, first, [numbers[stride] for stride in strides])

    return array


def _kernel(op: Operation) -> Callable[..., None]:
    if isinstance(op, loop.TileOp):
        return tile_kernel(op)
    if isinstance(op, loop.Call):
        return _call(op)
    if isinstance(op, loop.Assert):
        return _assertion(op.message)
    raise Error(f"{op.name} cannot be part of a step")


def _call(op: loop.Call) -> Callable[..., None]:
    callee, written = op.callee, len(op.callee.results)

    def run(*arrays: Array) -> None:
        for out, result in zip(arrays, callee.evaluate(arrays[written:]), strict=False):
            if (out.shape, out.dtype) != (result.shape, result.dtype):
                got, declared = (Tensor(x.dtype, x.shape) for x in (result, out))
                raise Error(f"{callee.name}: the result is {got}, not {declared}")
            out[...] = result

    return run


def _assertion(message: str) -> Callable[..., None]:
    def run(failed: Array) -> None:
        if failed.any():
            raise Error(message)

    return run
