"""The type of a tensor as a plain Python value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from ..kernels.arrays import DType, Ints

Dim: TypeAlias = int | str | None
"""A static extent, the name of a symbolic one, or an unknown one."""
Shape: TypeAlias = tuple[Dim, ...]

UNKNOWN: DType = np.dtype(np.void)
"""The element type of a value that nothing describes, such as the result of a foreign op."""


class Tensor(NamedTuple):
    """The type of a tensor. `shape` is None where even the rank is unknown."""

    dtype: DType
    shape: Shape | None

    @property
    def static_shape(self) -> Ints | None:
        known = self.shape is not None and all(type(dim) is int for dim in self.shape)
        return cast(Ints, self.shape) if known else None

    def __str__(self) -> str:
        dims = ["..."] if self.shape is None else ["?" if d is None else str(d) for d in self.shape]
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


def tensor(dtype: DType, shape: Iterable[Dim] | None) -> Tensor:
    if shape is None:
        return Tensor(dtype, None)
    return Tensor(dtype, tuple(d if d is None or isinstance(d, str) else int(d) for d in shape))
