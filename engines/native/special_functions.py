"""Float32 special functions in terms of primitives that have vector instructions."""

from functools import lru_cache

from ...kernels.approximations import erf32, polynomial, tanh32
from ...kernels.arrays import F32, I32, DType
from ...kernels.scalar import Formula, Scalar, clamp
from .saturation import ROUNDER, without_round_trips

_LOG2_E, _LN2_HIGH, _LN2_LOW = 1.4426950408889634, 0.693359375, -2.1219444005471377e-4
_EXP_NEAR_ZERO = (1, 1, 0.5, 0.16666577, 0.041666465, 0.0083631861, 0.0013933658)


def _bits(x: Scalar, dtype: DType) -> Scalar:
    return Scalar("bitcast", dtype, (x,))


def _split_exp(x: Scalar) -> tuple[Scalar, Scalar]:
    """`exp(x)` as a fraction and the biased exponent of a power of two, in its low bits."""
    rounded = x * _LOG2_E + (ROUNDER + 127)
    power = rounded - (ROUNDER + 127)
    rest = power * -_LN2_LOW + (power * -_LN2_HIGH + x)
    return polynomial(rest, _EXP_NEAR_ZERO), _bits(rounded, I32)


def _exp(x: Scalar) -> Scalar:
    fraction, exponent = _split_exp(clamp(x, -110, 90))
    # Two half powers reach both the subnormals and the largest floats; one would not.
    twice_biased = exponent + 127
    half = twice_biased >> 1
    return fraction * _bits(half << 23, F32) * _bits((twice_biased - half) << 23, F32)


def _one_plus_exp(x: Scalar) -> Scalar:
    """The denominator of a sigmoid. Its exp may flush to 0, and overflow from 88.4 on."""
    fraction, exponent = _split_exp(clamp(x, -88, 88.7))
    return fraction * _bits(exponent << 23, F32) + 1


def _is_constant(x: Scalar, value: float) -> bool:
    return x.primitive == "constant" and x.literal == F32.type(value).tobytes()


def _expand(node: Scalar, exponents: dict[Scalar, Scalar]) -> Scalar:
    match node.primitive, node.args:
        case "exp", (x,):
            exponents[result := _exp(x)] = x
            return result
        case "add", (one, power) if _is_constant(one, 1) and power in exponents:
            return _one_plus_exp(exponents[power])
        case "erf", (x,):
            return erf32(x)
        case "tanh", (x,):
            return tanh32(x)
        case "pow", (x, two) if _is_constant(two, 2):
            return x * x
        case "pow", (x, three) if _is_constant(three, 3):
            return x * x * x
        case _:
            return node


@lru_cache(maxsize=1024)
def expanded(formula: Formula) -> Formula:
    formula = without_round_trips(formula)
    values: list[Scalar] = []
    exponents: dict[Scalar, Scalar] = {}
    for primitive, dtype, args, literal in formula.instructions:
        node = Scalar(primitive, dtype, tuple(values[i] for i in args), literal)
        values.append(_expand(node, exponents) if dtype == F32 else node)
    return Formula.of(*(values[i] for i in formula.results))
