"""What the quantizer did to each layer and what it cost, as plain data that JSON can hold."""

import logging
from collections.abc import Sequence
from itertools import groupby
from typing import TypedDict

from xdsl.dialects.func import FuncOp

from ..dialects.names import nodes_of
from ..dialects.quant.notes import FLOAT, NARROW, RANGE, SNR, WHOLE, WIDE, OutputError
from ..dialects.tensor_types import Value, dtype
from .bodies import with_bodies
from .integer_ops import (
    Members,
    data_operands,
    in_integers,
    modules_of,
    stored_results,
)
from .metrics import Score
from .output_errors import measured_errors
from .placement import NpuUse
from .qdq import ENTRY

SENSITIVE = "the outputs are sensitive to it"
_POOR_DB = 6.0
"""The errors are then half as large as the values."""

_log = logging.getLogger("npuc")


class LayerReport(TypedDict):
    nodes: list[str]
    """The original names of the nodes that make up the module."""
    op: str
    inputs: list[str]
    precision: str
    """The element type of its result."""
    snr_db: float | None
    """Of its result against the float model's, with the errors of all layers before it."""
    reason: str | None
    """Why it is float, or wider or narrower than the scheme says."""


class PartReport(TypedDict):
    output: str
    part: str
    """Such as "[:, 4:84]"."""
    axis: int
    spans: list[list[int]]
    """The start and the stop of each run of indices along the axis."""
    snr_db: float
    worst_sample_db: float


class ScoreReport(TypedDict):
    metric: str
    held_out: bool
    """Whether it is the score of the held-out samples, or of all."""
    examples: int
    original: float
    quantized: float
    drop: float


class QuantizationReport(TypedDict):
    scheme: str
    target: str
    samples: int
    held_out: bool
    """Whether the errors are those of samples that no weight or bias was fitted to."""
    measured_samples: int
    """How many samples the errors are those of."""
    modules: int
    """How many compute in integers."""
    widened: int
    goal_met: bool | None
    """None without mixed precision."""
    outputs: dict[str, float]
    """The signal-to-noise ratio of each, in dB."""
    worst_sample_db: dict[str, float]
    parts: list[PartReport]
    scores: list[ScoreReport]
    """Empty without a metric."""
    macs_on_npu: float | None
    """A share; None if there are no multiply-adds."""
    npu_regions: int | None
    """Both are None for the weight-only schemes, which compute in floats."""
    layers: list[LayerReport]


def report_of(
    function: FuncOp,
    scheme: str,
    target: str,
    use: NpuUse | None = None,
    scores: Sequence[Score] = (),
    goal_met: bool | None = None,
) -> QuantizationReport:
    """From the notes on a function that is fitted."""
    measured = measured_errors(function)
    wholes = [error for error in measured.errors if error.part == WHOLE]
    modules = [members for part in with_bodies(function) for members in modules_of(part)]
    layers = [_layer_report(members) for members in modules if FLOAT.get(members[0]) != ENTRY]
    return QuantizationReport(
        scheme=scheme,
        target=target,
        samples=measured.samples,
        held_out=measured.held_out,
        measured_samples=measured.measured_samples,
        modules=sum(in_integers(members[-1]) for members in modules),
        widened=sum(layer["reason"] == SENSITIVE for layer in layers),
        goal_met=goal_met,
        outputs={error.output: error.snr_db for error in wholes},
        worst_sample_db={error.output: error.worst_sample_db for error in wholes},
        parts=[_part_report(error) for error in measured.errors if error.part != WHOLE],
        scores=list(map(_score_report, scores)),
        macs_on_npu=use and use.share,
        npu_regions=use and use.regions,
        layers=layers,
    )


def warn_if_noisy(report: QuantizationReport) -> None:
    parts = {part["output"] + part["part"]: part["snr_db"] for part in report["parts"]}
    figures = report["outputs"] | parts
    if poor := [f"{name} at {db:.1f} dB" for name, db in figures.items() if db < _POOR_DB]:
        _log.warning(
            "noise drowns the result: %s; try a wider scheme, or keep the noisiest layers in float",
            ", ".join(poor),
        )


def _part_report(error: OutputError) -> PartReport:
    axis = error.part.axis
    runs = groupby(enumerate(error.part.indices), key=lambda entry: entry[1] - entry[0])
    neighbours = ([index for _, index in run] for _, run in runs)
    spans = [[indices[0], indices[-1] + 1] for indices in neighbours]
    slices = " and ".join(f"{start}:{stop}" for start, stop in spans)
    return PartReport(
        output=error.output,
        part=f"[{':, ' * axis}{slices}]",
        axis=axis,
        spans=spans,
        snr_db=error.snr_db,
        worst_sample_db=error.worst_sample_db,
    )


def _score_report(score: Score) -> ScoreReport:
    return ScoreReport(
        metric=score.metric,
        held_out=score.held_out,
        examples=score.examples,
        original=score.exact,
        quantized=score.quantized,
        drop=score.drop,
    )


def _layer_report(members: Members) -> LayerReport:
    last = members[-1]

    def element(x: Value) -> str:
        return (note.codes if in_integers(last) and (note := RANGE.get(x)) else dtype(x)).name

    errors = [snr_db for y in stored_results(last) if (snr_db := SNR.get(y)) is not None]
    widths = [why for y in last.results if (why := WIDE.get(y) or NARROW.get(y))]
    return LayerReport(
        nodes=list(nodes_of(members)),
        op=members[0].name,
        inputs=[element(x) for op in members for x in data_operands(op)],
        precision=element(last.results[0]),
        snr_db=min(errors, default=None),
        reason=FLOAT.get(last) or (SENSITIVE if SENSITIVE in widths else next(iter(widths), None)),
    )
