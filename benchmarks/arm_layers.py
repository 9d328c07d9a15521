"""Single layers, and the Arm builds of them whose instructions are counted."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import onnx
from npuc.kernels.arrays import Array, Ints
from onnx import TensorProto, helper, numpy_helper


class Layer(NamedTuple):
    op: str
    x: Ints
    w: Ints
    y: Ints

    @property
    def macs(self) -> int:
        return prod(self.y) * (prod(self.w[1:]) if self.op == "Conv" else self.w[0])


LAYERS = {
    "Conv 3x3, 64 to 64, 14x14": Layer("Conv", (1, 64, 16, 16), (64, 64, 3, 3), (1, 64, 14, 14)),
    "Conv 1x1, 128 to 128, 14x14": Layer(
        "Conv", (1, 128, 14, 14), (128, 128, 1, 1), (1, 128, 14, 14)
    ),
    "MatMul 48x256x256": Layer("MatMul", (48, 256), (256, 256), (48, 256)),
    "MatMul 1x256x256": Layer("MatMul", (1, 256), (256, 256), (1, 256)),
}
SME2_LAYERS = {
    "Depthwise 3x3, 192, 28x28": Layer("Conv", (1, 192, 30, 30), (192, 1, 3, 3), (1, 192, 28, 28)),
    "Depthwise 3x3, 67, 13x13": Layer("Conv", (1, 67, 15, 15), (67, 1, 3, 3), (1, 67, 13, 13)),
    **{name: LAYERS[name] for name in ("Conv 1x1, 128 to 128, 14x14", "MatMul 48x256x256")},
    "MatMul 4x256x256": Layer("MatMul", (4, 256), (256, 256), (4, 256)),
}
INT8_BUILDS = {
    "NEON": "--cpu cortex-a72",
    "sdot": "--cpu neoverse-v1 --disable i8mm",
    "i8mm": "--cpu neoverse-v1",
}
FALLBACK_BUILDS = {
    "float32": "--cpu neoverse-v1 --disable winograd",
    "float16, widened": "--cpu neoverse-n1 --target cpu-arm",
    "float16, fmlal": "--cpu neoverse-v1 --target cpu-arm",
}


def quantized(layer: Layer, *, falls_back: bool) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """From int8 to int8. Scales that vary within a sum make it fall back to float."""
    rng = np.random.default_rng(0)
    summed = 1 if layer.op == "Conv" else 0
    constants: dict[str, Any] = {
        "codes": rng.integers(-127, 128, layer.w, np.int8),
        "w_scale": np.float32(rng.uniform(1e-3, 2e-3, layer.w[summed] if falls_back else ())),
        "scale": np.float32(0.05),
        "zero": np.int8(0),
    }
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "scale", "zero"], ["a"]),
        helper.make_node("DequantizeLinear", ["codes", "w_scale"], ["w"], axis=summed),
        helper.make_node(layer.op, ["a", "w"], ["sums"]),
        helper.make_node("QuantizeLinear", ["sums", "scale", "zero"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.INT8, layer.x)],
        [helper.make_tensor_value_info("y", TensorProto.INT8, layer.y)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return model, {"x": rng.integers(-128, 128, layer.x, np.int8)}


def in_float(layer: Layer) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """Images come and go channels-last, as they do between layers."""
    rng = np.random.default_rng(0)
    x, y = layer.x, layer.y
    nodes = [helper.make_node(layer.op, ["x", "w"], ["y"])]
    if layer.op == "Conv":
        x, y = ((batch, *pixels, channels) for batch, channels, *pixels in (x, y))
        nodes = [
            helper.make_node("Transpose", ["x"], ["image"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["image", "w"], ["sums"], group=layer.x[1] // layer.w[1]),
            helper.make_node("Transpose", ["sums"], ["y"], perm=[0, 2, 3, 1]),
        ]
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, y)],
        [numpy_helper.from_array(rng.standard_normal(layer.w, np.float32), "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return model, {"x": rng.standard_normal(x, np.float32)}
