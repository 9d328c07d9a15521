import ml_dtypes
import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.nn.onnx_spelling import Spelling, Temporary
from npuc.dialects.tensor_types import type_of
from npuc.formats.onnx import exporter
from onnx import TensorProto, helper, numpy_helper


def exported(model, feeds, opset=None):
    result = npuc.load(model).to_onnx(opset=opset)
    onnx.checker.check_model(result, full_check=True)
    assert_matches(reference(result, feeds), reference(model, feeds))
    return result


def op_types(model):
    return [node.op_type for node in model.graph.node]


def test_interface_names_and_metadata_survive():
    g = Builder()
    x, bias = g.input(2, 3, name="größe", declared=["batch", 3]), g.input(3, name="bias")
    g.initializers.append(numpy_helper.from_array(g.feeds.pop("bias"), "bias"))
    model = g.model(g.Relu(g.Add(x, bias, name="add"), name=""))
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 3
    model.producer_name, model.doc_string, model.model_version = "me", "naïve", 7
    helper.set_model_props(model, {"labels": '["a"]'})
    for node in model.graph.node:
        if not node.name:
            node.ClearField("name")
    result = exported(model, g.feeds)
    for field in ("name", "input", "output", "initializer", "node"):
        assert getattr(result.graph, field) == getattr(model.graph, field)
    for field in ("producer_name", "doc_string", "model_version", "metadata_props", "ir_version"):
        assert getattr(result, field) == getattr(model, field)


def test_outputs_that_are_inputs_constants_or_repeated():
    g = Builder()
    x = g.input(2)
    y = g.Relu(x)
    model = g.model(x, y, g.Identity(y), g.Identity(x), g.Neg([1.0]), g.Neg(g.normal(999)))
    result = npuc.optimize(model).to_onnx()
    onnx.checker.check_model(result, full_check=True)
    assert_matches(reference(result, g.feeds), reference(model, g.feeds))


def test_equal_constants_are_one_initializer():
    g = Builder()
    w = g.normal(4, 4)
    result = exported(g.model(g.MatMul(g.MatMul(g.input(2, 4), w), w.copy())), g.feeds)
    assert len(result.graph.initializer) == 1
    assert not result.graph.value_info


@pytest.mark.parametrize(
    ("own", "opset", "written"),
    [(9, None, 13), (11, None, 11), (17, 12, 12), (17, 18, 18), (17, 23, 23)],
)
def test_attributes_and_inputs_follow_the_opset(own, opset, written):
    g = Builder(own)
    halves = g.Split(g.ReduceMean(g.input(4, 3), axes=[1]), outputs=2)
    assert exported(g.model(*halves), g.feeds, opset).opset_import[0].version == written


def test_operators_whose_defaults_changed():
    g = Builder(13)
    rois, batch = np.float32([[0, 0, 3, 3]]), np.int64([0])
    model = g.model(g.RoiAlign(g.input(1, 1, 5, 5), rois, batch, output_height=2, output_width=2))
    for opset in (13, 16):
        assert exported(model, g.feeds, opset).opset_import[0].version == opset


@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [("Gelu", {}), ("Gelu", {"approximate": "tanh"}), ("HardSwish", {}), ("Mish", {})],
)
def test_a_missing_op_is_spelled_out(op_type, attributes):
    g = Builder(20)
    result = exported(g.model(getattr(g, op_type)(g.input(50), **attributes)), g.feeds, 13)
    assert result.opset_import[0].version == 13
    assert op_type not in op_types(result)


def test_a_type_raises_the_opset_with_a_notice(caplog):
    g = Builder(21)
    narrow = g.Cast(g.input(5), to=TensorProto.FLOAT8E4M3FN, name="narrow")
    result = exported(g.model(g.Cast(narrow, to=TensorProto.FLOAT)), g.feeds, 13)
    assert result.opset_import[0].version == 19
    assert "raised the opset to 19 for node 'narrow'" in caplog.text


def test_a_feature_raises_the_opset():
    g = Builder(19)
    model = g.model(g.Pad(g.input(3), [1, 1], mode="wrap"))
    assert exported(model, g.feeds, 13).opset_import[0].version == 19


def test_regions_read_outer_values():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        g (float[2] x, int64 n, bool c) => (float[2] y, float[?, 2] all) {
            y, all = Loop(n, , x) <body = b (int64 i, bool go, float[2] v)
                    => (bool go, float[2] w, float[2] v) {
                w = If(c) <then_branch = t () => (float[2] s) { s = Add(v, x) },
                           else_branch = e () => (float[2] s) { s = Identity(x) }>
            }>
        }""")
    for c in (True, False):
        exported(model, {"x": np.float32([1, 2]), "n": np.array(3), "c": np.array(c)})


def test_a_foreign_node_is_unchanged_when_the_opset_rises():
    g = Builder(11)
    model = g.model(g.Relu(g.FastGelu(g.input(4), domain="com.microsoft")))
    assert exported(model, g.feeds, 21).graph.node[0] == model.graph.node[0]


def test_an_opaque_node_whose_operator_changed_is_refused():
    model = onnx.parser.parse_model("""
        <ir_version: 7, opset_import: ["": 11]>
        g (string[1, 2] x) => (string[2] y) { y = Squeeze<axes = [0]>(x) }""")
    with pytest.raises(npuc.Error, match=r"node 'y'.*Squeeze as opset 11 defines it"):
        npuc.load(model).to_onnx(opset=13)


def test_a_hook_may_write_several_nodes_in_any_domain(monkeypatch):
    def to_onnx(op, opset):
        between = Temporary(type_of(op.x))
        gelu = Spelling("Gelu", [between], [op.out], domain="com.microsoft")
        return [Spelling("Neg", [op.x], [between]), gelu]

    monkeypatch.setattr(nn.Relu, "to_onnx", to_onnx)
    g = Builder()
    result = npuc.load(g.model(g.Relu(g.input(2)))).to_onnx()
    onnx.checker.check_model(result, full_check=True)
    assert op_types(result) == ["Neg", "Gelu"]


def test_a_large_model_goes_to_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "MAX_MODEL_BYTES", 4000)
    g = Builder(21)
    packed = g.ints((65, 33), -8, 8, ml_dtypes.int4)
    product = g.MatMul(g.input(2, 40), g.normal(40, 65))
    model = g.model(g.MatMul(product, g.DequantizeLinear(packed, 0.5)))
    path = tmp_path / "m.onnx"
    npuc.load(model).save(path)
    npuc.load(path).save(path)  # While the old data is mapped.
    assert sorted(p.name for p in tmp_path.iterdir()) == ["m.onnx", "m.onnx.data"]
    assert_matches(reference(path, g.feeds), reference(model, g.feeds))
    with pytest.raises(npuc.Error, match="save it to a file"):
        npuc.load(path).to_onnx()


@pytest.mark.parametrize("opset", [10, 99, "17", True])
def test_a_bad_opset_writes_nothing(tmp_path, opset):
    g = Builder()
    with pytest.raises(npuc.Error, match="opset must be from 11 to"):
        npuc.load(g.model(g.Relu(g.input(2)))).save(tmp_path / "m.onnx", opset=opset)
    assert not list(tmp_path.iterdir())
