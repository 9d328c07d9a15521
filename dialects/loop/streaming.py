"""What a tile may hold if it is to run in the streaming mode of Arm's SME2."""

from ...kernels.arrays import BOOL, F32
from ...kernels.scalar import Formula

MOST_STREAMED_TAPS = 64
MOST_STREAMED_PIXELS = 16
"""A depthwise block has a vector of ZA for each pixel, and the smallest ZA has this many."""

_PRIMITIVES = {
    *("add", "sub", "mul", "div", "neg", "abs", "sqrt", "floor", "ceil", "round", "max", "min"),
    *("exp", "erf", "tanh", "lt", "le", "eq", "and", "or", "xor", "select"),
}


def is_streamable(formula: Formula) -> bool:
    """Streaming mode has no gathers, and cannot call the C library."""
    for primitive, dtype, args, literal in formula.instructions:
        is_argument = isinstance(literal, int)
        if dtype not in ((F32,) if is_argument else (F32, BOOL)):
            return False
        if args and primitive not in _PRIMITIVES:
            return False
    return all(formula.instructions[result].dtype == F32 for result in formula.results)
