"""The graph as SVG: a box for each layer, with the ONNX ops that were fused into it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...api.report import Layer, Port, Survey
from ..output import cell_text
from .layout import Layout, Spot, lay_out
from .markup import counted, tag
from .tables import main_node, real_op_types

_WIDTH, _HEIGHT, _PITCH, _MARGIN, _PADDING = 208, 54, 76, 16, 9
_WIDEST_TO_SHRINK = 1250
"""A wider drawing would be unreadable if it were made to fit, so it scrolls."""
_LETTER = 6.1
"""The width of a character of the small, monospaced text."""
_COLUMNS = int((_WIDTH - 2 * _PADDING) / _LETTER)
_HEADING_COLUMNS = 23


def graph_drawing(survey: Survey) -> Element:
    inputs, layers, outputs = survey.inputs, survey.layers, survey.outputs
    first = len(inputs)  # The nodes are the inputs, then the layers, then the outputs.
    sources = [list[int]() for _ in inputs]
    sources += [[first + number for number in layer.sources] for layer in layers]
    sources += [[first + number for number in port.layers] for port in outputs]
    for position, port in enumerate(inputs):
        for number in port.layers:
            sources[first + number].append(position)
    layout = lay_out(sources, _WIDTH)

    costs = [layer.cycles if survey.cycles else layer.multiply_adds for layer in layers]
    dearest = max(costs, default=0) or 1
    boxes = [
        *map(_port_box, inputs),
        *(_layer_box(n, layer, costs[n] / dearest) for n, layer in enumerate(layers)),
        *map(_port_box, outputs),
    ]
    for box, spot in zip(boxes, layout.nodes, strict=True):
        box.set("transform", f"translate({spot.x - _WIDTH / 2:.0f} {_top(spot)})")
    width, height = round(layout.width), len(layout.rows) * _PITCH + _MARGIN
    return tag(
        "svg",
        tag("path", d="".join(_edges(layout)), class_="edge"),
        tag("path", d="".join(map(_arrowhead, layout.nodes)), class_="arrow"),
        *boxes,
        viewBox=f"0 0 {width} {height}",
        width=width,
        class_="shrinks" if width <= _WIDEST_TO_SHRINK else None,
        aria_label="The graph, from inputs at the top to outputs at the bottom",
    )


def _top(spot: Spot) -> int:
    return _MARGIN + spot.row * _PITCH


def _edges(layout: Layout) -> Iterator[str]:
    bend = (_PITCH - _HEIGHT) // 2
    for spot in (spot for row in layout.rows for spot in row):
        x, bottom = round(spot.x), _top(spot) + _HEIGHT
        if not spot.width:
            yield f"M{x} {_top(spot)}V{bottom}"
        for lower in spot.below:
            end, middle = round(lower.x), bottom + bend
            yield f"M{x} {bottom}C{x} {middle + 4} {end} {middle - 8} {end} {_top(lower)}"


def _arrowhead(spot: Spot) -> str:
    return f"M{round(spot.x)} {_top(spot)}l-4 -6h8z" if spot.above else ""


def _port_box(port: Port) -> Element:
    return tag(
        "g",
        tag("title", port.name),
        tag("rect", width=_WIDTH, height=_HEIGHT, rx=_HEIGHT // 2),
        tag("text", _ending(port.name, _COLUMNS - 6), x=_WIDTH // 2, y=24, class_="heading"),
        tag("text", _ending(str(port.type), _COLUMNS), x=_WIDTH // 2, y=39),
        class_="port",
    )


def _layer_box(number: int, layer: Layer, cost: float) -> Element:
    # A kernel with nothing but conversions in it shows those.
    fused = (real_op_types(layer) or _conversions(layer)) if layer.route else []
    result = f"{layer.result.dtype.name} {cell_text(layer.result.static_shape) or 'scalar'}"
    if layer.cost:
        amount = f"{counted(layer.cycles)} cyc" if layer.cycles else ""
    else:
        amount = f"{counted(layer.multiply_adds)} MAC" if layer.multiply_adds else ""
    heading = _beginning(layer.name, _HEADING_COLUMNS)
    detail = " + ".join(fused) if len(fused) > 1 else _ending(main_node(layer), _COLUMNS)
    inner = _WIDTH - 2 * _PADDING
    return tag(
        "g",
        tag("title", f"Layer {number}: ", main_node(layer)),
        tag("rect", width=_WIDTH, height=_HEIGHT, rx=7),
        tag("text", heading, x=_PADDING, y=16, class_="heading"),
        tag("text", amount, x=_WIDTH - _PADDING, y=43, class_="amount"),
        tag(
            "text",
            _beginning(detail, _COLUMNS),
            x=_PADDING,
            y=30,
            class_="fused" if len(fused) > 1 else None,
        ),
        tag("text", _beginning(result, _COLUMNS - len(amount) - 1), x=_PADDING, y=43),
        tag("rect", x=_PADDING, y=_HEIGHT - 7, width=inner * cost, height=3, class_="cost"),
        class_=f"layer {layer.device}" + ("" if layer.route else " plain"),
        data_layer=number,
    )


def _conversions(layer: Layer) -> list[str]:
    return [kind.removesuffix("Linear") for kind in layer.nodes.values() if kind]


def _beginning(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _ending(text: str, length: int) -> str:
    """Names in a model tend to differ at their ends."""
    text = cell_text(text)
    return text if len(text) <= length else f"…{text[1 - length :]}"
