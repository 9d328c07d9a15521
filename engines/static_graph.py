"""A whole graph with static shapes, as a build needs it: nothing is left to specialize."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block

from ..dialects import nn
from ..dialects.function import (
    initial_states,
    input_defaults,
    input_names,
    main_function,
    make_function,
    output_names,
    returned,
)
from ..dialects.names import describe
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import UNKNOWN, Value, type_of
from ..errors import Error
from ..lowering.segments import Fact, Segment, cut_segment, first_of
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_passes
from ..rewrites.rule import Context
from ..rewrites.settings import set_context
from .native.standalone import interpreted


def static_graph(module: ModuleOp, context: Context, *, takes_regions: bool = False) -> ModuleOp:
    """The optimized graph, or an error that names what prevents it. `module` is rewritten.

    With `takes_regions`, it may keep the loops and branches that can be one step.
    """
    set_context(module, context)
    run_passes(module, [OptimizeGraph()])
    module = _without_boundaries(main_function(module), takes_regions)
    set_context(module, context)
    run_passes(module, [OptimizeGraph()])
    return module


@dataclass(frozen=True)
class _StaticFacts:
    known: dict[Value, Fact]
    symbols: dict[str, int] = field(default_factory=dict[str, int])

    def of(self, value: Value) -> Fact:
        return self.known[value]

    def elements(self, value: Value) -> None:
        return None


def _without_boundaries(function: FuncOp, takes_regions: bool) -> ModuleOp:
    """`function` as one segment. An input with a default is fixed to it, unless it is state."""
    states = initial_states(function)
    defaults = {name: x for name, x in input_defaults(function).items() if name not in states}
    facts: dict[Value, Fact] = {}
    fed: dict[str, Value] = {}
    for name, argument in zip(input_names(function), function.args, strict=True):
        facts[argument] = defaults[name] if name in defaults else _static_type(name, argument)
        if name not in defaults:
            fed[name] = argument
    start = first_of(function.body.block)
    segment = cut_segment(start, _StaticFacts(facts), takes_regions=takes_regions)
    if segment.end is not function.body.block.last_op:
        raise interpreted(describe(segment.end), _why_it_ends(segment))

    # A segment has only the inputs that it reads, and only the outputs that it computes.
    inner, body = main_function(segment.module), Block(arg_types=[v.type for v in fed.values()])
    copies = dict[Value, Value](zip(fed.values(), body.args, strict=True))
    for (value, _), argument in zip(segment.inputs, inner.args, strict=True):
        argument.replace_all_uses_with(copies[value])
    copies.update(zip(segment.outputs, returned(inner), strict=True))
    *ops, end = inner.body.block.ops
    inner.body.block.erase_op(end)
    body.add_ops(map(inner.body.block.detach_op, ops))
    for value in dict.fromkeys(v for v in returned(function) if v not in copies):
        source = value.owner
        data = (
            source.value if isinstance(source, nn.Constant) else (facts | segment.constants)[value]
        )
        assert isinstance(data, TensorData)
        body.add_op(constant := nn.Constant(data))
        copies[value] = constant.out
    results = [copies[value] for value in returned(function)]
    return ModuleOp([make_function(body, results, list(fed), output_names(function))])


def _static_type(name: str, argument: Value) -> Fact:
    type = type_of(argument)
    if type.dtype == UNKNOWN:
        raise Error(f"input {name!r} is not a tensor of numbers")
    if type.static_shape is None:
        raise Error(f"input {name!r} is {type}, but a build needs static shapes; give --shape")
    return type


def _why_it_ends(segment: Segment) -> str:
    if isinstance(segment.end, nn.Opaque):
        return "npuc has no op for it"
    if isinstance(segment.end, nn.ControlFlow):
        return "it decides at run time which steps run"
    return "its result shapes depend on data"
