"""IR as text: every bit of every tensor comes back."""

from pathlib import Path

import npuc
import numpy as np
import pytest
from builder import Builder
from npuc.api.passes import new_context
from npuc.dialects import nn
from npuc.dialects.function import input_defaults, main_function
from npuc.dialects.names import node_names, tensor_names
from npuc.dialects.tensor_data import TensorData
from npuc.dialects.tensor_types import ELEMENT_TYPES, UNKNOWN
from xdsl.parser import Parser


def assert_text_is_exact(array):
    back = Parser(new_context(), str(TensorData.of(array))).parse_attribute().data
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("dtype", [d for d in ELEMENT_TYPES if d != UNKNOWN], ids=str)
def test_any_bits_of_any_type(dtype):
    noise = np.random.default_rng(0).bytes(256 * dtype.itemsize)
    values = np.frombuffer(bytes(range(256)) if dtype.itemsize == 1 else noise, dtype)
    for i in range(len(values)):
        assert_text_is_exact(values[i, ...])
    assert_text_is_exact(values[:12].reshape(3, 4).T)
    assert_text_is_exact(np.zeros((2, 0, 3), dtype))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_special_floats(dtype):
    special = np.array([np.inf, -np.inf, np.nan, -0.0, 0.0], dtype)
    assert "[inf, -inf, nan, -0.0, 0.0]" in str(TensorData.of(special))
    payload = (special.view(f"u{special.itemsize}") + 1).view(dtype)
    for array in (special, -special, payload, np.full((9, 9), -0.0, dtype)):
        assert_text_is_exact(array)


def layer(seed=0):
    g = Builder(seed=seed)
    y = g.MatMul(g.input(2, 8, name="输入", declared=["批", 8]), g.normal(8, 8), name="层")
    return npuc.load(g.model(g.Add(y, g.normal(8))))


def test_saved_graph_comes_back(tmp_path):
    graph = layer()
    graph.save(tmp_path / "m.mlir")
    back = npuc.load(tmp_path / "m.mlir").module
    assert back.is_structurally_equivalent(graph.module)
    for names in (node_names, tensor_names):
        assert list(map(names, back.walk())) == list(map(names, graph.module.walk()))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.mlir", "m.mlir.weights"]


def test_format_1_stays_readable():
    function = main_function(npuc.load(Path(__file__).parent / "data/format_1.mlir").module)
    (weights,) = (op.value.data for op in function.walk() if isinstance(op, nn.Constant))
    np.testing.assert_array_equal(weights, np.arange(32, dtype=np.float32).reshape(8, 4))
    assert input_defaults(function)["bias"].data.tolist() == [0.5, -np.inf, 0, 1]


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("version", [1, 2])
def test_lowered_files_of_each_format_still_run(version, engine):
    path = Path(__file__).parent / f"data/format_{version}_loop.mlir"
    (matmul,) = (op for op in npuc.load(path).module.walk() if op.name == "loop.matmul")
    assert matmul.schedule.prefetch == 512
    program = npuc.compile(path, engine=engine)
    assert [(step.engine, step.nodes) for step in program.plan] == [(engine, ("product", "relu"))]
    x = np.arange(-12, 12, dtype=np.float32).reshape(3, 8)
    want = np.maximum(x @ np.arange(-128, 128, dtype=np.float32).reshape(8, 32), 0)
    np.testing.assert_array_equal(program.run({"x": x})["y"], want, strict=True)


def test_later_format_is_refused(tmp_path):
    path = tmp_path / "m.mlir"
    layer().save(path)
    path.write_text(path.read_text().replace("format 2", "format 3"))
    with pytest.raises(npuc.Error, match="IR format 3"):
        npuc.load(path)


def test_bad_sidecar(tmp_path):
    path, sidecar = tmp_path / "m.mlir", tmp_path / "m.mlir.weights"
    layer().save(path)
    damaged = bytearray(sidecar.read_bytes())
    damaged[200] ^= 1
    layer(seed=1).save(tmp_path / "other.mlir")
    other = (tmp_path / "other.mlir.weights").read_bytes()
    for content, message in [(damaged, "damaged"), (b"", "damaged"), (other, "neither")]:
        sidecar.write_bytes(content)
        with pytest.raises(npuc.Error, match=message):
            npuc.load(path)
    sidecar.unlink()
    with pytest.raises(npuc.Error, match=r"m\.mlir\.weights"):
        npuc.load(path)


def test_failed_save_changes_nothing(tmp_path):
    path = tmp_path / "m.mlir"
    path.write_text("earlier")
    (tmp_path / "m.mlir.weights").mkdir()
    with pytest.raises(npuc.Error, match="cannot write"):
        layer().save(path)
    assert path.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"func.func @", b"builtin.module {}"])
def test_file_that_is_no_model(content, tmp_path):
    (tmp_path / "m.mlir").write_bytes(content)
    with pytest.raises(npuc.Error, match=r"m\.mlir"):
        npuc.load(tmp_path / "m.mlir")
