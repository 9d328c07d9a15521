"""`npuc build` for CPUs: the linked example against the interpreter, and every refusal."""

import json
import re
from subprocess import CalledProcessError

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, reference
from deployment import HOST, Deployed, binutil, build, check, output_of
from npuc.engines.native.cpus import FEATURES, choose_cpu
from onnx import helper
from test_compressed_kernels import nbits
from test_integer_kernels import activations, fallback, rounded, silu, weights
from test_rounded_activations import permissive

from benchmarks import zoo

PLAIN_ARM, DOT_ARM = "cortex-a53", "cortex-a76"
every_cpu = pytest.mark.parametrize("cpu", ["x86-64-v2", "native", PLAIN_ARM, DOT_ARM])
both_architectures = pytest.mark.parametrize("cpu", ["x86-64-v2", "generic"])


def steps(capsys):
    return json.loads(capsys.readouterr().out)["steps"]


def relu():
    g = Builder()
    return g.model(g.Relu(g.MatMul(g.input(2, 3), g.normal(3, 4)))), g.feeds


@every_cpu
def test_float_convolution(cpu, tmp_path):
    g = Builder()
    x = g.Relu(g.Conv(g.input(1, 3, 27, 25), g.normal(32, 3, 3, 3), g.normal(32), pads=[1] * 4))
    x = g.Conv(x, g.normal(35, 32, 3, 3) / 30, pads=[1] * 4)
    x = g.MaxPool(g.Mul(x, g.Sigmoid(x)), kernel_shape=[2, 2], strides=[2, 2])
    y = g.Conv(x, g.normal(7, 35, 1, 1) / 9)
    deployed = check(g, [y, g.Softmax(g.Flatten(g.GlobalAveragePool(y)))], tmp_path, cpu)
    if cpu in FEATURES["aarch64"]:
        assert re.search(r"fmla\s+v\d+\.4s", deployed.assembly())


def test_a_large_batch_goes_through_in_parts(tmp_path, capsys):
    g = Builder()
    y = g.input(37, 1, 64, 64)
    for channels in (1, 16, 16):
        y = g.Tanh(g.Conv(y, g.normal(16, channels, 1, 1) / 4))
    model = g.model(g.GlobalAveragePool(y))
    deployed = Deployed(model, tmp_path, "generic" if HOST == "aarch64" else "x86-64-v2", "--json")
    (built,) = json.loads(capsys.readouterr().out)["build"]
    assert built["arena_bytes"] < 37 * 16 * 64 * 64 * 4
    deployed.assert_gives(g.feeds, reference(model, g.feeds))


@both_architectures
@pytest.mark.parametrize(("channels", "stride"), [(3, 1), (19, 2), (38, 1)])
def test_depthwise_tails_keep_nan_and_infinity(channels, stride, cpu, tmp_path):
    g = Builder()
    x = g.normal(1, channels, 9, 11)
    x[0, -1, 4, 4], x[0, 0, 0, 0], x[0, 1, 8, 10] = np.nan, np.nan, np.inf
    window = {"group": channels, "pads": [1] * 4, "strides": [stride] * 2}
    y = g.Conv(g.input(value=x), g.normal(channels, 1, 3, 3), g.normal(channels), **window)
    check(g, [g.Clip(y, 0.0, 6.0)], tmp_path, cpu)


@every_cpu
@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.int8, 18)])
def test_int8_convolution_and_swish(dtype, channels, cpu, tmp_path):
    g = Builder()
    x = activations(g, (1, channels, 9, 10), dtype)
    x = rounded(g, silu(g, g.Conv(x, weights(g, (23, channels, 3, 3), axis=0), pads=[1] * 4)))
    x = rounded(g, g.Conv(x, weights(g, (23, 1, 3, 3), axis=0), group=23, pads=[1] * 4))
    y = g.Conv(x, weights(g, (17, 23, 1, 1), axis=0))
    deployed = check(g, [y], tmp_path, cpu)
    assert ("sdot" in deployed.assembly()) == (cpu == DOT_ARM)


@pytest.mark.parametrize(
    ("cpu", "instruction"),
    [
        ("x86-64-v3", "vpmaddwd.*ymm"),
        ("alderlake", "vpdpbusd.*ymm"),
        ("x86-64-v4", "vpmaddwd.*zmm"),
        ("znver4", "vpdpbusd.*zmm"),
        ("neoverse-v2", r"smmla\s+v"),
    ],
)
def test_the_cpu_decides_the_integer_instruction(cpu, instruction, tmp_path):
    g = Builder()
    y = g.Conv(activations(g, (1, 16, 6, 6)), weights(g, (47, 16, 1, 1), axis=0))
    assert build(g.model(rounded(g, y)), tmp_path, "--cpu", cpu) == 0
    assert re.search(
        instruction, output_of(binutil("objdump", cpu), "-d", tmp_path / "out/model.o")
    )


@every_cpu
@pytest.mark.parametrize(("rows", "bits"), [(1, 4), (3, 8), (40, 4)])
def test_compressed_matmul(rows, bits, cpu, tmp_path, capsys):
    g = Builder()
    x = g.input(rows, 96)
    model = g.model(nbits(g, x, 96, 37, bits, 32, "packed"), permissive(g, x, 96, 37))
    deployed = Deployed(model, tmp_path, cpu, "--json")
    assert "npu.compressed_matmul" in [step["op"] for step in steps(capsys)]
    deployed.assert_gives(g.feeds, npuc.compile(model, engine="numpy").run(g.feeds))


def test_the_plan_says_that_float16_is_widened(tmp_path, capsys):
    model, feeds = fallback()
    deployed = Deployed(model, tmp_path, DOT_ARM, "--target", "cpu-arm", "--json")
    (step,) = [step for step in steps(capsys) if "conv" in step["op"]]
    assert step["precision"] == "float16" and "widened to float32" in step["reason"]
    assert set(re.findall(r"fmla\s+v\d+\.(\w+)", deployed.assembly())) == {"4s"}
    want = npuc.compile(model, target="cpu-arm", engine="numpy").run(feeds)
    deployed.assert_gives(feeds, want, rtol=2**-10)  # One step of float16.


@both_architectures
def test_an_index_out_of_range_is_an_error(cpu, tmp_path):
    g = Builder()
    y = g.Gather(g.normal(5, 6), g.input(value=[4, -5]), name="look up")
    deployed = check(g, [y], tmp_path, cpu)
    for index in (5, -6, 2**40):
        done = deployed.execute({"x0": np.array([0, index])}, 1)
        assert done.returncode == 1
        assert re.search("'look up'.*out of range", done.stderr)


def test_outputs_that_nothing_computes_and_inputs_that_nothing_reads(tmp_path):
    g = Builder()
    _, x, empty = g.input(7), g.input(2, 3), g.input(0, 3)
    y = g.Relu(x)
    outputs = [g.Shape(x), x, y, g.Identity(y), g.Identity(g.normal(2)), empty]
    check(g, outputs, tmp_path, "native")


def test_an_input_with_a_default_is_fixed(tmp_path):
    g = Builder()
    model = g.model(g.Add(g.input(3), g.normal(3)))
    model.graph.input.append(helper.make_tensor_value_info("c0", onnx.TensorProto.FLOAT, [3]))
    want = npuc.compile(model, engine="numpy").run(g.feeds)
    Deployed(model, tmp_path, "native").assert_gives(g.feeds, want)


def test_names_stay_text(tmp_path):
    g, name = Builder(), 'a"*/\\\n#error ??/ %s $cpu é1'
    y = g.Gather(g.normal(5), g.input(value=[1], name=name), name=name)
    deployed = check(g, [y], tmp_path, "native")
    assert f"input {name}: int64[1], 8 bytes" in deployed.execute({}, 0).stderr
    assert repr(name) in deployed.execute({name: np.array([9])}, 1).stderr


def test_the_object_has_one_symbol_and_needs_none(tmp_path):
    assert build(relu()[0], tmp_path) == 0
    symbols = output_of(binutil("nm", "native"), "--extern-only", tmp_path / "out/model.o")
    assert symbols.split()[1:] == ["T", "model_run"]


def test_weights_of_another_build_are_an_error(tmp_path):
    (model, feeds), other = relu(), Builder(seed=1)
    deployed = Deployed(model, tmp_path, "native")
    assert build(other.model(other.MatMul(other.input(2, 3), other.normal(3, 4))), tmp_path) == 0
    assert "not those of this build" in deployed.execute(feeds, 1).stderr


def test_open_dims_need_a_shape(tmp_path, capsys):
    g = Builder()
    model = g.model(g.Relu(g.input(2, 3, declared=["N", 3])))
    assert build(model, tmp_path) == 1
    assert re.search("'x0'.*--shape", capsys.readouterr().err)
    deployed = Deployed(model, tmp_path, "native", "--shape", "x0=2x3")
    deployed.assert_gives(g.feeds, npuc.compile(model, engine="numpy").run(g.feeds))


def branch(g, x, ops=("Neg", "Softmax")):
    def arm(op):
        node = helper.make_node(op, [x], [op])
        return helper.make_graph([node], op, [], [onnx.ValueInfoProto(name=op)])

    return g.If(g.input(value=True), then_branch=arm(ops[0]), else_branch=arm(ops[1]), name="it")


def test_a_branch_that_is_one_step(tmp_path):
    g = Builder()
    check(g, [branch(g, g.input(3, 3), ("Neg", "Abs"))], tmp_path, "native")


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda g, x: g.NonZero(x, name="it"), "shapes depend on data"),
        (lambda g, x: g.TopK(x, [2], outputs=2, name="it")[0], "no tile form"),
        (lambda g, x: g.Mystery(x, domain="some.vendor", name="it"), "no op for it"),
        (lambda g, x: g.Cast(x, to=onnx.TensorProto.FLOAT16, name="it"), "float16"),
        (branch, "which steps run"),
    ],
)
def test_what_needs_the_interpreter_is_refused_by_name(make, why, tmp_path, capsys):
    g = Builder()
    assert build(g.unchecked_model(make(g, g.input(3, 3))), tmp_path, "--cpu", "x86-64") == 1
    assert re.search(f"node 'it'.*{why}", capsys.readouterr().err)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--triple riscv64-linux-gnu", "--triple: choose"),
        ("--cpu pentium", "--cpu: unknown"),
        ("--triple x86_64-linux-gnu --cpu cortex-a55", "unknown x86_64 CPU"),
        ("--target npu --cpu cortex-a55", "none of cortex-m4"),
        ("--target onnx", "no processor"),
    ],
)
def test_bad_flags(flags, message, tmp_path, capsys):
    assert build(relu()[0], tmp_path, *flags.split()) == 1
    assert message in capsys.readouterr().err


def test_a_folder_with_other_files_is_left_alone(tmp_path, capsys):
    assert build(relu()[0], tmp_path) == 0
    (tmp_path / "out/notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert build(relu()[0], tmp_path, "--triple", "aarch64-linux-gnu") == 1
    assert "notes.txt would be lost" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "out"]


@pytest.mark.parametrize(
    ("flags", "cpu"),
    [("--target cpu-arm", "generic"), ("--triple x86_64-linux-gnu", "x86-64-v2")],
)
def test_the_default_cpu_is_a_baseline(flags, cpu, tmp_path, capsys):
    assert build(relu()[0], tmp_path, "--json", *flags.split()) == 0
    assert json.loads(capsys.readouterr().out)["build"][0]["cpu"] == cpu


@pytest.mark.parametrize("cpu", [name for cpus in FEATURES.values() for name in cpus])
def test_features_are_those_that_gcc_knows(cpu):
    chosen = choose_cpu(None, cpu)
    flag = f"-march={cpu}" if chosen.triple.startswith("x86_64") else f"-mcpu={cpu}"
    gcc = binutil("gcc", cpu)
    try:
        macros = output_of(gcc, flag, "-dM", "-E", "-xc", "/dev/null").split()
    except CalledProcessError:
        pytest.skip(f"this gcc is older than {cpu}")
    arm = {
        "neon": "__ARM_NEON",
        "dotprod": "__ARM_FEATURE_DOTPROD",
        "fullfp16": "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC",
        "fp16fml": "__ARM_FEATURE_FP16_FML",
        "i8mm": "__ARM_FEATURE_MATMUL_INT8",
        "sme": "__ARM_FEATURE_SME",
        "sme2": "__ARM_FEATURE_SME2",
    }
    asked = frozenset().union(*(known for cpus in FEATURES.values() for known in cpus.values()))
    assert chosen.features == {f for f in asked if arm.get(f, f"__{f.upper()}__") in macros}


@pytest.mark.models
@pytest.mark.parametrize("cpu", ["x86-64-v2", "native", "generic", DOT_ARM])
def test_mobilenet_v2(cpu, tmp_path):
    path, feeds = zoo.model_path("mobilenet_v2_random"), zoo.feeds("mobilenet_v2_random")
    shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in feeds.items()]
    want = npuc.compile(path, engine="numpy").run(feeds)
    Deployed(path, tmp_path, cpu, *shapes).assert_gives(feeds, want)
