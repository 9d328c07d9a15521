"""Each `npu` kernel as tile ops on whole tensors."""

from math import prod

from ...dialects import loop, npu
from ...dialects.loop import View
from ...dialects.tensor_types import extents
from ...kernels.arrays import Ints, is_float
from ...kernels.scalar import Formula, argument
from .emitter import Emitter, scratch
from .movement import Lowerings, copy, dense_copy
from .placement import Halo

_LONG_SUM = 16384


def extras(op: npu.Kernel, emitter: Emitter) -> list[View]:
    return [emitter.view(extra).broadcast_to(extents(op.out)) for extra in op.extras]


def with_dense_rows(view: View) -> View:
    """`view`, or a copy of it, whose last axis can be read with vector loads."""
    if view.strides[-1] == 1 or view.shape[-1] == 1 or isinstance(view.buffer.owner, loop.Constant):
        return view
    return dense_copy(view)


def padded_input(op: npu.Windowed, emitter: Emitter, repeats: int = 1) -> View:
    """The op's input with its padding around it, and each channel `repeats` times over."""
    x, needed, present = emitter.view(op.x), Halo.needed_by(op), emitter.halos.get(op.x)
    if repeats == 1 and (needed is None or (present and present.covers(needed))):
        return with_dense_rows(x) if needed is None else x
    shape = (*x.shape[:-1], x.shape[-1] * repeats)
    inside = emitter.padded(x.dtype, shape, needed) if needed else scratch(x.dtype, shape)
    if repeats == 1:
        copy(inside, x)
    else:
        copy(inside.split(-1, x.shape[-1], repeats), x.split(-1, x.shape[-1], 1))
    return inside


def grouped_matmul(
    results: list[View], patches: View, w: View, groups: int, epilogue: Formula
) -> None:
    """`results` are the output and the extras. Several groups become a leading batch axis."""
    if groups > 1:
        patches, w, *results = (
            view.split(-1, groups, view.shape[-1] // groups).move_axis(-2, 0)
            for view in (patches, w, *results)
        )
    loop.MatMul.of(results[0], [patches, w], results[1:], epilogue)


def reduce_into(
    out: View, x: View, axes: Ints, combiner: str, more: list[View], epilogue: Formula
) -> None:
    """`out` has the rank of `x`, with extent 1 on `axes`."""
    kept = [(1, 0) if axis in axes else own for axis, own in enumerate(x.axes)]
    x = x.with_axes([*kept, *(x.axes[axis] for axis in axes)])
    if combiner == "add" and is_float(x.dtype) and prod(x.shape[out.rank :]) > _LONG_SUM:
        x = _partial_sums(x)
    loop.Reduce.of(out, [x], more, epilogue, combiner=combiner)


def _partial_sums(x: View) -> View:
    """Sum the last axis, or blocks of it: one long running sum would drift by its rounding."""
    extent = x.shape[-1]
    block = next(size for size in range(min(extent, _LONG_SUM // 8), 0, -1) if extent % size == 0)
    if block == 1:
        return x
    blocks = x.split(-1, extent // block, block)
    partial = scratch(x.dtype, blocks.shape[:-1])
    loop.Reduce.of(partial, [blocks], [], Formula.of(argument(0, x.dtype)), combiner="add")
    return partial


def _conv(op: npu.Conv, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        patches = padded_input(op, emitter).patches(op.window)
        w, out = with_dense_rows(emitter.view(op.w)), emitter.destination(op.out)
        if op.route == "gemm" and prod(op.kernel_shape) > 1:
            patches = dense_copy(patches)
        grouped_matmul([out, *extras(op, emitter)], patches, w, op.groups, op.formula)


def _depthwise_conv(op: npu.DepthwiseConv, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        w = with_dense_rows(emitter.view(op.w))
        x = padded_input(op, emitter, repeats=w.shape[-1] // extents(op.x)[-1])
        out = emitter.destination(op.out)
        loop.Depthwise.of(out, [x.patches(op.window), w], extras(op, emitter), op.formula)


def _pool(op: npu.Pool, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, out = padded_input(op, emitter), emitter.destination(op.out)
        patches = x.patches(op.window).move_axis(-1, out.rank - 1)
        loop.Reduce.of(out, [patches], extras(op, emitter), op.formula, combiner=op.combiner)


def _matmul(op: npu.MatMul, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        a, b = emitter.view(op.a), with_dense_rows(emitter.view(op.b))
        out = emitter.destination(op.out)
        a = a.broadcast_to((*out.shape[:-1], a.shape[-1]))
        if b.rank > 2:
            b = b.broadcast_to((*out.shape[:-2], *b.shape[-2:]))
        loop.MatMul.of(out, [a, b], extras(op, emitter), op.formula)


def _reduce(op: npu.Reduce, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, out = emitter.view(op.x), emitter.destination(op.out)
        reduce_into(out, x, op.axes, op.combiner, extras(op, emitter), op.formula)


def _elementwise(op: npu.Elementwise, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        loop.Map.of([emitter.destination(op.out)], extras(op, emitter), op.formula)


LOWERINGS: Lowerings = {
    npu.Conv: _conv,
    npu.DepthwiseConv: _depthwise_conv,
    npu.Pool: _pool,
    npu.MatMul: _matmul,
    npu.Reduce: _reduce,
    npu.Elementwise: _elementwise,
}
