"""What optimizing a graph is: rewriting it to a fixed point, and then marking it."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from ..dialects.modules import clear_marks
from .driver import apply_rules
from .library import MARKING_RULES, REWRITING_RULES
from .marking import apply_marks
from .report import Report
from .rule import Context, Rule


def optimize_graph(
    module: ModuleOp,
    context: Context | None = None,
    *,
    own: Sequence[Rule] = (),
    verify: bool = False,
    explain: bool = True,
) -> Report:
    """Apply the built-in rules. The user's `own` are tried first."""
    context = context or Context()
    marked_before = clear_marks(module)  # Rewrites could break up the groups of an earlier run.
    report = apply_rules(module, [*own, *REWRITING_RULES], context, verify=verify, explain=explain)
    apply_marks(module, MARKING_RULES, context, report, marked_before)
    return report


def apply_alone(module: ModuleOp, rule: Rule, context: Context, *, verify: bool = False) -> Report:
    """Apply one rule, whether it rewrites or marks."""
    if rule.stage != "marking":
        return apply_rules(module, [rule], context, verify=verify)
    report = Report()
    apply_marks(module, [rule], context, report)
    return report
