"""Stacks of like layers with seeded weights, each of which stresses one thing."""

import numpy as np
import onnx
from onnx import numpy_helper

from .networks import Features, Network, random_weights

DECODE_WIDTH = 4096
_DECODE_LAYERS, _BLOCK = 8, 32


def decode_step(accuracy_level: int) -> onnx.ModelProto:
    """One token through int4 layers too large to stay in cache. Level 4 rounds it to int8."""
    rng, net = np.random.default_rng(0), Network(random_weights())
    x, blocks = Features("input", DECODE_WIDTH), (DECODE_WIDTH, DECODE_WIDTH // _BLOCK)
    for layer in range(_DECODE_LAYERS):
        # Codes 1 to 15 centre on the zero point, and these scales keep the activations' size.
        low, high = rng.integers(1, 16, (2, *blocks, _BLOCK // 2), np.uint8)
        codes = f"codes{layer}"
        net.initializers[codes] = numpy_helper.from_array(low | high << 4, codes)
        scales = net.constant(f"scales{layer}", rng.uniform(0.5, 1.5, blocks) / 280)
        sizes = {"K": DECODE_WIDTH, "N": DECODE_WIDTH, "bits": 4, "block_size": _BLOCK}
        form = {"accuracy_level": accuracy_level, "domain": "com.microsoft"}
        x = net.op("MatMulNBits", x, codes, scales, **sizes, **form)
    return net.model("decode_step", ["batch", DECODE_WIDTH], ["batch", DECODE_WIDTH])


def residual_stack(nodes: int) -> onnx.ModelProto:
    """Many small layers, of four nodes each: all the cost is the compiler's."""
    net, x = Network(random_weights()), Features("input", 16)
    for layer in range(-(-nodes // 4)):
        y = net.op("MatMul", x, net.parameter(f"matrix{layer}", x.channels, x.channels))
        y = net.op("Tanh", net.op("Add", y, net.parameter(f"bias{layer}", x.channels)))
        x = net.op("Add", x, y.name)
    return net.model("residual_stack", [8, x.channels], [8, x.channels])
