"""Operators that keep state between calls: SVDF, LSTM and variables."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Block

from ....dialects import nn
from ....dialects.definition import recording
from ....dialects.tensor_types import Tensor, Value, dtype, extents, to_attribute
from ....errors import Error
from ....kernels.arrays import is_float
from .contents import FileTensor
from .grids import as_real, as_stored, grid_of, transposed
from .node import Node, activation, rank_of, reads, reshaped
from .products import bias, weights
from .scope import region_of
from .slicing import sliced


def _variable(node: Node, position: int) -> FileTensor:
    if not (tensor := node.tensor(position)).is_variable:
        raise Error(f"its state {tensor.name!r} is not a variable tensor")
    return tensor


def _matrix(node: Node, position: int) -> Value:
    w = weights(node, position, x=0)
    if rank_of(w) != 2 or 0 in extents(w):
        raise Error(f"input {position} is no matrix")
    return w


@reads("SVDF", options="SVDF")
def svdf(node: Node) -> Value:
    """Each filter weighs its latest features, and each unit adds up `rank` filters."""
    memory = _variable(node, 4)
    features = as_stored(nn.Gemm(node.real(0), _matrix(node, 1), transB=True).out, memory)
    batch, filters = extents(features)
    over_time = _matrix(node, 2)
    length = extents(over_time)[1]
    older = sliced(reshaped(node.stored(4), [batch, filters, length]), {2: range(1, length)})
    latest = nn.Concat([older, reshaped(features, [batch, filters, 1])], 2).out
    node.scope.state.write(memory.name, reshaped(latest, memory.shape))
    rank = node.option("rank")
    if rank < 1 or filters % rank:
        raise Error(f"{filters} filters do not form units of rank {rank}")
    terms = nn.Mul(as_real(latest, memory), over_time).out
    terms = reshaped(terms, [batch, filters // rank, rank * length])
    y = nn.ReduceSum(terms, nn.ints([2]), keepdims=False).out
    if (b := bias(node, 3, x=4, w=2)) is not None:
        y = nn.Add(y, b).out
    name = node.choice("fused_activation_function", "ActivationFunctionType")
    if (grid := grid_of(node.output)) is None:
        return nn.Tanh(y).out if name == "TANH" else activation(y, name)
    # The integer kernel has no activation, and files rely on the output's range for a ReLU.
    if name != "NONE" and (name != "RELU" or (grid.zero_points != -128).any()):
        raise Error(f"in integers, the activation {name} needs an output that implies it")
    return y


_GATES = range(4)
"""Input, forget, cell and output."""
_INPUT_WEIGHTS = 1
_RECURRENT_WEIGHTS = 5
_BIASES = 12
_HIDDEN = 18
_CELL = 19
_GATE_LIMIT = 8
"""In integers, each product of a gate has 3 bits before the point."""


@reads("UNIDIRECTIONAL_SEQUENCE_LSTM", options="UnidirectionalSequenceLSTM")
def lstm(node: Node) -> Value:
    """A scan, since `nn.LSTM` can neither clip the cell nor round its state at each step."""
    if (name := node.choice("fused_activation_function", "ActivationFunctionType")) != "TANH":
        raise Error(f"its activation is {name}; only TANH is supported")
    x = node.real(0)
    if rank_of(x) != 3:
        raise Error(f"its input has {rank_of(x)} axes, not 3")
    time_axis = 0 if node.option("time_major") else 1
    drives = [_drive(node, x, gate) for gate in _GATES]
    recurrent = [_matrix(node, _RECURRENT_WEIGHTS + gate) for gate in _GATES]
    batch = extents(x)[1 - time_axis]
    units = extents(drives[0])[2]
    variables = [_variable(node, _HIDDEN), _variable(node, _CELL)]
    initial = [reshaped(node.stored(position), [batch, units]) for position in (_HIDDEN, _CELL)]
    types = [to_attribute(Tensor(dtype(v), (batch, units))) for v in (*initial, *drives)]
    body = Block(arg_types=types)
    with recording() as ops:
        hidden, cell = _lstm_step(node, body.args, recurrent, variables)
        nn.Yield([hidden, cell, hidden])
    *final, y = nn.Scan(
        [*initial, *drives],
        body=region_of(body, ops),
        num_scan_inputs=len(drives),
        scan_input_axes=(time_axis,) * len(drives),
        scan_output_axes=(time_axis,),
    ).results
    for tensor, value in zip(variables, final, strict=True):
        node.scope.state.write(tensor.name, reshaped(value, tensor.shape))
    return as_real(y, node.output)  # The kernel copies the codes.


def _saturated(node: Node, product: Value) -> Value:
    if is_float(node.tensor(0).dtype):
        return product
    low, high = (nn.constant_like(product, bound) for bound in (-_GATE_LIMIT, _GATE_LIMIT))
    return nn.Clip(product, low, high).out


def _drive(node: Node, x: Value, gate: int) -> Value:
    """What the input adds to a gate, at all steps."""
    y = nn.MatMul(x, transposed(_matrix(node, _INPUT_WEIGHTS + gate), (1, 0))).out
    if (b := bias(node, _BIASES + gate, x=0, w=_INPUT_WEIGHTS + gate)) is None:
        raise Error(f"input {_BIASES + gate} is missing")
    if prod(extents(b)) != extents(y)[2]:
        raise Error(f"input {_BIASES + gate} is not a bias for {extents(y)[2]} units")
    return _saturated(node, nn.Add(y, b).out)


def _lstm_step(
    node: Node,
    arguments: Sequence[Value],
    recurrent: Sequence[Value],
    variables: Sequence[FileTensor],
) -> tuple[Value, Value]:
    """The next hidden state and the next cell, as they are stored."""
    hidden, cell = map(as_real, arguments, variables)
    entering, forget, candidate, leaving = (
        nn.Add(drive, _saturated(node, nn.Gemm(hidden, r, transB=True).out)).out
        for drive, r in zip(arguments[2:], recurrent, strict=True)
    )
    kept = nn.Mul(nn.Sigmoid(forget).out, cell).out
    cell = nn.Add(kept, nn.Mul(nn.Sigmoid(entering).out, nn.Tanh(candidate).out).out).out
    if (limit := node.option("cell_clip")) > 0:
        cell = nn.Clip(cell, nn.constant_like(cell, -limit), nn.constant_like(cell, limit)).out
    cell = as_stored(cell, variables[1])
    hidden = nn.Mul(nn.Sigmoid(leaving).out, nn.Tanh(as_real(cell, variables[1])).out).out
    return as_stored(hidden, variables[0]), cell


@reads("VAR_HANDLE", options="VarHandle")
def var_handle(node: Node) -> Sequence[Value]:
    parts = filter(None, (node.option("container"), node.option("shared_name")))
    node.scope.variables[node.output] = "/".join(parts) or "variable"
    return []


def _variable_name(node: Node) -> str:
    if (name := node.scope.variables.get(node.tensor(0))) is None:
        raise Error("its variable does not come from a VAR_HANDLE of the same subgraph")
    return name


@reads("READ_VARIABLE")
def read_variable(node: Node) -> Value:
    return node.scope.state.read(_variable_name(node), Tensor(node.output.dtype, node.output.shape))


@reads("ASSIGN_VARIABLE")
def assign_variable(node: Node) -> Sequence[Value]:
    node.scope.state.write(_variable_name(node), node.stored(1))
    return []
