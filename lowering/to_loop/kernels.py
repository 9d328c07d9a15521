"""Each `npu` kernel as tile ops on whole tensors."""

from dataclasses import replace
from functools import partial
from math import prod

from ...dialects import loop, npu
from ...dialects.loop import View
from ...dialects.loop.scalar_region import has_arithmetic
from ...dialects.tensor_types import exact_shape
from ...kernels.arrays import Ints, is_float
from ...kernels.extents import evaluate
from ...kernels.scalar import Formula, argument
from ...targets.routes import SME2
from ..register_blocks import typical
from .channels import are_planes, fill_channels
from .emitter import Emitter
from .integers import Factors, dense_factors, depthwise_factors, is_narrow, longest_run
from .movement import Lowerings
from .placement import Halo
from .streaming import fitting_route

_LONG_SUM = 16384
_MANY_COLUMNS = 16
"""So many repay a copy of the patches."""


def extras(op: npu.Kernel, emitter: Emitter) -> list[View]:
    return [emitter.view(extra).broadcast_to(exact_shape(op.out)) for extra in op.extras]


def with_dense_rows(emitter: Emitter, view: View) -> View:
    """`view`, or a copy of it, whose last axis can be read with vector loads."""
    if view.strides[-1] == 1 or view.shape[-1] == 1 or isinstance(view.buffer.owner, loop.Constant):
        return view
    return emitter.dense_copy(view)


def with_rows_joined(views: list[View], axes: int) -> list[View]:
    """Open leading `axes` as one, if all the views allow it, so that tiles can span them."""
    rows = prod(views[0].shape[:axes])
    joined = [view.reshape((rows, *view.shape[axes:])) for view in views]
    kept = [view for view in joined if view is not None]
    return views if isinstance(rows, int) or len(kept) < len(views) else kept


def padded_input(op: npu.Windowed, emitter: Emitter) -> View:
    """The op's input, with its padding around it."""
    x, needed = emitter.view(op.x), Halo.needed_by(op)
    if needed is None:
        return with_dense_rows(emitter, x)
    if emitter.is_padded(op.x, needed):
        return x
    inside = emitter.padded(x.dtype, x.shape, needed)
    if are_planes(x, x.shape[-1]) and has_arithmetic(x.dtype):
        fill_channels(emitter, inside, [x], argument(0, x.dtype))
    else:
        emitter.copy(inside, x)
    return inside


def _patches(op: npu.Windowed, x: View) -> View:
    """With the result's own spelling of the extents that are assumed to be equal."""
    patches, pixels = x.patches(op.window), exact_shape(op.out)[:-1]
    return replace(patches, shape=(*pixels, *patches.shape[len(pixels) :]))


def _with_taps_joined(patches: View, w: View) -> tuple[View, View]:
    """The pixels in a row of a patch and their channels as one axis, if they lie in one piece."""
    length = prod(patches.shape[-2:])
    a = patches.reshape((*patches.shape[:-2], length))
    b = w.reshape((*w.shape[:-3], length, w.shape[-1]))
    return (patches, w) if a is None or b is None or a.strides[-1] != 1 else (a, b)


def _with_longer_runs(
    emitter: Emitter, patches: View, w: View, taps: int, most: int
) -> tuple[View, View]:
    """Where the rows of a patch are very short, as with one channel, a copy joins them all."""
    a, b = _with_taps_joined(patches, w)
    length, columns = prod(patches.shape[-taps - 1 :]), w.shape[-1]
    flat = w.reshape((*w.shape[: -taps - 2], length, columns))
    gains = longest_run(length, most) >= 2 * longest_run(a.shape[-1], most)
    if flat is None or not gains or typical(columns) < _MANY_COLUMNS:
        return a, b
    joined = emitter.dense_copy(patches).reshape((*patches.shape[: -taps - 1], length))
    assert joined is not None
    return joined, flat


def grouped_matmul(
    emitter: Emitter,
    results: list[View],
    a: View,
    b: View,
    groups: int,
    epilogue: Formula,
    run: int = 1,
) -> None:
    """`results` are the output and the extras.

    Several groups become a leading batch axis, and each `run` of the inner axis an axis of its own.
    """
    if groups > 1:
        a, b, *results = (
            view.split(-1, groups, view.shape[-1] // groups).move_axis(-2, 0)
            for view in (a, b, *results)
        )
    if run > 1 and emitter.machine.dots_across:
        if (taps := a.rank - results[0].rank) > 0:
            a, b = _with_longer_runs(emitter, a, b, taps, run)
        run = longest_run(a.shape[-1], run)
    if run > 1:
        a, b = a.split(-1, a.shape[-1] // run, run), b.split(-2, b.shape[-2] // run, run)
        if not isinstance(b.buffer.owner, loop.Constant):  # Constants are interleaved when packed.
            b = emitter.dense_copy(b.move_axis(-2, -1)).move_axis(-1, -2)
    emitter.accumulate(loop.MatMul, results[0], [a, b], results[1:], epilogue)


def reduce_into(
    emitter: Emitter,
    out: View,
    x: View,
    axes: Ints,
    combiner: str,
    more: list[View],
    epilogue: Formula,
) -> None:
    """`out` has the rank of `x`, with extent 1 on `axes`."""
    kept = [(1, 0) if axis in axes else own for axis, own in enumerate(x.axes)]
    summed = sorted((x.axes[axis] for axis in axes), key=lambda own: -abs(typical(own[1])))
    x = x.with_axes([*kept, *summed])
    if (
        combiner == "add"
        and is_float(x.dtype)
        and x.dtype.itemsize >= 4
        and typical(prod(x.shape[out.rank :])) > _LONG_SUM
    ):
        x = _partial_sums(emitter, x)
    emitter.accumulate(loop.Reduce, out, [x], more, epilogue, combiner=combiner)


def _partial_sums(emitter: Emitter, x: View) -> View:
    """Sum the last axis, or blocks of it: one long running sum would drift by its rounding."""
    extent = x.shape[-1]
    if isinstance(extent, int):
        block = next(n for n in range(min(extent, _LONG_SUM // 8), 0, -1) if extent % n == 0)
    else:
        block = extent
    if block == 1:
        return x
    blocks = x.split(-1, 1 if block == extent else extent // block, block)
    partial = emitter.scratch(x.dtype, blocks.shape[:-1])
    emitter.accumulate(
        loop.Reduce, partial, [blocks], [], Formula.of(argument(0, x.dtype)), combiner="add"
    )
    return partial


def conv_factors(op: npu.Conv, emitter: Emitter) -> Factors:
    if is_narrow(op):
        return dense_factors(op, emitter)
    x, w = padded_input(op, emitter), with_dense_rows(emitter, emitter.view(op.w))
    return Factors(x, w, extras(op, emitter), op.formula)


def _conv(op: npu.Conv, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, w, more, epilogue, run = conv_factors(op, emitter)
        patches = _patches(op, x)
        if op.route == "gemm" and prod(op.kernel_shape) > 1:
            patches = emitter.dense_copy(patches)
        results = [emitter.destination(op.out), *more]
        with fitting_route(op, emitter, results, epilogue) as (results, epilogue):
            grouped_matmul(emitter, results, patches, w, op.groups, epilogue, run)


def _depthwise_conv(op: npu.DepthwiseConv, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        if is_narrow(op):
            x, w, more, epilogue, _ = depthwise_factors(
                op, partial(padded_input, op, emitter), emitter
            )
        else:
            x, w = padded_input(op, emitter), with_dense_rows(emitter, emitter.view(op.w))
            more, epilogue = extras(op, emitter), op.formula
        out, patches = emitter.destination(op.out), _patches(op, x)
        channels = x.shape[-1]
        filters = evaluate(w.shape[-1] // channels, {})
        for one in range(filters):
            own, weights, *rest = (v.slice(-1, one, channels, filters) for v in (out, w, *more))
            with fitting_route(op, emitter, [own, *rest], epilogue) as ((own, *rest), fitted):
                emitter.accumulate(loop.Depthwise, own, [patches, weights], rest, fitted)


def _pool(op: npu.Pool, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, out = padded_input(op, emitter), emitter.destination(op.out)
        patches = _patches(op, x).move_axis(-1, out.rank - 1)
        emitter.accumulate(
            loop.Reduce, out, [patches], extras(op, emitter), op.formula, combiner=op.combiner
        )


def _matmul(op: npu.MatMul, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        if is_narrow(op):
            a, b, more, epilogue, run = dense_factors(op, emitter)
            emitter.assume_order(exact_shape(op.a)[-1], op.longest_open_sum)
        else:
            a, b = emitter.view(op.a), with_dense_rows(emitter, emitter.view(op.b))
            more, epilogue, run = extras(op, emitter), op.formula, 1
        if op.route == SME2:
            a = with_dense_rows(emitter, a)
        out = emitter.destination(op.out)
        depth = b.shape[-2]
        a = a.broadcast_to((*out.shape[:-1], depth))
        b = b.broadcast_to((*(out.shape[:-2] if b.rank > 2 else ()), depth, out.shape[-1]))
        if b.rank == 2:
            out, a, *more = with_rows_joined([out, a, *more], out.rank - 1)
        with fitting_route(op, emitter, [out, *more], epilogue) as (results, epilogue):
            grouped_matmul(emitter, results, a, b, 1, epilogue, run)


def _reduce(op: npu.Reduce, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, out = emitter.view(op.x), emitter.destination(op.out)
        reduce_into(emitter, out, x, op.axes, op.combiner, extras(op, emitter), op.formula)


def _elementwise(op: npu.Elementwise, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        emitter.map([emitter.destination(op.out)], extras(op, emitter), op.formula)


LOWERINGS: Lowerings = {
    npu.Conv: _conv,
    npu.DepthwiseConv: _depthwise_conv,
    npu.Pool: _pool,
    npu.MatMul: _matmul,
    npu.Reduce: _reduce,
    npu.Elementwise: _elementwise,
}
