"""Open extents as the parameters of code, so that layers which differ only in them share it."""

from math import gcd

from ...kernels.extents import Extent, Extents, Symbolic, symbol


def parameter_name(number: int) -> str:
    return f"p{number}"


class Parameters:
    def __init__(self) -> None:
        self._numbers: dict[Extent, int] = {}

    @property
    def arguments(self) -> Extents:
        """What each parameter stands for."""
        return tuple(self._numbers)

    def of(self, extent: Extent) -> Extent:
        """`extent` as a multiple of a parameter. The factor tells which blocks divide it."""
        if not isinstance(extent, Symbolic):
            return extent
        factor = gcd(*(number for number, _ in extent.terms))
        number = self._numbers.setdefault(extent // factor, len(self._numbers))
        return factor * symbol(parameter_name(number))
