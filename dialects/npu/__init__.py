"""The `npu` dialect: what a target runs as one kernel, each with a route and an epilogue."""

from xdsl.ir import Dialect

from ..definition import ops_of
from .attention import Attention
from .batched import Batched
from .compressed import CompressedMatMul
from .epilogue import Epilogue
from .kernel import Kernel
from .ops import (
    Conv,
    ConvTranspose,
    DepthwiseConv,
    Elementwise,
    Gather,
    MatMul,
    Pool,
    Product,
    Reduce,
    Windowed,
)
from .region import CallRegion
from .rows import Normalize, Softmax

DIALECT = Dialect("npu", ops_of("npu"), [])
