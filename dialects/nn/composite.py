"""The base of ops that are defined by their expansion."""

from collections.abc import Sequence

from xdsl.ir import Block

from ...kernels.arrays import Array
from ..definition import discard, recording
from ..tensor_types import Tensor, Value, to_attribute
from .base import NN


class Composite(NN):
    """A subclass writes `expand`, which is then its NumPy meaning too."""

    def expand(self) -> Sequence[Value]:
        raise NotImplementedError

    def compute(self, *operands: Array | None) -> list[Array]:
        arrays = [x for x in operands if x is not None]
        block = Block(arg_types=[to_attribute(Tensor(x.dtype, x.shape)) for x in arrays])
        with recording() as built:
            results = self.with_operands(block.args).expand()
        values: dict[Value, Array] = dict(zip(block.args, arrays, strict=True))
        steps = built[1:]  # The first is this op again, with the arrays' static types.
        last_user = {operand: step for step in steps for operand in step.operands}
        for step in steps:
            assert isinstance(step, NN)
            computed = step.evaluate([values[operand] for operand in step.operands])
            values.update(zip(step.results, computed, strict=True))
            for operand in set(step.operands).difference(results):
                if last_user[operand] is step:
                    del values[operand]
        discard(built)
        return [values[result] for result in results]
