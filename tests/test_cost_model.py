"""Cycle estimates: worked by hand on single layers, and held against Vela's on networks."""

import arm_tools
import npuc
import numpy as np
import pytest
from builder import Builder
from npu_cases import Quantized
from npuc.api.build import build
from npuc.api.compiler import context_for
from npuc.api.report import survey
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


def estimate(g, output, **hardware):
    """Of the dearest layer, on an NPU where only what `hardware` names takes any time."""
    target = parse_target(f"version: 1\nextends: npu\nhardware: {FAST | hardware}")
    layers = survey(npuc.load(g.model(output)), context_for(target, ())).layers
    return tuple(max(layers, key=lambda layer: layer.cycles).estimate)


def convolution(channels, features, group=1):
    g = Quantized()
    x = g.x(1, channels, 10, 10)
    return g, g.q(g.conv(x, features, channels // group, 3, 3, pads=[1] * 4, group=group))


@pytest.mark.parametrize(
    ("layer", "hardware", "expected"),
    [
        ((16, 16), {}, 100 * 9 * 16 * 16),
        ((9, 10), {"channel_block": 8}, 100 * 9 * 16 * 16),
        ((16, 16), {"channel_block": 8, "tap_block": 4}, 100 * 12 * 16 * 16),
        ((16, 16), {"channel_block": 8, "shallow_tap_block": 4}, 100 * 9 * 16 * 16),
        ((16, 16, 16), {"channel_block": 8, "shallow_tap_block": 4}, 100 * 12 * 8 * 16),
    ],
)
def test_the_mac_array_works_in_whole_blocks(layer, hardware, expected):
    found = estimate(*convolution(*layer), macs_per_cycle=64, **hardware)
    assert found == (expected // 64, "MAC array")


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        ({"outputs_per_cycle": 2, "layer_cycles": 7}, (807, "output stage")),
        ({"outputs_per_cycle": 2, "sram_bytes_per_cycle": 1}, (2400, "SRAM")),
        ({"external_bytes_per_cycle": 1, "sram_kib": 1}, (1312, "external memory")),
        ({"external_bytes_per_cycle": 1, "spills": True}, (1312, "external memory")),
        ({"external_bytes_per_cycle": 1, "sram_kib": 1, "spills": True}, (3712, "external memory")),
    ],
)
def test_the_busiest_part_decides(hardware, expected):
    """800 bytes in, 1600 out, 1152 of weights, and 10 more for each of 16 channels."""
    assert estimate(*convolution(8, 16), **hardware) == expected


def test_a_spilled_input_is_read_for_every_64_output_channels():
    cycles, _ = estimate(*convolution(8, 130), external_bytes_per_cycle=1, sram_kib=1, spills=True)
    assert cycles == 3 * 800 + 130 * (100 + 72 + 10)


def test_a_reduction_takes_time_for_each_element_that_it_reads():
    g = Quantized()
    y = g.q(g.GlobalAveragePool(g.x(1, 8, 10, 10)))
    assert estimate(g, y, reduced_per_cycle=0.5) == (1600, "reduction")


def test_compressed_weights_take_their_entropy():
    g = Quantized()
    two_bits = np.resize(np.int8([-1, 0, 1, 2]), (400, 8))
    y = g.q(g.MatMul(g.x(1, 400), g.DequantizeLinear(two_bits, 0.01)))
    cycles, _ = estimate(g, y, external_bytes_per_cycle=1, compresses_weights=True)
    assert cycles == 400 * 8 // 4 + 10 * 8


@pytest.mark.parametrize(("chains", "passes"), [(True, 1), (False, 4)])
def test_a_residual_takes_passes_of_its_own_unless_chained(chains, passes):
    g, y = convolution(8, 8)
    y = g.q(g.Add(y, g.x(1, 8, 10, 10)))
    assert estimate(g, y, outputs_per_cycle=1, chains_elementwise=chains)[0] == passes * 800


@pytest.mark.parametrize("disable", [(), ("winograd", "igemm", "gemm")])
def test_multiply_adds_do_not_depend_on_the_route(disable):
    g = Builder()
    y = g.Conv(g.input(1, 32, 16, 16), g.normal(32, 32, 3, 3), pads=[1] * 4)
    y = g.ConvTranspose(y, g.normal(32, 3, 2, 2), strides=[2, 2], group=2)
    layers = survey(npuc.load(g.model(y)), context_for("cpu", disable)).layers
    counts = [layer.multiply_adds for layer in layers if layer.multiply_adds]
    assert counts == [256 * 32 * 32 * 9, 256 * 32 * 3 * 4]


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
