"""Before opset 13, Softmax and its relatives flatten their input, so they need no reshapes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue

from ...dialects import nn
from ...dialects.nn.onnx_spelling import Spelling, Temporary, Wire
from ...dialects.nn.shapes import product
from ...dialects.nn.softmax import SINGLE_AXIS_SINCE, AlongAxis
from ...dialects.tensor_types import Value, shape, type_of
from .schemas import wire_type

Nodes: TypeAlias = dict[Operation, Sequence[Spelling]]


def absorb_reshapes(nodes: Nodes, opset: int) -> None:
    """Spell each Reshape(Softmax(Flatten(x))) in `nodes` with fewer nodes, where they can do."""
    if opset >= SINGLE_AXIS_SINCE:
        return
    for last in [op for op in nodes if isinstance(op, nn.Reshape)]:
        softmax = last.x.owner
        if not isinstance(softmax, AlongAxis) or not softmax.is_along_rows:
            continue
        first = softmax.x.owner
        if not isinstance(first, nn.Reshaping) or not last.x.has_one_use():
            continue
        view = nodes[first][-1]  # `first` may have ended an earlier softmax.
        x = view.inputs[0]
        if view.op_type != first.onnx or x is None:
            continue
        if joined := _joined(x, first, nodes[softmax][0], last):
            nodes[last] = joined
            del nodes[softmax]
            if first.out.has_one_use():
                nodes[first] = nodes[first][:-1]
            if isinstance(measure := last.shape.owner, nn.Shape) and not _is_read(measure, nodes):
                del nodes[measure]


def _is_read(op: nn.NN, nodes: Nodes) -> bool:
    return any(
        not isinstance(use.operation, nn.Reshape)
        or any(op.out in node.inputs for node in nodes.get(use.operation, ()))
        for use in op.out.uses
    )


def _joined(x: Wire, first: nn.Reshaping, softmax: Spelling, last: nn.Reshape) -> list[Spelling]:
    """The nodes from `x`, which `first` reshapes, to the result of `last`, if two will do."""
    y, dims = last.out, wire_type(x).shape
    before = _row_start(x, first.out)
    if isinstance(first, nn.Flatten) and x is first.x:
        # Flatten takes an axis past the last, and Softmax does not.
        before = before if dims is not None and first.axis == len(dims) else first.axis
    if before is not None and _restores(last, x):
        return [replace(softmax, inputs=[x], outputs=[y], attributes={"axis": before})]
    target = nn.constant_ints(last.shape)
    if target is None or 0 in target:  # A 0 copies an extent from the operand, which would change.
        return []
    if before is not None:
        middle = Temporary(wire_type(x))
        weigh = replace(softmax, inputs=[x], outputs=[middle], attributes={"axis": before})
        return [weigh, Spelling("Reshape", [middle, last.shape], [y])]
    if (after := _row_start(y, first.out)) is not None:
        middle = Temporary(type_of(y))
        weigh = replace(softmax, inputs=[middle], outputs=[y], attributes={"axis": after})
        return [Spelling("Reshape", [x, last.shape], [middle]), weigh]
    return []


def _row_start(x: Wire, rows: Value) -> int | None:
    """The axis from which on `x` holds as many elements as the last axis of `rows`."""
    dims, flat = wire_type(x).shape, shape(rows)
    if dims is None or not flat or flat[-1] is None:
        return None
    return next((axis for axis in range(len(dims)) if product(dims[axis:]) == flat[-1]), None)


def _restores(reshape: nn.Reshape, x: Wire) -> bool:
    measure = reshape.shape.owner
    if isinstance(measure, nn.Shape) and (measure.x, measure.start, measure.end) == (x, 0, None):
        return True
    source = x.owner if isinstance(x, SSAValue) else None
    is_alike = isinstance(source, nn.Reshape) and source.shape is reshape.shape
    if is_alike and isinstance(measure, nn.Shape):
        return True
    dims = wire_type(x).shape
    return dims is not None and dims == shape(reshape.out) and dims.count(None) <= 1
