"""The base of every `npu` op."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from xdsl.ir import OpTraits, Region
from xdsl.traits import IsolatedFromAbove, Pure

from ...kernels.arrays import I8, U8, Array, DType
from ...kernels.elementwise import evaluate
from ...kernels.scalar import Formula
from ..definition import Values
from ..nn import NN
from ..nn.shapes import broadcast
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, shape
from .epilogue import epilogue_formula


class Kernel(NN):
    """What a target runs as one kernel: a core computation, then an epilogue on each value."""

    traits = OpTraits(lambda: (Pure(), IsolatedFromAbove()))

    _: KW_ONLY
    extras: Values
    epilogue: Region
    route: str
    device: str = "cpu"
    reason: str | None = None

    def core_type(self) -> Tensor:
        """The type of what the core computes, which the epilogue receives."""
        raise NotImplementedError

    def core(self, *operands: Any, **_: Any) -> Array:
        raise NotImplementedError

    @property
    def accumulator(self) -> DType | None:
        return self.core_type().dtype

    @property
    def precision(self) -> DType:
        """The type of the core's multiplies. Bytes count as int8, with or without a sign."""
        return I8 if (first := dtype(self.operands[0])) == U8 else first

    @property
    def formula(self) -> Formula:
        """The epilogue, as a formula of the accumulator and the extras."""
        first = [] if self.accumulator is None else [self.accumulator]
        return epilogue_formula(self.epilogue, [*first, *map(dtype, self.extras)])

    @property
    def yielded(self) -> Value:
        """The last value of the epilogue."""
        *_, end = self.epilogue.ops
        return end.operands[0]

    def infer(self) -> Tensor:
        check(self.device in ("cpu", "npu"), f"bad device {self.device!r}")
        core, formula = self.core_type(), self.formula
        widest = Tensor(core.dtype, broadcast(core.shape, *map(shape, self.extras)))
        check(core.compatible(widest), "an extra is larger than the result")
        return Tensor(formula.instructions[formula.results[0]].dtype, core.shape)

    def compute(self, *operands: Array) -> Array:
        split = len(operands) - len(self.extras)
        core = self.core(*operands[:split])
        return np.broadcast_to(evaluate(self.formula, [core, *operands[split:]])[0], core.shape)
