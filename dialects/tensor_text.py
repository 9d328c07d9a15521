"""The elements of a tensor as text that reads back bit for bit.

[[1.0, -inf], [nan, -0.0]]    every element
0.5                           one value for all elements
"0x0100c07f"                  the bytes in memory order, where decimals would lose a bit
"""

from contextlib import suppress
from math import prod

import numpy as np

from ..errors import Error
from ..kernels.arrays import (
    BOOL,
    Array,
    DType,
    Ints,
    first_elements,
    integer_range,
    is_float,
    is_integer,
    number_info,
)
from .literals import Literal

_MAX_INLINE = 16
"""How many elements are spelled out; larger tensors live outside the text."""


def raw_bytes(array: Array) -> Array:
    """The bytes of the elements in row-major order; a copy only if `array` is not contiguous."""
    return np.ravel(array).view(np.uint8)


def from_raw_bytes(raw: Array, dtype: DType, shape: Ints) -> Array:
    expected = prod(shape) * dtype.itemsize
    if raw.size != expected:
        raise Error(f"{dtype.name}{list(shape)} takes {expected} bytes, but there are {raw.size}")
    return raw.view(dtype).reshape(shape)


def to_literal(array: Array) -> Literal | None:
    """The elements of `array`, or None if there are too many."""
    if array.size == 0:
        return ()
    if array.size > _MAX_INLINE and not _is_splat(array):
        return None
    shown = array if array.size <= _MAX_INLINE else first_elements(array, 1).reshape(())
    if array.dtype.kind != "c":
        literal = _nested(shown)
        with suppress(Error):
            if from_literal(literal, shown.dtype, shown.shape).tobytes() == shown.tobytes():
                return literal
    return f"0x{array.tobytes().hex()}" if shown is array else None


def from_literal(literal: Literal, dtype: DType, shape: Ints) -> Array:
    if isinstance(literal, str):
        try:
            raw = bytes.fromhex(literal.removeprefix("0x"))
        except ValueError:
            raise Error(f"{literal!r} is not hexadecimal") from None
        return from_raw_bytes(np.frombuffer(raw, np.uint8), dtype, shape)
    items = np.array(literal, object)
    if items.ndim and items.shape not in (shape, (prod(shape),)):
        raise Error(f"the elements have shape {list(items.shape)}, not {list(shape)}")
    for item in items.ravel():
        if not _can_hold(dtype, item):
            raise Error(f"{item!r} is not a value of type {dtype.name}")
    with np.errstate(all="ignore"):
        given = np.array(literal, np.float64 if is_float(dtype) else dtype)
        array = given.astype(dtype)
    if is_float(dtype) and (lost := given[_out_of_range(given, array)]).size:
        raise Error(f"{lost[0]} is not a value of type {dtype.name}")
    return array.reshape(shape) if array.ndim else np.full(shape, array, dtype)


def _out_of_range(given: Array, stored: Array) -> Array:
    """Where more than rounding has changed a float. Some narrow types saturate, or lack NaN."""
    with np.errstate(all="ignore"):
        wide = stored.astype(np.float64)
        overflows = np.abs(given) > 1.25 * float(number_info(stored.dtype).max)
    changed_class = (np.isnan(given) != np.isnan(wide)) | (np.isinf(given) != np.isinf(wide))
    return changed_class | (overflows & np.isfinite(given))


def _is_splat(array: Array) -> bool:
    first = first_elements(array, 1).tobytes()
    # This spares real weights the scan.
    if first_elements(array, _MAX_INLINE).tobytes() != first * _MAX_INLINE:
        return False
    elements = raw_bytes(array).reshape(array.size, -1)
    return bool((elements == elements[0]).all())


def _nested(array: Array) -> Literal:
    if array.ndim:
        return tuple(_nested(np.asarray(row)) for row in array)
    if is_float(array.dtype):
        return float(str(array[()]))  # The shortest decimal for its own precision.
    return bool(array) if array.dtype == BOOL else int(array)


def _can_hold(dtype: DType, item: object) -> bool:
    if is_integer(dtype):
        low, high = integer_range(dtype)
        return isinstance(item, int) and low <= item <= high
    return item in (0, 1) if dtype == BOOL else isinstance(item, int | float)
