"""Putting numbers or other extents in the place of symbols."""

from collections.abc import Callable, Mapping
from math import prod

from .symbolic import Atom, Extent, Symbolic, broadcast, maximum, minimum, quotient

FUNCTIONS: dict[str, Callable[[Extent, Extent], Extent]] = {
    "div": quotient,
    "min": minimum,
    "max": maximum,
    "broadcast": broadcast,
}


def symbols_of(extent: Extent) -> frozenset[str]:
    return extent.symbols if isinstance(extent, Symbolic) else frozenset()


def substitute(extent: Extent, values: Mapping[str, Extent]) -> Extent:
    """`extent` with each symbol in `values` replaced, all at once."""
    if not any(name in values for name in symbols_of(extent)):
        return extent
    return rebuilt(extent, lambda atom: values.get(atom.name) if atom.kind == "symbol" else None)


def evaluate(extent: Extent, values: Mapping[str, int]) -> int:
    """`extent` as a number. A symbol that `values` lacks is a `KeyError`."""
    number = rebuilt(extent, lambda atom: int(values[atom.name]) if atom.kind == "symbol" else None)
    assert not isinstance(number, Symbolic)
    return number


def rebuilt(extent: Extent, replacement: Callable[[Atom], Extent | None]) -> Extent:
    """`extent` with each atom that has a `replacement` replaced, from the outside in."""
    done: dict[Atom, Extent] = {}

    def of_atom(atom: Atom) -> Extent:
        if atom not in done:
            replaced = replacement(atom)
            done[atom] = from_operands(atom) if replaced is None else replaced
        return done[atom]

    def from_operands(atom: Atom) -> Extent:
        if atom.kind == "symbol":
            return atom.extent
        return FUNCTIONS[atom.kind](*map(of_extent, atom.operands))

    def of_extent(part: Extent) -> Extent:
        if not isinstance(part, Symbolic):
            return part
        return sum(prod(map(of_atom, atoms), start=number) for number, atoms in part.terms)

    return of_extent(extent)
