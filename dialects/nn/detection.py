"""What object detectors do with boxes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...kernels.arrays import F32, I64, Array, Ints, widen
from ...kernels.boxes import align_region, max_region, suppress
from ...kernels.indexing import positions
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape, tensor
from .base import NN
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import check_indices
from .shapes import check_scalars, ranked, same_dim, same_dtype, same_shape


@op("nn.non_max_suppression", onnx="NonMaxSuppression")
class NonMaxSuppression(NN):
    """Rows of (batch, class, box) for the best `boxes[N, B, 4]` by `scores[N, classes, B]`.

    A box that overlaps a better one of its class by more than `iou_threshold` is left out.
    """

    boxes: Value
    scores: Value
    max_output_boxes_per_class: Value | None = None
    iou_threshold: Value | None = None
    score_threshold: Value | None = None
    center_point_box: bool = False

    def infer(self) -> Tensor:
        batch, _, count = ranked(self.scores, 3, "scores")
        same_shape(shape(self.boxes), (batch, count, 4), "boxes")
        check_indices(max_output_boxes_per_class=self.max_output_boxes_per_class)
        check_scalars(
            max_output_boxes_per_class=self.max_output_boxes_per_class,
            iou_threshold=self.iou_threshold,
            score_threshold=self.score_threshold,
        )
        return tensor(I64, [None, 3])

    def compute(
        self,
        boxes: Array,
        scores: Array,
        limit: Array | None,
        iou: Array | None,
        floor: Array | None,
    ) -> Array:
        count = 0 if limit is None else limit.item()
        overlap = np.zeros((), F32) if iou is None else iou.reshape(())
        check(0 <= overlap <= 1, f"iou_threshold is {overlap}, not between 0 and 1")
        a, b = widen(boxes[..., :2]), widen(boxes[..., 2:])
        if self.center_point_box:
            low, high = a - b / 2, a + b / 2
        else:
            low, high = np.minimum(a, b), np.maximum(a, b)
        eligible = np.ones(scores.shape, bool) if floor is None else scores > floor.reshape(())
        rows = [np.empty((0, 3), I64)]
        for batch, kind in np.argwhere(eligible.any(axis=2)):
            candidates = np.flatnonzero(eligible[batch, kind])
            candidates = candidates[np.argsort(-scores[batch, kind, candidates], kind="stable")]
            taken = suppress(low[batch], high[batch], candidates, count, overlap)
            rows.append(np.full((len(taken), 3), (batch, kind, 0), I64))
            rows[-1][:, 2] = taken
        return np.concatenate(rows)


@op("nn.roi_align", onnx="RoiAlign")
class RoiAlign(NN):
    """Each of `rois[R, 4]`, as (x1, y1, x2, y2), sampled and pooled from its image in `x`."""

    x: Value
    rois: Value
    batch_indices: Value
    _: KW_ONLY
    output_height: int = 1
    output_width: int = 1
    sampling_ratio: int = 0
    spatial_scale: float = 1.0
    mode: str = "avg"
    coordinate_transformation_mode: str = "half_pixel"

    def infer(self) -> Tensor:
        bins, transformation = (
            (self.output_height, self.output_width),
            self.coordinate_transformation_mode,
        )
        check(self.mode in ("avg", "max"), f"bad mode {self.mode!r}")
        known = transformation in ("half_pixel", "output_half_pixel")
        check(known, f"bad coordinate_transformation_mode {transformation!r}")
        check(min(bins) > 0 and self.sampling_ratio >= 0, "bad output extents or sampling_ratio")
        check_indices(batch_indices=self.batch_indices)
        (count,) = ranked(self.batch_indices, 1, "batch_indices")
        same_shape(shape(self.rois), (count, 4), "rois")
        count = same_dim(ranked(self.rois, 2, "rois")[0], count, "regions")
        return tensor(same_dtype(self.x, self.rois), [count, ranked(self.x, 4, "x")[1], *bins])

    def compute(self, x: Array, rois: Array, batch_indices: Array) -> Array:
        images, bins = widen(x), (self.output_height, self.output_width)
        corners = widen(rois).reshape(-1, 2, 2)[..., ::-1] * self.spatial_scale
        if self.coordinate_transformation_mode == "half_pixel":
            corners -= 0.5
        starts, sizes = corners[:, 0], corners[:, 1] - corners[:, 0]
        check(np.isfinite(sizes).all(), "a region is not finite")
        if self.coordinate_transformation_mode != "half_pixel":
            sizes = np.maximum(sizes, 1)
        y = np.empty((len(rois), x.shape[1], *bins), x.dtype)
        for i, batch in enumerate(positions(batch_indices, len(x), from_end=False)):
            y[i] = align_region(
                images[batch], starts[i], sizes[i], bins, self.sampling_ratio, self.mode
            )
        return y

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset < 16:
            node.attributes["coordinate_transformation_mode"] = "output_half_pixel"
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        if opset < 16 and self.coordinate_transformation_mode == "output_half_pixel":
            return [Spelling.of(self, "RoiAlign", coordinate_transformation_mode=None)]
        return [replace(Spelling.of(self, "RoiAlign"), since=16)]


@op("nn.max_roi_pool", onnx="MaxRoiPool")
class MaxRoiPool(NN):
    """The largest pixel of `x` in each bin of `rois[R, 5]`, which are (batch, x1, y1, x2, y2)."""

    x: Value
    rois: Value
    pooled_shape: Ints
    spatial_scale: float = 1.0

    def infer(self) -> Tensor:
        bins = self.pooled_shape
        check(len(bins) == 2 and min(bins) > 0, f"bad pooled_shape {list(bins)}")
        count, columns = ranked(self.rois, 2, "rois")
        same_dim(columns, 5, "the numbers in a region")
        return tensor(same_dtype(self.x, self.rois), [count, ranked(self.x, 4, "x")[1], *bins])

    def compute(self, x: Array, rois: Array) -> Array:
        corners = widen(rois[:, 1:]).reshape(-1, 2, 2)[..., ::-1] * self.spatial_scale
        check(np.isfinite(corners).all(), "a region is not finite")
        images, corners = widen(x), np.trunc(corners + np.copysign(0.5, corners))
        y = np.empty((len(rois), x.shape[1], *self.pooled_shape), x.dtype)
        for i, batch in enumerate(positions(rois[:, 0], len(x), from_end=False)):
            y[i] = max_region(images[batch], corners[i, 0], corners[i, 1], self.pooled_shape)
        return y
