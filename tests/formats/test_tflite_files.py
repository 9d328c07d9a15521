"""A `.tflite` file as a model: its interface, the commands, and files that are refused."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import npuc
import numpy as np
import pytest
from npuc.dialects import quant
from npuc.dialects.function import initial_states, main_function
from npuc.dialects.names import node_names
from npuc.tools import cli, opt
from pages import DOCS
from tflite_builder import (
    Net,
    T,
    build,
    const,
    model_of,
    op,
    packed,
    random_values,
    run_litert,
    run_micro,
    schema,
)
from tflite_cases import CASES, TANH, act, conv, filled, layer, lstm, running_total


def classifier(kind="int8"):
    image = act(kind, 1, 6, 6, 3, name="image", signature=(-1, -1, 6, 3))
    features = act(kind, 1, 6, 6, 4, name="features")
    mean = act(kind, 1, 4, name="mean")
    scores = act(kind, 1, 2, reach=2.0, zero_point=-3, name="scores")
    return Net(
        [
            conv(image, features, (4, 3, 3, 3)),
            op("MEAN", [features, const([1, 2])], mean, "Reducer"),
            op("FULLY_CONNECTED", [mean, *layer(mean, (2, 4))], scores, "FullyConnected"),
        ]
    )


def refused(message, *nets, **options):
    with pytest.raises(npuc.Error, match=message):
        npuc.load(build(*nets), **options)


def test_names_types_and_scales_are_the_files():
    graph = npuc.load(build(classifier()))
    ops = [op for op in graph.module.walk() if isinstance(op, quant.Quantize)]
    assert [node_names(op) for op in ops] == [("features",), ("mean",), ("scores",)]
    assert [parameter.owner.value.data for parameter in ops[-1].parameters] == [2 / 128, -3]
    program = npuc.compile(graph, engine="numpy")
    assert program.inputs == {"image": (np.int8, (1, 6, 6, 3))}
    assert program.outputs == {"scores": (np.int8, (1, 2))}
    assert npuc.compile(graph, outputs=["features"]).outputs["features"].shape == (1, 6, 6, 4)


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_transposes_stay_only_at_the_edges(kind):
    nodes = npuc.optimize(build(*CASES[f"residual-block-{kind}"].nets)).to_onnx().graph.node
    assert [node.op_type for node in nodes].count("Transpose") <= 3  # One input and two outputs.


def test_extents_that_the_file_lets_vary_can_be_given():
    net = classifier("float32")
    x = random_values(T((3, 9, 6, 3)), np.random.default_rng(0))
    program = npuc.compile(build(net), input_shapes={"image": (3, 9, None, 3)}, engine="numpy")
    ((wanted,),) = run_litert(build(net), [[x]])
    np.testing.assert_allclose(program.run({"image": x})["scores"], wanted, atol=1e-5)
    refused(r"cannot be \[1, 6, 7, 3\]", net, input_shapes={"image": (1, 6, 7, 3)})


def test_a_stateful_program_keeps_the_variables():
    content = build(*running_total())
    x = np.ones((2, 3), np.float32)
    program = npuc.compile_stateful(content, state={"total": "total.next"}, engine="numpy")
    for (wanted,) in run_litert(content, [[x]] * 3):
        (got,) = program.run({"t0": x}).values()
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_the_commands_take_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.tflite").write_bytes(build(classifier()))
    (tmp_path / "float.tflite").write_bytes(build(classifier("float32")))
    np.savez("samples.npz", image=np.float32(np.random.default_rng(0).random((4, 6, 6, 3))))
    page = (DOCS / "tflite-files.md").read_text(encoding="utf-8").partition("## Reading")[2]
    for command in re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines():
        assert not cli.main(command.partition("#")[0].split()[1:]), command
    assert not cli.main(["verify", "model.tflite", "model.onnx"])
    assert not cli.main(["verify", "float.tflite", "float.tflite", "--shape", "image=2x6x6x3"])
    flow = "model: float.tflite\noutput: out\nsteps: [graph_optimize: null]"
    (tmp_path / "run.yaml").write_text(flow)
    assert not cli.main(["flow", "run.yaml"])
    capsys.readouterr()
    assert not opt.main(["model.tflite", "--shape", "image=2x6x6x3"])
    assert "tensor<2x2xi8>" in capsys.readouterr().out


def test_other_models_do_not_import_the_bindings():
    code = "import sys, npuc.api.graph, npuc.tools.plugin; sys.exit('tflite' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_all_unsupported_operators_are_named_at_once():
    x, a, b, c, d = (T((2,), name=name) for name in "xabcd")
    net = Net([op("SIN", [x], a), op("ATAN2", [a], b), op("ATAN2", [b], c), op("Mine", [c], d)])
    refused(r"not supported: ATAN2 \(2 nodes\), custom op 'Mine'$", net)
    assert list(npuc.compile(build(net), outputs=["a"], engine="numpy").outputs) == ["a"]


X = T((1, 4, 4, 2))
IMAGE = replace(X)
ROWS = T((2, 4))
PEEPHOLES = lstm("float32")
PEEPHOLES.inputs[9:12] = [filled(T((6,))) for _ in range(3)]
REFUSED = {
    "activation TANH": conv(X, IMAGE, (2, 1, 1, 2), fusedActivationFunction=TANH),
    "stride_h and stride_w must be positive": conv(X, IMAGE, (2, 1, 1, 2), strideH=0),
    "option fused_activation_function = 1": op(
        "CONCATENATION", [X], IMAGE, "Concatenation", fusedActivationFunction=1
    ),
    "option weights_format": op(
        "FULLY_CONNECTED", [ROWS, filled(ROWS)], T((2, 2)), "FullyConnected", weightsFormat=1
    ),
    "option number 5": op(
        "FULLY_CONNECTED", [ROWS, filled(ROWS)], T((2, 2)), "FullyConnected", quantSpec=[1]
    ),
    "another operator's": op("ADD", [X, X], IMAGE, "Mul", fusedActivationFunction=1),
    "input 1 is not supported": op("SIN", [X, X], IMAGE),
    "input 1 is missing": op("LESS", [X], T(X.shape, "bool")),
    "input 9 is not supported": PEEPHOLES,
    "option proj_clip": lstm("float32", projClip=1.0),
    r"declared \[3\], but is \[1, 4, 4, 2\]": op("SIN", [X], T((3,))),
    "declared int32, but is float32": op("SIN", [X], T(X.shape, "int32")),
    "type STRING": op("RESHAPE", [T((1,), "string")], T((), "string")),
    "has 8 bytes; its shape needs 12": op("SIN", [T((3,), data=np.float32([1, 2]))], T((3,))),
    "must be constant": op("TRANSPOSE", [X, T((4,), "int32")], IMAGE),
    "zero point is outside": op("DEQUANTIZE", [T((2,), "int8", 0.1, 200)], T((2,))),
    "scale is negative or not finite": op("DEQUANTIZE", [T((2,), "int8", np.nan)], T((2,))),
    "cannot call subgraph 7": op("IF", [T((), "bool")], X, "If", thenSubgraphIndex=7),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_not_understood_is_refused(message):
    refused(message, Net([REFUSED[message]]))


def calling(index):
    flag = T((), "bool")
    branches = {"thenSubgraphIndex": index, "elseSubgraphIndex": index}
    return Net([op("IF", [flag, flag], T((), "bool"), "If", **branches)])


def test_subgraphs_must_come_to_an_end():
    refused("call themselves", calling(1), calling(1))
    last = Net([op("LOGICAL_NOT", [T((), "bool")], T((), "bool"))])
    refused("expand to over", *map(calling, range(1, 30)), last)


def test_a_sparse_tensor_is_refused():
    model = model_of(classifier())
    model.subgraphs[0].tensors[1].sparsity = schema.SparsityParametersT()
    with pytest.raises(npuc.Error, match="is sparse"):
        npuc.load(packed(model))


def test_another_file_is_named(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(b"")
    with pytest.raises(npuc.Error, match=r"model\.tflite: not a \.tflite file"):
        npuc.load(path)
    (path := tmp_path / "model.bin").write_bytes(build(classifier()))
    with pytest.raises(npuc.Error, match=r"has to end in \.tflite"):
        npuc.load(path)


EXTREMES = [0, 1, 2, 3, 4, 7, 64, -1, -2, -5, 1 << 20, 2**31 - 1, -(2**31)]


def damaged(content, rng):
    """Cut short, or with a few bytes or words changed."""
    if rng.random() < 0.05:
        return content[: rng.integers(len(content))]
    data = np.frombuffer(content, np.uint8).copy()
    words = data[: data.size // 4 * 4].view(np.int32)
    small = np.flatnonzero(np.abs(words) < 16)  # Mostly extents, indices and options.
    for _ in range(rng.integers(1, 3)):
        if rng.random() < 0.3:
            data[rng.integers(data.size)] = rng.integers(256)
        else:
            words[rng.choice(small)] = rng.choice(EXTREMES)
    return data.tobytes()


def test_a_damaged_file_is_read_or_refused():
    rng = np.random.default_rng(0)
    refusals = 0
    for case in CASES.values():
        content = build(*case.nets)
        for _ in range(5):
            try:
                npuc.load(damaged(content, rng)).module.verify()
            except npuc.Error as error:
                assert not isinstance(error, MemoryError)
                refusals += 1
    assert len(CASES) < refusals < 5 * len(CASES)


@pytest.mark.parametrize("name", ["lstm-int8", "lstm-float32", "svdf-int16", "variables"])
def test_a_written_file_takes_its_state_as_inputs(name, tmp_path, caplog):
    case = CASES[name]
    source = tmp_path / "in.tflite"
    source.write_bytes(build(*case.nets))
    flags = ["--target", "tflite", "--io", "native", "-o", str(tmp_path / "out")]
    assert cli.main(["build", str(source), *flags]) == 0
    assert "is state: start it" in caplog.text
    rng = np.random.default_rng(0)
    calls = [[random_values(t, rng) for t in case.nets[0].inputs] for _ in range(3)]
    function = main_function(npuc.load(source).module)
    state = [initial.data.copy() for initial in initial_states(function).values()]
    written = (tmp_path / "out/model.tflite").read_bytes()
    for feeds, (wanted,) in zip(calls, case.judge(source.read_bytes(), calls), strict=True):
        ((y, *state),) = run_micro(written, [[*feeds, *state]])
        limit = 1e-5 if y.dtype == np.float32 else 1
        np.testing.assert_allclose(y.astype(float), wanted, atol=limit)


def test_an_lstm_is_one_region_with_its_state_at_the_edges(tmp_path):
    (source := tmp_path / "in.tflite").write_bytes(build(*CASES["lstm-int8"].nets))
    assert cli.main(["build", str(source), "--target", "ethos-u85", "-o", str(tmp_path / "o")]) == 0
    manifest = json.loads((tmp_path / "o/manifest.json").read_text())
    assert [step["device"] for step in manifest["steps"]] == ["npu"]
    assert len(manifest["inputs"]) == len(manifest["outputs"]) == 3


def test_a_report_names_layers_for_their_work_and_nodes_briefly(tmp_path, capsys):
    net = classifier()
    net.ops[0].outputs[0].name = "block/Relu;block/BiasAdd;block/Conv2D"
    (source := tmp_path / "in.tflite").write_bytes(build(net))
    assert cli.main(["report", str(source), "--target", "ethos-u55", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["layers"][0]
    assert (first["name"], first["nodes"][0]) == ("conv 3x3", "block/Relu")


def test_a_sum_that_copies_a_fault_of_tflite_micro_says_so(caplog):
    npuc.load(build(*CASES["ADD_N-int8"].nets))
    assert "off by its input's zero point" in caplog.text


def test_a_report_counts_the_steps_of_an_lstm_that_stays_a_loop(tmp_path, capsys):
    (source := tmp_path / "in.tflite").write_bytes(build(*CASES["lstm-int8"].nets))
    assert cli.main(["report", str(source), "--json"]) == 0
    (summary,) = json.loads(capsys.readouterr().out)["summary"]
    assert summary["macs"] == 3 * 4 * 4 * 6 * (5 + 6)
