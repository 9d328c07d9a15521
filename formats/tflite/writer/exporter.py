"""A static graph, as `lower-to-tflite` leaves it, to the operators of a TFLite model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp

from ....dialects import nn, quant
from ....dialects.function import input_names, output_names, returned
from ....dialects.names import describe, node_names
from ....dialects.quant.grid import Grid, grid_ahead
from ....dialects.tensor_types import Value, dtype, extents
from ....errors import Error, blaming
from ....kernels.arrays import U8
from . import elementwise, movement, products, reductions, resizing
from .constants import Constant, folded
from .operands import Operands, holds_codes, natural, plain_codes, stored_type, writable
from .subgraph import Subgraph, Tensor, typed

_WRITERS: dict[type[nn.NN], Callable[[Any, Operands], None]] = {
    **dict.fromkeys(elementwise.UNARY, elementwise.write_unary),
    **dict.fromkeys(elementwise.BINARY, elementwise.write_binary),
    **dict.fromkeys(reductions.REDUCTIONS, reductions.write_reduction),
    **dict.fromkeys((nn.ArgMax, nn.ArgMin), reductions.write_arg_reduction),
    **dict.fromkeys((nn.Softmax, nn.LogSoftmax), reductions.write_softmax),
    **dict.fromkeys((nn.Max, nn.Min), elementwise.write_extremum),
    **dict.fromkeys((nn.Relu, nn.Clip), elementwise.write_clamp),
    **dict.fromkeys((nn.MaxPool, nn.AveragePool), products.write_pool),
    nn.Reciprocal: elementwise.write_reciprocal,
    nn.Where: elementwise.write_where,
    nn.CumSum: reductions.write_cumsum,
    nn.Conv: products.write_conv,
    nn.ConvTranspose: products.write_conv_transpose,
    nn.Gemm: products.write_gemm,
    nn.MatMul: products.write_matmul,
    nn.Resize: resizing.write_resize,
    nn.Reshaping: movement.write_reshape,
    nn.Transpose: movement.write_transpose,
    nn.Concat: movement.write_concat,
    nn.Slice: movement.write_slice,
    nn.Split: movement.write_split,
    nn.Pad: movement.write_pad,
    nn.Gather: movement.write_gather,
    nn.Cast: movement.write_cast,
    quant.Quantize: movement.write_quantize,
    quant.Dequantize: movement.write_dequantize,
}


def writer_of(op: nn.NN) -> Callable[[Any, Operands], None] | None:
    return next((_WRITERS[kind] for kind in type(op).__mro__ if kind in _WRITERS), None)


def to_subgraph(function: FuncOp, *, signed_io: bool = False) -> Subgraph:
    """With `signed_io`, uint8 codes are int8 in the inputs and outputs too."""
    held = Operands()
    graph = held.graph
    for name, x in zip(input_names(function), function.args, strict=True):
        with blaming(f"input {name!r}"):
            graph.node = name
            graph.inputs[name] = _input(held, x, signed_io)
    for op in function.body.block.ops:
        if isinstance(op, nn.NN):
            with blaming(describe(op)):
                graph.node = (node_names(op) or [op.name])[-1]
                _write(op, held)
    for name, y in dict(zip(output_names(function), returned(function), strict=True)).items():
        with blaming(f"output {name!r}"):
            graph.node = name
            graph.outputs[name] = _output(held, y, signed_io)
    graph.drop_unused()
    return graph


def _write(op: nn.NN, held: Operands) -> None:
    if isinstance(op, nn.Shape | nn.Size):
        blank = np.broadcast_to(np.zeros((), dtype(op.x)), extents(op.x))
        held.constants[op.out] = Constant(op.evaluate([blank])[0])
    elif op.deterministic and not held.varying(op.operands):
        results = folded(op, [held.constants[x] for x in op.operands])
        held.constants.update(zip(op.results, results, strict=True))
    elif writer := writer_of(op):
        if any(0 in extents(y) and y.uses for y in op.results):
            raise Error("TFLite Micro takes no empty tensor")
        for y in op.results:
            stored_type(dtype(y))
        if (
            not isinstance(op, nn.Elementwise | nn.Concat | nn.Gather | nn.MatMul)
            and op.operands[0] in held.constants
        ):
            raise Error("TFLite Micro needs its operands after the first to be constant")
        writer(op, held)
    else:
        raise Error("npuc has no way to write it in TFLite Micro's operators")


def _unsigned(grid: Grid) -> Grid:
    return Grid(grid.scale, grid.zero_point + 128, U8)


def _input(held: Operands, x: Value, signed_io: bool) -> Tensor:
    if 0 in extents(x):
        raise Error("TFLite Micro takes no empty tensor")
    stated = writable(grid_ahead(x))
    grid = (stated or plain_codes(dtype(x))) if holds_codes(x) else None
    stays_unsigned = dtype(x).kind == "u" and not (signed_io and stated)
    if stays_unsigned and dtype(x) != U8:
        raise Error(f"TFLite Micro takes no {dtype(x).name}")
    tensor = typed(
        extents(x), _unsigned(grid) if grid and stays_unsigned else grid or stored_type(dtype(x))
    )
    held.define(x, held.graph.converted(tensor, grid), natural(x))
    return tensor


def _output(held: Operands, y: Value, signed_io: bool) -> Tensor:
    graph = held.graph
    grid = (held.grid(y) or plain_codes(dtype(y))) if holds_codes(y) else None
    tensor = held.get(y, natural(y), grid)
    if grid and dtype(y).kind == "u" and not (signed_io and grid != plain_codes(dtype(y))):
        if dtype(y) != U8:
            raise Error(f"TFLite Micro gives no {dtype(y).name}")
        tensor = graph.converted(tensor, _unsigned(grid))
    # A tensor has one name, and an output needs an operator that writes it.
    while tensor.data is not None or tensor in (*graph.inputs.values(), *graph.outputs.values()):
        tensor = graph.copied(tensor, tensor.shape)
    return tensor
