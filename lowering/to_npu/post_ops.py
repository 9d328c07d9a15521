"""Which steps a target's `fuses` keeps out of a kernel.

One op of the model becomes several integer steps, so those that begin it carry its name:
`{npu.begins = ["nn.tanh"]}`. Other steps, such as a kernel's own rescale, fuse with anything.
"""

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ...dialects import nn, npu
from ...dialects.attributes import declare
from ...dialects.tensor_types import Value
from ...targets.target import Producer, Target

_KINDS = {kind.name: kind for kind in nn.DIALECT.operations}


def _names_ops(names: Attribute) -> bool:
    return isa(names, ArrayAttr[StringAttr]) and all(name.data in _KINDS for name in names)


_BEGINS = declare("npu.begins", _names_ops)


def beginning(kinds: Iterable[type[Operation]], value: Value) -> Value:
    """`value`, whose op is marked as a first step of the model's ops of these classes."""
    assert isinstance(value.owner, Operation)
    if names := sorted({kind.name for kind in kinds} & _KINDS.keys()):
        value.owner.attributes[_BEGINS] = ArrayAttr([StringAttr(name) for name in names])
    return value


def begun_by(op: Operation) -> list[type[Operation]]:
    names = op.attributes.get(_BEGINS)
    if names is None:
        return []
    return [_KINDS[name.data] for name in cast(ArrayAttr[StringAttr], names)]


def _producer(kernel: npu.Kernel | None) -> Producer | None:
    match kernel:
        case npu.Conv() | npu.DepthwiseConv() | npu.ConvTranspose():
            return "conv"
        case npu.MatMul() | npu.CompressedMatMul():
            return "linear"
        case npu.Elementwise() | None:
            return "elementwise"
        case _:
            return None


def unfused_operands(
    members: Sequence[nn.Elementwise], kernel: npu.Kernel | None, target: Target
) -> set[Value]:
    """Where next to cut a group, so that `target` fuses it behind `kernel`; empty if it does."""
    producer = _producer(kernel)
    if not target.quantized and producer not in target.fusions:
        return set()  # The host's engines fuse anything, unless the file says otherwise.

    def kinds(member: nn.Elementwise) -> list[type[Operation]]:
        return begun_by(member) if target.quantized else [type(member)]

    def fuses(member: nn.Elementwise) -> bool:
        return all(producer and target.fuses(producer, kind) for kind in kinds(member))

    if all(map(fuses, members)):
        return set()
    behind_kernel = set[Value](() if kernel is None else kernel.results)
    beside_kernel: list[nn.Elementwise] = []
    for member in members:
        if behind_kernel.isdisjoint(member.operands):
            beside_kernel.append(member)
        elif fuses(member):
            behind_kernel.add(member.out)
        else:
            return set(member.operands)
    if kernel is None:
        return {x for member in members if not fuses(member) for x in member.operands}
    # What the kernel cannot do is on a side branch, which therefore runs before it.
    beside = {member.out for member in beside_kernel}
    return {x for member in members if kinds(member) for x in member.operands if x in beside}
