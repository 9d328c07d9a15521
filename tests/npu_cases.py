"""Small quantized graphs, one for each way in which an op becomes TOSA."""

import numpy as np
from builder import Builder

CASES = {}


class Quantized(Builder):
    """Builds QDQ graphs whose activations are `codes`: int8 or uint8."""

    def __init__(self, codes=np.int8):
        super().__init__()
        self.codes = codes

    def q(self, x, scale=0.04, zero=-5):
        zero = self.codes(zero + (128 if self.codes == np.uint8 else 0))
        return self.DequantizeLinear(self.QuantizeLinear(x, scale, zero), scale, zero)

    def x(self, *shape, scale=0.03, zero=7):
        return self.q(self.input(*shape), scale, zero)

    def w(self, *shape, axis=0):
        scales = self.positive(shape[axis]) / 64 / np.sqrt(np.prod(shape) / shape[axis])
        codes = self.ints(shape, -127, 128, np.int8)
        return self.DequantizeLinear(codes, scales.astype(np.float32), axis=axis)

    def conv(self, x, *shape, **attributes):
        return self.Conv(x, self.w(*shape), self.normal(shape[0]), **attributes)


def case(build):
    CASES[build.__name__] = build
    return build


def model_of(name, codes=np.int8):
    """The model and its feeds."""
    g = Quantized(codes)
    outputs = CASES[name](g)
    return g.model(*([outputs] if isinstance(outputs, str) else outputs)), g.feeds


@case
def residual_block(g):
    x = g.x(1, 8, 9, 9)
    y = g.q(g.Relu(g.conv(x, 8, 8, 3, 3, pads=[1, 1, 1, 1])))
    y = g.q(g.Clip(g.conv(y, 8, 1, 3, 3, group=8, pads=[1, 1, 1, 1]), 0.0, 2.0))
    return g.q(g.Add(x, y), 0.057)


@case
def strides_that_do_not_divide(g):
    y = g.q(g.conv(g.x(2, 3, 12, 13), 40, 3, 3, 3, strides=[2, 3], pads=[1, 1, 1, 1]))
    return g.q(g.conv(y, 4, 40, 1, 1, strides=[2, 2]))


@case
def short_filters_that_do_not_divide(g):
    return g.q(g.conv(g.x(1, 3, 8, 11), 4, 3, 1, 2, strides=[2, 3], pads=[0, 1, 0, 0]))


@case
def wide_stride(g):
    return g.q(g.conv(g.x(1, 3, 23, 23), 4, 3, 7, 7, strides=[4, 4], pads=[2, 2, 2, 2]))


@case
def wide_stride_pools(g):
    x, window = g.x(1, 3, 23, 23), {"kernel_shape": [5, 5], "strides": [4, 5], "pads": [1] * 4}
    depthwise = g.conv(x, 3, 1, 5, 5, group=3, **window)
    average = g.AveragePool(x, count_include_pad=1, **window)
    return g.q(g.MaxPool(x, **window), 0.03, 7), g.q(average), g.q(depthwise)


@case
def dilation(g):
    return g.q(g.conv(g.x(1, 3, 12, 12), 4, 3, 3, 3, dilations=[3, 2], pads=[3, 2, 3, 2]))


@case
def groups(g):
    return g.q(g.Relu(g.conv(g.x(1, 6, 5, 5), 4, 3, 3, 3, group=2)))


@case
def depth_multiplier(g):
    return g.q(g.conv(g.x(1, 3, 5, 5), 6, 1, 3, 3, group=3))


@case
def conv1d(g):
    return g.q(g.conv(g.x(1, 3, 11), 4, 3, 3, pads=[1, 1]))


@case
def asymmetric_weights(g):
    w = g.DequantizeLinear(g.ints((4, 3, 3, 3), 0, 256, np.uint8), 0.002, np.uint8(117))
    return g.q(g.Conv(g.x(1, 3, 6, 6), w))


@case
def swish(g):
    y = g.q(g.conv(g.x(1, 3, 6, 6), 8, 3, 1, 1))
    return g.q(g.Mul(y, g.q(g.Sigmoid(y), 1 / 256, -128)))


@case
def max_pool(g):
    pooled = g.MaxPool(g.x(1, 4, 10, 10), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    return g.q(pooled, 0.03, 7)


@case
def average_pool(g):
    return g.q(g.AveragePool(g.x(1, 4, 9, 9), kernel_shape=[2, 2], strides=[2, 2]), 0.02)


@case
def classifier_head(g):
    y = g.Flatten(g.q(g.GlobalAveragePool(g.x(1, 8, 5, 5)), 0.005))
    return g.q(g.Gemm(g.q(y, 0.005), g.w(5, 8), g.normal(5), transB=1), 0.02)


@case
def large_global_pool(g):
    return g.q(g.GlobalAveragePool(g.x(1, 2, 80, 80)), 0.001)


@case
def global_max_pool(g):
    return g.q(g.GlobalMaxPool(g.x(1, 4, 7, 7)), 0.03, 7)


@case
def reductions(g):
    x = g.x(2, 5, 7)
    return g.q(g.ReduceMean(x, axes=[2]), 0.01), g.q(g.ReduceMax(x, axes=[1]), 0.03, 7)


@case
def linear(g):
    return g.q(g.MatMul(g.x(2, 3, 8), g.w(8, 5, axis=1)))


@case
def unquantized_result(g):
    return g.conv(g.x(1, 3, 4, 4), 5, 3, 3, 3)


@case
def product_of_activations(g):
    return g.q(g.MatMul(g.x(2, 3, 8), g.x(2, 8, 5, zero=-9)), 0.08)


@case
def broadcasts(g):
    x = g.x(1, 4, 5, 5)
    return g.q(g.Sub(g.q(g.Mul(x, g.x(1, 4, 1, 1))), g.x(5, scale=0.02)), 0.06)


@case
def upsample_and_concat(g):
    y = g.q(g.conv(g.x(1, 3, 4, 4), 4, 3, 1, 1))
    y = g.q(g.Resize(y, "", [1.0, 1.0, 2.0, 2.0], mode="nearest"))
    return g.q(g.conv(g.q(g.Concat(y, g.x(1, 2, 8, 8), axis=1), 0.05), 4, 6, 1, 1))


@case
def upsample_a_batch(g):
    y = g.q(g.conv(g.x(2, 3, 4, 4), 4, 3, 1, 1))
    return g.q(g.Resize(y, "", [1.0, 1.0, 2.0, 2.0], mode="nearest"))


@case
def uneven_upsample(g):
    y = g.q(g.conv(g.x(1, 3, 4, 4), 4, 3, 1, 1))
    return g.q(g.Resize(y, "", [1.0, 1.0, 1.0, 4.0], mode="nearest"))


@case
def movement(g):
    y = g.q(g.Transpose(g.q(g.Tanh(g.x(2, 6, 7)), 0.01), perm=[2, 0, 1]), 0.01)
    a, b = g.Split(g.q(g.Pad(y, [0, 1, 0, 1, 0, 2]), 0.01), axis=2, outputs=2)
    return g.q(g.Slice(g.q(a, 0.01), [1], [8], [0], [3]), 0.01), g.q(b, 0.01)


@case
def softmax(g):
    return g.q(g.Softmax(g.x(2, 3, 300, scale=0.015)), 1 / 8192, -128)


@case
def peaked_softmax(g):
    return g.q(g.Softmax(g.q(g.input(value=g.normal(9, 5, 4) * 6), 0.2), axis=1), 1 / 256, -128)


@case
def layer_norm(g):
    rows = g.normal(6, 40) * np.geomspace(0.05, 2, 6, dtype=np.float32)[:, None]
    return g.q(g.LayerNormalization(g.q(g.input(value=rows)), g.normal(40), g.normal(40)), 0.06)


@case
def prelu_and_max(g):
    y = g.q(g.PRelu(g.x(1, 4, 5, 5), g.normal(4, 1, 1)))
    return g.q(g.Max(y, g.x(1, 4, 5, 5, scale=0.02)))


@case
def depth_to_space(g):
    y = g.q(g.DepthToSpace(g.q(g.conv(g.x(1, 3, 4, 4), 8, 3, 1, 1)), blocksize=2))
    return g.q(g.conv(y, 3, 2, 1, 1))


@case
def bilinear_upsample(g):
    x = g.q(g.conv(g.x(1, 3, 3, 70), 4, 3, 1, 1))
    corners = {"coordinate_transformation_mode": "align_corners"}
    return [
        g.q(g.Resize(x, "", [1.0, 1.0, 2.0, factor], mode="linear", **attributes))
        for factor, attributes in ((4.0, {}), (2.0, corners))
    ]


@case
def average_without_the_padding(g):
    return g.q(g.AveragePool(g.x(1, 4, 5, 5), kernel_shape=[3, 3], pads=[1] * 4), 0.013)


@case
def transposed_conv(g):
    w, window = g.w(3, 4, 4, 4, axis=1), {"strides": [2, 2], "pads": [1] * 4}
    return g.q(g.Relu(g.ConvTranspose(g.x(1, 3, 4, 5), w, g.normal(4), **window)))


@case
def weight_zero_points_by_channel(g):
    codes, zeros = g.ints((4, 3, 3, 3), 0, 256, np.uint8), np.uint8([30, 117, 140, 220])
    w = g.DequantizeLinear(codes, g.positive(4) / 999, zeros, axis=0)
    return g.q(g.Conv(g.x(1, 3, 6, 6), w))


@case
def bias_that_saturates(g):
    return g.q(g.Conv(g.x(1, 3, 4, 4), g.w(3, 3, 1, 1), np.float32([3e8, -4e8, 0.5])))


@case
def post_ops_on_an_accumulator(g):
    y = g.Mul(g.conv(g.x(1, 3, 6, 6), 4, 3, 1, 1), np.float32([1.5, -0.7, 0, 1]).reshape(4, 1, 1))
    return g.q(g.PRelu(g.Sub(y, g.normal(4, 1, 1)), g.normal(4, 1, 1)))


@case
def float_constants(g):
    y = g.q(g.Mul(g.x(1, 4, 5, 5), g.normal(4, 1, 1)))
    return g.q(g.Relu(g.Sub(g.normal(4, 1, 1), y)))


@case
def activation_of_a_sum(g):
    return g.q(g.HardSwish(g.Add(g.x(1, 4, 5, 5), g.x(1, 4, 5, 5, scale=0.02))), 0.05, -120)


@case
def sixteen_bits(g):
    def wide(x, scale):
        grid = np.float32(scale), np.int16(0)
        return g.DequantizeLinear(g.QuantizeLinear(x, *grid), *grid)

    g.opset = 21
    x, y = (wide(g.input(2, 5, 7), 2e-4) for _ in range(2))
    total = wide(g.Abs(wide(g.Add(x, wide(g.Mul(x, y), 4e-4)), 5e-4)), 5e-4)
    return g.q(g.ReduceMean(total, [2]), 0.02)


@case
def gemm_with_factors(g):
    return g.q(g.Gemm(g.x(3, 8), g.w(8, 5, axis=1), g.normal(5), alpha=0.5, beta=2.0))


@case
def pools_of_one_window(g):
    x = g.x(1, 4, 25, 6)
    whole = g.AveragePool(x, kernel_shape=[25, 5], strides=[25, 5])
    return g.q(whole, 0.005), g.q(g.MaxPool(x, kernel_shape=[23, 2], strides=[9, 2]), 0.03, 7)


@case
def windows_far_apart(g):
    x = g.x(1, 3, 30, 29)
    average = g.AveragePool(x, kernel_shape=[8, 8], strides=[8, 8])
    largest = g.MaxPool(x, kernel_shape=[9, 3], strides=[7, 11], pads=[2, 1, 2, 1])
    conv = g.Relu(g.conv(x, 4, 3, 7, 7, strides=[7, 7]))
    return g.q(average, 0.005), g.q(largest, 0.03, 7), g.q(conv)


@case
def tall_averages(g):
    x = g.x(1, 2, 72, 66)
    return [
        g.q(g.AveragePool(x, kernel_shape=kernel, strides=[2, 2]), 0.002)
        for kernel in ([67, 3], [70, 65])
    ]


@case
def bilinear_on_one_grid(g):
    x = g.q(g.conv(g.x(1, 3, 5, 6), 4, 3, 1, 1))
    modes = {"half_pixel": 2.0, "asymmetric": 4.0, "align_corners": 2.0, "pytorch_half_pixel": 8.0}
    resized = (
        g.Resize(x, "", [1.0, 1.0, f, f], mode="linear", coordinate_transformation_mode=mode)
        for mode, f in modes.items()
    )
    return [*map(g.q, resized)]


@case
def resize_of_one_pixel(g):
    x = g.q(g.conv(g.x(1, 3, 1, 1), 4, 3, 1, 1))
    return g.q(g.Resize(x, "", "", [1, 4, 13, 9], mode="linear"))


@case
def transposed_conv_by_phases(g):
    x = g.x(1, 4, 4, 5)
    uneven = {
        "strides": [3, 2],
        "pads": [4, 0, 0, 1],
        "output_padding": [1, 1],
        "dilations": [2, 1],
    }
    return [
        g.q(g.ConvTranspose(x, g.w(4, 3, 2, 2, axis=1), g.normal(3), strides=[2, 2])),
        g.q(g.ConvTranspose(x, g.w(4, 3, 3, 3, axis=1), g.normal(6), group=2, **uneven)),
    ]


def moved(g, *moves):
    """Each of `moves` between two products, with no Quantize of its own."""
    x = g.q(g.conv(g.x(1, 3, 4, 6), 4, 3, 1, 1))
    return [g.q(g.ReduceSum(move(x), [0]), 0.09) for move in moves]


@case
def pad_modes(g):
    g.opset = 19
    pads = [0, 0, 2, 1, 0, 0, 1, 3]
    return moved(
        g,
        *(lambda x, mode=mode: g.Pad(x, pads, mode=mode) for mode in ("reflect", "edge", "wrap")),
        lambda x: g.Pad(x, [0, 0, -1, 1, 0, 0, 1, -2], mode="edge"),
        lambda x: g.Pad(x, [0, 0, -1, 1, 0, 0, 1, -2], np.float32(0.04) * 4),
        lambda x: g.q(g.Pad(x, pads, 0.5), 0.05),
    )


@case
def copies_and_picks(g):
    return moved(
        g,
        lambda x: g.Tile(x, [1, 2, 1, 3]),
        lambda x: g.Expand(g.Slice(x, [0], [1], [2]), [2, 4, 3, 6]),
        lambda x: g.Gather(x, [[3, 0], [1, 2]], axis=3),
        lambda x: g.Gather(x, -1, axis=1),
        lambda x: g.Slice(x, [-1, 5], [-9, 0], [1, 3], [-1, -2]),
        lambda x: g.SpaceToDepth(x, blocksize=2),
        lambda x: g.DepthToSpace(x, blocksize=2, mode="CRD"),
    )


@case
def picks_by_constants(g):
    return moved(
        g,
        lambda x: g.GatherElements(x, g.ints((1, 2, 2, 3), 0, 4, np.int64), axis=2),
        lambda x: g.GatherND(x, np.int64([[0, 3], [0, 1]])),
        lambda x: g.q(g.Trilu(x)),
        lambda x: g.q(g.Where(np.arange(6) < 2, x, 0.5)),
        lambda x: g.q(g.ScatterND(x, np.int64([[0, 2]]), g.x(1, 4, 6))),
    )


@case
def moves_before_the_rounding(g):
    y = g.DepthToSpace(g.conv(g.x(1, 3, 4, 4), 8, 3, 1, 1), blocksize=2)
    y = g.MaxPool(g.Pad(y, [0, 0, 1, 1] * 2, 0.3), kernel_shape=[2, 2])
    return g.q(g.Relu(g.Transpose(g.Reshape(y, [2, 81]))))


@case
def masked_softmax(g):
    x, future = g.x(2, 6, 6), np.triu(np.ones((6, 6), bool), 1)
    slopes = np.where(future, -np.inf, g.normal(6, 6)).astype(np.float32)
    scores = (
        g.Add(g.Mul(x, 0.7), slopes),
        g.Where(future, -1e9, x),
        g.Add(x, g.x(6, 6, scale=0.2)),
    )
    return [g.q(g.Softmax(masked), 1 / 256, -128) for masked in scores]


@case
def best_class(g):
    y = g.q(g.conv(g.x(1, 3, 4, 5), 6, 3, 1, 1))
    return g.ArgMax(y, axis=1, keepdims=0)


@case
def activation_that_is_steep_far_from_zero(g):
    return g.q(g.HardSwish(g.Mul(g.conv(g.x(1, 3, 9, 9), 8, 3, 1, 1), 2.0)), 0.0005, 0)


@case
def more_pieces_than_one_concat_takes(g):
    return g.q(g.Gather(g.q(g.Tanh(g.x(70, 3)), 0.01), np.arange(70)[::-1] * 3 % 70), 0.01)


@case
def averages_on_one_grid(g):
    x = g.x(1, 16, 8, 6)
    pools = (g.AveragePool(x, kernel_shape=k, strides=[2, 1]) for k in ([2, 2], [3, 3], [2, 3]))
    return [g.q(y, 0.03, 7) for y in (*pools, g.GlobalAveragePool(x))]


def long_transpose(g):
    y = g.q(g.Transpose(g.q(g.Tanh(g.x(70000, 2)), 0.01)), 0.01)
    return g.q(g.Tanh(g.q(g.Reshape(y, [400, 350]), 0.01)), 0.01)


def wide_reduction(g):
    return g.q(g.ReduceMax(g.x(3, 300, 300), axes=[0]), 0.03, 7)


def tall_pool(g):
    return g.q(g.AveragePool(g.x(1, 2, 67, 3), kernel_shape=[67, 1], pads=[1, 0, 1, 0]), 0.01)


def shuffle(g):
    return g.q(g.Gather(g.q(g.Tanh(g.x(300, 3)), 0.01), g.rng.permutation(300)), 0.01)


def lookup(g):
    indices = g.input(value=np.int32([[3, -1], [0, -5]]))
    return g.q(g.Gather(g.q(g.Tanh(g.x(2, 5, 3)), 0.01), indices, axis=1), 0.01)


BEYOND_THE_U55 = {
    long_transpose: "takes transposed_cells at most 65536, not 70000",
    wide_reduction: "takes cells_beside_reduction at most 65536, not 90000",
    tall_pool: "takes kernel_height at most 64, not 67",
    shuffle: "has no nn.gather",
    lookup: "has no nn.gather",
}
"""Graphs that only the U85 takes, with the U55's reason."""


def recurrent_network(kind, steps=9, hidden=16):
    """A layer whose last step goes into a Gemm, as PyTorch exports it, and some feeds."""
    g, rows = Builder(), {"GRU": 3, "LSTM": 4}[kind] * hidden
    rng = np.random.default_rng(0)

    def weights(*shape):
        return rng.uniform(-0.4, 0.4, shape).astype(np.float32)

    x = g.Transpose(g.input(2, steps, 8), perm=[1, 0, 2])
    options = {"linear_before_reset": 1} if kind == "GRU" else {}
    parameters = weights(1, rows, 8), weights(1, rows, hidden), weights(1, 2 * rows)
    y = getattr(g, kind)(x, *parameters, hidden_size=hidden, **options)
    y = g.Gather(g.Transpose(g.Squeeze(y, np.array([1])), perm=[1, 0, 2]), np.array(-1), axis=1)
    model = g.model(g.Gemm(y, weights(hidden, 6), weights(6)))
    model.graph.node[1].name = "layer"
    (name,) = g.feeds
    return model, [{name: x} for x in rng.normal(size=(17, 2, steps, 8)).astype(np.float32)]
