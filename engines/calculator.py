"""Extents as a short program, which gives all their values once the symbols have theirs."""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import NewType, TypeAlias

from ..kernels.extents import Atom, Extent

Cell = NewType("Cell", int)
"""Where in the calculator's results a number is."""
Bindings: TypeAlias = tuple[tuple[str, Cell], ...]
_Update: TypeAlias = tuple[Callable[[int, int], int], Cell, Cell, Cell]

_KEPT_UPDATES = 16
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": lambda a, b: a // b if b else 0,
    "min": min,
    "max": max,
    "broadcast": lambda a, b: b if a == 1 else a if b == 1 else max(a, b),
}


class Calculator:
    _latest: list[int] | None = None
    """The last results. Of a decoder's extents, few change from one token to the next."""
    _updates: dict[tuple[Cell, ...], list[_Update]] | None = None
    """For symbols that have changed together, the instructions that depend on them."""

    def __init__(self) -> None:
        self.constants: list[int] = []
        """What each cell starts with."""
        self.symbols: dict[str, Cell] = {}
        self.instructions: list[tuple[str, Cell, Cell, Cell]] = []
        """The operation, and the cells of its result and its operands."""
        self._cells: dict[object, Cell] = {}

    def __getstate__(self) -> dict[str, object]:
        """A stored one only calculates."""
        return dict[str, object](vars(self), _cells={}, _latest=None, _updates=None)

    def results(self, symbols: Mapping[str, int]) -> list[int]:
        """Not to be changed, as the next ones start from them."""
        latest = self._latest
        numbers = (latest or self.constants).copy()
        changed: list[Cell] = []
        for name, cell in self.symbols.items():
            if numbers[cell] != symbols[name]:
                numbers[cell] = symbols[name]
                changed.append(cell)
        updates = (
            self._updates_after((*changed,)) if latest else self._dependent(range(len(numbers)))
        )
        for operation, cell, a, b in updates:
            numbers[cell] = operation(numbers[a], numbers[b])
        self._latest = numbers
        return numbers

    def _updates_after(self, changed: tuple[Cell, ...]) -> list[_Update]:
        known = self._updates or {}
        if changed not in known:
            kept = known if len(known) < _KEPT_UPDATES else {}
            self._updates = known = {**kept, changed: self._dependent(changed)}
        return known[changed]

    def _dependent(self, cells: Iterable[int]) -> list[_Update]:
        stale = set(cells)
        updates: list[_Update] = []
        for operation, cell, a, b in self.instructions:
            if a in stale or b in stale:
                stale.add(cell)
                updates.append((_OPERATIONS[operation], cell, a, b))
        return updates

    def cells(self, extents: Iterable[Extent]) -> list[Cell]:
        return [self.cell(extent) for extent in extents]

    def row(self, extents: Iterable[Extent]) -> Cell:
        """The first of new cells that hold `extents`, one after another."""
        sources, zero = self.cells(extents), self.cell(0)
        first = Cell(len(self.constants))
        self.instructions += [("add", self._new(), source, zero) for source in sources]
        return first

    def cell(self, extent: Extent, given: Bindings = ()) -> Cell:
        """Its symbols stand for the cells that are `given`, or else for the inputs' extents."""
        key = extent if isinstance(extent, int) else (extent, given)
        if key not in self._cells:
            if isinstance(extent, int):
                self._cells[key] = self._new(extent)
            else:
                terms = (self._term(factor, atoms, given) for factor, atoms in extent.terms)
                self._cells[key] = self._fold("add", terms)
        return self._cells[key]

    def _term(self, factor: int, atoms: tuple[Atom, ...], given: Bindings) -> Cell:
        scale = [] if factor == 1 and atoms else [self.cell(factor)]
        return self._fold("mul", [*(self._atom(atom, given) for atom in atoms), *scale])

    def _atom(self, atom: Atom, given: Bindings) -> Cell:
        if atom.kind != "symbol":
            return self._fold(atom.kind, [self.cell(operand, given) for operand in atom.operands])
        if given:
            return dict(given)[atom.name]
        if atom.name not in self.symbols:
            self.symbols[atom.name] = self._new()
        return self.symbols[atom.name]

    def _fold(self, operation: str, cells: Iterable[Cell]) -> Cell:
        def apply(a: Cell, b: Cell) -> Cell:
            if (key := (operation, a, b)) not in self._cells:
                self._cells[key] = self._new()
                self.instructions.append((operation, self._cells[key], a, b))
            return self._cells[key]

        return reduce(apply, cells)

    def _new(self, value: int = 0) -> Cell:
        self._latest = self._updates = None
        self.constants.append(value)
        return Cell(len(self.constants) - 1)
