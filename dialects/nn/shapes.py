"""Arithmetic on shapes whose dims may be symbolic or unknown."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import cast

from ...errors import ShapeError
from ...kernels import extents
from ...kernels.arrays import Array, DType, Ints
from ...kernels.extents import Extent
from ..tensor import tractable
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Dim, Shape, Tensor, Value, best_known, dtype, shape
from .premises import is_guarded, rely_on_equal, rely_on_order


def same_dtype(*values: Value | None) -> DType:
    """The element type that `values` must share."""
    types = {dtype(value) for value in values if value is not None} - {UNKNOWN}
    check(len(types) <= 1, f"operands mix {' and '.join(sorted(t.name for t in types))}")
    return types.pop() if types else UNKNOWN


def same_dim(a: Dim, b: Dim, what: str) -> Dim:
    """The extent that `a` and `b` must both be."""
    if a != b:
        check(not (isinstance(a, int) and isinstance(b, int)), f"{what}: {a} is not {b}")
        rely_on_equal(a, b)
    return best_known(a, b)


def check_order(low: Dim, high: Dim, problem: str) -> None:
    """Refuse `low` unless it could be at most `high`."""
    if isinstance(low, int) and isinstance(high, int):
        check(low <= high, problem)
    else:
        rely_on_order(low, high)


def broadcast(*shapes: Shape | None) -> Shape | None:
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result: list[Dim] = []
    for dims in zip_longest(*map(reversed, known), fillvalue=1):
        wide = [dim for dim in dims if dim != 1]
        if len({dim for dim in wide if isinstance(dim, int)}) > 1:
            raise ShapeError(f"shapes {' and '.join(str(list(s)) for s in known)} do not broadcast")
        result.append(reduce(_broadcast_dim, wide) if wide else 1)
    return tuple(reversed(result))


def _broadcast_dim(a: Dim, b: Dim) -> Dim:
    if a == b:
        return a
    if a is None or b is None:
        return next((dim for dim in (a, b) if isinstance(dim, int)), None)
    return same_dim(a, b, "broadcast extents") if is_guarded() else extents.broadcast(a, b)


def plus(a: Dim, b: Dim) -> Dim:
    return None if a is None or b is None else a + b


def minus(a: Dim, b: Dim) -> Dim:
    return None if a is None or b is None else a - b


def times(a: Dim, b: Dim) -> Dim:
    return None if a is None or b is None else tractable(a * b)


def floor_divided(a: Dim, b: Dim) -> Dim:
    return None if a is None or b is None or b == 0 else a // b


def divided_evenly(dim: Dim, divisor: Extent, problem: str) -> Dim:
    """`dim / divisor`, which must leave no remainder."""
    quotient = floor_divided(dim, divisor)
    whole = times(quotient, divisor)
    check(whole == dim or not (isinstance(dim, int) and isinstance(divisor, int)), problem)
    rely_on_equal(whole, dim)
    return quotient


def product(dims: Iterable[Dim]) -> Dim:
    factors = list(dims)
    return 0 if 0 in factors else reduce(times, factors, 1)


def total(dims: Iterable[Dim]) -> Dim:
    return reduce(plus, dims, 0)


def static(dims: Iterable[Dim]) -> Ints:
    """`dims`, which were worked out from the extents of real arrays."""
    return cast(Ints, tuple(dims))


def with_dim(dims: Shape, axis: int, dim: Dim) -> Shape:
    """`dims`, but `dim` at `axis`."""
    axis = normalize_axis(axis, len(dims))
    return (*dims[:axis], dim, *dims[axis + 1 :])


def unknown_dims(dims: Shape | None) -> Shape | None:
    """A shape of which only the rank is that of `dims`."""
    return None if dims is None else (None,) * len(dims)


def as_extents(dims: Shape | None) -> Shape | None:
    """Computed numbers that an op takes for the extents of its result."""
    for dim in dims or ():
        rely_on_order(0, dim)
    return dims


def same_shape(a: Shape | None, b: Shape | None, what: str) -> None:
    """Refuse `a` unless it could be `b`."""
    if a is not None and b is not None:
        agree = Tensor(UNKNOWN, a).compatible(Tensor(UNKNOWN, b))
        check(agree, f"{what}: expected shape {list(b)}, got {list(a)}")
        for own, expected in zip(a, b, strict=True):
            rely_on_equal(own, expected)


def ranked(value: Value, rank: int, what: str) -> Shape:
    """The shape of an operand that must have `rank` axes."""
    dims = shape(value)
    if dims is None:
        return (None,) * rank
    check(len(dims) == rank, f"{what} must have rank {rank}, not {len(dims)}")
    return dims


def normalize_axis(axis: int, rank: int) -> int:
    check(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def normalize_axes(axes: Sequence[int], rank: int) -> Ints:
    normal = tuple(normalize_axis(axis, rank) for axis in axes)
    check(len(set(normal)) == len(normal), f"axes {list(axes)} repeat")
    return normal


def check_broadcasts_to(part: Shape | None, whole: Shape | None, what: str) -> None:
    """Refuse a `part` that would make `whole` larger."""
    if part is None or whole is None:
        return
    check(len(part) <= len(whole), f"{what} has {len(part)} axes, more than {len(whole)}")
    for own, full in zip(reversed(part), reversed(whole), strict=False):
        same_dim(full if own == 1 else own, full, f"{what} does not broadcast")


def check_scalars(**operands: Value | None) -> None:
    """Refuse each named operand unless it can have exactly one element."""
    for name, value in operands.items():
        dims = () if value is None else shape(value) or ()
        check(all(d == 1 or not isinstance(d, int) for d in dims), f"{name} must be a scalar")
        for dim in dims:
            rely_on_equal(dim, 1)


def single_int(array: Array, what: str) -> int:
    check(array.size == 1, f"{what} must be a single number")
    return int(array.item())
