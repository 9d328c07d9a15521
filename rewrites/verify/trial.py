"""Running both sides of a piece on one set of inputs, and telling an error from rounding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...dialects import nn
from ...dialects.nn.windowed import Windowed
from ...dialects.tensor_types import Tensor, Value, dtype
from ...kernels.arrays import F32, F64, Array, DType, is_float, is_integer, number_info
from ..evaluate import evaluate
from ..rule import Exactness
from .piece import Piece

_SUMMING = (Windowed, nn.MatMul, nn.Gemm, nn.Einsum, nn.Reduction, nn.Composite, nn.Softmax)
"""The order of their sums follows the layout, so even an exact rule may change the last digits."""
_REAL, _APPROXIMATE = 1e-4, 5e-2
_MAX_SAMPLE = 4096


@dataclass
class Tolerance:
    """How far a new value may be from the old one."""

    exactness: Exactness
    relative: float
    epsilon: float
    floor: float | None = None
    """What rounding leaves of a sum that cancels. The first, ordinary inputs set it."""

    @classmethod
    def of(cls, piece: Piece, exactness: Exactness) -> "Tolerance":
        if exactness == "exact" and not any(isinstance(op, _SUMMING) for op in piece.ops):
            # NumPy's vector and scalar loops may round one function differently.
            return cls(exactness, 2 * _epsilon(F32), 0)
        types = {dtype(value) for op in piece.ops for value in (*op.operands, *op.results)}
        # 8-bit floats are storage formats: nothing is computed in them.
        computed = [t for t in types if is_float(t) and t.itemsize > 1]
        epsilon = max(map(_epsilon, [F32, *computed]))
        if exactness == "approximate":
            return cls(exactness, _APPROXIMATE, epsilon)
        return cls("real", max(_REAL, 8 * epsilon), epsilon)

    def exceeded(self, got: Array, want: Array) -> Array:
        if not is_float(want.dtype):
            if self.exactness == "approximate" and is_integer(want.dtype):
                return np.abs(got.astype(F64) - want.astype(F64)) > 1
            return np.asarray(got != want)
        got, want = got.astype(F64), want.astype(F64)
        absolute = 0.0
        if self.exactness != "exact":
            scale = _typical_magnitude(want)
            if self.floor is None:
                self.floor = 8 * self.epsilon * scale
            absolute = self.relative * scale + self.floor
        return ~np.isclose(got, want, self.relative, absolute, equal_nan=True)


def first_error(
    piece: Piece,
    inputs: Mapping[Value, Array],
    wanted: Sequence[Array],
    tolerance: Tolerance,
    *,
    may_overflow: bool,
) -> str | None:
    """How the new values differ from `wanted`, the old ones, by more than their class allows."""
    results = evaluate(piece.new, inputs)
    for old, new, want, got in zip(piece.old, piece.new, wanted, results, strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"gives {Tensor(got.dtype, got.shape)}, not {Tensor(want.dtype, want.shape)}"
        if np.array_equal(got, want) and (tolerance.floor is not None or not inputs):
            continue
        wrong = tolerance.exceeded(got, want)
        if wrong.any() and tolerance.exactness != "exact":
            # Overflow and cancellation go away in float64; a mistake does not.
            true, ideal = (_in_float64(piece, value, inputs) for value in (old, new))
            true, ideal = want if true is None else true, got if ideal is None else ideal
            wrong &= tolerance.exceeded(got, true)
            wrong &= tolerance.exceeded(ideal, true) | ~_finite(got)
            if is_float(true.dtype):  # Where the original is undefined, anything will do.
                wrong &= _finite(true) if may_overflow else ~np.isnan(true)
        if wrong.any():
            at = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
            return (
                f"is wrong in {wrong.sum()} of {wrong.size} elements "
                f"(at {list(at)}: {got[at]!s}, not {want[at]!s})"
            )
    return None


def says_anything(results: Sequence[Array]) -> bool:
    """Whether agreeing with `results` is evidence: they are not all undefined."""
    return any(not x.size or not is_float(x.dtype) or not np.isnan(x).all() for x in results)


def _in_float64(piece: Piece, value: Value, inputs: Mapping[Value, Array]) -> Array | None:
    constants = {op.out: op.value.data for op in piece.ops if isinstance(op, nn.Constant)}
    given = {**constants, **inputs}
    wide = {v: x.astype(F64) if is_float(x.dtype) else x for v, x in given.items()}
    try:
        return evaluate([value], wide)[0]
    except Exception:  # An op may insist on its declared types.
        return None


def _finite(x: Array) -> Array:
    return np.isfinite(x) if is_float(x.dtype) else np.ones(x.shape, bool)


def _typical_magnitude(x: Array) -> float:
    """The rounding error of a sum follows its terms, not its result. Masks' fills are no guide."""
    sample = np.abs(x.ravel()[:: x.size // _MAX_SAMPLE | 1])
    sample = np.sort(sample[(sample > 0) & (sample < 1e30)])
    return float(sample[len(sample) * 3 // 4]) if len(sample) else 0.0


def _epsilon(element: DType) -> float:
    return 2.0 ** -int(number_info(element).nmant)
