"""The attribute that holds weights: a read-only array that is neither copied nor printed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..kernels.arrays import Array
from .tensor_types import Tensor, to_attribute


@irdl_attr_definition
class TensorData(Data[Array]):  # pyright: ignore[reportInvalidTypeArguments]
    """xDSL's `dense<>` is no use here: it misreads infinities and prints every byte."""

    name = "nn.tensor"

    @classmethod
    def of(cls, array: Array) -> TensorData:
        view = np.asarray(array).view()
        view.flags.writeable = False
        return cls(view)

    @property
    def type(self) -> Tensor:
        return Tensor(self.data.dtype, self.data.shape)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the elements in row-major order."""
        return hashlib.sha256(np.ravel(self.data).view(np.uint8).data).hexdigest()

    @cached_property
    def _derived(self) -> WeakValueDictionary[Hashable, TensorData]:
        return WeakValueDictionary()

    def derive(self, key: Hashable, make: Callable[[Array], Array]) -> TensorData:
        """`make(data)`, shared while in use: programs for other shapes reuse packed weights."""
        result = self._derived.get(key)
        if result is None:
            result = self._derived[key] = TensorData.of(make(self.data))
            vars(result)["_source"] = self  # Keeps a chain of derivations findable.
        return result

    def _sample(self) -> bytes:
        return self.data.flat[:8].tobytes()

    def __hash__(self) -> int:
        return hash((self.type, self._sample()))

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, TensorData)
            and (self.type, self._sample()) == (other.type, other._sample())
            and self.digest == other.digest
        )

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Array:
        raise NotImplementedError

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f'"{self.digest[:8]}" : ')
            printer.print_attribute(to_attribute(self.type))
