"""A part of a graph that takes a batch a few samples at a time."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np
from xdsl.ir import OpTraits, Region
from xdsl.traits import IsolatedFromAbove, Pure

from ...kernels.arrays import Array
from ..definition import Values, op
from ..nn import NN, ControlFlow
from ..nn.control_flow import RunRegion, yielded
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, static_shape, type_of


@op("npu.batched")
class Batched(ControlFlow):
    """Run `body` on each `samples` entries of the inputs' first axis, and join what it yields."""

    traits = OpTraits(lambda: (Pure(), IsolatedFromAbove()))

    inputs: Values
    _: KW_ONLY
    samples: int
    body: Region

    def infer(self) -> list[Tensor]:
        def joined(part: Value) -> Tensor:
            dims = static_shape(part) or ()
            check(dims[:1] == (self.samples,), f"{type_of(part)} has not {self.samples} samples")
            return Tensor(dtype(part), (batch, *dims[1:]))

        batch, *_ = (static_shape(self.inputs[0]) if self.inputs else None) or (0,)
        check(batch > 0 < self.samples and batch % self.samples == 0, "the batch does not divide")
        expected = [*map(joined, self.body.block.args)]
        check([*map(type_of, self.inputs)] == expected, "the arguments do not match the inputs")
        return [*map(joined, yielded(self.body))]

    def check_results(self) -> None:
        super().check_results()
        for inner in self.body.ops:
            if isinstance(inner, NN):
                inner.inferred_types()  # Unlike a branch, the body always runs.

    def execute(self, run: RunRegion, *inputs: Array) -> Sequence[Array]:
        starts = range(0, len(inputs[0]), self.samples)
        parts = [run(self.body, [x[at : at + self.samples] for x in inputs]) for at in starts]
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
