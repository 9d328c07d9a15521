"""Take a large batch through the first layers a few samples at a time, so that they stay in cache.

The layers after those, whose activations are small and whose weights are large, still see the
whole batch at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ..dialects import nn, npu
from ..dialects.definition import recording
from ..dialects.function import main_function, make_function, returned
from ..dialects.npu.rows import RowKernel
from ..dialects.tensor_types import Tensor, Value, dtype, extents, to_attribute
from ..targets.machine import Machine


@dataclass(frozen=True)
class BatchSplit:
    chunk: FuncOp
    """Takes some samples of the inputs numbered in `sliced`, and gives those of its results."""
    rest: FuncOp
    """Takes all the original inputs and then the joined results of `chunk`."""
    sliced: Sequence[int]
    batch: int
    samples: int
    """How many samples `chunk` takes."""


def split_batch(module: ModuleOp, machine: Machine) -> BatchSplit | None:
    """Replace the module's one function by two, if its activations would not fit the cache."""
    function, budget = main_function(module), 8 * machine.l2_bytes
    leading = [extents(arg)[0] for arg in function.args if len(extents(arg)) > 1]
    batch = leading[0] if leading else 1
    batched = {arg for arg in function.args if extents(arg)[:1] == (batch,) and extents(arg)[1:]}
    head = _separable_prefix(function, set(batched), batch) if batch > 1 else []
    large = [at for at, op in enumerate(head) if _bytes(op.out) > 2 * budget]
    if len(large) < 3:
        return None
    del head[large[-1] + 2 :]  # The reader of the last large tensor comes along.
    chunks = -(-batch // max(1, budget * batch // max(_bytes(op.out) for op in head)))
    inside, samples = set[Operation](head), -(-batch // chunks)
    made = (value for op in head for value in op.results)
    results: list[Value] = [v for v in made if any(use.operation not in inside for use in v.uses)]
    inputs = [arg for arg in function.args if any(use.operation in inside for use in arg.uses)]
    tail = [op for op in function.body.ops if isinstance(op, nn.NN) and op not in inside]
    split = BatchSplit(
        _outlined("chunk", inputs, head, results, samples),
        _outlined("rest", [*function.args, *results], tail, returned(function), None),
        [arg.index for arg in inputs],
        batch,
        samples,
    )
    module.body.block.erase_op(function)
    module.body.block.add_ops([split.chunk, split.rest])
    return split


def _bytes(value: Value) -> int:
    return prod(extents(value)) * dtype(value).itemsize


def _separable_prefix(function: FuncOp, batched: set[Value], batch: int) -> list[nn.NN]:
    """The ops, up to the first that does not, that treat each sample on its own."""
    head: list[nn.NN] = []
    for op in function.body.ops:
        if isinstance(op, nn.Constant):
            continue
        if not isinstance(op, nn.NN) or not all(extents(v)[:1] == (batch,) for v in op.results):
            break
        varying = [value for value in op.operands if nn.constant_value(value) is None]
        if not varying or not batched.issuperset(varying) or not _keeps_samples_apart(op, batched):
            break
        head.append(op)
        batched.update(op.results)
    return head


def _keeps_samples_apart(op: nn.NN, batched: set[Value]) -> bool:
    axes = len(extents(op.out))
    if isinstance(op, nn.Concat):
        return op.axis % axes != 0 and batched.issuperset(op.inputs)
    own = (
        op.operands[: len(op.operands) - len(op.extras)]
        if isinstance(op, npu.Kernel)
        else op.operands
    )
    if [value for value in own if value in batched] != list(own[:1]):
        return False
    if not isinstance(op, npu.Kernel):
        if isinstance(op, nn.Transpose):
            return op.order(axes)[0] == 0
        return op.axis % axes != 0 if isinstance(op, nn.Split) else isinstance(op, nn.Reshaping)
    for extra in op.extras:  # One has the batch on its first axis if and only if it varies with it.
        if (len(extents(extra)) == axes and extents(extra)[0] > 1) != (extra in batched):
            return False
    if isinstance(op, npu.Reduce):
        return 0 not in op.axes
    if isinstance(op, RowKernel | npu.Gather):
        return op.axis > 0
    if isinstance(op, npu.CompressedMatMul):  # It sums over the only axis of a vector.
        return axes > 1
    return not isinstance(op, npu.MatMul) or len(extents(op.b)) == 2


def _outlined(
    name: str,
    inputs: Sequence[Value],
    ops: Sequence[nn.NN],
    results: Sequence[Value],
    samples: int | None,
) -> FuncOp:
    """A function of copies of `ops`; with `samples`, for a batch of that size."""
    shapes = [extents(v) if samples is None else (samples, *extents(v)[1:]) for v in inputs]
    block = Block(
        arg_types=[to_attribute(Tensor(dtype(v), s)) for v, s in zip(inputs, shapes, strict=True)]
    )
    copies: dict[Value, Value] = dict(zip(inputs, block.args, strict=True))
    for op in ops:
        for source in (value.owner for value in op.operands if value not in copies):
            assert isinstance(source, nn.Constant)
            block.add_op(source.clone(copies))
        with recording() as built:
            copy = op.clone(copies) if samples is None else _rebatched(op, copies, samples)
        block.add_ops(built or [copy])
        copy.location, copy.attributes = op.location, dict(op.attributes)
        copies.update(zip(op.results, copy.results, strict=True))
    given, made = ([str(i) for i in range(len(values))] for values in (inputs, results))
    function = make_function(block, [copies[value] for value in results], given, made)
    function.sym_name = StringAttr(name)
    return function


def _rebatched(op: nn.NN, copies: Mapping[Value, Value], samples: int) -> nn.NN:
    shape, operands = (samples, *extents(op.out)[1:]), [copies[value] for value in op.operands]
    if isinstance(op, nn.Reshaping):
        return nn.Reshape(operands[0], nn.ints(shape), allowzero=True)
    return op.with_operands(operands, **{"shape": shape} if isinstance(op, npu.Elementwise) else {})
