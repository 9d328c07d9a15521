"""Writing what the quantizer has decided into a function, as Quantize and Dequantize ops."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn, quant
from ..dialects.definition import recording
from ..dialects.function import main_function
from ..dialects.modules import clear_marks
from ..dialects.names import describe
from ..dialects.quant.grid import Grid
from ..dialects.quant.notes import BIAS, FLOAT, NOTES, WEIGHTS, erase_notes
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Tensor, Value
from ..errors import Error, blaming
from ..kernels.arrays import F32, F64, I8, I32, Array
from ..rewrites.evaluate import evaluate_function
from ..rewrites.pipeline import Pass
from ..rewrites.settings import context_of
from .bodies import Body, evaluate_bodies, has_ranges, quantized_bodies
from .grid import grids_of
from .integer_ops import computed_ops, in_integers, reads_rounded
from .layers import Layer, layer_of
from .repeats import is_repeated
from .rounding import LARGEST_BIAS

ENTRY = "it only marks where a value enters a body"
"""The reason on an Identity that holds the notes of a body's input."""

_Written: TypeAlias = dict[tuple[Value, TensorData, TensorData, int], Value]
"""Dequantized constants, by the float weights of their layer, and their codes, scales and axis."""


@dataclass(frozen=True)
class InsertQdq(Pass):
    """Round each tensor to its range, and each layer's weights as fitted or else to nearest."""

    name = "insert-qdq"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        for body in [body for op in computed_ops(function) for body in quantized_bodies(op)]:
            _insert_in(body)
            body.put_back(body.function)
        grids = grids_of(function)
        layers: list[tuple[Layer, float, Array, Array]] = []
        for op in computed_ops(function):
            if in_integers(op) and (layer := layer_of(op)):
                input_scale = grids[layer.x].scale
                with blaming(describe(op)):
                    layers.append((layer, input_scale, *_weight_codes(layer, input_scale)))
            elif WEIGHTS.get(op) or BIAS.get(op):
                raise Error(f"{describe(op)} is fitted, but is no layer that computes in integers")
        round_values(grids, lambda x: _through_grid(x, grids[x]))
        written: _Written = {}
        shared = _shared_layers([layer.op for layer, *_ in layers], module)
        for layer, input_scale, codes, scales in layers:
            with blaming(describe(layer.op)):
                _write_layer(
                    layer, input_scale, codes, scales, written if layer.op in shared else {}
                )
        _drop_entries(function)
        _drop_repeated_rounding(function)
        clear_marks(function)
        erase_notes(module, *NOTES)
        drop_unused_constants(function)


def rounding_bodies(op: nn.ControlFlow) -> Callable[[Mapping[Value, Array]], list[Array]]:
    """What evaluates `op` on the values that it reads, as it will be after `insert-qdq`."""
    bodies = list(map(Body.of, op.regions))
    for body in bodies:
        if has_ranges(body.region):
            _insert_in(body)
    return partial(evaluate_bodies, op, bodies, lambda body, x: evaluate_function(body.function, x))


def _insert_in(body: Body) -> None:
    InsertQdq().run(ModuleOp([body.function]))


def _drop_entries(function: FuncOp) -> None:
    for op in computed_ops(function):
        if FLOAT.get(op) == ENTRY:
            Rewriter.replace_op(op, [], op.operands)


def round_values(values: Iterable[Value], build: Callable[[Value], Value]) -> None:
    """Give what `build` makes of each value to the ops that read it rounded."""
    readers = {x: [use for use in x.uses if reads_rounded(use.operation, x)] for x in values}
    for x, uses in readers.items():
        with building(after(x)):
            rounded = build(x)
        for use in uses:
            use.operation.operands[use.index] = rounded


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


def _drop_repeated_rounding(function: FuncOp) -> None:
    """A model's own pairs have had equal ones put before and after them."""
    for op in list(function.body.block.ops):
        if not isinstance(op, quant.Dequantize) or not isinstance(op.x.owner, quant.Quantize):
            continue
        second = op.x.owner
        first = second.x.owner
        if isinstance(first, quant.Dequantize) and _on_one_grid(first, second, op):
            op.out.replace_all_uses_with(first.out)
            Rewriter.erase_op(op)
            if not second.out.uses:
                Rewriter.erase_op(second)


def _on_one_grid(*ops: quant.Linear) -> bool:
    grids = set(map(Grid.of, ops))
    return len(grids) == 1 and None not in grids


def _shared_layers(ops: Iterable[Operation], module: ModuleOp) -> set[Operation]:
    """The steps that store their weights once, which only a model for a device has.

    ONNX Runtime cannot load shared weights in its precise mode.
    """
    target = context_of(module, default_target="npu").target
    is_for_device = target.export != "none" or target.arithmetic == "tflite"
    return set(filter(is_repeated, ops)) if is_for_device else set()


def _through_grid(x: Value, grid: Grid) -> Value:
    parameters = grid.parameters()
    known = nn.constant_value(x)
    codes = quant.Quantize(x, *parameters).out if known is None else nn.constant(grid.codes(known))
    return quant.Dequantize(codes, *parameters).out


def _write_layer(
    layer: Layer, input_scale: float, codes: Array, scales: Array, written: _Written
) -> None:
    op = layer.op

    def stored(codes: Array, scales: Array, axis: int) -> Value:
        key = op.operands[1], TensorData.of(codes), TensorData.of(scales), axis
        if key not in written:
            written[key] = _per_channel(codes, scales, axis)
        return written[key]

    fitted = BIAS.get(op)
    if fitted and (layer.adjustable_bias is None or fitted.data.shape != scales.shape):
        raise Error(f"it cannot have the {BIAS.name} {fitted.type}")
    bias = fitted.data if fitted else layer.bias
    if bias is not None and (add := layer.bias_add):
        _shift_constant(add, bias)
        bias = None
    with building(InsertPoint.before(op)):
        operands = [layer.x, stored(codes, scales, layer.axis), *op.operands[2:]]
        if bias is not None:
            steps = scales * np.float32(input_scale)
            bias_codes = np.rint(bias / steps.astype(F64))
            if not (np.abs(bias_codes) <= LARGEST_BIAS).all():
                raise Error("its bias is too large for the range of its input; run fit-layers")
            operands[2:] = [stored(bias_codes.astype(I32), steps, 0)]
    op.operands = operands


def _shift_constant(add: nn.Add, shift: Array) -> None:
    for i, operand in enumerate(add.operands):
        if (known := nn.constant_value(operand)) is not None:
            with building(InsertPoint.before(add)):
                add.operands[i] = nn.constant(known + shift, F32)


def _weight_codes(layer: Layer, input_scale: float) -> tuple[Array, Array]:
    """With a scale for each output channel."""
    if (fitted := WEIGHTS.get(layer.op)) is None:
        scales = layer.finest_scales(input_scale)
        return layer.from_matrix(layer.nearest_codes(scales)), scales.reshape(-1)
    dims = layer.weights.shape
    expected = Tensor(I8, dims), Tensor(F32, (dims[layer.axis],))
    if (fitted.codes.type, fitted.scales.type) != expected:
        raise Error(f"{WEIGHTS.name} needs codes of {expected[0]} and scales of {expected[1]}")
    return fitted.codes.data, fitted.scales.data


def _per_channel(codes: Array, scales: Array, axis: int) -> Value:
    zeros = nn.constant(np.zeros(len(scales), codes.dtype))
    return quant.Dequantize(nn.constant(codes), nn.constant(scales), zeros, axis=axis).out
