"""Compile `loop` ops once into closures; xDSL's own interpreter costs twenty times more per op."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController  # pyright: ignore[reportMissingTypeStubs]
from xdsl.ir import Block, Operation

from ...dialects import loop
from ...dialects.loop import View
from ...dialects.tensor_types import Value
from ...errors import Error
from ...kernels.arrays import U8, Array
from ..memory import Place
from .tile_kernels import tile_kernel


@dataclass
class _Frame:
    slots: Sequence[Array]
    counters: dict[Value, int] = field(default_factory=dict[Value, int])


_Closure: TypeAlias = Callable[[_Frame], None]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")  # pyright: ignore[reportUnknownMemberType]


def interpret_steps(
    steps: Sequence[loop.Step], places: Mapping[Value, Place], threads: int
) -> Callable[[Sequence[Array], list[float] | None], None]:
    """Loops run in order; `threads` is how many BLAS may use."""
    closures = [_block(step.body.block, places) for step in steps]

    def run(slots: Sequence[Array], seconds: list[float] | None) -> None:
        frame = _Frame(slots)
        with np.errstate(all="ignore"), _blas().limit(limits=threads):
            for closure in closures:
                start = perf_counter()
                closure(frame)
                if seconds is not None:
                    seconds.append(perf_counter() - start)

    return run


def _block(block: Block, places: Mapping[Value, Place]) -> _Closure:
    closures = [_statement(op, places) for op in block.ops if not op.results]

    def run(frame: _Frame) -> None:
        for closure in closures:
            closure(frame)

    return run


def _statement(op: Operation, places: Mapping[Value, Place]) -> _Closure:
    if isinstance(op, loop.Rowwise):
        return _block(op.body.block, places)
    if isinstance(op, loop.Loop):
        return _loop(op, places)
    arrays = [_array(View.of(operand), places) for operand in op.operands]
    kernel = _kernel(op)
    return lambda frame: kernel(*[array(frame) for array in arrays])


def _loop(op: loop.Loop, places: Mapping[Value, Place]) -> _Closure:
    body, counters, counts = _block(op.body.block, places), op.body.block.args, op.counts

    def run(frame: _Frame) -> None:
        for values in product(*map(range, counts)):
            frame.counters.update(zip(counters, values, strict=True))
            body(frame)

    return run


def _array(view: View, places: Mapping[Value, Place]) -> Callable[[_Frame], Array]:
    (slot, start), dtype, shape = places[view.buffer], view.dtype, view.shape
    strides = [stride * dtype.itemsize for stride in view.strides]
    steps = [(counter, step * dtype.itemsize) for counter, step in view.steps]
    start += view.offset * dtype.itemsize

    def array(frame: _Frame) -> Array:
        if 0 in shape:
            return np.empty(shape, dtype)
        offset = start + sum(frame.counters[counter] * step for counter, step in steps)
        return np.ndarray(shape, dtype, frame.slots[slot].reshape(-1).view(U8), offset, strides)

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
            assert (out.shape, out.dtype) == (result.shape, result.dtype), (
                f"{callee.name} misinfers"
            )
            out[...] = result

    return run


def _assertion(message: str) -> Callable[..., None]:
    def run(failed: Array) -> None:
        if failed.any():
            raise Error(message)

    return run
