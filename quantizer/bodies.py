"""The body of a branch or loop as a function of its own, which every pass can take."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Region
from xdsl.rewriter import Rewriter

from ..dialects import nn
from ..dialects.function import make_function
from ..dialects.quant.notes import RANGE
from ..dialects.tensor_types import Value
from ..kernels.arrays import Array
from .integer_ops import computed_ops


@dataclass(frozen=True)
class Body:
    region: Region
    function: FuncOp
    """A copy of the region. It takes the region's arguments, and then `captured`."""
    captured: Sequence[Value]

    @classmethod
    def of(cls, region: Region) -> Self:
        block = Block(arg_types=region.block.arg_types)
        twins: dict[Value, Value] = dict(zip(region.block.args, block.args, strict=True))
        captured: list[Value] = []
        for x in _outer_values(region):
            if isinstance(x.owner, nn.Constant):
                block.add_op(x.owner.clone(twins))
            else:
                captured.append(x)
                twins[x] = block.insert_arg(x.type, len(block.args))
        for op in list(region.block.ops)[:-1]:
            block.add_op(op.clone(twins))
        results = [twins[y] for y in nn.yielded(region)]
        inputs = [f"input{i}" for i in range(len(block.args))]
        outputs = [f"output{i}" for i in range(len(results))]
        return cls(region, make_function(block, results, inputs, outputs), captured)

    def put_back(self, function: FuncOp) -> None:
        """Have the region do what `function` does, which takes the same arguments."""
        block = self.region.block
        for op in reversed(list(block.ops)):
            Rewriter.erase_op(op)
        twins: dict[Value, Value] = dict(
            zip(function.args, (*block.args, *self.captured), strict=True)
        )
        *ops, end = function.body.block.ops
        for op in ops:
            block.add_op(op.clone(twins))
        block.add_op(nn.Yield([twins[y] for y in end.operands]))


def quantized_bodies(op: nn.NN) -> list[Body]:
    """Those of its regions in which a tensor has a range."""
    return [Body.of(region) for region in op.regions if has_ranges(region)]


def has_ranges(region: Region) -> bool:
    return any(RANGE.get(y) for op in region.walk() for y in op.results)


def with_bodies(function: FuncOp) -> Iterator[FuncOp]:
    """`function`, and the quantized bodies within it at any depth."""
    yield function
    for op in computed_ops(function):
        for body in quantized_bodies(op):
            yield from with_bodies(body.function)


def evaluate_bodies(
    op: nn.ControlFlow,
    bodies: Sequence[Body],
    run: Callable[[Body, list[Array]], list[Array]],
    read: Mapping[Value, Array],
) -> list[Array]:
    """The results of `op`, if `run` stands for each of its `bodies` on that body's inputs."""
    by_region = {body.region: body for body in bodies}

    def run_region(region: Region, inputs: Sequence[Array]) -> list[Array]:
        body = by_region[region]
        return run(body, [*inputs, *(read[x] for x in body.captured)])

    return op.evaluate_with(partial(op.execute, run_region), [read[x] for x in op.operands])


def _outer_values(region: Region) -> list[Value]:
    op = region.parent
    assert op is not None
    read = {x for inner in region.walk() for x in inner.operands}
    return [x for x in nn.captured(op) if x in read]
