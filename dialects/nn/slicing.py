"""Ops that cut tensors apart, join them, or add a border."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from itertools import accumulate
from typing import Any, cast

import numpy as np

from ...kernels.arrays import F32, Array, Ints
from ..definition import Values, op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, shape, static_shape, tensor, type_of
from .base import NN, as_ints, constant_like
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import Rearranging, check_vectors, known_dims, known_ints
from .shapes import (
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
from .symbols import capped, may_be_negative, minus, plus

_TO_THE_END = 2**31 - 1
"""Exporters write this, or more, for the end of an axis whose extent they do not know."""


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
        cuts = None if x is None else self._known_cuts(len(x))
        if x is None or cuts is None or not all(map(_is_known, cuts)):
            return None
        return [_taken(extent, *static(cut)) for extent, cut in zip(x, cuts, strict=True)]

    def _known_cuts(self, rank: int) -> list[Shape] | None:
        starts, ends = known_dims(self.starts), known_dims(self.ends)
        axes, steps = known_ints(self.axes), known_dims(self.steps)
        if starts is None or ends is None:
            return None
        if (axes is None) != (self.axes is None) or (steps is None) != (self.steps is None):
            return None
        return _cuts(rank, starts, ends, axes, steps)

    def infer(self) -> Tensor:
        check_vectors(starts=self.starts, ends=self.ends, axes=self.axes, steps=self.steps)
        element, x = type_of(self.x)
        if x is None or (cuts := self._known_cuts(len(x))) is None:
            return tensor(element, unknown_dims(x))
        return tensor(element, map(_sliced_extent, x, cuts))

    def compute(
        self, x: Array, starts: Array, ends: Array, axes: Array | None, steps: Array | None
    ) -> Array:
        cuts = _cuts(x.ndim, as_ints(starts), as_ints(ends), *map(_optional_ints, (axes, steps)))
        ranges = [_taken(extent, *static(cut)) for extent, cut in zip(x.shape, cuts, strict=True)]
        return x[(..., *(slice(r.start, None if r.stop < 0 else r.stop, r.step) for r in ranges))]


def _cuts(
    rank: int, starts: Shape, ends: Shape, axes: Shape | None, steps: Shape | None
) -> list[Shape]:
    """The start, end and step for every axis."""
    listed = normalize_axes(range(len(starts)) if axes is None else static(axes), rank)
    steps = (1,) * len(starts) if steps is None else steps
    lengths = {len(starts), len(ends), len(listed), len(steps)}
    check(len(lengths) == 1, "starts, ends, axes and steps differ in length")
    check(0 not in steps, "a step is 0")
    cuts = dict(zip(listed, zip(starts, ends, steps, strict=True), strict=True))
    return [cuts.get(axis, (0, 2**63 - 1, 1)) for axis in range(rank)]


def _is_known(dims: Shape) -> bool:
    return all(isinstance(dim, int) for dim in dims)


def _taken(extent: int, start: int, end: int, step: int) -> range:
    start, end = (bound + extent if bound < 0 else bound for bound in (start, end))
    low, high = (0, extent) if step > 0 else (-1, extent - 1)
    taken = range(min(max(start, 0), high), min(max(end, low), high), step)
    # A step that is never taken may be too large to multiply by a stride.
    return taken if len(taken) > 1 else range(taken[0], taken[0] + 1) if taken else range(0)


def _sliced_extent(extent: Dim, cut: Shape) -> Dim:
    if _is_known((extent, *cut)):
        return len(_taken(*static((extent, *cut))))
    start, end, step = cut
    to_the_end = end == extent or (isinstance(end, int) and end >= _TO_THE_END)
    if step != 1:
        return None
    if start == 0 and to_the_end:
        return extent
    # A symbolic bound is never negative, so it counts from the front.
    if to_the_end and not (isinstance(start, int) and start < 0):
        return None if may_be_negative(rest := minus(extent, start)) else rest
    if start == 0 and isinstance(end, str):
        if isinstance(extent, int):
            return capped(end, extent)
        return None if may_be_negative(minus(extent, end)) else end
    return None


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
            return split
        if not isinstance(extent, int):
            return (None,) * count
        piece = -(-extent // count)
        last = extent - piece * (count - 1)
        fits = last == piece or (self.num_outputs and last >= 0)
        check(fits, f"an extent of {extent} does not split into {count}")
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
        x, pads, axes = shape(self.x), known_ints(self.pads), known_ints(self.axes)
        if x is None or pads is None or (axes is None) != (self.axes is None):
            return None
        return _widths(len(x), pads, axes)

    def padded(self, dims: Shape, widths: Sequence[tuple[int, int]]) -> Shape:
        result: list[Dim] = []
        for dim, (before, after) in zip(dims, widths, strict=True):
            if not isinstance(dim, int):
                result.append(plus(dim, before + after))
                continue
            check(dim + before + after >= 0, f"pads {before} and {after} crop more than {dim}")
            if self.mode != "constant" and max(before, after) > 0:
                check(dim + min(before, after, 0) > 0, f"{self.mode} padding has nothing to copy")
            result.append(dim + before + after)
        return tuple(result)

    def infer(self) -> Tensor:
        check(self.mode in ("constant", "reflect", "edge", "wrap"), f"bad mode {self.mode!r}")
        check_vectors(pads=self.pads, axes=self.axes)
        element, x = same_dtype(self.x, self.constant_value), shape(self.x)
        if self.constant_value is not None and (fill := static_shape(self.constant_value)):
            check(product(fill) == 1, "constant_value must be a scalar")
        if x is not None and (widths := self.widths) is not None:
            return tensor(element, self.padded(x, widths))
        pads = known_dims(self.pads)
        if x is None or pads is None or self.axes is not None or len(pads) != 2 * len(x):
            return tensor(element, unknown_dims(x))
        return tensor(element, map(total, zip(x, pads, pads[len(x) :], strict=False)))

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


def _widths(rank: int, pads: Ints, axes: Ints | None) -> list[tuple[int, int]]:
    axes = normalize_axes(range(rank) if axes is None else axes, rank)
    check(len(pads) == 2 * len(axes), f"expected {2 * len(axes)} pads, got {len(pads)}")
    listed = {axis: (pads[i], pads[len(axes) + i]) for i, axis in enumerate(axes)}
    return [listed.get(axis, (0, 0)) for axis in range(rank)]
