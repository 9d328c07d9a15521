"""Removing choices that are made at compile time, and branches that cannot succeed."""

from xdsl.ir import Block, Operation, Region

from ...dialects.definition import recording
from ...dialects.nn import (
    NN,
    Add,
    Cast,
    Expand,
    Gather,
    If,
    Less,
    Neg,
    ReduceMax,
    Relu,
    Tanh,
    Where,
    Yield,
    constant,
    constant_value,
    ints,
)
from ...dialects.nn.shapes import broadcast
from ...dialects.tensor_types import UNKNOWN, Value, dtype, shape, static_shape
from ...errors import ShapeError
from ...kernels.arrays import I64
from ..inlining import inlined
from ..legality import runnable
from ..matching import Miss, known_array, require
from ..rule import Context, rule
from ..viewing import same_extents


def _constant_if(x: Value) -> NN:
    with recording():
        sides = [Region(Block([side, Yield([side.out])])) for side in (Relu(x), Neg(x))]
    return If(constant(False), *sides)


@rule(_constant_if, (3, 4), exactness="exact")
def remove_constant_branch(op: If | Where, context: Context) -> list[Value]:
    """If(constant, a, b), Where(constant, a, b) -> the chosen side"""
    condition = known_array(op.condition, "the condition")
    if isinstance(op, If):
        require(condition.size == 1, "the condition is not a single value")
        return inlined(op.branch(condition))
    require(condition.all() or not condition.any(), "the condition chooses from both sides")
    chosen = op.a if condition.all() else op.b
    whole = broadcast(*map(shape, op.operands))
    if same_extents(shape(chosen), whole):
        return [chosen]
    if (dims := static_shape(op.out)) is None:
        raise Miss("the chosen side may be broadcast")
    return [runnable(Expand(chosen, ints(dims)), context).out]


def _ill_typed_else(x: Value) -> NN:
    always = Less(ReduceMax(Tanh(x).out, keepdims=False).out, constant(2.0)).out
    misfit = constant([1.0] * 5)
    with recording():
        good, bad = Relu(x), Add(x, x)
        sides = [Region(Block([side, Yield([side.out])])) for side in (good, bad)]
    choice = If(always, *sides)
    bad.operands = (x, misfit)
    return choice


@rule(_ill_typed_else, (3, 4), exactness="exact")
def remove_failing_branch(op: If, context: Context) -> list[Value]:
    """If(c, a, a branch that is ill-typed at these shapes) -> If(c, a, a short one that fails)

    Fixing the input shapes can doom a branch that is meant for other shapes. Runtimes then refuse
    to load the model, though it never takes that branch. Taking it still fails, at the same node.
    """
    require(context.target.portable, "the branch is checked only when it is taken")
    require(constant_value(op.condition) is None, "the condition is a constant")
    for field, region in zip(op.region_fields, op.regions, strict=True):
        if (culprit := _failing_op(region)) is not None:
            require(UNKNOWN not in map(dtype, op.results), "the type of a result is unknown")
            return list(op.replacing(**{field.name: _trap(op, culprit)}).results)
    raise Miss("both branches may succeed")


def _failing_op(region: Region) -> Operation | None:
    """An op that running `region` is certain to reach, and whose operands do not fit."""
    for op in region.block.ops:
        if isinstance(op, If) and (condition := constant_value(op.condition)) is not None:
            if condition.size == 1 and (culprit := _failing_op(op.branch(condition))):
                return culprit
        elif isinstance(op, NN):
            try:
                op.infer()
            except ShapeError:
                return op
    return None


def _trap(op: If, culprit: Operation) -> Region:
    """A branch that reads out of bounds, at an index that no shape inference can foresee."""
    with recording() as ops:
        index = Add(Cast(op.condition, I64).out, constant(1, I64)).out
        Yield([Gather(constant([0], dtype(result)), index).out for result in op.results])
    for built in ops:
        built.location = culprit.location
    return Region(Block(ops))
