"""Running `loop` IR as it stands, and seeing what each step writes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.function import main_function, returned
from ..dialects.loop.dependence import Symbols, accesses, concrete, nested
from ..dialects.names import node_names
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import BOOL, U8, Array
from ..kernels.extents import evaluate
from ..lowering.memory_plan import is_planned, plan_memory
from ..lowering.scheduling import choose_schedules
from .build import build_executable
from .executable import Run, Slots
from .memory import Place
from .native.host import check_runs_native_code, host_cpu
from .native.instructions import instruction_set
from .program_layout import ProgramLayout, Visit

StepKey: TypeAlias = tuple[tuple[str, ...], str, str, int]
"""What a step has in common with its like in another lowering of the model."""

_MAX_HELD_BYTES = 1 << 30


def keyed_steps(function: FuncOp) -> dict[StepKey, loop.Step]:
    """In the order of the plan."""
    seen = Counter[object]()
    steps: dict[StepKey, loop.Step] = {}
    for step in (op for op in nested(function) if isinstance(op, loop.Step)):
        kind = node_names(step)[-1:], step.kernel, step.route
        steps[*kind, seen[kind]] = step
        seen[kind] += 1
    return steps


class AsWritten:
    """No pass runs on it, lest its faults count as the module's. It is not even tiled."""

    def __init__(self, module: ModuleOp, engine: str) -> None:
        if engine == "native":
            check_runs_native_code()
        self._function = main_function(module.clone())
        self._machine = instruction_set(host_cpu()).machine(engine=engine)
        for op, view, writes in accesses(self._function):
            if writes and view.buffer in self._function.args:
                raise Error(f"{op.name} writes to an input, which is the caller's")
        choose_schedules(self._function, self._machine, tiled=False)
        if not is_planned(self._function):
            plan_memory(self._function)
        loop.verify_function(self._function)

    def outputs(self, inputs: Sequence[Array]) -> list[Array]:
        executable = build_executable(self._function, self._machine)
        executable.verify = partial(loop.verify_at, self._function)
        return executable.run(inputs)

    def writes(self, inputs: Sequence[Array]) -> dict[StepKey, list[Array]]:
        """The buffers that each step fills for later ones, with 0 where it does not write.

        The last steps of a large model are left out, once a budget of memory is spent.
        """
        record = _Record(_handed_on(self._function), {}, {})
        executable = build_executable(self._function, self._machine, record.probe)
        executable.verify = partial(loop.verify_at, self._function)
        record.symbols = executable.shapes.symbols(tuple(x.shape for x in inputs))
        executable.run(inputs)
        steps = keyed_steps(self._function).items()
        return {key: record.arrays[step] for key, step in steps if step in record.arrays}


_Writes: TypeAlias = dict[Value, list[loop.View]]


def _handed_on(function: FuncOp) -> dict[loop.Step, _Writes]:
    """What each step writes to a buffer that is an output, or that a later step reads."""
    wanted = set(returned(function))
    found: dict[loop.Step, _Writes] = {}
    for step in reversed(keyed_steps(function).values()):
        own = accesses(step)
        found[step] = {}
        for view in (a.view for a in own if a.writes and a.view.buffer in wanted):
            found[step].setdefault(view.buffer, []).append(view)
        wanted.update(a.view.buffer for a in own if not a.writes)
    return found


@dataclass
class _Record:
    writes: dict[loop.Step, _Writes]
    arrays: dict[loop.Step, list[Array]]
    symbols: Symbols
    held_bytes: int = 0

    def probe(self, visit: Visit, layout: ProgramLayout) -> "_Probe":
        return _Probe(partial(self._note, visit.step, layout))

    def _note(self, step: loop.Step, layout: ProgramLayout, slots: Slots, _: Array | None) -> None:
        self.held_bytes -= sum(
            x.nbytes for x in self.arrays.pop(step, ())
        )  # The last visit counts.
        if self.held_bytes < _MAX_HELD_BYTES:
            writes = self.writes[step].items()
            self.arrays[step] = [self._copy(views, layout.places[b], slots) for b, views in writes]
            self.held_bytes += sum(x.nbytes for x in self.arrays[step])

    def _copy(self, views: Sequence[loop.View], place: Place, slots: Slots) -> Array:
        buffer = loop.layout_of(views[0].buffer)
        shape = [evaluate(extent, self.symbols) for extent in buffer.shape]
        written = np.zeros(prod(shape), BOOL)
        for offset, counts, strides in (concrete(view, self.symbols) for view in views):
            if 0 not in counts:
                np.ndarray(counts, BOOL, written, offset, strides)[...] = True
        start = evaluate(place.offset, self.symbols)
        memory = slots[place.slot].reshape(-1).view(U8)[start:]
        values = memory[: written.size * buffer.dtype.itemsize].view(buffer.dtype)
        return np.where(written, values, np.zeros((), buffer.dtype)).reshape(shape)


@dataclass
class _Probe:
    run: Run

    def sized(self, numbers: Array, private_bytes: int) -> Run:
        return self.run
