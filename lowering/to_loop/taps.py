"""The `taps` route: multiply each pixel by all taps at once, then add up those that meet.

A few filters would leave most lanes of a vector empty. Their taps, side by side, fill them.
"""

from collections.abc import Sequence
from math import prod

from ...dialects import loop, npu
from ...dialects.loop import View
from ...kernels.extents import ceil_div, evaluate
from ...kernels.scalar import Formula, argument
from ...kernels.windows import Window
from .emitter import Emitter
from .kernels import conv_factors, grouped_matmul
from .movement import lengthened
from .placement import Halo


def tap_products(emitter: Emitter, x: View, w: View, halo: Halo | None, run: int = 1) -> View:
    """For `x[N, *pixels, C]` and `w[*kernel, C, O]`, their products `[N, *pixels, taps * O]`.

    Zeros lie around the pixels as far as `halo` says.
    """
    *kernel, depth, features = w.shape
    used = evaluate(prod(kernel) * features, {})
    granule = min(emitter.machine.lanes(4), 1 << (used - 1).bit_length())
    columns = ceil_div(used, granule) * granule
    matrix = emitter.dense_copy(w.move_axis(-2, 0)).reshape((depth, used))
    assert matrix is not None
    matrix = lengthened(emitter, matrix, 1, columns)
    element = loop.MatMul.accumulator_for([x.dtype, w.dtype], "add")
    shape = (*x.shape[:-1], columns)
    products = emitter.padded(element, shape, halo) if halo else emitter.scratch(element, shape)
    grouped_matmul(emitter, [products], x, matrix, 1, Formula.of(argument(0, element)), run)
    return products.slice(-1, 0, used)


def add_taps(emitter: Emitter, results: Sequence[View], patches: View, epilogue: Formula) -> None:
    """Sum `patches[N, *pixels, *kernel, *kernel, O]` where a cell meets its own tap.

    `results` are the output and the extras.
    """
    out, *extras = results
    rank = out.rank - 2
    pixels = zip(out.shape[:-1], patches.strides, strict=False)
    cells = patches.axes[rank + 1 : -1 - rank]
    taps = patches.strides[-1 - rank : -1]
    diagonal = [(extent, stride + tap) for (extent, stride), tap in zip(cells, taps, strict=True)]
    terms = patches.with_axes([*pixels, patches.axes[-1], *diagonal])
    emitter.accumulate(loop.Reduce, out, [terms], extras, epilogue, combiner="add")


def conv_by_taps(op: npu.Conv, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, w, more, epilogue, run = conv_factors(op, emitter)
        window = op.window
        for axis, (before, after) in enumerate(zip(window.before, window.after, strict=True), 1):
            x = x.slice(axis, -before, before + x.shape[axis] + after)
        unpadded = Window.unpadded(window.kernel, window.strides, window.dilations)
        patches = tap_products(emitter, x, w, None, run).patches(unpadded)
        patches = patches.split(-1, *window.kernel, w.shape[-1])
        add_taps(emitter, [emitter.destination(op.out), *more], patches, epilogue)
