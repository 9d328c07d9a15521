"""Applying rules until none fires, at a cost linear in the size of the graph.

Each loop visits every op. What a rewrite touches is visited again at once, so that a change runs
its course within one loop, and the next one usually just confirms the fixed point.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.traits import IsolatedFromAbove

from ..dialects.function import functions, update_signature
from ..errors import Error
from .application import operand_orders
from .editor import Edit, Editor
from .report import Decline, Report
from .rule import Context, Rule
from .verify.review import Review

_log = logging.getLogger("npuc")

_PROGRESS_SECONDS = 2
_BASE_FUEL = 200
_FUEL_PER_OP = 20
"""How many rewrites a graph is allowed. Only rules that undo each other need more."""


def apply_rules(
    module: ModuleOp,
    rules: Iterable[Rule],
    context: Context | None = None,
    *,
    reverse: bool = False,
    verify: bool = False,
    explain: bool = True,
) -> Report:
    """Rewrite `module` in place to a fixed point. On each op, the first rule that matches fires.

    Producers are visited before their users, or after them if `reverse`. With `verify`, each
    rewrite is evaluated first, and left out if it is wrong. Only `explain` notes misses.
    """
    context = context or Context()
    enabled = [rule for rule in rules if rule.name not in context.disabled]
    return _Driver(functions(module), enabled, context, reverse, verify).run(explain)


class _Worklist:
    """Ops to visit. The latest additions come first; an op that is waiting keeps its turn."""

    def __init__(self, reverse: bool) -> None:
        self._reverse = reverse
        self._stack: list[Operation] = []
        self._waiting: set[Operation] = set()

    def add(self, ops: Iterable[Operation]) -> None:
        fresh = [op for op in dict.fromkeys(ops) if op not in self._waiting]
        self._waiting.update(fresh)
        self._stack += fresh if self._reverse else reversed(fresh)

    def drain(self) -> Iterator[Operation]:
        while self._stack:
            op = self._stack.pop()
            self._waiting.remove(op)
            if op.parent is not None:  # Otherwise it has been erased meanwhile.
                yield op


class _Driver:
    def __init__(
        self,
        graphs: Sequence[FuncOp],
        rules: Sequence[Rule],
        context: Context,
        reverse: bool,
        verify: bool,
    ) -> None:
        self.graphs = graphs
        self.rules = rules
        self.rules_by_root: dict[type[Operation], list[tuple[Rule, tuple[bool, ...]]]] = {}
        self.worklist = _Worklist(reverse)
        self.report = Report()
        self.editor = Editor(context, Review(self.report) if verify else None)
        self.last_progress = time.monotonic()
        self.fuel = _BASE_FUEL + _FUEL_PER_OP * len(self.all_ops())
        self.last_fired: deque[str] = deque(maxlen=8)

    def all_ops(self) -> list[Operation]:
        return [op for graph in self.graphs for op in _with_nested(graph.body.ops)]

    def run(self, explain: bool) -> Report:
        try:
            while fired := self.loop(explain):
                self.report.loops.append(fired)
        finally:
            self.editor.finish()
            for graph in self.graphs:
                update_signature(graph)
        return self.report

    def loop(self, explain: bool) -> Counter[str]:
        fired = Counter[str]()
        self.report.misses.clear()  # Only those of the last loop describe the final graph.
        self.worklist.add(self.all_ops())
        for op in self.worklist.drain():
            if rule := self.visit(op, explain and not fired):
                fired[rule.name] += 1
                self.spend_fuel(rule)
                self.show_progress(fired)
        return fired

    def show_progress(self, fired: Counter[str]) -> None:
        if time.monotonic() - self.last_progress >= _PROGRESS_SECONDS:
            self.last_progress = time.monotonic()
            _log.info("loop %d: %d rewrites so far", len(self.report.loops) + 1, fired.total())

    def visit(self, op: Operation, explain: bool) -> Rule | None:
        """Apply the first rule that matches `op`, or on request note why none does."""
        declines: list[Decline] = []
        attempt = self.editor.attempt if explain else self.editor.try_quietly
        for rule, orders in self.rules_for(type(op)):
            outcome = attempt(rule, op, orders)
            if isinstance(outcome, Edit):
                self.worklist.add([*_with_nested(outcome.built), *outcome.affected])
                return rule
            if outcome:
                declines.append(outcome)
        if declines:
            self.report.misses[op] = sorted(declines, key=Decline.nearness, reverse=True)
        return None

    def rules_for(self, kind: type[Operation]) -> list[tuple[Rule, tuple[bool, ...]]]:
        if kind not in self.rules_by_root:
            rooted = [rule for rule in self.rules if issubclass(kind, rule.roots)]
            self.rules_by_root[kind] = [(rule, operand_orders(rule, kind)) for rule in rooted]
        return self.rules_by_root[kind]

    def spend_fuel(self, rule: Rule) -> None:
        self.fuel -= 1
        self.last_fired.append(rule.name)
        if self.fuel < 0:
            culprits = ", ".join(sorted(set(self.last_fired)))
            raise Error(f"the rules reach no fixed point; the last to fire were {culprits}")


def _with_nested(ops: Iterable[Operation]) -> Iterator[Operation]:
    """`ops`, each after the ops in its regions. An isolated region is its op's own business."""
    for op in ops:
        if op.regions and not op.has_trait(IsolatedFromAbove):
            for region in op.regions:
                yield from _with_nested(inner for block in region.blocks for inner in block.ops)
        yield op
