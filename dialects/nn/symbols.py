"""Names for the extents that follow from symbolic ones, such as `=past + seq` or `=4 * batch`.

Such a name is `=` and a formula in one canonical spelling, so equal names mean equal extents, and
the rest of npuc treats it as any other symbol. A model's own names are never read as formulas:
exporters call an axis `past + 1` whatever its length.
"""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from keyword import iskeyword
from math import prod
from typing import TypeAlias

from ..tensor_types import Dim

_MARK = "="
_MAX_LENGTH = 256
"""An extent with a longer formula stays unknown."""

_Factors: TypeAlias = tuple[str, ...]
_Polynomial: TypeAlias = dict[_Factors, int]
"""The coefficient of each product of atoms: symbols, quotients and calls, as source text."""


def is_derived(dim: Dim) -> bool:
    return isinstance(dim, str) and dim.startswith(_MARK)


def plus(a: Dim, b: Dim) -> Dim:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return None if a is None or b is None else _named(_sum(_polynomial(a), _polynomial(b)))


def times(a: Dim, b: Dim) -> Dim:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    return None if a is None or b is None else _named(_product(_polynomial(a), _polynomial(b)))


def minus(a: Dim, b: Dim) -> Dim:
    return plus(a, times(b, -1))


def floor_divided(a: Dim, b: Dim) -> Dim:
    """`a // b`, where `b` is positive."""
    if a is None or b is None or b == 0:
        return None
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    if (exact := _exact_quotient(_polynomial(a), _polynomial(b))) is not None:
        return _named(exact)
    return _formula(f"({_source(a)}) // ({_source(b)})")


def capped(extent: str, limit: int) -> Dim:
    """`min(extent, limit)`"""
    return _formula(f"min({_source(extent)}, {limit})")


def broadcast_symbols(symbols: Iterable[str]) -> Dim:
    """The extent that these broadcast to. Any of them might be 1, so none names it alone."""
    members = {member for symbol in symbols for member in _broadcast_members(_tree(symbol))}
    # An extent broadcasts against its cap only while it is within the cap.
    members -= {member for member in members if _uncapped(_parsed(member)) in members}
    listed = ", ".join(sorted(members))
    return _formula(listed if len(members) == 1 else f"broadcast({listed})")


def may_be_negative(dim: Dim) -> bool:
    """Whether the formula subtracts. Its atoms come from extents, and are never negative."""
    return dim is None or any(coefficient < 0 for coefficient in _polynomial(dim).values())


def free_symbols(dims: Iterable[Dim]) -> list[Dim]:
    """What must be given for `extent_at` to work out all of `dims`.

    A quotient of symbols that are not among `dims` counts as free: a small guess would make it 0.
    """
    plain = dict.fromkeys(dim for dim in dims if not isinstance(dim, int))
    given = {_source(dim) for dim in plain if dim is not None and not is_derived(dim)}
    free: list[Dim] = []
    for dim in plain:
        free += [dim] if dim is None else map(_symbol, _free_parts(_tree(dim), given))
    return list(dict.fromkeys(free))


def extent_at(dim: Dim, given: Mapping[Dim, int]) -> int:
    """`dim` as a number, given the extents of its `free_symbols`."""
    if isinstance(dim, int):
        return dim
    return given[dim] if dim is None else _evaluated(_tree(dim), given)


@lru_cache(maxsize=4096)
def _parsed(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _source(dim: int | str) -> str:
    if isinstance(dim, int):
        return str(dim)
    if is_derived(dim) and _is_formula(dim.removeprefix(_MARK)):
        return f"({dim.removeprefix(_MARK)})"
    return dim if dim.isascii() and dim.isidentifier() and not iskeyword(dim) else repr(dim)


def _is_formula(source: str) -> bool:
    """A model is free to begin a name of its own with the mark."""
    try:
        return len(source) <= _MAX_LENGTH and bool(_parsed(source))
    except (SyntaxError, ValueError):
        return False


def _tree(dim: int | str) -> ast.expr:
    return _parsed(_source(dim))


def _symbol(tree: ast.expr) -> str:
    match tree:
        case ast.Name(name) | ast.Constant(str(name)):
            return name
        case _:
            return _MARK + ast.unparse(tree)


@lru_cache(maxsize=4096)
def _polynomial(dim: int | str) -> _Polynomial:
    return _expanded(_tree(dim))


def _expanded(tree: ast.expr) -> _Polynomial:
    match tree:
        case ast.Constant(int(number)):
            return {(): number}
        case ast.UnaryOp(ast.USub(), operand):
            return _product({(): -1}, _expanded(operand))
        case ast.BinOp(left, ast.Add(), right):
            return _sum(_expanded(left), _expanded(right))
        case ast.BinOp(left, ast.Sub(), right):
            return _sum(_expanded(left), _product({(): -1}, _expanded(right)))
        case ast.BinOp(left, ast.Mult(), right):
            return _product(_expanded(left), _expanded(right))
        case _:
            return {(f"({ast.unparse(tree)})",): 1}


def _named(polynomial: _Polynomial) -> Dim:
    terms = {factors: number for factors, number in polynomial.items() if number}
    if set(terms) <= {()}:
        return terms.get((), 0)
    source = "".join(
        ("-" if number < 0 else "+")
        + "*".join(factors if abs(number) == 1 and factors else (str(abs(number)), *factors))
        for factors, number in sorted(terms.items(), key=lambda term: (not term[0], term[0]))
    )
    return _formula(source.removeprefix("+"))


def _formula(source: str) -> Dim:
    name = _symbol(_parsed(source))
    return name if len(name) <= _MAX_LENGTH else None


def _sum(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    return {factors: a.get(factors, 0) + b.get(factors, 0) for factors in (*a, *b)}


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    terms = Counter[_Factors]()
    for left, first in a.items():
        for right, second in b.items():
            terms[tuple(sorted(left + right))] += first * second
    return dict(terms)


def _exact_quotient(top: _Polynomial, bottom: _Polynomial) -> _Polynomial | None:
    """`top / bottom`, if `bottom` is one term that divides every term of `top`."""
    if len(bottom) != 1:
        return None
    ((divisors, divisor),) = bottom.items()
    quotient: _Polynomial = {}
    for factors, number in top.items():
        if number % divisor or Counter(divisors) - Counter(factors):
            return None
        quotient[tuple((Counter(factors) - Counter(divisors)).elements())] = number // divisor
    return quotient


def _broadcast_members(tree: ast.expr) -> list[str]:
    match tree:
        case ast.Call(ast.Name("broadcast"), members):
            return [ast.unparse(member) for member in members]
        case _:
            return [ast.unparse(tree)]


def _uncapped(tree: ast.expr) -> str | None:
    match tree:
        case ast.Call(ast.Name("min"), [extent, ast.Constant(int(limit))]) if limit > 1:
            return ast.unparse(extent)
        case _:
            return None


def _operands(tree: ast.expr) -> list[ast.expr]:
    match tree:
        case ast.UnaryOp(ast.USub(), operand):
            return [operand]
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv(), right):
            return [left, right]
        case ast.Call(ast.Name("min" | "broadcast"), operands):
            return operands
        case _:
            return []


def _free_parts(tree: ast.expr, given: set[str]) -> Iterator[ast.expr]:
    if isinstance(tree, ast.Constant) and isinstance(tree.value, int):
        return
    parts = [part for operand in _operands(tree) for part in _free_parts(operand, given)]
    divides = isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.FloorDiv)
    if not _operands(tree) or (divides and not given.issuperset(map(ast.unparse, parts))):
        yield tree
    else:
        yield from parts


def _evaluated(tree: ast.expr, given: Mapping[Dim, int]) -> int:
    if isinstance(tree, ast.Constant) and isinstance(tree.value, int):
        return tree.value
    if (symbol := _symbol(tree)) in given:
        return given[symbol]
    numbers = [_evaluated(operand, given) for operand in _operands(tree)]
    match tree:
        case ast.UnaryOp():
            return -numbers[0]
        case ast.BinOp(op=ast.Add()):
            return sum(numbers)
        case ast.BinOp(op=ast.Sub()):
            return numbers[0] - numbers[1]
        case ast.BinOp(op=ast.Mult()):
            return prod(numbers)
        case ast.BinOp():
            return numbers[0] // max(numbers[1], 1)
        case ast.Call(ast.Name("min")):
            return min(numbers)
        case _:
            return max(numbers)
