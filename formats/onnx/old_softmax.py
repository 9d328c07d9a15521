"""Before opset 13, Softmax and its relatives flatten their input, so they need no reshapes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.nn.onnx_spelling import Spelling, Temporary
from ...dialects.nn.shapes import product
from ...dialects.nn.softmax import SINGLE_AXIS_SINCE, AlongAxis
from ...dialects.tensor_types import Value, rank, shape, type_of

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
        if not isinstance(first, nn.Reshaping) or _is_absorbed(first, nodes):
            continue
        if last.x.has_one_use() and (joined := _joined(first, nodes[softmax][0], last)):
            nodes[last] = joined
            del nodes[softmax]
            _drop_if_only_for(first, nodes)
            if len(joined) == 1 and isinstance(measure := last.shape.owner, nn.Shape):
                _drop_if_only_for(measure, nodes)


def _is_absorbed(op: nn.Reshaping, nodes: Nodes) -> bool:
    """Whether `op` now stands for a softmax before it, whose result is no longer written."""
    return isinstance(op.x.owner, AlongAxis) and op.x.owner not in nodes


def _drop_if_only_for(op: nn.NN, nodes: Nodes) -> None:
    if op.out.has_one_use():
        del nodes[op]


def _joined(first: nn.Reshaping, softmax: Spelling, last: nn.Reshape) -> list[Spelling]:
    x, y = first.x, last.out
    before = first.axis if isinstance(first, nn.Flatten) else _row_start(x, first.out)
    if before == rank(x):
        before = None  # Flatten takes an axis past the last, and Softmax does not.
    if before is not None and _restores(last, x):
        return [replace(softmax, inputs=[x], outputs=[y], attributes={"axis": before})]
    target = nn.constant_ints(last.shape)
    if target is None or 0 in target:  # A 0 copies an extent from the operand, which would change.
        return []
    if before is not None:
        middle = Temporary(type_of(x))
        weigh = replace(softmax, inputs=[x], outputs=[middle], attributes={"axis": before})
        return [weigh, Spelling("Reshape", [middle, last.shape], [y])]
    if (after := _row_start(y, first.out)) is not None:
        middle = Temporary(type_of(y))
        weigh = replace(softmax, inputs=[middle], outputs=[y], attributes={"axis": after})
        return [Spelling("Reshape", [x, last.shape], [middle]), weigh]
    return []


def _row_start(x: Value, rows: Value) -> int | None:
    """The axis from which on `x` holds as many elements as the last axis of `rows`."""
    dims, flat = shape(x), shape(rows)
    if dims is None or not flat or flat[-1] is None:
        return None
    return next((axis for axis in range(len(dims)) if product(dims[axis:]) == flat[-1]), None)


def _restores(reshape: nn.Reshape, x: Value) -> bool:
    measure = reshape.shape.owner
    if isinstance(measure, nn.Shape) and (measure.x, measure.start, measure.end) == (x, 0, None):
        return True
    dims = shape(x)
    return dims is not None and dims == shape(reshape.out) and dims.count(None) <= 1
