"""Resizing by interpolation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from fractions import Fraction
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import F32, F64, I64, Array, Ints
from ...kernels.extents import minimum
from ...kernels.resample import (
    ROUNDINGS,
    Taps,
    cubic,
    filter_taps,
    nearest_taps,
    resample,
    triangle,
)
from ..definition import op
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, exact_shape, static_shape, tensor, type_of
from .base import NN, as_ints, constant, constant_value
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import check_vectors, known_dims
from .premises import presume_order
from .shapes import check_order, normalize_axes, static, unknown_dims

_SHORTEST_LIMIT = 4096
"""A formula for a scaled extent is worth having if it holds this far."""
_CROP = "tf_crop_and_resize"
_TRANSFORMATIONS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
    _CROP,
)


class _Axis(NamedTuple):
    """How one axis changes."""

    old: int
    new: int
    scale: float
    crop: tuple[float, float]


@op("nn.resize", onnx="Resize")
class Resize(NN):
    """`x` interpolated along `axes`, by the factors `scales` or to the extents `sizes`."""

    x: Value
    roi: Value | None = None
    scales: Value | None = None
    sizes: Value | None = None
    _: KW_ONLY
    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    antialias: bool = False
    exclude_outside: bool = False
    extrapolation_value: float = 0.0
    axes: Ints | None = None
    keep_aspect_ratio_policy: str = "stretch"

    def taps(self) -> list[Taps | None] | None:
        """For each axis, the cells that each new cell weighs, or None if the axis is untouched.

        None if the operands are not known well enough, or if some cells are extrapolated.
        """
        x, target, roi = static_shape(self.x), self._known_target(), constant_value(self.roi)
        if x is None or target is None or static_shape(self.out) is None:
            return None
        if self.coordinate_transformation_mode == _CROP and roi is None and self.roi is not None:
            return None
        if not all(isinstance(size, int) for size in target[1]):
            return None
        axes = self._plan(x, roi, *target)
        if any(self._extrapolated(axis).any() for axis in axes):
            return None
        return [self._axis_taps(axis) for axis in axes]

    def given_scales(self) -> dict[int, float] | None:
        """By axis; empty if it is given sizes, and None if its scales are not constant."""
        if (target := self._known_target()) is None:
            return None
        return dict(zip(self._listed_axes(len(exact_shape(self.x))), target[0], strict=False))

    def infer(self) -> Tensor:
        for name, choices in {
            "mode": ("nearest", "linear", "cubic"),
            "coordinate_transformation_mode": _TRANSFORMATIONS,
            "nearest_mode": ROUNDINGS,
            "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
        }.items():
            check(getattr(self, name) in choices, f"bad {name} {getattr(self, name)!r}")
        check_vectors(sizes=self.sizes)
        (element, x), target = type_of(self.x), self._known_target()
        if x is None or target is None:
            return tensor(element, unknown_dims(x))
        return tensor(element, self._resolve(x, *target)[0])

    def compute(
        self, x: Array, roi: Array | None, scales: Array | None, sizes: Array | None
    ) -> Array:
        axes = self._plan(x.shape, roi, _floats(scales), () if sizes is None else as_ints(sizes))
        y = resample(x, [self._axis_taps(axis) for axis in axes])
        for position, axis in enumerate(axes):
            if (outside := self._extrapolated(axis)).any():
                fill = np.asarray(self.extrapolation_value).astype(x.dtype)
                y = np.where(outside.reshape(-1, *[1] * (x.ndim - position - 1)), fill, y)
        return y

    def _known_target(self) -> tuple[list[float], Shape] | None:
        """The scales and the sizes, each empty if absent."""
        if sizes := known_dims(self.sizes):
            return _floats(constant_value(self.scales)), sizes
        if self.scales is None and self.sizes is None:
            return [], ()
        scales = _floats(constant_value(self.scales))
        return (scales, ()) if scales else None

    def _listed_axes(self, rank: int) -> Ints:
        return normalize_axes(self.axes or range(rank), rank)

    def _resolve(
        self, x: Shape, scales: list[float], sizes: Shape
    ) -> tuple[list[Dim], list[float]]:
        """The new extents, and the scale of each axis whose extents are static."""
        axes, dims, factors = self._listed_axes(len(x)), list(x), [1.0] * len(x)
        check(bool(scales) != bool(sizes), "expected either scales or sizes")
        check(len(scales or sizes) == len(axes), f"expected {len(axes)} scales or sizes")
        for axis, scale in zip(axes, scales, strict=False):
            check(isfinite(scale) and scale > 0, f"cannot scale by {scale}")
            factors[axis] = scale
            if scale != 1:
                dims[axis] = _scaled(x[axis], scale)
        for axis, size in zip(axes, sizes, strict=False):
            dims[axis] = size
            old = x[axis]
            problem = f"cannot resize an extent of {old} to {size}"
            check_order(0, size, problem)
            least = None if size is None else minimum(size, 1)
            # Two open extents in one condition would be taken to be in order.
            check_order(least if isinstance(old, int) else 1, old, problem)
            if isinstance(size, int) and isinstance(old, int):
                factors[axis] = size / old if old else 1.0
        if sizes and self.keep_aspect_ratio_policy != "stretch":
            choose = min if self.keep_aspect_ratio_policy == "not_larger" else max
            scale = choose(factors[axis] for axis in axes)
            known = all(isinstance(dim, int) for axis in axes for dim in (x[axis], dims[axis]))
            for axis in axes:
                factors[axis] = scale
                dims[axis] = int(static(x)[axis] * scale + 0.5) if known else None
        return dims, factors

    def _plan(self, x: Ints, roi: Array | None, scales: list[float], sizes: Shape) -> list[_Axis]:
        dims, factors = self._resolve(x, scales, sizes)
        crops = [(0.0, 1.0)] * len(x)
        if self.coordinate_transformation_mode == _CROP:
            axes, bounds = self._listed_axes(len(x)), _floats(roi)
            check(len(bounds) == 2 * len(axes), f"expected {2 * len(axes)} bounds in roi")
            check(all(map(isfinite, bounds)), "roi is not finite")
            for i, axis in enumerate(axes):
                crops[axis] = bounds[i], bounds[len(axes) + i]
        return list(map(_Axis, x, static(dims), factors, crops))

    def _coordinates(self, axis: _Axis) -> Array:
        """Where each new cell lies among the old ones."""
        old, new, scale, (low, high) = axis
        # Which cell is nearest can hang on the last bit, and ONNX Runtime decides in float32.
        cells = np.arange(new, dtype=F32 if self.mode == "nearest" else F64)
        if (old, scale, low, high) == (new, 1, 0, 1) or new == 0:
            return cells
        match self.coordinate_transformation_mode:
            case "asymmetric":
                return cells / scale
            case "align_corners":
                return cells * (old - 1) / max(new - 1, 1)
            case "tf_half_pixel_for_nn":
                return (cells + 0.5) / scale
            case "tf_crop_and_resize" if new == 1:
                return cells + (low + high) / 2 * (old - 1)
            case "tf_crop_and_resize":
                return low * (old - 1) + cells * (high - low) * (old - 1) / (new - 1)
            case "pytorch_half_pixel" if new == 1:
                return cells
            case "half_pixel_symmetric":
                return (old - new / scale) / 2 + (cells + 0.5) / scale - 0.5
            case _:
                return (cells + 0.5) / scale - 0.5

    def _extrapolated(self, axis: _Axis) -> Array:
        """Which new cells lie beyond the old ones and take `extrapolation_value`."""
        if all(0 <= bound <= 1 for bound in axis.crop):
            return np.zeros(axis.new, bool)
        coordinates = self._coordinates(axis)
        return (coordinates < 0) | (coordinates > axis.old - 1)

    def _axis_taps(self, axis: _Axis) -> Taps | None:
        coordinates = self._coordinates(axis)
        if np.array_equal(coordinates, np.arange(axis.old)):
            return None
        if self.mode == "nearest" or axis.new == 0:
            return nearest_taps(coordinates, axis.old, self.nearest_mode)
        shrink, linear = min(axis.scale, 1) if self.antialias else 1, self.mode == "linear"

        def weight(distance: Array) -> Array:
            distance = distance * shrink
            return triangle(distance) if linear else cubic(distance, self.cubic_coeff_a)

        radius = (1 if linear else 2) / shrink
        return filter_taps(
            coordinates, axis.old, weight, radius, exclude_outside=self.exclude_outside
        )

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset > 10:
            # Until opset 13, an empty tensor is the only way to leave an input out.
            node.inputs[1:] = [
                None if value is None or static_shape(value) == (0,) else value
                for value in node.inputs[1:]
            ]
            interpolates = node.attributes.get("mode", "nearest") != "nearest"
            if interpolates and node.attributes.get("nearest_mode") == "":
                del node.attributes["nearest_mode"]
            return super().from_onnx(node)
        x, scales, mode = node.inputs[0], node.inputs[-1], node.attributes.get("mode", "nearest")
        assert x is not None
        check(len(node.inputs) > 1, "scales are missing")
        factors = constant_value(scales)
        # These opsets leave rounding open. ONNX Runtime rounds up on the axes that shrink.
        if mode == "nearest" and factors is not None and (factors < 1).any():
            x = _asymmetric(x, constant(np.minimum(factors, 1)), mode, "ceil")
            if (factors <= 1).all():
                return [x]
            scales = constant(np.maximum(factors, 1))
        return [_asymmetric(x, scales, mode, "floor")]

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        symmetric = self.coordinate_transformation_mode == "half_pixel_symmetric"
        node = Spelling.of(self, "Resize", since=19 if symmetric else 11)
        if opset < 13:  # `roi` and `scales` are required, and may be empty.
            empty = TensorData.of(np.empty(0, F32))
            node.inputs[1:3] = [empty if wire is None else wire for wire in node.inputs[1:3]]
        return [node]


@op("nn.upsample", onnx="Upsample")
class Upsample(Resize):
    """The name that `nn.resize` had before opset 10. It imports as `nn.resize`."""


def _asymmetric(x: Value, scales: Value | None, mode: str, rounding: str) -> Value:
    return Resize(
        x,
        None,
        scales,
        mode=mode,
        coordinate_transformation_mode="asymmetric",
        nearest_mode=rounding,
    ).out


def _floats(array: Array | None) -> list[float]:
    return [] if array is None else [float(item) for item in array.flat]


def _scaled(extent: Dim, scale: float) -> Dim:
    if extent is None:
        return None
    if isinstance(extent, int):
        check(extent * scale < 2**63, f"cannot scale by {scale}")
    if scale.is_integer():
        return extent * int(scale)
    if isinstance(extent, int):
        # In float32, 10 * 0.7 is 7; in float64 it would fall just short.
        return int(np.float32(extent * scale))
    ratio, limit = _as_ratio(scale)
    if limit < _SHORTEST_LIMIT or not presume_order(extent, limit):
        return None
    return extent * ratio.numerator // ratio.denominator


@lru_cache(maxsize=64)
def _as_ratio(scale: float) -> tuple[Fraction, int]:
    """A simple fraction, and the extent up to which it scales just as `scale` does in float32."""
    ratio = Fraction(scale).limit_denominator(1000)
    extents = np.arange(1 << 18)
    differs = (extents * scale).astype(F32).astype(
        I64
    ) != extents * ratio.numerator // ratio.denominator
    return ratio, int(differs.argmax() if differs.any() else len(extents)) - 1
