"""What the quantizer did to each layer and what it cost, as plain data that JSON can hold."""

from collections.abc import Mapping
from typing import TypedDict

from ..dialects.names import nodes_of
from ..dialects.tensor_types import Value, dtype
from .grid import Grid
from .placement import Members, Placement, data_operands, stored_results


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


def layer_report(
    members: Members,
    placement: Placement,
    grids: Mapping[Value, Grid],
    decibels: Mapping[Value, float],
) -> LayerReport:
    last = members[-1]

    def element(x: Value) -> str:
        return (grids[x].code_type if x in grids and placement.is_integer(last) else dtype(x)).name

    errors = [round(decibels[y], 2) for y in stored_results(last)]
    return LayerReport(
        nodes=list(nodes_of(members)),
        op=members[0].name,
        inputs=[element(x) for op in members for x in data_operands(op)],
        precision=element(last.results[0]),
        snr_db=min(errors, default=None),
        reason=placement.left_float.get(last),
    )
