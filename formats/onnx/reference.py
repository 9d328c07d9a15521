"""Runs `nn.opaque` on `onnx.reference`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from onnx import AttributeProto, GraphProto, ValueInfoProto, numpy_helper
from onnx.reference import ReferenceEvaluator

from ...dialects import nn
from ...dialects.names import describe
from ...dialects.tensor_types import UNKNOWN, Tensor, type_of
from ...errors import Error
from .ml_operators import ML_DOMAIN, respell
from .opaque import names_read, stored_model
from .reference_ops import REPLACEMENTS
from .structure import nested_nodes

_TRUE = "npuc.true"
_REDEFINED_IN = {"Softmax": 13, "LogSoftmax": 13, "Hardmax": 13, "Scan": 9}


@dataclass(frozen=True)
class _Prepared:
    evaluator: Any
    inputs: list[str]


_prepared = WeakKeyDictionary[nn.Opaque, _Prepared]()


def run_opaque(op: nn.Opaque, operands: Sequence[Any], seed: int | None = None) -> list[Any]:
    """A value per result, given one per operand. Sequences are lists; an empty optional is None.

    `seed` is for a random operator that has none of its own.
    """
    try:
        if op not in _prepared:
            _prepared[op] = _prepare(op)
        prepared = _prepared[op] if seed is None else _prepare(op, seed)
        feeds = dict(zip(prepared.inputs, operands, strict=True))
        with np.errstate(all="ignore"):
            results: list[Any] = prepared.evaluator.run(None, feeds)
        return [_as_type(x, type_of(v)) for x, v in zip(results, op.results, strict=True)]
    except Exception as error:  # The evaluator has no error type of its own.
        problem = f"onnx.reference cannot run {operator_of(op)}: {_cause(error)}"
        raise Error(f"{describe(op)}: {problem}") from error


def is_random(op: nn.Opaque) -> bool:
    return operator_of(op).startswith(("Random", "Bernoulli", "Multinomial"))


def operator_of(op: nn.Opaque) -> str:
    return ".".join(filter(None, (op.domain, op.op_type)))


def obstacle(op: nn.Opaque) -> str | None:
    """Why the evaluator cannot run `op`, whatever its operands are."""
    try:
        _prepared[op] = _prepare(op)
    except NotImplementedError:
        return "neither npuc nor onnx.reference implements it"
    except Exception as error:  # The evaluator has no error type of its own.
        return f"onnx.reference cannot run it: {_cause(error)}"
    return None


def _cause(error: Exception) -> str:
    return str(error.__cause__ or error).strip().partition("\n")[0][:300]


def _prepare(op: nn.Opaque, seed: int | None = None) -> _Prepared:
    model = stored_model(op)
    node = model.graph.node[0]
    if node.domain == ML_DOMAIN:
        respell(node, takes_strings=type_of(op.operands[0]).dtype.kind not in "iu")
    inputs = names_read(node)
    graph = GraphProto(
        node=[node],
        input=[ValueInfoProto(name=name) for name in dict.fromkeys(inputs)],
        output=[ValueInfoProto(name=name) for name in node.output if name],
    )
    if seed is not None and all(attribute.name != "seed" for attribute in node.attribute):
        graph.node[0].attribute.add(name="seed", type=AttributeProto.FLOAT, f=seed)
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    _check_semantics(graph, opsets.get("", 0))
    _give_loops_a_condition(graph)
    return _Prepared(ReferenceEvaluator(graph, opsets=opsets, new_ops=REPLACEMENTS), inputs)


def _check_semantics(graph: GraphProto, opset: int) -> None:
    """The evaluator gives these operators their newest meaning, whatever the opset."""
    for node in nested_nodes(graph.node):
        last_axis = any(a.name == "axis" and a.i == -1 for a in node.attribute)
        if opset < _REDEFINED_IN.get(node.op_type, 0) and not (node.domain or last_axis):
            raise Error(f"it lacks the {node.op_type} of opset {opset}")


def _give_loops_a_condition(graph: GraphProto) -> None:
    """The evaluator takes an omitted condition for a false one."""
    graph.initializer.append(numpy_helper.from_array(np.array(True), _TRUE))
    for node in nested_nodes(graph.node):
        if node.op_type == "Loop" and not node.domain and not node.input[1]:
            node.input[1] = _TRUE


def _as_type(result: Any, type: Tensor) -> Any:
    """Later ops rely on `type`, and the evaluator lets NumPy widen some results."""
    if type.dtype == UNKNOWN:
        return np.asarray(cast(Any, result)) if isinstance(result, np.generic) else result
    array = np.asarray(result).astype(type.dtype, copy=False)
    if not type.compatible(Tensor(array.dtype, array.shape)):
        raise Error(f"a result has shape {list(array.shape)}, but the model says {type}")
    return array
