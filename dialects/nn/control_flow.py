"""Ops with regions. A region reads outer values directly, and ends in `nn.yield`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.ir import Operation, OpTraits, Region
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect

from ...kernels.arrays import BOOL, Array
from ..definition import FieldOp, Values, op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor, Value, dtype, type_of
from .base import NN
from .partial_values import known_truths

RunRegion: TypeAlias = Callable[[Region, Sequence[Array]], list[Array]]
"""Runs a region on an array per block argument, and returns what it yields."""


@op("nn.yield")
class Yield(FieldOp):
    """The results of a region."""

    traits = OpTraits(lambda: (IsTerminator(), Pure()))

    values: Values


def yielded(region: Region) -> Values:
    end = region.block.last_op
    check(isinstance(end, Yield), "a region must end in nn.yield")
    return tuple(end.operands) if end else ()


def captured(op: Operation) -> list[Value]:
    """The outer values that the regions of `op` read."""
    inner = [nested for region in op.regions for nested in region.walk()]
    blocks = {nested.parent for nested in inner}
    read = dict.fromkeys(value for nested in inner for value in nested.operands)
    return [
        value
        for value in read
        if (value.owner.parent if isinstance(value.owner, Operation) else value.owner) not in blocks
    ]


def only_element(array: Array, role: str) -> int:
    check(array.size == 1, f"{role} has {array.size} elements, not 1")
    return array.item()


def either(a: Tensor, b: Tensor) -> Tensor:
    """The type of a value that may have type `a` or type `b`."""
    check(a.dtype == b.dtype or UNKNOWN in (a.dtype, b.dtype), f"{a} and {b} cannot be one value")
    element = b.dtype if a.dtype == UNKNOWN else a.dtype
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return Tensor(element, None)
    return Tensor(
        element, tuple(x if x == y else None for x, y in zip(a.shape, b.shape, strict=True))
    )


class ControlFlow(NN):
    """An op whose regions may never run, and so may be ill-typed at the shapes that are known."""

    traits = OpTraits(lambda: (Pure(), RecursiveMemoryEffect()))  # No purer than its regions.

    def execute(self, run: RunRegion, *operands: Any, **_: Any) -> Sequence[Array]:
        """Like `compute`, with `run` to run the regions."""
        raise NotImplementedError


@op("nn.if", onnx="If")
class If(ControlFlow):
    """The results of one of two regions."""

    condition: Value
    then_branch: Region
    else_branch: Region

    def branch(self, condition: Array) -> Region:
        return self.then_branch if only_element(condition, "the condition") else self.else_branch

    @property
    def certain_branch(self) -> Region | None:
        """The branch that runs, if the condition is a constant or follows from extents."""
        truths = known_truths(self.condition)
        return self.branch(truths) if truths is not None and truths.size == 1 else None

    def infer(self) -> list[Tensor]:
        check(dtype(self.condition) in (BOOL, UNKNOWN), "the condition must be bool")
        check(not any(region.block.args for region in self.regions), "a branch takes no arguments")
        sides = [[type_of(value) for value in yielded(region)] for region in self.regions]
        check(len(sides[0]) == len(sides[1]), "the branches have different numbers of results")
        types = list(map(either, *sides))
        if (certain := self.certain_branch) is None:
            return types
        taken = map(type_of, yielded(certain))
        return [own.refined(common) for own, common in zip(taken, types, strict=True)]

    def execute(self, run: RunRegion, condition: Array) -> Sequence[Array]:
        return run(self.branch(condition), [])
