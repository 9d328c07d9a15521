"""The graph that a call stands for, be it of a model's own function or of a standard operator."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, TypeProto, defs

from ...dialects.tensor_types import Value
from ...errors import Error, blaming
from ...limits import MAX_INLINED_NODES
from .structure import check_nesting, describe_node, free_names, graphs_in, nested_nodes
from .value_types import type_proto

_Key: TypeAlias = tuple[str, str, str]


class Functions:
    """A model's local functions."""

    def __init__(self, functions: Iterable[FunctionProto]) -> None:
        self._functions = {(f.domain, f.name, f.overload): f for f in functions}
        self._sizes: dict[_Key, int] = {}

    def __iter__(self) -> Iterator[FunctionProto]:
        return iter(self._functions.values())

    def called_by(self, node: NodeProto) -> FunctionProto | None:
        return self._functions.get(_callee(node))

    def check_expansion(self, graph: GraphProto) -> None:
        """Refuse recursion, and calls that multiply beyond reason, before any is inlined."""
        total = 0
        for node in nested_nodes(graph.node) if self._functions else ():
            with blaming(describe_node(node)):
                check_inlined(total := total + self._size(_callee(node), 1))

    def _size(self, key: _Key, depth: int) -> int:
        if key in self._functions and key not in self._sizes:
            check_nesting(depth)
            nodes = nested_nodes(self._functions[key].node)
            self._sizes[key] = sum(1 + self._size(_callee(node), depth + 1) for node in nodes)
        return self._sizes.get(key, 0)


def _callee(node: NodeProto) -> _Key:
    return node.domain, node.op_type, node.overload


def check_inlined(count: int) -> None:
    if count > MAX_INLINED_NODES:
        raise Error(f"functions and loop bodies expand to more than {MAX_INLINED_NODES} nodes")


def standard_function(
    schema: defs.OpSchema, opset: int, node: NodeProto, inputs: Sequence[Value | None]
) -> FunctionProto | None:
    """The body by which ONNX defines this use of an operator, if it has one."""
    api: Any = schema  # Its stubs leave these methods out.
    if api.has_context_dependent_function:
        types = [TypeProto() if value is None else type_proto(value.type) for value in inputs]
        try:
            body = api.get_context_dependent_function_with_opset_version(
                _nearest(api.context_dependent_function_opset_versions, opset),
                node.SerializeToString(),
                [type.SerializeToString() for type in types],
            )
        except Exception:  # C++ exceptions arrive as many types; all mean that there is no body.
            return None
    elif api.has_function:
        body = api.get_function_with_opset_version(_nearest(api.function_opset_versions, opset))
    else:
        return None
    function = FunctionProto.FromString(body)
    for name, attribute in schema.attributes.items():
        if attribute.default_value.type:
            function.attribute_proto.append(attribute.default_value)
            function.attribute_proto[-1].name = name
    if schema.name == "AffineGrid":
        _keep_batch_axis(function)
    return function if function.node else None


def _keep_batch_axis(affine_grid: FunctionProto) -> None:
    """ONNX's body squeezes the rows of `theta` without naming axis 1, and loses a batch of 1."""
    attributes = (attribute for node in affine_grid.node for attribute in node.attribute)
    for branch in (graph for attribute in attributes for graph in graphs_in(attribute)):
        for node in branch.node:
            if node.op_type == "Squeeze" and len(node.input) == 1:
                node.input.append("one_1d")


def _nearest(versions: Sequence[int], opset: int) -> int:
    return max((version for version in versions if version <= opset), default=min(versions))


def instantiate(function: FunctionProto, call: NodeProto) -> GraphProto:
    """The body of `function`, with the attributes of `call` in place of references to them."""
    if len(call.input) > len(function.input) or len(call.output) > len(function.output):
        counts = f"{len(function.input)} inputs and {len(function.output)} outputs"
        raise Error(f"the function has only {counts}")
    for attribute in call.attribute:
        if any(map(free_names, graphs_in(attribute))):
            raise Error(f"the graph passed as {attribute.name!r} may not read outer values")
    given = {entry.name: entry for entry in (*function.attribute_proto, *call.attribute)}
    body = GraphProto(node=function.node)
    for name, wanted in zip(function.output, call.output, strict=False):
        if wanted:
            body.output.add(name=name)
    absent = {*function.input} - {f for f, a in zip(function.input, call.input, strict=False) if a}
    for node in nested_nodes(body.node):
        _resolve_attributes(node, given)
        if absent.intersection(node.input):
            node.input[:] = ["" if name in absent else name for name in node.input]
    return body


def _resolve_attributes(node: NodeProto, given: Mapping[str, AttributeProto]) -> None:
    for position, attribute in reversed(list(enumerate(node.attribute))):
        name, reference = attribute.name, attribute.ref_attr_name
        if reference and reference in given:
            attribute.CopyFrom(given[reference])
            attribute.name = name
        elif reference:
            del node.attribute[position]
