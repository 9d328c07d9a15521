"""The type of a tensor as a plain Python value."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from ..kernels.arrays import DType, Ints
from ..kernels.extents import Extent, Symbolic, parse_extent, symbol

Dim: TypeAlias = Extent | None
"""An extent, or None if it is unknown."""
Shape: TypeAlias = tuple[Dim, ...]

UNKNOWN: DType = np.dtype(np.void)
"""The element type of a value that nothing describes, such as the result of a foreign op."""

_FORMULA = "="
_MAX_ATOMS = 256


class Tensor(NamedTuple):
    """The type of a tensor. `shape` is None where even the rank is unknown."""

    dtype: DType
    shape: Shape | None

    @property
    def static_shape(self) -> Ints | None:
        known = self.shape is not None and all(type(dim) is int for dim in self.shape)
        return cast(Ints, self.shape) if known else None

    def __str__(self) -> str:
        dims = ["..."] if self.shape is None else map(_spelled, self.shape)
        return f"{'unknown' if self.dtype == UNKNOWN else self.dtype.name}[{', '.join(dims)}]"

    def compatible(self, other: Tensor) -> bool:
        """Whether one array could have both types."""
        if self.dtype != other.dtype and UNKNOWN not in (self.dtype, other.dtype):
            return False
        if self.shape is None or other.shape is None:
            return True
        return len(self.shape) == len(other.shape) and all(
            a == b or not (isinstance(a, int) and isinstance(b, int))
            for a, b in zip(self.shape, other.shape, strict=True)
        )

    def refined(self, other: Tensor) -> Tensor:
        """This type, with what it leaves open taken from the compatible type `other`."""
        dtype = other.dtype if self.dtype == UNKNOWN else self.dtype
        if self.shape is None or other.shape is None:
            return Tensor(dtype, other.shape if self.shape is None else self.shape)
        return Tensor(dtype, tuple(map(best_known, self.shape, other.shape)))


def best_known(a: Dim, b: Dim) -> Dim:
    """The more telling of two descriptions of one extent."""
    return b if a is None or isinstance(b, int) else a


def tensor(dtype: DType, shape: Iterable[Dim | str] | None) -> Tensor:
    """A string in `shape` is the name of a symbol."""
    return Tensor(dtype, None if shape is None else tuple(map(_dim, shape)))


def _dim(given: Dim | str) -> Dim:
    if isinstance(given, str):
        return symbol(given)
    return tractable(given) if given is None or isinstance(given, Symbolic) else int(given)


def tractable(dim: Dim) -> Dim:
    """`dim`, unless its formula is too long to be of use: formulas can double at each op."""
    return None if isinstance(dim, Symbolic) and dim.size > _MAX_ATOMS else dim


def name_of(dim: Dim) -> str | None:
    """The name of the symbol that `dim` is, if it is just one."""
    atom = dim.atom if isinstance(dim, Symbolic) else None
    return atom.name if atom and atom.kind == "symbol" else None


def _spelled(dim: Dim) -> str:
    return "?" if dim is None else name_of(dim) or str(dim)


def to_label(dim: Dim) -> int | str:
    """How files hold a dim: a number, a name, `=` and a formula, or "" if it is unknown."""
    if not isinstance(dim, Symbolic):
        return "" if dim is None else dim
    name = name_of(dim)
    return name if name and not name.startswith(_FORMULA) else f"{_FORMULA}{dim}"


def from_label(label: int | str) -> Dim:
    """Only the mark makes a formula: exporters call an axis `past + 1` whatever its length."""
    if isinstance(label, int):
        return label
    if label.startswith(_FORMULA):
        with suppress(ValueError):
            return parse_extent(label.removeprefix(_FORMULA))
    return symbol(label) if label else None
