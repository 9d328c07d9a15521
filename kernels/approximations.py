"""Float32 special functions as rational minimax fits, within 4e-7 of the true value (relative)."""

from collections.abc import Sequence

from .scalar import Scalar, clamp


def polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    """Horner's rule; the constant term comes first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def _odd_rational(x: Scalar, limit: float, top: Sequence[float], low: Sequence[float]) -> Scalar:
    """x P(x²) / Q(x²) for a function that has reached ±1 at ±`limit`."""
    x = clamp(x, -limit, limit)
    square = x * x
    return clamp(x * polynomial(square, top) / polynomial(square, low), -1, 1)


def erf32(x: Scalar) -> Scalar:
    top = (1.12837914, 0.193545261, 0.0531017756, 0.00388335391, 0.000284566366, 1.98678379e-06)
    low = (1.0, 0.504857577, 0.115350085, 0.0152072702, 0.00118557403, 3.74202146e-05)
    return _odd_rational(x, 4.0, top, low)


def tanh32(x: Scalar) -> Scalar:
    top = (1.0, 0.13381028, 0.0034955909, 2.06091248e-05, 1.33547143e-08)
    low = (1.0, 0.467143436, 0.0258769929, 0.000328563922, 7.7765812e-07)
    return _odd_rational(x, 9.0, top, low)
