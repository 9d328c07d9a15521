"""A copy of the ops around one op, which a pattern may edit as it likes."""

from itertools import islice

from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ..dialects import nn
from ..dialects.definition import record
from ..dialects.tensor_types import Value
from .matching import Miss, require
from .verify.piece import cut, reads

_MAX_OPS = 48
"""How many ops a pattern sees, apart from constants. Copying all would take quadratic time."""


class Excerpt:
    """A function of its own. It returns each value that the rest of the graph uses."""

    def __init__(self, root: Operation) -> None:
        nearby = _neighbourhood(root)
        ops, inputs = cut([result for op in nearby for result in op.results], set(nearby))
        block = Block(arg_types=[value.type for value in inputs])
        copy_of: dict[SSAValue, SSAValue] = dict(zip(inputs, block.args, strict=True))
        copies = {op: op.clone(copy_of) for op in ops}
        used_outside = [value for op in ops for value in _uses_outside(op, nearby)]
        end = ReturnOp(*(copy_of[value] for value in used_outside))
        block.add_ops([*copies.values(), end])
        signature = FunctionType.from_lists(block.arg_types, end.operand_types)
        self._module = ModuleOp([FuncOp("main", signature, Region(block))])

        self.root: Operation = next(copy for op, copy in copies.items() if op is root)
        self._original_of: dict[Value, Value] = {copy: value for value, copy in copy_of.items()}
        self._before = {op: (self._state(op), tuple(op.operands)) for op in block.ops}
        self._carried: dict[Value, Value] = {}

    def carry_back(self) -> dict[Value, Value]:
        """Build the edit in the real graph's terms, and say which values it replaces."""
        replacements: dict[Value, Value] = {}
        for op, (_, operands) in self._before.items():
            if not self._is_kept(op):
                continue
            require(len(operands) == len(op.operands), "the pattern changes what is returned")
            for before, after in zip(operands, op.operands, strict=True):
                new = self._carry(after)
                agreed = replacements.setdefault(self._original_of[before], new)
                require(agreed is new, "the pattern replaces only some uses of a value")
        return {old: new for old, new in replacements.items() if old is not new}

    def _state(self, op: Operation) -> list[object]:
        """All of `op`, but for operands that replacing a value elsewhere would change."""
        return [
            (
                dict(inner.properties),
                dict(inner.attributes),
                tuple(inner.results),
                tuple(inner.result_types),
                tuple(inner.operands) if op is self.root else (),
            )
            for inner in op.walk()
        ]

    def _is_kept(self, op: Operation) -> bool:
        """An op that is edited in place counts as a new one, which replaces the old."""
        present = op in self._before and op.parent is not None
        return present and self._state(op) == self._before[op][0]

    def _carry(self, value: Value) -> Value:
        op = value.owner
        if value in self._original_of and (isinstance(op, Block) or self._is_kept(op)):
            return self._original_of[value]
        if value not in self._carried:
            if not isinstance(value, OpResult) or not isinstance(op, nn.NN) or op.parent is None:
                raise Miss("the pattern leaves a value that no nn or quant op in the graph defines")
            rebuilt = op.clone({operand: self._carry(operand) for operand in reads(op)})
            record(rebuilt)
            rebuilt.check_results()
            self._carried.update(zip(op.results, rebuilt.results, strict=True))
        return self._carried[value]


def _neighbourhood(root: Operation) -> dict[Operation, None]:
    """The nearest producers and users in the root's block, and the constants that they read."""
    nearby = {root: None}
    queue = [root]
    for op in queue:
        sources = [value.owner for value in reads(op)]
        nearby |= {source: None for source in sources if isinstance(source, nn.Constant)}
        values = [v for v in (*op.results, *op.operands) if op is root or v.owner is op]
        users = [use.operation for value in values for use in islice(value.uses, _MAX_OPS)]
        for other in (*sources, *users):
            plain = isinstance(other, nn.NN) and other.parent is root.parent and not other.regions
            if plain and other not in nearby and len(queue) < _MAX_OPS:
                assert isinstance(other, Operation)
                nearby[other] = None
                queue.append(other)
    return nearby


def _uses_outside(op: Operation, nearby: dict[Operation, None]) -> list[Value]:
    """Each result, once for each such use, so that the copy has as many uses as the original."""
    return [value for value in op.results for use in value.uses if use.operation not in nearby]
