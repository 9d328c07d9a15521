"""What runs where and why, and what it costs: the facts that `npuc report` shows."""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, npu
from ..dialects.function import input_names, main_function, output_names, returned
from ..dialects.loop import is_lowered
from ..dialects.names import node_names
from ..dialects.tensor_types import Tensor, Value, dtype, extents, type_of
from ..engines.static_graph import static_graph
from ..errors import Error
from ..lowering.cost_model.cycles import Estimate, estimate_cycles
from ..lowering.cost_model.sizes import activations, elements, layers_of, live_bytes, multiply_adds
from ..lowering.partition import region_number
from ..lowering.passes import LowerToNpu
from ..rewrites.optimizer import optimize_graph
from ..rewrites.pipeline import run_passes
from ..rewrites.report import Report
from ..rewrites.rule import Context
from ..targets.routes import refusal
from ..targets.target import Target
from .graph import Graph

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
    window: str
    """Such as "3x3/2" for a kernel and its stride; empty without one."""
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
    live_bytes: int
    estimate: Estimate | None

    @property
    def device(self) -> str:
        return "cpu" if self.region is None else "npu"

    @property
    def cycles(self) -> int:
        return self.estimate.cycles if self.estimate else 0


@dataclass(frozen=True)
class MissedFusion:
    nodes: tuple[str, ...]
    fusion: str
    """The rule's name, or "epilogue" for elementwise work that is a kernel of its own."""
    reason: str


@dataclass(frozen=True)
class Survey:
    target: Target
    inputs: list[Port]
    outputs: list[Port]
    layers: list[Layer]
    missed_fusions: list[MissedFusion]

    @property
    def cycles(self) -> int:
        """Estimated, for the NPU's layers alone."""
        return sum(layer.cycles for layer in self.layers)


def survey(graph: Graph, context: Context) -> Survey:
    """Lower `graph` as a build does, and describe the result. `graph` is rewritten in place."""
    if is_lowered(model := main_function(graph.module)):
        raise Error("it is lowered to loops already; give the model that it came from")
    op_types = _op_types(model)
    module = static_graph(graph.module, context)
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
    layers = _layers(function, context.target, op_types, numbers)
    return Survey(context.target, inputs, outputs, layers, missed + _lone_epilogues(function))


def _numbered(ops: Iterable[object], numbers: dict[object, int]) -> tuple[int, ...]:
    """The numbers of those that are layers."""
    return tuple(sorted({numbers[op] for op in ops if op in numbers}))


def _op_types(model: FuncOp) -> dict[str, str]:
    """By node name, in order. A node that is imported as several ops goes by the last."""
    ops = (op for op in model.walk() if isinstance(op, nn.NN))
    return {name: op.onnx or op.name.partition(".")[2] for op in ops for name in node_names(op)}


def _layers(
    function: FuncOp, target: Target, op_types: dict[str, str], numbers: dict[object, int]
) -> list[Layer]:
    estimates = estimate_cycles(function, target.hardware) if target.hardware else {}
    places = {name: place for place, name in enumerate(op_types)}

    def layer(op: nn.NN, live: int) -> Layer:
        nodes = sorted(node_names(op), key=lambda name: places.get(name, len(places)))
        kernel = op if isinstance(op, npu.Kernel) else None
        return Layer(
            op=op.name,
            window=_window(op) if isinstance(op, npu.Windowed) else "",
            route=kernel.route if kernel else None,
            precision=(kernel.precision if kernel else dtype((*op.operands, *op.results)[0])).name,
            region=region_number(op),
            reason=kernel.reason if kernel else refusal(op),
            nodes={name: op_types.get(name, "") for name in nodes},
            sources=_numbered((value.owner for value in op.operands), numbers),
            result=type_of(op.results[0]),
            multiply_adds=multiply_adds(op),
            live_bytes=live,
            estimate=estimates.get(op),
        )

    return list(map(layer, layers_of(function), live_bytes(function)))


def _window(op: npu.Windowed) -> str:
    kernel, stride = "x".join(map(str, op.kernel_shape)), max(op.strides)
    return kernel if stride == 1 else f"{kernel}/{stride}"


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
