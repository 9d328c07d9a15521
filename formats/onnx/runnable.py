"""Refusing a model that holds nodes which neither npuc nor `onnx.reference` can run."""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.definition import discard, recording
from ...dialects.names import describe
from ...errors import Error
from .nodes import build_ops, class_of, plain_node
from .opaque import stored_model
from .tensors import TensorReader


def check_runnable(function: FuncOp) -> None:
    """Raise an `Error` that lists them all. Branches and loop bodies may never run, and pass."""
    refused = unrunnable(function.body.ops)
    lines = [
        f"  {operator} ({_nodes(ops)}): {reason}" for (operator, reason), ops in refused.items()
    ]
    if lines:
        raise Error("\n".join(["the model has operators that npuc cannot run:", *lines]))


def unrunnable(ops: Iterable[Operation]) -> dict[tuple[str, str], list[nn.Opaque]]:
    """Those of `ops` that cannot run, by their operator and the reason."""
    foreign = [op for op in ops if isinstance(op, nn.Opaque)]
    if not foreign:
        return {}
    from .reference import obstacle, operator_of  # On demand, as the evaluator is slow to import.

    refused = defaultdict[tuple[str, str], list[nn.Opaque]](list)
    for op in foreign:
        if reason := obstacle(op):
            refused[operator_of(op), _why_opaque(op) or reason].append(op)
    return refused


def _nodes(ops: list[nn.Opaque]) -> str:
    return describe(ops[0]) if len(ops) == 1 else f"{len(ops)} nodes, from {describe(ops[0])}"


def _why_opaque(op: nn.Opaque) -> str | None:
    """For an operator that npuc does have, importing the node again tells what is wrong with it."""
    node = stored_model(op).graph.node[0]
    cls = class_of(node)
    if cls is None or not issubclass(cls, nn.Fused):
        return None
    with recording() as built:
        try:
            plain = plain_node(node, op.opset, op.inputs, TensorReader())
            build_ops(cls, plain, built, may_never_run=False)
        except Error as error:
            return str(error)
        finally:
            discard(built)
    return "not all of its outputs and types are supported"
