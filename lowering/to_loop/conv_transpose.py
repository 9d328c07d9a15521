"""A transposed convolution as one plain convolution for each output position modulo the stride.

Unlike inserting zeros between the pixels, this multiplies nothing that is known to be zero.
"""

from collections.abc import Sequence
from itertools import product
from math import gcd
from typing import NamedTuple

from ...dialects import npu
from ...dialects.loop import View
from ...dialects.nn.cuts import Cut
from ...dialects.tensor_types import dtype, exact_shape
from ...kernels.extents import Extent, bounds, ceil_div
from ...kernels.scalar import Formula, argument, constant
from ...kernels.windows import Window
from .emitter import Emitter
from .kernels import extras, grouped_matmul, with_dense_rows
from .movement import Lowerings
from .placement import Halo
from .taps import add_taps, tap_products


class _Phase(NamedTuple):
    """Along one axis: every `stride`-th output, and the taps that reach those."""

    outputs: Cut
    taps: range
    sources: range
    """The input that each tap reads for the first of the outputs."""


def _phases(window: Window, axis: int, extent: Extent) -> list[_Phase]:
    stride, dilation, before = window.strides[axis], window.dilations[axis], window.before[axis]
    common, phases = gcd(stride, dilation), list[_Phase]()
    for first in range(min(stride, extent) if isinstance(extent, int) else stride):
        reaching = (
            k for k in range(window.kernel[axis]) if (first + before - k * dilation) % stride == 0
        )
        taps = range(next(reaching, window.kernel[axis]), window.kernel[axis], stride // common)
        top, step = (first + before - taps.start * dilation) // stride, dilation // common
        phases.append(
            _Phase(
                Cut(first, ceil_div(extent - first, stride), stride),
                taps,
                range(top, top - len(taps) * step, -step),
            )
        )
    return phases


def _overhang(phases: list[_Phase], extent: Extent) -> int:
    """How far past an input of that `extent` the taps reach."""
    ends = (source + phase.outputs.length for phase in phases for source in phase.sources)
    return int(max([0, *(bounds(end - extent)[1] for end in ends)]))


def _sliced(view: View, first_axis: int, ranges: Sequence[range | Cut]) -> View:
    for axis, taken in enumerate(ranges, first_axis):
        length = len(taken) if isinstance(taken, range) else taken.length
        view = view.slice(axis, taken.start, length, taken.step)
    return view


def _conv_transpose(op: npu.ConvTranspose, emitter: Emitter) -> None:
    axes = [_phases(op.window, axis, n) for axis, n in enumerate(exact_shape(op.out)[1:-1])]
    with emitter.step(op, op.route):
        source, w = emitter.view(op.x), emitter.view(op.w)
        before = [max([0, *(-s for p in phases for s in p.sources)]) for phases in axes]
        after = [_overhang(phases, n) for phases, n in zip(axes, source.shape[1:], strict=False)]
        halo = Halo(tuple(before), tuple(after), 0)
        if op.route == "taps":
            x = tap_products(emitter, source, w, halo)
        else:
            x, w = emitter.padded(source.dtype, source.shape, halo), with_dense_rows(emitter, w)
            emitter.copy(x, source)
        results = [emitter.destination(op.out), *extras(op, emitter)]
        for phases in product(*axes):
            out, *more = (_sliced(view, 1, [p.outputs for p in phases]) for view in results)
            if not all(p.taps for p in phases):
                elements = [argument(i, view.dtype) for i, view in enumerate(more)]
                emitter.map(
                    [out], more, Formula.of(*op.formula(constant(0, dtype(op.x)), *elements))
                )
                continue
            taps = _sliced(x, 1, [p.sources for p in phases])
            pixels = zip(out.shape[:-1], x.strides, strict=False)
            patches = taps.with_axes([*pixels, *taps.axes[1:]])
            reaching = [p.taps for p in phases]
            if op.route == "taps":
                patches = patches.split(-1, *op.window.kernel, w.shape[-1])
                patches = _sliced(patches, 1 + 2 * len(phases), reaching)
                add_taps(emitter, [out, *more], patches, op.formula)
            else:
                weights = _sliced(w, 0, reaching)
                grouped_matmul(emitter, [out, *more], patches, weights, op.groups, op.formula)


LOWERINGS: Lowerings = {npu.ConvTranspose: _conv_transpose}
