"""A `.tflite` file to a module with one function of `nn` and `quant` ops."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import IO

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ....dialects.definition import recording
from ....dialects.function import make_function
from ....dialects.tensor_types import Tensor, to_attribute
from ....errors import Error, blaming
from ....kernels.arrays import Ints
from . import elementwise, movement, products, reductions, slicing, windows
from .contents import Operator, Subgraph
from .node import READERS
from .parser import parse
from .scope import Scope
from .state import State

FAMILIES = (windows, products, elementwise, reductions, movement, slicing)
"""Importing them fills `READERS`."""


def read_tflite(stream: IO[bytes], name: str, exposed: Iterable[str] = ()) -> ModuleOp:
    """Import the model in `stream`, which comes from the file `name`."""
    with blaming(name):
        return import_tflite(stream.read(), exposed)


def import_tflite(content: bytes, exposed: Iterable[str] = ()) -> ModuleOp:
    """If the tensors in `exposed` exist they are the outputs, and only what they need is read."""
    subgraphs = parse(content)
    graph = subgraphs[0]
    operators, outputs = _cut(graph, list(exposed))
    if not outputs:
        raise Error("the model has no outputs")
    _check_supported(operators)
    block = Block()
    state = State(block)
    scope = Scope(subgraphs, 0, state, is_resized=False)
    for index in graph.inputs:
        tensor = graph.tensors[index]
        type = Tensor(tensor.dtype, tensor.shape)
        scope.define(index, block.insert_arg(to_attribute(type), len(block.args)))
    with recording() as ops:
        scope.add_nodes(operators)
        results = {graph.tensors[index].name: scope.lookup(index) for index in outputs}
    results |= state.outputs()
    block.add_ops(ops)
    inputs = [*(graph.tensors[index].name for index in graph.inputs), *state.defaults]
    function = make_function(block, [*results.values()], inputs, [*results], state.defaults)
    for op in reversed(ops):  # Such as a weight in the file's own layout.
        if not any(result.first_use for result in op.results):
            block.erase_op(op)
    return ModuleOp([function])


def _cut(graph: Subgraph, names: Sequence[str]) -> tuple[list[Operator], Ints]:
    indices = {tensor.name: index for index, tensor in enumerate(graph.tensors)}
    if not names or not indices.keys() >= set(names):
        return graph.operators, graph.outputs
    outputs = tuple(indices[name] for name in names)
    needed = set(outputs)
    kept: list[Operator] = []
    for operator in reversed(graph.operators):
        if not operator.outputs or needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    return kept[::-1], outputs


def _check_supported(operators: Iterable[Operator]) -> None:
    counts = Counter(operator.kind for operator in operators if operator.kind not in READERS)
    if counts:
        listed = (kind if n == 1 else f"{kind} ({n} nodes)" for kind, n in sorted(counts.items()))
        raise Error(f"these operators are not supported: {', '.join(listed)}")
