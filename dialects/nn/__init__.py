"""The `nn` dialect: framework-level tensor ops, one family to a file."""

from xdsl.ir import Dialect

from ..definition import ops_of
from ..tensor_data import TensorData
from .activations import Clip, HardSigmoid, HardSwish, LeakyRelu, Relu, Sigmoid, Tanh
from .arithmetic import Add, Div, Mul, Sub
from .base import NN, Constant, constant, constant_ints, constant_like, constant_value, ints
from .control_flow import ControlFlow, If, Yield
from .convolution import Conv
from .dropout import DropoutMask
from .elementwise import Elementwise
from .linear import Gemm, MatMul
from .normalization import BatchNorm, Softmax
from .pooling import AveragePool, GlobalAveragePool, GlobalMaxPool, MaxPool
from .views import Flatten, Identity, Reshape, Reshaping, Transpose

DIALECT = Dialect("nn", ops_of("nn"), [TensorData])
