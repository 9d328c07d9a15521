"""Rules as xDSL patterns, and xDSL patterns as rules."""

import re
from dataclasses import dataclass
from inspect import getdoc

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ..dialects import nn
from ..dialects.definition import recording
from ..dialects.function import update_signature
from ..dialects.xdsl_internals import matched_classes
from .application import operand_orders
from .editor import Edit, Editor
from .excerpt import Excerpt
from .matching import require
from .report import Report
from .rule import Context, Replacement, Rule
from .verify.review import Review


@dataclass(frozen=True, eq=False)
class _RulePattern(RewritePattern):
    rule: Rule
    context: Context
    review: Review | None

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, self.rule.roots) or (parent := op.parent_op()) is None:
            return
        editor = Editor(self.context, self.review)  # Other patterns edit the graph in between.
        edit = editor.attempt(self.rule, op, operand_orders(self.rule, type(op)))
        if isinstance(edit, Edit):
            editor.finish()
            if isinstance(parent, FuncOp):
                update_signature(parent)
            _announce(edit, rewriter)


def _announce(edit: Edit, rewriter: PatternRewriter) -> None:
    """Tell the walker what to visit again. Removals come last: it must not visit those."""
    rewriter.has_done_action = True
    for op in edit.built:
        rewriter.handle_operation_insertion(op)
    for op in edit.affected:
        rewriter.handle_operation_modification(op)
    for op in reversed(edit.erased):  # Each removal queues the op's producers.
        rewriter.handle_operation_removal(op)


def as_pattern(
    rule: Rule, context: Context | None = None, *, verify: bool = True
) -> RewritePattern:
    """`rule`, for xDSL's walker. With `verify`, a wrong rewrite is left out with a warning."""
    return _RulePattern(rule, context or Context(), Review(Report()) if verify else None)


def as_rule(pattern: RewritePattern) -> Rule:
    """`pattern`, for our driver. It edits a copy, so that the verifier can still veto the edit."""
    if isinstance(pattern, _RulePattern):
        return pattern.rule

    def rewrite(op: Operation, _: Context) -> Replacement:
        require(isinstance(op, nn.NN), "it is not an op on tensors")
        excerpt = Excerpt(op)
        rewriter = PatternRewriter(excerpt.root)
        with recording():  # What it constructs belongs to the copy.
            pattern.match_and_rewrite(excerpt.root, rewriter)
        replacements = excerpt.carry_back()
        require(replacements or excerpt.root.parent is None, "the pattern does not match")
        return replacements

    return Rule(
        name=re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", type(pattern).__name__).strip("_").lower(),
        doc=getdoc(pattern) or "",
        roots=matched_classes(pattern.match_and_rewrite),
        rewrite=rewrite,
        example=None,
        example_inputs=(),
        exactness="real",
        stage="graph",
        target="onnx",
    )
