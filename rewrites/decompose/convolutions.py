"""Convolutions and matrix products as several plainer or smaller ones."""

from functools import reduce
from math import ceil, prod

import numpy as np

from ...dialects import nn
from ...dialects.nn.extents import reshape
from ...dialects.tensor_types import Value
from ...kernels.arrays import Array
from ..example_targets import limited
from ..examples import rand
from ..legality import (
    even_spans,
    known_window,
    own_weights,
    pieces,
    require_float,
    require_refused,
    runnable,
    runnable_by_groups,
    static_extents,
)
from ..matching import known_array, require
from ..pieces import cut_out
from ..rule import Context, rule

_MAX_TILES = 64


def _part(bias: Value | None, span: slice) -> Value | None:
    return None if bias is None else nn.constant(known_array(bias, "the bias")[span])


def _grouped_conv(x: Value) -> nn.NN:
    return nn.Conv(x, rand(4, 2, 2, 1), rand(4), group=2)


@rule(_grouped_conv, (1, 4, 3, 3), target="npu")
def decompose_group_conv(op: nn.Conv, context: Context) -> Value:
    """Conv(x, group = g) -> Concat of a Conv for each of the g pieces of x"""
    require(op.group > 1, "there is one group")
    require_refused(op, context)
    weights = own_weights(op.w)
    require(weights.shape[1] > 1, "it is depthwise")
    inputs = pieces(op.x, 1, [weights.shape[1]] * op.group)
    convs = [
        op.replacing(x=x, w=nn.constant(weights[span]), bias=_part(op.bias, span), group=1)
        for x, span in zip(inputs, even_spans(len(weights), op.group), strict=True)
    ]
    return nn.Concat([runnable(conv, context).out for conv in convs], axis=1).out


def _spread(x: Value, axis: int, stride: int) -> Value:
    """`x` with `stride - 1` zeros after each cell of `axis`, made at rank 4 whatever its own."""
    dims = list(static_extents(x, slice(1, None), "every axis but the batch"))
    rows = reshape(x, 0, prod(dims[:axis]), 1, prod(dims[axis:]))
    dims[axis - 1] *= stride
    return reshape(nn.Pad(rows, nn.ints([0, 0, 0, 0, 0, 0, stride - 1, 0])).out, 0, *dims)


def _upsampling(x: Value) -> nn.NN:
    return nn.ConvTranspose(
        x, rand(4, 1, 3, 2), rand(2), group=2, strides=(2, 3), pads=(1, 0, 0, 1)
    )


@rule(_upsampling, (1, 4, 3, 2), target="npu")
def decompose_convtranspose(op: nn.ConvTranspose, context: Context) -> Value:
    """ConvTranspose(x, W) -> Conv(x with zeros between its cells, W flipped)"""
    require_refused(op, context)
    window, weights = known_window(op.window), own_weights(op.w)
    x, before, after = op.x, list[int](), list[int]()
    for i, (span, stride) in enumerate(zip(window.spans, window.strides, strict=True)):
        x = x if stride == 1 else _spread(x, 2 + i, stride)
        head, tail = span - 1 - window.before[i], span - stride - window.after[i]
        if min(head, tail) < 0:
            x = cut_out(x, 2 + i, max(-head, 0), tail if tail < 0 else np.iinfo(np.int64).max)
        before.append(max(head, 0))
        after.append(max(tail, 0))
    flipped = np.flip(weights, tuple(range(2, weights.ndim)))
    filters = np.concatenate([group.swapaxes(0, 1) for group in np.split(flipped, op.group)])
    w, pads = nn.constant(filters), (*before, *after)
    conv = nn.Conv(x, w, op.bias, group=op.group, dilations=op.dilations, pads=pads)
    return runnable_by_groups(conv, context).out


class _Tiler:
    """Cuts a Conv or a Linear along its features. The weights are held as `[out, in, ...]`."""

    def __init__(self, op: nn.Conv | nn.Gemm | nn.MatMul, context: Context) -> None:
        self.op, self.context = op, context
        self.bias = op.operands[2] if len(op.operands) > 2 else None
        weights = own_weights(op.operands[1])
        require(weights.size, "the weights are empty")
        if isinstance(op, nn.Conv):
            require(op.group == 1, "there are several groups")
        else:
            require(weights.ndim == 2, "the weights are not a matrix")
            require(not (isinstance(op, nn.Gemm) and op.transA), "the input is transposed")
        self.axis = 1 if isinstance(op, nn.Conv) else -1
        self.transposed = isinstance(op, nn.MatMul) or (isinstance(op, nn.Gemm) and not op.transB)
        self.weights = weights.T if self.transposed else weights
        if self.bias is not None:
            per_feature = known_array(self.bias, "the bias").shape == self.weights.shape[:1]
            require(per_feature, "the bias is not one per feature")

    def tile(self, x: Value, weights: Array, bias: Value | None) -> nn.NN:
        op, w = self.op, nn.constant(weights.T if self.transposed else weights)
        if isinstance(op, nn.Conv):
            return op.replacing(x=x, w=w, bias=bias)
        return op.replacing(a=x, b=w, c=bias) if isinstance(op, nn.Gemm) else nn.MatMul(x, w)

    def fits(self, outputs: int, inputs: int) -> bool:
        """Whether the target takes the largest tile of such a grid."""
        rows, columns = ceil(len(self.weights) / outputs), ceil(self.weights.shape[1] / inputs)
        x = cut_out(self.op.operands[0], self.axis, 0, columns)
        return not self.context.target.refusal(self.tile(x, self.weights[:rows, :columns], None))

    def grid(self, outputs: int, inputs: int) -> Value:
        x, spans = self.op.operands[0], even_spans(self.weights.shape[1], inputs)
        parts = pieces(x, self.axis, [s.stop - s.start for s in spans]) if inputs > 1 else [x]
        sums: list[Value] = []
        for rows in even_spans(len(self.weights), outputs):
            tiles = [
                self.tile(part, self.weights[rows, s], None if s.start else _part(self.bias, rows))
                for part, s in zip(parts, spans, strict=True)
            ]
            terms = [runnable(tile, self.context).out for tile in tiles]
            sums.append(reduce(lambda a, b: nn.Add(a, b).out, terms))
        return nn.Concat(sums, axis=self.axis).out if outputs > 1 else sums[0]


def _wide_conv(x: Value) -> nn.NN:
    return nn.Conv(x, rand(5, 4, 1, 1), rand(5))


@rule(_wide_conv, (1, 4, 3, 3), target=limited(nn.Conv, channels=3))
def decompose_oversize_op(op: nn.Conv | nn.Gemm | nn.MatMul, context: Context) -> Value:
    """Conv or Linear -> Concat over tiles of its outputs of the sum over tiles of its inputs"""
    require_refused(op, context)
    require_float(op.out)
    tiler = _Tiler(op, context)
    most_outputs, most_inputs = (min(extent, _MAX_TILES) for extent in tiler.weights.shape[:2])
    require(tiler.fits(most_outputs, most_inputs), "the target would refuse small tiles too")
    # As few partial sums as possible, since each is one more rounding.
    inputs = next(n for n in range(1, most_inputs + 1) if tiler.fits(most_outputs, n))
    outputs = next(n for n in range(1, most_outputs + 1) if tiler.fits(n, inputs))
    return tiler.grid(outputs, inputs)
