"""A `.tflite` file to a module with one function of `nn` and `quant` ops."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import index as as_index
from typing import IO, Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ....dialects.definition import recording
from ....dialects.function import make_function
from ....dialects.tensor_types import Tensor, to_attribute
from ....errors import Error, blaming
from ....kernels.arrays import Ints
from . import control_flow, elementwise, movement, products, recurrent, reductions, slicing, windows
from .contents import FileTensor, Operator, Subgraph
from .node import READERS
from .parser import parse
from .scope import Reading, Scope, erase_unused
from .state import State

FAMILIES = (windows, products, elementwise, reductions, movement, slicing, recurrent, control_flow)
"""Importing them fills `READERS`."""


def read_tflite(
    stream: IO[bytes], name: str, exposed: Iterable[str] = (), shapes: object = None
) -> ModuleOp:
    """Import the model in `stream`, which comes from the file `name`."""
    with blaming(name):
        return import_tflite(stream.read(), exposed, shapes)


def import_tflite(content: bytes, exposed: Iterable[str] = (), shapes: object = None) -> ModuleOp:
    """If the tensors in `exposed` exist they are the outputs, and only what they need is read.

    `shapes` is the caller's `input_shapes`, which can change the extents that the file lets vary.
    """
    subgraphs = parse(content)
    graph = subgraphs[0]
    operators, outputs = _cut(graph, list(exposed))
    if not outputs:
        raise Error("the model has no outputs")
    _check_supported(control_flow.reachable(subgraphs, operators))
    inputs = [graph.tensors[index] for index in graph.inputs]
    types = [Tensor(tensor.dtype, _resized(tensor, shapes)) for tensor in inputs]
    is_resized = [type.shape for type in types] != [tensor.shape for tensor in inputs]
    block = Block(arg_types=map(to_attribute, types))
    state = State(block)
    scope = Scope(Reading(subgraphs, is_resized), 0, state)
    for index, argument in zip(graph.inputs, block.args, strict=True):
        scope.define(index, argument)
    with recording() as ops:
        scope.add_nodes(operators)
        results = {graph.tensors[index].name: scope.lookup(index) for index in outputs}
    names = [tensor.name for tensor in inputs]
    if clashes := {*names, *results} & {*state.defaults, *state.outputs()}:
        raise Error(f"{min(clashes)!r} names both a state and an input or output")
    results |= state.outputs()
    block.add_ops(ops)
    names += state.defaults
    function = make_function(block, [*results.values()], names, [*results], state.defaults)
    erase_unused(block)
    return ModuleOp([function])


def _resized(tensor: FileTensor, shapes: Any) -> Ints:
    """What does not suit the tensor is left for the check of `input_shapes` to report."""
    try:
        wanted = enumerate(zip(shapes[tensor.name], tensor.shape, strict=True))
        return tuple(
            as_index(new) if axis in tensor.open_axes and new is not None and new > 0 else old
            for axis, (new, old) in wanted
        )
    except (LookupError, TypeError, ValueError):
        return tensor.shape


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
