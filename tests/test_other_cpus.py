"""Code and schedules for CPUs that the machine which runs the tests need not have."""

import re

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import ENGINES, run_in
from npuc.engines.native import compiler, jit
from npuc.engines.native.host import Cpu
from npuc.engines.native.llvm import binding
from npuc.lowering.passes import Lower
from npuc.rewrites.pipeline import run_passes
from npuc.rewrites.settings import set_machine
from npuc.targets.machine import Machine
from test_rounded_activations import permissive

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
AVX2 = frozenset({"sse2", "avx", "avx2", "fma", "f16c"})
AVX512 = AVX2 | {"avx512f", "avx512vl", "avx512bw"}
CPUS = {
    "sse": (Cpu(X86, "x86-64", frozenset({"sse2"})), "pmaddwd.*xmm", "mulps"),
    "avx2": (Cpu(X86, "haswell", AVX2), "vpmaddwd.*ymm", "vfmadd.*ymm"),
    "avx-vnni": (Cpu(X86, "alderlake", AVX2 | {"avxvnni"}), "vpdpbusd.*ymm", "vfmadd.*ymm"),
    "avx512": (Cpu(X86, "skylake-avx512", AVX512), "vpmaddwd.*zmm", "vfmadd.*zmm"),
    "vnni": (Cpu(X86, "cascadelake", AVX512 | {"avx512vnni"}), "vpdpbusd.*zmm", "vfmadd.*zmm"),
    "neon": (Cpu(ARM, "cortex-a72", frozenset({"neon"})), "mla", "fmla"),
    "dotprod": (Cpu(ARM, "cortex-a76", frozenset({"neon", "dotprod"})), "sdot", "fmla"),
}
VNNI = Machine(64, 32, dot_run=4, unsigned_dots=True)
SMALL = [Machine(*size, dot_run=1, dots_across=True) for size in ((16, 8), (4, 14))]


def mixed_network(dtype):
    """Integer, float and compressed kernels with tails, a table, and a sum that rounds nothing."""
    g = Builder()
    zero = dtype(100 if dtype == np.uint8 else -9)

    def rounded(x):
        return g.DequantizeLinear(g.QuantizeLinear(x, 0.125, zero), 0.125, zero)

    def weights(*shape):
        return g.DequantizeLinear(g.ints(shape, -128, 128, np.int8), 2**-9)

    x = g.input(1, 7, 14, 13)
    y = rounded(x)
    for shape, group in [((36, 7, 3, 3), 1), ((36, 36, 3, 3), 1), ((36, 1, 3, 3), 36)]:
        y = rounded(g.Conv(y, weights(*shape), group=group, pads=[1, 0, 1, 2]))
    for shape, group in [((36, 12, 2, 2), 3), ((38, 18, 1, 1), 2)]:
        y = rounded(g.Conv(y, weights(*shape), group=group, pads=[1, 0, 0, 1]))
    y = g.MatMul(rounded(g.Abs(y)), weights(14, 35))
    real = g.Softmax(g.Flatten(g.GlobalAveragePool(g.Conv(x, g.normal(35, 7, 3, 3)))))
    packed = g.ints((37, 3, 8), 0, 256, np.uint8)
    sizes = {"K": 35, "N": 37, "block_size": 16}
    real = g.MatMulNBits(real, packed, g.normal(37, 3), domain="com.microsoft", **sizes)
    return g.model(y, real), g.feeds


def assembly_for(cpu, model, monkeypatch):
    class Generated(Exception):
        """Stops the compiler before it loads code that this machine may not run."""

    def stop(text, _):
        raise Generated(text)

    monkeypatch.setattr("npuc.api.compiler.host_cpu", lambda: cpu)
    monkeypatch.setattr(compiler, "host_cpu", lambda: cpu)
    monkeypatch.setattr(compiler, "cached_object", stop)
    monkeypatch.setattr(compiler, "_PART_INSTRUCTIONS", np.inf)
    with pytest.raises(Generated) as caught:
        npuc.compile(model, threads=2)
    return jit._target_machine(cpu).emit_assembly(binding.parse_assembly(*caught.value.args))


@pytest.mark.parametrize(("cpu", "integer", "real"), CPUS.values(), ids=CPUS)
def test_code_uses_the_instructions_of_its_cpu(cpu, integer, real, monkeypatch):
    assembly = assembly_for(cpu, mixed_network(np.uint8)[0], monkeypatch)
    assert re.search(integer, assembly)
    assert re.search(real, assembly)


@pytest.mark.parametrize(
    ("name", "instruction"),
    [
        ("avx2", "vpmaddubsw.*ymm"),
        ("avx-vnni", "vpdpbusd.*ymm"),
        ("avx512", "vpmaddubsw.*zmm"),
        ("vnni", "vpdpbusd.*zmm"),
        ("dotprod", "sdot"),
    ],
)
@pytest.mark.parametrize("bits", [4, 8])
def test_rounded_activations_multiply_as_bytes(name, instruction, bits, monkeypatch):
    g = Builder()
    model = g.model(permissive(g, g.input(2, 64), 64, 37, bits))
    assert re.search(instruction, assembly_for(CPUS[name][0], model, monkeypatch))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    "machine", [*(Machine(16, 32, dot_run=run) for run in (8, 4, 1)), Machine(64, 32), VNNI, *SMALL]
)
def test_either_engine_runs_their_schedules(machine, dtype):
    model, feeds = mixed_network(dtype)
    graph = npuc.optimize(model, target="cpu")
    set_machine(graph.module, machine)
    run_passes(graph.module, [Lower()])
    for engine in ENGINES:
        assert_matches(run_in(engine, graph, feeds), reference(model, feeds))
