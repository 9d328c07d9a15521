"""Bar charts with a bar for each layer, in the order in which they run."""

from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

from ...api.report import Layer
from .markup import tag

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 620, 150, 62, 14, 20
_PLOT = _HEIGHT - _TOP - _BOTTOM
_WIDEST_BAR = 40.0


def bar_chart(
    layers: Sequence[Layer],
    values: Sequence[float],
    show: Callable[[float], str],
    limit: tuple[str, int] | None = None,
) -> Element:
    """`show` puts a value into words. `limit` is the label and height of a line across the bars."""
    highest = max(*values, limit[1] if limit else 0, 1)
    step = min((_WIDTH - _LEFT) / max(len(values), 1), _WIDEST_BAR)

    def level(value: float) -> float:
        return _TOP + _PLOT * (1 - value / highest)

    def rule(value: float, kind: str) -> Element:
        return tag("line", x1=_LEFT, x2=_WIDTH, y1=level(value), y2=level(value), class_=kind)

    chart = tag("svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", class_="chart", role="img")
    for tick in (0, highest / 2, highest):
        chart.append(rule(tick, "grid"))
        chart.append(tag("text", show(tick), x=_LEFT - 6, y=level(tick) + 3, class_="amount"))
    for number, (layer, value) in enumerate(zip(layers, values, strict=True)):
        x, y = f"{_LEFT + number * step:.2f}", level(value)
        bar = tag(
            "g",
            tag("title", f"Layer {number}, {layer.name}: {show(value)}"),
            tag("rect", x=x, y=_TOP, width=f"{step:.2f}", height=_PLOT, class_="column"),
            tag("rect", x=x, y=y, width=f"{step * 0.85:.2f}", height=level(0) - y, class_="cost"),
            class_=layer.device,
            data_layer=number,
        )
        chart.append(bar)
    for number in range(0, len(values), _label_spacing(len(values))):
        chart.append(tag("text", str(number), x=_LEFT + number * step, y=_HEIGHT - 6))
    if limit:
        chart.append(rule(limit[1], "limit"))
        chart.append(tag("text", limit[0], x=_WIDTH, y=level(limit[1]) - 4, class_="limit amount"))
    return chart


def _label_spacing(count: int) -> int:
    """The least round number that needs no more than ten labels."""
    spacings = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    return next(spacing for spacing in spacings if spacing * 10 >= count)
