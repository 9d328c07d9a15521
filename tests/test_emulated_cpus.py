"""The code of each x86 generation runs on any host, and the emulation matches the real thing."""

import ctypes
import re

import numpy as np
import pytest
import test_byte_epilogues
import test_rounded_activations
from builder import assert_matches, reference
from emulation import emulating, spelled
from kernel_checks import run_in
from npuc.engines.native import compiler, jit
from npuc.engines.native.code import Code
from npuc.engines.native.host import host_cpu
from npuc.engines.native.llvm import POINTER, ir
from test_other_cpus import mixed_network

INTRINSICS = {
    "x86-64-v2": ["sse2.pmadd.wd"],
    "haswell": ["avx2.pmadd.wd", "avx2.pmadd.ub.sw", "avx2.pshuf.b", "avx.cvt.ps2dq.256"],
    "alderlake": ["avx512.vpdpbusd.256"],
    "skylake-avx512": ["avx512.pmaddw.d.512", "avx512.pmaddubs.w.512"],
    "cascadelake": ["avx512.vpdpwssd.512", "avx512.vpdpbusd.512"],
    "icelake-server": ["avx512.vpermi2var.qi.512"],
}


@pytest.mark.parametrize("cpu", INTRINSICS)
def test_kernels_give_the_same_numbers(cpu, monkeypatch):
    def only_portable(text, host):
        assert not re.search(r"llvm\.x86| asm ", text)
        return jit.cached_object(text, host)

    monkeypatch.setattr(compiler, "cached_object", only_portable)
    model, feeds = mixed_network(np.uint8)
    with emulating(cpu) as isa:
        assert_matches(run_in("native", model, feeds, threads=2), reference(model, feeds))
        test_byte_epilogues.test_weights_past_int8_multiply_as_pairs()
        for bits in 4, 8:
            test_rounded_activations.test_the_largest_products_do_not_saturate("native", bits)
        test_byte_epilogues.test_every_entry_of_a_table(np.uint8)
    assert {f"llvm.x86.{name}" for name in INTRINSICS[cpu]} <= isa.called.keys()
    if isa.cpu.features <= host_cpu().features:
        for name, types in isa.called.items():
            assert_spelled_as_the_cpu_does_it(isa, name, *types)


def assert_spelled_as_the_cpu_does_it(isa, name, result, *arguments):
    """On random and extreme bytes. Each vector has a row of 64 bytes."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [POINTER]), "both")
    code = Code(function, isa)
    rows = [code.address(function.args[0], 64 * i, np.dtype(np.uint8)) for i in range(6)]
    args = [code.builder.load(rows[2 + i], typ=type, align=1) for i, type in enumerate(arguments)]
    code.builder.store(code.call(name, result, *args), rows[0], align=1)
    code.builder.store(spelled(code, name, result, *args), rows[1], align=1)
    code.builder.ret_void()
    both = jit.Library(jit.compile_object(str(module), host_cpu())).function(
        "both", ctypes.c_void_p
    )
    rng = np.random.default_rng(0)
    for choices in [np.arange(256), np.array([0, 127, 128, 255])] * 100:
        memory = rng.choice(choices, (6, 64)).astype(np.uint8)
        memory[:2] = 0
        both(memory.ctypes.data)
        np.testing.assert_array_equal(memory[1], memory[0], name)
