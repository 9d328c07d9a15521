"""Small `.tflite` files, made with LiteRT's own bindings, and the runtimes that judge them."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


@dataclass(eq=False)
class T:
    """A tensor. One with `data` is a constant; one that nothing computes is an input."""

    shape: tuple
    dtype: str = "float32"
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    data: object = None
    variable: bool = False
    signature: tuple | None = None
    span: tuple | None = None
    """The range of the random values that it is fed."""
    name: str = ""


def const(data, dtype="int32", *grid):
    data = np.asarray(data, dtype)
    return T(data.shape, dtype, *grid, data=data)


@dataclass
class Op:
    kind: str
    inputs: list
    outputs: list
    table: str = ""
    options: dict = field(default_factory=dict)


def op(kind, inputs, outputs, table="", **options):
    return Op(kind, inputs, outputs if isinstance(outputs, list) else [outputs], table, options)


@dataclass
class Net:
    """A subgraph. Unless they are given, its inputs and outputs are the loose ends."""

    ops: list
    inputs: list | None = None
    outputs: list | None = None

    def __post_init__(self):
        read = dict.fromkeys(t for op in self.ops for t in op.inputs if t)
        made = [t for op in self.ops for t in op.outputs]
        if self.inputs is None:
            self.inputs = [t for t in read if t.data is None and not t.variable and t not in made]
        if self.outputs is None:
            self.outputs = [t for t in made if t not in read]
        self.tensors = list(dict.fromkeys([*self.inputs, *read, *made, *self.outputs]))


def model_of(*nets):
    model = schema.ModelT()
    model.version = 3
    model.buffers = [schema.BufferT()]
    model.operatorCodes = []
    model.subgraphs = [_subgraph(model, net) for net in nets]
    return model


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def build(*nets):
    return packed(model_of(*nets))


def _subgraph(model, net):
    def indices(tensors):
        return [-1 if t is None else net.tensors.index(t) for t in tensors]

    graph = schema.SubGraphT()
    graph.tensors = [_tensor(model, t, t.name or f"t{i}") for i, t in enumerate(net.tensors)]
    graph.inputs = indices(net.inputs)
    graph.outputs = indices(net.outputs)
    graph.operators = []
    for op in net.ops:
        operator = schema.OperatorT()
        operator.opcodeIndex = len(model.operatorCodes)
        model.operatorCodes.append(_code(op.kind))
        operator.inputs = indices(op.inputs)
        operator.outputs = indices(op.outputs)
        if op.table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{op.table}Options")
            operator.builtinOptions = getattr(schema, f"{op.table}OptionsT")(**op.options)
        graph.operators.append(operator)
    return graph


def _code(kind):
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.customCode = None if hasattr(schema.BuiltinOperator, kind) else kind
    return code


def _tensor(model, t, name):
    tensor = schema.TensorT()
    tensor.name = name
    tensor.shape = list(t.shape)
    tensor.shapeSignature = t.signature
    tensor.type = getattr(schema.TensorType, t.dtype.upper())
    tensor.isVariable = t.variable
    if t.scale is not None:
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale = np.float32(t.scale).ravel()
        tensor.quantization.zeroPoint = np.full(np.size(t.scale), t.zero_point, np.int64)
        tensor.quantization.quantizedDimension = t.axis
    if t.data is not None:
        tensor.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT(np.frombuffer(t.data.tobytes(), np.uint8)))
    return tensor


def random_values(t, rng):
    if t.dtype == "bool":
        return np.asarray(rng.random(t.shape) < 0.7)
    if t.dtype.startswith("float"):
        return np.asarray(rng.uniform(*(t.span or (-3, 3)), t.shape), t.dtype)
    codes = np.iinfo(t.dtype)
    low, high = t.span or ((-20, 20) if t.scale is None else (codes.min, codes.max))
    return np.asarray(rng.integers(low, high, t.shape, endpoint=True), t.dtype)


def run_litert(content, calls):
    """The outputs of each of several calls of one interpreter."""
    interpreter = Interpreter(
        model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    inputs = [details["index"] for details in interpreter.get_input_details()]
    for index, x in zip(inputs, calls[0], strict=True):
        interpreter.resize_tensor_input(index, x.shape, strict=True)
    interpreter.allocate_tensors()
    for feeds in calls:
        for index, x in zip(inputs, feeds, strict=True):
            interpreter.set_tensor(index, x)
        interpreter.invoke()
        yield [interpreter.get_tensor(y["index"]) for y in interpreter.get_output_details()]


def run_micro(content, calls):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    count = schema.Model.GetRootAs(content).Subgraphs(0).OutputsLength()
    for feeds in calls:
        for position, x in enumerate(feeds):
            interpreter.set_input(x, position)
        interpreter.invoke()
        yield [interpreter.get_output(position) for position in range(count)]
