"""What runs where and why, and what it costs: the facts that `npuc report` shows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, npu, quant
from ..dialects.function import input_names, main_function, output_names, returned
from ..dialects.loop import is_lowered
from ..dialects.names import node_names
from ..dialects.tensor_types import Tensor, Value, dtype, extents, type_of
from ..engines.static_graph import static_graph
from ..errors import Error
from ..lowering.cost_model.multiply_adds import multiply_adds
from ..lowering.cost_model.npu_costs import Cost, npu_costs
from ..lowering.cost_model.sizes import activations, elements, layers_of, live_bytes, total_bytes
from ..lowering.partition import region_number, regions
from ..lowering.passes import LowerToNpu
from ..rewrites.optimizer import optimize_graph
from ..rewrites.pipeline import run_passes
from ..rewrites.report import Report
from ..rewrites.rule import Context
from ..targets.routes import refusal
from ..targets.target import Target
from .build_cpu import DEFAULTS, CpuOptions, build_cpu
from .graph import Graph
from .layer_errors import Errors, errors_of
from .layer_names import CONVERSIONS, PRODUCTS, layer_name
from .vela import Compiled, Vela

_NEAR_MISS = 3
"""A rule that passed fewer guards saw little more than its root op."""


@dataclass(frozen=True)
class Port:
    """An input or an output of the model."""

    name: str
    type: Tensor
    layers: tuple[int, ...]
    """Those that read the input, or the one that computes the output."""


@dataclass(frozen=True)
class Layer:
    """One op of the lowered graph. Layers are numbered from 0, in the order in which they run."""

    op: str
    name: str
    """What it does, such as "conv 3x3/2"."""
    route: str | None
    precision: str
    region: int | None
    """Which NPU region it is in; None for the CPU."""
    reason: str | None
    """Why it fell back to the CPU, or to a slower kernel."""
    nodes: dict[str, str]
    """The ONNX nodes folded into it, in the model's order, each with its op type."""
    sources: tuple[int, ...]
    result: Tensor
    multiply_adds: int
    elements: int
    """How many it reads and writes, without its constants."""
    live_bytes: int
    flash_bytes: int | None
    """None where Vela gives only its region's."""
    cost: Cost | None
    snr_db: float | None
    """Of its result against the float model's, where that is known."""

    @property
    def device(self) -> str:
        return "cpu" if self.region is None else "npu"

    @property
    def cycles(self) -> int:
        return self.cost.cycles if self.cost else 0


@dataclass(frozen=True)
class MissedFusion:
    nodes: tuple[str, ...]
    fusion: str
    """The rule's name, or "epilogue" for elementwise work that is a kernel of its own."""
    reason: str


@dataclass(frozen=True)
class Footprint:
    """The memory that the model needs on the device, in bytes."""

    flash: int
    ram: int
    external_ram: int | None = None
    """Where activations lie both in SRAM and outside it, and the share of each is known."""
    stack: int | None = None
    source: str | None = None
    """The compiler that gave the figures. None if they are estimates."""


@dataclass(frozen=True)
class Survey:
    target: Target
    inputs: list[Port]
    outputs: list[Port]
    layers: list[Layer]
    missed_fusions: list[MissedFusion]
    footprint: Footprint
    compiled: list[Compiled]
    """By region, if Vela was asked. The layers then have its cycles."""

    @property
    def cycles(self) -> int:
        """Estimated, for the NPU's layers alone."""
        return sum(layer.cycles for layer in self.layers)


def survey(
    graph: Graph, context: Context, errors: Errors | None = None, vela: Vela | None = None
) -> Survey:
    """Lower `graph` as a build does, and describe the result. `graph` is rewritten in place."""
    if is_lowered(model := main_function(graph.module)):
        raise Error("it is lowered to loops already; give the model that it came from")
    op_types = _op_types(model)
    errors = errors or errors_of(graph)
    is_cpu_code = not context.target.quantized and context.target.export == "none"
    module = static_graph(graph.module, context, takes_regions=is_cpu_code)
    # The rules have done all that they can, so this run only collects their reasons.
    missed = _near_misses(optimize_graph(module, context))
    run_passes(module, [LowerToNpu()])

    function = main_function(module)
    numbers: dict[object, int] = {op: number for number, op in enumerate(layers_of(function))}
    inputs = [
        Port(name, type_of(value), _numbered((use.operation for use in value.uses), numbers))
        for name, value in zip(input_names(function), function.args, strict=True)
    ]
    outputs = [
        Port(name, type_of(value), _numbered([value.owner], numbers))
        for name, value in zip(output_names(function), returned(function), strict=True)
    ]
    target = context.target
    compiled = [vela.compile(region) for region in regions(function)] if vela else []
    costs = {op: cost for region in compiled for op, cost in region.costs.items()}
    if target.hardware and not vela:
        costs = npu_costs(function, target.hardware)
    layers = _layers(function, op_types, numbers, costs, errors)
    footprint = _footprint(layers, compiled, str(vela) if compiled else None)
    missed += _lone_epilogues(function)
    return Survey(target, inputs, outputs, layers, missed, footprint, compiled)


def built_footprint(graph: Graph, context: Context, options: CpuOptions) -> Footprint | None:
    """That of the real build, for a microcontroller or where `options` ask for one."""
    target, is_asked = context.target, options != DEFAULTS or context.saves_memory
    if is_asked and (target.quantized or target.export != "none" or target.portable):
        raise Error(f"--cpu and the flags for memory are for CPU targets, not for {target.name}")
    if not is_asked and target.name != "cortex-m":
        return None
    built = build_cpu(graph.module.clone(), context, options)
    source = f"npuc build for {built.code.cpu.name}"
    return Footprint(
        built.flash_bytes, built.ram_bytes, stack=built.code.stack_bytes, source=source
    )


def _footprint(
    layers: Sequence[Layer], compiled: Sequence[Compiled], source: str | None
) -> Footprint:
    flash = sum(part.flash_bytes or 0 for part in (*layers, *compiled))
    if not compiled:
        return Footprint(flash, max((layer.live_bytes for layer in layers), default=0))
    on_cpu = max((layer.live_bytes for layer in layers if layer.region is None), default=0)
    sram = max(region.sram_bytes for region in compiled)
    if external := max(region.external_bytes for region in compiled):
        return Footprint(flash, sram, external_ram=max(external, on_cpu), source=source)
    return Footprint(flash, max(sram, on_cpu), source=source)


def _numbered(ops: Iterable[object], numbers: dict[object, int]) -> tuple[int, ...]:
    """The numbers of those that are layers."""
    return tuple(sorted({numbers[op] for op in ops if op in numbers}))


def _op_types(model: FuncOp) -> dict[str, str]:
    """By node name, in order. A node of several ops goes by the last of the most prominent."""
    ranked: dict[str, tuple[int, str]] = {}
    for op in model.walk():
        if isinstance(op, nn.NN):
            rank, kind = _prominence(op), op.onnx or op.name.partition(".")[2]
            for name in node_names(op):
                if name not in ranked or rank >= ranked[name][0]:
                    ranked[name] = rank, kind
    return {name: kind for name, (_, kind) in ranked.items()}


def _prominence(op: nn.NN) -> int:
    """A TFLite operator comes with conversions, transposes and an activation around its work."""
    lesser = (
        nn.Constant,
        quant.Quantize | quant.Dequantize,
        nn.Transpose,
        nn.Reshape,
        nn.Relu | nn.Clip,
    )
    if op.onnx in PRODUCTS:
        return len(lesser) + 1
    return next((rank for rank, kind in enumerate(lesser) if isinstance(op, kind)), len(lesser))


def _layers(
    function: FuncOp,
    op_types: dict[str, str],
    numbers: dict[object, int],
    costs: dict[Operation, Cost],
    errors: Errors,
) -> list[Layer]:
    ops = layers_of(function)
    places = {name: place for place, name in enumerate(op_types)}
    kernels = [op for op in ops if isinstance(op, npu.Kernel)]
    shares = Counter(name for op in kernels for name in node_names(op))
    last_homes = {name: op for op in (*ops, *kernels) for name in node_names(op)}
    first_readers = {x: op for op in reversed(ops) if op not in costs for x in op.operands}

    def layer(op: nn.NN, live: int) -> Layer:
        nodes = sorted(node_names(op), key=lambda name: places.get(name, len(places)))
        real = [name for name in nodes if op_types.get(name) not in (None, *CONVERSIONS)]
        own = [op_types[name] for name in real if shares[name] <= 1]
        shared = [op_types[name] for name in real if shares[name] > 1]
        finished = [errors[name] for name in nodes if name in errors and last_homes[name] is op]
        constants = {x for x in op.operands if nn.constant_value(x) is not None}
        stored = total_bytes(x for x in constants if first_readers.get(x) is op)
        kernel = op if isinstance(op, npu.Kernel) else None
        return Layer(
            op=op.name,
            name=layer_name(op, own, shared),
            route=kernel.route if kernel else None,
            precision=(kernel.precision if kernel else dtype((*op.operands, *op.results)[0])).name,
            region=region_number(op),
            reason=kernel.reason if kernel else refusal(op),
            nodes={name: op_types.get(name, "") for name in nodes},
            sources=_numbered((value.owner for value in op.operands), numbers),
            result=type_of(op.results[0]),
            multiply_adds=multiply_adds(op) or 0,
            elements=sum(map(elements, [*activations(op), *op.results])),
            live_bytes=max(live, costs[op].live_bytes if op in costs else 0),
            flash_bytes=costs[op].flash_bytes if op in costs else stored,
            cost=costs.get(op),
            snr_db=finished[-1] if finished else None,
        )

    return list(map(layer, ops, live_bytes(function)))


def _near_misses(report: Report) -> list[MissedFusion]:
    """For each op, the fusion rule that came nearest to taking it."""
    missed: list[MissedFusion] = []
    for op, declines in report.misses.items():
        near = (d for d in declines if d.rule.startswith("fuse-") and d.came_as_far_as(_NEAR_MISS))
        if nearest := next(near, None):
            missed.append(MissedFusion(node_names(op), nearest.rule, nearest.reason))
    return missed


def _lone_epilogues(function: FuncOp) -> list[MissedFusion]:
    """Elementwise kernels that take a pass of their own over what another layer wrote."""
    missed: list[MissedFusion] = []
    for op in function.body.ops:
        if isinstance(op, npu.Elementwise):
            largest_first = sorted(activations(op), key=elements, reverse=True)
            if reason := next(filter(None, (_kept_apart(op, v) for v in largest_first)), None):
                missed.append(MissedFusion(node_names(op), "epilogue", reason))
    return missed


def _kept_apart(op: npu.Elementwise, operand: Value) -> str | None:
    source = operand.owner
    if not isinstance(source, Operation):
        return None
    if (region_number(source) is None) != (region_number(op) is None):
        return f"the {source.name} before it runs on the other device"
    if not isinstance(source, npu.Kernel):
        return f"the {source.name} before it has no epilogue"
    if extents(operand) != extents(op.out):
        return f"it broadcasts the result of the {source.name} before it"
    if any(use.operation is not op for use in operand.uses):
        return f"the {source.name} before it has other users"
    return f"no enabled rule joins it to the {source.name} before it"
