"""A legal function to the nodes and initializers of an ONNX graph."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, helper
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from ...dialects import nn, quant
from ...dialects.function import input_defaults, input_names, output_names, returned
from ...dialects.names import node_names, tensor_names
from ...dialects.nn.onnx_spelling import Spelling, Wire
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import UNKNOWN, Value, dtype, type_of
from ...errors import Error
from ...kernels.arrays import I8, DType
from .legalize import LegalFunction
from .nodes import DEFAULT_DOMAIN, domain_of
from .opaque import stored_model
from .schemas import schema_at
from .unique_names import UniqueNames, bound_names, rename_in_subgraphs
from .value_types import type_proto
from .weights import SMALL, Weights, element_code


class GraphWriter:
    """Fills the graph of `model` in place: protobuf copies any message that is appended."""

    def __init__(self, legal: LegalFunction, model: ModelProto) -> None:
        self._legal, self._model = legal, model
        self.weights = Weights()
        self.domains: dict[str, int] = {}
        """The version of each domain in use, other than the standard one."""
        self._names: dict[Wire, str] = {}
        self._node_names = UniqueNames()
        self._tensor_names = UniqueNames(_fixed_names(legal.function))

    def write(self) -> None:
        function, graph = self._legal.function, self._model.graph
        defaults = input_defaults(function)
        inputs: dict[str, Value] = dict(zip(input_names(function), function.args, strict=True))
        for name, argument in inputs.items():
            self._names[argument] = name
            self._declare(graph.input, name, argument)
            if name in defaults:
                self.weights.add(graph.initializer.add(name=name), defaults[name].data)
        outputs: dict[str, Value] = {}
        for name, value in zip(output_names(function), returned(function), strict=True):
            if inputs.get(name, value) is not value or outputs.setdefault(name, value) is not value:
                raise Error(f"output {name!r} shares its name with another tensor")
            self._declare(graph.output, name, value)
        computed = {name: value for name, value in outputs.items() if name not in inputs}
        self._write_block(function.body.block, graph, computed)

    def _write_region(self, region: Region, graph: GraphProto) -> None:
        for argument in region.block.args:
            self._names[argument] = self._tensor_names.numbered("a")
            self._declare(graph.input, self._names[argument], argument)
        results = list(nn.yielded(region))
        if _passes_condition_on(region):
            condition = results.pop(0)
            self._declare(graph.output, self._names[condition], condition)
        outputs = {self._tensor_names.numbered("r"): value for value in results}
        for name, value in outputs.items():
            self._declare(graph.output, name, value)
        self._write_block(region.block, graph, outputs)
        self._declare_sizes(region.block, graph)

    def _declare_sizes(self, block: Block, graph: GraphProto) -> None:
        """ONNX's checker takes `sizes` of unknown length for empty, and sees no outer constants."""
        named = {info.name for info in (*graph.input, *graph.output)}
        wanted = dict.fromkeys(op.sizes for op in block.ops if isinstance(op, nn.Resize))
        for sizes in filter(None, wanted):
            is_local = sizes.owner in self._legal.nodes and sizes.owner.parent is block
            if is_local and self._name(sizes) not in named:
                self._declare(graph.value_info, self._name(sizes), sizes)

    def _declare(self, entries: Any, name: str, value: Value) -> None:
        type = type_proto(value.type)
        entries.add(name=name, type=type if type.ByteSize() else None)

    def _write_block(self, block: Block, graph: GraphProto, outputs: dict[str, Value]) -> None:
        """An output takes its name from the start if a node here computes it, or else by a copy."""
        for name, value in outputs.items():
            if (op := value.owner) in self._legal.nodes and op.parent is block:
                self._names.setdefault(value, name)
        for op in block.ops:
            if op in self._legal.nodes:
                self._write_op(op, graph)
        for name, value in outputs.items():
            if self._names.get(value) == name:
                continue
            if isinstance(op := value.owner, nn.Constant) and op.value.data.nbytes <= SMALL:
                node = graph.node.add(op_type="Constant", output=[name])
                self._write_attribute(node, "value", op.value, None)
            else:
                graph.node.add(op_type="Identity", input=[self._name(value)], output=[name])

    def _write_op(self, op: Operation, graph: GraphProto) -> None:
        for result, name in zip(op.results, tensor_names(op), strict=False):
            if name and result not in self._names:
                self._names[result] = self._tensor_names.claim(name)
        if isinstance(op, nn.Opaque):
            self._name_node(self._write_foreign(op, graph), op)
        for spelling in self._legal.nodes[op]:
            if _is_signed_weight(op) and spelling.op_type == "DequantizeLinear":
                self._unshare(spelling.inputs[::2])  # The codes and the zero point.
            self._name_node(self._write_node(spelling, graph), op)

    def _unshare(self, wires: Sequence[Wire | None]) -> None:
        """Have the constants among `wires` written anew."""
        for wire in wires:
            if wire is not None and isinstance(data := _stored(wire), TensorData):
                self._names.pop(data, None)

    def _name_node(self, node: NodeProto, op: Operation) -> None:
        """A node that went by the name of its first output had none, and gets none."""
        origin = next(iter(node_names(op)), None)
        if origin is None or origin in node.output[:1]:
            node.ClearField("name")
        else:
            node.name = self._node_names.claim(origin)

    def _write_node(self, spelling: Spelling, graph: GraphProto) -> NodeProto:
        inputs, outputs = self._listed(spelling.inputs), self._listed(spelling.outputs)
        # A Loop's first two inputs are listed even if there is nothing after them.
        inputs += [""] * (2 - len(inputs) if spelling.op_type == "Loop" else 0)
        node = graph.node.add(op_type=spelling.op_type, input=inputs, output=outputs)
        if spelling.domain not in ("", DEFAULT_DOMAIN):
            node.domain = spelling.domain
            self._use_domain(spelling.domain, spelling.since)
        schema = None if spelling.domain else schema_at(spelling.op_type, self._legal.opset)
        for name, value in spelling.attributes.items():
            if value is not None:
                self._write_attribute(node, name, value, schema and schema.attributes[name].kind)
        return node

    def _write_attribute(self, node: NodeProto, name: str, value: Any, kind: Any) -> None:
        if isinstance(value, Region):
            subgraph = node.attribute.add(name=name, type=AttributeProto.GRAPH).g
            subgraph.name = name
            self._write_region(value, subgraph)
        elif isinstance(value, TensorData):
            tensor = node.attribute.add(name=name, type=AttributeProto.TENSOR).t
            self.weights.add(tensor, value.data)
        else:
            node.attribute.append(helper.make_attribute(name, _plain(value, kind), attr_type=kind))

    def _write_foreign(self, op: nn.Opaque, graph: GraphProto) -> NodeProto:
        carried = stored_model(op)
        given = [self._name(value) for value in op.operands]
        own = len(given) - len(op.captures)
        bound = bound_names(carried.graph.node[0])
        captures = {
            old: self._copy(new, graph) if new != old and new in bound else new
            for old, new in zip(op.captures, given[own:], strict=True)
        }
        node = graph.node.add()
        node.CopyFrom(carried.graph.node[0])
        inputs, results = iter(given), map(self._name, op.results)
        node.input[:] = [name and next(inputs) for name in node.input]
        node.output[:] = [name and next(results) for name in node.output]
        rename_in_subgraphs(node, captures, self._tensor_names)
        for entry in carried.opset_import:
            if domain_of(entry) != DEFAULT_DOMAIN:
                self._use_domain(entry.domain, entry.version)
        if op.domain:  # Nothing else says what a foreign op gives.
            for result in op.results:
                if type_of(result).dtype != UNKNOWN and not _is_returned(result):
                    self._declare(graph.value_info, self._name(result), result)
        return node

    def _copy(self, name: str, graph: GraphProto) -> str:
        """Another name for a tensor whose own is hidden within a subgraph."""
        copy = self._tensor_names.numbered("t")
        graph.node.add(op_type="Identity", input=[name], output=[copy])
        return copy

    def _use_domain(self, domain: str, version: int) -> None:
        self.domains[domain] = max(version, self.domains.get(domain, version))

    def _listed(self, wires: Sequence[Wire | None]) -> list[str]:
        names = ["" if wire is None else self._name(wire) for wire in wires]
        while names and not names[-1]:
            names.pop()
        return names

    def _name(self, wire: Wire) -> str:
        """Equal constants, in whichever region, are one initializer, made at its first use."""
        wire = _stored(wire)
        if wire in self._names:
            return self._names[wire]
        name = self._tensor_names.numbered("c" if isinstance(wire, TensorData) else "t")
        if isinstance(wire, TensorData):
            self.weights.add(self._model.graph.initializer.add(name=name), wire.data)
        return self._names.setdefault(wire, name)


def _fixed_names(function: FuncOp) -> list[str]:
    foreign = [
        stored_model(op).graph.node[0] for op in function.walk() if isinstance(op, nn.Opaque)
    ]
    bound = [name for node in foreign for name in bound_names(node)]
    return [*input_names(function), *output_names(function), *bound]


def _stored(wire: Wire) -> Wire:
    """The data of a constant, or else `wire` itself."""
    if isinstance(wire, SSAValue) and isinstance(wire.owner, nn.Constant):
        return wire.owner.value
    return wire


def _is_signed_weight(op: Operation) -> bool:
    """With `session.x64quantprecision`, ONNX Runtime refuses two that share an initializer."""
    return (
        isinstance(op, quant.Dequantize)
        and not op.block_size
        and dtype(op.x) == I8
        and isinstance(op.x.owner, nn.Constant)
    )


def _passes_condition_on(region: Region) -> bool:
    """Such a loop body may list its input as its output, with no copy between them."""
    is_loop = isinstance(region.parent, nn.Loop)
    return is_loop and nn.yielded(region)[0] is region.block.args[1]


def _is_returned(value: Value) -> bool:
    return any(use.operation.has_trait(IsTerminator) for use in value.uses)


def _plain(value: Any, kind: int | None) -> Any:
    """`value` as `make_attribute` takes it."""
    if isinstance(value, np.dtype):
        return element_code(cast(DType, value))
    if kind == AttributeProto.FLOAT:
        return float(value)
    return int(value) if isinstance(value, bool) else value
