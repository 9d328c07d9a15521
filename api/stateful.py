"""`compile_stateful`, and the `StatefulProgram` that it returns."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..dialects.tensor import tensor
from ..engines.plan import Step
from ..errors import Error, reporting_limits
from ..kernels.arrays import Array, Ints
from .compiled import TensorInfo
from .feeds import Signature
from .program import Program, recipe_for, signature_of
from .recipe import Cut, Recipe
from .state import SLOTS, Slot, State

if TYPE_CHECKING:  # The compiler takes longer to import than a cached program takes to load.
    from ..targets.files import TargetSource
    from .graph import Graph, Source
    from .input_shapes import InputShapes


class StatefulProgram:
    """A compiled model that carries its state from each run to the next.

    One thread at a time may use it. Its forks share its code and weights, and may run at once.
    """

    def __init__(self, program: Program, state: Mapping[str, Array] | None = None) -> None:
        self._program = program
        listed = json.loads(program.metadata.properties[SLOTS])
        self._slots = {slot.input: slot for slot in map(Slot._make, listed)}
        hidden = {
            name
            for slot in self._slots.values()
            for name in (slot.input, slot.length, slot.capacity)
        }
        self._inputs = {name: info for name, info in program.inputs.items() if name not in hidden}
        kept = {name for slot in self._slots.values() for name in (slot.output, slot.places)}
        self._outputs = {name: info for name, info in program.outputs.items() if name not in kept}
        self.reset(state)

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        """The type of each input that is not state."""
        return dict(self._inputs)

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """The type of each output that is not state."""
        return dict(self._outputs)

    @property
    def plan(self) -> list[Step]:
        """The steps for the shapes that it or a fork last ran."""
        return self._program.plan

    @property
    @reporting_limits()
    def state(self) -> dict[str, Array]:
        """A copy of the state by input name. What still waits for its shape is left out."""
        return {name: value.copy() for name, value in self._state.values.items()}

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """The outputs that are not state. A run that fails leaves the state as it was."""
        self._check_names(feeds)
        state = self._state if len(self._state) == len(self._slots) else self._completed(feeds)
        outputs = self._program.run({**feeds, **state.feeds()})
        state.update(outputs)
        self._state = state
        return {name: outputs[name] for name in self._outputs}

    @reporting_limits()
    def reset(self, state: Mapping[str, Array] | None = None) -> None:
        """Start again, from a copy of `state`. What that leaves out starts empty or as zeros."""
        state = {} if state is None else state
        if not isinstance(state, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise Error(f"a state must map input names to arrays; got a {type(state).__name__}")
        for name in state:
            if name not in self._slots:
                raise Error(f"{name!r} is not state; the state is {list(self._slots)}")
        types = {name: tensor(*self._declared(self._slots[name])) for name in state}
        arrays = zip(state, Signature(types, {}, []).arrange(state), strict=True)
        self._state = State(self._slots.values(), dict(arrays))

    @reporting_limits()
    def fork(self) -> StatefulProgram:
        """Another program that goes on from a copy of this one's state."""
        return StatefulProgram(self._program, self._state.values)

    def __reduce__(self) -> tuple[Callable[..., StatefulProgram], tuple[object, ...]]:
        return StatefulProgram, (self._program, self.state)

    def _check_names(self, feeds: Mapping[str, Array]) -> None:
        if not isinstance(feeds, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise Error(f"feeds must map input names to arrays; got a {type(feeds).__name__}")
        for name in feeds:
            if name in self._slots:
                raise Error(f"input {name!r} is state, which is not fed; `reset` can set it")
            if name not in self._inputs:
                raise Error(f"the model has no input {name!r}; its inputs are {list(self._inputs)}")

    def _declared(self, slot: Slot) -> TensorInfo:
        """The type of a state, with its axes in the model's order."""
        element, dims = self._program.inputs[slot.input]
        if dims is None or not slot.length:
            return TensorInfo(element, dims)
        others = [*dims[: slot.stored_axis], *dims[slot.stored_axis + 1 :]]
        return TensorInfo(element, (*others[: slot.axis], None, *others[slot.axis :]))

    def _completed(self, feeds: Mapping[str, Array]) -> State:
        """The state, with a first value for each part that has none."""
        defaults = signature_of(self._program).defaults
        types = {name: signature_of(self._program).inputs[name] for name in self._inputs}
        arrays = Signature(types, defaults, []).arrange(feeds)
        shapes: list[Ints] = [getattr(array, "shape", ()) for array in arrays]  # Or a sequence.
        named = {
            dim: extent
            for info, shape in zip(self._inputs.values(), shapes, strict=True)
            for dim, extent in zip(info.shape or (), shape, strict=False)
            if isinstance(dim, str)
        }
        batch = next((shape[0] for shape in shapes if shape), None)
        values = defaults | self._state.values
        for name, slot in self._slots.items():
            if name not in values:
                values[name] = _zeros(slot, self._declared(slot), named, batch)
        return State(self._slots.values(), values)


def _zeros(slot: Slot, declared: TensorInfo, named: Mapping[str, int], batch: int | None) -> Array:
    """The past is empty, a dim is as large as its namesake, and a lone other one is the batch."""
    dims = list(declared.shape or ())
    for axis, dim in enumerate(dims):
        if (slot.length and axis == slot.axis) or (isinstance(dim, str) and "past" in dim):
            dims[axis] = 0
    is_lone = sum(not isinstance(dim, int) for dim in dims) == 1
    otherwise = batch if is_lone else None
    shape = [dim if isinstance(dim, int) else named.get(dim or "", otherwise) for dim in dims]
    known = [extent for extent in shape if extent is not None]
    if declared.shape is None or len(known) < len(shape):
        raise Error(
            f"the feeds do not tell the first shape of state {slot.input!r} "
            f"({tensor(*declared)}); give it to `reset`, or fix its dims with `input_shapes`"
        )
    return np.zeros(known, declared.dtype)


@dataclass(frozen=True)
class _StatefulModel:
    """The snapshot of a model, which is rewritten only if the cache lacks its program."""

    plain: Recipe
    pairs: dict[str, str] | None

    @property
    def digest(self) -> str | None:
        digest = self.plain.model.digest
        return digest and repr((digest, self.plain.cut, SLOTS, self.pairs))

    def source(self) -> Graph:
        from .state_slots import make_stateful

        graph = self.plain.graph()
        make_stateful(graph, self.pairs)
        return graph


@reporting_limits()
def compile_stateful(
    source: Source,
    *,
    state: Mapping[str, str] | None = None,
    target: TargetSource = "cpu",
    engine: str = "native",
    threads: int | None = None,
    input_shapes: InputShapes | None = None,
    outputs: Iterable[str] | None = None,
    disable: Iterable[str] = (),
    round_activations: bool = False,
    optimize_for: str = "time",
    arena_bytes: int | None = None,
) -> StatefulProgram:
    """Compile a model that takes some of its outputs back as inputs, such as a KV cache.

    `state` maps each such input to its output. By default, an input with "past_key_values" or
    "past" in its name goes with the output that has "present" there. The rest is as in `compile`.
    """
    pairs = None if state is None else _checked_pairs(state)
    plain = recipe_for(
        source,
        target,
        engine,
        threads,
        input_shapes,
        outputs,
        disable,
        round_activations,
        optimize_for,
        arena_bytes,
    )
    return StatefulProgram(Program(replace(plain, model=_StatefulModel(plain, pairs), cut=Cut())))


def _checked_pairs(state: Mapping[str, str]) -> dict[str, str]:
    names = [*state, *state.values()] if isinstance(state, Mapping) else [None]  # pyright: ignore[reportUnnecessaryIsInstance]
    if not all(isinstance(name, str) for name in names):
        raise Error("state must map the names of inputs to the names of outputs")
    return dict(state)
