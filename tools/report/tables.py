"""A survey as tables, which the terminal, the JSON and the page all draw on."""

from collections import defaultdict
from itertools import chain

from ...api.layer_names import CONVERSIONS, PRODUCTS
from ...api.report import Layer, Survey
from ..output import Row, Table
from .verdict import verdict_on

_DEAREST = 10
_NAMES = 3
_FORMATS = dict.fromkeys(["macs", "elements", "estimated_cycles"], ",")
_FORMATS["snr_db"] = ".1f"


def real_op_types(layer: Layer) -> list[str]:
    """Those of its nodes that do more than convert between codes and real values."""
    return [kind for kind in layer.nodes.values() if kind and kind not in CONVERSIONS]


def main_node(layer: Layer) -> str:
    """Its product if it has one, or else the first node that does more than convert."""
    products = (name for name, kind in layer.nodes.items() if kind.endswith(PRODUCTS))
    real = (name for name, kind in layer.nodes.items() if kind not in CONVERSIONS)
    return next(chain(products, real, layer.nodes), "")


def all_tables(survey: Survey) -> list[Table]:
    layers = [_layer_row(number, layer) for number, layer in enumerate(survey.layers)]
    missed: list[Row] = [
        {"nodes": miss.nodes, "fusion": miss.fusion, "reason": miss.reason}
        for miss in survey.missed_fusions
    ]
    return [
        _summary_table({**_work(survey), **_memory(survey)}),
        Table("layers", "Layers", layers),
        Table("fallbacks", "Fallbacks", [row for row in layers if row["reason"]]),
        Table("missed_fusions", "Missed fusions", missed),
        _regions_table(survey),
    ]


def brief_tables(survey: Survey) -> list[Table]:
    """What fits on a screen: the dearest layers, and each reason once."""
    numbered = sorted(enumerate(survey.layers), key=lambda n: (-n[1].cycles, -n[1].multiply_adds))
    columns = (
        "layer",
        "name",
        "precision",
        "device",
        "macs",
        "estimated_cycles",
        "bound",
        "snr_db",
    )
    dearest: list[Row] = [
        {**{key: _layer_row(number, layer)[key] for key in columns}, "node": main_node(layer)}
        for number, layer in numbered[:_DEAREST]
    ]
    fallbacks: list[Row] = [
        {
            "layers": len(numbers),
            "steps": tuple(dict.fromkeys(layer.name for layer in layers))[:_NAMES],
            "macs": sum(layer.multiply_adds for layer in layers),
            "elements": sum(layer.elements for layer in layers),
            "first": main_node(layers[0]),
            "reason": reason,
        }
        for reason, numbers in fallbacks_by_reason(survey).items()
        for layers in [[survey.layers[number] for number in numbers]]
    ]
    missed: list[Row] = [
        {"places": len(nodes), "first": nodes[0], "fusion": fusion, "reason": reason}
        for (fusion, reason), nodes in misses_by_reason(survey).items()
    ]
    return [
        _summary_table(_work(survey)),
        _summary_table(_memory(survey), "Memory"),
        Table("layers", "Costliest layers", dearest, _FORMATS),
        Table("fallbacks", fallbacks_title(survey), fallbacks, _FORMATS),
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


def clock_mhz(survey: Survey) -> float | None:
    source = survey.compiled[0] if survey.compiled else survey.target.hardware
    return source and source.clock_mhz


def estimated_ms(survey: Survey) -> float | None:
    clock = clock_mhz(survey)
    return clock and survey.cycles / clock / 1e3


def peak_bytes(survey: Survey) -> int:
    return max((layer.live_bytes for layer in survey.layers), default=0)


def _work(survey: Survey) -> Row:
    has_npu = survey.target.quantized
    return {
        "target": survey.target.name,
        "layers": len(survey.layers),
        "npu_regions": region_count(survey) if has_npu else None,
        "cpu_steps": sum(layer.region is None for layer in survey.layers) if has_npu else None,
        "macs": sum(layer.multiply_adds for layer in survey.layers),
        "macs_on_npu": npu_share(survey),
        "estimated_npu_cycles": survey.cycles if survey.target.hardware else None,
        "estimated_npu_ms": estimated_ms(survey),
    }


def _memory(survey: Survey) -> Row:
    footprint, hardware, verdict = survey.footprint, survey.target.hardware, verdict_on(survey)
    return {
        "fits": verdict and verdict.answer,
        "flash_bytes": footprint.flash,
        "ram_bytes": footprint.ram,
        "external_ram_bytes": footprint.external_ram,
        "stack_bytes": footprint.stack,
        "peak_live_bytes": peak_bytes(survey),
        "sram_bytes": hardware and hardware.sram_bytes,
        "figures_from": footprint.source or "estimates",
    }


def _summary_table(row: Row, title: str = "Summary") -> Table:
    formats = {name: "," for name, cell in row.items() if isinstance(cell, int)}
    formats |= {"macs_on_npu": ".2%", "estimated_npu_ms": ".3g"}
    return Table("summary", title, [row], formats)


def _regions_table(survey: Survey) -> Table:
    rows: list[Row] = []
    for position, region in enumerate(
        sorted({one.region or 0 for one in survey.layers if one.cost})
    ):
        layers = [layer for layer in survey.layers if layer.region == region]
        compiled = survey.compiled[position] if survey.compiled else None
        rows.append(
            {
                "region": region,
                "layers": len(layers),
                "estimated_cycles": sum(layer.cycles for layer in layers),
                "flash_bytes": sum(part.flash_bytes or 0 for part in [*layers, compiled] if part),
                "ram_bytes": compiled.sram_bytes if compiled else max(x.live_bytes for x in layers),
            }
        )
    return Table("regions", "NPU regions", rows)


def _layer_row(number: int, layer: Layer) -> Row:
    return {
        "layer": number,
        "name": layer.name,
        "op": layer.op,
        "route": layer.route,
        "precision": layer.precision,
        "device": layer.device,
        "region": layer.region,
        "shape": layer.result.static_shape,
        "macs": layer.multiply_adds,
        "elements": layer.elements,
        "estimated_cycles": layer.cost and layer.cost.cycles,
        "bound": layer.cost and layer.cost.bound,
        "flash_bytes": layer.flash_bytes,
        "snr_db": layer.snr_db,
        "live_bytes": layer.live_bytes,
        "nodes": tuple(layer.nodes),
        "reason": layer.reason,
    }
