"""Bare-metal builds under QEMU. An emulator tells values and memory, and nothing about time."""

import json
import re

import npu_cases
import npuc
import numpy as np
import pytest
import wide_cases
from board import Board, arm_tool
from builder import Builder, assert_matches, reference
from deployment import build, output_of, tool
from npuc.tools.cli import main
from npuc.tools.commands.demo import MODEL, read_samples
from pages import DOCS
from test_compressed_kernels import nbits
from test_integer_kernels import activations, rounded, silu, weights
from tflite_builder import build as tflite_file
from tflite_builder import random_values
from tflite_cases import CASES

HELIUM, DSP = "cortex-m55", "cortex-m4"
both_kinds = pytest.mark.parametrize("cpu", [HELIUM, DSP])
EXACTLY = {"rtol": 0, "atol": 0}


def check(model, feeds, folder, cpu, *flags, target="cortex-m", **tolerances):
    """Compare the build with the interpreter. Returns it, with its stack as measured and stated."""
    board = Board(model, folder, cpu, *flags, target=target)
    want = npuc.compile(model, target=target, engine="numpy").run(feeds)
    got, *stacks = board.probe(feeds, want)
    assert_matches(got, want, **tolerances)
    return board, *stacks


def figures(capsys):
    (row,) = json.loads(capsys.readouterr().out)["build"]
    return row


def classifier():
    """Odd numbers of channels, a residual, a table, groups, dilation and a dense layer."""
    g = Builder()

    def layer(x, *shape, then=lambda x: x, **attributes):
        y = g.Conv(x, weights(g, shape, axis=0), **attributes)
        return rounded(g, then(y), np.int8)

    x = layer(activations(g, (1, 1, 21, 9), np.int8), 16, 1, 3, 3, then=g.Relu, pads=[1] * 4)
    x = rounded(g, g.Add(x, layer(x, 16, 1, 3, 3, group=16, pads=[1] * 4)), np.int8)
    x = rounded(g, silu(g, layer(x, 14, 16, 3, 3, strides=[2, 1])), np.int8)
    x = layer(x, 6, 7, 2, 2, group=2, dilations=[2, 2])
    y = g.MatMul(g.Flatten(x), weights(g, (6 * 8 * 5, 5), axis=1))
    return g.model(x, rounded(g, y, np.int8, scale=0.5)), g.feeds


def test_the_demo_classifies_its_test_images_in_int8(tmp_path):
    images, labels = read_samples()
    samples = [{"image": image[np.newaxis]} for image in images[-8:]]
    model = npuc.quantize(MODEL, samples, target="cortex-m").to_onnx()
    images, labels = images[:48], labels[:48]
    board = Board(model, tmp_path, HELIUM, "--shape", "image=1x1x28x28")
    assert board.execute([images], 1).returncode == 0
    logits = board.output(0, np.float32).reshape(len(images), -1)
    assert (logits.argmax(1) == labels).mean() > 0.8
    simulated = npuc.compile(model, target="cortex-m").run({"image": images})
    assert_matches(logits, simulated["logits"], **EXACTLY)


def test_the_demo_runs_in_float(tmp_path):
    images = read_samples()[0][:2]
    board = Board(MODEL, tmp_path, "cortex-m7", "--shape", "image=1x1x28x28")
    assert board.execute([images], 1).returncode == 0
    want = reference(MODEL, {"image": images})["logits"]
    assert_matches(board.output(0, np.float32).reshape(want.shape), want)


@pytest.mark.parametrize(
    ("cpu", "instructions"),
    [
        (HELIUM, [r"vmlava?\.s8", "vqrdmulh"]),
        ("cortex-m85", [r"vmlava?\.s8", "vqrdmulh"]),
        (DSP, ["smlad", "smml?[au]l?r"]),
        ("cortex-m33", ["smlad", "smml?[au]l?r"]),
    ],
)
def test_int8_is_exact_and_keeps_to_its_stack(cpu, instructions, tmp_path, assemblies):
    _, measured, stated = check(*classifier(), tmp_path, cpu, **EXACTLY)
    assert stated - 16 <= measured <= stated < 1024
    for instruction in instructions:
        assert re.search(rf"\t{instruction}", assemblies[0])


@pytest.fixture
def assemblies(monkeypatch):
    """LLVM's own, since an old objdump misreads Helium."""
    from npuc.engines.native import standalone

    def kept(*arguments):
        texts.append(compile_assembly(*arguments))
        return texts[-1]

    texts, compile_assembly = [], standalone.compile_assembly
    monkeypatch.setattr(standalone, "compile_assembly", kept)
    return texts


@both_kinds
def test_16_bit_codes_need_no_float64(cpu, tmp_path, assemblies):
    check(*wide_cases.model_of("inverted_residual"), tmp_path, cpu, **EXACTLY)
    assert not re.search(r"\.f64|__aeabi_d", assemblies[0])


def test_sums_beyond_32_bits(tmp_path):
    check(*wide_cases.model_of("sums_beyond_int32"), tmp_path, DSP, **EXACTLY)


@pytest.mark.parametrize(
    ("cpu", "dtype"), [(HELIUM, np.float32), (HELIUM, np.float16), (DSP, np.float32)]
)
def test_nan_and_infinity_survive(cpu, dtype, tmp_path):
    g = Builder(opset=18)
    values = g.rng.choice(np.array([np.nan, np.inf, -np.inf, 0, 1, -2], dtype), (6, 19))
    x, column, zero = g.input(value=values), g.input(value=values[:, 5:6].copy()), dtype(0)
    pairs = [(x, zero), (zero, x), (x, column), (column, x)]
    ops = g.Less, g.LessOrEqual, g.Max, g.Min
    outputs = [op(*pair) for op in ops for pair in pairs]
    outputs += [g.Relu(x), g.Clip(x, zero, dtype(6)), g.ReduceMax(x, [0]), g.ArgMax(x, axis=1)]
    check(g.model(*outputs), g.feeds, tmp_path, cpu, **EXACTLY)


def test_compressed_weights(tmp_path):
    g = Builder()
    check(g.model(nbits(g, g.input(3, 96), 96, 37, 4, 32, "packed")), g.feeds, tmp_path, HELIUM)


def test_a_tflite_lstm_is_a_loop(tmp_path):
    (net,) = CASES["lstm-int8"].nets
    (path := tmp_path / "lstm.tflite").write_bytes(tflite_file(net))
    rng = np.random.default_rng(0)
    feeds = {f"t{number}": random_values(t, rng) for number, t in enumerate(net.inputs)}
    for name, state in npuc.compile(path, engine="numpy").inputs.items():
        feeds.setdefault(name, rng.integers(-99, 99, state.shape).astype(state.dtype))
    check(path, feeds, tmp_path, DSP, **EXACTLY)


def test_the_example_reports_errors(tmp_path):
    g = Builder()
    board = Board(g.model(g.Gather(g.normal(5, 3), g.input(value=[1, 2]))), tmp_path, DSP)
    for indices, message in ([1, 5], "Gather_0"), ([1, 2, 3], "ends within a sample"):
        done = board.execute([np.int64(indices)], 1)
        assert done.returncode == 1 and message in done.stderr
    assert not (tmp_path / "output0").exists()


def test_the_least_ram_is_enough(tmp_path, capsys):
    model, feeds = classifier()
    flags = "--target", "cortex-m", "--ram"
    assert build(model, tmp_path, *flags, "100") != 0
    message = capsys.readouterr().err
    assert re.search(r"largest window .* 'Conv_\d+'", message)
    assert not (tmp_path / "out").exists()
    least = int(re.search(r"the least is (\d+)", message)[1])
    check(model, feeds, tmp_path, DSP, "--ram", str(least), "--json", **EXACTLY)
    built = figures(capsys)
    assert built["ram_bytes"] == least

    assert main(["report", str(tmp_path / "model.onnx"), *flags, str(least), "--json"]) == 0
    (shown,) = json.loads(capsys.readouterr().out)["summary"]
    for key in "flash_bytes", "ram_bytes", "stack_bytes":
        assert shown[key] == built[key]


def test_the_manual_s_firmware_builds_with_cmake(tmp_path):
    cmake, gcc = tool("cmake", "cmake"), arm_tool("gcc")
    g = Builder()
    assert build(g.model(g.Log(g.Softmax(g.input(1, 9)))), tmp_path, "--target", "cortex-m") == 0
    page = (DOCS / "cortex-m.md").read_text()
    call, lines = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("c", "cmake"))
    start = "int main(void) { static float x[9], y[9]; return !classify(x, y); }\n"
    (tmp_path / "firmware.c").write_text(call + start)
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.13)\nproject(firmware C)\n{lines}"
    )
    settings = {
        "SYSTEM_NAME": "Generic",
        "C_COMPILER": gcc,
        "C_COMPILER_WORKS": "ON",
        "C_FLAGS": "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -Wall -Wextra -Werror -pedantic",
        "EXE_LINKER_FLAGS": "--specs=rdimon.specs -Wl,--fatal-warnings",
    }
    flags = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    output_of(cmake, "-S", tmp_path, "-B", tmp_path / "cmake", *flags)
    output_of(cmake, "--build", tmp_path / "cmake")
    symbols = output_of(arm_tool("nm"), tmp_path / "cmake" / "firmware")
    assert " T model_run\n" in symbols and re.search(" [RT] model_weights\n", symbols)


def two_regions():
    g = Builder()
    x = g.input(1, 3, 8, 7)
    for channels in 3, 5:
        y = g.Conv(rounded(g, x, np.int8), weights(g, (5, channels, 3, 3), axis=0), pads=[1] * 4)
        y = rounded(g, y, np.int8)
        x = g.CumSum(y, np.int64(2))  # No unit takes it.
    return g.model(x, y), g.feeds


def test_the_cpu_s_steps_call_each_region(tmp_path, capsys):
    flags = "--stand-in", "--json"
    board, *_ = check(*two_regions(), tmp_path, HELIUM, *flags, target="ethos-u55", **EXACTLY)
    steps = json.loads(capsys.readouterr().out)["steps"]
    assert [step["device"] for step in steps].count("npu") == 2
    assert len(list(board.out.glob("*.tosa"))) == 2

    (board.out / "stand_in.c").write_text("""#include "model.h"
        int model_run_region(int region, const void *const inputs[], void *const outputs[]) {
            return region == 1;
        }""")
    done = board.execute([np.zeros((1, 3, 8, 7), np.float32)], 2)
    assert done.returncode == 1 and "region 1 failed" in done.stderr


def test_a_stand_in_has_the_npu_s_arithmetic(tmp_path):
    model, feeds = npu_cases.model_of("best_class", np.uint8)
    check(model, feeds, tmp_path, HELIUM, "--stand-in", target="ethos-u55", **EXACTLY)
