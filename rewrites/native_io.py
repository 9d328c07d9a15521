"""Inputs and outputs as a device has them: integer codes, and images with their channels last."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn, quant
from ..dialects.definition import recording
from ..dialects.function import (
    initial_states,
    input_defaults,
    input_names,
    main_function,
    next_state,
    output_names,
    returned,
    update_signature,
)
from ..dialects.quant.grid import Grid, grid_ahead, grid_behind
from ..dialects.tensor_types import Tensor, Value, dtype, rank, shape
from ..kernels.arrays import F32, is_integer
from .pipeline import Pass
from .refine import set_type

_TO_LAST = (0, 2, 3, 1)
_TO_FIRST = (0, 3, 1, 2)
_ON_IMAGES = (
    *(nn.Conv, nn.ConvTranspose, nn.MaxPool, nn.AveragePool, nn.GlobalAveragePool),
    *(nn.GlobalMaxPool, nn.DepthToSpace, nn.SpaceToDepth, nn.InstanceNorm, nn.GroupNorm),
)
_KEEPING_AXES = (
    *(nn.Elementwise, quant.Linear, nn.Concat, nn.Split, nn.Slice, nn.Pad, nn.Resize, nn.Identity),
    *(nn.Gather, nn.BatchNorm, nn.Softmax, nn.LogSoftmax, nn.Reduction),
)


@dataclass(frozen=True)
class NativeIo(Pass):
    """Make quantized inputs and outputs integer codes, and put the channels of images last."""

    name = "native-io"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        defaults = input_defaults(function)
        end = function.body.block.last_op
        assert end is not None
        fed_back = set(map(next_state, initial_states(function)))
        kept = [name in fed_back for name in output_names(function)]
        ends = list(zip(end.operands, kept, strict=True))
        with recording() as built:
            native = {y: _native_output(y) for y, is_kept in dict.fromkeys(ends) if not is_kept}
        Rewriter.insert_op(built, InsertPoint.before(end))
        end.operands = [y if is_kept else native[y] for y, is_kept in ends]
        for name, x in zip(input_names(function), function.args, strict=True):
            if name not in defaults:
                _make_input_native(x, InsertPoint.at_start(function.body.block))
        update_signature(function)


def edge_grids(function: FuncOp) -> tuple[dict[str, Grid], dict[str, Grid]]:
    """By name, what the codes stand for in those inputs and those outputs that hold codes."""

    def found(names: list[str], values: Iterable[Value], find: Callable[[Value], Grid | None]):
        named = zip(names, values, strict=True)
        return {name: grid for name, x in named if is_integer(dtype(x)) and (grid := find(x))}

    inputs = found(input_names(function), function.args, grid_ahead)
    return inputs, found(output_names(function), returned(function), grid_behind)


def _native_output(y: Value) -> Value:
    is_image = _is_image(y, _producer, lambda op: op.operands)
    if dtype(y) == F32 and (grid := grid_behind(y)):
        y = quant.Quantize(y, *grid.parameters()).out
    return nn.Transpose(y, _TO_LAST).out if is_image else y


def _make_input_native(x: Value, start: InsertPoint) -> None:
    is_image = _is_image(x, _users, lambda op: op.results)
    grid = grid_ahead(x) if dtype(x) == F32 else None
    if grid is None and not is_image:
        return
    dims, uses = shape(x), list(x.uses)
    if dims and is_image:
        dims = tuple(dims[axis] for axis in _TO_LAST)
    set_type(x, Tensor(grid.code_type if grid else dtype(x), dims))
    with recording() as built:
        y = nn.Transpose(x, _TO_FIRST).out if is_image else x
        y = quant.Dequantize(y, *grid.parameters()).out if grid else y
    Rewriter.insert_op(built, start)
    for use in uses:
        use.operation.operands[use.index] = y


def _producer(value: Value) -> list[Operation]:
    return [value.owner] if isinstance(value.owner, Operation) else []


def _users(value: Value) -> list[Operation]:
    return [use.operation for use in value.uses]


def _is_image(
    value: Value,
    neighbours: Callable[[Value], Iterable[Operation]],
    beyond: Callable[[Operation], Iterable[Value]],
) -> bool:
    """Whether ops that leave the four axes in place link it to one that reads them as NCHW."""
    found = [value] if rank(value) == 4 else []
    for tensor in found:  # Grows as it goes.
        for op in neighbours(tensor):
            if isinstance(op, _ON_IMAGES) and tensor in (op.x, op.out):
                return True
            if isinstance(op, _KEEPING_AXES):
                found += (x for x in beyond(op) if rank(x) == 4 and x not in found)
    return False
