"""The operators of one subgraph to ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from ....dialects import nn
from ....dialects.definition import record, recording
from ....dialects.names import node_names, set_origin
from ....dialects.tensor_types import Value, dtype, static_shape
from ....errors import Error, blaming
from ....kernels.arrays import Array, is_integer
from ....limits import MAX_NESTING, MAX_RANK
from .contents import FileTensor, Operator, Subgraph
from .grids import as_stored
from .node import READERS, TO_NHWC, Node
from .state import State


class Reading(NamedTuple):
    subgraphs: Sequence[Subgraph]
    is_resized: bool
    """Whether the shapes that the file gives for results no longer hold."""
    depth: int = 0


class Scope:
    """Knows the value of each tensor so far. Its ops go to the `recording` that is open."""

    def __init__(self, reading: Reading, index: int, state: State | None) -> None:
        self.graph = reading.subgraphs[index]
        self._reading = reading
        self.variables: dict[FileTensor, str] = {}
        """The name of the variable that each handle stands for."""
        self._state = state
        self._values: dict[int, Value] = {}

    @property
    def state(self) -> State:
        if self._state is None:
            raise Error("state inside a branch or a loop is not supported")
        return self._state

    def inner(self, index: int, state: State | None) -> Scope:
        if (depth := self._reading.depth) == MAX_NESTING:
            raise Error(f"subgraphs nest over {MAX_NESTING} deep")
        return Scope(self._reading._replace(depth=depth + 1), index, state)

    def define(self, index: int, value: Value) -> None:
        tensor = self.graph.tensors[index]
        if index in self._values:
            raise Error(f"tensor {tensor.name!r} is defined twice")
        if dtype(value) != tensor.dtype:
            raise Error(f"tensor {tensor.name!r} is declared {tensor.dtype}, but is {dtype(value)}")
        self._values[index] = value

    def lookup(self, index: int) -> Value:
        tensor = self.graph.tensors[index]
        if index in self._values:
            return self._values[index]
        if tensor.is_variable:
            return self.state.read_tensor(tensor)
        if tensor.data is None and 0 not in tensor.shape:
            raise Error(f"nothing defines tensor {tensor.name!r}")
        self._values[index] = nn.constant(tensor.elements())
        return self._values[index]

    def add_nodes(self, operators: Iterable[Operator]) -> None:
        for operator in operators:
            name = self.graph.node_name(operator)
            with blaming(f"node {name!r} ({operator.kind})"), recording() as ops:
                names = self._add_node(operator)
            for op in ops:
                record(op)
                for inner in op.walk():
                    _name(inner, name, names)

    def _add_node(self, operator: Operator) -> dict[Value, str]:
        """Returns what the file calls the results."""
        node = Node(operator, self)
        with recording() as ops:
            built = READERS[operator.kind].read(node)
        node.check_all_read()
        for op in ops:
            record(op)
        if node.outputs and all(tensor in self.variables for tensor in node.outputs):
            return {}
        results = [built] if isinstance(built, SSAValue) else built
        if len(results) != len(node.outputs):
            raise Error(f"it has {len(node.outputs)} outputs, not {len(results)}")
        known = _shape_arithmetic(ops)
        names: dict[Value, str] = {}
        for index, tensor, result in zip(operator.outputs, node.outputs, results, strict=True):
            value = nn.constant(known[result]) if result in known else as_stored(result, tensor)
            if node.images:
                value = nn.Transpose(value, TO_NHWC).out
            self._check_size(value, tensor)
            self.define(index, value)
            names[value] = tensor.name
        return names

    def _check_size(self, value: Value, tensor: FileTensor) -> None:
        """LiteRT infers shapes and TFLite Micro trusts the file, so the two have to agree."""
        inferred = static_shape(value)
        if inferred is None or self._reading.is_resized or tensor.open_axes or not tensor.shape:
            return
        if prod(inferred) != prod(tensor.shape):
            raise Error(f"its result is declared {list(tensor.shape)}, but is {list(inferred)}")


def erase_unused(block: Block) -> None:
    """Such as a weight in the file's own layout."""
    for op in reversed(list(block.ops)[:-1]):
        if not any(result.first_use for result in op.results):
            block.erase_op(op)


def region_of(block: Block, ops: Sequence[Operation]) -> Region:
    block.add_ops(ops)
    erase_unused(block)
    return Region(block)


def _name(op: Operation, node: str, names: dict[Value, str]) -> None:
    """The ops in a subgraph have their own names, and a weight needs none."""
    if not isinstance(op, nn.Constant | nn.Yield) and not node_names(op):
        tensors = [names.get(result, "") for result in op.results]
        set_origin(op, [node], tensors if any(tensors) else ())


def _shape_arithmetic(ops: Iterable[Operation]) -> dict[Value, Array]:
    """The short vectors of integers that follow from constants. Later operators need them."""
    known: dict[Value, Array] = {}
    for op in ops:
        if not isinstance(op, nn.NN) or op.regions or not all(map(_is_short, op.results)):
            continue
        operands = [known.get(operand, nn.constant_value(operand)) for operand in op.operands]
        arrays = [array for array in operands if array is not None]
        if arrays and len(arrays) == len(operands):
            known.update(zip(op.results, op.evaluate(arrays), strict=True))
    return known


def _is_short(value: Value) -> bool:
    dims = static_shape(value)
    is_index = is_integer(dtype(value)) and dtype(value).itemsize >= 4
    return is_index and dims is not None and prod(dims) <= 2 * MAX_RANK
