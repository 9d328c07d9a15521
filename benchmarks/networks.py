"""ImageNet classifiers as ONNX graphs, with every BatchNormalization kept as a node.

Each takes `input` [batch, 3, 224, 224] and gives `logits` [batch, 1000].
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Weights = Callable[[str, tuple[int, ...]], np.ndarray]
"""Gives the parameter that has a name, as in a PyTorch checkpoint, and a shape."""

INPUT_SHAPE = (1, 3, 224, 224)
CLASSES = 1000


def random_weights(seed: int = 0) -> Weights:
    """Weights that keep activations near unit size: the latency is real, the answers are not."""
    rng = np.random.default_rng(seed)

    def draw(name: str, shape: tuple[int, ...]) -> np.ndarray:
        if len(shape) > 1:
            return rng.normal(0, math.sqrt(2 / math.prod(shape[1:])), shape)
        if name.endswith((".weight", ".running_var")):
            return rng.uniform(0.8, 1.2, shape)
        return rng.normal(0, 0.1, shape)

    return draw


class Features(NamedTuple):
    name: str
    channels: int


class Network:
    """Collects nodes and the weights that they use."""

    input = Features("input", INPUT_SHAPE[1])

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, onnx.TensorProto] = {}

    def constant(self, name: str, value: np.ndarray | float) -> str:
        self.initializers[name] = numpy_helper.from_array(np.asarray(value, np.float32), name)
        return name

    def parameter(self, name: str, *shape: int) -> str:
        return self.constant(name, self.weights(name, shape))

    def op(self, op_type: str, x: Features, *operands: str, **attributes: object) -> Features:
        name = f"{op_type}_{len(self.nodes)}"
        result = f"{name}_out"
        inputs = [x.name, *operands]
        self.nodes.append(helper.make_node(op_type, inputs, [result], name, **attributes))
        return Features(result, x.channels)

    def conv_norm(
        self,
        x: Features,
        layers: tuple[str, str],
        channels: int,
        kernel: int,
        stride: int = 1,
        groups: int = 1,
    ) -> Features:
        conv, norm = layers
        weight = self.parameter(f"{conv}.weight", channels, x.channels // groups, kernel, kernel)
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [kernel // 2] * 4}
        y = self.op("Conv", x, weight, group=groups, **window)._replace(channels=channels)
        fields = ("weight", "bias", "running_mean", "running_var")
        statistics = [self.parameter(f"{norm}.{field}", channels) for field in fields]
        return self.op("BatchNormalization", y, *statistics)

    def conv_norm_relu6(
        self, x: Features, name: str, channels: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> Features:
        y = self.conv_norm(x, (f"{name}.conv", f"{name}.bn"), channels, kernel, stride, groups)
        return self.op("Clip", y, self.constant("zero", 0), self.constant("six", 6))

    def classifier(self, x: Features, name: str) -> onnx.ModelProto:
        """The finished model, ending in a pool and a linear layer."""
        x = self.op("Flatten", self.op("GlobalAveragePool", x))
        weight = self.parameter("fc.weight", CLASSES, x.channels)
        self.op("Gemm", x, weight, self.parameter("fc.bias", CLASSES), transB=1)
        return self.model(name, ["batch", *INPUT_SHAPE[1:]], ["batch", CLASSES])

    def model(
        self, name: str, takes: Sequence[int | str], gives: Sequence[int | str]
    ) -> onnx.ModelProto:
        """The nodes so far, from an `input` of one shape to `logits` of another."""
        self.nodes[-1].output[0] = "logits"
        graph = helper.make_graph(
            self.nodes,
            name,
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, takes)],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, gives)],
            list(self.initializers.values()),
        )
        domains = sorted({"", *(node.domain for node in self.nodes)})
        opsets = [helper.make_opsetid(domain, 1 if domain else 17) for domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        onnx.checker.check_model(model, full_check=True)
        return model


def resnet(weights: Weights, depths: Sequence[int], *, bottleneck: bool) -> onnx.ModelProto:
    """ResNet v1.5, which strides in the 3x3 convolution, with timm's parameter names."""
    net = Network(weights)
    x = net.op("Relu", net.conv_norm(net.input, ("conv1", "bn1"), 64, 7, stride=2))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(depths):
        for index in range(depth):
            width, stride = 64 << stage, 2 if stage > 0 and index == 0 else 1
            if bottleneck:
                convs = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            else:
                convs = [(width, 3, stride), (width, 3, 1)]
            block, y = f"layer{stage + 1}.{index}", x
            for i, conv in enumerate(convs, 1):
                y = net.conv_norm(y, (f"{block}.conv{i}", f"{block}.bn{i}"), *conv)
                y = net.op("Relu", y) if i < len(convs) else y
            if x.channels != y.channels:
                shortcut = f"{block}.downsample.0", f"{block}.downsample.1"
                x = net.conv_norm(x, shortcut, y.channels, 1, stride)
            x = net.op("Relu", net.op("Add", y, x.name))
    return net.classifier(x, "resnet")


def mobilenet_v1(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)
    x = net.conv_norm_relu6(net.input, "stem", 32, 3, stride=2)
    stages = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
    for stage, (width, depth, first_stride) in enumerate(stages):
        for index in range(depth):
            block, stride = f"stage{stage}.{index}", first_stride if index == 0 else 1
            x = net.conv_norm_relu6(x, f"{block}.depthwise", x.channels, 3, stride, x.channels)
            x = net.conv_norm_relu6(x, f"{block}.pointwise", width, 1)
    return net.classifier(x, "mobilenet_v1")


def mobilenet_v2(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)
    x = net.conv_norm_relu6(net.input, "stem", 32, 3, stride=2)
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (width, depth, first_stride) in enumerate(stages):
        for index in range(depth):
            block, stride = f"stage{stage}.{index}", first_stride if index == 0 else 1
            y = net.conv_norm_relu6(x, f"{block}.expand", 6 * x.channels, 1) if stage > 0 else x
            y = net.conv_norm_relu6(y, f"{block}.depthwise", y.channels, 3, stride, y.channels)
            y = net.conv_norm(y, (f"{block}.project.conv", f"{block}.project.bn"), width, 1)
            x = net.op("Add", x, y.name) if index > 0 else y
    return net.classifier(net.conv_norm_relu6(x, "head", 1280, 1), "mobilenet_v2")
