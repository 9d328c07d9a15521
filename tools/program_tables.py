"""What a compiled program says about itself, as tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..engines.plan import Step
from .output import Row, Table

if TYPE_CHECKING:
    from ..engines.native.peaks import Peaks


def rules_table(applied: Mapping[str, int]) -> Table:
    rows = [{"rule": rule, "count": count} for rule, count in applied.items()]
    return Table("rules", "Rules that fired", rows)


def plan_table(plan: Sequence[Step]) -> Table:
    return Table("steps", "Kernels chosen", list(map(_step_row, plan)))


def profile_table(plan: Sequence[Step], seconds: Sequence[float], peaks: "Peaks") -> Table:
    total = sum(seconds)
    rows = [
        {
            "ms": time * 1e3,
            "share": time / total if total else 0.0,
            **_against_peaks(step, time, peaks),
            "multiply_adds": step.multiply_adds,
            "bytes": step.bytes_touched,
            **_step_row(step),
        }
        for step, time in zip(plan, seconds, strict=True)
    ]
    formats = {"ms": ".3f", "share": ".1%", "of_peak": ".0%", "multiply_adds": ",", "bytes": ","}
    return Table("steps", "Latency by step", rows, formats)


def peaks_table(peaks: "Peaks") -> Table:
    rates = {
        "float_GMAC/s": peaks.float_rate / 1e9,
        "integer_GMAC/s": peaks.integer_rate / 1e9,
        "memory_GB/s": peaks.bandwidth / 1e9,
        "working_set_MB": peaks.working_set / 1e6,
    }
    title = "Peaks measured on this machine (a step whose data is in a nearer cache can pass 100%)"
    return Table("peaks", title, [{"threads": peaks.threads, **rates}], dict.fromkeys(rates, ".1f"))


def _against_peaks(step: Step, seconds: float, peaks: "Peaks") -> Row:
    """The limit that allows the step the least speed, and how much of that speed it reaches."""
    integer = "int" in step.precision
    unit, rate = ("integer", peaks.integer_rate) if integer else ("float", peaks.float_rate)
    if step.precision == "float64":
        rate /= 2  # A vector holds half as many.
    least, bound = max(
        (step.multiply_adds / rate, f"{unit} FMA"), (step.bytes_touched / peaks.bandwidth, "memory")
    )
    if not (least and seconds):
        return {"of_peak": None, "bound": None}
    return {"of_peak": least / seconds, "bound": bound}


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
