"""Names that are used once in a model."""

from collections import Counter
from collections.abc import Iterable, Mapping

from onnx import NodeProto

from .structure import subgraphs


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
