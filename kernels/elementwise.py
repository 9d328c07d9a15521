"""Evaluate a scalar `Formula` over whole arrays, one NumPy call per primitive."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from .approximations import erf32
from .arrays import F32, Array, common_shape, is_float
from .scalar import Formula, argument


def _divide(a: Array, b: Array) -> Array:
    return a / b if is_float(a.dtype) else (a - np.fmod(a, b)) // b


_ERF32 = Formula.of(erf32(argument(0, F32)))


def _erf(x: Array) -> Array:
    if x.dtype == F32:
        return evaluate(_ERF32, [x])[0]
    return np.vectorize(math.erf, otypes=[x.dtype])(x)


_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "rem": np.fmod, "pow": np.power,
    "neg": np.negative, "abs": np.abs, "max": np.maximum, "min": np.minimum,
    "floor": np.floor, "ceil": np.ceil, "round": np.rint, "sqrt": np.sqrt,
    "exp": np.exp, "expm1": np.expm1, "log": np.log, "log1p": np.log1p,
    "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "lt": np.less, "le": np.less_equal, "eq": np.equal,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "shl": np.left_shift, "shr": np.right_shift,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Array]] = {"div": _divide, "erf": _erf, "select": np.where}


@lru_cache(maxsize=1024)
def _last_uses(formula: Formula) -> list[list[int]]:
    """For each instruction, the values that nothing needs after it."""
    last = {arg: at for at, step in enumerate(formula.instructions) for arg in step.args}
    dying: list[list[int]] = [[] for _ in formula.instructions]
    for value, at in last.items():
        if value not in formula.results:
            dying[at].append(value)
    return dying


def evaluate(
    formula: Formula,
    arguments: Sequence[Array],
    *,
    gather: Callable[[Array, Array], Array] | None = None,
    spare: Array | None = None,
) -> list[Array]:
    """The formula's results, which may alias the arguments or have fewer axes.

    `gather` implements `load`, which needs the buffer behind an argument.
    `spare` is an argument that may be overwritten. Like every temporary, it then takes the result
    of its last use, which keeps a chain in one piece of cache.
    """
    values: dict[int, Array] = {}
    temporaries: set[int] = set()
    with np.errstate(all="ignore"):
        for at, dying in enumerate(_last_uses(formula)):
            primitive, dtype, positions, literal = formula.instructions[at]
            args = [values[i] for i in positions]
            if isinstance(literal, bytes):
                value = np.frombuffer(literal, dtype)[args[0] if args else 0]
            elif literal is not None:
                value = arguments[literal]
            elif primitive == "load" and gather is not None:
                value = gather(*args)
            elif primitive == "cast":
                value = args[0].astype(dtype)
            elif primitive in _FUNCTIONS:
                value = _FUNCTIONS[primitive](*args)
            else:
                free = [values[i] for i in dying if i in temporaries and values[i].dtype == dtype]
                fits = free and _has_room(free[0], args)
                value = _UFUNCS[primitive](*args, out=free[0] if fits else None)
            values[at] = np.asarray(value)
            if positions or value is spare:
                temporaries.add(at)
            for i in dying:
                del values[i]
    return [values[i] for i in formula.results]


def _has_room(out: Array, operands: Sequence[Array]) -> bool:
    """Whether `out`, which is one of `operands`, has the shape that they broadcast to."""
    shapes = {x.shape for x in operands} - {()}
    return shapes <= {out.shape} or common_shape(*shapes) == out.shape
