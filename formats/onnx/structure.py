"""How the nodes of a graph hang together: their subgraphs, the names they read, their order."""

from collections.abc import Iterator, Sequence
from math import prod

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto

from ...errors import Error
from ...limits import MAX_NESTING
from .tensors import text


def node_name(node: NodeProto) -> str:
    return text(node.name or next(filter(None, node.output), node.op_type))


def describe_node(node: NodeProto) -> str:
    return f"node {node_name(node)!r} ({text(node.op_type)})"


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Error(f"subgraphs and function calls nest more than {MAX_NESTING} deep")


def graphs_in(attribute: AttributeProto) -> list[GraphProto]:
    return [attribute.g] if attribute.HasField("g") else list(attribute.graphs)


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [graph for attribute in node.attribute for graph in graphs_in(attribute)]


def nested_nodes(nodes: Sequence[NodeProto], depth: int = 0) -> Iterator[NodeProto]:
    """`nodes`, each after all the nodes in its subgraphs."""
    check_nesting(depth)
    for node in nodes:
        for graph in subgraphs(node):
            yield from nested_nodes(graph.node, depth + 1)
        yield node


def stored_elements(model: ModelProto) -> int:
    """In all initializers and Constant nodes, those of subgraphs and functions included."""
    bodies = (model.graph, *model.functions)
    nodes = [node for body in bodies for node in nested_nodes(body.node)]
    graphs = [model.graph, *(graph for node in nodes for graph in subgraphs(node))]
    tensors = (x for graph in graphs for x in (*graph.initializer, *graph.sparse_initializer))
    values = (value for node in nodes if node.op_type == "Constant" for value in node.attribute)
    return sum(prod(x.dims) for x in tensors) + sum(map(_elements, values))


def _elements(value: AttributeProto) -> int:
    if value.type in (AttributeProto.FLOATS, AttributeProto.INTS, AttributeProto.STRINGS):
        return len(value.floats) + len(value.ints) + len(value.strings)
    return prod(value.t.dims) * prod(value.sparse_tensor.dims)  # What is unset has no dims.


def captures(node: NodeProto, depth: int = 0) -> list[str]:
    """The outer names that the subgraphs of `node` read."""
    names = (name for graph in subgraphs(node) for name in free_names(graph, depth + 1))
    return list(dict.fromkeys(names))


def free_names(graph: GraphProto, depth: int = 0) -> list[str]:
    """The names that `graph` reads and does not define."""
    check_nesting(depth)
    defined = {"", *(entry.name for entry in (*graph.input, *graph.initializer))}
    defined.update(sparse.values.name for sparse in graph.sparse_initializer)
    defined.update(name for node in graph.node for name in node.output)
    read = [name for node in graph.node for name in (*node.input, *captures(node, depth))]
    read += (info.name for info in graph.output)
    return [name for name in read if name not in defined]


def sorted_nodes(nodes: Sequence[NodeProto], reads: Sequence[Sequence[str]]) -> list[int]:
    """The positions of `nodes`, each after those that compute what it `reads`, else in order."""
    producers = {name: i for i, node in enumerate(nodes) for name in node.output if name}
    order: dict[int, None] = {}
    for first in range(len(nodes)):
        path = {} if first in order else {first: iter(reads[first])}
        stack = list(path)
        while stack:
            name = next(path[stack[-1]], None)
            if name is None:
                del path[stack[-1]]
                order[stack.pop()] = None
            elif (producer := producers.get(name)) in path:
                culprit = describe_node(nodes[stack[-1]])
                raise Error(f"{culprit}: it is on a cycle, through its input {name!r}")
            elif producer is not None and producer not in order:
                path[producer] = iter(reads[producer])
                stack.append(producer)
    return list(order)
