"""A region that other hardware runs, as the CPU's code sees it."""

from dataclasses import KW_ONLY

from xdsl.ir import OpTraits

from ...errors import Error
from ...kernels.arrays import Array
from ..definition import Values, op
from ..nn import NN
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor


@op("npu.call_region")
class CallRegion(NN):
    """Have the firmware run NPU region `number`. Its results have whatever types they are given."""

    traits = OpTraits(tuple)  # Not pure: only the firmware knows what it does.
    foldable = False

    inputs: Values
    _: KW_ONLY
    number: int
    outputs: int

    def infer(self) -> list[Tensor]:
        check(0 <= self.number < 1 << 15, "a region's number is out of range")
        check(0 < self.outputs < 1 << 15, "the count of outputs is out of range")
        return [Tensor(UNKNOWN, None)] * self.outputs

    def compute(self, *inputs: Array) -> Array:
        raise Error(f"region {self.number} runs only in firmware, which `npuc build` writes")
