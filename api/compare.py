"""Whether two models compute the same thing.

Both are evaluated op by op as they stand. A compiled program would not do: compiling applies the
very rules that a comparison is there to check.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_names, main_function, output_names, returned
from ..dialects.names import tensor_names
from ..dialects.nn import NN
from ..dialects.nn.dataflow import pick
from ..dialects.tensor_types import Value, shape
from ..errors import Error
from ..kernels.arrays import Array, Ints
from .describe import signature_of
from .differences import difference
from .graph import Graph
from .trial_feeds import compared_values, plausible_feeds
from .trial_run import Coarsening, TooCostly, TrialRun, result_name

_Tensors: TypeAlias = Mapping[str, Array]

_COARSE_RUNS = 6
_MAX_HELD_BYTES = 2 << 30


@dataclass(frozen=True)
class Comparison:
    verdict: Literal["same", "different", "not compared"]
    detail: str
    tensor: str | None = None
    """The first tensor that differs."""

    def __str__(self) -> str:
        return f"{self.verdict}: {self.detail}"


def compare(
    first: Graph, second: Graph, given: Mapping[str, Array] | None = None, *, seed: int = 0
) -> Comparison:
    """Compare the outputs on the `given` inputs, and on seeded values for the other inputs."""
    for what, names in (("inputs", input_names), ("outputs", output_names)):
        ours, theirs = (sorted(names(main_function(graph.module))) for graph in (first, second))
        if ours != theirs:
            return Comparison("different", f"the {what} are {ours} and {theirs}")
    try:
        return _compare_outputs(first, second, given or {}, seed)
    except (TooCostly, MemoryError) as error:
        return Comparison("not compared", str(error) or "memory ran out")


def _compare_outputs(
    first: Graph, second: Graph, given: Mapping[str, Array], seed: int
) -> Comparison:
    stricter = max(first, second, key=_static_dims)  # Only one may have fixed shapes.
    shared_names = _random_names(first) & _random_names(second)
    sides = [_Side(main_function(graph.module), shared_names) for graph in (first, second)]
    trials: list[Comparison] = []
    for choice in ({}, *compared_values(stricter, given)):
        candidates = plausible_feeds(stricter, {**given, **choice}, seed)
        trial = _compare_on(sides[0], sides[1], candidates)
        if trial.verdict == "different":
            return trial
        trials.append(trial)
    return next((trial for trial in trials if trial.verdict == "same"), trials[0])


@dataclass(frozen=True)
class _Side:
    """One of the two models."""

    function: FuncOp
    shared_names: set[str]

    def outputs(self, feeds: _Tensors, coarsen: Coarsening | None = None) -> _Tensors:
        values = pick(returned(self.function), self._run(feeds, coarsen))
        return dict(_flattened(zip(output_names(self.function), values, strict=True)))

    def coarse_outputs(self, feeds: _Tensors) -> list[_Tensors]:
        runs: list[_Tensors] = []
        for run in range(_COARSE_RUNS):
            with suppress(Error):  # Such a run excuses nothing.
                runs.append(self.outputs(feeds, Coarsening(run)))
        return runs

    def tensors(self, feeds: _Tensors) -> Iterator[tuple[str, Array]]:
        """Each computed tensor that has a name, in order."""
        names: dict[Value, str] = {}
        for op in self.function.body.block.ops:
            names.update(zip(op.results, tensor_names(op), strict=False))
        return _flattened((names[x], array) for x, array in self._run(feeds) if names.get(x))

    def _run(
        self, feeds: _Tensors, coarsen: Coarsening | None = None
    ) -> Iterator[tuple[Value, Array]]:
        inputs = signature_of(self.function).arrange(feeds)
        return TrialRun(self.shared_names, coarsen).tensors(self.function, inputs)


def _compare_on(first: _Side, second: _Side, candidates: Iterator[_Tensors]) -> Comparison:
    try:
        feeds, want = _first_run(first, candidates)
    except Error as error:
        return Comparison("not compared", f"the first model cannot be run: {error}")
    try:
        got = second.outputs(feeds)
    except Error as error:
        return Comparison("not compared", f"the second model cannot be run: {error}")
    names = ", ".join(map(repr, output_names(first.function)))
    same = Comparison("same", f"{names} within rounding error")
    if _output_difference(got, want) is None:
        return same
    if _output_difference(first.outputs(feeds), want):
        return Comparison("not compared", "the first model gives other results on every run")
    coarse = first.coarse_outputs(feeds)
    if (found := _output_difference(got, want, coarse)) is None:
        return same
    output, effect = found
    if _shape(got, output) != _shape(want, output) and any(
        _shape(run, output) != _shape(want, output) for run in coarse
    ):
        return Comparison("not compared", f"rounding decides the shape of {output!r}")
    name, how = _first_difference(second, first, feeds) or found
    effect = "" if name == output else f"; output {output!r} {effect}"
    return Comparison("different", f"the first tensor to differ, {name!r}, {how}{effect}", name)


def _first_run(side: _Side, candidates: Iterator[_Tensors]) -> tuple[_Tensors, _Tensors]:
    """The first of `candidates` on which `side` runs, and its outputs."""
    errors: list[str] = []
    for feeds in candidates:
        try:
            return feeds, side.outputs(feeds)
        except Error as error:
            errors.append(str(error))
    raise Error(errors[0])


def _static_dims(graph: Graph) -> int:
    """Knowing the rank counts as one more, so that a scalar counts too."""
    shapes = [shape(value) for value in main_function(graph.module).args]
    return sum(1 + sum(type(dim) is int for dim in dims) for dims in shapes if dims is not None)


def _random_names(graph: Graph) -> set[str]:
    ops = graph.module.walk()
    return {result_name(op) for op in ops if isinstance(op, NN) and not op.deterministic}


def _flattened(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Array]]:
    """A sequence or a map becomes its length and its items."""
    for name, value in values:
        if isinstance(value, list | dict):
            whole = cast("list[Any] | dict[Any, Any]", value)
            items = whole.items() if isinstance(whole, dict) else enumerate(whole)
            parts = [(f"{name}[{key}]", item) for key, item in items]
            yield f"len({name})", np.asarray(len(parts))
            yield from _flattened(parts)
        else:
            yield name, np.asarray(value)


def _shape(tensors: _Tensors, name: str) -> Ints | None:
    return tensors[name].shape if name in tensors else None


def _output_difference(
    got: _Tensors, want: _Tensors, coarse: Sequence[_Tensors] = ()
) -> tuple[str, str] | None:
    for name, array in want.items():
        if name not in got:
            return name, "is missing"
        if how := difference(got[name], array, [run[name] for run in coarse if name in run]):
            return name, how
    return next(((name, "is extra") for name in got if name not in want), None)


def _first_difference(second: _Side, first: _Side, feeds: _Tensors) -> tuple[str, str] | None:
    """Only as many tensors are held as fit a budget, so a large model may name a later one."""
    got: dict[str, Array] = {}
    held = 0
    for name, array in second.tensors(feeds):
        held += array.nbytes
        if held > _MAX_HELD_BYTES:
            break
        got[name] = array
    for name, array in first.tensors(feeds):
        if name in got and (how := difference(got[name], array)):
            return name, how
    return None
