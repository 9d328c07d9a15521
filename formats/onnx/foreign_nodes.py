"""Writing `nn.opaque` back as the node that it came from."""

from collections.abc import Mapping

from onnx import NodeProto

from ...dialects import nn
from .nodes import DEFAULT_DOMAIN, domain_of
from .opaque import stored_model
from .schemas import check_unchanged
from .structure import nested_nodes, subgraphs
from .unique_names import UniqueNames


def check_foreign(op: nn.Opaque, opset: int) -> None:
    """Raise unless `op`, with all nodes in its subgraphs, keeps its meaning at `opset`."""
    model = stored_model(op)
    own = next((e.version for e in model.opset_import if domain_of(e) == DEFAULT_DOMAIN), opset)
    for node in nested_nodes(model.graph.node):
        if domain_of(node) == DEFAULT_DOMAIN:
            check_unchanged(node.op_type, own, opset)


def rename_in_subgraphs(node: NodeProto, outer: Mapping[str, str], names: UniqueNames) -> None:
    """Follow the `outer` values to their new names, and keep inner names clear of all others."""
    for graph in subgraphs(node):
        sparse = [tensor.values for tensor in graph.sparse_initializer]
        declared = [*graph.input, *graph.initializer, *sparse]
        defined = [entry.name for entry in declared] + [o for n in graph.node for o in n.output]
        scope = {**outer, **{name: names.claim(name) for name in dict.fromkeys(defined) if name}}
        for entry in (*declared, *graph.output, *graph.value_info):
            entry.name = scope.get(entry.name, entry.name)
        for inner in graph.node:
            inner.input[:] = [scope.get(name, name) for name in inner.input]
            inner.output[:] = [scope.get(name, name) for name in inner.output]
            rename_in_subgraphs(inner, scope, names)
