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

from ..dialects.definition import discard
from ..dialects.function import functions, update_signature
from ..dialects.modules import clear_marks
from ..dialects.nn import Constant
from ..dialects.nn.partial_values import may_hold_extents
from ..dialects.tensor_types import type_of
from ..errors import Error
from .application import Application, is_dead, operand_orders, propose
from .marking import apply_marks
from .matching import Miss, guards_passed
from .ordering import Ordering, Placement, values_read
from .origins import Origins
from .refine import refine_downstream, set_type
from .report import Decline, Report
from .rule import Context, Rule
from .verify.review import Review

_log = logging.getLogger("npuc")

_PROGRESS_SECONDS = 2
_BASE_FUEL, _FUEL_PER_OP = 200, 20
"""How many rewrites a graph is allowed. Only rules that undo each other need more."""


def apply_rules(
    module: ModuleOp,
    rules: Iterable[Rule],
    context: Context | None = None,
    *,
    reverse: bool = False,
    verify: bool = False,
) -> Report:
    """Rewrite `module` in place to a fixed point. On each op, the first rule that matches fires.

    Producers are visited before their users, or after them if `reverse`. With `verify`, each
    rewrite is evaluated first, and left out if it is wrong.
    """
    context = context or Context()
    enabled = [rule for rule in rules if rule.name not in context.disabled]
    marking = [rule for rule in enabled if rule.stage == "marking"]
    rewriting = [rule for rule in enabled if rule.stage != "marking"]
    # Rewrites could break up the groups of an earlier run, so those are marked afresh.
    marked_before = clear_marks(module) if marking and rewriting else set[Operation]()
    report = _Driver(functions(module), rewriting, context, reverse, verify).run()
    apply_marks(module, marking, context, report, marked_before)
    return report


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
        self.graphs, self.rules, self.context = graphs, rules, context
        self.rules_by_root: dict[type[Operation], list[tuple[Rule, tuple[bool, ...]]]] = {}
        self.worklist, self.ordering, self.origins = _Worklist(reverse), Ordering(), Origins()
        self.report = Report()
        self.review = Review(self.report) if verify else None
        self.last_progress = time.monotonic()
        self.fuel = _BASE_FUEL + _FUEL_PER_OP * len(self.all_ops())
        self.last_fired: deque[str] = deque(maxlen=8)

    def all_ops(self) -> list[Operation]:
        return [op for graph in self.graphs for op in _with_nested(graph.body.ops)]

    def run(self) -> Report:
        try:
            while fired := self.loop():
                self.report.loops.append(fired)
        finally:
            self.origins.write()
            for graph in self.graphs:
                update_signature(graph)
        return self.report

    def loop(self) -> Counter[str]:
        fired = Counter[str]()
        self.report.misses.clear()  # Only those of the last loop describe the final graph.
        self.worklist.add(self.all_ops())
        for op in self.worklist.drain():
            if rule := self.visit(op):
                fired[rule.name] += 1
                self.spend_fuel(rule)
                self.show_progress(fired)
        return fired

    def show_progress(self, fired: Counter[str]) -> None:
        if time.monotonic() - self.last_progress >= _PROGRESS_SECONDS:
            self.last_progress = time.monotonic()
            _log.info("loop %d: %d rewrites so far", len(self.report.loops) + 1, fired.total())

    def visit(self, op: Operation) -> Rule | None:
        """Apply the first rule that matches `op`, or note why none does."""
        declines: list[Decline] = []
        for rule, orders in self.rules_for(type(op)):
            attempts: list[Decline] = []
            for swapped in orders:
                guards_passed.set(0)
                try:
                    self.apply(propose(rule, op, self.context, swapped=swapped))
                except Miss as miss:
                    attempts.append(Decline(rule.name, str(miss), guards_passed.get()))
                else:
                    return rule
            declines.append(max(attempts, key=_progress))
        if declines:
            self.report.misses[op] = sorted(declines, key=_progress, reverse=True)
        return None

    def rules_for(self, kind: type[Operation]) -> list[tuple[Rule, tuple[bool, ...]]]:
        if kind not in self.rules_by_root:
            rooted = [rule for rule in self.rules if issubclass(kind, rule.roots)]
            self.rules_by_root[kind] = [(rule, operand_orders(rule, kind)) for rule in rooted]
        return self.rules_by_root[kind]

    def apply(self, application: Application) -> None:
        try:
            # The graph is still untouched: any check that raises `Miss` here vetoes the rewrite.
            placement = self.ordering.plan(application)
            if self.review:
                self.review.approve(application)
        except Miss:
            discard(application.built)
            raise
        self.commit(application, placement)

    def commit(self, application: Application, placement: Placement) -> None:
        root, replacements = application.root, application.replacements
        built = [op for op in placement.ops if op.parent is None]
        self.ordering.place(placement)
        discard([op for op in application.built if op.parent is None])

        users: list[Operation] = []
        better_informed: list[Operation] = []
        for old, new in replacements.items():
            if new.owner in built and type_of(new) != type_of(old):
                set_type(new, type_of(old).refined(type_of(new)))
            readers = [use.operation for use in old.uses]
            users += readers
            tells_more = isinstance(new.owner, Constant) or may_hold_extents(new)
            if tells_more or type_of(new) != type_of(old):
                better_informed += readers
            old.replace_all_uses_with(new)

        owners = [value.owner for value in (*replacements.values(), *replacements)]
        suspects = [owner for owner in owners if isinstance(owner, Operation)]
        removed, unshared = self.erase_dead([*suspects, root])
        built = [op for op in built if op.parent is not None]
        self.origins.hand_over(root, removed, built, replacements)
        refine_downstream(op for op in better_informed if op.parent is not None)
        self.worklist.add([*_with_nested(built), *users, *unshared])

    def erase_dead(self, suspects: list[Operation]) -> tuple[list[Operation], list[Operation]]:
        """Erase the unused `suspects` and all that only they needed.

        Returns the erased ops, producers first, and the ops that now have an operand to themselves.
        """
        erased: list[Operation] = []
        unshared: list[Operation] = []
        while suspects:
            op = suspects.pop()
            if op.parent is None or not is_dead(op):
                continue
            operands = list(values_read(op))
            op.detach()
            op.erase()
            op.properties = {}  # Frees its weights now; the op itself waits for the collector.
            self.ordering.forget(op)
            erased.append(op)
            for value in operands:
                if value.first_use is None and isinstance(value.owner, Operation):
                    suspects.append(value.owner)
                elif user := value.get_user_of_unique_use():
                    unshared.append(user)
        return erased[::-1], unshared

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


def _progress(decline: Decline) -> int:
    return decline.progress
