"""Target files, and the support check."""

from pathlib import Path

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.tensor_types import tensor, to_attribute
from npuc.kernels.arrays import F16, F32, F64, I64
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.examples import build_example
from npuc.rewrites.rule import Context, rule
from npuc.targets.files import load_target, parse_target
from xdsl.ir import Block

VERSION_1 = Path(__file__).parent / "data" / "target_version_1.yaml"


def value(*dims, dtype=F32):
    return Block(arg_types=[to_attribute(tensor(dtype, dims))]).args[0]


def conv(kernel=3, batch=1, group=1, **attributes):
    weights = value(8, 8 // group, kernel, kernel)
    return nn.Conv(value(batch, 8, 40, 40), weights, group=group, **attributes)


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        (conv(), None),
        (conv(7, group=8), None),
        (conv(2), "the conv unit of target tiny takes kernel 1 or 3, not 2"),
        (conv(strides=(1, 3)), "takes stride 1 to 2, not 3"),
        (conv(dilations=(2, 2)), "takes dilation 1, not 2"),
        (conv(pads=(0, 0, 0, 2)), "takes padding at most 1, not 2"),
        (conv(group=2), "takes groups 1, not 2"),
        (conv(batch="N"), "takes batch 1, and here it is not known"),
        (conv(13, group=8), "the depthwise unit of target tiny takes kernel at most 11, not 13"),
        (nn.Softmax(value(2, 256)), None),
        (nn.Softmax(value(2, 257)), "takes extent at most 256, not 257"),
        (nn.Softmax(value(1, 1, 1, 2)), "takes rank at most 3, not 4"),
        (nn.Neg(value(2, dtype=I64)), "int32, not int64"),
        (nn.Tanh(value(2)), "target tiny has no nn.tanh"),
    ],
)
def test_a_refusal_names_the_limit(op, reason):
    found = load_target(VERSION_1).refusal(op)
    assert (found and found[-len(reason or found) :]) == reason


def test_version_1_keeps_its_meaning():
    target = load_target(VERSION_1)
    assert (target.quantized, target.portable, target.float_types) == (True, False, (F16,))
    assert target.fuses("conv", nn.Relu) and target.fuses("elementwise", nn.Relu)
    assert not target.fuses("conv", nn.Tanh) and not target.fuses("linear", nn.Relu)


def test_the_shipped_targets():
    npu, cpu = load_target("NPU"), load_target("cpu")
    lacking = (nn.LayerNorm, nn.GroupNorm, nn.Softmax, nn.Attention, nn.Einsum, nn.BatchNorm)
    assert not any(map(npu.has, lacking)) and all(map(cpu.has, lacking))
    assert cpu.float_types == (F32, F64)
    assert [Context(opset=n).has(nn.LayerNorm) for n in (16, 17)] == [False, True]
    assert Context(target=cpu, opset=13).has(nn.LayerNorm)


def test_only_a_quantized_target_takes_floats_for_integers():
    target = parse_target("{version: 1, extends: npu, quantized: no}")
    assert target.refusal(conv()).endswith("not float32")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# Gerät\n{text}".encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.upper().replace("TINY", "tiny").encode(),
        lambda text: text.replace("kernel_", "kernel-").encode(),
        lambda text: text.replace("  norm:\n    ops", "  norm:\n  - ops").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    path = tmp_path / "saved.yaml"
    path.write_bytes(save(VERSION_1.read_text()))
    got, want = load_target(path), load_target(VERSION_1)
    assert (got.units, got.lacks, got.fusions) == (want.units, want.lacks, want.fusions)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2\nnew: key", ":2: this npuc reads target files of version 1"),
        ("version: 1", "", ":3: the key 'version' is missing"),
        ("units:", "unit:", ":10: unknown key 'unit'; did you mean 'units'?"),
        ("stride:", "strides:", ":13: unknown key 'strides'; did you mean 'stride'?"),
        ("[Tanh]", "[Sigmod]", ":29: unknown op 'Sigmod'; did you mean 'Sigmoid'?"),
        ("[float16]", "[int8]", ":8: unknown type 'int8'"),
        ("batch: 1", "batch: one", ":19: expected a whole number, not 'one'"),
        ("batch: 1", "batch:", ":19: batch needs a number"),
        ("batch: 1", "groups: 2", ":22: 'groups' is given twice"),
        ("min: 1, max: 2", "min: 3, max: 2", ":13: no stride is from 3 to 2"),
        ("quantized: true", "quantized: 8", ":6: expected true or false"),
        ("    batch", "\tbatch", ":19: this is not YAML"),
        ("  linear", "  gemm", ":33: unknown producer 'gemm'; choose from conv"),
    ],
)
def test_a_mistake_gets_its_line(old, new, message):
    with pytest.raises(npuc.Error) as caught:
        parse_target(VERSION_1.read_text().replace(old, new), "my.yaml")
    assert str(caught.value).startswith(f"my.yaml{message}")


@pytest.mark.parametrize(
    ("target", "message"),
    [("npuu", "did you mean 'npu'"), ("absent.yaml", "cannot read absent"), (3, "name or a path")],
)
def test_an_unknown_target(target, message):
    with pytest.raises(npuc.Error, match=message):
        load_target(target)


def test_nothing_is_fused_into_an_op_beyond_the_limits():
    @rule(nn.Sigmoid, (2, 300))
    def fuse_anything(op: nn.Sigmoid):
        return nn.Softmax(op.x).out

    context = Context(target=load_target(VERSION_1))
    report = apply_rules(build_example(fuse_anything), [fuse_anything], context)
    assert not report.applied and "extent at most 256" in report.explain()[0]


@pytest.mark.parametrize("target", ["onnx", "npu", VERSION_1])
def test_compile_takes_any_target(target):
    g = Builder()
    y = g.Relu(g.Conv(g.input(1, 2, 5, 5), g.normal(3, 2, 3, 3)))
    model = g.model(g.Softmax(g.Add(y, np.float32(1))))
    program = npuc.compile(model, target=target, engine="numpy")
    assert_matches(program.run(g.feeds), reference(model, g.feeds))
