"""The `sme2` route without the CPU: its choice, its assembly, and its interpreted schedules."""

import re
from itertools import chain

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from deployment import binutil, build, output_of
from npuc.dialects import loop
from npuc.engines.native.cpus import choose_cpu
from npuc.engines.native.host import host_cpu
from npuc.engines.native.instructions import instruction_set
from npuc.engines.tuning.candidates import Neighbourhood
from npuc.lowering.passes import Lower
from npuc.lowering.scheduling import completed
from npuc.rewrites.pipeline import run_passes
from npuc.rewrites.settings import set_machine
from sme2_cases import CASES, blocks, depthwise
from test_cpu_features import arm_host
from test_other_cpus import assembly_for

M4 = choose_cpu(None, "apple-m4")


def lowered(model, *disable):
    graph = npuc.optimize(model, target="cpu")
    set_machine(graph.module, instruction_set(M4).machine(threads=2))
    run_passes(graph.module, [Lower(disable=disable)])
    return graph


def routes(graph):
    return {step.route for step in npuc.compile(graph, engine="numpy").plan} - {"copy"}


@pytest.mark.parametrize("case", CASES)
def test_the_interpreter_runs_its_schedules(case):
    g = Builder()
    model = g.model(*case(g))
    graph = lowered(model)
    assert routes(graph) - {"map"} == {"sme2"}
    assert_matches(npuc.compile(graph, engine="numpy").run(g.feeds), reference(model, g.feeds))


@pytest.mark.skipif("sme2" in host_cpu().features, reason="needs a CPU without SME2")
def test_another_cpu_interprets_them_and_says_why():
    g = Builder()
    model = g.model(g.MatMul(g.input(8, 8), g.normal(8, 8)))
    program = npuc.compile(lowered(model))
    (step,) = program.plan
    assert step.engine == "numpy"
    assert "its schedule is for SME2" in step.reason
    assert_matches(program.run(g.feeds), reference(model, g.feeds))


@pytest.mark.parametrize(
    ("layer", "route"),
    [
        (lambda g: g.Conv(g.input(1, 8, 9, 9), g.normal(8, 1, 5, 5), group=8), "depthwise"),
        (lambda g: g.Conv(g.input(1, 8, 9, 9), g.normal(16, 1, 3, 3), group=8), "depthwise"),
        (lambda g: depthwise(g, g.input(1, 3, 9, 9), 3), "depthwise"),
        (lambda g: g.Conv(g.input(1, 4, 5, 5), g.normal(8, 4, 3, 3)), "igemm"),
        (lambda g: g.MatMul(g.input(1, 8), g.normal(8, 8)), "gemm"),
        (lambda g: g.MatMul(g.input(8, 8), g.normal(8)), "gemm"),
        (lambda g: g.MatMul(*[g.input(value=np.eye(8, dtype=np.float64))] * 2), "gemm"),
    ],
)
def test_other_shapes_and_types_fall_to_neon(layer, route):
    g = Builder()
    assert routes(lowered(g.model(layer(g)))) == {route}


@pytest.mark.parametrize(
    ("switch", "left"),
    [
        ("sme2", {"gemm", "depthwise"}),
        ("depthwise", {"sme2", "igemm"}),
        ("gemm", {"sme2", "generic"}),
    ],
)
def test_it_is_switched_off_like_any_route(switch, left):
    g = Builder()
    outputs = depthwise(g, g.input(1, 8, 5, 5), 8), g.MatMul(g.input(8, 8), g.normal(8, 8))
    assert routes(lowered(g.model(*outputs), switch)) == left


@pytest.mark.parametrize("has_sme2", [False, True])
def test_the_jit_uses_it_where_linux_reports_it(has_sme2, monkeypatch):
    cpu = arm_host(monkeypatch, "generic", 0x10919FFF, 1 << 23 | has_sme2 << 37)
    monkeypatch.setattr("npuc.engines.build.host_cpu", lambda: cpu)
    g = Builder()
    model = g.model(*blocks(g, g.input(1, 12, 4, 4, declared=[1, 12, "h", 4])))
    assembly = assembly_for(cpu, model, monkeypatch)
    for instruction in r"smstart\s+sm", r"fmopa\s+za", r"fmla\s+za\.s\[.*vgx4":
        assert bool(re.search(instruction, assembly)) == has_sme2
    callers = [code for code in assembly.split("@function") if "bl\t__arm_tpidr2_save" in code]
    assert bool(callers) == has_sme2
    for code in callers:
        assert re.search(r"st[rp]\t.*x30", code.partition("__arm_tpidr2_save")[0])


def test_a_build_brings_the_one_routine_that_it_calls(tmp_path):
    g = Builder()
    assert build(g.model(*blocks(g, g.input(1, 12, 4, 4))), tmp_path, "--cpu", M4.name) == 0
    listed = output_of(binutil("nm", M4.name), "--extern-only", tmp_path / "out/model.o")
    symbols = {tuple(line.split()[-2:]) for line in listed.splitlines()}
    assert symbols == {("T", "model_run"), ("W", "__arm_tpidr2_save")}


def test_tuning_proposes_only_streaming_schedules():
    g = Builder()
    machine = instruction_set(M4).machine(threads=2)
    graph = lowered(g.model(g.MatMul(g.input(200, 8), g.normal(8, 200))), "tile-loops")
    (product,) = (op for op in graph.module.walk() if isinstance(op, loop.MatMul))
    start = completed(product, product.schedule, machine, tiled=True)
    proposed = list(chain(*Neighbourhood(product, machine, {}).around(start)))
    assert {(each.streaming, each.block, each.prefetch) for each in proposed} == {
        (1, start.block, 0)
    }
