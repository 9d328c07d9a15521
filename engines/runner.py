"""Runs a graph of any shapes: compiled segments, and between them boundary ops on whole tensors."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from time import perf_counter

import numpy as np
from xdsl.ir import Block, Operation, Region
from xdsl.traits import IsTerminator

from ..dialects import nn
from ..dialects.definition import recording
from ..dialects.function import main_function
from ..dialects.names import describe, node_names
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Tensor, Value, dtype
from ..errors import blaming
from ..kernels.arrays import Array
from ..limits import check_allocation
from ..lowering.passes import Lower
from ..lowering.segments import Fact, Segment, branch_exit, cut_segment, first_of, following
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_passes
from ..rewrites.rule import Context
from ..rewrites.settings import set_context, set_machine
from ..targets.machine import Machine
from .build import build_executable
from .executable import KEPT_SHAPES, Executable
from .fixed_runner import FixedRunner
from .plan import Step
from .run_time_types import run_time_type
from .trace import Trace


@dataclass(frozen=True)
class _Compiled:
    segment: Segment
    executable: Executable


class _Values:
    """The values of one run of a block, over those of the blocks around it."""

    def __init__(self, outer: "_Values | None" = None) -> None:
        self.arrays: dict[Value, Array] = dict(outer.arrays) if outer else {}
        self.constants: dict[Value, TensorData] = dict(outer.constants) if outer else {}

    def __getitem__(self, value: Value) -> Array:
        if value in self.arrays:
            return self.arrays[value]
        source = value.owner
        return (source.value if isinstance(source, nn.Constant) else self.constants[value]).data

    def fact(self, value: Value) -> Fact:
        if value in self.constants:
            return self.constants[value]
        return run_time_type(self.arrays[value])


class Runner:
    def __init__(self, graph: Block, machine: Machine, context: Context) -> None:
        self._graph = graph
        self._machine = machine
        self._context = context
        self._compiled: dict[Operation, list[_Compiled]] = defaultdict(list)
        """For each op that a segment starts with, its specializations; the latest comes first."""
        self._misses = Counter[Operation]()
        self._lock = Lock()

    def specialized(self, inputs: Sequence[Tensor]) -> "FixedRunner | Runner":
        """For inputs of these types: a runner that needs no graph, if one segment does it all."""
        compiled = self._first(inputs)
        segment, args = compiled.segment, list[Value](self._graph.args)
        results = list(segment.end.operands)
        plain = len(set(results)) == len(results) and set(results) <= set(segment.outputs)
        if segment.end is not self._graph.last_op or not plain:
            return self
        taken = [args.index(value) for value in segment.inputs]
        return FixedRunner(compiled.executable, taken, [*map(segment.outputs.index, results)])

    def prepare(self, inputs: Sequence[Tensor], trace: Trace) -> None:
        """Compile as much as the types of the inputs decide."""
        trace.note(self._first(inputs).executable, [])

    def _first(self, inputs: Sequence[Tensor]) -> _Compiled:
        types: dict[Value, Fact] = dict(zip(self._graph.args, inputs, strict=True))
        return self._specialized(first_of(self._graph), types.__getitem__)

    def run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        """The graph's results, none of which shares memory with anything else."""
        fresh: dict[int, Array] = {}
        results = self._run_block(self._graph, inputs, _Values(), trace, fresh)
        return [x if fresh.pop(id(x), None) is x else deepcopy(x) for x in results]

    def _run_block(
        self,
        block: Block,
        inputs: Sequence[Array],
        values: _Values,
        trace: Trace,
        fresh: dict[int, Array],
    ) -> list[Array]:
        values.arrays.update(zip(block.args, inputs, strict=True))
        start = first_of(block)
        while True:
            compiled = self._specialized(start, values.fact)
            segment = compiled.segment
            operands = [np.asarray(values[value], order="C") for value in segment.inputs]
            results = trace.run(compiled.executable, operands)
            fresh.update((id(result), result) for result in results)
            values.arrays.update(zip(segment.outputs, results, strict=True))
            values.constants |= segment.constants
            op, operands = segment.end, [values[value] for value in segment.end.operands]
            if exited := branch_exit(op):
                values.arrays.update(zip(exited.results, operands, strict=True))
                start = following(exited)
            elif op.has_trait(IsTerminator):
                return operands
            elif isinstance(op, nn.If):
                with blaming(describe(op)):
                    start = first_of(op.branch(operands[0]).block)
            else:
                results = self._run_boundary(op, operands, values, trace)
                values.arrays.update(zip(op.results, results, strict=True))
                start = following(op)

    def _run_boundary(
        self, op: Operation, operands: list[Array], values: _Values, trace: Trace
    ) -> Sequence[Array]:
        def run_region(region: Region, inputs: Sequence[Array]) -> list[Array]:
            return self._run_block(region.block, inputs, _Values(values), trace, {})

        if isinstance(op, nn.ControlFlow):
            trace.note(_boundary_step(op), [0.0])
            return op.evaluate_with(partial(op.execute, run_region), operands)
        began = perf_counter()
        if isinstance(op, nn.Opaque):
            from ..formats.onnx.reference import run_opaque

            results = run_opaque(op, operands)
        else:
            assert isinstance(op, nn.NN)
            _check_result_sizes(op, operands)
            results = op.evaluate(operands)
        trace.note(_boundary_step(op), [perf_counter() - began])
        return results

    def _specialized(self, start: Operation, fact_of: Callable[[Value], Fact]) -> _Compiled:
        with self._lock:
            kept = self._compiled[start]
            for position, compiled in enumerate(kept):
                if _holds(compiled.segment, fact_of):
                    kept.insert(0, kept.pop(position))
                    return compiled
            self._misses[start] += 1
            # After a data-dependent op, code for each new shape might never earn its cost back.
            restless = self._misses[start] > 2 * KEPT_SHAPES and start is not self._graph.first_op
            kept.insert(0, self._compile(cut_segment(start, fact_of), interpret=restless))
            del kept[KEPT_SHAPES:]
            return kept[0]

    def _compile(self, segment: Segment, *, interpret: bool) -> _Compiled:
        module = segment.module
        machine = replace(self._machine, engine="numpy", dot_run=1) if interpret else self._machine
        set_context(module, self._context)
        set_machine(module, machine)
        applied = run_passes(module, [OptimizeGraph(), Lower()] if segment.changed else [Lower()])
        executable = build_executable(main_function(module), machine)
        if machine != self._machine:
            reason = "its shapes keep changing"
            executable.steps = [replace(step, reason=reason) for step in executable.steps]
        executable.applied = applied
        return _Compiled(segment, executable)


def _holds(segment: Segment, fact_of: Callable[[Value], Fact]) -> bool:
    try:
        return all(fact_of(value) == fact for value, fact in segment.assumed.items())
    except KeyError:  # It was cut after another path through the branches.
        return False


def _check_result_sizes(op: nn.NN, operands: Sequence[Array]) -> None:
    """Refuse a huge result before it is allocated: now that its operands are known, its type is."""
    with recording(), blaming(describe(op)):
        for type in op.with_operands([nn.constant(array) for array in operands]).inferred_types():
            check_allocation(type.static_shape or (), type.dtype.itemsize)


def _boundary_step(op: Operation) -> Step:
    engine, reason = "numpy", "its result shapes depend on data"
    if isinstance(op, nn.Opaque):
        engine, reason = "reference", "npuc has no op for it"
    elif isinstance(op, nn.ControlFlow):
        reason = "it only decides which steps run"
    precision = dtype((*op.operands, *op.results)[0]).name
    return Step(op.name, node_names(op), "generic", precision, "cpu", engine, reason)
