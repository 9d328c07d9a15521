"""Reading an extent back from its spelling, which is a Python expression."""

import ast
import warnings
from collections.abc import Callable
from functools import lru_cache, reduce

from .substitution import FUNCTIONS
from .symbolic import Extent, quotient, symbol, terms_of

_MAX_LENGTH = 1 << 14
_MAX_TERMS = 1 << 10
"""Products of sums grow exponentially as they are multiplied out."""
_MAX_MEMBERS = 64

_OPERATORS: dict[type[ast.operator], Callable[[Extent, Extent], Extent]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.FloorDiv: quotient,
    ast.Mod: lambda a, b: a - quotient(a, b) * b,
}


@lru_cache(maxsize=4096)
def parse_extent(text: str) -> Extent:
    """The inverse of `str`. A name that is not an identifier is in quotes."""
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"an extent of {len(text)} characters is too long")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.strip(), mode="eval").body
        return _extent(tree)
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise ValueError(f"{text!r} is not an extent") from error


def _extent(tree: ast.expr) -> Extent:
    match tree:
        case ast.Name(name) | ast.Constant(str(name)):
            return symbol(name)
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_extent(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            a = _extent(left)
            b = _extent(right)
            if len(terms_of(a)) * len(terms_of(b)) > _MAX_TERMS:
                raise ValueError("an extent has too many terms")
            return _OPERATORS[type(sign)](a, b)
        case ast.Call(ast.Name("min" | "max" | "broadcast" as name), members, []) if (
            2 <= len(members) <= _MAX_MEMBERS
        ):
            return reduce(FUNCTIONS[name], map(_extent, members))
        case _:
            raise ValueError(f"{ast.unparse(tree)!r} is not an extent")
