"""The `nn` dialect: framework-level tensor ops, one family to a file."""

from xdsl.ir import Dialect

from ..definition import ops_of
from ..extents_attr import ExtentsAttr
from ..tensor_data import TensorData
from ..tensor_types import ForeignType
from .activations import (
    Celu,
    Clip,
    Elu,
    Gelu,
    HardSigmoid,
    HardSwish,
    LeakyRelu,
    Mish,
    PRelu,
    Relu,
    Selu,
    Shrink,
    Sigmoid,
    Softplus,
    Softsign,
    Swish,
    Tanh,
    ThresholdedRelu,
)
from .arithmetic import (
    Abs,
    Add,
    Ceil,
    Div,
    Floor,
    Max,
    Mean,
    Min,
    Mod,
    Mul,
    Neg,
    Pow,
    Reciprocal,
    Round,
    Sign,
    Sub,
    Sum,
)
from .attention import Attention, RotaryEmbedding
from .base import NN, Constant, constant, constant_ints, constant_like, constant_value, ints
from .blocks import Col2Im, DepthToSpace, SpaceToDepth
from .bounded import Bounded
from .cache import Append
from .casts import BitCast, Cast, CastLike, cast
from .composite import Composite
from .control_flow import ControlFlow, If, Yield, captured, yielded
from .convolution import Conv, ConvTranspose
from .cumulative import CumProd, CumSum, Cumulative
from .detection import MaxRoiPool, NonMaxSuppression, RoiAlign
from .dropout import Dropout
from .einsum import Einsum
from .elementary import (
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    Cos,
    Cosh,
    Erf,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Sinh,
    Sqrt,
    Tan,
)
from .elementwise import Elementwise
from .filling import ConstantOfShape, Expand, EyeLike, OneHot, Range, Tile, Trilu
from .fused import Fused
from .fused_attention import ContribRotaryEmbedding, MultiHeadAttention, SelfAttention
from .fused_layers import (
    BiasGelu,
    ContribGelu,
    FastGelu,
    FusedConv,
    FusedGemm,
    FusedMatMul,
    QuickGelu,
)
from .fused_norms import EmbedLayerNorm, SimplifiedLayerNorm, SkipLayerNorm, SkipRMSNorm
from .gathering import Gather, GatherElements, GatherND, ReverseSequence
from .gating import GLU
from .group_query_attention import GroupQueryAttention
from .linear import Det, Gemm, MatMul
from .logic import (
    And,
    BitShift,
    BitwiseAnd,
    BitwiseNot,
    BitwiseOr,
    BitwiseXor,
    Equal,
    Greater,
    GreaterOrEqual,
    IsInf,
    IsNaN,
    Less,
    LessOrEqual,
    Not,
    Or,
    Where,
    Xor,
)
from .loops import Loop, Scan
from .losses import NegativeLogLikelihoodLoss, SoftmaxCrossEntropyLoss
from .measures import Shape, Size
from .noise import Multinomial, RandomNormalLike, RandomUniformLike
from .normalization import (
    LRN,
    BatchNorm,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
    LpNorm,
    MeanVarianceNorm,
    RMSNorm,
)
from .opaque import Opaque
from .open_dims import Dims, dim, dims
from .partial_values import known_dims, known_ints
from .pooling import (
    AveragePool,
    GlobalAveragePool,
    GlobalLpPool,
    GlobalMaxPool,
    LpPool,
    MaxPool,
    MaxUnpool,
)
from .recurrent import GRU, LSTM, RNN, Recurrent
from .reduction import (
    ArgMax,
    ArgMin,
    ReduceL1,
    ReduceL2,
    ReduceLogSum,
    ReduceLogSumExp,
    ReduceMax,
    ReduceMean,
    ReduceMin,
    ReduceProd,
    ReduceSum,
    ReduceSumSquare,
    Reduction,
)
from .resizing import Resize, Upsample
from .sampling import DeformConv, GridSample
from .scattering import Scatter, ScatterElements, ScatterND, TensorScatter
from .selecting import Compress, NonZero, TopK, Unique
from .slicing import Concat, Pad, Slice, Split
from .softmax import Hardmax, LogSoftmax, Softmax
from .spectral import DFT, STFT, BlackmanWindow, HammingWindow, HannWindow, MelWeightMatrix
from .views import Flatten, Identity, Reshape, Reshaping, Squeeze, Transpose, Unsqueeze

DIALECT = Dialect("nn", ops_of("nn"), [TensorData, ExtentsAttr, ForeignType])
