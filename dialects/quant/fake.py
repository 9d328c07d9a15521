"""OpenVINO's spelling of quantization, in which the codes never appear."""

from dataclasses import KW_ONLY

from ...kernels.scalar import Scalar, maximum, minimum, round_even, select
from .. import nn
from ..definition import op
from ..nn.kinds import Kind
from ..tensor_op import check
from ..tensor_types import Tensor, Value


@op("quant.fake_quantize", onnx="FakeQuantize")
class FakeQuantize(nn.Elementwise):
    """The nearest of `levels` even steps over the input range, mapped onto the output range.

    Ties go to the even level. The ranges may be reversed; equal input bounds make a threshold.
    """

    onnx_domain = "org.openvinotoolkit"
    accepts = Kind.FLOATS
    foldable = False  # That would leave no sign that a weight is quantized.

    x: Value
    input_low: Value
    input_high: Value
    output_low: Value
    output_high: Value
    _: KW_ONLY
    levels: int

    def infer(self) -> Tensor:
        check(self.levels >= 2, f"expected at least 2 levels, got {self.levels}")
        return super().infer()

    def formula(self, x: Scalar, low: Scalar, high: Scalar, first: Scalar, last: Scalar) -> Scalar:
        steps = self.levels - 1
        level = round_even((x - low) / (high - low) * steps)
        within = level / steps * (last - first) + first
        return select(x <= minimum(low, high), first, select(x > maximum(low, high), last, within))
