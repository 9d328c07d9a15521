"""Operators that keep state between calls: SVDF, LSTM and variables."""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.ir import Block

from ....dialects import nn
from ....dialects.definition import recording
from ....dialects.tensor_types import Tensor, Value, dtype, extents, to_attribute
from ....errors import Error
from ....kernels.arrays import F32, I16, is_float
from .contents import FileTensor, Grid
from .grids import as_real, as_stored, dequantized, grid_of, quantized, transposed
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


_GATES = _INPUT, _FORGET, _CANDIDATE, _OUTPUT = range(4)
_INPUT_WEIGHTS = 1
_RECURRENT_WEIGHTS = 5
_BIASES = 12
_HIDDEN = 18
_CELL = 19
_SUM_SCALE = 2**-12
_GATE_SCALE = 2**-15
"""The integer kernel's int16 steps, before a gate's activation and after it."""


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


def _rounded(node: Node, x: Value, scale: float) -> Value:
    """As the kernel holds it between two of its steps."""
    if is_float(node.tensor(0).dtype):
        return x
    grid = _int16_grid(scale)
    return dequantized(quantized(x, grid, I16), grid)


def _int16_grid(scale: float) -> Grid:
    return Grid(np.array([scale], F32), np.zeros(1, I16))


def _drive(node: Node, x: Value, gate: int) -> Value:
    """What the input adds to a gate, at all steps. In integers these are codes."""
    y = nn.MatMul(x, transposed(_matrix(node, _INPUT_WEIGHTS + gate), (1, 0))).out
    if (b := bias(node, _BIASES + gate, x=0, w=_INPUT_WEIGHTS + gate)) is None:
        raise Error(f"input {_BIASES + gate} is missing")
    if prod(extents(b)) != extents(y)[2]:
        raise Error(f"input {_BIASES + gate} is not a bias for {extents(y)[2]} units")
    y = nn.Add(y, b).out
    return y if is_float(node.tensor(0).dtype) else quantized(y, _int16_grid(_SUM_SCALE), I16)


def _lstm_step(
    node: Node,
    arguments: Sequence[Value],
    recurrent: Sequence[Value],
    variables: Sequence[FileTensor],
) -> tuple[Value, Value]:
    """The next hidden state and the next cell, as they are stored."""
    hidden, cell = map(as_real, arguments, variables)

    def gate(position: int, function: type[nn.Sigmoid | nn.Tanh] = nn.Sigmoid) -> Value:
        drive = arguments[len(variables) + position]
        if not is_float(dtype(drive)):
            drive = dequantized(drive, _int16_grid(_SUM_SCALE))
        recalled = _rounded(node, nn.Gemm(hidden, recurrent[position], transB=True).out, _SUM_SCALE)
        total = _rounded(node, nn.Add(drive, recalled).out, _SUM_SCALE)
        return _rounded(node, function(total).out, _GATE_SCALE)

    def like_cell(x: Value) -> Value:
        return as_real(as_stored(x, variables[1]), variables[1])

    kept = like_cell(nn.Mul(gate(_FORGET), cell).out)
    entering = like_cell(nn.Mul(gate(_INPUT), gate(_CANDIDATE, nn.Tanh)).out)
    cell = nn.Add(kept, entering).out
    if (limit := node.option("cell_clip")) > 0:
        cell = nn.Clip(cell, nn.constant_like(cell, -limit), nn.constant_like(cell, limit)).out
    cell = as_stored(cell, variables[1])
    squashed = _rounded(node, nn.Tanh(as_real(cell, variables[1])).out, _GATE_SCALE)
    return as_stored(nn.Mul(gate(_OUTPUT), squashed).out, variables[0]), cell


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
