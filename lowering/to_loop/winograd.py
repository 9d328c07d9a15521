"""A 3x3 convolution as transforms around one matmul for each point of a Winograd tile.

Each transform runs down the columns and then along the rows, as two maps of a few views each.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np

from ...dialects import nn, npu
from ...dialects.loop import View, static
from ...dialects.tensor_types import exact_shape, extents
from ...kernels.arrays import CACHE_LINE, DType, accumulator_type, is_float
from ...kernels.extents import Extent, Extents, ceil_div, evaluate
from ...kernels.scalar import Formula, Scalar, argument
from ...kernels.winograd import INTEGER_GAIN, transform_data, transform_filters, transform_products
from .emitter import Emitter
from .integers import centred, is_narrow
from .kernels import extras, grouped_matmul, padded_input
from .placement import Halo

_MIN_BANDS = 8
"""With this many rows of tiles, threads can each take whole rows through all the stages."""


def lower_winograd(op: npu.Conv, emitter: Emitter) -> None:
    size, (batch, height, width, features) = op.winograd, exact_shape(op.out)
    side, bands, across = size + 2, ceil_div(height, size), ceil_div(width, size)
    run = min(emitter.machine.dot_run, 2) if is_narrow(op) else 1
    channels = ceil_div(extents(op.w)[-2], run) * run
    with emitter.step(op, op.route):
        x = (
            centred(op, channels, Halo.needed_by(op), emitter)
            if is_narrow(op)
            else padded_input(op, emitter)
        )
        x = x.slice(1, -op.pads[0], bands * size + 2).slice(2, -op.pads[1], across * size + 2)
        w, results = (
            _filters(op, channels, emitter),
            [emitter.destination(op.out), *extras(op, emitter)],
        )
        cached = evaluate(w.layout.nbytes, {}) <= 2 * emitter.machine.l2_bytes
        sums = None
        if static((height, width)) is None:
            sums = emitter.scratch(
                accumulator_type(x.dtype), (batch, bands, size, across, size, features)
            )
        tasks = batch * bands
        is_tall = not isinstance(tasks, int) or tasks >= _MIN_BANDS
        banded = cached and is_tall and (sums is not None or height % size == 0)
        with emitter.rowwise(2) if banded else nullcontext():
            factors = _planes(emitter, x.dtype, (batch, bands, side, side, across, channels))
            _transform_input(emitter, factors, x)
            products = _planes(emitter, accumulator_type(x.dtype), (*factors.shape[:-1], features))
            order = (0, 1, 2, 3, 4, 5) if banded else (2, 3, 0, 1, 4, 5)
            w = w.broadcast_to((batch, bands, *w.shape)) if banded else w
            same = Formula.of(argument(0, products.dtype))
            grouped_matmul(
                emitter, [products.permute(order)], factors.permute(order), w, 1, same, run
            )
            rows = _transform_columns(emitter, products)
            if sums is None:
                _transform_rows(emitter, results, rows, op.formula)
            else:
                _transform(emitter, _along(sums, 4), _along(rows, 3), transform_products)
        if sums is not None:
            _crop(emitter, results, sums, op.formula)


def _filters(op: npu.Conv, channels: int, emitter: Emitter) -> View:
    assert isinstance(op.w.owner, nn.Constant)
    widths, size = [(0, 0), (0, 0), (0, channels - extents(op.w)[-2]), (0, 0)], op.winograd
    key, weights = ("winograd", size, channels), op.w.owner.value
    return emitter.constant(
        weights.derive(key, lambda w: transform_filters(np.pad(w, widths), size))
    )


def _planes(emitter: Emitter, element: DType, shape: Extents) -> View:
    """A buffer whose planes lie a cache line further apart than they need, so as not to collide."""
    *outer, rows, columns = shape
    roomy = emitter.scratch(element, (*outer, rows * columns + CACHE_LINE // element.itemsize))
    return roomy.slice(-1, 0, rows * columns).split(-1, rows, columns)


def _fixed(extent: Extent) -> int:
    return evaluate(extent, {})


def _along(view: View, axis: int) -> list[View]:
    return [view.pick(axis, index) for index in range(_fixed(view.shape[axis]))]


def _transform(
    emitter: Emitter,
    outputs: list[View],
    inputs: list[View],
    transform: Callable[[Sequence[Scalar]], list[Scalar]],
) -> None:
    elements = [argument(i, view.dtype) for i, view in enumerate(inputs)]
    emitter.map(outputs, inputs, Formula.of(*transform(elements)))


def _transform_input(emitter: Emitter, factors: View, x: View) -> None:
    batch, bands, _, _, across, channels = factors.shape
    side = _fixed(factors.shape[2])
    columns = _planes(emitter, x.dtype, (batch, bands, side, x.shape[2], channels))
    rows = [x.slice(1, row, bands, side - 2) for row in range(side)]
    _transform(emitter, _along(columns, 2), rows, transform_data)
    pixels = [columns.slice(3, pixel, across, side - 2) for pixel in range(side)]
    _transform(emitter, _along(factors, 3), pixels, transform_data)


def _transform_columns(emitter: Emitter, products: View) -> View:
    batch, bands, side, _, across, features = products.shape
    rows = _planes(emitter, products.dtype, (batch, bands, side - 2, side, across, features))
    _transform(emitter, _along(rows, 2), _along(products, 2), transform_products)
    return rows


def _crop(emitter: Emitter, results: list[View], sums: View, epilogue: Formula) -> None:
    """The epilogue on what lies inside an image of open extents, where any tile may be the last."""
    out, *more = results
    strides = [sums.strides[axis] for axis in (0, 2, 4, 5)]
    emitter.map([out], [sums.with_axes([*zip(out.shape, strides, strict=True)]), *more], epilogue)


def _transform_rows(emitter: Emitter, results: list[View], rows: View, epilogue: Formula) -> None:
    """`results` are the output and the extras. The last tiles may reach past their edges."""
    bands, size = map(_fixed, rows.shape[1:3])
    height, width = map(_fixed, results[0].shape[1:3])
    if height % size:
        rows = rows.with_axes([rows.axes[0], (height, rows.strides[2]), *rows.axes[3:]])
    else:
        results = [view.split(1, bands, size) for view in results]
    whole, rest = divmod(width, size)
    for first, tiles, pixels in ((0, whole, size), (whole, int(rest > 0), rest)):
        if tiles:
            inputs = _along(rows.slice(-2, first, tiles), rows.rank - 3)
            strips = [
                [v.slice(-2, first * size + i, tiles, size) for v in results] for i in range(pixels)
            ]
            _finish(emitter, strips, inputs, epilogue)


def _finish(
    emitter: Emitter, strips: list[list[View]], inputs: list[View], epilogue: Formula
) -> None:
    """The last transform, with the epilogue on each pixel. A strip is an output and its extras."""
    totals = transform_products([argument(i, view.dtype) for i, view in enumerate(inputs)])
    numbers = {view: i for i, view in enumerate(inputs)}
    values: list[Scalar] = []
    for total, (_, *more) in zip(totals, strips, strict=False):
        exact = total if is_float(total.dtype) else total >> INTEGER_GAIN.bit_length() - 1
        values += epilogue(
            exact, *(argument(numbers.setdefault(v, len(numbers)), v.dtype) for v in more)
        )
    emitter.map([strip[0] for strip in strips], list(numbers), Formula.of(*values))
