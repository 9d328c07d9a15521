"""The quantities of an op that hardware puts bounds on. To add one, list it in `MEASURES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import ceil, prod

from xdsl.ir import Operation

from ..dialects import nn, npu
from ..dialects.nn.pooling import Pool
from ..dialects.nn.shapes import product
from ..dialects.nn.windowed import Windowed
from ..dialects.tensor_types import Dim, Shape, Value, dtype, extents, rank, shape

_UNKNOWN: Shape = (None,)
_DEGREES = {"nearest": 0, "linear": 1, "cubic": 3}


def _dims(value: Value) -> Shape:
    dims = shape(value)
    return _UNKNOWN if dims is None else dims


def _axis(value: Value, axis: int) -> Shape:
    dims = shape(value)
    return _UNKNOWN if dims is None else dims[axis : axis + 1]


def _data(op: Operation) -> Sequence[Value]:
    """The first operand and the results. Other operands may be shapes or indices."""
    return [*op.operands[:1], *op.results]


def _kernel(op: Operation) -> Shape:
    if isinstance(op, nn.Conv | nn.ConvTranspose):
        return _dims(op.w)[2:] or _UNKNOWN
    return op.kernel_shape if isinstance(op, Pool) else ()


def _padding(op: Operation) -> Shape:
    if not isinstance(op, nn.Conv | nn.ConvTranspose | Pool):
        return ()
    return _UNKNOWN if (window := op.window) is None else (*window.before, *window.after)


def _group_channels(op: Operation) -> Shape:
    if isinstance(op, nn.ConvTranspose):
        return tuple(c // op.group if isinstance(c, int) else c for c in _axis(op.w, 0))
    return _axis(op.w, 1) if isinstance(op, nn.Conv) else ()


def _scales(op: Operation) -> Shape:
    """By how much a Resize enlarges each axis, rounded up."""
    if not isinstance(op, nn.Resize):
        return ()
    if (stated := nn.constant_value(op.scales)) is not None and stated.size:
        return tuple(ceil(scale) for scale in stated.flat)
    return tuple(
        ceil(new / old) if isinstance(old, int) and isinstance(new, int) and old else None
        for old, new in zip(_dims(op.x), _dims(op.out), strict=False)
        if old is None or old != new
    )


def _fractional_scale(op: Operation) -> Shape:
    """1 for each axis on which a Resize does not put a whole number of cells in place of one."""
    if not isinstance(op, nn.Resize):
        return ()
    shared = int(op.mode != "nearest" and op.coordinate_transformation_mode == "align_corners")
    return tuple(
        int(old == shared or (new - shared) % (old - shared) > 0)
        if isinstance(old, int) and isinstance(new, int)
        else None
        for old, new in zip(_dims(op.x), _dims(op.out), strict=False)
        if old is None or old != new
    )


def _beyond_kernel(op: Operation, lengths: Shape) -> Shape:
    """By how much each of `lengths`, which go round the spatial axes, exceeds the kernel."""
    return tuple(
        max(length - size, 0) if isinstance(length, int) and isinstance(size, int) else None
        for size, length in zip(cycle(_kernel(op)), lengths, strict=False)
    )


def _idle_padding(op: Operation) -> Shape:
    """The cells of a pad that no window reaches together with the image."""
    return _beyond_kernel(op, tuple(None if pad is None else pad + 1 for pad in _padding(op)))


def _implicit_padding(op: Operation) -> Shape:
    """1 if `auto_pad` or `ceil_mode` leaves the padding to be worked out."""
    automatic = isinstance(op, Windowed) and op.auto_pad != "NOTSET"
    return (int(automatic or (isinstance(op, Pool) and op.ceil_mode)),)


def _implicit_axes(op: Operation) -> Shape:
    """How many axes broadcasting adds to each operand that is not a scalar."""
    if not isinstance(op, nn.Elementwise):
        return ()
    return tuple(len(_dims(op.out)) - len(_dims(x)) for x in op.operands if _dims(x))


def _rows(op: Operation) -> tuple[Shape, Shape]:
    """The cells of a row along its axis, and how many rows there are."""
    if not isinstance(op, nn.Softmax | nn.LogSoftmax | nn.ArgMax | nn.ArgMin):
        return (), ()
    if not (dims := list(shape(op.x) or ())):
        return _UNKNOWN, _UNKNOWN
    return (dims.pop(op.axis),), (product(dims),)


def _full_operands(op: Operation) -> Shape:
    """How many operands have the shape of the result, so that they need no broadcasting."""
    if not isinstance(op, nn.Elementwise):
        return ()
    whole = [extent for extent in _dims(op.out) if extent != 1]
    return (sum([n for n in _dims(x) if n != 1] == whole for x in op.operands),)


def _sum_terms(op: Operation) -> Shape:
    """The products in one output of a convolution, with its channels rounded up to eights."""
    channels = (8 * ceil(c / 8) if isinstance(c, int) else None for c in _group_channels(op))
    return tuple(product([count, *_kernel(op)]) for count in channels)


MEASURES: dict[str, Callable[[Operation], Sequence[Dim]]] = {
    "rank": lambda op: [rank(value) for value in _data(op)],
    "extent": lambda op: [dim for value in _data(op) for dim in _dims(value)],
    "cells": lambda op: [product(_dims(value)) for value in _data(op)],
    "batch": lambda op: [dim for value in op.operands[:1] for dim in _axis(value, 0)],
    "channels": lambda op: [dim for value in _data(op) for dim in _axis(value, 1)],
    "kernel": _kernel,
    "kernel_height": lambda op: _kernel(op)[-2:-1],
    "kernel_width": lambda op: _kernel(op)[-1:],
    "kernel_area": lambda op: [product(_kernel(op))] if _kernel(op) else [],
    "stride": lambda op: op.strides or (1,) if isinstance(op, Windowed) else (),
    "dilation": lambda op: op.dilations or (1,) if isinstance(op, Windowed) else (),
    "padding": _padding,
    "gap": lambda op: _beyond_kernel(op, op.strides or ()) if isinstance(op, Windowed) else (),
    "idle_padding": _idle_padding,
    "groups": lambda op: [op.group] if isinstance(op, nn.Conv | nn.ConvTranspose) else [],
    "channels_per_group": _group_channels,
    "scale": _scales,
    "fractional_scale": _fractional_scale,
    "interpolation_degree": lambda op: [_DEGREES[op.mode]] if isinstance(op, nn.Resize) else [],
    "implicit_padding": _implicit_padding,
    "implicit_axes": _implicit_axes,
    "full_operands": _full_operands,
    "row_cells": lambda op: _rows(op)[0],
    "rows": lambda op: _rows(op)[1],
    "sum_terms": _sum_terms,
}
"""Each gives the numbers that must all be within the limit; none if it does not apply to the op."""


def _transposed_cells(op: Operation) -> Shape:
    """Along each axis, and along all but the two shortest together. An int32 counts as four."""
    if not isinstance(op, nn.Transpose):
        return ()
    longer = sorted(extent for extent in extents(op.x) if extent > 1)
    weight = 4 if dtype(op.x).itemsize >= 4 else 1
    return tuple(weight * cells for cells in (prod(longer[2:]), *longer))


def _cells_beside_reduction(op: Operation) -> Shape:
    """How many lie before and after each reduced axis but the last."""
    if not isinstance(op, npu.Reduce) or op.route != "reduce":
        return ()
    dims = list(extents(op.x))
    sides: list[int] = []
    for axis in op.axes:
        if axis < len(dims) - 1:
            sides += prod(dims[:axis]), prod(dims[axis + 1 :])
        dims[axis] = 1
    return tuple(sides)


LAYOUT_MEASURES: dict[str, Callable[[Operation], Sequence[Dim]]] = {
    "transposed_cells": _transposed_cells,
    "cells_beside_reduction": _cells_beside_reduction,
}
"""These depend on the layout that lowering picks, so they are taken of its ops, not the model's."""


@dataclass(frozen=True)
class Limit:
    """The values that one measure may take: those listed, or else those in a range."""

    measure: str
    values: tuple[int, ...] = ()
    least: int = 0
    most: int | None = None

    def __str__(self) -> str:
        if self.values:
            return " or ".join(map(str, self.values))
        if self.most is None:
            return f"at least {self.least}"
        return f"{self.least} to {self.most}" if self.least else f"at most {self.most}"

    def allows(self, number: int) -> bool:
        if self.values:
            return number in self.values
        return self.least <= number and (self.most is None or number <= self.most)

    def breach(self, op: Operation, *, lowered: bool = False) -> str | None:
        """How `op` is outside this limit. What is not known to be inside it is outside."""
        measure = (LAYOUT_MEASURES if lowered else MEASURES).get(self.measure)
        for found in measure(op) if measure else ():
            if not isinstance(found, int):
                return f"{self.measure} {self}, and here it is not known"
            if not self.allows(found):
                return f"{self.measure} {self}, not {found}"
        return None
