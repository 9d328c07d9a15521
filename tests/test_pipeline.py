"""One list of passes: whole or stage by stage through files, in `npuc-opt` or in `compile`."""

import re

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import assert_engine
from npu_cases import model_of
from npuc.tools.opt import main as npuc_opt

STAGES = [
    "assume-extents",
    "select-quantized-kernels",
    "select-kernels",
    "fuse-epilogues",
    "partition",
    "assume-extents",
    "split-batch",
    "lower-to-loops",
    "fuse-tiles",
    "apply-tuning",
    "choose-schedule",
    "tile-loops",
    "pack-weights",
    "unpack-tiles",
    "plan-memory",
]


def floats():
    g = Builder()
    y = g.input(5, 4, 6, 6)
    for _ in range(3):
        y = g.Relu(g.Conv(y, g.normal(4, 4, 3, 3) / 4, pads=[1] * 4))
    return g.model(g.Softmax(g.Gemm(g.Flatten(g.GlobalAveragePool(y)), g.normal(4, 3)))), g.feeds


def compressed(declared=None):
    g = Builder()
    weights = g.DequantizeLinear(g.ints((32, 20), -127, 128, np.int8), g.positive(20), axis=1)
    return g.model(g.Tanh(g.MatMul(g.input(9, 32, declared=declared), weights))), g.feeds


def open_rows():
    return compressed(["rows", 32])


def int8():
    return model_of("residual_block")


def opt(source, passes, output, *flags):
    assert npuc_opt([str(source), "-p", passes, "-o", str(output), *flags]) == 0
    return output


def without_names(path):
    """The text, but for the numbers that tell values apart."""
    numbers = {}
    return re.sub(
        r"[%^][\w.]+", lambda m: f"%{numbers.setdefault(m[0], len(numbers))}", path.read_text()
    )


@pytest.mark.parametrize(
    ("build", "target", "options", "marks"),
    [
        (floats, "cpu", "l2_bytes=128 threads=2", ["npu.batched", 'route = "igemm"']),
        (int8, "cpu", "dot_run=4", ['precision = "int8"', "loop.depthwise"]),
        (compressed, "cpu", "disable=fuse-epilogues", ["loop.compressed_matmul", '"nn.tanh"']),
        (open_rows, "cpu", "threads=2", ["memref<?x32xf32"]),
        (int8, "ethos-u55", "", ['device = "npu"']),
    ],
)
def test_stage_by_stage_equals_the_whole(tmp_path, build, target, options, marks):
    model, feeds = build()
    onnx.save(model, tmp_path / "m.onnx")
    files = [opt(tmp_path / "m.onnx", f"optimize-graph{{target={target}}}", tmp_path / "m.mlir")]
    options = f"{{target={target} {options}}}".replace(" }", "}")
    for number, stage in enumerate(stage for stage in STAGES if stage not in options):
        given = "" if number else options  # The module carries them on.
        files.append(opt(files[-1], stage + given, tmp_path / f"{number}.mlir"))
    whole = opt(
        tmp_path / "m.onnx",
        f"optimize-graph{{target={target}}},lower{options}",
        tmp_path / "whole.mlir",
    )
    assert without_names(files[-1]) == without_names(whole)
    texts = "".join(file.read_text() for file in files)
    assert [mark for mark in marks if mark not in texts] == []

    direct = npuc.compile(model, target=target, engine="numpy")
    want = direct.run(feeds) if build is int8 else reference(model, feeds)
    for file in files:
        program = npuc.compile(file, target=target, engine="numpy")
        assert_matches(program.run(feeds), want)
        assert {step.device for step in program.plan} == {step.device for step in direct.plan}
    program = npuc.compile(whole, threads=2)
    assert_engine(program, "native")
    assert_matches(program.run(feeds), want)


@pytest.fixture
def source(tmp_path):
    npuc.load(compressed()[0]).save(tmp_path / "m.mlir")
    return tmp_path / "m.mlir"


def test_flags_see_inside_lower(source, capsys):
    opt(source, "lower{disable=pack-weights}", source, "--time-passes", "--print-between-passes")
    printed, ran = capsys.readouterr().out, [stage for stage in STAGES if stage != "pack-weights"]
    assert re.findall(r"Pass (\S+) took", printed) == ran
    assert re.findall(r"IR after (\S+):", printed) == ran[:-1]


@pytest.mark.parametrize("done", ["lower-to-npu", "lower-to-npu,lower-to-loops", "lower"])
def test_lower_goes_on_from_any_stage(source, tmp_path, done):
    whole = opt(source, "lower", tmp_path / "whole.mlir")
    begun = opt(source, done, tmp_path / "begun.mlir")
    assert without_names(opt(begun, "lower", tmp_path / "rest.mlir")) == without_names(whole)


def test_the_module_cannot_disable_what_does_not_exist(source, capsys):
    opt(source, "select-kernels{disable=winograd}", source)
    source.write_text(source.read_text().replace('"winograd"', '"vinograd"'))
    assert npuc_opt([str(source), "-p", "lower"]) == 1
    assert "cannot disable 'vinograd'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        ("lower{target=tpu}", "tpu"),
        ("lower{disable=plan-memory}", "cannot disable 'plan-memory'"),
        ("lower{engine=gpu}", "unknown engine 'gpu'"),
        ("lower{vector_bytes=33}", "unknown vector_bytes 33"),
        ("lower{registers=2}", "registers must be from 8 to 64"),
        ("lower{threads=0}", "threads must be from 1 to"),
        ("lower{l1_bytes=true}", "l1_bytes must be from 1 to"),
        ("lower{threads=many}", 'lower{threads="many"}: '),
        ("lower{thread=2}", "thread"),
    ],
)
def test_bad_options(source, capsys, passes, message):
    assert npuc_opt([str(source), "-p", passes]) == 1
    assert message in capsys.readouterr().err
