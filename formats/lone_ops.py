"""One op as text, in a function whose arguments stand for the values that it reads."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region

from ..dialects.function import main_function
from ..dialects.nn.control_flow import captured
from ..dialects.registry import parsing_context
from ..kernels.arrays import Array
from .ir import flatten_ir, unflatten_ir


def flatten_op(op: Operation) -> tuple[str, dict[str, Array]]:
    outer = list(dict.fromkeys([*op.operands, *captured(op)]))
    block = Block(arg_types=[value.type for value in outer])
    block.add_op(op.clone(dict(zip(outer, block.args, strict=True))))
    return flatten_ir(ModuleOp([FuncOp("main", (block.arg_types, []), Region(block))]))


def unflatten_op(text: str, tensors: Mapping[str, Array]) -> Operation:
    (op,) = main_function(unflatten_ir(text, tensors, parsing_context())).body.ops
    return op
