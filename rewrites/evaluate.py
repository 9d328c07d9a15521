"""Evaluating `nn` IR op by op, through each op's NumPy meaning."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from ..dialects.function import returned
from ..dialects.names import describe
from ..dialects.nn import NN, ControlFlow, Opaque, captured, yielded
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import Array


def evaluate(wanted: Iterable[Value], given: Mapping[Value, Array]) -> list[Array]:
    """Compute `wanted` from `given`, running only the ops in between. They need be in no block."""
    known, wanted = dict(given), list(wanted)
    stack = wanted.copy()
    while stack:
        if stack[-1] in known:
            stack.pop()
            continue
        op = stack[-1].owner
        if not isinstance(op, NN):
            source = describe(op) if isinstance(op, Operation) else "an input without a value"
            raise Error(f"cannot evaluate {source}")
        if missing := [value for value in (*op.operands, *captured(op)) if value not in known]:
            stack += missing
        else:
            known.update(zip(op.results, _run(op, known), strict=True))
    return [known[value] for value in wanted]


def _run(op: NN, known: Mapping[Value, Array]) -> list[Array]:
    operands = [known[operand] for operand in op.operands]
    if isinstance(op, Opaque):
        from ..formats.onnx.reference import run_opaque

        return run_opaque(op, operands)
    if not isinstance(op, ControlFlow):
        return op.evaluate(operands)
    outer = {value: known[value] for value in captured(op)}

    def run_region(region: Region, inputs: Sequence[Array]) -> list[Array]:
        return evaluate(yielded(region), outer | dict(zip(region.block.args, inputs, strict=True)))

    return op.evaluate_with(partial(op.execute, run_region), operands)


def evaluate_function(function: FuncOp, inputs: Sequence[Array]) -> list[Array]:
    return evaluate(returned(function), dict(zip(function.args, inputs, strict=True)))
