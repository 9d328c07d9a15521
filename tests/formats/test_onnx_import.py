"""What the importer makes of valid models, and what it says about the others."""

import tracemalloc

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.function import (
    input_defaults,
    input_names,
    main_function,
    output_names,
    returned,
)
from npuc.dialects.names import node_names, tensor_names
from npuc.dialects.tensor_types import shape
from npuc.kernels.extents import symbol
from onnx import TensorProto, helper


def imported(source):
    module = npuc.load(source).module
    module.verify()
    return main_function(module)


def ops(function, kind):
    return [op for op in function.walk() if isinstance(op, kind)]


def assert_means_the_same(source, model, feeds):
    function = imported(source)
    values = dict(zip(function.args, map(feeds.get, input_names(function)), strict=True))
    for op in ops(function, nn.NN):
        values.update(zip(op.results, op.evaluate([values[v] for v in op.operands]), strict=True))
    got = dict(zip(output_names(function), map(values.get, returned(function)), strict=True))
    assert_matches(got, reference(model, feeds))


def linear(size=64):
    g = Builder()
    return g, g.model(g.MatMul(g.input(2, size), g.normal(size, size)))


def saved(model, tmp_path, **options):
    onnx.save(model, tmp_path / "m.onnx", **options)
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("opset", [7, 10, 13, 21])
def test_small_cnn(opset, tmp_path):
    g = Builder(opset)
    y = g.Conv(g.input(1, 8, 9, 9), g.normal(16, 8, 3, 3), pads=[1, 0, 1, 0], strides=[2, 1])
    y = g.Dropout(g.LeakyRelu(g.batchnorm(y, 16, epsilon=1e-3), alpha=0.1))
    model = g.model(g.Gemm(g.Flatten(g.GlobalAveragePool(y)), g.normal(16, 4), g.normal(4)))
    for source in (model, saved(model, tmp_path)):
        assert_means_the_same(source, model, g.feeds)


@pytest.mark.parametrize("bounds", [{"min": -0.1, "max": 0.3}, {"max": 0.3}, {"min": 0.0}])
def test_old_attributes_become_operands(bounds):
    g = Builder(opset=10)
    model = g.model(g.Clip(g.input(50), **bounds))
    assert_means_the_same(model, model, g.feeds)


def test_float_attributes_are_short():
    g = Builder()
    (op,) = ops(imported(g.model(g.LeakyRelu(g.input(2), alpha=0.1))), nn.LeakyRelu)
    assert op.alpha == 0.1


def test_constant_nodes(tmp_path):
    g = Builder()
    model = g.model(
        g.Constant(value=onnx.numpy_helper.from_array(g.normal(40, 40))),
        g.Constant(value=helper.make_tensor("t", TensorProto.FLOAT16, [2], [1.5, -2])),
        g.Constant(value_float=0.1),
        g.Constant(value_floats=[0.1, 2.0]),
        g.Constant(value_int=3),
        g.Constant(value_ints=[1, 2]),
    )
    assert_means_the_same(saved(model, tmp_path), model, {})


def test_packed_weights(tmp_path):
    g = Builder(opset=21)
    weights = g.ints(9001, -8, 8, helper.tensor_dtype_to_np_dtype(TensorProto.INT4))
    (op,) = ops(imported(saved(g.unchecked_model(g.constant(weights)), tmp_path)), nn.Constant)
    assert_matches(op.value.data, weights)


def test_dropout_mask():
    g = Builder()
    model = g.model(*g.Dropout(g.input(2, 3), 0.5, False, outputs=2))
    assert_means_the_same(model, model, g.feeds)


@pytest.mark.parametrize("opset", [10, 11, 12])
def test_dropout_mask_of_old_opsets(opset):
    g = Builder(opset=opset)
    model = g.model(*g.Dropout(g.input(2, 3), outputs=2))
    assert_means_the_same(model, model, g.feeds)


@pytest.mark.parametrize("op_type", ["LayerNormalization", "SimplifiedLayerNormalization"])
def test_onnx_runtimes_own_norms_may_carry_stray_attributes(op_type, caplog):
    g = Builder(opset=13)
    model = g.unchecked_model(getattr(g, op_type)(g.input(2, 8), g.normal(8), eps=0.5))
    assert_matches(npuc.compile(npuc.load(model)).run(g.feeds), reference(model, g.feeds))
    assert "attribute 'eps' has no effect" in caplog.text


def test_an_early_layer_norm_gives_the_type_of_its_scale():
    g = Builder(opset=13)
    x = g.input(value=g.normal(2, 8).astype(np.float16))
    model = g.unchecked_model(g.LayerNormalization(x, g.normal(8), g.normal(8)))
    want = reference(model, g.feeds)
    assert [y.dtype for y in want.values()] == [np.float32]
    assert_matches(npuc.compile(model).run(g.feeds), want)
    assert_matches(reference(npuc.optimize(model).to_onnx(), g.feeds), want)


def test_open_dims():
    g = Builder()
    x = g.input(1, 1, 1, 1, 2, declared=["批", -1, "?", None, 2])
    assert shape(returned(imported(g.model(g.Relu(x))))[0]) == (symbol("批"), None, None, None, 2)


def test_names_become_locations():
    g = Builder()
    function = imported(g.model(g.Relu(g.Relu(g.input(2), name='卷"积'), name="")))
    origins = [(node_names(op), tensor_names(op)) for op in ops(function, nn.Relu)]
    assert origins == [(('卷"积',), ("Relu_0_out0",)), (("Relu_1_out0",), ("Relu_1_out0",))]


@pytest.mark.parametrize(("ir_version", "defaults"), [(3, []), (4, ["c0"])])
def test_initializer_that_is_an_input(ir_version, defaults):
    _, model = linear()
    model.graph.input.append(helper.make_tensor_value_info("c0", TensorProto.FLOAT, [64, 64]))
    model.ir_version = ir_version
    function = imported(model)
    assert input_names(function) == ["x0", *defaults]
    assert list(input_defaults(function)) == defaults


def test_metadata_is_kept():
    _, model = linear()
    helper.set_model_props(model, {"labels": "cat,dog"})
    attributes = npuc.load(model).module.attributes
    assert attributes["onnx.metadata_props"].data["labels"].data == "cat,dog"
    assert attributes["onnx.opset_import"].data["ai.onnx"].value.data == 17


def test_weights_are_read_once_and_outlive_the_file(tmp_path):
    g, model = linear(1024)
    path = saved(model, tmp_path)
    imported(path)  # So that what Python imports is not counted.
    tracemalloc.start()
    (op,) = ops(imported(path), nn.Constant)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * path.stat().st_size
    path.write_bytes(bytes(path.stat().st_size))
    assert op.value.data.tobytes() == g.initializers[0].raw_data


def test_external_data(tmp_path):
    g, model = linear()
    path = saved(linear()[1], tmp_path, save_as_external_data=True, location="w.bin")
    assert_means_the_same(path, model, g.feeds)
    bare = onnx.load(path, load_external_data=False)
    bare.graph.initializer[0].external_data[0].value = "../w.bin"
    (tmp_path / "inner").mkdir()
    with pytest.raises(npuc.Error, match="outside the model's folder"):
        npuc.load(saved(bare, tmp_path / "inner"))
    (tmp_path / "w.bin").unlink()
    with pytest.raises(npuc.Error, match=r"initializer 'c0': cannot read external data 'w\.bin'"):
        npuc.load(path)


def test_missing_file(tmp_path):
    with pytest.raises(npuc.Error, match=r"cannot read .*none\.onnx: No such file"):
        npuc.load(tmp_path / "none.onnx")


def test_file_cut_anywhere(tmp_path):
    whole, path = linear(33)[1].SerializeToString(), tmp_path / "cut.onnx"
    for size in [*range(150), *range(len(whole) - 150, len(whole))]:
        path.write_bytes(whole[:size])
        with pytest.raises(npuc.Error, match=r"cut\.onnx: .*" + ("truncated" if size else "empty")):
            npuc.load(path)


@pytest.mark.parametrize("size", [4, 64])
def test_data_that_does_not_fit_its_shape(size, tmp_path):
    _, model = linear(size)
    model.graph.initializer[0].raw_data += b"more"
    with pytest.raises(npuc.Error, match=r"initializer 'c0': .* bytes"):
        npuc.load(saved(model, tmp_path))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.Relu("nowhere"), "nothing defines 'nowhere'"),
        (lambda g, x: g.Relu("Relu_0_out0"), "a cycle"),
        (lambda g, x: g.Relu(x, x), "at most 1 inputs"),
        (lambda g, x: g.Add(x), "input 'B' is missing"),
        (lambda g, x: g.Relu(x, slope=1), "no attribute 'slope'"),
        (lambda g, x: g.Flatten(x, axis="one"), "'axis' must be of type INT"),
        (lambda g, x: g.MatMul(x, g.normal(4, 4)), "node 'MatMul_0'.*inner extents"),
    ],
)
def test_bad_node(build, message):
    g = Builder()
    with pytest.raises(npuc.Error, match=message):
        npuc.load(g.unchecked_model(build(g, g.input(2, 3))))
