"""Padding: a copy of the inside, and then of a view for each border."""

import numpy as np

from ...dialects import nn
from ...dialects.loop import View
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import exact_shape
from ...kernels.extents import Extent
from .emitter import Emitter
from .movement import Lowerings, call


def _pad(op: nn.Pad, emitter: Emitter) -> None:
    borders = [(a, b) for a, b in op.borders or () if a is not None and b is not None]
    if len(borders) < len(exact_shape(op.x)):
        return call(op, emitter)
    source, widths = _cropped(emitter.view(op.x), borders)
    pairs = zip(source.shape, widths, strict=True)
    if not all(_may_copy(op.mode, n, width, emitter) for n, pair in pairs for width in pair):
        return call(op, emitter)
    with emitter.step(op, "copy"):
        filled = emitter.destination(op.out)
        for axis, (extent, (low, _)) in enumerate(zip(source.shape, widths, strict=True)):
            filled = filled.slice(axis, low, extent)
        emitter.copy(filled, source)
        fill = _fill(op, emitter) if op.mode == "constant" else None
        for axis, (low, high) in reversed(list(enumerate(widths))):
            extent = source.shape[axis]
            before, after = (fill, fill) if fill else _images(op.mode, filled, axis, low, high)
            emitter.copy(filled.slice(axis, -low, low), before)
            emitter.copy(filled.slice(axis, extent, high), after)
            filled = filled.slice(axis, -low, exact_shape(op.out)[axis])


def _cropped(
    x: View, borders: list[tuple[Extent, Extent]]
) -> tuple[View, list[tuple[Extent, Extent]]]:
    """What the pads that are known to be negative leave of `x`, and the other pads."""
    widths: list[tuple[Extent, Extent]] = []
    for axis, (low, high) in enumerate(borders):
        head, tail = (max(-pad, 0) if isinstance(pad, int) else 0 for pad in (low, high))
        x = x.slice(axis, head, x.shape[axis] - head - tail)
        widths.append((low + head, high + tail))
    return x, widths


def _may_copy(mode: str, extent: Extent, width: Extent, emitter: Emitter) -> bool:
    """Whether one view of `extent` cells can give a border of `width`."""
    needed = {"constant": 0, "edge": 1, "wrap": width, "reflect": width + 1}[mode]
    return emitter.assume_order(0, width) and emitter.assume_order(needed if width else 0, extent)


def _fill(op: nn.Pad, emitter: Emitter) -> View:
    if op.constant_value is None:
        return emitter.constant(TensorData.of(np.zeros((), emitter.view(op.x).dtype)))
    return emitter.view(op.constant_value).with_axes([])


def _images(mode: str, x: View, axis: int, low: Extent, high: Extent) -> tuple[View, View]:
    """The cells of `x` that go before it and after it on `axis`."""
    extent = x.shape[axis]
    if mode == "edge":
        return x.slice(axis, 0, 1), x.slice(axis, extent - 1, 1)
    if mode == "wrap":
        return x.slice(axis, extent - low, low), x.slice(axis, 0, high)
    return x.slice(axis, low, low, -1), x.slice(axis, extent - 2, high, -1)


LOWERINGS: Lowerings = {nn.Pad: _pad}
