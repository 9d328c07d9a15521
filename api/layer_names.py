"""What to call a lowered op, such as "max pool 2x2/2", "quantize" or "softmax: sum"."""

import re
from collections.abc import Sequence

from ..dialects import nn, npu, quant
from ..dialects.tensor_types import dtype
from ..kernels.arrays import is_float
from ..lowering.cost_model.sizes import activations

CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")
_REDUCTIONS = {"add": "sum", "mul": "product"}
_PLUMBING = (nn.Constant, nn.Cast, quant.FixedRescale, quant.Rescale, quant.Linear)
PRODUCTS = ("Conv", "MatMul", "Gemm")
_SPELLED_OUT = {"softmax": {"ReduceMax", "Exp", "ReduceSum"}, "norm": {"ReduceMean", "Sqrt"}}
"""A quantized model has these as several nodes, which are lowered together."""


def layer_name(op: nn.NN, own: Sequence[str], shared: Sequence[str]) -> str:
    """From the types of the ONNX nodes that are wholly in `op`, and of those that are in part."""
    name = _elementwise(op, own) if isinstance(op, npu.Elementwise) else _core(op)
    if isinstance(op, npu.Product):
        kinds = [*shared, *own]
        is_plain = not kinds or any(kind.endswith(PRODUCTS) for kind in kinds)
        return name if is_plain else f"{_whole(kinds)}: {name}"
    if shared and isinstance(op, npu.Kernel | nn.Concat | nn.Slice):
        return f"{_whole(shared)}: {name}"
    return _in_words(own[0]) if own and isinstance(op, npu.Reduce | npu.Gather) else name


def _whole(kinds: Sequence[str]) -> str:
    found = (name for name, parts in _SPELLED_OUT.items() if parts <= set(kinds))
    return next(found, _in_words(kinds[0]))


def _core(op: nn.NN) -> str:
    match op:
        case npu.Conv():
            return f"conv {_window(op)}"
        case npu.DepthwiseConv():
            return f"depthwise {_window(op)}"
        case npu.ConvTranspose():
            return "transposed conv"
        case npu.Pool():
            return f"{'max' if op.combiner == 'max' else 'average'} pool {_window(op)}"
        case npu.CompressedMatMul():
            return f"dense, {op.bits}-bit weights"
        case npu.MatMul() if nn.constant_value(op.b) is not None:
            return "dense"
        case npu.Reduce():
            return _REDUCTIONS.get(op.combiner, op.combiner)
        case nn.Recurrent():
            return type(op).__name__
        case _:
            return op.name.partition(".")[2].replace("_", " ")


def _window(op: npu.Windowed) -> str:
    kernel, stride = "x".join(map(str, op.kernel_shape)), max(op.strides)
    return kernel if stride == 1 else f"{kernel}/{stride}"


def _elementwise(op: npu.Elementwise, own: Sequence[str]) -> str:
    steps = [step for step in op.epilogue.ops if isinstance(step, nn.NN)]
    work = [_core(step) for step in steps if not isinstance(step, _PLUMBING)]
    named = list(map(_in_words, own))
    takes_floats = any(is_float(dtype(x)) for x in activations(op))
    gives_floats = is_float(dtype(op.out))
    if takes_floats != gives_floats:
        named = [*named, "quantize"] if takes_floats else ["dequantize", *named]
    return " + ".join(dict.fromkeys(named or work)) or "rescale"


def _in_words(op_type: str) -> str:
    if op_type.isupper():
        return op_type
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", op_type.replace("MatMul", "Matmul")).lower()
