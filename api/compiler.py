"""From a source to something that runs it. This is the part that a cached program never imports."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_defaults, input_names, main_function, output_names
from ..dialects.loop import layout_of
from ..dialects.tensor_types import Tensor, Value, type_of
from ..engines.build import build_executable
from ..engines.fixed_runner import FixedRunner
from ..engines.native.host import host_cpu
from ..engines.runner import Runner
from ..rewrites.optimizer import optimize_graph
from ..rewrites.rule import Context
from ..targets.files import TargetSource, load_target
from .feeds import Signature
from .graph import Graph
from .options import disabled_names


class Compiled(NamedTuple):
    signature: Signature
    runner: Runner | FixedRunner
    applied: Counter[str]


def context_for(
    target: TargetSource, disable: Iterable[str], *, round_activations: bool = False
) -> Context:
    disabled = disabled_names(disable)
    return Context(disabled, load_target(target), round_activations=round_activations)


def compile_graph(graph: Graph, engine: str, threads: int, context: Context) -> Compiled:
    """`graph` is rewritten in place."""
    function, applied = main_function(graph.module), Counter(graph.applied)
    signature = signature_of(function)
    if is_lowered(function):
        wiring = range(len(signature.inputs)), range(len(signature.outputs))
        return Compiled(
            signature, FixedRunner(build_executable(function, engine, threads), *wiring), applied
        )
    applied += optimize_graph(graph.module, context).applied
    runner = Runner(function.body.block, engine, host_cpu().machine(threads), context)
    return Compiled(signature, runner, applied)


def signature_of(function: FuncOp) -> Signature:
    inputs = dict(zip(input_names(function), map(declared_type, function.args), strict=True))
    defaults = {name: value.data for name, value in input_defaults(function).items()}
    return Signature(inputs, defaults, output_names(function))


def is_lowered(function: FuncOp) -> bool:
    """Whether `function` is in the `loop` dialect already."""
    types = function.function_type
    return any(isinstance(type, MemRefType) for type in (*types.inputs, *types.outputs))


def declared_type(argument: Value) -> Tensor:
    lowered = isinstance(argument.type, MemRefType)
    return Tensor(*layout_of(argument)[:2]) if lowered else type_of(argument)
