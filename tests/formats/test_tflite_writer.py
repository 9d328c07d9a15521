"""What `npuc build --format tflite` writes, run by TFLite Micro and compared with ONNX Runtime."""

import json
import shutil
import subprocess

import npuc
import numpy as np
import pytest
import tflite
from builder import Builder, assert_matches, reference
from hypothesis import given, settings
from hypothesis import strategies as st
from npuc.api.build import build
from npuc.api.compiler import context_for
from npuc.formats.tflite.writer.subgraph import Subgraph, Tensor
from npuc.formats.tflite.writer.views import View
from npuc.tools.cli import main
from tflite_writer_cases import BYTES_ONLY, FLOAT, INTEGER, Rounding

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
CASES = INTEGER | BYTES_ONLY | FLOAT


@pytest.fixture
def write(tmp_path):
    def write(model, target="tflite", **options):
        return build(npuc.load(model), context_for(target, ()), tmp_path / "out", **options)

    return write


@pytest.fixture
def micro(tmp_path):
    def run(*inputs, outputs=1):
        interpreter = runtime.Interpreter.from_file(
            str(tmp_path / "out/model.tflite"), arena_size=1 << 20
        )
        for position, x in enumerate(inputs):
            interpreter.set_input(x.astype(np.int32) if x.dtype == np.int64 else x, position)
        interpreter.invoke()
        results = [interpreter.get_output(position) for position in range(outputs)]
        return results[0] if outputs == 1 else results

    return run


def builtins(subgraph):
    return [operator.builtin for operator in subgraph.operators]


def expected(g, model):
    (y,) = reference(model, g.feeds).values()
    return y


@pytest.mark.parametrize("name", CASES)
def test_floats(name, write, micro):
    g = Rounding()
    model = g.model(CASES[name](g))
    write(model)
    assert_matches(micro(*g.feeds.values()), expected(g, model))


QUANTIZED = [
    *((name, np.int8) for name in INTEGER | BYTES_ONLY),
    *((name, np.int16) for name in [*INTEGER, "corners", "gather"]),
    *((name, np.uint8) for name in ("conv padded", "pad", "residual", "Exp", "where")),
]


@pytest.mark.parametrize("name, codes", QUANTIZED)
def test_codes(name, codes, write, micro):
    g = Rounding(codes)
    model = g.model(y := g.q(CASES[name](g)))
    subgraph = write(model)
    got, want = micro(*g.feeds.values()), expected(g, model)
    # Two codes of 8 bits; with 16, a quarter of one: norms and tables round on the way.
    assert np.abs(got - want).max() <= (32 if codes == np.int16 else 2.01) * g.steps[y]
    if name in INTEGER or (name in BYTES_ONLY and codes == np.int8):
        floats = [each for each in subgraph.operators if each.output.dtype == np.float32]
        assert [each.builtin for each in floats] == ["DEQUANTIZE"]


def small_cnn(g):
    y = g.q(g.Relu(g.conv(g.x(1, 3, 8, 8), 4, 3, 3, 3, pads=[1] * 4)))
    y = g.q(g.Add(g.q(g.conv(y, 4, 1, 3, 3, group=4, pads=[1] * 4)), y))
    y = g.q(g.Clip(g.conv(y, 6, 4, 3, 3, strides=[2, 2], pads=[1] * 4), 0.0, 6.0))
    return g.model(g.q(g.Gemm(g.Flatten(y), g.w(5, 96), g.normal(5), transB=1)))


@pytest.mark.parametrize("codes", [np.int8, np.uint8])
def test_native_io_leaves_only_the_layers(codes, write, micro):
    g = Rounding(codes)
    model = small_cnn(g)
    subgraph = write(model, "neutron", io="native")
    layers = ["CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "PAD", "CONV_2D", "RESHAPE", "FULLY_CONNECTED"]
    assert builtins(subgraph) == layers
    (x,), (y,) = subgraph.inputs.values(), subgraph.outputs.values()
    scales = {each.output.grid.scale for each in subgraph.operators} | {x.grid.scale}
    assert scales == {float(np.float32(step)) for step in g.steps.values()}
    got = micro(x.grid.codes(g.feeds["x0"].transpose(0, 2, 3, 1)).copy())
    assert got.dtype == np.int8
    assert np.abs(got - y.grid.codes(expected(g, model)).astype(int)).max() <= 1


def test_a_written_file_is_written_again_with_the_same_results(write, micro, tmp_path):
    g = Rounding(np.int8)
    first = write(small_cnn(g), io="native")
    x = g.ints((1, 8, 8, 3), -128, 128, np.int8)
    before = micro(x)
    second = write(shutil.copy(tmp_path / "out/model.tflite", tmp_path))
    np.testing.assert_array_equal(micro(x), before)
    assert len(second.operators) <= len(first.operators)


def test_uint8_edges_and_weights_with_a_zero_point(write, micro):
    g = Builder()
    x = g.DequantizeLinear(g.input(value=g.ints((3, 16), 0, 256, np.uint8)), 0.01, np.uint8(100))
    w = g.DequantizeLinear(g.ints((16, 4), 0, 256, np.uint8), 0.01, np.uint8(60))
    model = g.model(g.QuantizeLinear(g.MatMul(x, w), 0.1, np.uint8(90)))
    assert builtins(write(model)) == ["QUANTIZE", "FULLY_CONNECTED", "QUANTIZE"]
    got = micro(g.feeds["x0"])
    assert got.dtype == np.uint8
    assert np.abs(got.astype(int) - expected(g, model)).max() <= 1


@pytest.mark.parametrize("scales, block", [((), 0), ((48,), 0), ((2, 48), 32)])
def test_compressed_weights_stay_bytes(scales, block, write, micro, tmp_path):
    g = Builder(opset=21)
    codes = g.ints((64, 48), -127, 128, np.int8)
    w = g.DequantizeLinear(codes, g.positive(*scales), axis=0 if block else 1, block_size=block)
    model = g.model(g.MatMul(g.input(2, 64), w))
    write(model)
    assert (tmp_path / "out/model.tflite").stat().st_size < 2 * codes.size
    assert_matches(micro(g.feeds["x0"]), expected(g, model))


@pytest.mark.parametrize("scales, ends", [((), ["DEQUANTIZE"]), ((64,), [])])
def test_an_embedding_is_not_expanded_in_the_arena(scales, ends, write, micro):
    g = Builder()
    table = g.DequantizeLinear(g.ints((64, 48), -127, 128, np.int8), g.positive(*scales), axis=0)
    model = g.model(g.Gather(table, g.input(value=np.array([3, -1]))))
    subgraph = write(model)
    assert builtins(subgraph) == ["LESS", "CAST", "MUL", "ADD", "GATHER", *ends]
    assert_matches(micro(g.feeds["x0"]), expected(g, model))


def test_a_grid_that_tflite_lacks_rounds_floats(write, micro):
    g = Builder()
    parameters = g.positive(3) / 20, np.int8([1, -5, 100])
    model = g.model(g.DequantizeLinear(g.QuantizeLinear(g.input(4, 3), *parameters), *parameters))
    write(model)
    assert_matches(micro(g.feeds["x0"]), expected(g, model))


def test_outputs_that_no_op_computes(write, micro):
    g = Builder()
    x = g.input(2, 3)
    model = g.model(g.Identity(x), g.Identity(x), g.Identity(g.normal(2)))
    write(model)
    assert_matches(micro(g.feeds[x], outputs=3), list(reference(model, g.feeds).values()))


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda g: g.TopK(g.input(5), [2], outputs=2, name="n")[0], "has no way to write it"),
        (lambda g: g.Conv(g.input(1, 1, 2, 2, 2), g.normal(1, 1, 2, 2, 2), name="n"), "3 axes"),
        (lambda g: g.NonZero(g.input(5), name="n"), "depend on data"),
        (lambda g: g.Cast(g.input(5), to=11, name="n"), "does not compute in float64"),
        (lambda g: g.Add(x := g.input(value=np.int8([1])), x, name="n"), "without a scale"),
    ],
)
def test_refusals_name_the_node_and_write_nothing(make, cause, write, tmp_path):
    g = Builder()
    with pytest.raises(npuc.Error, match=f"node 'n'.*{cause}"):
        write(g.model(make(g)))
    assert not list(tmp_path.iterdir())


def test_floats_on_an_npu_are_warned_of(write, caplog):
    g = Builder()
    write(g.model(g.Sin(g.input(3), name="wave")), "ethos-u55", format="tflite")
    assert "ethos-u55 takes only integers" in caplog.text and "'wave'" in caplog.text


def test_weights_are_aligned(write, tmp_path):
    write(small_cnn(Rounding(np.int8)))
    content = np.fromfile(tmp_path / "out/model.tflite", np.uint8)
    model = tflite.Model.GetRootAs(content.data)
    buffers = [model.Buffers(i).DataAsNumpy() for i in range(1, model.BuffersLength())]
    assert {(data.ctypes.data - content.ctypes.data) % 16 for data in buffers} == {0}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_command_and_its_c_files(tmp_path, capsys):
    source, out = tmp_path / "model.onnx", tmp_path / "out"
    source.write_bytes(small_cnn(Rounding(np.int8)).SerializeToString())
    main(["build", str(source), "--target", "tflite", "--io", "native", "-o", str(out), "--json"])
    tables = json.loads(capsys.readouterr().out)
    assert tables["inputs"][0]["shape"] == [1, 8, 8, 3]
    header = (out / "model_ops.h").read_text()
    assert f"MODEL_OP_COUNT {len(tables['operators'])}\n" in header
    assert "resolver.AddDepthwiseConv2D()" in header
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "out/model_data.h"\n'
        "int main(void) { fwrite(model_data, 1, sizeof model_data, stdout);"
        " return (size_t)model_data % 16; }"
    )
    subprocess.run(["cc", "-Werror", "main.c", "out/model_data.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == (out / "model.tflite").read_bytes()


@st.composite
def shapes_of_72(draw):
    dims = [1] * draw(st.integers(1, 4))
    for factor in (2, 2, 2, 3, 3):
        dims[draw(st.integers(0, len(dims) - 1))] *= factor
    return tuple(dims)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data())
def test_views_move_elements_as_numpy_does(data):
    array = np.arange(72).reshape(data.draw(shapes_of_72()))
    graph, view = Subgraph(), View.of(Tensor(np.dtype(np.float32), array.shape), array.shape)
    values = {view.tensor: array}
    for _ in range(3):
        shape = data.draw(shapes_of_72())
        perm = tuple(data.draw(st.permutations(range(len(shape)))))
        array, view = array.reshape(shape).transpose(perm), view.reshaped(shape)
        view = view.transposed(perm) or View.of(
            view.laid_out(graph, perm, array.shape), array.shape
        )
    result = view.laid_out(graph, view.order, tuple(array.shape[axis] for axis in view.order))
    for operator in graph.operators:
        x, parameter = operator.inputs
        move = np.transpose if operator.builtin == "TRANSPOSE" else np.reshape
        values[operator.output] = move(values[x], parameter.data)
    np.testing.assert_array_equal(values[result], array.transpose(view.order))


def test_neutron_gets_the_fixed_scales_and_so_no_int16(write, caplog):
    g = Builder()
    x = g.MatMul(g.input(1, 8), g.normal(8, 40) / 50)
    model = g.model(g.Softmax(x), g.Tanh(x), g.Sigmoid(x))
    subgraph = write(npuc.quantize(model, [g.feeds], target="neutron"), "neutron", io="native")
    assert sorted(builtins(subgraph)) == ["FULLY_CONNECTED", "LOGISTIC", "SOFTMAX", "TANH"]
    assert "int16" not in caplog.text
    write(npuc.quantize(model, [g.feeds], target="tflite"), "neutron")
    assert "target neutron lists no int16" in caplog.text
