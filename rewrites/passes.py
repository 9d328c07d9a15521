"""The rules and type refinement as passes for `npuc-opt`."""

import sys
from dataclasses import dataclass

from xdsl.context import Context as XdslContext
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.function import functions
from ..errors import Error
from ..targets.files import load_target
from .driver import apply_rules
from .library import RULES
from .refine import refine_types
from .report import Report
from .rule import ANY_OPSET, Context, Rule


@dataclass(frozen=True)
class OptimizeGraph(ModulePass):
    """Apply all graph rules but those in `disable`. `explain` prints the near misses."""

    name = "optimize-graph"

    target: str = "onnx"
    opset: int = ANY_OPSET
    disable: tuple[str, ...] = ()
    explain: bool = False
    verify: bool = False

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for name in self.disable:
            if name not in RULES:
                raise Error(f"{self.name}: cannot disable {name!r}: there is no such rule")
        context = Context(frozenset(self.disable), load_target(self.target), self.opset)
        report = apply_rules(op, RULES.values(), context, verify=self.verify)
        if self.explain:  # A rule that fails its first guard was nowhere near.
            _explain(report, min_progress=1)


@dataclass(frozen=True)
class RefineTypes(ModulePass):
    """Infer every result type again."""

    name = "refine-types"

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        for function in functions(op):
            refine_types(function)


def rule_pass(rule: Rule) -> type[ModulePass]:
    """The pass that applies `rule` alone. Its option `explain` prints every miss."""

    @dataclass(frozen=True)
    class RulePass(ModulePass):
        __doc__ = rule.doc
        name = rule.name

        target: str | None = None
        opset: int = ANY_OPSET
        explain: bool = False

        def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
            target = load_target(self.target or rule.target)
            report = apply_rules(op, [rule], Context(target=target, opset=self.opset))
            if self.explain:
                _explain(report, min_progress=0)

    return RulePass


def _explain(report: Report, min_progress: int) -> None:
    for line in report.explain(min_progress=min_progress):
        print(line, file=sys.stderr)


PASSES: list[type[ModulePass]] = [OptimizeGraph, RefineTypes, *map(rule_pass, RULES.values())]
