"""Steps to interpreted stages."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from xdsl.ir import Block, Operation

from ...dialects import loop
from ...dialects.loop import View
from ...dialects.tensor_types import Value
from ...errors import Error
from ..lone_op import LoneOp
from ..program_layout import ProgramLayout, Visit
from .stage import Clipped, Guarded, InterpretedStage, Kernel, Nest, Operand, Statement


def interpret_visits(
    visits: Sequence[Visit], layout: ProgramLayout, threads: int
) -> InterpretedStage:
    translator = _Translator(layout)
    steps = {visit.number: visit.step for visit in visits}
    nests = {n: Nest((), (), translator.block(step.body.block)) for n, step in steps.items()}
    order = [
        (visit.number, {translator.counters[c]: value for c, value in visit.counters.items()})
        for visit in visits
    ]
    return InterpretedStage(nests, order, threads)


class _Translator:
    def __init__(self, layout: ProgramLayout) -> None:
        self._layout = layout
        self.counters = defaultdict[Value, int](count().__next__)

    def block(self, block: Block) -> list[Statement]:
        definitions = loop.Alloc | loop.ReadOnly | loop.ViewOp
        return [self._statement(op) for op in block.ops if not isinstance(op, definitions)]

    def _statement(self, op: Operation) -> Statement:
        if isinstance(op, loop.Rowwise):
            return Nest((), (), self.block(op.body.block))
        if isinstance(op, loop.Clip):
            terms = [(self.counters[counter], step) for counter, step in op.terms]
            stop = self._layout.calculator.cell(op.counts[0])
            body = Nest((), (), self.block(op.body.block))
            return Clipped(self.counters[op.counter], stop, op.offset, terms, body)
        if isinstance(op, loop.Loop):
            counters = [self.counters[counter] for counter in op.body.block.args]
            counts = self._layout.calculator.cells(op.counts)
            return Nest(counters, counts, self.block(op.body.block))
        if isinstance(op, loop.Conditional):
            body = Nest((), (), self.block(op.body.block))
            return Guarded(self._operand(View.of(op.flag)), op.repeats, body)
        if not isinstance(op, loop.TileOp | loop.Call | loop.Assert):
            raise Error(f"{op.name} cannot be part of a step")
        return Kernel(LoneOp(op), [self._operand(View.of(value)) for value in op.operands])

    def _operand(self, view: View) -> Operand:
        size, cell = view.dtype.itemsize, self._layout.calculator.cell
        slot, offset = self._layout.place_of(view)
        shape = [cell(extent) for extent in view.shape]
        strides = [cell(stride * size) for stride in view.strides]
        steps = [(self.counters[counter], cell(step * size)) for counter, step in view.steps]
        return Operand(slot, view.dtype, cell(offset), shape, strides, steps)
