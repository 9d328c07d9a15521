"""Telling a difference between two tensors from rounding."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..dialects.tensor_types import Tensor
from ..kernels.arrays import F64, Array, DType, is_float, is_integer, number_info

_MARGIN = 3
"""How many times further than the coarse runs, and in how many times more places, is rounding."""


def difference(got: Array, want: Array, coarse: Sequence[Array] = ()) -> str | None:
    """How `got` differs from `want` by more than rounding does.

    `coarse` are what `want` becomes when its model rounds more. They show how far the model
    amplifies rounding errors, and which elements hang on a tie.
    """
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {Tensor(got.dtype, got.shape)}, not {Tensor(want.dtype, want.shape)}"
    wrong = _far_from(got, want)
    if wrong.any() and (alike := [x for x in coarse if x.shape == want.shape]):
        wrong = _unexplained(wrong, got, want, alike)
    if not wrong.any():
        return None
    at = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements "
        f"(at {list(at)}: {got[at]!s}, not {want[at]!s})"
    )


def _far_from(got: Array, want: Array) -> Array:
    """Where they differ by more than any model may. Only finite floats get any leeway."""
    if not _is_inexact(want.dtype):
        return np.asarray(got != want)
    got, want, tolerance = _wide(got), _wide(want), _tolerance(want.dtype)
    # The rounding error of a sum follows its largest terms, not its result.
    magnitudes = np.abs(want[np.isfinite(want)])
    scale = float(np.quantile(magnitudes, 0.9)) if magnitudes.size else 0.0
    return np.asarray(~np.isclose(got, want, tolerance, tolerance * scale, equal_nan=True))


def _unexplained(wrong: Array, got: Array, want: Array, coarse: Sequence[Array]) -> Array:
    error = _distance(got, want)
    moves = [_distance(x, want) for x in coarse]
    wrong = wrong & _beyond(error, [*moves, _usual_move(want, moves)])
    # A few runs do not tip every tie. How many they miss shows in how they explain each other.
    strays = (
        _far_from(x, want) & _beyond(moves[run], moves[:run] + moves[run + 1 :])
        for run, x in enumerate(coarse)
    )
    if wrong.sum() <= _MARGIN * max(stray.sum() for stray in strays):
        wrong &= error > _MARGIN * max(move[np.isfinite(move)].max(initial=0) for move in moves)
    return np.asarray(wrong)


def _usual_move(want: Array, moves: Sequence[Array]) -> Array:
    """What an element of its size moves by. One may stay put only because its last bits are 0."""
    if not _is_inexact(want.dtype):
        return np.zeros(want.shape)
    sizes = np.abs(_wide(want))
    reach = np.asarray(reduce(np.maximum, moves))
    ordinary = np.isfinite(sizes) & np.isfinite(reach) & (sizes > 0)
    share = np.median(reach[ordinary] / sizes[ordinary]) if ordinary.any() else 0
    return np.where(ordinary, sizes, 0) * share


def _beyond(error: Array, moves: Sequence[Array]) -> Array:
    return error > _MARGIN * reduce(np.maximum, moves, np.zeros(error.shape))


def _distance(got: Array, want: Array) -> Array:
    if is_integer(want.dtype):  # Float64 may not tell two large ones apart.
        return np.asarray(np.maximum(np.abs(_wide(got) - _wide(want)), got != want))
    if not _is_inexact(want.dtype):
        return np.asarray(got != want, F64)
    got, want = _wide(got), _wide(want)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    with np.errstate(all="ignore"):
        gap = np.abs(got - want)
    return np.where(same, 0, np.where(np.isnan(gap), np.inf, gap))


def _is_inexact(dtype: DType) -> bool:
    return is_float(dtype) or dtype.kind == "c"


def _wide(x: Array) -> Array:
    return x if x.dtype.kind == "c" else x.astype(F64)


def _tolerance(dtype: DType) -> float:
    """Half of the type's digits must agree: a deep network amplifies rounding that much."""
    digits = int(number_info(dtype).nmant)
    return 2 ** (-digits / 2) if dtype.itemsize > 1 else 0.0
