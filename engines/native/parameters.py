"""Open extents as the parameters of code, so that layers which differ only in them share it."""

from math import gcd

from ...kernels.extents import Extent, Extents, Symbolic, symbol

_LARGEST_FACTOR = 32


def parameter_name(number: int) -> str:
    return f"p{number}"


class Parameters:
    def __init__(self) -> None:
        self.arguments: Extents = ()
        """What each parameter stands for."""
        self._shared: dict[Extent, Extent] = {}

    def of(self, extent: Extent) -> Extent:
        """An open `extent` as a multiple of a parameter. The factor tells what divides it."""
        if not isinstance(extent, Symbolic):
            return extent
        factor = gcd(*(number for number, _ in extent.terms), _LARGEST_FACTOR)
        if extent // factor not in self._shared:
            self._shared[extent // factor] = self.new(extent // factor)
        return factor * self._shared[extent // factor]

    def new(self, extent: Extent) -> Extent:
        """A parameter of its own, even for a number."""
        self.arguments += (extent,)
        return symbol(parameter_name(len(self.arguments) - 1))
