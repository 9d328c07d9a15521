"""Cycle estimates: worked by hand on single layers, and held against Vela's on networks."""

import os

import arm_tools
import npuc
import numpy as np
import pytest
from npu_cases import Quantized
from npuc.api.build import build
from npuc.api.compiler import context_for
from npuc.api.report import survey
from npuc.api.vela import Vela
from npuc.targets.files import load_target, parse_target
from test_arm_tools import quantized_demo

from benchmarks import zoo

FAST = {
    "clock_mhz": 100,
    "macs_per_cycle": 10**9,
    "outputs_per_cycle": 1e9,
    "sram_kib": 1000,
    "sram_bytes_per_cycle": 1e9,
    "external_bytes_per_cycle": 1e9,
    "layer_cycles": 0,
    "channel_block": 1,
    "chains_elementwise": False,
    "spills": False,
}


def surveyed(g, output, **hardware):
    """On an NPU where only what `hardware` names takes any time."""
    target = parse_target(f"version: 1\nextends: npu\nhardware: {FAST | hardware}")
    return survey(npuc.load(g.model(output)), context_for(target, ()))


def estimate(g, output, **hardware):
    """Of the dearest layer."""
    cost = max(surveyed(g, output, **hardware).layers, key=lambda layer: layer.cycles).cost
    return cost.cycles, cost.bound


def convolution(channels, features, group=1, **attributes):
    g = Quantized()
    x = g.x(1, channels, 32, 32)
    y = g.conv(x, features, channels // group, 3, 3, pads=[1] * 4, group=group, **attributes)
    return g, g.q(y)


@pytest.mark.parametrize(
    ("layer", "hardware", "slots"),
    [
        ((16, 16), {}, 9 * 16 * 16),
        ((9, 10), {"channel_block": 8}, 9 * 16 * 16),
        ((16, 16), {"channel_block": 8, "tap_block": 4}, 12 * 16 * 16),
        ((16, 16), {"channel_block": 8, "tap_block": 4, "depth_block": 16}, 9 * 16 * 16),
        ((16, 16), {"channel_block": 8, "tap_block": 4, "depth_block": 32}, 12 * 16 * 16),
        ((16, 16), {"channel_block": 8, "shallow_tap_block": 4}, 9 * 16 * 16),
        ((16, 16, 16), {"channel_block": 8, "shallow_tap_block": 4}, 12 * 8 * 16),
    ],
)
def test_the_mac_array_works_in_whole_blocks(layer, hardware, slots):
    """A quarter of the time of one block, which has 2048 outputs, overlaps with nothing."""
    cycles = 1024 * slots / 64 * (1 + 2048 / (1024 * layer[1]) / 4)
    found = estimate(*convolution(*layer), macs_per_cycle=64, **hardware)
    assert found == (round(cycles), "MAC array")


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        ({"outputs_per_cycle": 2, "layer_cycles": 7}, (8192 + 256 + 7, "output stage")),
        ({"outputs_per_cycle": 2, "sram_bytes_per_cycle": 1}, (32768, "SRAM")),
        ({"external_bytes_per_cycle": 1}, (2304 + 160, "external memory")),
        ({"channel_cycles": 100}, (8 * 16 * 100, "external memory")),
        ({"weights_per_cycle": 1, "outputs_per_cycle": 1e12}, (2304 + 72, "MAC array")),
        ({"external_writes_per_cycle": 1, "spills": True}, (16384, "external memory")),
    ],
)
def test_the_busiest_part_decides(hardware, expected):
    """16 KiB in and out, in 8 blocks; 2304 weights, and 10 bytes for each of 16 channels."""
    assert estimate(*convolution(16, 16), **hardware) == expected


def test_a_wide_dilation_takes_a_convolution_for_each_offset():
    whole, _ = estimate(*convolution(8, 8, dilations=[3, 2]), macs_per_cycle=1)
    split, _ = estimate(*convolution(8, 8, dilations=[3, 2]), macs_per_cycle=1, widest_dilation=2)
    assert split == pytest.approx(3 * whole, abs=2)


def test_only_a_tensor_that_has_to_be_whole_spills():
    def cycles(is_kept, sram_kib):
        g, y = convolution(16, 64)
        z = g.q(g.conv(y, 64, 64, 1, 1))
        z = g.q(g.conv(g.q(g.Add(y, z)) if is_kept else z, 1, 64, 1, 1))
        slow = {"external_writes_per_cycle": 1, "spills": True, "sram_kib": sram_kib}
        return surveyed(g, z, **slow).cycles

    assert cycles(False, 1) == cycles(False, 1000) == cycles(True, 1000) == 1024
    assert cycles(True, 1) == 1024 + 3 * 64 * 1024


def test_compressed_weights_take_about_their_entropy():
    g = Quantized()
    two_bits = np.resize(np.int8([-1, 0, 1, 2]), (400, 8))
    y = g.q(g.MatMul(g.x(1, 400), g.DequantizeLinear(two_bits, 0.01)))
    found = surveyed(g, y, external_bytes_per_cycle=1, compresses_weights=True, command_bytes=5)
    assert found.cycles == 800 * 1.07 + 10 * 8
    assert [layer.flash_bytes for layer in found.layers if layer.cycles] == [found.cycles + 5]


@pytest.mark.parametrize(("chains", "steps"), [(True, 3), (False, 1 + 3)])
def test_a_residual_is_a_job_of_its_own_unless_chained(chains, steps):
    g, y = convolution(16, 16)
    y = g.q(g.Add(y, g.x(1, 16, 32, 32)))
    cycles, _ = estimate(g, y, outputs_per_cycle=1, add_steps=3, chains_elementwise=chains)
    assert cycles == pytest.approx(steps * 16384, rel=0.04)


def test_a_concat_copies_only_what_others_read_too():
    def concat_cycles(is_shared):
        g, y = convolution(16, 16)
        other = g.q(g.conv(y if is_shared else g.x(1, 16, 32, 32), 16, 16, 1, 1))
        z = g.q(g.conv(g.q(g.Concat(y, other, axis=1)), 16, 32, 1, 1))
        layers = surveyed(g, z, sram_bytes_per_cycle=1).layers
        return next(layer.cycles for layer in layers if layer.op == "nn.concat")

    assert (concat_cycles(False), concat_cycles(True)) == (0, 2 * 16384)


def test_an_op_that_tosa_lacks_is_estimated_from_its_sizes():
    g, y = convolution(16, 16, group=2)
    text = "version: 1\nextends: npu\nunits: {conv: {groups: {max: 2}}}\nhardware: "
    target = parse_target(text + str(FAST | {"macs_per_cycle": 64}))
    found = survey(npuc.load(g.model(y)), context_for(target, ()))
    assert found.cycles == 1024 * 9 * 8 * 16 / 64


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: cpu\nhardware: {clock_mhz: 1}", "the key 'macs_per_cycle' is missing"),
        ("extends: npu\nhardware: {clock_mhz: 0}", "clock_mhz must be positive, not 0"),
        ("extends: npu\nhardware: {layer_cycles: -1}", "layer_cycles must be positive"),
        ("extends: npu\nhardware: {channel_block: 1.5}", "expected a whole number"),
        ("extends: npu\nhardware: {spills: 3}", "expected true or false"),
        ("extends: npu\nhardware: {sram_kb: 3}", "did you mean 'sram_kib'"),
    ],
)
def test_mistakes_in_the_hardware_section(text, message):
    with pytest.raises(npuc.Error, match=f"custom:3: .*{message}"):
        parse_target(f"version: 1\n{text}")


def test_hardware_is_inherited_key_by_key():
    hardware = parse_target("version: 1\nextends: ethos-u55\nhardware: {sram_kib: 1}").hardware
    assert hardware.sram_bytes == 1024
    assert hardware.macs_per_cycle == load_target("ethos-u55").hardware.macs_per_cycle


@pytest.mark.models
@pytest.mark.parametrize("target", arm_tools.ACCELERATORS)
@pytest.mark.parametrize("name", ["demo", "mobilenet_v2_random_qdq", "resnet18_qdq"])
def test_total_cycles_are_within_30_percent_of_velas(name, target, tmp_path):
    source, feeds = (
        quantized_demo(target) if name == "demo" else (zoo.model_path(name), zoo.feeds(name))
    )
    shapes = {name: array.shape for name, array in feeds.items()}
    context = context_for(target, ())
    build(npuc.load(source, input_shapes=shapes), context, tmp_path / "out")
    velas = sum(report.cycles for report in arm_tools.vela_on_build(tmp_path / "out", target))
    ours = survey(npuc.load(source, input_shapes=shapes), context).cycles
    assert ours == pytest.approx(velas, rel=0.3)


def attention_block(g):
    x = g.x(1, 24, 32)
    q, k, v = (g.q(g.MatMul(x, g.w(32, 32, axis=1))) for _ in range(3))
    scores = g.q(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1])))
    return g.q(g.Add(x, g.q(g.MatMul(g.q(g.Softmax(scores), 1 / 256, -128), v))))


def dilated_stack(g):
    x = g.x(1, 24, 100)
    for dilation in (1, 2, 4, 8):
        y = g.conv(x, 24, 24, 3, dilations=[dilation], pads=[2 * dilation, 0])
        x = g.q(g.Add(x, g.q(g.Relu(y))))
    return x


def upsampler(g):
    x = g.q(g.conv(g.x(1, 3, 24, 24), 16, 3, 3, 3, pads=[1] * 4))
    y = g.q(g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]))
    y = g.q(g.Resize(y, "", np.float32([1, 1, 2, 2]), mode="linear"))
    return g.q(g.conv(g.q(g.Concat(x, y, axis=1)), 8, 32, 3, 3))


@pytest.mark.models
@pytest.mark.parametrize("target", arm_tools.ACCELERATORS)
@pytest.mark.parametrize("network", [attention_block, dilated_stack, upsampler])
def test_the_report_has_velas_figures_or_comes_near_them(network, target, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ.get("NPUC_ARM_TOOLS", ""), prepend=os.pathsep)
    g = Quantized()
    model, context = g.model(network(g)), context_for(target, ())
    build(npuc.load(model), context, tmp_path / "out")
    velas = sum(report.cycles for report in arm_tools.vela_on_build(tmp_path / "out", target))
    asked = survey(npuc.load(model), context, vela=Vela.for_target(context.target))
    ours = survey(npuc.load(model), context)
    assert asked.cycles == velas
    assert ours.cycles == pytest.approx(velas, rel=0.3)
    assert all(layer.cycles for layer in asked.layers if layer.multiply_adds)
    assert ours.footprint.flash == pytest.approx(asked.footprint.flash, rel=0.5)
