"""Memref types as plain values.

A memref has `?` for each extent or stride that depends on symbols, and then lists what those are:
`memref<?x8xf32, #nn.extents<["batch * seq"]>>`.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import prod
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
)
from xdsl.ir import Attribute

from ...errors import ShapeError
from ...kernels.arrays import DType, Ints
from ...kernels.extents import Extent, Extents
from ..extents_attr import ExtentsAttr
from ..tensor_op import check
from ..tensor_types import ELEMENT_TYPES, Value, element_dtype
from ..xdsl_internals import kept_on


class Layout(NamedTuple):
    """Strides count elements, and may be zero or negative."""

    dtype: DType
    shape: Extents
    strides: Extents

    @classmethod
    def dense(cls, dtype: DType, shape: Extents) -> "Layout":
        return cls(dtype, shape, tuple(prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def nbytes(self) -> Extent:
        return prod(self.shape) * self.dtype.itemsize


def static(numbers: Iterable[Extent]) -> Ints | None:
    """`numbers`, unless one depends on symbols."""
    listed = tuple(numbers)
    return cast(Ints, listed) if all(type(number) is int for number in listed) else None


@lru_cache(maxsize=4096)
def memref(layout: Layout, view: bool = False) -> Attribute:
    shape = [n if isinstance(n, int) else DYNAMIC_INDEX for n in layout.shape]
    strides = [n if isinstance(n, int) else None for n in layout.strides]
    stated = (*layout.shape, *layout.strides) if view else layout.shape
    open_ones = tuple(n for n in stated if not isinstance(n, int))
    return MemRefType(
        ELEMENT_TYPES[layout.dtype],
        shape,
        StridedLayoutAttr(strides, None) if view else NoneAttr(),
        ExtentsAttr(open_ones) if open_ones else NoneAttr(),
    )


def layout_of(value: Value) -> Layout:
    return kept_on(value.type, "_npuc_layout", decode)


def decode(attr: Attribute) -> Layout:
    if not isinstance(attr, MemRefType):
        raise ShapeError(f"expected a memref, not {attr}")
    type = cast(MemRefType[Attribute], attr)
    space = type.memory_space
    check(isinstance(space, ExtentsAttr | NoneAttr), "a memref cannot have a memory space")
    check(isinstance(type.layout, StridedLayoutAttr | NoneAttr), "a memref's layout is strides")
    shape = [None if n < 0 else n for n in type.get_shape()]
    strides = type.layout.get_strides() if isinstance(type.layout, StridedLayoutAttr) else ()
    given = list(space.data) if isinstance(space, ExtentsAttr) else []
    check(len(given) == [*shape, *strides].count(None), "a memref needs an extent for each ?")
    filled = tuple(given.pop(0) if n is None else n for n in (*shape, *strides))
    dense = Layout.dense(element_dtype(type.element_type), filled[: len(shape)])
    return dense._replace(strides=filled[len(shape) :]) if strides else dense
