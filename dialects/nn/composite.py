"""The base of ops that are defined by their expansion."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Block

from ...kernels.arrays import Array
from ..definition import discard, recording
from ..tensor_types import Tensor, Value, to_attribute, type_of
from .base import NN
from .dataflow import pick, run_in_order


class Composite(NN):
    """A subclass writes `expand`, which is then its NumPy meaning too."""

    def expand(self) -> Sequence[Value]:
        raise NotImplementedError

    def infer(self) -> Tensor | list[Tensor]:
        """Those of the expansion. A class that states them is quicker, and needs no ranks."""
        with recording() as built:
            try:
                return [type_of(result) for result in self.expand()]
            finally:
                discard(built)

    def compute(self, *operands: Array | None) -> list[Array]:
        arrays = [x for x in operands if x is not None]
        block = Block(arg_types=[to_attribute(Tensor(x.dtype, x.shape)) for x in arrays])
        with recording() as built:
            results = self.with_operands(block.args).expand()
        # The first is this op again, with the arrays' static types.
        steps = [step for step in built[1:] if isinstance(step, NN)]
        given = dict[Value, Array](zip(block.args, arrays, strict=True))
        computed = pick(results, run_in_order(steps, given, _evaluate))
        discard(built)
        return computed


def _evaluate(op: NN, read: Mapping[Value, Array]) -> list[Array]:
    return op.evaluate([read[operand] for operand in op.operands])
