"""Quantizing for `npuc quantize` and the flow, and the tables that both print."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

from ..api.graph import Graph
from ..api.quantize import quantize
from ..dialects.names import node_names
from ..dialects.nn.casts import bits
from ..dialects.quant.notes import FITTED
from ..dialects.tensor_types import dtype, static_shape
from ..quantizer.data import CalibrationSource
from ..quantizer.report import LayerReport, QuantizationReport
from ..quantizer.weight_only import compressed_weights
from ..targets.files import TargetSource
from .output import Row, Table

_DECIBELS = {"snr_db": ".1f", "worst_sample_db": ".1f"}


class Tuning(TypedDict, total=False):
    """Keywords of `quantize` for the schemes with data. What is left out keeps its default."""

    mixed_precision: str
    goal_db: float
    metric: str
    max_drop: float
    budget: float
    ranges: str
    equalize: bool
    correct_bias: bool
    compensate_rounding: bool
    reduce_range: bool


def quantize_activations(
    graph: Graph,
    data: CalibrationSource,
    scheme: str,
    target: TargetSource,
    keep_float: Sequence[str],
    tuning: Tuning,
    labels: str | None = None,
) -> tuple[Graph, list[Table]]:
    graph = quantize(
        graph, data, scheme=scheme, target=target, keep_float=keep_float, labels=labels, **tuning
    )
    assert graph.quantization is not None
    return graph, _error_tables(graph.quantization)


def weights_tables(graph: Graph) -> list[Table]:
    """Of a graph whose weights were just compressed, with its errors if there was data."""
    rows: list[Row] = [
        {
            "shape": static_shape(op.out),
            "bits": bits(dtype(op.x)),
            "group_size": op.block_size,
            "snr_db": snr_db,
            "rounding": "fitted" if FITTED.get(op) else "nearest",
            "nodes": node_names(op),
        }
        for op, snr_db in compressed_weights(graph.module).items()
    ]
    errors = _error_tables(graph.quantization) if graph.quantization else []
    weights = Table("weights", "Weights compressed", rows, _DECIBELS)
    return [weights, *(table for table in errors if table.key != "layers")]


def _noisiest_of_each(layers: list[LayerReport]) -> list[LayerReport]:
    """Of the layers that would look the same, as the steps of an unrolled GRU do."""
    alike = defaultdict[object, list[LayerReport]](list)
    for position, layer in enumerate(layers):
        alike[repr(layer | {"snr_db": None}) if layer["nodes"] else position].append(layer)
    return [min(same, key=lambda layer: layer["snr_db"] or 0) for same in alike.values()]


def _error_tables(report: QuantizationReport) -> list[Table]:
    layers: list[Row] = [
        {
            "op": layer["op"],
            "inputs": tuple(layer["inputs"]),
            "result": layer["precision"],
            "snr_db": layer["snr_db"],
            "nodes": tuple(layer["nodes"]),
            "reason": layer["reason"],
        }
        for layer in _noisiest_of_each(report["layers"])
    ]
    outputs: list[Row] = [
        {"output": name, "snr_db": db, "worst_sample_db": report["worst_sample_db"][name]}
        for name, db in report["outputs"].items()
    ]
    parts: list[Row] = [
        {column: part[column] for column in ("output", "part", "snr_db", "worst_sample_db")}
        for part in report["parts"]
    ]
    scores: list[Row] = [
        {
            "metric": score["metric"],
            "on": "held-out samples" if score["held_out"] else "all samples",
            **{column: score[column] for column in ("examples", "original", "quantized", "drop")},
        }
        for score in report["scores"]
    ]
    summary: Row = {
        "scheme": report["scheme"],
        "target": report["target"],
        "samples": report["samples"],
        "errors_on": "held-out samples" if report["held_out"] else "calibration samples",
        "measured_samples": report["measured_samples"],
        "modules": report["modules"],
        "widened": report["widened"],
        "goal": {None: None, True: "met", False: "not met"}[report["goal_met"]],
        "macs_on_npu": report["macs_on_npu"],
        "npu_regions": report["npu_regions"],
    }
    basis = _basis(report)
    optional = [
        Table("parts", "Unlike parts of the outputs", parts, _DECIBELS),
        Table("scores", "Metric", scores, dict.fromkeys(("original", "quantized", "drop"), ".4g")),
    ]
    return [
        Table("layers", "Signal to noise after each layer", layers, _DECIBELS),
        Table("outputs", f"Signal to noise at the outputs, {basis}", outputs, _DECIBELS),
        *(table for table in optional if table.rows),
        Table("quantization", "Quantization", [summary], {"macs_on_npu": ".2%"}),
    ]


def _basis(report: QuantizationReport) -> str:
    count = report["measured_samples"]
    samples = "sample" if count == 1 else "samples"
    if report["held_out"]:
        return f"on {count} held-out {samples}"
    return f"on the {count} {samples} that it was fitted to, and so optimistic"
