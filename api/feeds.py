"""Checking what a caller feeds against what a model declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..dialects.tensor import UNKNOWN, Tensor
from ..errors import Error
from ..kernels.arrays import Array


@dataclass(frozen=True)
class Signature:
    inputs: dict[str, Tensor]
    defaults: dict[str, Array]
    outputs: list[str]

    def as_fed(self, feeds: Mapping[str, Array]) -> tuple[list[Array], object]:
        """The inputs in order, unchecked, and all that a check depends on, or else None."""
        try:
            arrays = [feeds[name] for name in self.inputs]
            return arrays, (len(feeds), *[(type(x), x.dtype, x.shape, x.strides) for x in arrays])
        except (LookupError, TypeError, AttributeError):
            return [], None

    @staticmethod
    def kinds(arrays: Sequence[Array]) -> list[object]:
        """All that a check of `arrays` depends on, but for their extents."""
        try:
            return [(type(x), x.dtype, x.ndim, x.flags.c_contiguous) for x in arrays]
        except AttributeError:
            return []

    def arrange(self, feeds: Mapping[str, Array]) -> list[Array]:
        """A dense array for each input, in order. A sequence stays a list, and no value None."""
        if not isinstance(feeds, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise Error(f"feeds must map input names to arrays; got a {type(feeds).__name__}")
        for name in feeds:
            if name not in self.inputs:
                raise Error(f"the model has no input {name!r}; its inputs are {list(self.inputs)}")
        return [self._checked(name, feeds) for name in self.inputs]

    def _checked(self, name: str, feeds: Mapping[str, Array]) -> Array:
        declared = self.inputs[name]
        if name not in feeds and name not in self.defaults:
            raise Error(f"input {name!r} ({declared}) was not fed")
        value = feeds[name] if name in feeds else self.defaults[name]
        if declared.dtype == UNKNOWN and not isinstance(value, np.ndarray | np.generic):  # pyright: ignore[reportUnnecessaryIsInstance]
            return value
        try:
            array = np.asarray(value, order="C")
        except ValueError as error:
            raise Error(f"input {name!r} is not an array: {error}") from None
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        given = Tensor(array.dtype, array.shape)
        typed = declared.dtype in (given.dtype, UNKNOWN)
        if given != declared and not (typed and declared.compatible(given)):
            raise Error(f"input {name!r} must be {declared}, not {given}")
        return array
