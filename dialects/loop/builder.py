"""Writing `loop` ops into a block, from views and formulas."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ...kernels.arrays import DType
from ...kernels.extents import Extent, Extents
from ...kernels.scalar import Formula
from ..tensor_types import Value
from .buffers import Alloc, ViewOp
from .clip import Clip
from .conditional import Conditional
from .counters import Loop, Rowwise
from .dependence import nested
from .scalar_region import to_region
from .tiles import Accumulating, Copy, Map
from .view import View

_Op = TypeVar("_Op", bound=Operation)


class Builder:
    """Appends to `block`, or to the body of the op that it is `inside`."""

    def __init__(self, block: Block) -> None:
        self.block = block

    def add(self, op: _Op) -> _Op:
        self.block.add_op(op)
        return op

    @contextmanager
    def inside(self, block: Block) -> Generator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    @contextmanager
    def loop(self, kind: type[Loop], counts: Sequence[Extent]) -> Generator[Sequence[Value]]:
        """Build inside a new loop, given its counters."""
        body = Block(arg_types=[IndexType()] * len(counts))
        self.add(kind(tuple(counts), Region(body)))
        with self.inside(body):
            yield body.args

    @contextmanager
    def clip(self, count: int, terms: Sequence[tuple[Value, int]], offset: int) -> Generator[Value]:
        """Build what runs only if `offset + Σ counter * step` is in `range(count)`, given it."""
        body = Block(arg_types=[IndexType()])
        counters, steps = zip(*terms, strict=True)
        self.add(Clip((count,), Region(body), counters=counters, steps=steps, offset=offset))
        with self.inside(body):
            yield body.args[0]

    @contextmanager
    def conditional(self, kind: type[Conditional], flag: View) -> Generator[None]:
        with self.inside(self.add(kind(self.value(flag), Region(Block()))).body.block):
            yield

    @contextmanager
    def rowwise(self, axes: int) -> Generator[None]:
        with self.inside(self.add(Rowwise(axes, Region(Block()))).body.block):
            yield

    def value(self, view: View) -> Value:
        if view == View.of(view.buffer):
            return view.buffer
        counters, steps = zip(*view.steps, strict=True) if view.steps else ((), ())
        place = {"shape": view.shape, "strides": view.strides, "steps": steps}
        return self.add(ViewOp(view.buffer, counters, offset=view.offset, **place)).results[0]

    def scratch(self, dtype: DType, shape: Extents) -> View:
        """A new buffer, which lasts as long as the current block."""
        return View.of(self.add(Alloc(dtype, shape)).results[0])

    def copy(self, out: View, source: View) -> None:
        if out != source and 0 not in out.shape:
            self.add(Copy(self.value(out), self.value(source.broadcast_to(out.shape))))

    def dense_copy(self, view: View) -> View:
        dense = self.scratch(view.dtype, view.shape)
        self.copy(dense, view)
        return dense

    def map(self, outs: Sequence[View], ins: Sequence[View], formula: Formula) -> None:
        views = [self.value(view.broadcast_to(outs[0].shape)) for view in (*outs, *ins)]
        self.add(Map(views, to_region(formula, [view.dtype for view in ins]), len(outs)))

    def accumulate(
        self,
        kind: type[Accumulating],
        out: View,
        ins: Sequence[View],
        extras: Sequence[View],
        epilogue: Formula,
        **properties: Any,
    ) -> None:
        combiner = properties.get("combiner", "add")
        accumulator = kind.accumulator_for([view.dtype for view in ins], combiner)
        region = to_region(epilogue, [accumulator, *(view.dtype for view in extras)])
        operands: list[Any] = [self.value(view) for view in (out, *ins)]
        more = [self.value(view.broadcast_to(out.shape)) for view in extras]
        self.add(kind(*operands, extras=more, epilogue=region, **properties))


@contextmanager
def building_before(op: Operation) -> Generator[Builder]:
    builder = Builder(Block())
    yield builder
    Rewriter.inline_block(builder.block, InsertPoint.before(op))


@contextmanager
def replacing(op: Operation) -> Generator[Builder]:
    """Build what takes the place of `op`."""
    with building_before(op) as builder:
        yield builder
    erase(op)


def erase_unused(value: Value) -> None:
    """Erase a view or a buffer, unless something uses it."""
    op = value.owner
    if isinstance(op, Operation) and op.parent is not None and value.first_use is None:
        erase(op)


def erase(op: Operation) -> None:
    """Erase `op`, and the views and buffers that only it used."""
    inner = list(nested(op))
    used = [value for each in inner for value in each.operands if value.owner not in inner]
    op.detach()
    op.erase()
    op.properties = {}  # Frees its weights now; the op itself waits for the collector.
    for value in used:
        erase_unused(value)
