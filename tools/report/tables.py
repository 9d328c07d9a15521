"""A survey as tables, which the terminal, the JSON and the page all draw on."""

from collections import defaultdict

from ...api.report import Layer, Survey
from ..output import Row, Table

_DEAREST = 10
_CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")
_FORMATS = dict.fromkeys(["macs", "estimated_cycles", "live_bytes"], ",")


def kernel_name(layer: Layer) -> str:
    """Such as "conv 3x3/2"."""
    return f"{layer.op.partition('.')[2].removesuffix('_conv')} {layer.window}".rstrip()


def real_op_types(layer: Layer) -> list[str]:
    """Those of its nodes that do more than convert between codes and real values."""
    return [kind for kind in layer.nodes.values() if kind and kind not in _CONVERSIONS]


def main_node(layer: Layer) -> str:
    real = (name for name, kind in layer.nodes.items() if kind not in _CONVERSIONS)
    return next(real, next(iter(layer.nodes), ""))


def all_tables(survey: Survey) -> list[Table]:
    layers = [_layer_row(number, layer) for number, layer in enumerate(survey.layers)]
    missed: list[Row] = [
        {"nodes": miss.nodes, "fusion": miss.fusion, "reason": miss.reason}
        for miss in survey.missed_fusions
    ]
    return [
        _summary_table(survey),
        Table("layers", "Layers", layers),
        Table("fallbacks", "Fallbacks", [row for row in layers if row["reason"]]),
        Table("missed_fusions", "Missed fusions", missed),
    ]


def brief_tables(survey: Survey) -> list[Table]:
    """What fits on a screen: the dearest layers, and each reason once."""
    numbered = sorted(enumerate(survey.layers), key=lambda n: (-n[1].cycles, -n[1].multiply_adds))
    columns = ("layer", "op", "route", "precision", "device", "macs", "estimated_cycles", "bound")
    dearest: list[Row] = [
        {**{key: _layer_row(number, layer)[key] for key in columns}, "node": main_node(layer)}
        for number, layer in numbered[:_DEAREST]
    ]
    fallbacks: list[Row] = [
        {"layers": len(numbers), "first": main_node(survey.layers[numbers[0]]), "reason": reason}
        for reason, numbers in fallbacks_by_reason(survey).items()
    ]
    missed: list[Row] = [
        {"places": len(nodes), "first": nodes[0], "fusion": fusion, "reason": reason}
        for (fusion, reason), nodes in misses_by_reason(survey).items()
    ]
    return [
        _summary_table(survey),
        Table("layers", "Costliest layers", dearest, _FORMATS),
        Table("fallbacks", fallbacks_title(survey), fallbacks),
        Table("missed_fusions", "Missed fusions", missed),
    ]


def fallbacks_title(survey: Survey) -> str:
    return "CPU fallbacks" if survey.target.quantized else "Fallbacks to slower kernels"


def fallbacks_by_reason(survey: Survey) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = defaultdict(list)
    for number, layer in enumerate(survey.layers):
        if layer.reason:
            numbers[layer.reason].append(number)
    return numbers


def misses_by_reason(survey: Survey) -> dict[tuple[str, str], list[str]]:
    """For each fusion and reason, the first node of each place where it was missed."""
    nodes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for miss in survey.missed_fusions:
        nodes[miss.fusion, miss.reason].append(next(iter(miss.nodes), ""))
    return nodes


def npu_share(survey: Survey) -> float | None:
    """Of the multiply-adds; None if there are none, or there is no NPU."""
    total = sum(layer.multiply_adds for layer in survey.layers)
    on_npu = sum(layer.multiply_adds for layer in survey.layers if layer.device == "npu")
    return on_npu / total if total and survey.target.quantized else None


def region_count(survey: Survey) -> int:
    return len({layer.region for layer in survey.layers} - {None})


def estimated_ms(survey: Survey) -> float | None:
    hardware = survey.target.hardware
    return survey.cycles / hardware.clock_mhz / 1e3 if hardware else None


def peak_bytes(survey: Survey) -> int:
    return max((layer.live_bytes for layer in survey.layers), default=0)


def _summary_table(survey: Survey) -> Table:
    hardware = survey.target.hardware
    row: Row = {
        "target": survey.target.name,
        "layers": len(survey.layers),
        "npu_regions": region_count(survey) if survey.target.quantized else None,
        "macs": sum(layer.multiply_adds for layer in survey.layers),
        "macs_on_npu": npu_share(survey),
        "estimated_npu_cycles": survey.cycles if hardware else None,
        "estimated_npu_ms": estimated_ms(survey),
        "peak_live_bytes": peak_bytes(survey),
        "sram_bytes": hardware.sram_bytes if hardware else None,
    }
    formats = {name: "," for name, cell in row.items() if isinstance(cell, int)}
    formats |= {"macs_on_npu": ".2%", "estimated_npu_ms": ".3g"}
    return Table("summary", "Summary", [row], formats)


def _layer_row(number: int, layer: Layer) -> Row:
    return {
        "layer": number,
        "op": layer.op,
        "route": layer.route,
        "precision": layer.precision,
        "device": layer.device,
        "region": layer.region,
        "shape": layer.result.static_shape,
        "macs": layer.multiply_adds,
        "estimated_cycles": layer.cycles if layer.estimate else None,
        "bound": layer.estimate.bound if layer.estimate else None,
        "live_bytes": layer.live_bytes,
        "nodes": tuple(layer.nodes),
        "reason": layer.reason,
    }
