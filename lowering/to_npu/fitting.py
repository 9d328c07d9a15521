"""Fit a model that is quantized already to a target's limits, keeping its codes.

The graph rules for the same limits rearrange float weights, so they serve before quantization.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, extents
from ...kernels.arrays import F32, I8
from ...rewrites.decompose import convolutions
from ...rewrites.evaluate import evaluate
from ...rewrites.legality import even_spans, pieces, require_refused, runnable
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded, unary_chain
from .fixed_point import parameters
from .support import constant_result, supported


def _filters(value: Value, span: slice) -> Value:
    """Some output channels of constant weights or biases, which may be dequantized."""
    if not isinstance(source := value.owner, quant.Dequantize):
        return nn.constant(known_array(value, "the weight")[span])
    along_filters = not source.block_size and source.axis % len(extents(value)) == 0
    require(source.is_per_tensor or along_filters, "the scale varies within a filter")
    cut = source.operands[: 1 if source.is_per_tensor else None]
    return source.with_operands([_filters(v, span) if v in cut else v for v in source.operands]).out


def _grouped(x: Value) -> nn.NN:
    codes, scales = nn.constant(np.arange(8).reshape(4, 2, 1, 1), I8), nn.constant([1.0, 2, 3, 4])
    return nn.Conv(rounded(x), quant.Dequantize(codes, scales, axis=0).out, group=2)


@rule(_grouped, (1, 4, 3, 3), stage="lowering", target="npu")
def quant_split_groups(op: nn.Conv, context: Context) -> Value:
    """Conv(DQ(x), DQ(w), group = g) -> Concat of a Conv for each of the g pieces of the codes"""
    producer(op.x, quant.Dequantize)
    producer(op.w, quant.Dequantize)
    require_refused(op, context)
    features, depth, *_ = extents(op.w)
    require(op.group > 1 and depth > 1, "it has one group, or is depthwise")
    inputs = pieces(op.x, 1, [depth] * op.group)
    convs = [
        op.replacing(x=x, w=_filters(op.w, span), bias=op.bias and _filters(op.bias, span), group=1)
        for x, span in zip(inputs, even_spans(features, op.group), strict=True)
    ]
    return nn.Concat([runnable(conv, context).out for conv in convs], axis=1).out


def _upsampling(x: Value) -> nn.NN:
    codes, scales = nn.constant(np.arange(24).reshape(3, 2, 2, 2), I8), nn.constant([1.0, 2])
    return nn.ConvTranspose(rounded(x), quant.Dequantize(codes, scales).out, strides=(2, 2))


@rule(_upsampling, (1, 3, 2, 2), stage="lowering", target="npu")
def quant_convtranspose_to_conv(op: nn.ConvTranspose, context: Context) -> Value:
    """ConvTranspose(DQ(x), DQ(w)) -> Conv(DQ(x) with zeros between its cells, DQ(w flipped))"""
    require(context.target.quantized, "the target computes in float too")
    producer(op.x, quant.Dequantize)
    w = producer(op.w, quant.Dequantize)
    along_filters = not w.block_size and w.axis % len(extents(op.w)) == 1
    require(w.is_per_tensor or along_filters, "the scale varies within a filter")
    codes = known_array(w.x, "the weight")
    in_floats = op.replacing(w=nn.constant(codes, F32))
    lacking = replace(context, target=context.target.without(nn.ConvTranspose))
    rewritten = convolutions.decompose_convtranspose.rewrite(in_floats, lacking)
    assert isinstance(rewritten, SSAValue)
    conv = producer(rewritten, nn.Conv)
    filters = nn.constant(known_array(conv.w, "the weight"), codes.dtype)
    per_filter = [
        p if w.is_per_tensor else nn.constant(np.tile(known_array(p, "a parameter"), op.group))
        for p in w.operands[1:]
    ]
    return conv.replacing(w=quant.Dequantize(filters, *per_filter, axis=0).out).out


_MOVES = (
    nn.Slice,
    nn.Concat,
    nn.Pad,
    nn.Reshaping,
    nn.Transpose,
    nn.Gather,
    nn.Expand,
    nn.Tile,
    nn.DepthToSpace,
    nn.SpaceToDepth,
    nn.MaxPool,
)


def _is_rearranged(value: Value) -> bool:
    return isinstance(value.owner, _MOVES)


def _is_a_view_of_an_input(value: Value) -> bool:
    while isinstance(view := value.owner, nn.Reshaping | nn.Transpose):
        value = view.x
    return not isinstance(value.owner, nn.NN)


def _sliced(x: Value) -> Value:
    return rounded(nn.Relu(nn.Slice(x, nn.ints([1]), nn.ints([3])).out).out)


@rule(_sliced, (4, 3), exactness="exact", stage="lowering", target="npu")
def quant_move_codes(op: quant.Quantize, context: Context) -> Value:
    """Q(f(move(x))) -> move(Q(f(x))), so that Q can join the kernel of x"""
    require(context.target.quantized, "the target computes in float too")
    moved, chain = unary_chain(op, _is_rearranged)
    move = producer(moved, _MOVES)
    require(not _is_a_view_of_an_input(moved), "no kernel comes before it")
    require(all(use.operation in chain for use in moved.uses), f"{move.name} has other users")
    require(extents(moved) == extents(op.out), "the chain broadcasts")
    supported(require_integer_kernel, move, context.target)

    def quantized(piece: Value) -> Value:
        @cache
        def copy(value: Value) -> Value:
            if isinstance(step := value.owner, nn.NN) and step in chain:
                return step.with_operands([copy(operand) for operand in step.operands]).out
            return piece if value is moved else value

        return copy(op.out)

    if isinstance(move, nn.Concat):
        return move.replacing(inputs=[quantized(piece) for piece in move.inputs]).out
    if isinstance(move, nn.MaxPool):
        keeps_order = all(isinstance(step, quant.Quantize | nn.Relu | nn.Clip) for step in chain)
        require(keeps_order and parameters(op)[0] > 0, "it might reverse the order")
        require(len(move.results) == 1, "the indices are wanted too")
    if isinstance(move, nn.Pad) and move.mode == "constant":
        real = np.zeros(1) if move.constant_value is None else constant_result(move.constant_value)
        if real is None:
            raise Miss("the fill is not a constant")
        (fill,) = evaluate([quantized(nn.constant_like(moved, real.reshape(1)))], {})
        return move.replacing(x=quantized(move.x), constant_value=nn.constant(fill.flat[0])).out
    return move.replacing(x=quantized(move.x)).out
