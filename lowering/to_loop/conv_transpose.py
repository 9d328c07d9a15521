"""A transposed convolution as one plain convolution for each output position modulo the stride.

Unlike inserting zeros between the pixels, this multiplies nothing that is known to be zero.
"""

from itertools import product
from math import gcd
from typing import NamedTuple

from ...dialects import npu
from ...dialects.loop import View
from ...dialects.tensor_types import dtype, extents
from ...kernels.scalar import Formula, argument, constant
from ...kernels.windows import Window
from .emitter import Emitter
from .kernels import extras, grouped_matmul, with_dense_rows
from .movement import Lowerings
from .placement import Halo


class _Phase(NamedTuple):
    """Along one axis: every `stride`-th output, and the taps that reach those."""

    outputs: range
    taps: range
    sources: range
    """The input that each tap reads for the first of the outputs."""


def _phases(window: Window, axis: int, extent: int) -> list[_Phase]:
    stride, dilation, before = window.strides[axis], window.dilations[axis], window.before[axis]
    common, phases = gcd(stride, dilation), list[_Phase]()
    for first in range(min(stride, extent)):
        reaching = (
            k for k in range(window.kernel[axis]) if (first + before - k * dilation) % stride == 0
        )
        taps = range(next(reaching, window.kernel[axis]), window.kernel[axis], stride // common)
        top, step = (first + before - taps.start * dilation) // stride, dilation // common
        phases.append(
            _Phase(range(first, extent, stride), taps, range(top, top - len(taps) * step, -step))
        )
    return phases


def _sliced(view: View, first_axis: int, ranges: list[range]) -> View:
    for axis, taken in enumerate(ranges, first_axis):
        view = view.slice(axis, taken.start, len(taken), taken.step)
    return view


def _conv_transpose(op: npu.ConvTranspose, emitter: Emitter) -> None:
    axes = [_phases(op.window, axis, n) for axis, n in enumerate(extents(op.out)[1:-1])]
    with emitter.step(op, op.route):
        source, w = emitter.view(op.x), with_dense_rows(emitter, emitter.view(op.w))
        read = [
            [0, *(s + last for p in phases for s in p.sources for last in (0, len(p.outputs) - 1))]
            for phases in axes
        ]
        after = (
            max(0, max(cells) + 1 - n) for cells, n in zip(read, source.shape[1:], strict=False)
        )
        x = emitter.padded(
            source.dtype, source.shape, Halo(tuple(-min(c) for c in read), tuple(after), 0)
        )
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
            grouped_matmul(
                emitter,
                [out, *more],
                patches,
                _sliced(w, 0, [p.taps for p in phases]),
                op.groups,
                op.formula,
            )


LOWERINGS: Lowerings = {npu.ConvTranspose: _conv_transpose}
