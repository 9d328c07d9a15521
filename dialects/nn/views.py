"""Ops that keep every element and change only how it is indexed."""

from collections import Counter
from collections.abc import Sequence
from math import prod

from ...kernels.arrays import Array, Ints
from ...kernels.extents import Symbolic
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, dtype, shape, tensor, type_of
from .base import as_ints
from .onnx_spelling import Spelling
from .partial_values import Rearranging, check_vectors, is_known_natural, known_dims, known_ints
from .premises import presume_order, rely_on_equal, rely_on_order
from .shapes import floor_divided, normalize_axes, product, same_dim, static


class Reshaping(Rearranging):
    """An op whose result is `x` in the same row-major order, under another shape."""

    x: Value


@op("nn.identity", onnx="Identity")
class Identity(Reshaping):
    """`x`"""

    def infer(self) -> Tensor:
        return type_of(self.x)

    def compute(self, x: Array) -> Array:
        return x


@op("nn.reshape", onnx="Reshape")
class Reshape(Reshaping):
    """`x` with extents `shape`, where -1 is what remains and 0 copies unless `allowzero`."""

    shape: Value
    allowzero: bool = False

    def resolve(self, source: Shape | None, target: Shape) -> Shape:
        dims: list[Dim] = list(target)
        for axis, dim in enumerate(target):
            check(not isinstance(dim, int) or dim >= -1, f"cannot reshape to {list(target)}")
            if dim == 0 and not self.allowzero:
                check(source is None or axis < len(source), f"no axis {axis} to copy")
                dims[axis] = None if source is None else source[axis]
            elif isinstance(dim, Symbolic) and (source or ())[axis : axis + 1] != (dim,):
                dims[axis] = self._computed_extent(dim)
        check(dims.count(-1) <= 1, "more than one extent is -1")
        if source is None:
            return tuple(None if dim == -1 else dim for dim in dims)
        problem = f"cannot reshape {list(source)} to {list(target)}"
        if -1 in dims:
            axis = dims.index(-1)
            dims[axis] = _quotient(source, (*dims[:axis], *dims[axis + 1 :]), problem)
        sizes = product(source), product(dims)
        check(sizes[0] == sizes[1] or not all(isinstance(size, int) for size in sizes), problem)
        rely_on_equal(*sizes)
        return tuple(dims)

    def _computed_extent(self, dim: Symbolic) -> Dim:
        """A formula stands for itself only while it is neither of the special numbers."""
        least = 0 if self.allowzero else 1
        return dim if presume_order(least, dim) or is_known_natural(self.shape, dim) else None

    def infer(self) -> Tensor:
        check_vectors(shape=self.shape)
        if (target := known_dims(self.shape)) is None:
            return tensor(dtype(self.x), None)
        return tensor(dtype(self.x), self.resolve(shape(self.x), target))

    def compute(self, x: Array, target: Array) -> Array:
        return x.reshape(static(self.resolve(x.shape, as_ints(target))))


def _quotient(whole: Shape, part: Shape, problem: str) -> Dim:
    """The extent that makes `part` as large as `whole`; equal symbols cancel."""
    shared = Counter[Dim](dim for dim in whole if isinstance(dim, Symbolic)) & Counter(part)
    top, bottom = (product((Counter(dims) - shared).elements()) for dims in (whole, part))
    if isinstance(top, int) and isinstance(bottom, int):
        check(bottom and top % bottom == 0, problem)
    for dim in part:
        rely_on_order(1, dim)
    return floor_divided(top, bottom)


@op("nn.flatten", onnx="Flatten")
class Flatten(Reshaping):
    """`x` as a matrix whose rows are indexed by the axes before `axis`."""

    axis: int = 1

    def infer(self) -> Tensor:
        x = shape(self.x)
        if x is None:
            return tensor(dtype(self.x), [None, None])
        check(abs(self.axis) <= len(x), f"axis {self.axis} is out of range for rank {len(x)}")
        return tensor(dtype(self.x), [product(x[: self.axis]), product(x[self.axis :])])

    def compute(self, x: Array) -> Array:
        return x.reshape(prod(x.shape[: self.axis]), prod(x.shape[self.axis :]))


@op("nn.squeeze", onnx="Squeeze")
class Squeeze(Reshaping):
    """`x` without `axes`, which have extent 1. If it lists none, all such axes go."""

    axes: Value | None = None

    def infer(self) -> Tensor:
        check_vectors(axes=self.axes)
        element, x = type_of(self.x)
        if x is None:
            return tensor(element, None)
        if self.axes is None or shape(self.axes) == (0,):
            known = all(isinstance(dim, int) for dim in x)
            return tensor(element, [dim for dim in x if dim != 1] if known else None)
        if (axes := known_ints(self.axes)) is None:
            listed = known_dims(self.axes)
            return tensor(element, None if listed is None else [None] * (len(x) - len(listed)))
        axes = normalize_axes(axes, len(x))
        for axis in axes:
            same_dim(x[axis], 1, f"the extent of axis {axis}")
        return tensor(element, [dim for axis, dim in enumerate(x) if axis not in axes])

    def compute(self, x: Array, axes: Array | None) -> Array:
        listed = () if axes is None else normalize_axes(as_ints(axes), x.ndim)
        return x.squeeze(listed or None)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        # ONNX's shape inference takes an empty list to remove nothing.
        axes = None if self.axes is None or shape(self.axes) == (0,) else self.axes
        return [Spelling("Squeeze", [self.x, axes], [self.out])]


@op("nn.unsqueeze", onnx="Unsqueeze")
class Unsqueeze(Reshaping):
    """`x` with new axes of extent 1, which are `axes` of the result."""

    axes: Value

    def resolve(self, source: Shape, axes: Ints) -> Shape:
        dims = list(source)
        for axis in sorted(normalize_axes(axes, len(source) + len(axes))):
            dims.insert(axis, 1)
        return tuple(dims)

    def infer(self) -> Tensor:
        check_vectors(axes=self.axes)
        (element, x), listed = type_of(self.x), known_dims(self.axes)
        if x is None or listed is None:
            return tensor(element, None)
        if (axes := known_ints(self.axes)) is None:
            return tensor(element, [None] * (len(x) + len(listed)))
        return tensor(element, self.resolve(x, axes))

    def compute(self, x: Array, axes: Array) -> Array:
        return x.reshape(static(self.resolve(x.shape, as_ints(axes))))


@op("nn.transpose", onnx="Transpose")
class Transpose(Rearranging):
    """Axis `i` of the result is axis `perm[i]` of `x`. Without `perm`, the axes reverse."""

    x: Value
    perm: Ints | None = None

    def order(self, rank: int) -> Ints:
        perm = tuple(reversed(range(rank))) if self.perm is None else self.perm
        check(sorted(perm) == list(range(rank)), f"{list(perm)} does not permute {rank} axes")
        return perm

    def infer(self) -> Tensor:
        x = shape(self.x)
        if x is None:
            return tensor(dtype(self.x), None if self.perm is None else [None] * len(self.perm))
        return tensor(dtype(self.x), [x[axis] for axis in self.order(len(x))])

    def compute(self, x: Array) -> Array:
        return x.transpose(self.order(x.ndim))
