"""What convolution and pooling share: strides, dilations and the ways to ask for padding."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...kernels.arrays import Array, Ints
from ...kernels.extents import ceil_div, maximum
from ...kernels.windows import Window
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Value
from .base import NN
from .shapes import check_order, floor_divided, minus, plus, static, times


def channels_last(x: Array) -> Array:
    return np.moveaxis(x, 1, -1)


def channels_first(x: Array) -> Array:
    return np.moveaxis(x, -1, 1)


def explicit_window(
    kernel: Ints, rank: int, strides: Ints | None, dilations: Ints | None, pads: Ints | None
) -> Window:
    """The window over `rank` axes that these attributes describe."""
    strides, dilations = strides or (1,) * rank, dilations or (1,) * rank
    pads = pads or (0,) * 2 * rank
    check(len(kernel) == rank, f"a {len(kernel)}-D kernel cannot slide over {rank}-D data")
    check(len(strides) == len(dilations) == rank, f"expected {rank} strides and dilations")
    check(len(pads) == 2 * rank and min(pads, default=0) >= 0, f"bad pads {list(pads)}")
    check(
        min(kernel + strides + dilations, default=0) > 0,
        "the kernel, strides and dilations must be positive",
    )
    return Window(kernel, strides, dilations, pads[:rank], pads[rank:])


class Windowed(NN):
    """An op that slides a window over `x[N, C, *spatial]`."""

    x: Value
    _: KW_ONLY
    strides: Ints | None = None
    dilations: Ints | None = None
    pads: Ints | None = None
    auto_pad: str = "NOTSET"

    def window_for(self, kernel: Ints, extents: Sequence[Dim]) -> Window | None:
        """The window with explicit padding; None if that depends on an open extent."""
        window = self._stated_window(kernel, len(extents))
        if self.auto_pad in ("NOTSET", "VALID"):
            return window
        before, after = self.same_padding(kernel, extents)
        if not all(isinstance(pad, int) for pad in before + after):
            return None
        return replace(window, before=static(before), after=static(after))

    def same_padding(self, kernel: Ints, extents: Sequence[Dim]) -> tuple[Shape, Shape]:
        """The cells before and after each axis that `auto_pad` asks for, if it is a "SAME"."""
        check(self.auto_pad in ("SAME_UPPER", "SAME_LOWER"), f"bad auto_pad {self.auto_pad!r}")
        window = self._stated_window(kernel, len(extents))
        totals = list(map(_same_total, extents, window.spans, window.strides))
        smaller = tuple(floor_divided(total, 2) for total in totals)
        larger = tuple(map(minus, totals, smaller))
        return (smaller, larger) if self.auto_pad == "SAME_UPPER" else (larger, smaller)

    def slid(self, window: Window | None, extents: Sequence[Dim]) -> list[Dim]:
        """The extents of the result, even where the padding depends on the input's."""
        if window is not None or not self.auto_pad.startswith("SAME"):
            return slid_extents(window, extents)
        strides = self.strides or (1,) * len(extents)
        check(len(strides) == len(extents) and min(strides) > 0, f"bad strides {list(strides)}")
        for extent in extents:
            check_order(1, extent, "a window does not fit an extent of 0")
        return [
            None if extent is None else ceil_div(extent, stride)
            for extent, stride in zip(extents, strides, strict=True)
        ]

    def _stated_window(self, kernel: Ints, rank: int) -> Window:
        pads = self.pads if self.auto_pad == "NOTSET" else None
        return explicit_window(kernel, rank, self.strides, self.dilations, pads)


def _same_total(extent: Dim, span: int, stride: int) -> Dim:
    """The padding that gives one window for each stride that starts within `extent`."""
    if stride == 1:
        return span - 1
    return None if extent is None else maximum(span - 1 - (extent - 1) % stride, 0)


def slid_extents(window: Window | None, extents: Sequence[Dim]) -> list[Dim]:
    """The extents of the result of sliding `window`."""
    result: list[Dim] = []
    for axis, extent in enumerate(extents):
        if window is None or extent is None:
            result.append(None)
            continue
        slid = window.output_extent(axis, extent)
        check_order(1, slid, f"a window of {window.spans[axis]} does not fit an extent of {extent}")
        result.append(slid)
    return result


def spread_extents(window: Window | None, extents: Sequence[Dim]) -> list[Dim]:
    """The extents that `window` covers, less its padding, when it stops `extents` times."""
    result: list[Dim] = []
    for axis, extent in enumerate(extents):
        if window is None:
            result.append(None)
            continue
        covered = plus(times(plus(extent, -1), window.strides[axis]), window.spans[axis])
        spread = plus(covered, -window.before[axis] - window.after[axis])
        check_order(1, spread, f"the padding leaves nothing of an extent of {covered}")
        result.append(spread)
    return result
