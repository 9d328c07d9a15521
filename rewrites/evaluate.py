"""Evaluating `nn` IR op by op, through each op's NumPy meaning."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from ..dialects.function import returned
from ..dialects.names import describe
from ..dialects.nn import NN, ControlFlow, Opaque, yielded
from ..dialects.nn.dataflow import pick, run_in_order, values_read
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import Array

Watch: TypeAlias = Callable[[NN, Mapping[Value, Array]], None]
"""Is shown each op with what it reads, in bodies too."""


def evaluate(
    wanted: Iterable[Value], given: Mapping[Value, Array], watch: Watch | None = None
) -> list[Array]:
    """Compute `wanted` from `given`, running only the ops in between. They need be in no block."""
    wanted = list(wanted)
    run = partial(evaluate_op, watch=watch)
    return pick(wanted, run_in_order(_ops_between(given, wanted), given, run))


def evaluate_function(function: FuncOp, inputs: Sequence[Array]) -> list[Array]:
    return evaluate(returned(function), dict(zip(function.args, inputs, strict=True)))


def every_tensor(function: FuncOp, inputs: Sequence[Array]) -> Iterator[tuple[Value, Array]]:
    """Each value of `function` with its array, in order."""
    ops = [_source(op.results[0]) for op in function.body.block.ops if op.results]
    return run_in_order(ops, dict(zip(function.args, inputs, strict=True)), evaluate_op)


def evaluate_op(op: NN, read: Mapping[Value, Array], watch: Watch | None = None) -> list[Array]:
    """The results of `op`, from an array for each value that it reads."""
    if watch:
        watch(op, read)
    operands = [read[operand] for operand in op.operands]
    if isinstance(op, Opaque):
        from ..formats.onnx.reference import run_opaque

        return run_opaque(op, operands)
    if not isinstance(op, ControlFlow):
        return op.evaluate(operands)

    def run_region(region: Region, inputs: Sequence[Array]) -> list[Array]:
        arguments = dict(zip(region.block.args, inputs, strict=True))
        return evaluate(yielded(region), {**read, **arguments}, watch)

    return op.evaluate_with(partial(op.execute, run_region), operands)


def _ops_between(given: Collection[Value], wanted: Sequence[Value]) -> Iterator[NN]:
    """Producers first. Not recursive: a model may be very deep."""
    known = set(given)
    stack = list(wanted)
    while stack:
        if stack[-1] in known:
            stack.pop()
            continue
        op = _source(stack[-1])
        if missing := [value for value in values_read(op) if value not in known]:
            stack += missing
        else:
            known.update(op.results)
            yield op


def _source(value: Value) -> NN:
    op = value.owner
    if not isinstance(op, NN):
        source = describe(op) if isinstance(op, Operation) else "an input without a value"
        raise Error(f"cannot evaluate {source}")
    return op
