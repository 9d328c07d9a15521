"""Ops that make no new values, and so need no scale of their own."""

from ...dialects import nn
from ...dialects.modules import mark_shared_scale, scale_sources
from ...dialects.nn.blocks import BlockShuffle
from ...dialects.tensor_types import Value
from ..matching import known_array, require
from ..rule import Context, Replacement, rule
from .groups import require_quantized

_Moving = nn.Reshaping | nn.Transpose | BlockShuffle | nn.Expand | nn.Tile | nn.Pad | nn.Resize
_Picking = nn.Slice | nn.Split | nn.Gather | nn.MaxPool | nn.GlobalMaxPool


def _as_shared(op: nn.NN) -> Replacement:
    require(not scale_sources(op), "it is marked already")
    mark_shared_scale(op)
    return {}


@rule(nn.Transpose, (3, 4), exactness="exact", stage="marking", target="npu")
def combine_shared_scale(op: _Moving | _Picking, context: Context) -> Replacement:
    """A view, Slice, Gather, MaxPool, Pad or nearest Resize -> the scale of its input"""
    require_quantized(op, context)
    if isinstance(op, nn.Pad) and op.mode == "constant" and op.constant_value is not None:
        fill = known_array(op.constant_value, "the fill")
        require(not fill.any(), "the fill is not 0, which alone every scale can represent")
    if isinstance(op, nn.Resize):
        crops = op.coordinate_transformation_mode == "tf_crop_and_resize"
        # A tool chain's bilinear mode keeps the scale, and a mean stays within the range.
        blends = op.mode == "linear" and context.target.export != "none"
        require((op.mode == "nearest" or blends) and not crops, "it makes new values")
    return _as_shared(op)


def _is_probability(value: Value) -> bool:
    while isinstance(value.owner, nn.NN) and (sources := scale_sources(value.owner)):
        value = sources[0]
    return isinstance(value.owner, nn.Sigmoid | nn.HardSigmoid | nn.Softmax)


def _joined(a: Value, b: Value) -> nn.NN:
    return nn.Concat([a, b], axis=1)


@rule(_joined, (2, 3), (2, 4), exactness="exact", stage="marking", target="npu")
def combine_concat_scale(op: nn.Concat, context: Context) -> Replacement:
    """Concat(a, b) -> one scale for a, b and the result"""
    require_quantized(op, context)
    alike = len(set(map(_is_probability, op.inputs))) == 1
    require(alike, "one scale would wipe out the probabilities beside unbounded values")
    return _as_shared(op)
