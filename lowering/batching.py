"""Take a large batch through the first layers a few samples at a time, so that they stay in cache.

The layers after those, whose activations are small and whose weights are large, still see the
whole batch at once.
"""

from collections.abc import Mapping, Sequence
from math import prod

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn, npu
from ..dialects.npu.rows import RowKernel
from ..dialects.tensor_types import Tensor, Value, dtype, extents, static_shape, to_attribute
from ..kernels.extents import ceil_div
from ..targets.machine import Machine


def split_batch(function: FuncOp, machine: Machine) -> None:
    """Move the first layers into an `npu.batched`, if their activations would not fit the cache."""
    values = [*function.args, *(value for op in function.body.ops for value in op.results)]
    if any(static_shape(value) is None for value in values):
        return
    budget = 8 * machine.l2_bytes
    images = [arg for arg in function.args if len(extents(arg)) > 1]
    batch = extents(images[0])[0] if images else 1
    batched = {arg for arg in images if extents(arg)[0] == batch}
    head = _separable_prefix(function, set[Value](batched), batch) if batch > 1 else []
    large = [at for at, op in enumerate(head) if _bytes(op.out) > 2 * budget]
    if len(large) < 3:
        return
    del head[large[-1] + 2 :]  # The reader of the last large tensor comes along.
    fitting = max(1, budget * batch // max(_bytes(op.out) for op in head))
    samples = ceil_div(batch, ceil_div(batch, fitting))
    _outline(
        head, batch, next((n for n in range(samples, samples // 2, -1) if batch % n == 0), samples)
    )


def _outline(head: Sequence[nn.NN], batch: int, samples: int) -> None:
    inside = set[Operation](head)
    read = dict.fromkeys(value for op in head for value in op.operands)
    inputs = [value for value in read if isinstance(value.owner, Block)]
    made = (value for op in head for value in op.results)
    results: list[Value] = [v for v in made if any(use.operation not in inside for use in v.uses)]
    block, whole = Block(), batch - batch % samples
    if whole == batch:
        joined = _batched(block, {x: x for x in inputs}, head, results, samples)
    else:  # What is left over goes through a copy of its own.
        sizes = _added(block, nn.ints([whole, batch - whole]))
        split = [nn.Split(x, sizes, axis=0, outputs=2) for x in inputs]
        block.add_ops(split)
        most = _batched(block, {op.x: op.results[0] for op in split}, head, results, samples)
        rest = _batched(block, {op.x: op.results[1] for op in split}, head, results, batch - whole)
        joined = [
            _added(block, nn.Concat(pair, axis=0).out) for pair in zip(most, rest, strict=True)
        ]
    Rewriter.inline_block(block, InsertPoint.before(head[0]))
    for old, new in zip(results, joined, strict=True):
        old.replace_all_uses_with(new)
    constants = [v.owner for v in read if isinstance(v.owner, nn.Constant)]
    for op in (*reversed(head), *constants):
        if not any(result.uses for result in op.results):
            op.detach()
            op.erase()


def _added(block: Block, value: Value) -> Value:
    assert isinstance(value.owner, Operation)
    block.add_op(value.owner)
    return value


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
    if isinstance(op, npu.Attention):  # Its constant keys have the whole batch.
        return False
    return not isinstance(op, npu.MatMul) or len(extents(op.b)) == 2


def _batched(
    outer: Block,
    inputs: Mapping[Value, Value],
    ops: Sequence[nn.NN],
    results: Sequence[Value],
    samples: int,
) -> Sequence[Value]:
    """Copies of `ops` for that many `samples`, on what `inputs` puts in place of theirs."""
    types = [Tensor(dtype(x), (samples, *extents(x)[1:])) for x in inputs]
    body = Block(arg_types=map(to_attribute, types))
    copies = dict[Value, Value](zip(inputs, body.args, strict=True))
    for op in ops:
        for source in (value.owner for value in op.operands if value not in copies):
            assert isinstance(source, nn.Constant)
            body.add_op(source.clone(copies))
        operands = [copies[value] for value in op.operands]
        shape = (samples, *extents(op.out)[1:])
        if isinstance(op, nn.Reshaping):
            copy = nn.Reshape(operands[0], _added(body, nn.ints(shape)), allowzero=True)
        elif isinstance(op, npu.Elementwise):
            copy = op.with_operands(operands, shape=shape)
        else:
            copy = op.with_operands(operands)
        copy.location = op.location
        copy.attributes = dict(op.attributes)
        body.add_op(copy)
        copies.update(zip(op.results, copy.results, strict=True))
    body.add_op(nn.Yield([copies[value] for value in results]))
    outer.add_op(batched := npu.Batched([*inputs.values()], samples=samples, body=Region(body)))
    return batched.results
