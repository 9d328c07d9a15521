"""Ops that cut tensors apart, join them, or add a border."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from itertools import accumulate
from typing import Any, TypeVar, cast

import numpy as np

from ...kernels.arrays import F32, Array, Ints
from ...kernels.extents import at_most, ceil_div, maximum, minimum
from ..definition import Values, op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, shape, static_shape, tensor, type_of
from .base import NN, as_ints, constant_like
from .cuts import Cut, cut_of, taken
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import Rearranging, check_vectors, known_dims, known_ints
from .shapes import (
    as_extents,
    check_order,
    divided_evenly,
    normalize_axes,
    normalize_axis,
    product,
    same_dim,
    same_dtype,
    static,
    total,
    unknown_dims,
    with_dim,
)

_D = TypeVar("_D", bound=Dim)


def _optional_ints(array: Array | None) -> Ints | None:
    return None if array is None else as_ints(array)


@op("nn.slice", onnx="Slice")
class Slice(Rearranging):
    """`x[start:end:step]` on each of `axes`. Bounds beyond an axis stop at its ends."""

    x: Value
    starts: Value
    ends: Value
    axes: Value | None = None
    steps: Value | None = None

    @property
    def ranges(self) -> list[range] | None:
        """The indices taken from each axis, if they are all known."""
        x = static_shape(self.x)
        bounds = None if x is None else self._known_bounds(len(x))
        if x is None or bounds is None or not all(map(_is_known, bounds)):
            return None
        return [taken(extent, *static(own)) for extent, own in zip(x, bounds, strict=True)]

    @property
    def cuts(self) -> list[Cut] | None:
        """`ranges`, for extents and bounds that may be symbolic."""
        x = shape(self.x)
        if x is None or (bounds := self._known_bounds(len(x))) is None:
            return None
        cuts = [cut for dim, own in zip(x, bounds, strict=True) if (cut := cut_of(dim, *own))]
        if len(cuts) < len(x):
            return None
        # The type may say the same more simply, under assumptions that are guarded.
        counts = shape(self.out) or (None,) * len(x)
        return [cut._replace(length=n or cut.length) for cut, n in zip(cuts, counts, strict=True)]

    def _known_bounds(self, rank: int) -> list[Shape] | None:
        starts, ends = known_dims(self.starts), known_dims(self.ends)
        axes, steps = known_ints(self.axes), known_dims(self.steps)
        if starts is None or ends is None:
            return None
        if (axes is None) != (self.axes is None) or (steps is None) != (self.steps is None):
            return None
        return _bounds(rank, starts, ends, axes, steps)

    def infer(self) -> Tensor:
        check_vectors(starts=self.starts, ends=self.ends, axes=self.axes, steps=self.steps)
        element, x = type_of(self.x)
        if x is None or (bounds := self._known_bounds(len(x))) is None:
            return tensor(element, unknown_dims(x))
        return tensor(element, map(_sliced_extent, x, bounds))

    def compute(
        self, x: Array, starts: Array, ends: Array, axes: Array | None, steps: Array | None
    ) -> Array:
        bounds = _bounds(
            x.ndim, as_ints(starts), as_ints(ends), *map(_optional_ints, (axes, steps))
        )
        ranges = [taken(extent, *static(own)) for extent, own in zip(x.shape, bounds, strict=True)]
        return x[(..., *(slice(r.start, None if r.stop < 0 else r.stop, r.step) for r in ranges))]


def _bounds(
    rank: int, starts: Shape, ends: Shape, axes: Shape | None, steps: Shape | None
) -> list[Shape]:
    """The start, end and step for every axis."""
    listed = normalize_axes(range(len(starts)) if axes is None else static(axes), rank)
    steps = (1,) * len(starts) if steps is None else steps
    lengths = {len(starts), len(ends), len(listed), len(steps)}
    check(len(lengths) == 1, "starts, ends, axes and steps differ in length")
    check(0 not in steps, "a step is 0")
    bounds = dict(zip(listed, zip(starts, ends, steps, strict=True), strict=True))
    return [bounds.get(axis, (0, 2**63 - 1, 1)) for axis in range(rank)]


def _is_known(dims: Shape) -> bool:
    return all(isinstance(dim, int) for dim in dims)


def _sliced_extent(extent: Dim, bounds: Shape) -> Dim:
    cut = cut_of(extent, *bounds)
    return None if cut is None else cut.length


@op("nn.concat", onnx="Concat")
class Concat(Rearranging):
    """`inputs`, one after the other along `axis`."""

    inputs: Values
    axis: int

    def moves(self, position: int) -> bool:
        return True

    def infer(self) -> Tensor:
        check(self.inputs, "there is nothing to concatenate")
        element, shapes = same_dtype(*self.inputs), [shape(value) for value in self.inputs]
        known = [dims for dims in shapes if dims is not None]
        if not known:
            return tensor(element, None)
        check(len(set(map(len, known))) == 1, "the operands differ in rank")
        axis = normalize_axis(self.axis, len(known[0]))
        result = list(known[0])
        for dims in known[1:]:
            for other in set(range(len(dims))) - {axis}:
                result[other] = same_dim(result[other], dims[other], f"extents of axis {other}")
        result[axis] = total(None if dims is None else dims[axis] for dims in shapes)
        return tensor(element, result)

    def compute(self, *inputs: Array) -> Array:
        return np.concatenate(inputs, self.axis)


@op("nn.split", onnx="Split")
class Split(NN):
    """`x` cut along `axis` into pieces of the extents `split`, or else into equal ones.

    With `num_outputs`, the last of the equal pieces may fall short.
    """

    x: Value
    split: Value | None = None
    _: KW_ONLY
    axis: int = 0
    num_outputs: int | None = None
    outputs: int = 1

    def pieces(self, extent: Dim, split: Shape | None) -> Shape:
        """The extent of each result along `axis`."""
        count = self.outputs
        if split is not None:
            check(len(split) == count, f"{len(split)} extents for {count} results")
            check(not any(isinstance(d, int) and d < 0 for d in split), "an extent is negative")
            same_dim(total(split), extent, "the pieces against the whole")
            return as_extents(split) or ()
        problem = f"an extent of {extent} does not split into {count}"
        if extent is None or not self.num_outputs:
            return (divided_evenly(extent, count, problem),) * count
        piece = ceil_div(extent, count)
        last = extent - piece * (count - 1)
        check_order(0, last, problem)
        return (*[piece] * (count - 1), last)

    def infer(self) -> list[Tensor]:
        check_vectors(split=self.split)
        check(0 < self.outputs <= 2**16, f"cannot split into {self.outputs}")
        check(self.num_outputs in (None, self.outputs), "num_outputs is not the number of results")
        element, x = type_of(self.x)
        if x is None:
            return [tensor(element, None)] * self.outputs
        split = None if self.split is None else known_dims(self.split) or (None,) * self.outputs
        pieces = self.pieces(x[normalize_axis(self.axis, len(x))], known_ints(self.split) or split)
        return [tensor(element, with_dim(x, self.axis, piece)) for piece in pieces]

    def compute(self, x: Array, split: Array | None) -> list[Array]:
        pieces = self.pieces(x.shape[normalize_axis(self.axis, x.ndim)], _optional_ints(split))
        return np.split(x, list(accumulate(static(pieces[:-1]))), self.axis)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        # Older opsets lack `num_outputs`, and with it pieces that fall short.
        even = self.num_outputs is None or all(
            static_shape(piece) is not None and shape(piece) == shape(self.out)
            for piece in self.results
        )
        counted = self.split is None and (opset >= 18 or not even)
        return [Spelling.of(self, "Split", num_outputs=self.outputs if counted else None)]


@op("nn.pad", onnx="Pad")
class Pad(NN):
    """`x` with `pads[i]` cells before and `pads[len(axes) + i]` after `axes[i]`; negative crops."""

    x: Value
    pads: Value
    constant_value: Value | None = None
    axes: Value | None = None
    mode: str = "constant"

    @property
    def widths(self) -> list[tuple[int, int]] | None:
        """The cells before and after each axis, if they are known."""
        borders = self.borders
        is_static = borders is not None and all(map(_is_known, borders))
        return cast(list[tuple[int, int]], borders) if is_static else None

    @property
    def borders(self) -> list[tuple[Dim, Dim]] | None:
        """`widths`, each as far as it is known."""
        x = shape(self.x)
        pads = known_ints(self.pads) or known_dims(self.pads)
        axes = known_ints(self.axes)
        if x is None or pads is None or (axes is None) != (self.axes is None):
            return None
        return _widths(len(x), pads, axes)

    def padded(self, dims: Shape, widths: Sequence[tuple[Dim, Dim]]) -> Shape:
        result: list[Dim] = []
        for dim, (before, after) in zip(dims, widths, strict=True):
            result.append(total([dim, before, after]))
            if dim is None or before is None or after is None or before == after == 0:
                continue
            check_order(0, result[-1], f"pads {before} and {after} crop more than {dim}")
            if self.mode != "constant" and not at_most(maximum(before, after), 0):
                kept = dim + minimum(minimum(before, after), 0)
                check_order(1, kept, f"{self.mode} padding has nothing to copy")
        return tuple(result)

    def infer(self) -> Tensor:
        check(self.mode in ("constant", "reflect", "edge", "wrap"), f"bad mode {self.mode!r}")
        check_vectors(pads=self.pads, axes=self.axes)
        element, x = same_dtype(self.x, self.constant_value), shape(self.x)
        if self.constant_value is not None and (fill := static_shape(self.constant_value)):
            check(product(fill) == 1, "constant_value must be a scalar")
        if x is None or (borders := self.borders) is None:
            return tensor(element, unknown_dims(x))
        return tensor(element, self.padded(x, borders))

    def compute(self, x: Array, pads: Array, fill: Array | None, axes: Array | None) -> Array:
        widths = _widths(x.ndim, as_ints(pads), _optional_ints(axes))
        extents = static(self.padded(x.shape, widths))
        crops = zip(x.shape, widths, strict=True)
        kept = x[(..., *(slice(max(-b, 0), max(n + min(a, 0), 0)) for n, (b, a) in crops))]
        borders = [(max(before, 0), max(after, 0)) for before, after in widths]
        if self.mode != "constant" and x.ndim:
            return np.pad(kept, borders, cast(Any, self.mode))
        y = np.full(extents, 0 if fill is None else fill.reshape(()), x.dtype)
        y[tuple(slice(b, b + n) for n, (b, _) in zip(kept.shape, borders, strict=True))] = kept
        return y

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        x = node.inputs[0]
        if x is not None and "value" in node.attributes:
            fill = np.asarray(node.attributes.pop("value"), F32)
            return node.build(cls, constant_value=constant_like(x, fill)).results
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        return [replace(Spelling.of(self, "Pad"), since=19 if self.mode == "wrap" else 11)]


def _widths(rank: int, pads: Sequence[_D], axes: Ints | None) -> list[tuple[_D | int, _D | int]]:
    axes = normalize_axes(range(rank) if axes is None else axes, rank)
    check(len(pads) == 2 * len(axes), f"expected {2 * len(axes)} pads, got {len(pads)}")
    listed = {axis: (pads[i], pads[len(axes) + i]) for i, axis in enumerate(axes)}
    return [listed.get(axis, (0, 0)) for axis in range(rank)]
