"""What ONNX Runtime loads, npuc loads, and reads the same way where the standard is unclear."""

import npuc
import numpy as np
import onnx
import pytest
from builder import assert_matches, reference
from onnx import numpy_helper

IMAGE = np.random.default_rng(0).standard_normal((1, 2, 4, 5), np.float32)


def parse(text, opset=17, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {text}')
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def agreed(model, feeds, opset=None):
    """The optimized model, once it and npuc's own run match ONNX Runtime on the original."""
    want = reference(model, feeds)
    assert_matches(npuc.compile(model, engine="numpy").run(feeds), want)
    written = npuc.optimize(model, opset=opset).to_onnx()
    assert_matches(reference(written, feeds), want)
    return written


def saved_with_external_data(folder):
    weights = np.arange(32, dtype=np.float32)
    model = parse(
        "(float[32] x) => (float[32] y) { t = Add(x, a) y = Mul(t, b) }", a=weights, b=-weights
    )
    folder.mkdir()
    onnx.save(
        model, folder / "m.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    return folder / "m.onnx", {"x": weights}, {"y": -2 * weights**2}


def test_external_data_linked_into_a_folder_of_blobs(tmp_path):
    path, feeds, want = saved_with_external_data(tmp_path / "snapshot")
    (tmp_path / "blobs").mkdir()
    data = path.with_name("data")
    for link, blob in ((path, "aa"), (data, "bb")):
        link.rename(tmp_path / "blobs" / blob)
        link.symlink_to(f"../blobs/{blob}")
    assert_matches(npuc.compile(path, engine="numpy").run(feeds), want)
    for target in ("blobs/cc", "elsewhere"):
        (tmp_path / target).write_bytes(bytes(256))
    data.unlink()
    data.symlink_to("../blobs/cc")
    assert not npuc.compile(path, engine="numpy").run(feeds)["y"].any()
    data.unlink()
    data.symlink_to("../elsewhere")
    with pytest.raises(npuc.Error, match="outside the model's folder"):
        npuc.load(path)


def test_external_data_without_a_length(tmp_path):
    path, feeds, want = saved_with_external_data(tmp_path / "model")
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        assert tensor.external_data.pop().key == "length"
    path.write_bytes(model.SerializeToString())
    assert_matches(npuc.compile(path, engine="numpy").run(feeds), want)


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (b"\x14\0\0\0ORTM", r"\.ort format"),
        (b'\x40\0\0\0\0\0\0\0{"w":', "safetensors"),
        (b"PK\x03\x04", "ZIP"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\n<!DOCTYPE html>", "web page"),
    ],
)
def test_another_format_is_named(head, name):
    with pytest.raises(npuc.Error, match=f"not an ONNX model; .*{name}"):
        npuc.load(head + bytes(20))


@pytest.mark.parametrize(
    "node",
    [
        'MaxPool<auto_pad = "", kernel_shape = [2, 2], pads = [1, 0, 0, 1]>(x)',
        'Resize<mode = "linear", nearest_mode = "">(x, , scales)',
        "com.microsoft.Gelu(x)",
    ],
)
def test_empty_strings_and_missing_imports(node):
    text = f"(float[1, 2, 4, 5] x) => (float[?, ?, ?, ?] y) {{ y = {node} }}"
    model = parse(text, scales=np.float32([1, 1, 2, 2]))
    agreed(model, {"x": IMAGE})
    assert "opaque" not in str(npuc.load(model).module)


def test_fake_quantize_in_the_default_domain():
    text = "(float[3] x) => (float[3] y) { y = FakeQuantize<levels = 3>(x, a, b, a, b) }"
    model = parse(text, a=np.float32(0), b=np.float32(2))
    got = npuc.compile(model, engine="numpy").run({"x": np.float32([-1, 0.8, 5])})
    assert got["y"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("source", "x", "target"),
    [
        ("bool", np.array([False, True]), "int8"),
        ("bool", np.array([False, True]), "bool"),
        ("float", np.float32([1, 1 / 3, np.nan, -np.inf, 1e20]), "float"),
        ("float", np.float32([100.5, -2.5]), "int32"),
    ],
)
def test_casts_through_strings(source, x, target):
    to = getattr(onnx.TensorProto, target.upper())
    body = f"s = Cast<to = 8>(x) y = Cast<to = {to}>(s)"
    model = parse(f"({source}[n] x) => (string[n] s, {target}[n] y) {{ {body} }}")
    assert_matches(npuc.compile(model, engine="numpy").run({"x": x}), reference(model, {"x": x}))


def test_a_branch_may_give_an_empty_optional():
    model = parse("""(bool c, float[2] x) => (optional(float[2]) y) {
        o = If(c) <then_branch = t () => (optional(float[2]) a) { a = Optional(x) },
                   else_branch = e () => (optional(float[2]) b) { b = Optional<type = float[2]>() }>
        y = Identity(o)
    }""")
    program = npuc.compile(model, engine="numpy")
    x = np.float32([1, -1])
    assert program.run({"c": np.array(False), "x": x})["y"] is None
    assert_matches(program.run({"c": np.array(True), "x": x})["y"], x)


def test_multinomial_follows_its_probabilities():
    node = "Multinomial<sample_size = 4000, seed = 1.0>(x)"
    model = parse(f"(float[2, 3] x) => (int32[2, 4000] y) {{ y = {node} }}")
    feeds = {"x": np.float32([[0, -np.inf, np.log(3)], [-99, 500, -99]])}
    y = npuc.compile(model, engine="numpy").run(feeds)["y"]
    shares = [np.bincount(row, minlength=3) / 4000 for row in y]
    np.testing.assert_allclose(shares, [[0.25, 0, 0.75], [0, 1, 0]], atol=0.03)
    assert reference(npuc.optimize(model).to_onnx(), feeds)["y"].dtype == y.dtype


def test_a_foreign_subgraph_keeps_its_interface_and_what_it_captures():
    model = parse("""(int32[4] ids) => (int32[4] y) {
        outer = Identity(ids)
        logits = Neg(ids)
        y = vendor.Search<body = b (int32[4] ids) => (int32[4] logits) {
            logits = Sub(ids, outer)
        }>(logits)
    }""")
    model.opset_import.add(domain="vendor", version=1)
    *others, search = npuc.optimize(model).to_onnx().graph.node
    body = search.attribute[0].g
    assert [info.name for info in (*body.input, *body.output)] == ["ids", "logits"]
    (copy,) = (node for node in others if node.op_type == "Identity")
    assert copy.input == ["ids"]
    assert body.node[0].input == ["ids", copy.output[0]]


def test_squeeze_with_empty_axes_removes_all_it_can():
    none = np.zeros(0, np.int64)
    body = "=> (float[2, 4, 5] y) { y = Squeeze(x, axes) }"
    agreed(parse(f"(float[1, 2, 4, 5] x) {body}", axes=none), {"x": IMAGE})
    fed = parse(f"(float[1, 2, 4, 5] x, int64[n] axes) {body}")
    feeds = {"x": IMAGE, "axes": none}
    assert_matches(npuc.compile(fed, engine="numpy").run(feeds), reference(fed, feeds))


@pytest.mark.parametrize("extent", ["5", "n"])
@pytest.mark.parametrize(("kernel", "pad", "counted"), [(2, 0, 1), (2, 1, 1), (4, 1, 1), (2, 0, 0)])
def test_qlinear_average_pool_with_ceil_mode(extent, kernel, pad, counted):
    window = f"kernel_shape = [{kernel}], strides = [2], pads = [{pad}, {pad}]"
    pool = f"QLinearAveragePool<{window}, ceil_mode = 1, count_include_pad = {counted}>"
    body = f"y = com.microsoft.{pool}(x, s, z, s, z)"
    text = f"(uint8[1, 1, {extent}] x) => (uint8[1, 1, ?] y) {{ {body} }}"
    model = parse(text, s=np.float32(1), z=np.uint8(12))
    agreed(model, {"x": np.uint8([[[24, 48, 120, 36, 240]]])})


def op_types(model):
    return [node.op_type for node in model.graph.node]


def on_image(body, opset, dims="1, 2, 4, 5", **constants):
    return parse(f"(float[{dims}] x) => (float[?, ?, ?, ?] y) {{ {body} }}", opset, **constants)


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize(
    "body",
    ["y = Clip(x)", "y = Clip(x, a)", "y = Clip(x, , a)", "t = Max(x, a) y = Relu(t)"],
)
def test_only_a_clip_stops_an_infinity(body, opset):
    model = parse(f"(float[3] x) => (float[3] y) {{ {body} }}", opset, a=np.float32(1))
    agreed(model, {"x": np.float32([-np.inf, 0.5, np.inf])})


@pytest.mark.parametrize(
    "node",
    [
        "Affine<alpha = 2.0, beta = 0.5>(x)",
        "Crop<border = [1, 2, 0, 1]>(x)",
        "Crop<border = [1, 0, 0, 0], scale = [2, 3]>(x)",
        "DynamicSlice(x, one, three, three)",
        "ImageScaler<scale = 0.25, bias = [1.0, -1.0]>(x)",
        "MeanVarianceNormalization(x)",
        "MeanVarianceNormalization<across_channels = 1, normalize_variance = 0>(x)",
        "ParametricSoftplus<alpha = 2.0, beta = 0.5>(x)",
        "Scale<scale = 3.0>(x)",
        "ScaledTanh<alpha = 2.0, beta = 0.5>(x)",
        "ThresholdedRelu<alpha = 0.5>(x)",
        "LayerNormalization(x, gain)",
    ],
)
def test_operators_outside_their_opsets(node):
    constants = {"one": [1], "three": [3], "gain": IMAGE[0, 0, 0]}
    model = on_image(f"y = {node}", 8, "2, 2, 4, 5", **constants)
    written = agreed(model, {"x": np.concatenate([IMAGE, IMAGE**2])})
    onnx.checker.check_model(written)
    assert len(written.graph.node) <= 3


def test_a_retired_operator_without_a_meaning_is_not_written():
    with pytest.raises(npuc.Error, match=r"GivenTensorFill .* opset 13 lacks it"):
        npuc.load(on_image("y = GivenTensorFill(x)", 8)).to_onnx()


def test_an_opaque_node_keeps_the_opset_low():
    model = parse("(string[1, 2] x) => (string[2] y) { y = Squeeze<axes = [0]>(x) }", 9)
    assert agreed(model, {"x": np.array([["a", "b"]], object)}).opset_import[0].version == 12


@pytest.mark.parametrize("dims", ["1, 2, 4, 5", "n, 2, 4, 5", "n, c, h, w", "?, ?, ?, ?"])
@pytest.mark.parametrize(
    "body",
    [
        "y = Softmax(x)",
        "t = LogSoftmax<axis = 2>(x) y = Hardmax<axis = 1>(t)",
        "t = Softmax<axis = 2>(x) y = Reshape(t, other)",
        "t = Reshape(x, other) y = Softmax<axis = 2>(t)",
    ],
)
def test_an_old_softmax_does_not_grow(body, dims):
    model = on_image(body, 11, dims, other=[1, 5, 4, 2])
    written = agreed(model, {"x": IMAGE})
    assert written.opset_import[0].version == 11
    assert len(written.graph.node) <= len(model.graph.node), op_types(written)


@pytest.mark.parametrize(
    ("body", "opset"),
    [
        ("y = Softmax<axis = 1>(x)", 11),
        ("y = Resize(x, , , sizes)", 11),
        ("t = ReduceSum<keepdims = 0>(x, axes) y = Unsqueeze(t, axes)", 11),
        ("t = QuantizeLinear<axis = 0>(x, s) y = DequantizeLinear<axis = 0>(t, s)", 11),
        ("t = QuantizeLinear(x, two) y = DequantizeLinear(t, two)", 13),
    ],
)
def test_a_new_model_at_opset_11(body, opset):
    scales = {"s": np.float32(0.1), "two": np.float32([0.1, 0.2])}
    model = on_image(body, 17, sizes=[1, 2, 8, 10], axes=[2], **scales)
    written = agreed(model, {"x": IMAGE}, 11)
    onnx.checker.check_model(written, full_check=True)
    assert written.opset_import[0].version == opset


def test_affine_grid_with_a_batch_of_one():
    text = "(float[1,2,3] theta) => (float[1,4,5,2] y) { y = AffineGrid(theta, size) }"
    agreed(parse(text, opset=20, size=IMAGE.shape), {"theta": IMAGE[:, :, 0, :3]})
