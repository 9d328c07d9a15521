"""Writing what the quantizer has decided into a function, as Quantize and Dequantize ops."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn, quant
from ..dialects.definition import recording
from ..dialects.modules import clear_marks
from ..dialects.tensor_types import Value
from ..kernels.arrays import F32, Array
from .grid import Grid
from .layers import layer_of
from .placement import Placement
from .tuning import QuantizedLayer


def write_qdq(
    function: FuncOp,
    placement: Placement,
    grids: Mapping[Value, Grid],
    layers: Mapping[nn.NN, QuantizedLayer],
) -> None:
    readers = {
        x: [use for use in x.uses if placement.reads_rounded(use.operation, x)] for x in grids
    }
    for op, quantized in layers.items():
        _write_layer(op, quantized, grids[op.operands[0]])
    for x, uses in readers.items():
        with building(after(x)):
            rounded = _through_grid(x, grids[x])
        for use in uses:
            use.operation.operands[use.index] = rounded
    clear_marks(function)
    drop_unused_constants(function)


@contextmanager
def building(place: InsertPoint) -> Generator[None]:
    """Insert at `place` the ops that are built in this block."""
    with recording() as built:
        yield
    Rewriter.insert_op(built, place)


def after(x: Value) -> InsertPoint:
    owner = x.owner
    return InsertPoint.after(owner) if isinstance(owner, Operation) else InsertPoint.at_start(owner)


def drop_unused_constants(function: FuncOp) -> None:
    for op in list(function.body.block.ops):
        if isinstance(op, nn.Constant) and not op.out.uses:
            Rewriter.erase_op(op)


def _through_grid(x: Value, grid: Grid) -> Value:
    parameters = nn.constant(grid.scale, F32), nn.constant(grid.zero_point, grid.code_type)
    known = nn.constant_value(x)
    codes = quant.Quantize(x, *parameters).out if known is None else nn.constant(grid.codes(known))
    return quant.Dequantize(codes, *parameters).out


def _write_layer(op: nn.NN, quantized: QuantizedLayer, input_grid: Grid) -> None:
    layer = layer_of(op)
    assert layer is not None
    x, _, *bias = op.operands
    with building(InsertPoint.before(op)):
        weights = _per_channel(quantized.codes, quantized.scales, layer.axis)
        if quantized.bias_codes is not None:
            steps = quantized.scales * np.float32(input_grid.scale)
            bias = [_per_channel(quantized.bias_codes, steps, 0)]
    op.operands = [x, weights, *bias]


def _per_channel(codes: Array, scales: Array, axis: int) -> Value:
    zeros = nn.constant(np.zeros(len(scales), codes.dtype))
    return quant.Dequantize(nn.constant(codes), nn.constant(scales), zeros, axis=axis).out
