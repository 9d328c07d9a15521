"""Marks for the quantizer: which ops form one module, and which pass a scale on.

A module is a group of ops within which nothing is rounded. Its last op carries
`{module.result = "KIND"}` and the others `{module.inner = "KIND"}`. Only members use an inner
result, so the marks need no number to tell two modules apart. Dropping them changes no value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import UnionType

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Operation

from .attributes import declare
from .nn import Concat
from .tensor_op import TensorOp
from .tensor_types import Value

_INNER = declare("module.inner", str, on=TensorOp)
_RESULT = declare("module.result", str, on=TensorOp)
_SHARED_SCALE = declare("module.shared_scale", UnitAttr, on=TensorOp)


@dataclass(frozen=True)
class Module:
    kind: str
    """The name of the rule that marked it, less "combine-"."""
    members: Sequence[Operation]
    """Producers first. Only the last one has users outside the module."""


def mark_module(kind: str, members: Sequence[Operation]) -> None:
    for member in members:
        member.attributes[_RESULT if member is members[-1] else _INNER] = StringAttr(kind)


def in_module(op: Operation) -> bool:
    return _INNER in op.attributes or _RESULT in op.attributes


def is_inner(value: Value) -> bool:
    """Whether `value` stays within a module, and so must not be rounded."""
    return isinstance(value.owner, Operation) and _INNER in value.owner.attributes


def module_of(op: Operation) -> Module | None:
    while _INNER in op.attributes and (use := op.results[0].first_use) is not None:
        op = use.operation
    kind = op.attributes.get(_RESULT)
    return Module(kind.data, _members_up_to(op)) if isinstance(kind, StringAttr) else None


def members_of(op: Operation) -> tuple[Operation, ...]:
    """The module of `op`, or `op` alone if it is in none."""
    module = module_of(op)
    return (op,) if module is None else tuple(module.members)


def module_holds(op: object, kinds: UnionType) -> bool:
    """Whether `op`, or another member of its module, is of one of `kinds`."""
    return isinstance(op, Operation) and any(isinstance(m, kinds) for m in members_of(op))


def _members_up_to(op: Operation) -> list[Operation]:
    inner = [x.owner for x in op.operands if is_inner(x) and isinstance(x.owner, Operation)]
    return [*dict.fromkeys(member for owner in inner for member in _members_up_to(owner)), op]


def mark_shared_scale(op: Operation) -> None:
    op.attributes[_SHARED_SCALE] = UnitAttr()


def scale_sources(op: Operation) -> Sequence[Value]:
    """The operands that share one scale and zero point with the results; none if not marked."""
    if _SHARED_SCALE not in op.attributes:
        return ()
    return tuple(op.operands if isinstance(op, Concat) else op.operands[:1])


def clear_marks(root: Operation) -> set[Operation]:
    """Remove every mark within `root`, and return the ops that had one."""
    marked = {op for op in root.walk() if in_module(op) or scale_sources(op)}
    for op in marked:
        for name in _INNER, _RESULT, _SHARED_SCALE:
            op.attributes.pop(name, None)
    return marked
