"""`npuc.InferenceSession`, beside the class that it stands in for."""

import subprocess
import sys

import npuc
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from npuc.api import session as session_module
from npuc.dialects.tensor_types import ELEMENT_TYPES, UNKNOWN

MODEL = """
<ir_version: 9, opset_import: ["": 17], producer_name: "tests", domain: "org.example",
 model_version: 3, doc_string: "Zwölf", metadata_props: ["character": "你好"]>
g (float[n, ?, 2] x, float[1] gain, int64 k) => (float[n, ?, 2] y, int64 negated, float[n, ?, 2] y)
<float[1] gain = {2}> {
    y = Mul(x, gain)
    negated = Neg(k)
}"""
FEEDS = {"x": np.arange(6, dtype=np.float32).reshape(1, 3, 2), "k": np.array(5)}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    onnx.save(onnx.parser.parse_model(MODEL), path := tmp_path_factory.mktemp("m") / "m.onnx")
    return path


@pytest.fixture(scope="module")
def ours(path):
    return npuc.InferenceSession(path.read_bytes())


@pytest.fixture(scope="module")
def theirs(path):
    return ort.InferenceSession(path, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("names", [None, [], ["negated", "y"], ("y", "y")])
@pytest.mark.parametrize("more", [{}, {"gain": np.float32([3])}, {"x": [[[1, 2.5]]]}])
def test_runs_as_onnx_runtime_does(ours, theirs, names, more):
    got, want = (s.run(output_names=names, input_feed=FEEDS | more) for s in (ours, theirs))
    assert type(got) is list
    for a, b in zip(got, want, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


@pytest.mark.parametrize("method", ["get_inputs", "get_outputs", "get_overridable_initializers"])
def test_describes_its_tensors_as_onnx_runtime_does(ours, theirs, method):
    got, want = ([(x.name, x.type, x.shape) for x in getattr(s, method)()] for s in (ours, theirs))
    assert got == want


def test_has_the_metadata_of_onnx_runtime(ours, theirs):
    want = theirs.get_modelmeta()
    fields = [name for name in dir(want) if not name.startswith("_")]
    assert vars(ours.get_modelmeta()) == {name: getattr(want, name) for name in fields}
    assert ours.get_providers() == theirs.get_providers()


def test_types_are_spelled_as_in_onnx():
    for dtype in set(ELEMENT_TYPES) - {UNKNOWN}:
        name = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(dtype))
        assert session_module._type_name(dtype) == f"tensor({name.lower()})"


@pytest.mark.parametrize(("count", "expected"), [(0, {}), (3, {"threads": 3})])
def test_the_thread_count_reaches_the_compiler(path, monkeypatch, count, expected):
    def spy(source, **given):
        calls.append(given)
        return npuc.compile(source, **given)

    calls = []
    monkeypatch.setattr(session_module, "compile", spy)
    options = ort.SessionOptions()
    options.intra_op_num_threads = count
    npuc.InferenceSession(path, options, engine="numpy")
    assert calls == [{"engine": "numpy", **expected}]


def test_what_npuc_lacks_gets_a_warning(path, caplog):
    options = ort.SessionOptions()
    npuc.InferenceSession(str(path), options, [("CPUExecutionProvider", {})])
    assert not caplog.messages
    options.enable_profiling = True
    npuc.InferenceSession(path, options, ["CUDAExecutionProvider", "CPUExecutionProvider"])
    assert caplog.messages == [
        "npuc has no CUDAExecutionProvider, and runs the model on the CPU",
        "sess_options.enable_profiling has no effect in npuc",
    ]


@pytest.mark.parametrize(
    ("names", "feeds", "message"),
    [
        (["z"], FEEDS, r"must list some of \['y', 'negated', 'y'\], not \['z'\]"),
        ("negated", FEEDS, "must list some of"),
        (None, {"x": FEEDS["x"]}, "'k' .* was not fed"),
        (None, FEEDS | {"x": FEEDS["x"].astype(float)}, "'x' must be float32"),
        (None, FEEDS | {"x": [[[1], [1, 2]]]}, "'x' is not an array"),
        (None, [FEEDS["x"]], "must map input names"),
    ],
)
def test_bad_calls(ours, names, feeds, message):
    with pytest.raises(npuc.Error, match=message):
        ours.run(names, feeds)


def test_bad_options(path, ours):
    with pytest.raises(npuc.Error, match="must be a SessionOptions, not list"):
        npuc.InferenceSession(path, ["CPUExecutionProvider"])
    with pytest.raises(npuc.Error, match="providers must be a list"):
        npuc.InferenceSession(path, providers="CPUExecutionProvider")
    options = ort.RunOptions()
    assert ours.run(["negated"], FEEDS, options) == [-5]
    options.terminate = True
    with pytest.raises(npuc.Error, match="terminate"):
        ours.run(None, FEEDS, options)


def test_a_cached_session_imports_no_compiler(path):
    npuc.InferenceSession(path).run(None, FEEDS)
    script = f"""if True:
        import sys, numpy as np, npuc
        session = npuc.InferenceSession({str(path)!r})
        session.get_inputs(), session.get_outputs(), session.get_modelmeta()
        session.run(None, dict(x=np.ones((1, 3, 2), np.float32), k=np.array(5)))
        print(*sys.modules.keys() & ["xdsl", "onnx", "onnxruntime", "npuc.api.compiler"])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
