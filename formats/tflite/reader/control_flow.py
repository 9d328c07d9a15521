"""Operators that call subgraphs."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Block, Region

from ....dialects import nn
from ....dialects.definition import recording
from ....dialects.tensor_types import Tensor, Value, static_shape, to_attribute, type_of
from ....errors import Error
from ....kernels.arrays import BOOL, I64
from ....limits import MAX_INLINED_NODES, MAX_NESTING
from .contents import Operator, Subgraph
from .node import Node, reads, reshaped
from .scope import region_of
from .state import State

_CALLS = {
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "WHILE": ("cond_subgraph_index", "body_subgraph_index", "cond_subgraph_index"),
    "CALL_ONCE": ("init_subgraph_index",),
}
"""The options that name a subgraph, as often as it is read."""


def reachable(subgraphs: Sequence[Subgraph], operators: Sequence[Operator]) -> list[Operator]:
    """These operators and those of the subgraphs that they call, if that comes to an end."""
    sizes: dict[int, int] = {}

    def size(operators: Iterable[Operator], depth: int) -> int:
        total = 0
        for operator in operators:
            total += 1
            for name in _CALLS.get(operator.kind, ()):
                index: int = operator.options.get(name, 0)
                if not 0 < index < len(subgraphs):
                    raise Error(f"{operator.kind} cannot call subgraph {index}")
                if depth == MAX_NESTING:
                    raise Error(f"subgraphs call themselves, or nest over {MAX_NESTING} deep")
                if index not in sizes:
                    sizes[index] = size(subgraphs[index].operators, depth + 1)
                total += sizes[index]
        return total

    if size(operators, 0) > MAX_INLINED_NODES:
        raise Error(f"its subgraphs expand to over {MAX_INLINED_NODES:,} nodes")
    return [*operators, *(operator for index in sizes for operator in subgraphs[index].operators)]


def _call(
    node: Node, index: int, arguments: Sequence[Value], state: State | None = None
) -> list[Value]:
    scope = node.scope.inner(index, state)
    graph = scope.graph
    if len(arguments) != len(graph.inputs):
        raise Error(f"subgraph {index} takes {len(graph.inputs)} inputs, not {len(arguments)}")
    for tensor, value in zip(graph.inputs, arguments, strict=True):
        scope.define(tensor, value)
    scope.add_nodes(graph.operators)
    return [scope.lookup(tensor) for tensor in graph.outputs]


@reads("IF", options="If")
def branch(node: Node) -> Sequence[Value]:
    arguments = [node.stored(position) for position in range(1, len(node.inputs))]
    regions: list[Region] = []
    for option in _CALLS["IF"]:
        with recording() as ops:
            nn.Yield(_call(node, node.option(option), arguments))
        regions.append(region_of(Block(), ops))
    return nn.If(reshaped(node.stored(0), ()), *regions).results


@reads("WHILE", options="While")
def loop(node: Node) -> Sequence[Value]:
    """The condition is read twice: before the loop, and at the end of its body."""
    condition = node.option("cond_subgraph_index")
    initial = [node.stored(position) for position in range(len(node.inputs))]
    counters = [to_attribute(Tensor(element, ())) for element in (I64, BOOL)]
    body = Block(arg_types=[*counters, *(value.type for value in initial)])
    with recording() as ops:
        results = _call(node, node.option("body_subgraph_index"), body.args[2:])
        if len(results) != len(initial):
            raise Error(f"its body takes {len(initial)} values and gives {len(results)}")
        carried = list(map(_carried, results, initial))
        nn.Yield([_holds(node, condition, carried), *carried])
    return nn.Loop(None, _holds(node, condition, initial), initial, region_of(body, ops)).results


def _holds(node: Node, condition: int, values: Sequence[Value]) -> Value:
    if len(results := _call(node, condition, values)) != 1:
        raise Error(f"its condition gives {len(results)} values")
    return reshaped(results[0], ())


def _carried(result: Value, initial: Value) -> Value:
    """The body was read for the shapes that enter the loop, so they have to last."""
    dims = static_shape(initial)
    if dims is None or not type_of(result).compatible(type_of(initial)):
        raise Error(f"a value of {type_of(initial)} becomes {type_of(result)} in the loop")
    return reshaped(result, dims)


@reads("CALL_ONCE", options="CallOnce")
def call_once(node: Node) -> Sequence[Value]:
    """What it assigns becomes the defaults of the state."""
    with node.scope.state.initializing() as state:
        return _call(node, node.option("init_subgraph_index"), [], state)
