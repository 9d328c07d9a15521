"""What printed IR calls its values, so that the diff of a pass shows only what it changed.

Names are derived from the ops' locations when a module is printed, and cost compiling nothing.
A name has to differ only from those in scope, so no region's names depend on its siblings.
"""

import re
from collections import ChainMap
from collections.abc import Iterator

from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from .definition import FieldOp
from .function import stated_name
from .names import node_names, tensor_names
from .nn import Constant

_COUNTERS = "ijklmn"


def value_names(op: Operation) -> dict[SSAValue, str]:
    """A name for each value that is defined inside `op`."""
    names: dict[SSAValue, str] = {}
    for region in op.regions:
        _name_region(region, _Scope(), names)
    return names


class _Scope:
    """The names that are taken, and for each stem the first number that may be free."""

    def __init__(self, outer: "_Scope | None" = None) -> None:
        self._next: ChainMap[str, int] = outer._next.new_child() if outer else ChainMap()

    def take(self, stem: str, separator: str = ".") -> str:
        """`stem`, with a number after it if it is taken. An empty stem gives a bare number."""
        number = self._next.get(stem, 0)
        name = stem or str(number)
        while name in self._next:
            name = f"{stem}{separator}{number}" if stem else str(number)
            number += 1
        self._next[stem] = number
        self._next[name] = self._next.get(name) or 1
        return name

    def free_counter(self) -> str:
        return next((letter for letter in _COUNTERS if letter not in self._next), _COUNTERS[0])


def _name_region(region: Region, outer: _Scope, names: dict[SSAValue, str]) -> None:
    scope = _Scope(outer)
    values = [value for block in region.blocks for value in _defined_in(block)]
    for value in values:
        if value.name_hint:
            names[value] = scope.take(value.name_hint, "_")
    stems = {value: stem for block in region.blocks for value, stem in _stems(block).items()}
    for value in values:
        if value not in names:
            stem = _identifier(stems.get(value, "")) or _local_stem(value, scope, names)
            names[value] = scope.take(stem)
    for inner in (inner for block in region.blocks for op in block.ops for inner in op.regions):
        _name_region(inner, scope, names)


def _defined_in(block: Block) -> Iterator[SSAValue]:
    yield from block.args
    for op in block.ops:
        yield from op.results


def _stems(block: Block) -> dict[SSAValue, str]:
    """What the model says of each value. Each source overrides those before it."""
    return (
        _from_readers(block)
        | _from_numbers(block)
        | _from_locations(block)
        | _from_signature(block)
    )


def _from_readers(block: Block) -> dict[SSAValue, str]:
    """Constants and buffers have no location, so the first op that uses one names it."""
    stems: dict[SSAValue, str] = {}
    readers: dict[SSAValue, str] = {}
    for op in reversed(block.ops):
        onward = next((readers[result] for result in op.results if result in readers), "")
        for user in op.walk(reverse=True):
            nodes = node_names(op) or node_names(user)
            node = nodes[0] if nodes else onward
            for value, role in _roles(user):
                if node and value.owner.parent is block:
                    readers[value] = node
                    stems[value] = f"{node}.{role if nodes and user is op else _mnemonic(value)}"
    return stems


def _roles(op: Operation) -> list[tuple[SSAValue, str]]:
    """Each operand, with the name of its field."""
    if not isinstance(op, FieldOp) or not op.operand_fields:
        return [(value, "") for value in op.operands]
    last = len(op.operand_fields) - 1
    slots = enumerate(op.operand_slots())
    return [(value, op.operand_fields[min(i, last)].name) for i, value in slots if value]


def _from_numbers(block: Block) -> dict[SSAValue, str]:
    """Many nodes may share one number, whose name must not change with the first of them."""
    return {
        op.out: f"constant.{op.value.data.flat[0]!s}".replace("-", "minus")
        for op in block.ops
        if isinstance(op, Constant) and op.value.data.size == 1 and op.out.has_more_than_one_use()
    }


def _from_locations(block: Block) -> dict[SSAValue, str]:
    stems: dict[SSAValue, str] = {}
    for op in block.ops:
        if nodes := node_names(op):
            tensors = dict(enumerate(tensor_names(op)))
            for i, result in enumerate(op.results):
                stems[result] = tensors.get(i) or f"{nodes[-1]}.{_mnemonic(result)}"
    return stems


def _from_signature(block: Block) -> dict[SSAValue, str]:
    function, end = block.parent_op(), block.last_op
    if not isinstance(function, FuncOp) or not isinstance(end, ReturnOp):
        return {}
    outputs = zip(end.operands, function.res_attrs or (), strict=False)
    inputs = zip(block.args, function.arg_attrs or (), strict=False)
    return {value: name for value, attrs in (*outputs, *inputs) if (name := stated_name(attrs))}


def _local_stem(value: SSAValue, scope: _Scope, names: dict[SSAValue, str]) -> str:
    """For what the model says nothing of: counters, views and scratch. The rest is numbered."""
    owner = value.owner
    if isinstance(owner, Block):
        return scope.free_counter() if isinstance(value.type, IndexType) else ""
    if owner.name == "loop.view" and owner.operands:
        buffer = names.get(owner.operands[0], "")
        return f"{buffer}.view" if buffer and not buffer.isdigit() else "view"
    return _mnemonic(value) if isa(value.type, MemRefType) else ""


def _mnemonic(value: SSAValue) -> str:
    return value.owner.name.rpartition(".")[2] if isinstance(value.owner, Operation) else "argument"


def _identifier(name: str) -> str:
    """`/conv/Relu_0` becomes `conv.Relu.0`: xDSL drops a final `_0` from the names it reads."""
    name = re.sub(r"[^A-Za-z0-9_]+|_(?=[0-9]+[^A-Za-z0-9_]*$)", ".", name).strip(".")
    return f"t{name}" if name[:1].isdigit() else name
