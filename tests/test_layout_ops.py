"""What ONNX's node tests leave out of the shape, indexing, image and recurrent ops."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.tensor_types import shape
from npuc.kernels.extents import symbol
from onnx.reference import ReferenceEvaluator

NO_ROI = np.zeros(0, np.float32)


def image(g):
    return g.input(2, 4, 5, 7)


def layer(g, kind, gates, **attributes):
    weights = [g.normal(2, gates * 3, 2), g.normal(2, gates * 3, 3), g.normal(2, gates * 6)]
    states = [g.input(2, 4, 3) for _ in range(2 if kind == "LSTM" else 1)]
    peepholes = [g.normal(2, 9)] if kind == "LSTM" else []
    operands = [g.input(5, 4, 2), *weights, np.int32([5, 2, 0, 1]), *states, *peepholes]
    attributes |= {"hidden_size": 3, "direction": "bidirectional", "outputs": 1 + len(states)}
    return getattr(g, kind)(*operands, **attributes)


def transposed(g, **attributes):
    return g.ConvTranspose(image(g), g.normal(4, 3, 3, 4), g.normal(6), group=2, **attributes)


def resized(mode, transformation, **attributes):
    attributes |= {"mode": mode, "coordinate_transformation_mode": transformation}
    return lambda g: g.Resize(image(g), NO_ROI, NO_ROI, [2, 4, 13, 3], **attributes)


def sampled(mode, padding):
    attributes = {"mode": mode, "padding_mode": padding}
    return lambda g: g.GridSample(image(g), 2 * g.normal(2, 6, 3, 2), **attributes)


def aligned(g):
    rois = [[0.5, 1, 6, 4.2], [-3, 2, 2, 9], [3, 3, 3, 3]]
    return g.RoiAlign(image(g), rois, [1, 0, 1], output_height=2, output_width=3)


CASES = {
    "slice-attributes": (
        9,
        lambda g: g.Slice(image(g), starts=[1, -3], ends=[99, -1], axes=[1, 3]),
    ),
    "slice-backwards": (13, lambda g: g.Slice(image(g), [-99, 9], [-99, 0], [2, 3], [-1, -2])),
    "split-attribute": (11, lambda g: g.Split(image(g), split=[1, 4], axis=-2, outputs=2)),
    "split-even": (13, lambda g: g.Split(image(g), axis=1, outputs=2)),
    "squeeze": (11, lambda g: g.Squeeze(g.Unsqueeze(image(g), axes=[-1, 0]), axes=[0])),
    "pad-attributes": (7, lambda g: g.Pad(image(g), pads=[0, 0, 1, -2, 0, 1, -1, 2], value=1.5)),
    "pad-crop-reflect": (13, lambda g: g.Pad(image(g), [0, 0, 2, -2, 0, 0, -1, 2], mode="reflect")),
    "top-k-attribute": (9, lambda g: g.TopK(image(g), k=2, axis=2, outputs=2)),
    "top-k-ties": (13, lambda g: g.TopK(g.input(value=[3, -(2**63), 3, 7, 3]), [3], outputs=2)),
    "scatter": (9, lambda g: g.Scatter(g.input(3, 2), [[2, 0]], g.input(1, 2))),
    "upsample-attribute": (7, lambda g: g.Upsample(image(g), scales=[1.0, 1.0, 2.0, 1.5])),
    "upsample-linear": (9, lambda g: g.Upsample(image(g), [1, 1, 2, 1.5], mode="linear")),
    "resize-both-ways": (10, lambda g: g.Resize(image(g), [1, 1, 1.7, 0.6])),
    "resize-floor": (11, resized("nearest", "asymmetric", nearest_mode="floor")),
    "resize-corners": (11, resized("linear", "align_corners")),
    "resize-cubic": (11, resized("cubic", "pytorch_half_pixel", exclude_outside=1)),
    "transposed-pads": (11, lambda g: transposed(g, strides=[2, 3], pads=[3, 0, 1, 5])),
    "transposed-dilated": (
        11,
        lambda g: transposed(g, strides=[3, 2], dilations=[2, 1], output_padding=[2, 1]),
    ),
    "transposed-same": (11, lambda g: transposed(g, strides=[2, 3], auto_pad="SAME_LOWER")),
    "transposed-shape": (11, lambda g: transposed(g, strides=[2, 2], output_shape=[10, 13])),
    "pool-indices": (
        12,
        lambda g: g.MaxPool(
            image(g), kernel_shape=[2, 3], pads=[1] * 4, storage_order=1, outputs=2
        ),
    ),
    "global-lp-pool": (13, lambda g: g.GlobalLpPool(image(g), p=3)),
    "roi-align": (10, aligned),
    "roi-pool": (
        13,
        lambda g: g.MaxRoiPool(
            image(g), [[1, 0.5, 1, 6, 4], [0, 4, 3, 12, 9]], pooled_shape=[2, 3]
        ),
    ),
    "grid-bicubic": (16, sampled("bicubic", "reflection")),
    "grid-bilinear": (16, sampled("bilinear", "border")),
    "lstm": (7, lambda g: layer(g, "LSTM", 4)),
    "lstm-clipped": (14, lambda g: layer(g, "LSTM", 4, clip=0.6, input_forget=1)),
    "gru": (14, lambda g: layer(g, "GRU", 3, linear_before_reset=1, clip=0.8)),
    "gru-activations": (
        14,
        lambda g: layer(
            g,
            "GRU",
            3,
            activations=["HardSigmoid", "Softsign", "Sigmoid", "LeakyRelu"],
            activation_alpha=[0.3, 0.1],
            activation_beta=[0.4],
        ),
    ),
    "rnn": (14, lambda g: layer(g, "RNN", 1)),
}


@pytest.mark.parametrize("name", CASES)
def test_runs_and_exports_as_onnx_runtime_computes(name):
    opset, build = CASES[name]
    g = Builder(opset)
    outputs = build(g)
    model = g.model(*([outputs] if isinstance(outputs, str) else outputs))
    want = reference(model, g.feeds)
    assert_matches(npuc.compile(model, engine="numpy").run(g.feeds), want)
    for written in (None, 21):
        assert_matches(reference(npuc.load(model).to_onnx(opset=written), g.feeds), want)


@pytest.mark.parametrize("index", [3, -4])
@pytest.mark.parametrize("kind", ["Gather", "GatherElements", "GatherND", "ScatterElements"])
def test_an_index_out_of_range_names_the_node(kind, index):
    g = Builder()
    updates = [g.input(1)] if kind == "ScatterElements" else []
    y = getattr(g, kind)(g.input(3), g.input(value=[index]), *updates, name="lookup")
    with pytest.raises(npuc.Error, match=r"lookup.*index .*is out of range"):
        npuc.compile(g.unchecked_model(y), engine="numpy").run(g.feeds)


def test_symbolic_dims_survive_shape_arithmetic():
    g = Builder()
    x = g.input(2, 5, 12, declared=["batch", "tokens", 12])
    dims = g.Cast(g.Cast(g.Shape(x), to=6), to=7)
    batch, tokens = g.Slice(dims, [0], [1]), g.Unsqueeze(g.Gather(dims, 1), [0])
    heads = g.Reshape(x, g.Concat(batch, tokens, [3, -1], axis=0))
    mask = g.ConstantOfShape(g.Concat(tokens, tokens, axis=0))
    masks = g.Expand(mask, g.Concat(batch, [1, 1], axis=0))
    ops = npuc.load(g.unchecked_model(heads, masks)).module.walk()
    shapes = [shape(op.out) for op in ops if isinstance(op, nn.Reshape | nn.Expand)]
    batch, tokens = map(symbol, ("batch", "tokens"))
    assert shapes == [(batch, tokens, 3, 4), (batch, tokens, tokens)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint8, np.int64])
def test_the_position_of_an_extreme_is_found_natively(dtype):
    g = Builder()
    x = g.input(value=g.ints((3, 5, 37), 0, 4, dtype))
    choices = {"axis": [0, 1, -1], "keepdims": [0, 1, 0], "select_last_index": [0, 0, 1]}
    options = [dict(zip(choices, own, strict=True)) for own in zip(*choices.values(), strict=True)]
    model = g.unchecked_model(*(op(x, **own) for op in (g.ArgMax, g.ArgMin) for own in options))
    want = ReferenceEvaluator(model).run(None, g.feeds)
    for engine in ("numpy", "native"):
        program = npuc.compile(model, engine=engine)
        assert_matches(list(program.run(g.feeds).values()), want)
    assert {step.engine for step in program.plan} == {"native"}
