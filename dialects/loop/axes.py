"""The axes that a tile op runs along, each with its stride in every operand."""

from collections.abc import Iterable
from typing import NamedTuple

from ...kernels.extents import Extent, Extents


class Axis(NamedTuple):
    extent: Extent
    strides: Extents
    """For each operand; 0 if it does not vary along this axis."""


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """The same positions in the same order, on as few axes as possible."""
    result: list[Axis] = []
    for axis in axes:
        if axis.extent == 1:
            continue
        if result and result[-1].strides == tuple(axis.extent * s for s in axis.strides):
            result[-1] = Axis(result[-1].extent * axis.extent, axis.strides)
        else:
            result.append(axis)
    return result
