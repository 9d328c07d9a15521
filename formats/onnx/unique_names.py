"""Names that are used once in a model."""

from collections import Counter
from collections.abc import Iterable, Mapping

from onnx import NodeProto

from .nodes import DEFAULT_DOMAIN, domain_of
from .structure import nested_nodes, subgraphs


class UniqueNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts = Counter[str]()

    def claim(self, wish: str) -> str:
        """`wish` if it is free, and otherwise `wish_1`, `wish_2` and so on."""
        if wish in self._taken:
            return self.numbered(f"{wish}_")
        self._taken.add(wish)
        return wish

    def numbered(self, stem: str) -> str:
        while True:
            self._counts[stem] += 1
            if (name := f"{stem}{self._counts[stem]}") not in self._taken:
                return self.claim(name)


def bound_names(node: NodeProto) -> set[str]:
    """The names within `node`, at any depth, that must stay as they are."""
    return {name for inner in nested_nodes([node]) for name in _interface(inner)}


def _interface(node: NodeProto) -> set[str]:
    """A foreign operator, such as BeamSearch, may find its subgraphs' values by name."""
    graphs = [] if domain_of(node) == DEFAULT_DOMAIN else subgraphs(node)
    return {info.name for graph in graphs for info in (*graph.input, *graph.output)}


def rename_in_subgraphs(node: NodeProto, outer: Mapping[str, str], names: UniqueNames) -> None:
    """Follow the `outer` values to their new names, and keep inner names clear of all others."""
    kept = {"", *_interface(node)}
    for graph in subgraphs(node):
        sparse = [tensor.values for tensor in graph.sparse_initializer]
        declared = [*graph.input, *graph.initializer, *sparse]
        defined = [entry.name for entry in declared] + [o for n in graph.node for o in n.output]
        scope = dict(outer)
        for name in dict.fromkeys(defined):
            scope[name] = name if name in kept else names.claim(name)
        for entry in (*declared, *graph.output, *graph.value_info):
            entry.name = scope.get(entry.name, entry.name)
        for inner in graph.node:
            inner.input[:] = [scope.get(name, name) for name in inner.input]
            inner.output[:] = [scope.get(name, name) for name in inner.output]
            rename_in_subgraphs(inner, scope, names)
