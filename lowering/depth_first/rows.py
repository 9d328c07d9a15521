"""A step on whole tensors, read as work on the rows of buffers shaped `[samples, rows, ...]`."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from xdsl.dialects.func import ReturnOp

from ...dialects import loop
from ...dialects.loop import View, static
from ...dialects.tensor_types import Value
from ...kernels.arrays import BOOL
from ...kernels.extents import Extent


class Reach(NamedTuple):
    """An op's row `i` touches `span` rows of a buffer, from `first + i * advance` on."""

    first: int
    advance: int
    span: int


@dataclass(frozen=True, eq=False)
class RowOp:
    """A tile op that can run one row of one sample at a time."""

    op: loop.TileOp
    samples: Extent
    rows: int
    views: list[View]
    """Each operand, for the first row of the first sample."""
    sample_strides: list[int]
    row_strides: list[int]
    reaches: list[Reach | None]
    """None for an operand that does not go down the rows of its buffer."""

    @property
    def out(self) -> View:
        """Any further outputs lie in the same rows of the same buffer."""
        return self.views[0]

    @property
    def reads(self) -> list[tuple[View, Reach | None]]:
        return [*zip(self.views, self.reaches, strict=True)][len(self.op.outs) :]

    @property
    def is_total(self) -> bool:
        """Whether it reduces all rows to one result, as a global pooling does."""
        return self.row_strides[0] == 0

    @property
    def cost(self) -> int:
        """Roughly the operations for one row."""
        terms = prod(static(axis.extent for axis in self.op.axes()[1]) or ())
        return terms // (self.rows if self.is_total else 1) * self.size

    @property
    def size(self) -> int:
        """The elements that it writes for one row."""
        return prod(static(self.out.shape) or ())


class RowStep(NamedTuple):
    ops: list[RowOp]
    fills: list[loop.Map]
    """The ops that read nothing, as those that write padding."""


def row_step(step: loop.Step) -> RowStep | None:
    """None if `step` has a loop, a schedule, or an op that does not work row by row."""
    found = RowStep([], [])
    for op in step.body.ops:
        if op.results:
            continue
        if not isinstance(op, loop.TileOp) or op.schedule.given():
            return None
        if isinstance(op, loop.Map) and len(op.operands) == 1:
            found.fills.append(op)
        elif by_rows := _row_op(op):
            found.ops.append(by_rows)
        else:
            return None
    return found if found.ops else None


def _row_op(op: loop.TileOp) -> RowOp | None:
    if isinstance(op, loop.Compressed) or (cut := _cut_of(op)) is None:
        return None
    found = RowOp(op, cut.samples, cut.rows, [], [], [], [])
    tables = [table for table, _ in op.tables()]
    for operand, labels in zip(op.operands, op.labels(), strict=True):
        view, sample_stride = _narrowed(View.of(operand), labels, cut.sample_label)
        view, row_stride = _narrowed(view, labels, cut.row_label)
        if not isinstance(sample_stride, int) or not isinstance(row_stride, int):
            return None
        if static((view.offset, *view.shape, *view.strides)) is None:
            return None
        is_in_step = cut.samples == 1 or (sample_stride,) == View.of(view.buffer).strides[:1]
        goes_down = is_in_step and operand not in tables
        found.views.append(view)
        found.sample_strides.append(sample_stride)
        found.row_strides.append(row_stride)
        found.reaches.append(_reach(view, cut.rows, row_stride) if goes_down else None)
    outs = zip(found.views[: len(op.outs)], found.reaches, strict=False)
    return found if len({(view.buffer, reach) for view, reach in outs}) == 1 else None


class _Cut(NamedTuple):
    """The axes of an op that run along the samples and the rows, by their labels."""

    sample_label: int | None
    samples: Extent
    row_label: int
    rows: int


def _cut_of(op: loop.TileOp) -> _Cut | None:
    """A model's output may have its channels first, so the op that writes it follows its input."""
    uses = View.of(op.outs[0]).buffer.uses
    is_returned = any(isinstance(use.operation, ReturnOp) for use in uses)
    if cut := (_cut_by(op, len(op.outs)) if is_returned and op.ins else None) or _cut_by(op, 0):
        return cut
    has_total = isinstance(op, loop.Reduce) and op.accumulator != BOOL
    return _cut_by(op, 1, summed=True) if has_total else None


def _cut_by(op: loop.TileOp, operand: int, *, summed: bool = False) -> _Cut | None:
    """As the buffer of that operand has them. If `summed`, the op reduces the rows."""
    view = View.of(op.operands[operand])
    if not (size := row_size(view.buffer)):
        return None
    sample_label, samples = None, 1
    for label, (extent, stride) in zip(op.labels()[operand], view.axes, strict=True):
        if extent == 1 or label == len(op.shape) - 1:  # The last axis holds the vectors.
            continue
        if label >= 0 and sample_label is None and stride == View.of(view.buffer).strides[0]:
            sample_label, samples = label, extent
        elif (label < 0) == summed and isinstance(stride, int) and stride and stride % size == 0:
            return _Cut(sample_label, samples, label, extent) if isinstance(extent, int) else None
    return None


def _narrowed(view: View, labels: tuple[int, ...], label: int | None) -> tuple[View, Extent]:
    """`view` at the first position of the op's axis `label`, and its stride along that axis."""
    if label is None or label not in labels:
        return view, 0
    axis = labels.index(label)
    return view.slice(axis, 0, 1), view.strides[axis]


def row_size(buffer: Value) -> int:
    """The elements in one row of `buffer`, or 0 if it has no rows of a fixed size."""
    shape = static(loop.layout_of(buffer).shape[1:])
    return prod(shape[1:]) if shape and len(shape) > 1 else 0


def _reach(view: View, rows: int, row_stride: int) -> Reach | None:
    size = row_size(view.buffer)
    distances = static((extent - 1) * stride for extent, stride in view.axes)
    if not size or view.steps or distances is None or not isinstance(view.offset, int):
        return None
    if row_stride <= 0 or row_stride % size or min(distances) < 0:
        return None
    first = view.offset // size
    last = (view.offset + sum(distances)) // size
    advance = row_stride // size
    height = loop.layout_of(view.buffer).shape[1]
    if not isinstance(height, int) or last + (rows - 1) * advance >= height:
        return None
    return Reach(first, advance, last - first + 1)
