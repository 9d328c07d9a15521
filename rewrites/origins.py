"""Handing the names of ONNX nodes and tensors from the ops a rewrite removes to those it builds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from xdsl.ir import Operation, OpResult

from ..dialects.names import node_names, set_origin, tensor_names
from ..dialects.nn import Constant
from ..dialects.tensor_types import Value

_Nodes: TypeAlias = "str | tuple[_Nodes, ...]"
"""Node names as a tree: joining lists at each step would be quadratic along a chain."""


class Origins:
    """The origins of new ops, held aside until `write` puts them into locations."""

    def __init__(self) -> None:
        self._nodes: dict[Operation, _Nodes] = {}
        self._tensors: dict[Value, str] = {}

    def hand_over(
        self,
        root: Operation,
        removed: Sequence[Operation],
        built: Sequence[Operation],
        replacements: Mapping[Value, Value],
    ) -> None:
        """Give `built` the nodes of `removed`, and each new value the name of the one it replaces.

        An op that is rebuilt hands its nodes to its own kind only, or a transpose that sinks
        through a network would leave every node that it has passed on every later op.
        """
        results = set(replacements.values())
        new_ops = [op for op in built if not node_names(op)]  # Others have left a branch.
        heirs = [op for op in new_ops if not isinstance(op, Constant) or op.out in results]
        kinds = {type(heir) for heir in heirs} - {Constant}
        legacy = [(type(op), self._nodes_of(op)) for op in removed]
        for heir in heirs:
            share = tuple(
                nodes for kind, nodes in legacy if kind is type(heir) or kind not in kinds
            )
            self._nodes[heir] = share or self._nodes_of(root)
        for old, new in replacements.items():
            if new.owner in heirs:
                self._tensors[new] = self._tensor_name(old)
        for heir in heirs:
            heir.location = root.location  # Good enough for an error message until `write`.
        for op in removed:
            self._nodes.pop(op, None)
            for result in op.results:
                self._tensors.pop(result, None)

    def write(self) -> None:
        for op, nodes in self._nodes.items():
            tensors = [self._tensor_name(result) for result in op.results]
            set_origin(op, _flatten(nodes), tensors if any(tensors) else ())

    def _nodes_of(self, op: Operation) -> _Nodes:
        return self._nodes[op] if op in self._nodes else node_names(op)

    def _tensor_name(self, value: Value) -> str:
        assert isinstance(value, OpResult)
        if value.op in self._nodes:
            return self._tensors.get(value, "")
        names = tensor_names(value.op)
        return names[value.index] if value.index < len(names) else ""


def _flatten(nodes: _Nodes) -> list[str]:
    names: dict[str, None] = {}
    seen: set[int] = set()  # Branches are shared, and hashing one would walk all of it.
    stack = [nodes]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            names[item] = None
        elif id(item) not in seen:
            seen.add(id(item))
            stack += reversed(item)
    return list(names)
