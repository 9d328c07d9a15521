"""What the quantizer did to each layer and what it cost, as plain data that JSON can hold."""

from math import inf
from typing import TypedDict

from xdsl.dialects.func import FuncOp

from ..dialects.names import nodes_of
from ..dialects.quant.notes import FLOAT, MEASURED, RANGE, SNR, WIDE, Measured
from ..dialects.tensor_types import Value, dtype
from ..errors import Error
from .integer_ops import (
    Members,
    data_operands,
    in_integers,
    integer_modules,
    modules_of,
    stored_results,
)

SENSITIVE = "the outputs are sensitive to it"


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
    """Why it is float, or wider than the scheme says."""


class QuantizationReport(TypedDict):
    scheme: str
    target: str
    samples: int
    held_out: bool
    """Whether the errors are those of samples that no weight or bias was fitted to."""
    modules: int
    """How many compute in integers."""
    widened: int
    goal_met: bool | None
    """None without mixed precision."""
    outputs: dict[str, float]
    """The signal-to-noise ratio of each, in dB."""
    layers: list[LayerReport]


def report_of(
    function: FuncOp, scheme: str, target: str, goal_db: float | None
) -> QuantizationReport:
    """From the notes on a function that is fitted."""
    measured = _measured(function)
    layers = [_layer_report(members) for members in modules_of(function)]
    return QuantizationReport(
        scheme=scheme,
        target=target,
        samples=measured.samples,
        held_out=measured.held_out,
        modules=len(integer_modules(function)),
        widened=sum(layer["reason"] == SENSITIVE for layer in layers),
        goal_met=None if goal_db is None else worst_output(function) >= goal_db,
        outputs=dict(zip(measured.outputs, measured.snr_db, strict=True)),
        layers=layers,
    )


def worst_output(function: FuncOp) -> float:
    """Its signal-to-noise ratio, in dB."""
    return min(_measured(function).snr_db, default=inf)


def _measured(function: FuncOp) -> Measured:
    if (measured := MEASURED.get(function)) is None:
        raise Error("the errors have not been measured; run fit-layers")
    return measured


def _layer_report(members: Members) -> LayerReport:
    last = members[-1]

    def element(x: Value) -> str:
        return (note.codes if in_integers(last) and (note := RANGE.get(x)) else dtype(x)).name

    errors = [snr_db for y in stored_results(last) if (snr_db := SNR.get(y)) is not None]
    wide = list(filter(None, map(WIDE.get, last.results)))
    return LayerReport(
        nodes=list(nodes_of(members)),
        op=members[0].name,
        inputs=[element(x) for op in members for x in data_operands(op)],
        precision=element(last.results[0]),
        snr_db=min(errors, default=None),
        reason=FLOAT.get(last) or (SENSITIVE if SENSITIVE in wide else next(iter(wide), None)),
    )
