"""HTML and SVG as element trees. Nothing is pasted into markup, so a name can only be text."""

from typing import TypeAlias
from xml.etree.ElementTree import Element

from ..output import cell_text

Child: TypeAlias = Element | str | None


def tag(name: str, /, *children: Child, **attributes: str | float | None) -> Element:
    """`tag("a", "text", class_="x", data_layer=3)`. A child or attribute of None is left out."""
    element = Element(name)
    for key, value in attributes.items():
        if value is not None:
            text = str(round(value, 1)) if isinstance(value, float) else cell_text(value)
            element.set(key.rstrip("_").replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child is not None and len(element):
            element[-1].tail = (element[-1].tail or "") + cell_text(child)
        elif child is not None:
            element.text = (element.text or "") + cell_text(child)
    return element


def counted(number: float) -> str:
    """To three digits: "1.23 M"."""
    return _scaled(number, 1000, ("", "k", "M", "G", "T"))


def byte_size(number: float) -> str:
    return _scaled(number, 1024, ("B", "KiB", "MiB", "GiB", "TiB"))


def _scaled(number: float, base: int, units: tuple[str, ...]) -> str:
    power = sum(number >= base**exponent for exponent in range(1, len(units)))
    scaled = number / base**power
    return f"{scaled:{'.0f' if scaled >= 100 else '.3g'}} {units[power]}".rstrip()
