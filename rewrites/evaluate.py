"""Evaluating `nn` IR op by op, through each op's NumPy meaning."""

from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects.function import returned
from ..dialects.names import describe
from ..dialects.nn import NN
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
        if missing := [operand for operand in op.operands if operand not in known]:
            stack += missing
        else:
            results = op.evaluate([known[operand] for operand in op.operands])
            known.update(zip(op.results, results, strict=True))
    return [known[value] for value in wanted]


def evaluate_function(function: FuncOp, inputs: Sequence[Array]) -> list[Array]:
    return evaluate(returned(function), dict(zip(function.args, inputs, strict=True)))
