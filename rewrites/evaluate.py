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
from ..dialects.nn.noise import Noise
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import Array

Watch: TypeAlias = Callable[[NN, Mapping[Value, Array]], None]
"""Is shown each op with what it reads, in bodies too."""
RunOp: TypeAlias = Callable[[NN, Mapping[Value, Array]], list[Array]]
RunBody: TypeAlias = Callable[[Sequence[Value], Mapping[Value, Array]], list[Array]]
"""Computes what a region yields, from its arguments and what it captures."""


def evaluate(
    wanted: Iterable[Value], given: Mapping[Value, Array], watch: Watch | None = None
) -> list[Array]:
    """Compute `wanted` from `given`, running only the ops in between. They need be in no block."""
    return evaluate_with(partial(evaluate_op, watch=watch), list(wanted), given)


def evaluate_with(run: RunOp, wanted: Sequence[Value], given: Mapping[Value, Array]) -> list[Array]:
    return pick(wanted, run_in_order(_ops_between(given, wanted), given, run))


def evaluate_function(function: FuncOp, inputs: Sequence[Array]) -> list[Array]:
    return evaluate(returned(function), dict(zip(function.args, inputs, strict=True)))


def every_tensor(
    function: FuncOp, inputs: Sequence[Array], run: RunOp | None = None
) -> Iterator[tuple[Value, Array]]:
    """Each value of `function` with its array, in order."""
    ops = [_source(op.results[0]) for op in function.body.block.ops if op.results]
    return run_in_order(ops, dict(zip(function.args, inputs, strict=True)), run or evaluate_op)


def evaluate_op(op: NN, read: Mapping[Value, Array], watch: Watch | None = None) -> list[Array]:
    """The results of `op`, from an array for each value that it reads."""
    if watch:
        watch(op, read)
    return compute_op(op, read, partial(evaluate, watch=watch))


def compute_op(
    op: NN, read: Mapping[Value, Array], run_body: RunBody, seed: int | None = None
) -> list[Array]:
    """`seed` is for a random op that has none of its own."""
    operands = [read[operand] for operand in op.operands]
    if isinstance(op, Opaque):
        from ..formats.onnx.reference import run_opaque

        return run_opaque(op, operands, seed)
    if isinstance(op, Noise):
        return op.evaluate_with(partial(op.compute, fallback_seed=seed), operands)
    if not isinstance(op, ControlFlow):
        return op.evaluate(operands)

    def run_region(region: Region, inputs: Sequence[Array]) -> list[Array]:
        arguments = dict(zip(region.block.args, inputs, strict=True))
        return run_body(yielded(region), {**read, **arguments})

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
