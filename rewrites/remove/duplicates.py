"""Keeping one of several equal ops, without comparing each with all the others."""

from collections.abc import Hashable, Iterator
from weakref import WeakKeyDictionary, WeakValueDictionary

from xdsl.ir import Block, Operation

from ...dialects.nn import NN, Add, Constant, Mul, Sigmoid, constant
from ...dialects.quant.operators import Operator
from ...dialects.tensor_types import Value
from ..matching import Miss, require
from ..rule import rule

_CONSTANTS: WeakKeyDictionary[Block, WeakValueDictionary[Hashable, Constant]] = WeakKeyDictionary()
"""The constants seen so far in each block. An entry is only a hint, and is checked before use."""
_CROWDED: WeakKeyDictionary[Block, WeakValueDictionary[Hashable, Operation]] = WeakKeyDictionary()
"""The same for ops whose operands all have too many users to search."""
_MAX_USERS = 8


def _equal_constants(x: Value) -> NN:
    return Mul(Add(x, constant([2.0, 3.0])).out, constant([2.0, 3.0]))


@rule(_equal_constants, (3, 2), exactness="exact")
def remove_duplicate_constant(op: Constant) -> Value:
    """Constants of equal type, shape and bytes -> one"""
    assert op.parent is not None
    seen = _CONSTANTS.setdefault(op.parent, WeakValueDictionary())
    for key in _keys(op):
        first = seen.get(key)
        if first is None or first is op or first.parent is not op.parent:
            seen[key] = op
            break
        if first.value == op.value:
            return first.out
    raise Miss("no other constant is equal")


def _keys(op: Constant) -> Iterator[Hashable]:
    """A hash of the first elements, and only where that is taken, a digest of them all."""
    yield hash(op.value)
    yield op.value.type, op.value.digest


def _computed_twice(x: Value) -> NN:
    return Add(Sigmoid(x).out, Sigmoid(x).out)


@rule(_computed_twice, (3, 4), exactness="exact")
def remove_common_subexpression(op: NN) -> dict[Value, Value]:
    """Equal ops on equal operands -> one"""
    if not op.operands or op.regions or not (op.foldable or isinstance(op, Operator)):
        raise Miss(f"{op.name} is never merged")
    twins = [other for other in _neighbours(op) if other is not op and _equal(op, other)]
    require(twins, "no other op computes the same")
    return {old: new for twin in twins for old, new in zip(twin.results, op.results, strict=True)}


def _neighbours(op: Operation) -> list[Operation]:
    """The users of the least used operand, found without walking the longer lists of uses."""
    walks = [(iter(operand.uses), list[Operation]()) for operand in dict.fromkeys(op.operands)]
    for _ in range(_MAX_USERS):
        for uses, users in walks:
            if (use := next(uses, None)) is None:
                return users
            users.append(use.operation)
    return [*walks[0][1], _first_seen(op)]  # Many twins still go in few rewrites.


def _first_seen(op: Operation) -> Operation:
    """The first op equal to `op` for which this was asked, which may be `op` itself."""
    assert op.parent is not None
    seen = _CROWDED.setdefault(op.parent, WeakValueDictionary())
    operands = [id(operand) for operand in op.operands]  # A value would keep its block alive.
    if isinstance(op, Add | Mul):
        operands.sort()
    key = type(op), tuple(operands), frozenset(op.properties.items())
    if (first := seen.get(key)) is None or not _equal(op, first):
        first = seen[key] = op
    return first


def _equal(a: Operation, b: Operation) -> bool:
    if type(a) is not type(b) or a.parent is not b.parent:
        return False
    operands = tuple(b.operands)
    orders = (operands, operands[::-1]) if isinstance(a, Add | Mul) else (operands,)
    return tuple(a.operands) in orders and a.properties == b.properties
