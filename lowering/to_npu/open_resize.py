"""Resize with open extents, which have no table of taps: the graph works the taps out itself."""

from functools import reduce
from itertools import product

from ...dialects import nn
from ...dialects.loop import static
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import F32, F64, I64, DType
from ...kernels.extents import Extent, Extents, maximum, minimum
from ...rewrites.matching import require
from .support import reshaped, transposed

_REPEATING = {
    ("asymmetric", "floor"),
    *product(("half_pixel", "pytorch_half_pixel"), ("round_prefer_floor", "round_prefer_ceil")),
}
_TRANSFORMATIONS = ("asymmetric", "align_corners", "half_pixel", "pytorch_half_pixel")


def resized(op: nn.Resize) -> Value:
    require(op.keep_aspect_ratio_policy == "stretch", "it keeps the aspect ratio")
    rank = len(exact_shape(op.x))
    source = op.x.owner if isinstance(op.x.owner, nn.Transpose) else None
    order = source.order(rank) if source else tuple(range(rank))
    x = source.x if source else op.x  # In the layout that it was made in.
    given, wanted = op.given_scales(), exact_shape(op.out)
    require(given is not None, "its scales vary")
    shape = tuple(wanted[order.index(axis)] for axis in range(rank))
    scales = [(given or {}).get(order.index(axis)) for axis in range(rank)]
    if factors := _repeats(op, exact_shape(x), shape, scales):
        return transposed(_repeated(x, factors), order)
    require(op.mode != "cubic" and not op.antialias, "its filter needs fixed extents")
    require(op.coordinate_transformation_mode in _TRANSFORMATIONS, "its grid needs fixed extents")
    require(op.mode == "nearest" or dtype(x) in (F32, F64), "its sums need a wider type")
    for axis in reversed(range(rank)):  # Inner axes first, while the data is least.
        if exact_shape(x)[axis] != shape[axis] or scales[axis] not in (None, 1):
            x = _along(op, x, axis, shape[axis], scales[axis])
    return transposed(x, order)


def _repeats(op: nn.Resize, old: Extents, new: Extents, scales: list[float | None]) -> Extents:
    """How often each cell is repeated on each axis, if that is all that `op` does."""
    picks = op.coordinate_transformation_mode, op.nearest_mode
    if op.mode != "nearest" or picks not in _REPEATING or any(s and s % 1 for s in scales):
        return ()
    pairs = list(zip(old, new, strict=True))
    return () if any(b % a for a, b in pairs) else static(b // a for a, b in pairs) or ()


def _repeated(x: Value, factors: Extents) -> Value:
    axes = list(zip(exact_shape(x), factors, strict=True))
    spaced = reshaped(x, [n for extent, _ in axes for n in (extent, 1)])
    copies = nn.Expand(spaced, nn.dims([n for axis in axes for n in axis])).out
    return reshaped(copies, [extent * factor for extent, factor in axes])


def _along(op: nn.Resize, x: Value, axis: int, new: Extent, scale: float | None) -> Value:
    old = exact_shape(x)[axis]
    places = _coordinates(op, old, new, scale)

    def cells_at(whole: Value) -> Value:
        inside = nn.Min([nn.Max([nn.cast(whole, I64), nn.dim(0)]).out, nn.dim(old - 1)]).out
        return nn.Gather(x, inside, axis=axis).out

    if op.mode == "nearest":
        return cells_at(_rounded(places, op.nearest_mode))
    before = nn.Floor(places).out
    after = _plus(before, 1)
    column = [new, *[1] * (len(exact_shape(x)) - axis - 1)]
    terms = [
        nn.Mul(cells_at(whole), reshaped(nn.cast(weight.out, dtype(x)), column)).out
        for whole, weight in ((before, nn.Sub(after, places)), (after, nn.Sub(places, before)))
    ]
    return reduce(lambda a, b: nn.Add(a, b).out, terms)


def _coordinates(op: nn.Resize, old: Extent, new: Extent, scale: float | None) -> Value:
    """As `nn.Resize` finds them, to the last bit."""
    real = F32 if op.mode == "nearest" else F64
    cells = nn.cast(nn.Range(nn.dim(0), nn.dim(new), nn.dim(1)).out, real)
    mode = op.coordinate_transformation_mode
    if mode == "align_corners":
        stretched = nn.Mul(cells, _number(old - 1, real)).out
        return nn.Div(stretched, _number(maximum(new - 1, 1), real)).out
    ratio = nn.Div(_number(new, F64), _number(old, F64)).out if scale is None else None
    factor = nn.cast(ratio or nn.constant(scale or 1, F64), real)
    if mode == "asymmetric":
        return nn.Div(cells, factor).out
    centres = _plus(nn.Div(_plus(cells, 0.5), factor).out, -0.5)
    if mode == "half_pixel":
        return centres
    return nn.Mul(centres, _number(minimum(new - 1, 1), real)).out  # A lone cell lies at 0.


def _rounded(places: Value, mode: str) -> Value:
    shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(mode, 0)
    rounding = nn.Ceil if mode in ("round_prefer_floor", "ceil") else nn.Floor
    return rounding(_plus(places, shift)).out


def _plus(x: Value, number: float) -> Value:
    return nn.Add(x, nn.constant_like(x, number)).out


def _number(extent: Extent, real: DType) -> Value:
    return nn.cast(nn.dim(extent), real)
