"""The ranges that a model's own Quantize and Dequantize ops give the tensors around them."""

from collections.abc import Mapping

from ..dialects.modules import scale_sources
from ..dialects.quant.grid import Grid
from ..dialects.quant.notes import CodedRange
from ..dialects.tensor_types import Value
from .integer_ops import Group
from .ranges import Histogram, min_max


def trained_range(group: Group, seen: Mapping[Value, Histogram]) -> CodedRange | None:
    """A range that the model has for one of `group`, and that clips none of the others."""
    neighbours = (op for x in group for op in (x.owner, *(use.operation for use in x.uses)))
    for grid in filter(None, map(Grid.of, neighbours)):
        if all(_holds(grid, seen[x]) or _is_clipped_anyway(x, grid, group) for x in group):
            return grid.range
    return None


def _holds(grid: Grid, histogram: Histogram) -> bool:
    low, high = grid.bounds
    lowest, highest = min_max([histogram])
    return low - grid.scale / 2 <= lowest and highest <= high + grid.scale / 2


def _is_clipped_anyway(x: Value, grid: Grid, group: Group) -> bool:
    """Whether all its readers round it to `grid`, or only move it to another of `group`."""
    return all(
        Grid.of(op) == grid or (x in scale_sources(op) and op.results[0] in group)
        for op in (use.operation for use in x.uses)
    )
