"""`npuc-opt -t llvm`, `-t asm` and `-t tosa`."""

import llvmlite.binding as llvm
import npuc
import numpy as np
import onnx
import pytest
from builder import Builder
from npuc.tools import cli
from npuc.tools.opt import main

NAME = "first\ndefine void @é"


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    g = Builder()
    hidden = g.Relu(g.MatMul(g.input(4, 16), g.normal(16, 16), name=NAME))
    onnx.save(g.model(g.MatMul(hidden, g.normal(16, 8), name="second")), "m.onnx")

    def run(*args, status=0):
        assert main(args) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_symbols_are_named_after_steps_and_model_names_stay_comments(opt):
    text = opt("m.onnx", "-p", "lower", "-t", "llvm")
    defined = [f.name for f in llvm.parse_assembly(text).functions if not f.is_declaration]
    assert {name.rpartition("_")[0] for name in defined} == {"step0_matmul", "step1_matmul"}
    assert [line[:9] for line in text.splitlines() if "first" in line] == ["; step 0:"]


@pytest.mark.parametrize(("cpu", "instruction"), [("haswell", "vfmadd"), ("cortex-a76", "fmla")])
def test_assembly_of_one_step(opt, cpu, instruction):
    text = opt("m.onnx", "-p", "lower", "-t", f"asm{{step=1 cpu={cpu}}}")
    assert "step1_matmul_task0:" in text
    assert instruction in text
    assert "step0" not in text


def test_tosa_is_what_a_build_writes(opt, tmp_path):
    data = np.random.default_rng(0).standard_normal((4, 16), np.float32)
    npuc.quantize("m.onnx", [{"x0": data}], target="ethos-u85").save("q.onnx")
    assert cli.main(["build", "q.onnx", "--target", "ethos-u85", "-o", "built"]) == 0
    line = "q.onnx", "-p", "optimize-graph{target=ethos-u85},lower-to-npu", "-t", "tosa"
    assert "RESCALE(" in opt(*line)
    opt(*line, "-o", "r.tosa")
    assert (tmp_path / "r.tosa").read_bytes() == (tmp_path / "built/region0.tosa").read_bytes()
    assert "no region 7" in opt(*line[:-1], "tosa{region=7}", status=1)


def test_tosa_asks_for_fixed_shapes(opt):
    model = onnx.load("m.onnx")
    for value in (*model.graph.input, *model.graph.output):
        for dim in value.type.tensor_type.shape.dim[:1]:
            dim.dim_param = "batch"
    data = np.random.default_rng(0).standard_normal((4, 16), np.float32)
    npuc.quantize(model, [{"x0": data}], target="ethos-u85").save("q.onnx")
    line = "q.onnx", "-p", "optimize-graph{target=ethos-u85},lower-to-npu", "-t", "tosa"
    assert "--shape" in opt(*line, status=1)
    assert "RESCALE(" in opt(*line, "--shape", "x0=4x16")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-t llvm", "add `-p lower`"),
        ("-t tosa", "no NPU region"),
        ("-t asm{stpe=1}", "stpe"),
        ("-p lower -t asm{step=9}", "no step 9"),
    ],
)
def test_errors(opt, flags, message):
    assert message in opt("m.onnx", *flags.split(), status=1)
