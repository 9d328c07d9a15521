"""Removing a dequantize and a quantize that together change nothing."""

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import I8, I16, U8
from ..matching import producer, require
from ..rule import rule
from .grids import example_pair, example_parameters, grid_of

_MOVES = (nn.Reshaping, nn.Transpose, nn.Slice, nn.Gather)
"""Ops that only pick elements of their first operand, and that runtimes have for 8-bit codes."""


def _quantized_twice(x: Value) -> nn.NN:
    return quant.Quantize(example_pair(x, 0.05, 3, I8), *example_parameters(0.05, 3, I8))


@rule(_quantized_twice, (3, 4), exactness="exact", allows_refused=True)
def quant_cancel_pair(op: quant.Quantize) -> Value:
    """Quantize(Dequantize(q)) -> q"""
    source = producer(op.x, quant.Dequantize)
    require(grid_of(op).equals(grid_of(source)), "the parameters differ")
    return source.x


def _wide_then_narrow(x: Value) -> Value:
    return example_pair(example_pair(x, 0.01, 0, I16), 0.01, 3, I8)


@rule(_wide_then_narrow, (3, 4), exactness="exact", allows_refused=True)
def quant_merge_requantize(op: quant.Dequantize) -> Value:
    """Quantize, Dequantize, Quantize, Dequantize -> the pair with the narrower range

    Only for equal scales: otherwise each pair rounds in its own way, and both count.
    """
    second = producer(op.x, quant.Quantize)
    between = producer(second.x, quant.Dequantize)
    early, late = grid_of(between), grid_of(second)
    require(late.equals(grid_of(op)), "the second pair is no round trip")
    if late.covers(early):
        return between.out
    require(early.covers(late), "neither pair holds all the values of the other")
    first = producer(between.x, quant.Quantize, only_use=True)
    require(between.out.has_one_use() and op.x.has_one_use(), "a pair has other users")
    require(early.equals(grid_of(first)), "the first pair is no round trip")
    return op.replacing(x=second.replacing(x=first.x).out).out


def _transposed_between(x: Value) -> nn.NN:
    moved = nn.Transpose(example_pair(x, 0.05, 128, U8)).out
    return quant.Quantize(moved, *example_parameters(0.05, 128, U8))


@rule(_transposed_between, (3, 4), exactness="exact", allows_refused=True)
def quant_propagate(op: quant.Quantize) -> Value:
    """Quantize(move(Dequantize(q))) -> move(q), for any chain of views, slices and gathers

    A quantize moves only where it then cancels, since runtimes fuse it where it stands.
    """
    moves = [producer(op.x, _MOVES, only_use=True)]
    while isinstance((x := moves[-1].operands[0]).owner, _MOVES):
        moves.append(producer(x, _MOVES, only_use=True))
    source = producer(x, quant.Dequantize)
    require(dtype(source.x) in (I8, U8), "the codes do not have 8 bits")
    grid = grid_of(op)
    require(grid.layout is None, "the parameters are not per tensor")
    require(grid.equals(grid_of(source)), "the parameters differ")
    codes = source.x
    for move in reversed(moves):
        codes = move.with_operands([codes, *move.operands[1:]]).out
    return codes
