"""The attribute that holds weights: a read-only array that is neither copied nor printed."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..errors import Error
from ..kernels.arrays import Array, first_elements
from .literals import Literal, format_literal, parse_literal
from .tensor_store import TensorStore, digest_of
from .tensor_text import from_literal, from_raw_bytes, to_literal
from .tensor_types import UNKNOWN, Tensor, from_attribute, to_attribute
from .xdsl_internals import kept_on

_BY_DIGEST = "sha256:"

_referenced: ContextVar[dict[str, Array] | None] = ContextVar("referenced", default=None)


@contextmanager
def collecting_references() -> Generator[dict[str, Array]]:
    """Collect the tensors that are printed by digest in this block, to store them with the text."""
    tensors: dict[str, Array] = {}
    token = _referenced.set(tensors)
    try:
        yield tensors
    finally:
        _referenced.reset(token)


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
        return digest_of(self.data)

    @cached_property
    def _lineage(self) -> tuple[WeakValueDictionary[Hashable, TensorData], tuple[Hashable, ...]]:
        """All that is in use of what was derived from the original, and how this one was."""
        return WeakValueDictionary(), ()

    def derive(self, key: Hashable, make: Callable[[Array], Array]) -> TensorData:
        """`make(data)`, shared while in use: programs for other shapes reuse packed weights."""
        relatives, path = self._lineage[0], (*self._lineage[1], key)
        result = relatives.get(path)
        if result is None:
            result = relatives[path] = TensorData.of(make(self.data))
            vars(result)["_lineage"] = relatives, path
        return result

    def _sample(self) -> bytes:
        return first_elements(self.data, 8).tobytes()

    def __hash__(self) -> int:
        return hash((self.type, self._sample()))

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, TensorData)
            and (self.type, self._sample()) == (other.type, other._sample())
            and self.digest == other.digest
        )

    # `<[1.0, 2.0] : tensor<2xf32>>` or `<"sha256:9f86..." : tensor<64x64xf32>>`

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Array:
        with parser.in_angle_brackets():
            start, literal = parser.pos, parse_literal(parser)
            parser.parse_punctuation(":")
            type = parser.parse_type()
        try:
            array = _elements(parser, literal, from_attribute(type))
        except (Error, ValueError, OverflowError, MemoryError) as error:
            parser.raise_error(str(error), start)
        array.flags.writeable = False
        return array

    def print_parameter(self, printer: Printer) -> None:
        literal = to_literal(self.data)
        if literal is None:
            literal = _BY_DIGEST + self.digest
            if (referenced := _referenced.get()) is not None:
                referenced[self.digest] = self.data
        with printer.in_angle_brackets():
            printer.print_string(f"{format_literal(literal)} : ")
            printer.print_attribute(to_attribute(self.type))


def _elements(parser: AttrParser, literal: Literal, type: Tensor) -> Array:
    shape = type.static_shape
    if shape is None or type.dtype == UNKNOWN:
        raise Error(f"tensor data needs a static shape and an element type, not {type}")
    if not (isinstance(literal, str) and literal.startswith(_BY_DIGEST)):
        return from_literal(literal, type.dtype, shape)
    raw = store_of(parser).fetch(literal.removeprefix(_BY_DIGEST))
    return from_raw_bytes(raw, type.dtype, shape)


def store_of(parser: AttrParser, at_hand: Mapping[str, Array] | None = None) -> TensorStore:
    """Kept on the parser, which is all that a stock xDSL driver hands to an attribute."""
    text = parser.lexer.input
    return kept_on(parser, "_npuc_store", lambda _: TensorStore(text.content, text.name, at_hand))
