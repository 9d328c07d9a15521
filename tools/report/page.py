"""The report as one HTML file, which loads nothing and runs no script but its own."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from ...api.report import Layer, Survey
from ..output import cell_text
from . import tables
from .charts import bar_chart
from .drawing import graph_drawing
from .markup import Child, byte_size, counted, tag

_LAYER_COLUMNS = (
    *("Layer", "Kernel", "Route", "Precision", "Device", "Result", "MACs"),
    *("Estimated cycles", "Bound by", "Live memory", "ONNX nodes", "Fallback"),
)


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
        _figures(survey),
        _advice(survey),
        tag("div", _cost_chart(survey), _memory_chart(survey), class_="pair"),
        _graph(survey),
        tag("div", _fallbacks(survey), _missed_fusions(survey), class_="pair"),
        _layers(survey),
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


def _figures(survey: Survey) -> Element:
    layers, hardware = survey.layers, survey.target.hardware
    nodes = {name for layer in layers for name in layer.nodes}
    figures = [
        ("Layers", str(len(layers)), f"from {len(nodes)} ONNX nodes"),
        ("MACs", counted(sum(layer.multiply_adds for layer in layers)), "multiply-adds a run"),
    ]
    if (share := tables.npu_share(survey)) is not None:
        regions = tables.region_count(survey)
        where = f"in {regions} region{'' if regions == 1 else 's'}"
        figures.append(("MACs on the NPU", f"{share:.2%}", where))
    if hardware and survey.cycles:
        time = f"about {tables.estimated_ms(survey):.3g} ms at {hardware.clock_mhz:g} MHz"
        figures.append(("Estimated NPU cycles", f"≈{counted(survey.cycles)}", time))
    room = f"SRAM: {byte_size(hardware.sram_bytes)}" if hardware else "activations only"
    figures.append(("Peak live memory", byte_size(tables.peak_bytes(survey)), room))
    cards = (tag("div", tag("dt", a), tag("dd", tag("b", b), c)) for a, b, c in figures)
    return tag("dl", *cards, id="figures")


def _advice(survey: Survey) -> Element | None:
    if survey.target.quantized and not tables.region_count(survey):
        text = "Nothing runs on the NPU. If this is a float model, run npuc quantize on it first."
        return tag("p", text, class_="advice")
    return None


def _cost_chart(survey: Survey) -> Element:
    layers = survey.layers
    if survey.cycles:
        note = "From a model of the hardware, not measured. Time on the CPU is not counted."
        chart = bar_chart(layers, [layer.cycles for layer in layers], counted)
        return _section("cost", "Estimated cycles by layer", note, chart)
    chart = bar_chart(layers, [layer.multiply_adds for layer in layers], counted)
    note = "Cycles are estimated only for layers on an NPU whose target file gives its hardware."
    return _section("cost", "MACs by layer", note, chart)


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
        "estimated cycles" if survey.cycles else "MACs",
        ". Pale boxes have no kernel of their own. Click a box, a bar or a row.",
    )
    drawing = tag("div", graph_drawing(survey), id="drawing", tabindex=0)
    panes = tag("div", drawing, tag("dl", id="details", aria_live="polite"), class_="panes")
    return _section("graph", "Graph", note, panes)


def _fallbacks(survey: Survey) -> Element:
    groups = (
        (reason, [_layer_link(number, survey.layers[number]) for number in numbers])
        for reason, numbers in tables.fallbacks_by_reason(survey).items()
    )
    note = "Each reason, and the layers that it holds for."
    return _section("fallbacks", tables.fallbacks_title(survey), note, *_reasons(groups))


def _layer_link(number: int, layer: Layer) -> Element:
    label = f"{number} {tables.kernel_name(layer)} "
    return tag("li", label, tag("code", tables.main_node(layer)), data_layer=number)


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
    rows = [_layer_cells(number, layer) for number, layer in enumerate(survey.layers)]
    filled = [name for name in _LAYER_COLUMNS if any(row[name] is not None for row in rows)]
    dearest = max(survey.layers, key=lambda one: (one.cycles, one.multiply_adds), default=None)
    body = (
        tag(
            "tr",
            *(tag("td", row[name]) for name in filled),
            data_layer=number,
            class_="selected" if survey.layers[number] is dearest else None,
        )
        for number, row in enumerate(rows)
    )
    head = tag("thead", tag("tr", *(tag("th", name) for name in filled)))
    table = tag("div", tag("table", head, tag("tbody", *body)), class_="scroll")
    return _section("layers", "Layers", "In the order in which they run.", table)


def _layer_cells(number: int, layer: Layer) -> dict[str, Child]:
    def figure(text: str) -> Element:
        return tag("span", text, class_="figure")

    device = "CPU" if layer.region is None else f"NPU {layer.region}"
    nodes = (tag("li", tag("code", name), f" {kind}") for name, kind in layer.nodes.items())
    more = f" +{len(layer.nodes) - 1}" if len(layer.nodes) > 1 else None
    summary = tag("summary", tag("code", tables.main_node(layer)), more)
    cells = (
        str(number),
        f"{layer.op} {layer.window}".rstrip(),
        layer.route,
        layer.precision,
        tag("span", device, class_=f"chip {layer.device}"),
        cell_text(layer.result.static_shape) or "scalar",
        figure(f"{layer.multiply_adds:,}") if layer.multiply_adds else None,
        figure(f"≈{layer.cycles:,}") if layer.cycles else None,
        layer.estimate.bound if layer.estimate else None,
        figure(byte_size(layer.live_bytes)),
        tag("details", summary, tag("ul", *nodes)) if layer.nodes else None,
        tag("span", layer.reason, class_="reason") if layer.reason else None,
    )
    return dict(zip(_LAYER_COLUMNS, cells, strict=True))
