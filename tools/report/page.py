"""The report as one HTML file, which loads nothing and runs no script but its own."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from math import isfinite
from xml.etree.ElementTree import Element, tostring

from ...api.report import Layer, Survey
from ..output import cell_text
from . import tables
from .charts import bar_chart
from .drawing import graph_drawing
from .markup import Child, byte_size, counted, tag
from .verdict import verdict_on

_NUMBERS = ("MACs", "Elements", "Cycles", "Live memory", "Flash", "SNR")
_BESIDE_THE_GRAPH = ("Kernel", "Route", "Elements", "Why")
"""Columns that would crowd the table of layers, and show only for the layer that is selected."""


def page(survey: Survey, model: str) -> str:
    style, script = _asset("style", "page.css"), _asset("script", "page.js")
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", model, " on ", survey.target.name),
        style,
    )
    body = tag(
        "body",
        tag("h1", model, tag("span", " on ", survey.target.name)),
        tag("p", survey.target.description, class_="note"),
        _verdict(survey),
        _figures(survey),
        tag(
            "div", _cost_chart(survey), _memory_chart(survey), *_more_charts(survey), class_="pair"
        ),
        _fallbacks(survey),
        _graph(survey),
        _layers(survey),
        _missed_fusions(survey),
        script,
    )
    return f"<!doctype html>\n{tostring(tag('html', head, body, lang='en'), 'unicode', 'html')}\n"


def _asset(name: str, file: str) -> Element:
    element = Element(name)
    element.text = files("npuc.tools.report").joinpath(file).read_text("utf-8")
    return element


def _digest(element: Element) -> str:
    return f"'sha256-{b64encode(sha256((element.text or '').encode()).digest()).decode()}'"


def _section(key: str, title: str, note: Child, *content: Child) -> Element:
    return tag("section", tag("h2", title), tag("p", note, class_="note"), *content, id=key)


def _verdict(survey: Survey) -> Element | None:
    if survey.target.quantized and not tables.region_count(survey):
        text = " If this is a float model, run npuc quantize on it first."
        return tag("p", tag("b", "Nothing runs on the NPU."), text, id="verdict", class_="doubtful")
    if (verdict := verdict_on(survey)) is None:
        return None
    mood = "good" if verdict.answer == "yes" else "doubtful"
    return tag("p", tag("b", verdict.headline), " ", verdict.reason, id="verdict", class_=mood)


def _figures(survey: Survey) -> Element:
    figures = [*_work_figures(survey), *_memory_figures(survey)]
    cards = (tag("div", tag("dt", a), tag("dd", tag("b", b), c)) for a, b, c in figures)
    return tag("dl", *cards, id="figures")


def _work_figures(survey: Survey) -> Iterator[tuple[str, str, str]]:
    """A title, a figure and a note for each card."""
    layers = survey.layers
    if survey.cycles:
        time = f"{tables.estimated_ms(survey):.3g} ms at {tables.clock_mhz(survey):g} MHz"
        yield "NPU cycles", _about(survey) + counted(survey.cycles), time
    macs = counted(sum(layer.multiply_adds for layer in layers))
    share = tables.npu_share(survey)
    yield "MACs", macs, "a run" if share is None else f"{share:.2%} on the NPU"
    if survey.target.quantized:
        steps = _plural(sum(layer.region is None for layer in layers), "step")
        yield "NPU regions", str(tables.region_count(survey)), f"and {steps} on the CPU"
    else:
        nodes = {name for layer in layers for name in layer.nodes}
        yield "Layers", str(len(layers)), f"from {_plural(len(nodes), 'ONNX node')}"


def _memory_figures(survey: Survey) -> Iterator[tuple[str, str, str]]:
    footprint, hardware = survey.footprint, survey.target.hardware
    flash = hardware and hardware.flash_bytes
    held = "weights and commands" if survey.cycles else "weights"
    live = "activations"
    if footprint.stack is not None:  # The figures are those of a bare-metal build.
        held, live = "code and weights", "arena, inputs and outputs"
    figures = [
        ("Flash", footprint.flash, f"of {byte_size(flash)}" if flash else held),
        (
            "RAM",
            footprint.ram,
            f"of {byte_size(hardware.sram_bytes)} SRAM" if hardware else live,
        ),
        ("External RAM", footprint.external_ram, "activations"),
        ("Stack", footprint.stack, "without the C library's"),
    ]
    for title, size, note in figures:
        if size is not None:
            yield title, _about(survey) + byte_size(size), note


def _about(survey: Survey) -> str:
    return "" if survey.footprint.source else "≈"


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _cost_chart(survey: Survey) -> Element:
    layers = survey.layers
    if survey.cycles:
        source = survey.footprint.source or "npuc from a model of the hardware"
        note = f"Estimated by {source}. Time on the CPU is not counted."
        chart = bar_chart(layers, [layer.cycles for layer in layers], counted)
        return _section("cost", "Cycles by layer", note, chart)
    chart = bar_chart(layers, [layer.multiply_adds for layer in layers], counted)
    note = "Cycles are estimated only for layers on an NPU whose target file gives its hardware."
    return _section("cost", "MACs by layer", note, chart)


def _more_charts(survey: Survey) -> Iterator[Element]:
    """The flash and the errors, where they are known layer by layer."""
    layers = survey.layers
    if not survey.compiled:
        chart = bar_chart(layers, [layer.flash_bytes or 0 for layer in layers], byte_size)
        note = "What several layers share counts for the first."
        yield _section("flash", "Flash by layer", note, chart)
    ratios = [layer.snr_db or 0 for layer in layers]
    if any(ratios):
        best = max(filter(isfinite, ratios), default=0)
        chart = bar_chart(layers, [max(min(db, best), 0) for db in ratios], "{:.0f} dB".format)
        note = "Against the float model, with the errors of all layers before. Higher is better."
        yield _section("errors", "Signal to noise after each layer", note, chart)


def _memory_chart(survey: Survey) -> Element:
    live, hardware = [layer.live_bytes for layer in survey.layers], survey.target.hardware
    note, limit = "Whole activation tensors, without weights.", None
    if hardware:
        sram = hardware.sram_bytes
        over = [layer.device for layer in survey.layers if layer.live_bytes > sram]
        note += f" Above the SRAM in {over.count('npu')} NPU and {over.count('cpu')} CPU layers."
        if sram <= 8 * tables.peak_bytes(survey):  # Any higher, it would flatten the bars.
            limit = f"SRAM {byte_size(sram)}", sram
    chart = bar_chart(survey.layers, live, byte_size, limit)
    return _section("memory", "Live memory over time", note, chart)


def _graph(survey: Survey) -> Element:
    devices = sorted({layer.device for layer in survey.layers}, reverse=True)
    note = tag(
        "span",
        *(tag("span", device.upper(), class_=f"chip {device}") for device in devices),
        "A box is one layer, with the ONNX ops fused into it; its bar is its ",
        "cycles" if survey.cycles else "MACs",
        ". Pale boxes have no kernel of their own. Click a box, a bar or a row.",
    )
    drawing = tag("div", graph_drawing(survey), id="drawing", tabindex=0)
    panes = tag("div", drawing, tag("dl", id="details", aria_live="polite"), class_="panes")
    return _section("graph", "Graph", note, panes)


def _fallbacks(survey: Survey) -> Element:
    rows = [
        (number, _layer_cells(number, layer))
        for number, layer in enumerate(survey.layers)
        if layer.reason
    ]
    title = "Steps on the CPU" if survey.target.quantized else tables.fallbacks_title(survey)
    note = "Their work is their MACs, and the elements that they read and write."
    columns = ("Layer", "Step", "Precision", "Result", "MACs", "Elements", "Why")
    return _section("fallbacks", title, note, _table(columns, rows) if rows else tag("p", "None."))


def _missed_fusions(survey: Survey) -> Element:
    homes = {name: n for n, layer in enumerate(survey.layers) for name in layer.nodes}
    groups = (
        (f"{fusion}: {reason}", [tag("li", tag("code", n), data_layer=homes.get(n)) for n in nodes])
        for (fusion, reason), nodes in tables.misses_by_reason(survey).items()
    )
    note = "Rules that nearly fired, and elementwise work that joined no kernel's epilogue."
    return _section("missed", "Missed fusions", note, *_reasons(groups))


def _reasons(groups: Iterable[tuple[str, Sequence[Element]]]) -> list[Element]:
    return [
        tag("details", tag("summary", tag("b", str(len(items))), reason), tag("ul", *items))
        for reason, items in groups
    ] or [tag("p", "None.")]


def _layers(survey: Survey) -> Element:
    layers = survey.layers
    rows = [(number, _layer_cells(number, layer)) for number, layer in enumerate(layers)]
    dearest = max(
        range(len(layers)), key=lambda n: (layers[n].cycles, layers[n].multiply_adds), default=None
    )
    table = _table(list(rows[0][1]) if rows else [], rows, dearest, _BESIDE_THE_GRAPH)
    return _section("layers", "Layers", "In the order in which they run.", table)


def _table(
    columns: Sequence[str],
    rows: Sequence[tuple[int, dict[str, Child]]],
    selected: int | None = None,
    hidden: Sequence[str] = (),
) -> Element:
    """A row has the number of a layer, and its cells by column. Empty columns are left out."""
    filled = [name for name in columns if any(cells[name] is not None for _, cells in rows)]
    kinds = dict.fromkeys(_NUMBERS, "figure") | {
        "Step": "step",
        "ONNX nodes": "prose",
        "Why": "prose",
    }
    kinds |= dict.fromkeys(hidden, "hidden")
    body = (
        tag(
            "tr",
            *(tag("td", cells[name], class_=kinds.get(name)) for name in filled),
            data_layer=number,
            class_="selected" if number == selected else None,
        )
        for number, cells in rows
    )
    head = tag("tr", *(tag("th", name, class_=kinds.get(name)) for name in filled))
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll")


def _layer_cells(number: int, layer: Layer) -> dict[str, Child]:
    device = "CPU" if layer.region is None else f"NPU {layer.region}"
    nodes = (tag("li", tag("code", name), f" {kind}") for name, kind in layer.nodes.items())
    more = f" +{len(layer.nodes) - 1}" if len(layer.nodes) > 1 else None
    summary = tag("summary", tag("code", tables.main_node(layer)), more)
    return {
        "Layer": str(number),
        "Step": layer.name,
        "Kernel": layer.op,
        "Route": layer.route,
        "Device": tag("span", device, class_=f"chip {layer.device}"),
        "Precision": layer.precision,
        "Result": cell_text(layer.result.static_shape) or "scalar",
        "MACs": f"{layer.multiply_adds:,}" if layer.multiply_adds else None,
        "Elements": f"{layer.elements:,}",
        "Cycles": f"{layer.cycles:,}" if layer.cycles else None,
        "Bound by": layer.cost and layer.cost.bound,
        "Live memory": byte_size(layer.live_bytes),
        "Flash": byte_size(layer.flash_bytes) if layer.flash_bytes else None,
        "SNR": None if layer.snr_db is None else f"{layer.snr_db:.1f} dB",
        "ONNX nodes": tag("details", summary, tag("ul", *nodes)) if layer.nodes else None,
        "Why": tag("span", layer.reason, class_="reason") if layer.reason else None,
    }
