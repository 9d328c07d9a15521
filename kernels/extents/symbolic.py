"""Integer polynomials in one canonical form, and what can be proved about their order.

A symbol is never negative. A quotient is simplified on the premise that its divisor is not zero,
so `a * b // b` is `a`; a division by zero that remains evaluates to 0.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache, reduce
from keyword import iskeyword
from math import gcd, inf, prod
from operator import index, le
from typing import Any, Literal, TypeAlias, overload
from zlib import crc32

import numpy as np

Kind: TypeAlias = Literal["symbol", "div", "min", "max", "broadcast"]
Product: TypeAlias = "tuple[Atom, ...]"
Term: TypeAlias = "tuple[int, Product]"
_Operand: TypeAlias = "Extent | np.integer[Any]"

_SAMPLE_RANGES = 1, 61, 1021
_PROOF_DEPTH = 6
"""How many atoms a proof may look into, each of which can double its work."""

_remembered = lru_cache(maxsize=1 << 15)
_atoms: dict[tuple[Kind, str, Extents], Atom] = {}
_polynomials: dict[frozenset[Term], Symbolic] = {}


class Atom:
    """A factor: a symbol with a `name`, or a function of two `operands`.

    `broadcast` is the larger of the operands that are not 1, or else 1.
    """

    __slots__ = ("depth", "high", "key", "kind", "low", "name", "operands", "size", "symbols")

    def __init__(self, kind: Kind, name: str, operands: Extents) -> None:
        inner = [atom for operand in operands for atom in _atoms_in(operand)]
        self.kind: Kind = kind
        self.name = name
        self.operands = operands
        self.depth: int = max((atom.depth + 1 for atom in inner), default=0)
        self.size: int = 1 + sum(x.size for x in operands if isinstance(x, Symbolic))
        self.key: tuple[Any, ...] = (self.depth, kind, name, *map(_sort_key, operands))
        self.symbols: frozenset[str] = _symbols_in(inner) if operands else frozenset([name])
        self.low, self.high = _function_bounds(kind, *operands) if operands else (0, inf)

    @property
    def extent(self) -> Symbolic:
        """The extent that is this atom alone."""
        return _interned(frozenset([(1, (self,))]))

    def __reduce__(self) -> tuple[Any, ...]:
        return _atom, (self.kind, self.name, self.operands)

    def __repr__(self) -> str:
        if self.kind == "symbol":
            is_plain = self.name.isascii() and self.name.isidentifier() and not iskeyword(self.name)
            return self.name if is_plain else repr(self.name)
        if self.kind == "div":
            return " // ".join(map(_spelled_operand, self.operands))
        return "{}({}, {})".format(self.kind, *self.operands)


class Symbolic:
    """An extent that is not a constant: the sum of `terms`, each a coefficient times atoms.

    Equal forms are one object, so comparing and hashing cost nothing. Start from `symbol`.
    """

    __slots__ = ("_text", "size", "symbols", "terms")

    def __init__(self, terms: Iterable[Term]) -> None:
        self.terms: tuple[Term, ...] = tuple(sorted(terms, key=_term_order))
        self.symbols = _symbols_in(_atoms_in(self))
        self.size = sum(atom.size for atom in _atoms_in(self))
        """How many atoms its spelling has."""
        self._text = ""

    @property
    def atom(self) -> Atom | None:
        """The atom that is the whole of this extent, if there is one."""
        match self.terms:
            case ((1, (atom,)),):
                return atom
            case _:
                return None

    def __add__(self, other: _Operand) -> Extent:
        return _sum(self, _plain(other))

    def __mul__(self, other: _Operand) -> Extent:
        return _product(self, _plain(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Extent:
        return _product(self, -1)

    def __sub__(self, other: _Operand) -> Extent:
        return _sum(self, -_plain(other))

    def __rsub__(self, other: _Operand) -> Extent:
        return _sum(-self, _plain(other))

    def __floordiv__(self, other: _Operand) -> Extent:
        return quotient(self, _plain(other))

    def __rfloordiv__(self, other: _Operand) -> Extent:
        return quotient(_plain(other), self)

    def __mod__(self, other: _Operand) -> Extent:
        return self - self // other * _plain(other)

    def __rmod__(self, other: _Operand) -> Extent:
        return _plain(other) - _plain(other) // self * self

    def __divmod__(self, other: _Operand) -> tuple[Extent, Extent]:
        return self // other, self % other

    def __rdivmod__(self, other: _Operand) -> tuple[Extent, Extent]:
        return _plain(other) // self, _plain(other) % self

    def __reduce__(self) -> tuple[Any, ...]:
        return _polynomial, (self.terms,)

    def __repr__(self) -> str:
        self._text = self._text or self._spelled()
        return self._text

    def _spelled(self) -> str:
        first, *others = self.terms
        text = _spelled_term(*first)
        for number, atoms in others:
            text += f" {'-' if number < 0 else '+'} {_spelled_term(abs(number), atoms)}"
        return text


Extent: TypeAlias = int | Symbolic
Extents: TypeAlias = tuple[Extent, ...]


def symbol(name: str) -> Symbolic:
    return _atom("symbol", name, ()).extent


@overload
def ceil_div(a: int, b: int) -> int: ...
@overload
def ceil_div(a: Extent, b: Extent) -> Extent: ...
def ceil_div(a: Extent, b: Extent) -> Extent:
    if isinstance(b, Symbolic) and at_most(0, b):
        return (a + b - 1) // b
    return -(-a // b)


@overload
def minimum(a: int, b: int) -> int: ...
@overload
def minimum(a: Extent, b: Extent) -> Extent: ...
def minimum(a: Extent, b: Extent) -> Extent:
    if isinstance(a, Symbolic) or isinstance(b, Symbolic):
        return _extreme("min", _plain(a), _plain(b))
    return min(a, b)


@overload
def maximum(a: int, b: int) -> int: ...
@overload
def maximum(a: Extent, b: Extent) -> Extent: ...
def maximum(a: Extent, b: Extent) -> Extent:
    if isinstance(a, Symbolic) or isinstance(b, Symbolic):
        return _extreme("max", _plain(a), _plain(b))
    return max(a, b)


def broadcast(a: Extent, b: Extent) -> Extent:
    """What `a` and `b` broadcast to, given that they do. Either might be 1."""
    members = {*_members("broadcast", a), *_members("broadcast", b)} - {1}
    if numbers := [member for member in members if not isinstance(member, Symbolic)]:
        return max(numbers)
    # An extent broadcasts against its cap only while it is within the cap.
    members -= {member for member in members if _uncapped(member) in members}
    return _chain("broadcast", members) if members else 1


def at_most(a: Extent, b: Extent) -> bool:
    """Whether `a <= b` is proved for all values of the symbols."""
    # A counterexample is far quicker to find than a proof is to give up on.
    return all(map(le, _samples(a), _samples(b))) and _lower_bound(b - a) >= 0


def bounds(extent: Extent) -> tuple[float, float]:
    """Numbers that `extent` never leaves: integers, or infinities."""
    return _lower_bound(extent), -_lower_bound(-extent)


# The canonical form


def _atom(kind: Kind, name: str, operands: Extents) -> Atom:
    key = (kind, name, operands)
    return _atoms.get(key) or _atoms.setdefault(key, Atom(*key))


def _interned(terms: frozenset[Term]) -> Symbolic:
    return _polynomials.get(terms) or _polynomials.setdefault(terms, Symbolic(terms))


def _polynomial(terms: Iterable[Term]) -> Extent:
    totals: dict[Product, int] = {}
    for number, atoms in terms:
        totals[atoms] = totals.get(atoms, 0) + number
    kept = frozenset((number, atoms) for atoms, number in totals.items() if number)
    return _interned(kept) if any(atoms for _, atoms in kept) else totals.get((), 0)


def _plain(operand: _Operand) -> Extent:
    return operand if isinstance(operand, Symbolic) else index(operand)


def terms_of(extent: Extent) -> tuple[Term, ...]:
    return extent.terms if isinstance(extent, Symbolic) else ((extent, ()),)


def _atoms_in(extent: Extent) -> list[Atom]:
    return [atom for _, atoms in terms_of(extent) for atom in atoms]


def _symbols_in(atoms: Iterable[Atom]) -> frozenset[str]:
    return frozenset(name for atom in atoms for name in atom.symbols)


def _term_order(term: Term) -> tuple[Any, ...]:
    """Graded lexicographic, which long division needs."""
    number, atoms = term
    return -len(atoms), tuple(atom.key for atom in atoms), number


def _sort_key(extent: Extent) -> tuple[Any, ...]:
    return tuple(map(_term_order, terms_of(extent)))


@_remembered
def _sum(a: Extent, b: Extent) -> Extent:
    return _polynomial(terms_of(a) + terms_of(b))


@_remembered
def _product(a: Extent, b: Extent) -> Extent:
    return _polynomial(
        (m * n, tuple(sorted(left + right, key=lambda atom: atom.key)))
        for m, left in terms_of(a)
        for n, right in terms_of(b)
    )


# Division


@_remembered
def quotient(a: Extent, b: Extent) -> Extent:
    """`a // b`, or 0 if `b` is."""
    if a == 0 or b == 0:
        return 0
    if not isinstance(b, Symbolic):
        return _quotient_by_number(a, b) if b > 0 else _quotient_by_number(-a, -b)
    content = gcd(*(number for number, _ in b.terms))
    if (exact := _exact_quotient(a, b // content)) is not None:
        return exact // content
    if (common := _common_factor(terms_of(a) + b.terms)) != 1:
        return quotient(a // common, b // common)
    if at_most(0, a) and at_most(a + 1, b):
        return 0
    if isinstance(a, Symbolic) and a.atom and a.atom.kind == "div" and at_most(0, b):
        return quotient(a.atom.operands[0], a.atom.operands[1] * b)
    return _atom("div", "", (a, b)).extent


def _quotient_by_number(a: Extent, divisor: int) -> Extent:
    if not isinstance(a, Symbolic):
        return a // divisor
    whole = _polynomial(
        (ceil_div(number, divisor) if atoms and number < 0 else number // divisor, atoms)
        for number, atoms in a.terms
    )
    if whole != 0:
        return whole + (a - whole * divisor) // divisor
    if a.terms[0][0] < 0:
        return -((divisor - 1 - a) // divisor)
    if (common := gcd(divisor, *(number for number, atoms in a.terms if atoms))) > 1:
        return a // common // (divisor // common)
    for number, atoms in a.terms:
        match atoms:
            case (Atom(kind="div", operands=(top, int(bottom))) as inner,) if number == 1:
                return (top + (a - inner.extent) * bottom) // (bottom * divisor)
            case _:
                pass
    low, high = bounds(a)
    if high - low < divisor and low // divisor == high // divisor:
        return int(low) // divisor
    return _atom("div", "", (a, divisor)).extent


def _exact_quotient(a: Extent, b: Extent) -> Extent | None:
    """Long division, if it leaves no remainder."""
    divisor, factors = terms_of(b)[0]
    result: Extent = 0
    while a != 0:
        number, atoms = terms_of(a)[0]
        if number % divisor or Counter(factors) - Counter(atoms):
            return None
        step = _polynomial([(number // divisor, _without(atoms, factors))])
        result += step
        a -= step * b
    return result


def _without(atoms: Product, factors: Product) -> Product:
    return tuple((Counter(atoms) - Counter(factors)).elements())


def _common_factor(terms: tuple[Term, ...]) -> Extent:
    shared = reduce(lambda a, b: a & b, (Counter(atoms) for _, atoms in terms))
    return _polynomial([(gcd(*(number for number, _ in terms)), tuple(shared.elements()))])


# Min, max and broadcast


@_remembered
def _extreme(kind: Literal["min", "max"], a: Extent, b: Extent) -> Extent:
    def beats(x: Extent, y: Extent) -> bool:
        return at_most(x, y) if kind == "min" else at_most(y, x)

    if beats(a, b):
        return a
    if beats(b, a):
        return b
    members = sorted({*_members(kind, a), *_members(kind, b)}, key=_sort_key)
    for member in members.copy():
        if any(other != member and beats(other, member) for other in members):
            members.remove(member)
    return _chain(kind, members)


def _members(kind: Kind, extent: Extent) -> list[Extent]:
    if isinstance(extent, Symbolic) and extent.atom and extent.atom.kind == kind:
        return [member for operand in extent.atom.operands for member in _members(kind, operand)]
    return [extent]


def _chain(kind: Kind, members: Iterable[Extent]) -> Extent:
    chain, *others = sorted(members, key=_sort_key)
    for member in others:
        chain = _atom(kind, "", (chain, member)).extent
    return chain


def _uncapped(extent: Extent) -> Extent | None:
    match extent:
        case Symbolic(atom=Atom(kind="min", operands=(inner, int(cap)))) if cap > 1:
            return inner
        case _:
            return None


# Bounds


def _function_bounds(kind: Kind, a: Extent, b: Extent) -> tuple[float, float]:
    a_low, a_high = bounds(a)
    b_low, b_high = bounds(b)
    if kind == "min":
        return min(a_low, b_low), min(a_high, b_high)
    if kind == "max":
        return max(a_low, b_low), max(a_high, b_high)
    if kind == "broadcast":
        return min(a_low, b_low), max(a_high, b_high)
    if isinstance(b, int):
        return _floor_ratio(a_low, b), _floor_ratio(a_high, b)
    if b_low >= 0:
        return min(a_low, 0), max(a_high, 0)
    reach = max(-a_low, a_high)
    return -reach, reach


def _floor_ratio(bound: float, divisor: int) -> float:
    return bound if abs(bound) == inf else bound // divisor


def _interval_low(extent: Symbolic) -> float:
    """A lower bound that takes every atom to vary on its own."""
    total = 0
    for number, atoms in extent.terms:
        ends = [number]
        for atom in atoms:
            corners = [x * y if x and y else 0 for x in ends for y in (atom.low, atom.high)]
            ends = [min(corners), max(corners)]
        total += ends[0]
    return total


def _lower_bound(extent: Extent, depth: int = _PROOF_DEPTH) -> float:
    return _symbolic_lower_bound(extent, depth) if isinstance(extent, Symbolic) else extent


@_remembered
def _symbolic_lower_bound(extent: Symbolic, depth: int) -> float:
    """Writes `extent` as `factor * atom + rest` for its outermost atom, and looks into that."""
    low = _interval_low(extent)
    atom = max(_atoms_in(extent), key=lambda atom: atom.key)
    if depth == 0 or atom.kind == "symbol":
        return low
    factor = _polynomial(
        (n, _without(atoms, (atom,))) for n, atoms in extent.terms if atom in atoms
    )
    rest = extent - factor * atom.extent
    rises = _lower_bound(factor, 0) >= 0
    falls = _lower_bound(-factor, 0) >= 0

    def low_with(stand_in: Extent) -> float:
        return _lower_bound(factor * stand_in + rest, depth - 1)

    a, b = atom.operands
    if (atom.kind == "min" and falls) or (atom.kind == "max" and rises):
        return max(low, low_with(a), low_with(b))
    if atom.kind != "div":
        return max(low, min(low_with(a), low_with(b)))
    if isinstance(b, int) and (rises or falls):
        # a - b + 1 <= b * (a // b) <= a
        scaled = _lower_bound(factor * (a - b + 1 if rises else a) + rest * b, depth - 1)
        low = max(low, -_floor_ratio(-scaled, b))
    elif (multiple := _exact_quotient(factor, b)) is not None:
        if falls and at_most(0, a) and at_most(0, b) and at_most(multiple, 0):
            low = max(low, _lower_bound(multiple * a + rest, depth - 1))
        if rises and at_most(1, b):
            low = max(low, _lower_bound(multiple * (a - b + 1) + rest, depth - 1))
    elif falls and at_most(0, a) and at_most(0, b):
        low = max(low, low_with(a))
    return max(low, low_with(int(atom.low))) if rises and atom.low > -inf else low


@_remembered
def _samples(extent: Extent) -> tuple[int, ...]:
    """Its values at a few points: where all symbols are small, and where they are large."""
    totals = [0] * len(_SAMPLE_RANGES)
    for number, atoms in terms_of(extent):
        for point, values in enumerate(zip(*map(_atom_samples, atoms), strict=True)):
            totals[point] += number * prod(values)
        totals = totals if atoms else [total + number for total in totals]
    return tuple(totals)


@_remembered
def _atom_samples(atom: Atom) -> tuple[int, ...]:
    if atom.kind == "symbol":
        return tuple(1 + crc32(ascii(atom.name).encode()) % size for size in _SAMPLE_RANGES)
    pairs = zip(*map(_samples, atom.operands), strict=True)
    if atom.kind == "div":
        return tuple(a // b if b else 0 for a, b in pairs)
    return tuple(map(min if atom.kind == "min" else max, pairs))


# Spelling


def _spelled_term(number: int, atoms: Product) -> str:
    if not atoms:
        return str(number)
    if number == 1 and len(atoms) == 1:
        return str(atoms[0])
    factors = " * ".join(f"({atom})" if atom.kind == "div" else str(atom) for atom in atoms)
    return {1: "", -1: "-"}.get(number, f"{number} * ") + factors


def _spelled_operand(extent: Extent) -> str:
    is_tight = isinstance(extent, int) or (extent.atom and extent.atom.kind != "div")
    return str(extent) if is_tight else f"({extent})"
