"""What a compiled program says about itself, as tables."""

from collections.abc import Mapping, Sequence

from ..engines.plan import Step
from .output import Row, Table


def rules_table(applied: Mapping[str, int]) -> Table:
    rows = [{"rule": rule, "count": count} for rule, count in applied.items()]
    return Table("rules", "Rules that fired", rows)


def plan_table(plan: Sequence[Step]) -> Table:
    return Table("steps", "Kernels chosen", list(map(_step_row, plan)))


def profile_table(plan: Sequence[Step], seconds: Sequence[float]) -> Table:
    total = sum(seconds)
    rows = [
        {"ms": time * 1e3, "share": time / total if total else 0.0, **_step_row(step)}
        for step, time in zip(plan, seconds, strict=True)
    ]
    return Table("steps", "Latency by step", rows, {"ms": ".3f", "share": ".1%"})


def _step_row(step: Step) -> Row:
    return {
        "op": step.op,
        "route": step.route,
        "precision": step.precision,
        "device": step.device,
        "engine": step.engine,
        "nodes": step.nodes,
        "reason": step.reason,
    }
