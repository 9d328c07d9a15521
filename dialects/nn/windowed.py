"""What convolution and pooling share: strides, dilations and the ways to ask for padding."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...kernels.arrays import Array, Ints
from ...kernels.windows import Window
from ..tensor_op import check
from ..tensor_types import Dim, Value
from .base import NN
from .symbols import floor_divided, plus, times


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
        """The window with explicit padding; None if that depends on an unknown extent."""
        pads = self.pads if self.auto_pad == "NOTSET" else None
        window = explicit_window(kernel, len(extents), self.strides, self.dilations, pads)
        if self.auto_pad in ("NOTSET", "VALID"):
            return window
        check(self.auto_pad in ("SAME_UPPER", "SAME_LOWER"), f"bad auto_pad {self.auto_pad!r}")
        totals: list[int] = []
        for extent, span, stride in zip(extents, window.spans, window.strides, strict=True):
            if stride > 1 and not isinstance(extent, int):
                return None
            last = (extent - 1) % stride + 1 if isinstance(extent, int) else 1
            totals.append(max(span - last, 0))
        halves = tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
        before, after = halves if self.auto_pad == "SAME_UPPER" else reversed(halves)
        return replace(window, before=before, after=after)


def slid_extents(window: Window | None, extents: Sequence[Dim]) -> list[Dim]:
    """The extents of the result of sliding `window`."""
    result: list[Dim] = []
    for axis, extent in enumerate(extents):
        if window is None:
            result.append(None)
        elif isinstance(extent, int):
            slid = window.output_extent(axis, extent)
            check(slid > 0, f"a window of {window.spans[axis]} does not fit an extent of {extent}")
            result.append(slid)
        else:
            stride = window.strides[axis]
            slack = window.before[axis] + window.after[axis] - window.spans[axis] + stride
            result.append(floor_divided(plus(extent, slack), stride))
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
        if isinstance(spread, int):
            check(spread > 0, f"the padding leaves nothing of an extent of {covered}")
        result.append(spread)
    return result
