"""The `quant` dialect: the one form that every spelling of quantization imports to."""

from xdsl.ir import Dialect

from ..definition import ops_of
from .fake import FakeQuantize
from .fused import GatherBlockQuantized, QAttention
from .gguf import DequantizePacked
from .hardware import Interpolate, LargestCode
from .integer import FixedRescale, Rescale, Table
from .linear import Centre, Dequantize, DynamicQuantize, Linear, Quantize, is_zero
from .matmul_nbits import MatMulNBits
from .operators import Operator
from .packed import Unpack
from .products import (
    ConvInteger,
    DynamicQuantizeMatMul,
    MatMulInteger,
    MatMulIntegerToFloat,
    QGemm,
    QLinearConv,
    QLinearMatMul,
)
from .qlinear import (
    ContribDequantize,
    ContribQuantize,
    QLinearAdd,
    QLinearAveragePool,
    QLinearConcat,
    QLinearGlobalAveragePool,
    QLinearLeakyRelu,
    QLinearMul,
    QLinearSigmoid,
    QLinearSoftmax,
    QLinearWhere,
)

DIALECT = Dialect("quant", ops_of("quant"), [])
