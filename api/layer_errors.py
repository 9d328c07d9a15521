"""The quantization error of each node, from wherever the quantizer has left it."""

import json
from collections.abc import Iterable, Mapping
from math import isnan
from pathlib import Path
from typing import Any

from ..dialects.names import node_names
from ..dialects.quant.notes import SNR
from ..errors import Error
from ..formats.files import reading
from .graph import Graph

Errors = dict[str, float]
"""The signal-to-noise ratio in dB after each node, with the errors of all nodes before it."""
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def errors_of(graph: Graph) -> Errors:
    """Of a graph that `quantize` has just returned, or of IR that still has the notes."""
    if graph.quantization:
        return _by_node(graph.quantization["layers"])
    noted = ((op, SNR.get(y)) for op in graph.module.walk() for y in op.results)
    return {node: db for op, db in noted if db is not None for node in node_names(op)}


def read_errors(file: Path) -> Errors:
    """From a flow's `report.json`, or from what `npuc quantize --json` printed."""
    with reading(file) as stream:
        try:
            errors = _in_report(json.load(stream))
        except _MALFORMED:
            errors = None
    if not errors:
        raise Error(
            f"{file} has no errors of layers; give the report.json of a flow that quantizes "
            "activations, or the output of `npuc quantize --json`"
        )
    return errors


def errors_beside(model: Path, file: Path) -> Errors:
    """Those in the flow's report `file`, if there is one and it describes `model` as it is now."""
    try:
        with reading(file) as stream:
            report = json.load(stream)
        sizes = {row["measure"]: row["after"] for row in report["size"]}
        written = Path(report["output"]).name, sizes["bytes"]
        is_same = written == (model.name, model.stat().st_size)
        return _in_report(report) if is_same else {}
    except (Error, *_MALFORMED):
        return {}


def _in_report(report: Any) -> Errors:
    steps = report.get("steps", [report])
    return _by_node(layer for step in steps for layer in step.get("layers", ()))


def _by_node(layers: Iterable[Mapping[str, Any]]) -> Errors:
    known = [layer for layer in layers if layer["snr_db"] is not None]
    errors = {str(node): float(layer["snr_db"]) for layer in known for node in layer["nodes"]}
    return {node: db for node, db in errors.items() if not isnan(db)}
