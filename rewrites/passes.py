"""The rules and type refinement as passes for `npuc-opt`."""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import functions
from ..dialects.modules import clear_marks
from ..errors import Error
from ..extensions import added
from ..targets.files import load_target
from .library import MARKING_RULES, RULES
from .marking import apply_marks
from .native_io import NativeIo
from .optimizer import apply_alone, optimize_graph
from .pipeline import Pass
from .refine import refine_types
from .report import Report
from .rule import ANY_OPSET, Context, Rule, added_rules
from .settings import context_of, set_target


@dataclass(frozen=True)
class OptimizeGraph(Pass):
    """Apply all graph rules but those in `disable`. `explain` prints the near misses."""

    name = "optimize-graph"

    target: str | None = None
    opset: int = ANY_OPSET
    disable: tuple[str, ...] = ()
    explain: bool = False
    verify: bool = False

    def configure(self, module: ModuleOp) -> None:
        for name in self.disable:
            if name not in RULES and name not in (rule.name for rule in added(Rule)):
                raise Error(f"{self.name}: cannot disable {name!r}: there is no such rule")
        if self.target is not None:
            set_target(module, load_target(self.target))

    def run(self, module: ModuleOp) -> Counter[str]:
        stated = context_of(module, default_target="onnx")
        context = replace(stated, disabled=stated.disabled.union(self.disable), opset=self.opset)
        report = optimize_graph(module, context, verify=self.verify, explain=self.explain)
        if self.explain:  # A rule that fails its first guard was nowhere near.
            _explain(report, min_progress=1)
        return report.applied


@dataclass(frozen=True)
class MarkModules(Pass):
    """Mark afresh the ops that the quantizer treats as one, as `optimize-graph` does at its end."""

    name = "mark-modules"

    target: str | None = None

    def configure(self, module: ModuleOp) -> None:
        if self.target is not None:
            set_target(module, load_target(self.target))

    def run(self, module: ModuleOp) -> Counter[str]:
        report = Report()
        context = context_of(module, default_target="onnx")
        rules = [*added_rules("marking"), *MARKING_RULES]
        apply_marks(module, rules, context, report, marked_before=clear_marks(module))
        return report.applied


@dataclass(frozen=True)
class RefineTypes(Pass):
    """Infer every result type again."""

    name = "refine-types"

    def run(self, module: ModuleOp) -> None:
        for function in functions(module):
            refine_types(function)


@dataclass(frozen=True)
class _RulePass(Pass):
    rule: ClassVar[Rule]

    target: str | None = None
    opset: int = ANY_OPSET
    explain: bool = False

    def run(self, module: ModuleOp) -> Counter[str]:
        target = load_target(self.target or self.rule.target)
        report = apply_alone(module, self.rule, Context(target=target, opset=self.opset))
        if self.explain:
            _explain(report, min_progress=0)
        return report.applied


def rule_pass(rule: Rule) -> type[Pass]:
    """The pass that applies `rule` alone. Its option `explain` prints every miss."""
    return type("RulePass", (_RulePass,), {"__doc__": rule.doc, "name": rule.name, "rule": rule})


def _explain(report: Report, min_progress: int) -> None:
    for line in report.explain(min_progress=min_progress):
        print(line, file=sys.stderr)


PASSES: list[type[Pass]] = [
    OptimizeGraph,
    MarkModules,
    RefineTypes,
    NativeIo,
    *map(rule_pass, RULES.values()),
]
