"""Making a graph's extents agree in form, so that one program serves all of its usual shapes.

What is assumed here must be checked when the program runs. A feed that fails the check may still
be a good one, such as a batch of 1 that broadcasts, and then takes a program of its own.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.function import update_signature
from ..dialects.nn.premises import guarded
from ..dialects.tensor_op import TensorOp
from ..dialects.tensor_types import Dim, Tensor, shape
from ..kernels.extents import (
    Atom,
    Extent,
    Symbolic,
    at_most,
    evaluate,
    rebuilt,
    substitute,
    symbol,
    symbols_of,
)
from .refine import map_dims, retype_results

_MAX_ROUNDS = 4
"""A round infers every type. Another follows while the last one has learnt something."""
_MAX_CHOICES = 3
_MAX_FLOOR = 1024


class Condition(NamedTuple):
    """`a == b`, which `op` needs or which was assumed for its sake."""

    a: Extent
    b: Extent
    op: Operation


def assume_usual_extents(function: FuncOp, earlier: Iterable[Condition] = ()) -> list[Condition]:
    """Retype `function` as if no open extent broadcasts or is empty where that makes a difference.

    Extents that must be equal are made so by solving for an input's symbol, which shows in the
    types of the arguments, such as `past + new`. Every symbol that remains is a whole dim of some
    argument. The types hold for any feed that fits the arguments and meets the conditions, which
    include the `earlier` ones. Raises `ShapeError` if the assumptions contradict each other.
    """
    solver = Solver()
    solver.admit(dim for argument in function.args for dim in shape(argument) or ())
    for condition in earlier:
        solver.equate(condition)
    for _ in range(_MAX_ROUNDS):
        known = len(solver.meanings)
        for op in function.body.walk(region_first=True):
            _retype(op, solver)
        map_dims(function, solver.resolved)
        if len(solver.meanings) == known:
            break
    update_signature(function)
    return solver.conditions()


def _retype(op: Operation, solver: "Solver") -> None:
    if not _always_runs(op):
        retype_results(op, lambda stated, inferred: inferred.refined(stated))
        return
    with guarded() as premises:
        retype_results(op, partial(_merged, solver, op))
    for a, b in premises:
        solver.equate(Condition(a, b, op))


def _merged(solver: "Solver", op: Operation, stated: Tensor, inferred: Tensor) -> Tensor:
    dims = inferred.shape and tuple(solver.settled(dim, op) for dim in inferred.shape)
    return Tensor(inferred.dtype, dims).refined(stated)


def _always_runs(op: Operation) -> bool:
    parent = op.parent_op()
    if isinstance(parent, nn.If):
        return parent.certain_branch is op.parent_region() and _always_runs(parent)
    return isinstance(parent, FuncOp)


class Solver:
    def __init__(self) -> None:
        self.meanings: dict[Atom, Extent] = {}
        """What each solved symbol stands for, and the side that each decided min or max takes."""
        self._positions: dict[Atom, int] = {}
        self._floors: dict[str, int] = {}
        """The least value of a symbol that is worth compiling for, where that is more than 1."""
        self._choices: list[Condition] = []
        self._unsolved: list[Condition] = []
        self._seen: set[tuple[Extent, Extent]] = set()
        self._resolved: dict[Extent, Extent] = {}

    def admit(self, input_dims: Iterable[Dim]) -> None:
        """The symbols among these may be solved for."""
        for atom in (dim.atom for dim in input_dims if isinstance(dim, Symbolic)):
            if atom and atom.kind == "symbol":
                self._positions.setdefault(atom, len(self._positions))

    def infer(self, op: TensorOp) -> list[Tensor]:
        """The result types of `op`, once what it relies on is assumed."""
        with guarded() as premises:
            types = op.inferred_types()
        for a, b in premises:
            self.equate(Condition(a, b, op))
        return [
            Tensor(element, dims and tuple(self.settled(dim, op) for dim in dims))
            for element, dims in types
        ]

    def equations(self) -> list[tuple[Extent, Extent]]:
        """All that is assumed: what each solved symbol is, and then the conditions."""
        solved = [(atom.extent, self.resolved(atom.extent)) for atom in self._positions]
        return [*solved, *((a, b) for a, b, _ in self.conditions())]

    def resolved(self, extent: Extent) -> Extent:
        """`extent`, given all that is assumed so far."""
        if extent not in self._resolved:
            once = rebuilt(extent, self.meanings.get)
            self._resolved[extent] = once if once == extent else self.resolved(once)
        return self._resolved[extent]

    def settled(self, dim: Dim, op: Operation) -> Dim:
        """`dim`, without any min or max that only an empty or tiny input takes the other way."""
        if not isinstance(dim, Symbolic):
            return dim
        extent = self.resolved(dim)
        for atom in _extremes(extent):
            a, b = map(self._for_usual_inputs, atom.operands)
            if (is_ordered := at_most(a, b)) or at_most(b, a):
                takes_first = is_ordered == (atom.kind == "min")
                self._choose(atom, atom.operands[0 if takes_first else 1], op)
                return self.settled(extent, op)
        return extent

    def equate(self, condition: Condition) -> None:
        a = self.resolved(condition.a)
        b = self.resolved(condition.b)
        if a == b or (a, b) in self._seen:
            return
        self._raise_floor(a - b)
        if solution := self._solution(a, b):
            self._define(*solution)
        elif choices := _choices_that_cancel(a - b, _MAX_CHOICES):
            for atom, side in choices:
                self._choose(atom, side, condition.op)
        else:
            self._seen.add((a, b))
            self._unsolved.append(Condition(a, b, condition.op))

    def conditions(self) -> list[Condition]:
        """In terms of the symbols that remain, and each only once."""
        solved = {atom.name: self.resolved(symbol(atom.name)) for atom in self._positions}
        found = [(substitute(a, solved), substitute(b, solved), op) for a, b, op in self._choices]
        found += [(self.resolved(a), self.resolved(b), op) for a, b, op in self._unsolved]
        distinct: dict[frozenset[Extent], Condition] = {}
        for a, b, op in found:
            if a != b:
                distinct.setdefault(frozenset((a - b, b - a)), Condition(a, b, op))
        return list(distinct.values())

    def _define(self, atom: Atom, meaning: Extent) -> None:
        self.meanings[atom] = meaning
        self._resolved.clear()

    def _choose(self, atom: Atom, side: Extent, op: Operation) -> None:
        self._choices.append(Condition(atom.extent, side, op))
        self._define(atom, side)

    def _solution(self, a: Extent, b: Extent) -> tuple[Atom, Extent] | None:
        """A symbol and its value if `a == b`. The earliest inputs keep their symbols."""
        difference = a - b
        solutions: list[tuple[Atom, Extent]] = []
        for number, (atom, *others) in _open_terms(difference):
            if abs(number) == 1 and not others and atom in self._positions:
                value = atom.extent - number * difference
                is_natural = at_most(0, value) or value in (a, b)
                if is_natural and atom.name not in symbols_of(value):
                    solutions.append((atom, value))
        return max(solutions, key=lambda solution: self._positions[solution[0]], default=None)

    def _raise_floor(self, difference: Extent) -> None:
        if len(symbols_of(difference)) == 1:
            (name,) = symbols_of(difference)
            values = range(self._floors.get(name, 1), _MAX_FLOOR)
            fitting = (value for value in values if evaluate(difference, {name: value}) == 0)
            self._floors[name] = next(fitting, values.start)

    def _for_usual_inputs(self, extent: Extent) -> Extent:
        raised = {name: symbol(name) + self._floors.get(name, 1) for name in symbols_of(extent)}
        return substitute(extent, raised)


def _open_terms(extent: Extent) -> list[tuple[int, tuple[Atom, ...]]]:
    return [term for term in extent.terms if term[1]] if isinstance(extent, Symbolic) else []


def _extremes(extent: Extent) -> Iterator[Atom]:
    """Each min and max in `extent`, the inner ones first."""
    for _, atoms in _open_terms(extent):
        for atom in atoms:
            for operand in atom.operands:
                yield from _extremes(operand)
            if atom.kind in ("min", "max"):
                yield atom


def _choices_that_cancel(difference: Extent, most: int) -> list[tuple[Atom, Extent]] | None:
    """A side for each of the outermost few mins and maxes, such that `difference` is 0."""
    if difference == 0:
        return []
    atom = max(_extremes(difference), key=lambda atom: atom.depth, default=None)
    if atom is None or most == 0:
        return None
    for side in atom.operands:
        rest = _choices_that_cancel(rebuilt(difference, {atom: side}.get), most - 1)
        if rest is not None:
            return [(atom, side), *rest]
    return None
