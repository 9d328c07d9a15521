"""Runs `nn.opaque` on `onnx.reference`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from onnx import GraphProto, ValueInfoProto
from onnx.reference import ReferenceEvaluator

from ...dialects import nn
from ...dialects.names import describe
from ...dialects.tensor_types import UNKNOWN, Tensor, type_of
from ...errors import Error
from .opaque import names_read, stored_model


@dataclass(frozen=True)
class _Prepared:
    evaluator: ReferenceEvaluator
    inputs: list[str]


_prepared = WeakKeyDictionary[nn.Opaque, _Prepared]()


def run_opaque(op: nn.Opaque, operands: Sequence[Any]) -> list[Any]:
    """A value per result, given one per operand. Sequences are lists; an empty optional is None."""
    try:
        if op not in _prepared:
            _prepared[op] = _prepare(op)
        prepared = _prepared[op]
        feeds = dict(zip(prepared.inputs, operands, strict=True))
        with np.errstate(all="ignore"):
            results = cast(list[Any], prepared.evaluator.run(None, feeds))
        return [_as_type(x, type_of(v)) for x, v in zip(results, op.results, strict=True)]
    except Exception as error:  # The evaluator has no error type of its own.
        operator = ".".join(filter(None, (op.domain, op.op_type)))
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:300]
        raise Error(f"{describe(op)}: onnx.reference cannot run {operator}: {cause}") from error


def _prepare(op: nn.Opaque) -> _Prepared:
    model = stored_model(op)
    node = model.graph.node[0]
    inputs = names_read(node)
    graph = GraphProto(
        node=[node],
        input=[ValueInfoProto(name=name) for name in dict.fromkeys(inputs)],
        output=[ValueInfoProto(name=name) for name in node.output if name],
    )
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    return _Prepared(ReferenceEvaluator(graph, opsets=opsets), inputs)


def _as_type(result: Any, type: Tensor) -> Any:
    """Later ops rely on `type`, and the evaluator lets NumPy widen some results."""
    if type.dtype == UNKNOWN:
        return np.asarray(cast(Any, result)) if isinstance(result, np.generic) else result
    array = np.asarray(result).astype(type.dtype, copy=False)
    if not type.compatible(Tensor(array.dtype, array.shape)):
        raise Error(f"a result has shape {list(array.shape)}, but the model says {type}")
    return array
