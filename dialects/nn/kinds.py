"""The kinds of element type that an op accepts."""

from enum import Flag, auto

from ...kernels.arrays import BOOL, DType, is_float, is_integer
from ..tensor_op import check
from ..tensor_types import UNKNOWN


class Kind(Flag):
    BOOLEANS = auto()
    INTEGERS = auto()
    FLOATS = auto()
    COMPLEX = auto()
    NUMBERS = INTEGERS | FLOATS
    ANYTHING = BOOLEANS | NUMBERS | COMPLEX

    def checked(self, element: DType) -> DType:
        """`element`, unless it is known to be of another kind."""
        if element != UNKNOWN:
            wanted = " or ".join(str(kind.name).lower() for kind in self)
            check(_kind_of(element) in self, f"expected {wanted}, got {element.name}")
        return element


def _kind_of(element: DType) -> Kind:
    if is_float(element):
        return Kind.FLOATS
    if is_integer(element):
        return Kind.INTEGERS
    return Kind.BOOLEANS if element == BOOL else Kind.COMPLEX
