"""Take the NPU's regions out of a graph, and leave a call in the place of each."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn, npu
from ..dialects.function import make_function
from ..dialects.names import nodes_of, set_origin
from ..dialects.tensor_types import Value
from .partition import NpuRegion, regions


def outline_regions(function: FuncOp) -> list[ModuleOp]:
    """Each region as a model of its own, in the order of their numbers."""
    modules: list[ModuleOp] = []
    while remaining := regions(function):
        modules.append(_as_model(remaining[0]))
        _call_instead(remaining[0], len(modules) - 1)
    for op in list(function.body.ops):
        if isinstance(op, nn.Constant) and not op.out.uses:
            Rewriter.erase_op(op)
    return modules


def _as_model(region: NpuRegion) -> ModuleOp:
    body = Block(arg_types=[value.type for value in region.inputs])
    copies = dict[Value, Value](zip(region.inputs, body.args, strict=True))
    for op in region.ops:
        for source in (value.owner for value in op.operands if value not in copies):
            assert isinstance(source, nn.Constant)
            body.add_op(source.clone(copies))
        body.add_op(op.clone(copies))
    inputs = [f"input{number}" for number in range(len(region.inputs))]
    outputs = [f"output{number}" for number in range(len(region.outputs))]
    return ModuleOp([make_function(body, [copies[v] for v in region.outputs], inputs, outputs)])


def _call_instead(region: NpuRegion, number: int) -> None:
    call = npu.CallRegion(region.inputs, number=number, outputs=len(region.outputs))
    set_origin(call, nodes_of(region.ops), ())
    Rewriter.insert_op(call, InsertPoint.after(region.ops[-1]))
    for old, new in zip(region.outputs, call.results, strict=True):
        old.replace_all_uses_with(Rewriter.replace_value_with_new_type(new, old.type))
    for op in reversed(region.ops):
        Rewriter.erase_op(op)
