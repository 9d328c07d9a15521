"""Small graphs for the TFLite writer. Each is built in floats, or with `q` rounding its tensors."""

import numpy as np
from builder import Builder, reference


class Rounding(Builder):
    """`codes` is the type of the activations, or None for floats."""

    def __init__(self, codes=None):
        super().__init__(opset=21)
        self.codes = codes
        self.steps = {}

    def x(self, *shape):
        return self.q(self.input(*shape))

    def q(self, x):
        """`x` on a grid that covers what it is for the feeds."""
        if self.codes is None:
            return x
        (values,) = reference(self.unchecked_model(x), self.feeds).values()
        low, high = min(values.min(), 0), max(values.max(), 0)
        if self.codes == np.int16:
            scale, zero = max(-low, high) / 16384, 0
        else:
            scale = (high - low) / 255
            zero = round(-low / scale) + np.iinfo(self.codes).min
        parameters = np.float32(scale), self.codes(zero)
        y = self.DequantizeLinear(self.QuantizeLinear(x, *parameters), *parameters)
        self.steps[y] = scale
        return y

    def w(self, *shape, axis=0):
        weights = self.normal(*shape) / np.sqrt(np.prod(shape) / shape[axis], dtype=np.float32)
        if self.codes is None:
            return weights
        others = tuple(i for i in range(len(shape)) if i != axis)
        scales = np.abs(weights).max(others, keepdims=True) / 127
        codes = np.rint(weights / scales).astype(np.int8)
        return self.DequantizeLinear(codes, scales.ravel(), axis=axis)

    def conv(self, x, *shape, **attributes):
        return self.Conv(x, self.w(*shape), self.normal(shape[0]), **attributes)

    def image(self, channels=4, height=7, width=6):
        """One that is held channels-last."""
        return self.q(self.conv(self.x(1, 3, height, width), channels, 3, 1, 1))


def _resize(mode, scale, **attributes):
    return lambda g: g.Resize(g.image(), "", [1.0, 1.0, *scale], mode=mode, **attributes)


def _after_conv(kind, **attributes):
    return lambda g: getattr(g, kind)(g.conv(g.x(1, 3, 6, 6), 4, 3, 3, 3), **attributes)


def _unary(kind, **attributes):
    return lambda g: getattr(g, kind)(g.image(), **attributes)


def _residual(g):
    x = g.image()
    return g.Relu(g.Add(g.conv(x, 4, 4, 3, 3, pads=[1] * 4), x))


def _swish(g):
    y = g.conv(g.x(1, 3, 6, 6), 4, 3, 3, 3)
    return g.Mul(y, g.Sigmoid(y))


def _shuffle(g):
    groups = g.Transpose(g.Reshape(g.image(6), [1, 2, 3, 7, 6]), perm=[0, 2, 1, 3, 4])
    return g.conv(g.Reshape(groups, [1, 6, 7, 6]), 4, 6, 1, 1)


def _attention(g):
    q, k, v = (g.x(1, 2, 5, 8) for _ in range(3))
    scores = g.q(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])))
    mask = np.triu(np.full((5, 5), -np.inf, np.float32), 1)
    return g.MatMul(g.q(g.Softmax(g.Add(g.q(g.Mul(scores, 0.35)), mask))), v)


def _layer_norm(g):
    sizes = np.geomspace(0.03, 1, 12, dtype=np.float32)[:, None]
    x = g.q(g.input(value=g.normal(1, 12, 48) * sizes))
    return g.LayerNormalization(x, g.positive(48), g.normal(48), epsilon=1e-4)


def _masked_sum(g):
    return g.Relu(g.Add(g.x(3, 4), np.float32([0.3, -np.inf, -0.2, -1e9])))


INTEGER = {
    "conv same": lambda g: g.Relu(g.conv(g.image(), 5, 4, 3, 3, pads=[1] * 4)),
    "conv padded": lambda g: g.conv(g.image(), 5, 4, 3, 3, pads=[1] * 4, strides=[2, 2]),
    "conv dilated": lambda g: g.conv(g.image(), 5, 4, 2, 3, pads=[1, 2, 0, 2], dilations=[3, 2]),
    "conv groups": lambda g: g.conv(g.image(), 6, 2, 3, 3, group=2),
    "conv 1-D": lambda g: g.conv(g.x(2, 3, 11), 4, 3, 3, pads=[4, 0], dilations=[2]),
    "depthwise": lambda g: g.Clip(g.conv(g.image(), 8, 1, 3, 3, group=4), 0.0, 6.0),
    "transposed": lambda g: g.ConvTranspose(
        g.image(), g.w(4, 3, 4, 4, axis=1), g.normal(3), strides=[2, 2], pads=[1] * 4
    ),
    "transposed odd": lambda g: g.ConvTranspose(
        g.image(),
        g.w(4, 3, 3, 2, axis=1),
        strides=[2, 3],
        pads=[1, 0, 1, 0],
        dilations=[2, 1],
        output_padding=[1, 1],
    ),
    "transposed groups": lambda g: g.ConvTranspose(
        g.x(1, 4, 5), g.w(4, 2, 3, axis=1), g.normal(4), group=2, strides=[2]
    ),
    "flatten": lambda g: g.Gemm(g.Flatten(g.image()), g.w(5, 168), g.normal(5), transB=1),
    "linear": lambda g: g.Relu(g.Add(g.MatMul(g.x(2, 3, 8), g.w(8, 5, axis=1)), g.normal(5))),
    "gemm": lambda g: g.Gemm(g.x(8, 3), g.w(8, 5, axis=1), g.normal(5), transA=1, alpha=-0.5),
    "matmul": lambda g: g.MatMul(g.x(2, 3, 4, 8), g.x(3, 8, 5)),
    "attention": _attention,
    "residual": _residual,
    "swish": _swish,
    "conv norm": lambda g: g.batchnorm(g.conv(g.x(1, 3, 6, 6), 4, 3, 3, 3), 4),
    "batch norm": lambda g: g.batchnorm(g.image(), 4),
    "layer norm": _layer_norm,
    **{f"conv {kind}": _after_conv(kind) for kind in ("HardSwish", "HardSigmoid", "Tanh", "Gelu")},
    **{kind: _unary(kind) for kind in ("Sigmoid", "Relu", "LeakyRelu", "Abs", "Neg", "Erf")},
    "clip": lambda g: g.Clip(g.image(), -0.3, 0.7),
    "max pool": _unary("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    "max pool ceil": _unary("MaxPool", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    "average": _unary("AveragePool", kernel_shape=[2, 2], strides=[2, 2]),
    "average same": _unary("AveragePool", kernel_shape=[3, 3], pads=[1] * 4),
    "average zeros": _unary("AveragePool", kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
    "average odd": _unary("AveragePool", kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]),
    "global average": _unary("GlobalAveragePool"),
    "global max": _unary("GlobalMaxPool"),
    "mean": lambda g: g.ReduceMean(g.x(2, 3, 4, 2, 3), [0, 2, 4], keepdims=0),
    "sum": lambda g: g.ReduceSum(g.image(), [1]),
    "softmax": _unary("Softmax", axis=1),
    "softmax rows": _unary("Softmax", axis=2),
    "broadcast": lambda g: g.Sub(g.q(g.Mul(g.image(), g.x(4, 1, 1))), g.normal(6)),
    "masked sum": _masked_sum,
    "scatter": lambda g: g.ScatterND(g.x(4, 3), [[2], [0]], g.x(2, 3)),
    "maximum": lambda g: g.Max(g.image(), g.x(7, 1)),
    "concat": lambda g: g.Concat(*[g.image(2), g.x(1, 1, 7, 6)] * 6, axis=1),
    "split": lambda g: g.Add(*g.Split(g.image(), axis=1, num_outputs=2, outputs=2)),
    "slice": lambda g: g.Slice(g.image(), [5, 1], [-9, 6], [2, 3], [-2, 3]),
    "pad": lambda g: g.Pad(g.image(), [0, 1, -1, 2, 0, 0, 2, 0], 0.7),
    "pad edge": lambda g: g.Pad(g.image(), [0, 0, 1, 2, 0, 0, 2, 0], mode="edge"),
    "expand": lambda g: g.Expand(g.x(3, 1), [2, 3, 12]),
    "shuffle": _shuffle,
    "depth to space": lambda g: g.DepthToSpace(g.image(8), blocksize=2, mode="CRD"),
    "bilinear": _resize("linear", [2.0, 3.0]),
    "nearest": _resize("nearest", [2.0, 2.0]),
    "nearest odd": _resize("nearest", [1.5, 0.6], nearest_mode="ceil"),
}
"""With int8 or int16 codes, these have no float between their first op and their last."""

BYTES_ONLY = {
    "corners": _resize("linear", [2.0, 1.5], coordinate_transformation_mode="align_corners"),
    "pad reflect": lambda g: g.Pad(g.image(), [0, 0, 1, 2, 0, 0, 2, 0], mode="reflect"),
    "prelu": lambda g: g.PRelu(g.image(), g.normal(4, 1, 1) / 4),
    "elu": _unary("Elu"),
    "least": lambda g: g.ReduceMin(g.image(), [2]),
    "gather": lambda g: g.Gather(g.image(), g.ints((4, 9), -6, 6, np.int64), axis=3),
}
"""TFLite Micro has these for int8, but not for int16."""


def _recurrent(kind, gates):
    weights = (2, gates * 3, 4), (2, gates * 3, 3), (2, gates * 6)
    return lambda g: getattr(g, kind)(
        g.x(10, 1, 4), *(g.normal(*w) for w in weights), hidden_size=3, direction="bidirectional"
    )


FLOAT = {
    **{kind: _unary(kind) for kind in ("Exp", "Softplus", "Mish", "Selu", "Celu", "Softsign")},
    "log softmax": _unary("LogSoftmax", axis=1),
    "cubic": _resize("cubic", [2.0, 1.5]),
    "power": lambda g: g.Pow(g.q(g.Add(g.Abs(g.image()), 0.5)), 1.3),
    "divide": lambda g: g.Div(g.image(), g.q(g.input(value=g.positive(6)))),
    "where": lambda g: g.Where(g.Greater(g.image(), 0.2), g.x(6), 0.5),
    "instance norm": lambda g: g.InstanceNormalization(g.image(), g.normal(4), g.normal(4)),
    "group norm": lambda g: g.GroupNormalization(g.image(), g.normal(4), g.normal(4), num_groups=2),
    "l2": lambda g: g.LpNormalization(g.x(3, 8)),
    "cumsum": lambda g: g.CumSum(g.image(), np.int64(2), reverse=1),
    "einsum": lambda g: g.Einsum(g.x(2, 3, 4), g.x(2, 5, 4), equation="bik,bjk->bji"),
    "vector": lambda g: g.MatMul(g.x(4), g.x(2, 4, 3)),
    "six axes": lambda g: g.Add(g.x(2, 2, 3, 2, 2, 2), g.x(3, 2, 1, 1)),
    "triangle": lambda g: g.Trilu(g.x(2, 4, 5), np.int64(1)),
    "gather cells": lambda g: g.GatherElements(g.x(5, 6), g.ints((5, 6), 0, 6, np.int64), axis=1),
    "integers": lambda g: g.Cast(
        g.Where(g.Less(g.x(6), 0.0), g.input(value=np.arange(6)), 9), to=1
    ),
    "embedding": lambda g: g.Gather(g.normal(9, 4), g.input(value=np.array([[0, 8, -2]]))),
    "arg max": lambda g: g.Cast(g.ArgMax(g.x(2, 9, 3), axis=1), to=1),
    "gru": _recurrent("GRU", 3),
    "lstm": _recurrent("LSTM", 4),
}
