"""ONNX Runtime's layer norms, with the sums that come before them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...kernels.arrays import F32, I32, DType
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape, tensor
from .arithmetic import Add
from .base import constant, constant_like, ints
from .bounded import rows_at
from .casts import cast
from .extents import extent_of, positions_along, reshape
from .filling import Expand
from .fused import Fused, biased
from .kinds import Kind
from .logic import Equal
from .normalization import LayerNorm, RMSNorm
from .partial_values import check_indices
from .reduction import ReduceSum
from .shapes import check_broadcasts_to, ranked, same_dim, same_dtype, same_shape


@op("nn.simplified_layer_norm", onnx="SimplifiedLayerNormalization")
class SimplifiedLayerNorm(Fused):
    """`nn.rms_norm`, as ONNX Runtime had it before the standard did."""

    onnx_domain = "ai.onnx"

    x: Value
    scale: Value
    _: KW_ONLY
    axis: int = -1
    epsilon: float = 1e-5
    stash_type: DType = F32

    def expand(self) -> Sequence[Value]:
        return RMSNorm(
            self.x, self.scale, axis=self.axis, epsilon=self.epsilon, stash_type=self.stash_type
        ).results


class _SkipNorm(Fused):
    skipped_outputs = (1, 2)  # The statistics, which are for training.

    x: Value
    skip: Value
    gamma: Value
    _: KW_ONLY
    epsilon: float = 1e-12
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        check(1 <= self.outputs <= 2, f"expected 1 or 2 results, got {self.outputs}")
        element = Kind.FLOATS.checked(same_dtype(*self.operands))
        dims = shape(self.x)
        check_broadcasts_to(shape(self.skip), dims, "skip")
        for vector in self.operands[2:]:
            same_shape(shape(vector), dims and dims[-1:], "gamma, beta or bias")
        return [tensor(element, dims)] * self.outputs


@op("nn.skip_layer_norm", onnx="SkipLayerNormalization")
class SkipLayerNorm(_SkipNorm):
    """`layer_norm(x + bias + skip)`. The second result is that sum."""

    beta: Value | None = None
    bias: Value | None = None

    def expand(self) -> Sequence[Value]:
        total = Add(biased(self.x, self.bias), self.skip).out
        y = LayerNorm(total, self.gamma, self.beta, epsilon=self.epsilon).out
        return [y, total][: self.outputs]


@op("nn.skip_rms_norm", onnx="SkipSimplifiedLayerNormalization")
class SkipRMSNorm(_SkipNorm):
    """`rms_norm(x + bias + skip)`. The second result is that sum."""

    bias: Value | None = None

    def expand(self) -> Sequence[Value]:
        total = Add(biased(self.x, self.bias), self.skip).out
        return [RMSNorm(total, self.gamma, epsilon=self.epsilon).out, total][: self.outputs]


@op("nn.embed_layer_norm", onnx="EmbedLayerNormalization")
class EmbedLayerNorm(Fused):
    """The layer norm of the sum of each token's word, position and segment embeddings.

    The further results are the number of ones in each row of `mask`, and the sum itself.
    `mask_index_type` 0 only says that nothing reads that number.
    """

    input_ids: Value
    segment_ids: Value | None
    words: Value
    positions: Value
    segments: Value | None
    gamma: Value
    beta: Value
    mask: Value | None = None
    position_ids: Value | None = None
    _: KW_ONLY
    epsilon: float = 1e-12
    mask_index_type: int | None = None
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        check(1 <= self.outputs <= 3, f"expected 1 to 3 outputs, got {self.outputs}")
        check(self.mask_index_type in (None, 0, 1), "mask_index_type must be 0 or 1")
        paired = (self.segment_ids is None) == (self.segments is None)
        check(paired, "segment_ids and their embedding must come together")
        check_indices(input_ids=self.input_ids)
        tokens = ranked(self.input_ids, 2, "input_ids")
        for name, value in (("segment_ids", self.segment_ids), ("mask", self.mask)):
            same_shape(value and shape(value), tokens, name)
        check_broadcasts_to(self.position_ids and shape(self.position_ids), tokens, "position_ids")
        (hidden,) = ranked(self.gamma, 1, "gamma")
        same_shape(shape(self.beta), (hidden,), "beta")
        tables = [table for table in (self.words, self.positions, self.segments) if table]
        for table in tables:
            same_dim(ranked(table, 2, "an embedding")[1], hidden, "an embedding against gamma")
        y = tensor(Kind.FLOATS.checked(same_dtype(*tables, self.gamma)), [*tokens, hidden])
        return [y, tensor(I32, tokens[:1]), y][: self.outputs]

    def expand(self) -> Sequence[Value]:
        counted = positions_along(self.input_ids, 1)
        places = rows_at(self.positions, self.position_ids or counted, "a position")
        total = Add(rows_at(self.words, self.input_ids, "a token"), places).out
        if self.segments is not None and self.segment_ids is not None:
            total = Add(total, rows_at(self.segments, self.segment_ids, "a segment")).out
        y = LayerNorm(total, self.gamma, self.beta, epsilon=self.epsilon).out
        return [y] if self.outputs == 1 else [y, self.lengths(), total][: self.outputs]

    def lengths(self) -> Value:
        if self.mask is None:
            return Expand(constant(0, I32), reshape(extent_of(self.input_ids, 0), 1)).out
        ones = cast(Equal(self.mask, constant_like(self.mask, 1)).out, I32)
        return ReduceSum(ones, ints([1]), keepdims=False).out
