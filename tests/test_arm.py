"""`sdot`, `smmla` and `fmlal`: built and run under QEMU, and emulated with open dims."""

import os
import re
import subprocess
import sysconfig

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, reference
from deployment import Deployed, tool
from emulation import emulating
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import THREADS, check, check_every_shape, seeded, windows
from test_integer_kernels import BYTES, activations, codes, rounded, weights
from test_tutorials import blocks

from benchmarks import arm_layers
from benchmarks.instruction_counts import count_instructions, executed

CPU = "neoverse-v1"
SMMLA = "llvm.aarch64.neon.smmla.v4i32.v16i8"
SDOT = "llvm.aarch64.neon.sdot.v4i32.v16i8"
FMLAL = "llvm.aarch64.neon.fmlal.v4f32.v8f16"


def deployed(model, folder, cpu=CPU, *flags):
    folder.mkdir(exist_ok=True)
    return Deployed(model, folder, cpu, *flags)


def test_smmla_is_exact_with_every_tail(tmp_path):
    g = Builder()
    x = activations(g, (1, 21, 7, 9))
    y = rounded(g, g.Conv(x, weights(g, (32, 21, 3, 3), axis=0), pads=[1] * 4))
    y = rounded(g, g.Conv(y, weights(g, (38, 16, 2, 2), axis=0), group=2, strides=[2, 1]))
    z = g.MatMul(activations(g, (7, 45), np.int8), weights(g, (45, 19)))
    extreme = g.input(value=np.full((3, 4099), -128, np.int8))
    sums = g.MatMulInteger(extreme, np.full((4099, 5), -128, np.int8))
    model = g.model(y, z, sums)
    program = deployed(model, tmp_path)
    program.assert_gives(g.feeds, reference(model, g.feeds), rtol=0, atol=0)
    assert set(re.findall(r"\s(smmla|sdot)\s", program.assembly())) == {"smmla"}


@pytest.mark.parametrize(
    ("rows", "depth", "flags"), [(1, 64, ()), (9, 4, ()), (9, 64, ("--disable", "i8mm"))]
)
def test_sdot_stays_where_smmla_would_lose_or_is_off(rows, depth, flags, tmp_path):
    g = Builder()
    model = g.model(g.MatMul(activations(g, (rows, depth)), weights(g, (depth, 32))))
    assembly = deployed(model, tmp_path, CPU, *flags).assembly()
    assert set(re.findall(r"\s(smmla|sdot)\s", assembly)) == {"sdot"}


def test_both_can_be_switched_off(tmp_path):
    g = Builder()
    model = g.model(rounded(g, g.MatMul(activations(g, (9, 64)), weights(g, (64, 32)))))
    program = deployed(model, tmp_path, CPU, "--disable", "dotprod")
    program.assert_gives(g.feeds, reference(model, g.feeds), rtol=0, atol=0)
    assert not re.search(r"\s(smmla|sdot)\s", program.assembly())


@seeded(10)
@given(windows(), st.sampled_from([17, 24, 45]), st.sampled_from([1, 2, 7, 35]), BYTES, THREADS)
def test_row_pairs_take_any_convolution(window, depth, features, dtype, threads):
    g, (extents, attributes) = Builder(), window
    w = weights(g, (features, depth, *attributes["kernel_shape"]), axis=0)
    y = g.Conv(activations(g, (2, depth, *extents), dtype), w, **attributes)
    with emulating(CPU) as isa:
        check(g, rounded(g, y), threads=threads)
    assert SMMLA in isa.called


@pytest.mark.parametrize(("cpu", "intrinsic"), [(CPU, SMMLA), ("neoverse-n1", SDOT)])
def test_dot_products_take_open_rows(cpu, intrinsic):
    g = Builder()
    x = g.input(value=codes(g, (1, 45), np.uint8), declared=["rows", 45])
    y = g.MatMul(g.DequantizeLinear(x, 2**-5, np.uint8(120)), weights(g, (45, 19)))
    runs = [{x: codes(g, (rows, 45), np.uint8)} for rows in (*range(1, 15), 101)]
    with emulating(cpu) as isa:
        check_every_shape(g.model(rounded(g, y)), runs)
    assert intrinsic in isa.called


def test_the_float_fallback_takes_fmlal_under_qemu_and_with_open_rows(tmp_path):
    layer = arm_layers.Layer("MatMul", (13, 45), (45, 19), (13, 19))
    model, feeds = arm_layers.quantized(layer, falls_back=True)
    want = npuc.compile(model, target="cpu-arm", engine="numpy").run(feeds)
    program = deployed(model, tmp_path, CPU, "--target", "cpu-arm")
    program.assert_gives(feeds, want, rtol=0, atol=0)
    assert "\tfmlal" in program.assembly()
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "rows"
    with emulating(CPU) as isa:
        compiled = npuc.compile(model, target="cpu-arm", engine="native")
        for rows in range(1, 14):
            got = compiled.run({"x": feeds["x"][:rows]})
            np.testing.assert_array_equal(got["y"], want["y"][:rows])
    assert FMLAL in isa.called


def test_fmlal_gives_the_bits_that_widening_gives(tmp_path):
    g = Builder()
    x = g.normal(1, 18, 9, 9).astype(np.float16)
    x[0, 0, 0, 0], x[0, 5, 8, 8], x[0, :, 4, 4] = np.nan, np.inf, 2**-20
    x = g.input(value=x)
    dense = g.Conv(x, g.normal(23, 18, 3, 3).astype(np.float16))
    depthwise = g.Conv(x, g.normal(18, 1, 3, 3).astype(np.float16), group=18)
    large = g.input(value=np.float16([[60000, 60000, -60000, -59968]] * 2))  # Only sums overflow.
    model = g.model(dense, depthwise, g.MatMul(large, np.full((4, 8), 2, np.float16)))
    want = npuc.compile(model, engine="numpy").run(g.feeds)
    results = []
    for cpu in CPU, "neoverse-n1":
        program = deployed(model, tmp_path / cpu, cpu)
        program.assert_gives(g.feeds, want, rtol=2**-10)
        assert ("\tfmlal" in program.assembly()) == (cpu == CPU)
        results.append([np.fromfile(tmp_path / cpu / f"output{i}", np.float16) for i in range(3)])
    np.testing.assert_equal(*results)


@pytest.fixture
def cross_tools():
    tool("qemu-aarch64", "qemu-user")
    tool("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")


def test_the_example_of_the_page_runs(cross_tools, tmp_path):
    layer = arm_layers.Layer("MatMul", (3, 16), (16, 8), (3, 8))
    model, feeds = arm_layers.quantized(layer, falls_back=False)
    onnx.save(model, tmp_path / "model.onnx")
    feeds["x"].tofile(tmp_path / "input.bin")
    scripts = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    commands = ["sh", "-ec", blocks("arm.md", "sh")[0]]
    subprocess.run(commands, cwd=tmp_path, env=os.environ | {"PATH": scripts}, check=True)
    want = npuc.compile(model, engine="numpy").run(feeds)["y"]
    assert (tmp_path / "output.bin").read_bytes() == want.tobytes()


def test_newer_instructions_are_fewer(cross_tools):
    layer = arm_layers.Layer("MatMul", (12, 128), (128, 32), (12, 32))
    case = arm_layers.quantized(layer, falls_back=False)
    builds = arm_layers.INT8_BUILDS.values()
    neon, sdot, i8mm = (count_instructions(*case, *flags.split()) for flags in builds)
    assert neon > sdot > i8mm > layer.macs / 32


def test_each_run_of_a_block_counts():
    block = ["IN: f", "0x10:  d503201f  nop", "0x14:  d503201f  nop", ""]
    other = ["IN: g", "OBJD-T: 1f2003d51f2003d51f2003d5", ""]
    first, second = "Trace 0: 0x7f00 [0/10/0/0] f", "Trace 0: 0x7f80 [0/18/0/0] g"
    assert executed([*block, first, first, *other, second, first]) == 3 * 2 + 3
