"""What npuc takes a CPU to have: the host as its kernel reports it, and others by their names."""

import mmap
import sys

import pytest
from npuc.engines.native import host, jit
from npuc.engines.native.cpus import FEATURES, choose_cpu
from npuc.engines.native.instructions import instruction_set
from npuc.engines.native.llvm import binding

ARM_FEATURES = frozenset().union(*FEATURES["aarch64"].values())


def arm_host(monkeypatch, name, hwcap, hwcap2):
    monkeypatch.setattr(binding, "get_process_triple", lambda: "aarch64-unknown-linux-gnu")
    monkeypatch.setattr(binding, "get_host_cpu_name", lambda: name)
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: {"neon": True})
    monkeypatch.setattr(host, "_auxiliary_value", {16: hwcap, 26: hwcap2}.get)
    return host.host_cpu.__wrapped__()


@pytest.mark.parametrize(
    ("hwcap", "hwcap2", "like"),
    [
        (0x887, 0, "cortex-a72"),
        (0x10119FFF, 0, "neoverse-n1"),
        (0x10919FFF, 1 << 13, "neoverse-v1"),
        (0x10919FFF, 1 << 13 | 1 << 23 | 1 << 37, "apple-m4"),
    ],
)
def test_linux_tells_the_features_of_an_arm_host(hwcap, hwcap2, like, monkeypatch):
    cpu = arm_host(monkeypatch, "generic", hwcap, hwcap2)
    assert cpu.features == FEATURES["aarch64"][like]
    assert cpu.missing == ARM_FEATURES - cpu.features


def test_llvm_gets_the_features_of_a_host_that_it_cannot_name(monkeypatch):
    cpu = arm_host(monkeypatch, "generic", 0x10119FFF, 0)
    text = """define <4 x i32> @f(<4 x i32> %total, <16 x i8> %a) {
        %sum = call <4 x i32> @llvm.aarch64.neon.sdot(<4 x i32> %total, <16 x i8> %a, <16 x i8> %a)
        ret <4 x i32> %sum
    }"""
    assert instruction_set(cpu).machine().dot_run == 4
    assert "sdot" in jit.compile_assembly(text, cpu)


@pytest.mark.skipif(sys.platform != "linux", reason="needs getauxval")
def test_the_kernel_can_be_asked():
    page_size = 6
    assert host._auxiliary_value(page_size) == mmap.PAGESIZE


@pytest.mark.parametrize("name", FEATURES["aarch64"])
def test_arm_features_are_those_that_llvm_knows(name):
    """LLVM inlines a function only into one that has all its features."""
    text = "".join(
        f"""define internal void @"with {feature}"() "target-features"="+{feature}" {{
            call void @elsewhere()
            ret void
        }}
        define void @{feature}() {{
            call void @"with {feature}"()
            ret void
        }}"""
        for feature in ARM_FEATURES
    )
    binding.initialize_all_targets()
    cpu = choose_cpu(None, name)
    module = binding.parse_assembly(text + "declare void @elsewhere()")
    module.triple = cpu.triple
    machine = binding.Target.from_triple(cpu.triple).create_target_machine(name)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    assert {feature for feature in ARM_FEATURES if f"with {feature}" not in str(module)} == (
        cpu.features
    )
