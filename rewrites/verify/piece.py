"""The part of a graph that a rewrite changes, cut loose from the rest."""

from collections.abc import Hashable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.nn.elementwise import Unary
from ...dialects.nn.partial_values import Measuring
from ...dialects.tensor import name_of
from ...dialects.tensor_types import Value, dtype, shape, type_of
from ...kernels.arrays import is_float
from ..application import Application

_MAX_SEARCH = 256
"""How many ops one search may look at, which keeps verification linear in the graph."""
_MAX_DEPTH = 32

_MIXING = (nn.Conv, nn.ConvTranspose, nn.MatMul, nn.Gemm, nn.Einsum, nn.Composite, nn.BatchNorm)
"""Ops whose results can be taken for arbitrary, whatever goes in."""
_CONFINING = (
    *(Unary, nn.Max, nn.Min, nn.Pow, nn.Where, nn.Cast, nn.Softmax, nn.LogSoftmax, nn.Pad),
    *(nn.Expand, nn.Tile, nn.ReduceL1, nn.ReduceL2, nn.ReduceSumSquare),
)
"""Ops whose results have a range or a structure that a rule may rely on."""


def reads(op: Operation) -> list[Value]:
    return [*op.operands, *nn.captured(op)] if op.regions else [*op.operands]


@dataclass(frozen=True)
class Piece:
    """Ops that compute both the `old` values and the `new` ones from the same inputs."""

    old: Sequence[Value]
    new: Sequence[Value]
    ops: Sequence[nn.NN]
    """Producers first."""
    inputs: Sequence[Value]

    @classmethod
    def of(cls, application: Application) -> Self:
        """The smallest piece: it starts where the replacement reads the existing graph."""
        old, new = list(application.replacements), list(application.replacements.values())
        built = set(application.built)
        shared = {v for v in cut(new, built)[1] if not isinstance(v.owner, nn.Constant)}
        replaced = {value.owner for value in old if isinstance(value.owner, Operation)}
        # Each operand of a wide replacement may stand for an op and its constant.
        reach = _MAX_SEARCH + 2 * sum(len(op.operands) for op in built)
        return cls._around(old, new, built | replaced | _between(shared, old, reach))

    @classmethod
    def _around(cls, old: Sequence[Value], new: Sequence[Value], ops: set[Operation]) -> Self:
        """Constants and shape computations always belong: no made-up value would do for them."""
        fixed: dict[Value, bool] = {}
        for value in cut([*old, *new], ops)[1]:
            if _is_fixed(value, fixed):
                ops |= _sources(value)
        return cls(old, new, *cut([*old, *new], ops))

    def widened(self) -> Self:
        """This piece, with the ops before it that limit its inputs or tie them together."""
        ops: set[Operation] = set(self.ops)
        confined: dict[Value, bool] = {}
        pending, budget = list(self.inputs), len(ops) + _MAX_SEARCH
        for value in pending:
            op = value.owner
            if not isinstance(op, nn.NN) or op in ops or len(ops) > budget:
                continue
            if _is_confined(value, confined):
                ops.add(op)
                pending += reads(op)
        inputs = cut([*self.old, *self.new], ops)[1]
        sources = [v for i in inputs if isinstance(i.owner, nn.NN) for v in reads(i.owner)]
        # One result may stand in for another, and one input may be computed from another.
        ops |= {i.owner for i in inputs if i in self.new and isinstance(i.owner, nn.NN)}
        ops |= {i.owner for i in inputs if isinstance(i.owner, nn.NN) and _has_twin(i, inputs)}
        linked = _between(set(inputs), sources, depth=4)
        ops |= linked | {
            value.owner
            for value in inputs
            if isinstance(value.owner, nn.NN)
            and any(v in inputs or v.owner in linked for v in reads(value.owner))
        }
        return self._around(self.old, self.new, ops)

    @property
    def old_ops(self) -> list[nn.NN]:
        return cut(self.old, set(self.ops))[0]

    @cached_property
    def structure(self) -> tuple[Hashable, Hashable, Hashable]:
        """The computations, then which of them are the old values and which the new ones.

        Pieces with equal structures give equal results.
        """
        numbers: dict[Hashable, int] = {}
        of: dict[Value, Hashable] = {
            value: numbers.setdefault((i, type_of(value)), i) for i, value in enumerate(self.inputs)
        }
        for op in self.ops:
            unique = op if op.regions or not op.deterministic else None
            operands = tuple(of[value] for value in op.operands)
            key = (op.name, frozenset(op.properties.items()), operands, unique)
            number = numbers.setdefault(key, len(numbers))
            of.update((result, (number, i)) for i, result in enumerate(op.results))
        return tuple(numbers), tuple(of[v] for v in self.old), tuple(of[v] for v in self.new)


def cut(values: Iterable[Value], ops: Set[Operation]) -> tuple[list[nn.NN], list[Value]]:
    """Those of `ops` that `values` need, producers first, and what they read from elsewhere."""
    ordered: list[nn.NN] = []
    inputs: dict[Value, None] = {}
    seen: set[Operation] = set()
    stack: list[Value | nn.NN] = [*reversed(list(values))]
    while stack:
        item = stack.pop()
        if isinstance(item, nn.NN):
            ordered.append(item)
        elif not isinstance(op := item.owner, nn.NN) or op not in ops:
            inputs[item] = None
        elif op not in seen:
            seen.add(op)
            stack += [op, *reversed(reads(op))]
    return ordered, list(inputs)


def _between(starts: Set[Value], ends: Iterable[Value], depth: int) -> set[Operation]:
    """The ops on the paths along which data flows from `starts` to `ends`."""
    found: set[Operation] = set()
    level = ends = list(ends)
    budget = max(depth, _MAX_SEARCH)
    while level and depth and len(found) < budget:
        owners = dict.fromkeys(value.owner for value in level if value not in starts)
        fresh = [op for op in owners if isinstance(op, nn.NN) and op not in found]
        found.update(fresh)
        level = [v for op in fresh if not isinstance(op, Measuring) for v in reads(op)]
        depth -= 1
    linked: set[Operation] = set()
    for op in cut(ends, found)[0]:
        if any(value in starts or value.owner in linked for value in reads(op)):
            linked.add(op)
    return linked


def _has_twin(value: Value, inputs: Sequence[Value]) -> bool:
    """Whether another input comes from an op of the same kind on the same operands."""
    op = value.owner
    return isinstance(op, Operation) and any(
        other.owner is not op
        and isinstance(other.owner, type(op))
        and other.owner.operands == op.operands
        for other in inputs
    )


def _is_fixed(value: Value, memo: dict[Value, bool], depth: int = _MAX_DEPTH) -> bool:
    """Whether `value` follows from constants and shapes alone."""
    op = value.owner
    if not isinstance(op, nn.NN) or not op.deterministic or op.regions or not depth:
        return False
    if value not in memo:
        memo[value] = isinstance(op, Measuring) or all(
            _is_fixed(operand, memo, depth - 1) for operand in op.operands
        )
    return memo[value]


def _sources(fixed: Value) -> set[Operation]:
    ops: set[Operation] = set()
    pending = [fixed]
    for value in pending:
        if isinstance(op := value.owner, Operation) and op not in ops:
            ops.add(op)
            pending += () if isinstance(op, Measuring) else op.operands
    return ops


def _is_confined(value: Value, memo: dict[Value, bool], depth: int = _MAX_DEPTH) -> bool:
    """Whether more is known of `value` than its type says."""
    op = value.owner
    if (
        not isinstance(op, nn.NN)
        or not op.deterministic
        or isinstance(op, nn.Constant)
        or not depth
    ):
        return False
    if value not in memo:
        dims = shape(value)
        is_plain = dims is not None and all(isinstance(dim, int) or name_of(dim) for dim in dims)
        if not is_plain or not is_float(dtype(value)):
            memo[value] = True
        elif isinstance(op, _MIXING):
            memo[value] = False
        else:
            repeats = len(set(op.operands)) < len(op.operands)
            memo[value] = (
                isinstance(op, _CONFINING)
                or repeats
                or not op.foldable
                or any(_is_confined(operand, memo, depth - 1) for operand in op.operands)
            )
    return memo[value]
