"""Building the one op that shows a value under another shape, symbolic extents included."""

from ..dialects.nn import Reshape, Squeeze, Unsqueeze, ints
from ..dialects.nn.extents import known_shape
from ..dialects.tensor_types import Dim, Shape, Value, shape
from ..kernels.arrays import Ints
from .matching import Miss


def known_extent(value: Value, axis: int) -> int:
    dims = known_shape(value)
    extent = dims[axis] if -len(dims) <= axis < len(dims) else None
    if not isinstance(extent, int):
        raise Miss(f"the extent of axis {axis} is not static")
    return extent


def positive_extent(value: Value, axis: int) -> int:
    """`known_extent`, for a rule that divides by it or puts it in a shape, where 0 means "copy"."""
    if not (extent := known_extent(value, axis)):
        raise Miss(f"axis {axis} is empty")
    return extent


def same_extents(a: Shape | None, b: Shape | None) -> bool:
    """Whether two shapes are certain to be equal; two unknown extents are not."""
    return a is not None and a == b and None not in a


def view(x: Value, dims: Shape) -> Value:
    """`x`, in the same row-major order, with the extents `dims`. Raises `Miss` if no op says so."""
    source = shape(x)
    if same_extents(source, dims):
        return x
    if all(isinstance(dim, int) for dim in dims):
        return Reshape(x, ints([dim for dim in dims if isinstance(dim, int)]), 0 in dims).out
    if (target := constant_target(source, dims)) is not None:
        return Reshape(x, ints(target)).out
    if source is not None and (added := _added_unit_axes(source, dims)):
        return Unsqueeze(x, ints(added)).out
    if source is not None and (dropped := _added_unit_axes(dims, source)):
        return Squeeze(x, ints(dropped)).out
    raise Miss("no constant shape describes the result")


def constant_target(source: Shape | None, dims: Shape) -> Ints | None:
    """What a Reshape must be told to turn `source` into `dims`, if a constant can tell it."""

    def entry(axis: int, dim: Dim) -> int:
        if isinstance(dim, int):
            return dim
        return 0 if dim is not None and (source or ())[axis : axis + 1] == (dim,) else -1

    target = tuple(entry(axis, dim) for axis, dim in enumerate(dims))
    # A copied extent may turn out to be zero, and then nothing settles the -1.
    ambiguous = 0 in dims or target.count(-1) > 1 or (-1 in target and 0 in target)
    return None if ambiguous else target


def _added_unit_axes(short: Shape, long: Shape) -> Ints | None:
    """The axes of `long` that `short` lacks, if they all have extent 1."""
    added: list[int] = []
    for axis, dim in enumerate(long):
        position = axis - len(added)
        if dim is None or short[position : position + 1] != (dim,):
            added.append(axis)
    fits = len(long) - len(added) == len(short) and all(long[axis] == 1 for axis in added)
    return tuple(added) if fits else None
