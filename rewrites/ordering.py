"""Keeping every definition before its uses, which xDSL's verifier does not check."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import Block, Operation

from ..dialects.tensor_types import Value
from .application import Application
from .matching import require

_SPACING = 1 << 64
"""Between the positions of neighbours, so that new ops nearly always fit in between."""


def values_read(op: Operation) -> Iterator[Value]:
    """The operands of `op` and of everything in its regions."""
    return (value for inner in (op.walk() if op.regions else [op]) for value in inner.operands)


@dataclass(frozen=True)
class Insertion:
    anchor: Operation
    ops: list[Operation]
    """What goes before `anchor`: the new ops that are needed, and later ops that they read."""


class Ordering:
    """Numbers ops on demand, so that comparing two takes constant time."""

    def __init__(self) -> None:
        self._positions: dict[Operation, int] = {}

    def plan(self, application: Application) -> Insertion:
        """Where the new ops go: before the first op they replace. Raises `Miss` on a cycle."""
        replaced, built = application.replacements, set(application.built)
        owners = [old.owner for old in replaced if isinstance(old.owner, Operation)]
        for owner in owners:  # Numbering one may renumber the others.
            self._position(owner)
        anchor = min(owners, key=self._position, default=application.root)

        def comes_late(op: Operation) -> bool:
            return op in built or (op.parent is anchor.parent and not self._precedes(op, anchor))

        ops: list[Operation] = []
        seen: set[Operation] = set()
        stack: list[Value | Operation] = [*replaced.values()]
        stack.reverse()
        while stack:
            item = stack.pop()
            if isinstance(item, Operation):  # Everything that it reads has been placed.
                ops.append(item)
                continue
            owner = item.owner
            require(
                item not in replaced and owner is not anchor,
                "the replacement depends on a value that it replaces",
            )
            if isinstance(owner, Operation) and owner not in seen and comes_late(owner):
                seen.add(owner)
                stack += [owner, *reversed(list(values_read(owner)))]
        return Insertion(anchor, ops)

    def place(self, insertion: Insertion) -> None:
        block = insertion.anchor.parent
        assert block is not None
        for op in insertion.ops:
            if op.parent is not None:
                op.detach()
                self.forget(op)
            block.insert_op_before(op, insertion.anchor)

    def forget(self, op: Operation) -> None:
        self._positions.pop(op, None)

    def _precedes(self, a: Operation, b: Operation) -> bool:
        self._position(b)  # Numbering `b` may renumber `a`.
        return self._position(a) < self._position(b)

    def _position(self, op: Operation) -> int:
        if op not in self._positions:
            self._number_around(op)
        return self._positions[op]

    def _number_around(self, op: Operation) -> None:
        """Spread the run of unnumbered ops that holds `op` between its numbered neighbours."""
        while op.prev_op is not None and op.prev_op not in self._positions:
            op = op.prev_op
        run = [op]
        while (after := run[-1].next_op) is not None and after not in self._positions:
            run.append(after)
        low = 0 if op.prev_op is None else self._positions[op.prev_op]
        step = _SPACING if after is None else (self._positions[after] - low) // (len(run) + 1)
        if step == 0:
            assert isinstance(op.parent, Block)
            run, low, step = list(op.parent.ops), 0, _SPACING
        self._positions.update((member, low + i * step) for i, member in enumerate(run, 1))
