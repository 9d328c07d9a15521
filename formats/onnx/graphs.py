"""The nodes of one graph, subgraph or function body to `nn` ops.

A node becomes the op that expresses it, failing that its function body, failing that `nn.opaque`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from onnx import FunctionProto, GraphProto, NodeProto, SparseTensorProto, TensorProto, defs, helper
from xdsl.ir import Attribute, Block, Operation, Region

from ...dialects import nn
from ...dialects.definition import discard, recording
from ...dialects.names import set_origin
from ...dialects.nn.onnx_node import OnnxNode
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import UNKNOWN, Tensor, Value, from_attribute, to_attribute
from ...dialects.xdsl_internals import retype
from ...errors import Error, ShapeError, blaming
from .functions import Functions, check_inlined, instantiate, standard_function
from .metadata import opsets_of
from .nodes import (
    DEFAULT_DOMAIN,
    Inexpressible,
    build_ops,
    checked_schema,
    class_of,
    domain_of,
    plain_node,
    without_stray_attributes,
)
from .opaque import best_type, build_opaque, infer_outputs, standalone_model
from .regions import import_control_flow
from .retired import build_retired, is_retired
from .schemas import STANDARD_SINCE
from .structure import captures, check_nesting, describe_node, nested_nodes, node_name, sorted_nodes
from .tensors import TensorReader, text
from .value_types import is_foreign, value_type

_SMALL_LITERAL = 256


@dataclass
class Source:
    """What all the graphs of one model share."""

    tensors: TensorReader
    functions: Functions
    inlined: int = 0
    least_opset: int = 0
    """The first that defines all the operators which the model uses ahead of their time."""
    literals: dict[bytes, TensorData] = field(default_factory=dict[bytes, TensorData])
    """What small Constant nodes have held. Exporters write the same few thousands of times."""

    def count_nodes(self, graph: GraphProto) -> None:
        self.inlined += sum(1 for _ in nested_nodes(graph.node))
        check_inlined(self.inlined)


@dataclass(frozen=True)
class Place:
    """Where a graph stands in its model."""

    opsets: Mapping[str, int]
    depth: int = 0
    may_never_run: bool = False
    caller: str | None = None
    """Within a function, the node that called it, by whose name all its ops go."""


class GraphImporter:
    """Appends the ops of one graph to `ops`, and knows what each name in that graph stands for."""

    def __init__(
        self, graph: GraphProto, source: Source, place: Place, outer: GraphImporter | None = None
    ) -> None:
        check_nesting(place.depth)
        self.ops: list[Operation] = []
        self._graph, self._source, self._place, self._outer = graph, source, place, outer
        self._values: dict[str, Value] = {}
        self.initializers: dict[str, TensorProto | SparseTensorProto] = {}
        """Those not read yet. Each is placed at its first use, where a reader looks for it."""
        self.initializers |= {tensor.name: tensor for tensor in graph.initializer}
        self.initializers |= {sparse.values.name: sparse for sparse in graph.sparse_initializer}
        self._declared = {info.name: info.type for info in (*graph.value_info, *graph.output)}
        self._outputs = {info.name for info in graph.output}
        self._used = set(self._outputs)

    def define(self, name: str, value: Value) -> None:
        if name in self._values or name in self.initializers:
            raise Error(f"{name!r} is defined twice")
        self._values[name] = value

    def expose(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that the graph defines and does not return. `lookup` will find them."""
        defined = {*self.initializers, *(name for node in self._graph.node for name in node.output)}
        inner = [name for name in names if name and name in defined and name not in self._outputs]
        self._used.update(inner)
        return inner

    def lookup(self, name: str) -> Value:
        if name in self.initializers:
            with blaming(f"initializer {name!r}"):
                self._values[name] = self._add_initializer(self.initializers.pop(name))
        if name in self._values:
            return self._values[name]
        if self._outer is None:
            raise Error(f"nothing defines {name!r}")
        return self._outer.lookup(name)

    def add_nodes(self) -> None:
        nodes = list(self._graph.node)
        reads: list[list[str]] = []
        for node in nodes:
            with blaming(describe_node(node)):
                reads.append([*node.input, *captures(node, self._place.depth)])
        self._used.update(name for names in reads for name in names)
        for position in sorted_nodes(nodes, reads):
            with blaming(describe_node(nodes[position])):
                self._add_node(nodes[position], reads[position])

    def _add_initializer(self, tensor: TensorProto | SparseTensorProto) -> Value:
        if isinstance(tensor, TensorProto) and tensor.data_type == TensorProto.STRING:
            self._add_node(helper.make_node("Constant", [], [tensor.name], value=tensor), [])
            return self._values[tensor.name]
        return self._add_constant(self._source.tensors.read(tensor))

    def _add_constant(self, data: TensorData) -> Value:
        with recording() as ops:
            value = nn.Constant(data).out
        self.ops += ops
        return value

    def _add_node(self, node: NodeProto, reads: Sequence[str]) -> None:
        literal = _literal_of(node)
        if literal in self._source.literals:
            self.define(node.output[0], self._add_constant(self._source.literals[literal]))
            return
        inputs = [self.lookup(name) if name else None for name in reads]
        with recording() as ops:
            try:
                results = self._convert(node, inputs, ops)
            except Error:
                discard(ops)
                raise
        self.ops += (op for op in ops if not _is_leftover(op, results))
        for name, value in results.items():
            self.define(name, value)
        if node.op_type != "Constant" or not ops or not isinstance(ops[0], nn.Constant):
            self._set_origins(ops, node, results)  # A weight is no step, and needs no name.
        elif literal:
            self._source.literals[literal] = ops[0].value

    def _set_origins(
        self, ops: Sequence[Operation], node: NodeProto, results: Mapping[str, Value]
    ) -> None:
        caller = self._place.caller
        names = {} if caller else {value: text(name) for name, value in results.items()}
        for op in ops:
            tensors = [names.get(result, "") for result in op.results]
            set_origin(op, [caller or node_name(node)], tensors if any(tensors) else ())

    def _convert(
        self, node: NodeProto, inputs: Sequence[Value | None], ops: list[Operation]
    ) -> dict[str, Value]:
        """Build the ops for `node` into `ops`. `inputs` ends with what its subgraphs capture."""
        explicit, cls = inputs[: len(node.input)], class_of(node)
        is_standard = cls is not None and not cls.onnx_domain
        if not is_standard and (function := self._source.functions.called_by(node)):
            return self._inline(function, node, explicit, ops)
        if domain_of(node) not in self._place.opsets:
            raise Error(f"the model imports no opset for {domain_of(node)}; is the file truncated?")
        opset = self._place.opsets[domain_of(node)]
        node = without_stray_attributes(node, opset)
        if domain_of(node) == DEFAULT_DOMAIN:
            if is_retired(node.op_type, opset):
                return self._replace_retired(node, opset, inputs)
            if opset < STANDARD_SINCE.get(node.op_type, 0):
                opset = STANDARD_SINCE[node.op_type]
                self._source.least_opset = max(self._source.least_opset, opset)
        schema = checked_schema(node, opset)
        if (schema is None and (cls is None or is_standard)) or any(map(is_foreign, explicit)):
            return self._keep_opaque(node, schema, inputs)
        try:
            if cls is not None:
                return self._express(cls, node, opset, explicit, ops)
            problem = Inexpressible("")
        except Inexpressible as error:
            problem = error
        discard(ops)
        ops.clear()
        try:
            # Whether the node is well-formed is now for ONNX to say.
            results = self._keep_opaque(node, schema, inputs)
        except ShapeError as error:
            raise ShapeError(str(problem) or str(error)) from error
        return (schema and self._try_standard_body(node, schema, opset, explicit, ops)) or results

    def _replace_retired(
        self, node: NodeProto, opset: int, inputs: Sequence[Value | None]
    ) -> dict[str, Value]:
        result = build_retired(node.op_type, plain_node(node, opset, inputs, self._source.tensors))
        return self._keep_opaque(node, None, inputs) if result is None else {node.output[0]: result}

    def _express(
        self,
        cls: type[nn.NN],
        node: NodeProto,
        opset: int,
        inputs: Sequence[Value | None],
        ops: list[Operation],
    ) -> dict[str, Value]:
        plain = plain_node(node, opset, inputs, self._source.tensors)
        if not issubclass(cls, nn.ControlFlow):
            results = build_ops(cls, plain, ops, may_never_run=self._place.may_never_run)
        elif (results := self._control_flow(cls, plain)) is None:
            raise Inexpressible("")
        skipped = cls.skipped_outputs if issubclass(cls, nn.Fused) else ()
        names = [name for position, name in enumerate(node.output) if position not in skipped]
        named = {name: value for name, value in zip(names, results, strict=False) if name}
        if any(name in self._used and name not in named for name in node.output if name):
            raise Inexpressible(f"expected at most {len(results)} outputs")
        return named

    def _control_flow(self, cls: type[nn.ControlFlow], node: OnnxNode) -> Sequence[Value] | None:
        if cls is nn.Scan and node.opset < 9:  # It has a batch axis and sequence lengths.
            return None
        try:
            return import_control_flow(cls, node, self._import_region)
        except ShapeError:
            if self._place.may_never_run:
                return None
            raise

    def _import_region(self, graph: GraphProto, types: Sequence[Tensor]) -> Region:
        self._source.count_nodes(graph)
        place = replace(self._place, depth=self._place.depth + 1, may_never_run=True)
        inner = GraphImporter(graph, self._source, place, self)
        names = [info.name for info in graph.input if info.name not in inner.initializers]
        if len(names) != len(types):
            raise Error(f"expected {len(types)} inputs, got {len(names)}")
        block = Block(arg_types=map(to_attribute, types))
        for name, argument in zip(names, block.args, strict=True):
            inner.define(name, argument)
        results = inner._run()
        with recording() as end:
            nn.Yield(results)
        block.add_ops(inner.ops + end)
        return Region(block)

    def _inline(
        self,
        function: FunctionProto,
        call: NodeProto,
        inputs: Sequence[Value | None],
        ops: list[Operation],
    ) -> dict[str, Value]:
        body = instantiate(function, call)
        self._source.count_nodes(body)
        place = replace(
            self._place,
            opsets={**self._place.opsets, **opsets_of(function)},
            depth=self._place.depth + 1,
            caller=self._place.caller or node_name(call),
        )
        inner = GraphImporter(body, self._source, place)
        for name, value in zip(function.input, inputs, strict=False):
            if value is not None:
                inner.define(name, value)
        results = dict(zip(filter(None, call.output), inner._run(), strict=True))
        for name, value in results.items():
            if isinstance(value.owner, nn.Opaque) and value not in inputs:
                retype(value, best_type(value.type, self._declared_type(name)))
        ops += inner.ops
        return results

    def _run(self) -> list[Value]:
        """Import an inner graph and return its outputs. If that fails, none of its ops remain."""
        try:
            self.add_nodes()
            return [self.lookup(info.name) for info in self._graph.output]
        except Error:
            discard(self.ops)
            raise

    def _try_standard_body(
        self,
        node: NodeProto,
        schema: defs.OpSchema,
        opset: int,
        inputs: Sequence[Value | None],
        ops: list[Operation],
    ) -> dict[str, Value] | None:
        """Put the operator's function body in place of `ops`, unless part of it is opaque too."""
        if (function := standard_function(schema, opset, node, inputs)) is None:
            return None
        body: list[Operation] = []
        try:
            results = self._inline(function, node, inputs, body)
        except Error:
            return None
        if any(isinstance(inner, nn.Opaque) for op in body for inner in op.walk()):
            discard(body)
            return None
        discard(ops)
        ops[:] = body
        return results

    def _keep_opaque(
        self, node: NodeProto, schema: defs.OpSchema | None, inputs: Sequence[Value | None]
    ) -> dict[str, Value]:
        source, names = self._source, [name for name in node.output if name]
        model = standalone_model(node, self._place.opsets, source.tensors, source.functions)
        operands = [value for value in inputs if value is not None]
        try:
            inferred = {} if schema is None else infer_outputs(model, schema, operands)
        except ShapeError:
            if not self._place.may_never_run:
                raise
            inferred = {}
        types = [best_type(inferred.get(name), self._declared_type(name)) for name in names]
        return dict(zip(names, build_opaque(model, inputs, types).results, strict=True))

    def _declared_type(self, name: str) -> Attribute:
        if name not in self._declared:
            return to_attribute(Tensor(UNKNOWN, None))
        declared = value_type(self._declared[name])
        type = from_attribute(declared)
        if name in self._outputs and type.shape is not None:  # Their extents are often stale.
            return to_attribute(Tensor(type.dtype, (None,) * len(type.shape)))
        return declared


def _is_leftover(op: Operation, results: Mapping[str, Value]) -> bool:
    """Whether `op` was made from an attribute that turned out not to matter."""
    return isinstance(op, nn.Constant) and not op.out.first_use and op.out not in results.values()


def _literal_of(node: NodeProto) -> bytes:
    """All that a small and plain Constant node says, but for its names; else nothing."""
    is_plain = node.op_type == "Constant" and not node.domain and not node.input
    if not is_plain or len(node.attribute) != 1 or len(node.output) != 1 or not node.output[0]:
        return b""
    (attribute,) = node.attribute
    is_small_tensor = attribute.HasField("t") and attribute.ByteSize() <= _SMALL_LITERAL
    return attribute.SerializeToString() if is_small_tensor else b""
