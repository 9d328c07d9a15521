"""Extents: numbers, or expressions of the symbols that stand for a model's open dims."""

from .parsing import parse_extent
from .substitution import evaluate, rebuilt, substitute, symbols_of
from .symbolic import (
    Atom,
    Extent,
    Extents,
    Symbolic,
    at_most,
    bounds,
    broadcast,
    ceil_div,
    maximum,
    minimum,
    symbol,
)

__all__ = [
    "Atom",
    "Extent",
    "Extents",
    "Symbolic",
    "at_most",
    "bounds",
    "broadcast",
    "ceil_div",
    "evaluate",
    "maximum",
    "minimum",
    "parse_extent",
    "rebuilt",
    "substitute",
    "symbol",
    "symbols_of",
]
