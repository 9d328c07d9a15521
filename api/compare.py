"""Whether two models compute the same thing.

Both run as they stand: tensors op by op, and `loop` IR in an engine. The second is compiled only on
request, since compiling applies the very rules that a comparison is there to check.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block

from ..dialects.function import (
    input_defaults,
    input_names,
    main_function,
    make_function,
    output_names,
    returned,
)
from ..dialects.loop import is_lowered
from ..dialects.names import node_names, tensor_names
from ..dialects.nn import NN, Constant, Transpose
from ..dialects.nn.dataflow import pick
from ..dialects.npu import Kernel
from ..dialects.tensor_types import Value, shape, to_attribute
from ..engines.native.host import host_cpu, usable_cpus
from ..engines.native.instructions import instruction_set
from ..engines.stepwise import AsWritten
from ..errors import Error
from ..kernels.arrays import Array, Ints
from ..lowering.passes import Lower
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_passes
from ..rewrites.settings import context_of, set_machine, set_target
from ..targets.files import load_target
from ..targets.target import Target
from .describe import declared_type, signature_of
from .differences import difference
from .graph import Graph
from .program import compile
from .step_differences import first_wrong_step
from .trial_feeds import compared_values, plausible_feeds
from .trial_run import Coarsening, TooCostly, TrialRun, result_name

_Tensors: TypeAlias = Mapping[str, Array]
_Finding: TypeAlias = tuple[str | None, str]
"""The tensor where a difference starts, if it is one, and a description."""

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
    first: Graph,
    second: Graph,
    given: Mapping[str, Array] | None = None,
    *,
    seed: int = 0,
    engine: str | None = None,
) -> Comparison:
    """Compare the outputs on the `given` inputs, and on seeded values for the other inputs.

    With an `engine`, the second model runs in that, and is compiled first unless it is `loop` IR.
    """
    for what, names in (("inputs", input_names), ("outputs", output_names)):
        ours, theirs = (sorted(names(main_function(graph.module))) for graph in (first, second))
        if ours != theirs:
            return Comparison("different", f"the {what} are {ours} and {theirs}")
    try:
        return _compare_outputs(first, second, given or {}, seed, engine)
    except (TooCostly, MemoryError) as error:
        return Comparison("not compared", str(error) or "memory ran out")


def _compare_outputs(
    first: Graph, second: Graph, given: Mapping[str, Array], seed: int, engine: str | None
) -> Comparison:
    # Only one may have fixed shapes.
    stricter = max(_on_tensors(first), _on_tensors(second), key=_static_dims)
    shared_names = _random_names(first) & _random_names(second)
    sides = _side(first, shared_names, None), _side(second, shared_names, engine)
    in_engine = any(isinstance(side, _EngineSide) for side in sides)
    if in_engine and (_random_names(first) or _random_names(second)):
        return Comparison("not compared", "random ops draw other values in an engine")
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
    """One of the two models, evaluated op by op."""

    module: ModuleOp
    shared_names: set[str]

    @property
    def function(self) -> FuncOp:
        return main_function(self.module)

    def first_difference(self, first: "_Side", feeds: _Tensors) -> _Finding | None:
        if found := _first_difference(self, first, feeds):
            return found[0], f"the first tensor to differ, {found[0]!r}, {found[1]}"
        return None

    def outputs(self, feeds: _Tensors, coarsen: Coarsening | None = None) -> _Tensors:
        values = pick(returned(self.function), self._run(feeds, coarsen))
        return dict(flattened(zip(output_names(self.function), values, strict=True)))

    def coarse_outputs(self, feeds: _Tensors) -> list[_Tensors]:
        runs: list[_Tensors] = []
        for run in range(_COARSE_RUNS):
            with suppress(Error):  # Such a run excuses nothing.
                runs.append(self.outputs(feeds, Coarsening(run)))
        return runs

    def tensors(self, feeds: _Tensors, names: Mapping[Value, str]) -> Iterator[tuple[str, Array]]:
        """Each computed tensor that has one of the `names`, in order."""
        return flattened((names[x], array) for x, array in self._run(feeds) if names.get(x))

    def _run(
        self, feeds: _Tensors, coarsen: Coarsening | None = None
    ) -> Iterator[tuple[Value, Array]]:
        inputs = signature_of(self.function).arrange(feeds)
        return TrialRun(self.shared_names, coarsen).tensors(self.function, inputs)


@dataclass(frozen=True)
class _EngineSide(_Side):
    """A model that an engine runs, which shows steps and no tensors."""

    engine: str

    def outputs(self, feeds: _Tensors, coarsen: Coarsening | None = None) -> _Tensors:
        if not is_lowered(self.function):
            program = compile(Graph(self.module), target=self._target, engine=self.engine)
            return dict(flattened(program.run(feeds).items()))
        outputs = AsWritten(self.module, self.engine).outputs(self._inputs(feeds))
        return dict(zip(output_names(self.function), outputs, strict=True))

    def coarse_outputs(self, feeds: _Tensors) -> list[_Tensors]:
        return []

    def tensors(self, feeds: _Tensors, names: Mapping[Value, str]) -> Iterator[tuple[str, Array]]:
        return iter(())

    def first_difference(self, first: _Side, feeds: _Tensors) -> _Finding | None:
        if input_names(first.function) != input_names(self.function):
            return None
        with suppress(Error):  # A model that is not one run of steps has only its outputs to show.
            inputs = self._inputs(feeds)
            if step := first_wrong_step(first.module, self._lowered(), self.engine, inputs):
                return None, f"the first step to differ is {step}"
        return None

    @property
    def _target(self) -> Target:
        """The one that the module names, unless that is no processor."""
        target = context_of(self.module).target
        return load_target("cpu") if target.portable else target

    def _inputs(self, feeds: _Tensors) -> Sequence[Array]:
        return signature_of(self.function).arrange(feeds)

    def _lowered(self) -> ModuleOp:
        if is_lowered(self.function):
            return self.module
        module = self.module.clone()
        set_target(module, self._target)
        set_machine(module, instruction_set(host_cpu()).machine(usable_cpus(), self.engine))
        run_passes(module, [OptimizeGraph(), Lower()])
        return module


def _side(graph: Graph, shared_names: set[str], engine: str | None) -> _Side:
    if engine is None and not is_lowered(main_function(graph.module)):
        return _Side(graph.module, shared_names)
    return _EngineSide(graph.module, shared_names, engine or "numpy")


def _on_tensors(graph: Graph) -> Graph:
    """For `loop` IR, a model with its inputs and nothing else, to make up feeds for."""
    function = main_function(graph.module)
    if not is_lowered(function):
        return graph
    body = Block(arg_types=[to_attribute(declared_type(x)) for x in function.args])
    inputs = make_function(body, [], input_names(function), [], input_defaults(function))
    return Graph(ModuleOp([inputs]))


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
    at_output = output, f"the first tensor to differ, {output!r}, {effect}"
    name, where = second.first_difference(first, feeds) or at_output
    effect = "" if name == output else f"; output {output!r} {effect}"
    return Comparison("different", where + effect, name)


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


def flattened(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Array]]:
    """A sequence or a map becomes its length and its items."""
    for name, value in values:
        if isinstance(value, list | dict):
            whole = cast("list[Any] | dict[Any, Any]", value)
            items = whole.items() if isinstance(whole, dict) else enumerate(whole)
            parts = [(f"{name}[{key}]", item) for key, item in items]
            yield f"len({name})", np.asarray(len(parts))
            yield from flattened(parts)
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
    inner = _kernel_results(second.function, first.function)
    for name, array in second.tensors(feeds, inner | _stated_names(second.function)):
        held += array.nbytes
        if held > _MAX_HELD_BYTES:
            break
        got[name] = array
    channels_last = set(inner.values())
    for name, want in first.tensors(feeds, _stated_names(first.function)):
        if name not in got:
            continue
        forms = [got[name]]
        if name in channels_last:
            forms += [np.moveaxis(got[name], -1, 1)] if got[name].ndim > 2 else []
            forms = [x for x in forms if (x.dtype, x.shape) == (want.dtype, want.shape)]
        hows = [difference(form, want) for form in forms]
        if hows and all(hows):
            return name, str(hows[-1])
    return None


def _stated_names(function: FuncOp) -> dict[Value, str]:
    pairs = (zip(op.results, tensor_names(op), strict=False) for op in function.body.block.ops)
    return {value: name for each in pairs for value, name in each if name}


def _kernel_results(function: FuncOp, model: FuncOp) -> dict[Value, str]:
    """Channels-last tensors have no names. Each gets that of its last node's result in `model`."""
    ops = [op for op in function.body.block.ops if len(op.results) == 1]
    if not any(isinstance(op, Kernel) for op in ops):
        return {}
    computing = (op for op in ops if not isinstance(op, Transpose | Constant))
    # A node may be spread over several ops, such as a sum of integers and its scaling.
    finishers = {node: op for op in computing for node in node_names(op)}
    latest = {
        node_names(op)[-1:]: op.results[0]
        for node, op in finishers.items()
        if node == node_names(op)[-1]
    }
    named = (op for op in model.body.block.ops if isinstance(op, NN) and len(op.results) == 1)
    names = {node_names(op)[-1:]: result_name(op) for op in named if result_name(op)}
    stated = set(_stated_names(function).values())
    return {
        latest[node]: name for node, name in names.items() if node in latest and name not in stated
    }
