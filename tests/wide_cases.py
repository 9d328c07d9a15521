"""Small graphs with 16-bit activations, or with both widths."""

import numpy as np
from npu_cases import Quantized

CASES = {}
TABLE_CASES = {}
"""These need a table of 16 bits."""


class Wide(Quantized):
    def __init__(self):
        super().__init__()
        self.opset = 21

    def wide(self, x, scale=4e-4):
        grid = np.float32(scale), np.int16(0)
        return self.DequantizeLinear(self.QuantizeLinear(x, *grid), *grid)

    def wide_x(self, *shape):
        return self.wide(self.input(*shape), 1.5e-4)


def case(cases):
    return lambda build: cases.setdefault(build.__name__, build)


def model_of(name):
    g = Wide()
    return g.model(*(CASES | TABLE_CASES)[name](g)), g.feeds


@case(CASES)
def inverted_residual(g):
    x = g.wide_x(1, 8, 7, 7)
    y = g.wide(g.Clip(g.conv(x, 16, 8, 1, 1), 0.0, 2.0))
    y = g.wide(g.Relu(g.conv(y, 16, 1, 3, 3, group=16, pads=[1] * 4)))
    y = g.wide(g.Add(x, g.wide(g.conv(y, 8, 16, 1, 1))))
    y = g.wide(g.Flatten(g.wide(g.GlobalAveragePool(y))))
    return [g.wide(g.Gemm(y, g.w(5, 8), g.normal(5), transB=1))]


@case(CASES)
def mixed_widths(g):
    x = g.x(1, 3, 9, 9)
    y = g.wide(g.conv(x, 3, 3, 3, 3, pads=[1] * 4))
    return g.q(g.Relu(g.conv(y, 4, 3, 3, 3, strides=[2, 2]))), g.q(g.Add(x, y), 0.08)


@case(CASES)
def widening_product(g):
    return [g.wide(g.Conv(g.x(1, 3, 6, 6), g.w(4, 3, 1, 1)), 1e-4)]


@case(CASES)
def sums_beyond_int32(g):
    x = g.wide(g.input(value=np.abs(g.normal(3, 4096)) + 3), 1.5e-4)
    w = g.DequantizeLinear(g.ints((4096, 4), 100, 128, np.int8), np.float32(3e-6))
    return [g.wide(g.Add(g.MatMul(x, w), g.normal(4)))]


@case(CASES)
def post_ops(g):
    x = g.wide_x(1, 4, 5, 5)
    leaky = g.wide(g.LeakyRelu(g.conv(x, 4, 4, 3, 3), alpha=0.1))
    return leaky, g.q(g.Tanh(g.conv(x, 4, 4, 1, 1)), 0.01, 0)


@case(CASES)
def windows(g):
    x, window = g.wide_x(1, 4, 6, 6), {"kernel_shape": [3, 3], "pads": [1] * 4}
    enlarged = g.Resize(x, "", [1.0, 1.0, 2.0, 2.0], mode="linear")
    return (
        g.wide(g.MaxPool(x, **window), 1.5e-4),
        g.wide(g.AveragePool(x, **window)),
        g.wide(enlarged),
    )


@case(CASES)
def attention(g):
    weights = g.wide(g.Softmax(g.wide_x(2, 6, 20)), 6e-5)
    return weights, g.wide(g.MatMul(weights, g.wide_x(2, 20, 4)))


@case(CASES)
def layer_norm(g):
    return [g.wide(g.LayerNormalization(g.wide_x(5, 32), g.positive(32), g.normal(32)))]


@case(CASES)
def batch_norm_after_quantized_weights(g):
    gains = np.float32([1.5, -0.7, 0, 1e-9])
    statistics = g.normal(4), g.normal(4), g.positive(4)
    products = (g.Conv(x, g.w(4, 3, 3, 3)) for x in (g.x(1, 3, 6, 6), g.wide_x(1, 3, 6, 6)))
    scaled = (g.Div(y, g.positive(1, 4, 1, 1)) for y in products)
    return [g.q(g.BatchNormalization(y, gains, *statistics)) for y in scaled]


@case(TABLE_CASES)
def tables(g):
    x = g.wide_x(1, 4, 5, 5)
    y = g.conv(x, 4, 4, 1, 1)
    swish = g.wide(g.Mul(y, g.Sigmoid(y)))
    narrowed, widened = g.q(g.Sigmoid(x), 1 / 256, -128), g.wide(g.Tanh(g.x(4, 9)), 6e-5)
    return swish, g.wide(g.Tanh(x), 6e-5), narrowed, widened
