"""Ops that move elements, and those that change how they are stored."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from ....dialects import nn, quant
from ....dialects.quant.grid import Grid
from ....dialects.tensor_types import Value, dtype, extents
from ....errors import Error
from ....kernels.arrays import BOOL, F32, I32
from .constants import Constant
from .flatbuffer import SCHEMA
from .operands import Operands, all_but, holds_codes, natural, plain_codes, stored_type, writable
from .subgraph import Subgraph, Tensor
from .views import Frame, View

_MOST_PIECES = 10
"""TFLite Micro's limit on the inputs of CONCATENATION."""


def write_reshape(op: nn.Reshaping, held: Operands) -> None:
    held.views[op.out] = held.views[op.x].reshaped(extents(op.out))


def write_transpose(op: nn.Transpose, held: Operands) -> None:
    view = held.views[op.x]
    perm = op.order(len(view.shape))
    shape = extents(op.out)
    moved = view.transposed(perm) or View.of(view.laid_out(held.graph, perm, shape), shape)
    held.views[op.out] = moved


def _grid_of(op: quant.Quantize | quant.Dequantize) -> Grid:
    if grid := writable(Grid.stated(op)):
        return grid
    raise Error("TFLite's activations have one constant scale, and codes of 8 or symmetric 16 bits")


def write_quantize(op: quant.Quantize, held: Operands) -> None:
    if dtype(op.x) != F32:
        raise Error(f"TFLite quantizes no {dtype(op.x).name}")
    held.define_like(op.out, held.as_held(op.x, _grid_of(op)), op.x)


def write_dequantize(op: quant.Dequantize, held: Operands) -> None:
    held.define_like(op.out, held.as_held(op.x, _grid_of(op)), op.x)


def write_cast(op: nn.Cast, held: Operands) -> None:
    graph, to = held.graph, stored_type(op.to)
    if op.to == dtype(op.x):
        held.views[op.out] = held.views[op.x]
        return
    if holds_codes(op.out):
        raise Error(f"TFLite has no {op.to.name} without a scale")
    x = held.as_held(op.x, plain_codes(dtype(op.x)) if holds_codes(op.x) else None)
    x = graph.converted(x, None)
    if to == BOOL:
        flat = graph.reshaped(x, [int(np.prod(x.shape))])
        is_zero = graph.emit("EQUAL", [flat, graph.constant(np.zeros(1, x.dtype))], to=BOOL)
        x = graph.emit("LOGICAL_NOT", [is_zero])
    held.define_like(op.out, x if x.dtype == to else graph.emit("CAST", [x], to=to), op.x)


def write_concat(op: nn.Concat, held: Operands) -> None:
    graph, dims = held.graph, extents(op.out)
    inputs, axis = [x for x in op.inputs if 0 not in extents(x)], op.axis % len(dims)
    frame = held.frame(op.out, inputs, all_but([axis], dims))
    grid, position = held.common_grid("CONCATENATION", op.out, inputs), frame.position(axis)

    def joined(pieces: Sequence[Tensor]) -> Tensor:
        shape = list(pieces[0].shape)
        shape[position] = sum(piece.shape[position] for piece in pieces)
        return (
            graph.emit("CONCATENATION", pieces, shape, Axis=position) if pieces[1:] else pieces[0]
        )

    pieces = [held.get(x, frame, grid) for x in inputs]
    while len(pieces) > 1:
        pieces = [joined(pieces[i : i + _MOST_PIECES]) for i in range(0, len(pieces), _MOST_PIECES)]
    held.define(op.out, pieces[0], frame)


def sliced(graph: Subgraph, x: Tensor, ranges: Sequence[range]) -> Tensor:
    shape, starts = tuple(map(len, ranges)), graph.ints([taken.start for taken in ranges])
    steps = [taken.step if len(taken) > 1 else 1 for taken in ranges]
    if set(steps) == {1}:
        return x if shape == x.shape else graph.emit("SLICE", [x, starts, graph.ints(shape)], shape)
    ends = [taken[-1] + np.sign(step) for taken, step in zip(ranges, steps, strict=True)]
    to_the_start = sum(1 << axis for axis, end in enumerate(ends) if end < 0)
    inputs = [x, starts, graph.ints(ends), graph.ints(steps)]
    return graph.emit("STRIDED_SLICE", inputs, shape, EndMask=to_the_start)


def _cut(held: Operands, x: Value, y: Value, ranges: Sequence[range]) -> None:
    dims = extents(x)
    cuts = {axis: taken for axis, taken in enumerate(ranges) if taken != range(dims[axis])}
    frame = held.frame(y, [x], all_but(cuts, dims))
    whole = held.get(x, frame, held.grid(x))
    moved = {frame.position(axis): taken for axis, taken in cuts.items()}
    kept = [moved.get(axis, range(extent)) for axis, extent in enumerate(whole.shape)]
    held.define(y, sliced(held.graph, whole, kept), frame)


def write_slice(op: nn.Slice, held: Operands) -> None:
    if (ranges := op.ranges) is None:
        raise Error("TFLite Micro needs the bounds to be constant")
    _cut(held, op.x, op.out, ranges)


def write_split(op: nn.Split, held: Operands) -> None:
    ends = accumulate((extents(y)[op.axis] for y in op.results), initial=0)
    for y, (start, stop) in zip(op.results, pairwise(ends), strict=True):
        ranges = list(map(range, extents(op.x)))
        ranges[op.axis] = range(start, stop)
        if start < stop:
            _cut(held, op.x, y, ranges)


def padded(graph: Subgraph, x: Tensor, borders: Sequence[tuple[int, int]], fill: float) -> Tensor:
    """`fill` is a real value."""
    shape = tuple(extent + sum(border) for extent, border in zip(x.shape, borders, strict=True))
    if shape == x.shape:
        return x
    cell = x.grid.codes(np.array([fill])) if x.grid else np.array([fill], x.dtype)
    if cell.item() == (x.grid.zero_point if x.grid else 0):
        return graph.emit("PAD", [x, graph.ints(borders)], shape)
    return graph.emit("PADV2", [x, graph.ints(borders), graph.constant(cell, x.grid)], shape)


def write_pad(op: nn.Pad, held: Operands) -> None:
    """Lowering has left only the modes `constant` and `reflect`."""
    graph, widths = held.graph, op.widths
    if widths is None:
        raise Error("TFLite Micro needs the pads to be constant")
    # A reshape may have joined axes that lie apart. Taking them apart again saves two transposes.
    view, starts = held.views[op.x].unmerged([i for i, width in enumerate(widths) if any(width)])
    changed = {starts[axis]: width for axis, width in enumerate(widths) if any(width)}
    dims = tuple(n + sum(changed.get(axis, ())) for axis, n in enumerate(view.shape))
    frame = Frame.around(view, all_but(changed, view.shape))
    fills = [op.constant_value] if op.constant_value and op.mode == "constant" else []
    builtin = "PAD" if op.mode == "constant" else "MIRROR_PAD"
    grid = held.common_grid(builtin, op.out, [op.x, *fills])
    x = graph.converted(view.laid_out(graph, frame.order, frame.shape(view.shape)), grid)
    moved = {frame.position(axis): width for axis, width in changed.items()}
    both = [moved.get(axis, (0, 0)) for axis in range(len(x.shape))]
    kept = [range(max(-b, 0), n + min(a, 0)) for n, (b, a) in zip(x.shape, both, strict=True)]
    x, borders = sliced(graph, x, kept), [(max(b, 0), max(a, 0)) for b, a in both]
    if op.mode == "constant":
        fill = held.known(fills[0], "the padding's value").values.item() if fills else 0
        if grid and holds_codes(op.x):
            fill = (fill + plain_codes(dtype(op.x)).zero_point - grid.zero_point) * grid.scale
        y = padded(graph, x, borders, fill)
    else:
        shape, mode = frame.shape(dims), SCHEMA.MirrorPadMode.REFLECT
        y = graph.emit(builtin, [x, graph.ints(borders)], shape, Mode=mode)
    held.views[op.out] = View.of(y, dims, frame.order).reshaped(extents(op.out))


def write_gather(op: nn.Gather, held: Operands) -> None:
    graph, dims = held.graph, extents(op.x)
    axis, table = op.axis % len(dims), held.constants.get(op.x)
    frame = Frame.of(tuple(range(len(dims))), all_but([axis], dims))
    if table and dtype(op.x) == F32:
        grid = writable(table.grid)
        grid = grid if grid and grid.code_type.itemsize == 1 else None
        if grid is None:  # To expand all of it at each run would take as much RAM.
            held.constants[op.x] = Constant(table.values)
    else:
        grid = held.common_grid("GATHER", op.out, [op.x])
    x, indices = held.get(op.x, frame, grid), _indices(held, op.indices, dims[axis])
    shape, position = list(x.shape), frame.position(axis)
    shape[position] = indices.shape[0]
    y = graph.emit("GATHER", [x, indices], shape, Axis=position)
    held.define(op.out, y, natural(op.out))


def _indices(held: Operands, value: Value, extent: int) -> Tensor:
    """As a vector that counts from the start, since TFLite has no negative index."""
    graph = held.graph
    if known := held.constants.get(value):
        if not (-extent <= known.values.min() <= known.values.max() < extent):
            raise Error(f"an index is out of range for an extent of {extent}")
        return graph.ints(known.values.ravel() % extent)
    given = held.get(value, Frame((natural(value).order,)), None)
    from_end = graph.emit("CAST", [graph.emit("LESS", [given, graph.ints([0])], to=BOOL)], to=I32)
    return graph.emit("ADD", [given, graph.emit("MUL", [from_end, graph.ints([extent])])])
