"""The builtins that are written, with the element types that TFLite Micro's kernels take."""

from collections.abc import Mapping
from typing import NamedTuple

from ....kernels.arrays import BOOL, F32, I8, I16, I32, U8, DType


class Kernel(NamedTuple):
    method: str
    """What follows `Add` in the method of `MicroMutableOpResolver` that registers it."""
    options: str | None
    """What precedes `Options` in the name of its table in the schema."""
    versions: Mapping[DType, int]
    """For each type of its data, the version of the operator that brought it."""
    max_rank: int = 5


_FLOAT = {F32: 1}
_BYTES = {F32: 1, I8: 2}
_CODES = {F32: 1, I8: 2, I16: 3}
_COMPARED = {F32: 1, I32: 1, I8: 2}

KERNELS = {
    "ABS": Kernel("Abs", "Abs", _CODES),
    "ADD": Kernel("Add", "Add", {**_CODES, I32: 1}),
    "ARG_MAX": Kernel("ArgMax", "ArgMax", _BYTES),
    "ARG_MIN": Kernel("ArgMin", "ArgMin", _BYTES),
    "AVERAGE_POOL_2D": Kernel("AveragePool2D", "Pool2D", _CODES),
    "BATCH_MATMUL": Kernel("BatchMatMul", "BatchMatMul", _CODES),
    "CAST": Kernel("Cast", "Cast", {F32: 1, I32: 1, BOOL: 1}),
    "CEIL": Kernel("Ceil", None, _FLOAT),
    "CONCATENATION": Kernel("Concatenation", "Concatenation", {**_CODES, I32: 1, BOOL: 1}),
    "CONV_2D": Kernel("Conv2D", "Conv2D", {F32: 1, I8: 3, I16: 4}),
    "COS": Kernel("Cos", "Cos", _FLOAT),
    "CUMSUM": Kernel("CumSum", "Cumsum", _FLOAT),
    "DEPTHWISE_CONV_2D": Kernel("DepthwiseConv2D", "DepthwiseConv2D", {F32: 1, I8: 3, I16: 5}),
    "DEQUANTIZE": Kernel("Dequantize", "Dequantize", {I8: 2, I16: 2}),
    "DIV": Kernel("Div", "Div", {F32: 1, I32: 1}, max_rank=4),
    "ELU": Kernel("Elu", None, {F32: 1, I8: 1}),
    "EQUAL": Kernel("Equal", "Equal", {**_COMPARED, BOOL: 1}, max_rank=4),
    "EXP": Kernel("Exp", "Exp", _FLOAT),
    "FLOOR": Kernel("Floor", None, _FLOAT),
    "FULLY_CONNECTED": Kernel("FullyConnected", "FullyConnected", {F32: 1, I8: 4, I16: 7}),
    "GATHER": Kernel("Gather", "Gather", _BYTES),
    "GREATER": Kernel("Greater", "Greater", _COMPARED, max_rank=4),
    "GREATER_EQUAL": Kernel("GreaterEqual", "GreaterEqual", _COMPARED, max_rank=4),
    "HARD_SWISH": Kernel("HardSwish", "HardSwish", {F32: 1, I8: 1}),
    "LEAKY_RELU": Kernel("LeakyRelu", "LeakyRelu", {F32: 1, I8: 1, I16: 2}),
    "LESS": Kernel("Less", "Less", _COMPARED, max_rank=4),
    "LESS_EQUAL": Kernel("LessEqual", "LessEqual", _COMPARED, max_rank=4),
    "LOG": Kernel("Log", None, _FLOAT),
    "LOGICAL_AND": Kernel("LogicalAnd", "LogicalAnd", {BOOL: 1}, max_rank=4),
    "LOGICAL_NOT": Kernel("LogicalNot", "LogicalNot", {BOOL: 1}),
    "LOGICAL_OR": Kernel("LogicalOr", "LogicalOr", {BOOL: 1}, max_rank=4),
    "LOGISTIC": Kernel("Logistic", None, _CODES),
    "LOG_SOFTMAX": Kernel("LogSoftmax", "LogSoftmax", _BYTES),
    "MAXIMUM": Kernel("Maximum", "MaximumMinimum", {**_BYTES, I16: 4, I32: 1}, max_rank=4),
    "MAX_POOL_2D": Kernel("MaxPool2D", "Pool2D", _CODES),
    "MEAN": Kernel("Mean", "Reducer", _CODES),
    "MINIMUM": Kernel("Minimum", "MaximumMinimum", {**_BYTES, I16: 4, I32: 1}, max_rank=4),
    "MIRROR_PAD": Kernel("MirrorPad", "MirrorPad", _BYTES),
    "MUL": Kernel("Mul", "Mul", {F32: 1, I8: 3, I16: 4, I32: 1}, max_rank=4),
    "NEG": Kernel("Neg", "Neg", _FLOAT),
    "PAD": Kernel("Pad", "Pad", {**_CODES, I32: 1}, max_rank=4),
    "PADV2": Kernel("PadV2", "PadV2", {**_CODES, I32: 1}, max_rank=4),
    "PRELU": Kernel("Prelu", None, {F32: 1, I8: 1}, max_rank=4),
    "QUANTIZE": Kernel("Quantize", "Quantize", {F32: 1, I8: 1, U8: 1, I16: 2}),
    "REDUCE_MAX": Kernel("ReduceMax", "Reducer", _BYTES),
    "REDUCE_MIN": Kernel("ReduceMin", "Reducer", _BYTES),
    "RELU": Kernel("Relu", None, _CODES),
    "RELU6": Kernel("Relu6", None, _BYTES),
    "RESHAPE": Kernel("Reshape", "Reshape", dict.fromkeys((F32, I8, U8, I16, I32, BOOL), 1), 8),
    "RESIZE_BILINEAR": Kernel("ResizeBilinear", "ResizeBilinear", {F32: 3, I8: 3}),
    "RESIZE_NEAREST_NEIGHBOR": Kernel(
        "ResizeNearestNeighbor", "ResizeNearestNeighbor", {F32: 3, I8: 3, I16: 4}
    ),
    "ROUND": Kernel("Round", None, _FLOAT),
    "RSQRT": Kernel("Rsqrt", None, _CODES),
    "SELECT_V2": Kernel("SelectV2", "SelectV2", {F32: 1, I8: 1, I16: 1}),
    "SIN": Kernel("Sin", None, _FLOAT),
    "SLICE": Kernel("Slice", "Slice", {**_BYTES, I16: 4, I32: 1, BOOL: 1}, max_rank=4),
    "SOFTMAX": Kernel("Softmax", "Softmax", _CODES),
    "SQRT": Kernel("Sqrt", None, _FLOAT),
    "STRIDED_SLICE": Kernel(
        "StridedSlice", "StridedSlice", {**_BYTES, I16: 2, I32: 1, BOOL: 3}, max_rank=4
    ),
    "SUB": Kernel("Sub", "Sub", {**_BYTES, I16: 5}),
    "SUM": Kernel("Sum", "Reducer", {**_BYTES, I16: 2}),
    "TANH": Kernel("Tanh", None, _CODES),
    "TRANSPOSE": Kernel("Transpose", "Transpose", {**_BYTES, I16: 5}),
    "TRANSPOSE_CONV": Kernel("TransposeConv", "TransposeConv", {F32: 3, I8: 3, I16: 3}),
}


def takes(builtin: str, element: DType) -> bool:
    return builtin in KERNELS and element in KERNELS[builtin].versions
