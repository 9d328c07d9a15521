"""What each layer costs on an NPU, estimated from the TOSA operators that are written for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import nn
from ...formats.tosa.exporter import inexpressible, tosa_graph
from ...formats.tosa.schema import Op, Operator, Tensor
from ...targets.hardware import Hardware
from ..partition import NpuRegion, region_of, regions
from .cycles import (
    EXTERNAL,
    MAC_ARRAY,
    OUTPUT_STAGE,
    SRAM,
    job_cycles,
    stored_bytes,
    weight_bytes,
)
from .jobs import CONVOLUTIONS, Job, plan_jobs
from .memory import Memory, tensor_bytes
from .multiply_adds import multiply_adds
from .sizes import activations, elements, total_bytes


@dataclass(frozen=True)
class Cost:
    cycles: int = 0
    bound: str | None = None
    """The part of the hardware that most of the cycles wait for."""
    flash_bytes: int | None = None
    """Its weights, tables and commands. What several layers share counts for the first."""
    live_bytes: int = 0
    """The most of its region's tensors that exist at once, with those inside the layer."""

    @classmethod
    def of(cls, waits: Counter[str], flash_bytes: int | None = None, live_bytes: int = 0) -> "Cost":
        """`waits` has the cycles of its jobs, by the part that bounds them."""
        bound = max(+waits, key=waits.__getitem__, default=None)
        return cls(waits.total(), bound, flash_bytes, live_bytes)


@dataclass(frozen=True)
class TosaGraph:
    operators: Sequence[Operator]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]

    @classmethod
    def of(cls, region: NpuRegion) -> "TosaGraph":
        inputs = {f"input{n}": value for n, value in enumerate(region.inputs)}
        outputs = {f"output{n}": value for n, value in enumerate(region.outputs)}
        return cls(*tosa_graph(region.ops, inputs, outputs))


def npu_costs(function: FuncOp, hardware: Hardware) -> dict[Operation, Cost]:
    """For each layer of a partitioned function that runs on the NPU."""
    costs: dict[Operation, Cost] = {}
    for region in regions(function):
        # A target that is not programmed in TOSA may have ops that TOSA lacks.
        for is_tosa, ops in groupby(region.ops, key=lambda op: inexpressible(op) is None):
            if is_tosa:
                costs |= _tosa_costs(region_of(list(ops)), hardware)
            else:
                costs |= {op: _rough_cost(op, hardware) for op in ops}
    return costs


def _tosa_costs(region: NpuRegion, hardware: Hardware) -> dict[Operation, Cost]:
    graph = TosaGraph.of(region)
    jobs, homes = plan_jobs(graph.operators, set(graph.outputs.values()), hardware)
    memory = Memory(jobs, homes, [*graph.inputs.values(), *graph.outputs.values()], hardware)
    waits = defaultdict[Operation | None, Counter[str]](Counter)
    flash, peaks = Counter[Operation | None](), Counter[Operation | None]()
    stored: set[bytes] = set()
    for job, live in zip(jobs, memory.live_bytes(), strict=True):
        layer = job.head.origin
        cycles, bound = job_cycles(job, hardware, memory.place)
        waits[layer][bound] += cycles
        peaks[layer] = max(peaks[layer], live)
        flash[layer] += _commands(job, hardware) * hardware.command_bytes
        for content, size in _constants(job, hardware):
            flash[layer] += 0 if content in stored else size
            stored.add(content)
    return {op: Cost.of(waits[op], flash[op], peaks[op]) for op in region.ops}


def _commands(job: Job, hardware: Hardware) -> int:
    if job.head.op != Op.MATMUL or hardware.multiplies_tensors:
        return 1
    batch, _, columns = job.head.output.shape
    return max(batch * columns // 2, 1)  # A column changes only some of the settings of the last.


def _constants(job: Job, hardware: Hardware) -> Iterator[tuple[bytes, int]]:
    """The content of each that the job reads, and the size that it is stored in."""
    for convolution in job.applies(*CONVOLUTIONS):
        parts = (x.data.tobytes() for x in convolution.inputs[1:3] if x.data is not None)
        yield b"".join(parts), weight_bytes(convolution, hardware)
    for x in (*job.inputs, *(step.inputs[1] for step in job.applies(Op.TABLE, Op.GATHER))):
        if x.data is not None:
            yield x.data.tobytes(), tensor_bytes(x)


def _rough_cost(op: Operation, hardware: Hardware) -> Cost:
    """As one job that keeps every part of the hardware full."""
    arrays = (nn.constant_value(value) for value in op.operands)
    weights = sum(stored_bytes(array, hardware) for array in arrays if array is not None)
    busy = {
        MAC_ARRAY: (multiply_adds(op) or 0) / hardware.macs_per_cycle,
        OUTPUT_STAGE: sum(map(elements, op.results)) / hardware.outputs_per_cycle,
        SRAM: total_bytes([*activations(op), *op.results]) / hardware.sram_bytes_per_cycle,
        EXTERNAL: weights / hardware.external_bytes_per_cycle,
    }
    bound = max(busy, key=busy.__getitem__)
    return Cost(round(hardware.layer_cycles + busy[bound]), bound, weights + hardware.command_bytes)
