"""What optimizing a graph is: rewriting it to a fixed point, and then marking it."""

from xdsl.dialects.builtin import ModuleOp

from ..dialects.modules import clear_marks
from .driver import apply_rules
from .library import MARKING_RULES, REWRITING_RULES
from .marking import apply_marks
from .report import Report
from .rule import Context, Rule, added_rules


def optimize_graph(
    module: ModuleOp,
    context: Context | None = None,
    *,
    verify: bool = False,
    explain: bool = True,
) -> Report:
    """Apply the built-in rules. Those of plugins are tried first."""
    context = context or Context()
    marked_before = clear_marks(module)  # Rewrites could break up the groups of an earlier run.
    rules = [*added_rules("graph"), *REWRITING_RULES]
    report = apply_rules(module, rules, context, verify=verify, explain=explain)
    apply_marks(module, [*added_rules("marking"), *MARKING_RULES], context, report, marked_before)
    return report


def apply_alone(module: ModuleOp, rule: Rule, context: Context, *, verify: bool = False) -> Report:
    """Apply one rule, whether it rewrites or marks."""
    if rule.stage != "marking":
        return apply_rules(module, [rule], context, verify=verify)
    report = Report()
    apply_marks(module, [rule], context, report)
    return report
