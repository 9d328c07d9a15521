"""Choosing the opset to write, and the nodes that spell each op at that opset."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ...dialects import nn
from ...dialects.definition import discard, recording
from ...dialects.names import describe, node_names, set_origin, tensor_names
from ...dialects.nn.onnx_spelling import Spelling
from ...errors import Error, ShapeError, blaming
from .old_softmax import absorb_reshapes
from .opaque import check_foreign
from .schemas import NEWEST_OPSET, Unfit, fit, is_defined

_log = logging.getLogger("npuc")


@dataclass
class LegalFunction:
    """A copy of a function in which every op can be written at `opset`."""

    function: FuncOp
    opset: int
    nodes: dict[Operation, Sequence[Spelling]] = field(
        default_factory=dict[Operation, Sequence[Spelling]]
    )
    """For every op but constants, opaque ops and terminators."""

    @classmethod
    def of(cls, function: FuncOp, opset: int) -> Self:
        """`function` at the first opset from `opset` on that can express it."""
        reason = None
        while True:
            legal = cls(function.clone(), opset)
            try:
                legal._add_block(legal.function.body.block)
            except _NeedsOpset as need:
                opset, reason = need.opset, need
                continue
            if reason is not None:
                _log.warning("raised the opset to %d for %s", opset, reason)
            absorb_reshapes(legal.nodes, opset)
            return legal

    def _add_block(self, block: Block) -> None:
        for op in list(block.ops)[:-1]:
            self._add(op)

    def _add(self, op: Operation) -> None:
        if not isinstance(op, nn.NN):
            raise Error(f"{describe(op)} has no ONNX form; export the graph before lowering it")
        if isinstance(op, nn.Constant):
            return
        try:
            with blaming(describe(op)):
                self.nodes[op] = _spell(op, self.opset)
        except Unfit as unfit:
            self._work_around(op, unfit)
            return
        for region in op.regions:
            self._add_block(region.block)

    def _work_around(self, op: nn.NN, unfit: Unfit) -> None:
        """Expand an op that the opset lacks; for a mere type or feature, prefer a later opset."""
        later = next((v for v in range(self.opset + 1, NEWEST_OPSET + 1) if fits(op, v)), None)
        if (later is None or not _exists(op, self.opset)) and (parts := _expand(op)) is not None:
            for part in parts:
                self._add(part)
        elif later is None:
            raise Error(f"cannot export {unfit} in opset {self.opset} or later")
        else:
            raise _NeedsOpset(f"{unfit} in opset {self.opset}", later)


class _NeedsOpset(Exception):
    def __init__(self, reason: str, opset: int) -> None:
        super().__init__(reason)
        self.opset = opset


def _spell(op: nn.NN, opset: int) -> Sequence[Spelling]:
    if isinstance(op, nn.Opaque):
        check_foreign(op, opset)
        return []
    if not (nodes := op.to_onnx(opset)):
        raise Unfit("there is no operator for it")
    return [fit(node, opset) for node in nodes]


def fits(op: nn.NN, opset: int) -> bool:
    try:
        _spell(op, opset)
    except Error:
        return False
    return True


def _exists(op: nn.NN, opset: int) -> bool:
    nodes = op.to_onnx(opset)
    return bool(nodes) and all(is_defined(node, opset) for node in nodes)


def _expand(op: nn.NN) -> list[Operation] | None:
    """Replace `op` by its expansion, if it has one, and return the new ops."""
    with recording() as built:
        try:
            results = op.expand()
        except ShapeError:
            results = None
    if results is None:
        discard(built)
        return None
    assert op.parent is not None
    op.parent.insert_ops_before([part for part in built if part.parent is None], op)
    for old, new in zip(op.results, results, strict=True):
        old.replace_all_uses_with(new)
    for part in reversed(built):
        if part.results and not any(r.uses or r in results for r in part.results):
            part.detach()
            part.erase()
    parts = [part for part in built if part.parent is op.parent]
    names = dict(zip(results, tensor_names(op), strict=False))
    for part in parts:
        set_origin(part, node_names(op), [names.get(result, "") for result in part.results])
    op.parent.erase_op(op)
    return parts
