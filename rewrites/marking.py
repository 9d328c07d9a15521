"""Running the rules of the stage "marking", which annotate a finished graph and change no value."""

from collections import Counter
from collections.abc import Sequence, Set

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from .matching import Miss, guards_passed
from .report import Decline, Report
from .rule import Context, Rule


def apply_marks(
    module: ModuleOp,
    rules: Sequence[Rule],
    context: Context,
    report: Report,
    marked_before: Set[Operation] = frozenset(),
) -> None:
    """Try each rule on the whole graph before the next, so that an earlier rule's group wins.

    Marking again an op that was `marked_before` is no change, and is not reported as one.
    """
    ops = list(module.walk())
    fired = Counter[str]()
    for rule in (rule for rule in rules if rule.name not in context.disabled):
        for op in (op for op in ops if isinstance(op, rule.roots)):
            guards_passed.set(0)
            try:
                rule.rewrite(op, context)
            except Miss as miss:
                declines = report.misses.setdefault(op, [])
                declines.append(Decline(rule.name, str(miss), guards_passed.get()))
                declines.sort(key=Decline.nearness, reverse=True)
            else:
                fired.update([] if op in marked_before else [rule.name])
    if fired:
        report.loops.append(fired)
