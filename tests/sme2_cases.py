"""Graphs that take the `sme2` route. Each function gives its builder's outputs."""

import numpy as np


def depthwise(g, x, channels, **attributes):
    w, bias = g.normal(channels, 1, 3, 3), g.normal(channels)
    return g.Conv(x, w, bias, group=channels, **attributes)


def depthwise_tails(g):
    return [
        depthwise(g, g.input(2, 67, 5, 11), 67, pads=[1, 1, 1, 1]),
        depthwise(g, g.input(1, 5, 3, 3), 5),
        depthwise(g, g.input(1, 64, 4, 16), 64, pads=[0, 2, 1, 0]),
        depthwise(g, g.input(1, 20, 9, 14), 20, strides=[2, 2], pads=[1, 1, 1, 1]),
        depthwise(g, g.input(1, 9, 9, 14), 9, dilations=[2, 3]),
    ]


def matmul_tails(g):
    return [
        g.MatMul(g.input(67, 70), g.normal(70, 197)),
        g.MatMul(g.input(4, 1), g.normal(1, 4)),
        g.MatMul(g.input(64, 64), g.input(64, 200)),
        g.MatMul(g.input(2, 3, 9, 7), g.input(3, 7, 21)),
        g.Gemm(g.input(13, 6), g.input(19, 13), g.normal(19), transA=1, transB=1, alpha=0.5),
        g.Gemm(g.input(5, 130), g.normal(33, 130), g.input(5, 1), transB=1),
        g.Conv(g.input(2, 10, 5, 7), g.normal(18, 10, 1, 1), g.normal(18)),
        g.Conv(g.input(1, 10, 9, 7), g.normal(18, 10, 1, 1), strides=[2, 2], pads=[1, 0, 0, 1]),
    ]


def epilogues(g):
    """The last three cannot run in streaming mode."""
    residual, column = g.input(18, 21), g.input(18, 1)
    finishes = [
        lambda y: g.Clip(g.Add(y, residual), 0.0, 6.0),
        lambda y: g.Mul(y, g.Sigmoid(y)),
        lambda y: g.Mul(g.Erf(y), g.Tanh(g.Div(y, column))),
        lambda y: g.Where(g.Less(column, 0.0), g.Floor(y), g.Sqrt(g.Abs(y))),
        lambda y: g.Exp(g.Neg(g.LeakyRelu(y))),
        lambda y: g.Add(y, g.Transpose(g.input(21, 18))),
        lambda y: g.Sin(y),
        lambda y: g.Greater(y, residual),
    ]
    products = [finish(g.MatMul(g.input(18, 9), g.normal(9, 21))) for finish in finishes]
    return [*products, g.HardSwish(depthwise(g, g.input(1, 21, 6, 9), 21))]


def special_values(g):
    """Few enough that most results stay finite, and at the edges, where tails could spread them."""

    def spoiled(*shape):
        array = g.normal(*shape)
        array.flat[[0, array.size // 2, -1]] = np.nan, -np.inf, np.inf
        return array

    outputs = []
    for which in range(3):
        x, w, bias = (spoiled if which == number else g.normal for number in range(3))
        image = g.input(value=x(1, 19, 5, 10))
        outputs.append(g.Conv(image, w(19, 1, 3, 3), bias(19), group=19, pads=[1, 1, 1, 1]))
        outputs.append(g.Relu(g.Gemm(g.input(value=x(19, 7)), w(7, 21), bias(21))))
    return outputs


def blocks(g, x):
    """Two inverted residual blocks of 12 channels."""
    for _ in range(2):
        y = g.Clip(g.Conv(x, g.normal(36, 12, 1, 1), g.normal(36)), 0.0, 6.0)
        y = g.Clip(depthwise(g, y, 36, pads=[1, 1, 1, 1]), 0.0, 6.0)
        x = g.Add(x, g.Conv(y, g.normal(12, 36, 1, 1) / 6))
    return [x]


CASES = [depthwise_tails, matmul_tails, epilogues, special_values]
