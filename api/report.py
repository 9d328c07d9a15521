"""What runs where and why, and what it costs: the facts that `npuc report` shows."""

from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, npu
from ..dialects.function import input_names, main_function, output_names, returned
from ..dialects.names import describe, node_names
from ..dialects.tensor_types import Tensor, Value, dtype, extents, type_of
from ..errors import Error
from ..lowering.cost_model.cycles import Estimate, estimate_cycles
from ..lowering.cost_model.sizes import activations, layers_of, live_bytes, multiply_adds
from ..lowering.partition import region_number
from ..lowering.pipeline import lower_to_npu
from ..lowering.segments import Fact, cut_segment, first_of
from ..rewrites.driver import apply_rules
from ..rewrites.library import RULES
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
    """The ONNX nodes folded into it, each with its op type."""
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
    """Lower `graph` as `compile` does, and describe the result. `graph` is rewritten in place."""
    model = main_function(graph.module)
    op_types = _op_types(model)
    _require_static_inputs(model)
    rewrites = apply_rules(graph.module, RULES.values(), context)
    facts: dict[Value, Fact] = {argument: type_of(argument) for argument in model.args}
    segment = cut_segment(first_of(model.body.block), facts.__getitem__)
    if segment.end is not model.body.block.last_op:
        raise Error(f"{describe(segment.end)} cannot be laid out: {_dynamism(segment.end)}")
    if segment.changed:
        rewrites = apply_rules(segment.module, RULES.values(), context)
    missed = _near_misses(rewrites)
    lower_to_npu(segment.module, context)

    function = main_function(segment.module)
    numbers: dict[object, int] = {op: number for number, op in enumerate(layers_of(function))}
    arguments = dict(zip(segment.inputs, function.args, strict=True))
    results = dict(zip(segment.outputs, returned(function), strict=True))

    def port(name: str, value: Value, ops: list[object]) -> Port:
        return Port(name, type_of(value), tuple(sorted({numbers[o] for o in ops if o in numbers})))

    inputs = [
        port(name, value, [use.operation for use in arguments.get(value, value).uses])
        for name, value in zip(input_names(model), model.args, strict=True)
    ]
    outputs = [
        port(name, results.get(value, value), [results.get(value, value).owner])
        for name, value in zip(output_names(model), returned(model), strict=True)
    ]
    layers = _layers(function, context.target, op_types)
    return Survey(context.target, inputs, outputs, layers, missed + _lone_epilogues(function))


def _op_types(model: FuncOp) -> dict[str, str]:
    """By node name. A node that is imported as several ops goes by the last."""
    ops = (op for op in model.walk() if isinstance(op, nn.NN))
    return {name: op.onnx or op.name.partition(".")[2] for op in ops for name in node_names(op)}


def _require_static_inputs(model: FuncOp) -> None:
    for name, argument in zip(input_names(model), model.args, strict=True):
        if (type := type_of(argument)).static_shape is None:
            raise Error(f"input {name!r} is {type}, and a report needs its shape; give --shape")


def _dynamism(boundary: Operation) -> str:
    if isinstance(boundary, nn.Opaque):
        return "npuc has no op for it, so the shapes after it are known only at run time"
    if isinstance(boundary, nn.ControlFlow):
        return "which steps it runs is decided at run time"
    return "the shapes of its results depend on data"


def _layers(function: FuncOp, target: Target, op_types: dict[str, str]) -> list[Layer]:
    ops = layers_of(function)
    numbers: dict[object, int] = {op: number for number, op in enumerate(ops)}
    estimates = estimate_cycles(function, target.hardware) if target.hardware else {}

    def layer(op: nn.NN, live: int) -> Layer:
        kernel = op if isinstance(op, npu.Kernel) else None
        return Layer(
            op=op.name,
            window=_window(op) if isinstance(op, npu.Windowed) else "",
            route=kernel.route if kernel else None,
            precision=(kernel.precision if kernel else dtype((*op.operands, *op.results)[0])).name,
            region=region_number(op),
            reason=kernel.reason if kernel else refusal(op),
            nodes={name: op_types.get(name, "") for name in node_names(op)},
            sources=tuple(sorted({numbers[v.owner] for v in op.operands if v.owner in numbers})),
            result=type_of(op.results[0]),
            multiply_adds=multiply_adds(op),
            live_bytes=live,
            estimate=estimates.get(op),
        )

    return list(map(layer, ops, live_bytes(function)))


def _window(op: npu.Windowed) -> str:
    kernel, stride = "x".join(map(str, op.kernel_shape)), max(op.strides)
    return kernel if stride == 1 else f"{kernel}/{stride}"


def _near_misses(report: Report) -> list[MissedFusion]:
    """For each op, the fusion rule that came nearest to taking it."""
    missed: list[MissedFusion] = []
    for op, declines in report.misses.items():
        near = (d for d in declines if d.rule.startswith("fuse-") and d.progress >= _NEAR_MISS)
        if nearest := next(near, None):
            missed.append(MissedFusion(node_names(op), nearest.rule, nearest.reason))
    return missed


def _lone_epilogues(function: FuncOp) -> list[MissedFusion]:
    """Elementwise kernels that take a pass of their own over what another layer wrote."""
    missed: list[MissedFusion] = []
    for op in function.body.ops:
        if isinstance(op, npu.Elementwise):
            reasons = [_kept_apart(op, value) for value in activations(op)]
            if reason := "; ".join(dict.fromkeys(filter(None, reasons))):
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
