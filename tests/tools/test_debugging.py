"""Finding a miscompile: `npuc verify`, `--verify-each`, `npuc reduce` and `npuc run --dump`."""

import shlex
import subprocess
import sys
from pathlib import Path

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc.api.reduce import Excerpts, shrink
from npuc.dialects import loop
from npuc.dialects.function import main_function
from npuc.dialects.tensor_data import TensorData
from npuc.engines.native import codegen
from npuc.tools import cli, opt

WRONG_PASS = """
from npuc.plugin import Pass, npu

class ShiftPads(Pass):
    name = "shift-pads"
    after = "select-kernels"

    def run(self, module):
        for op in module.walk():
            if isinstance(op, npu.DepthwiseConv) and op.strides == (2, 2):
                op.properties["pads"] = op.fields["pads"].codec.encode((0, 0, 2, 2))
"""
WRONG_RULE = """
from npuc.rules import Value, nn, rule

def example(x: Value) -> Value:
    return nn.Abs(nn.Relu(x).out).out

@rule(example, (2, 8), exactness="exact")
def remove_abs(op: nn.Abs) -> Value:
    '''Abs(x) -> x'''
    return op.x
""".replace("'''", '"""')


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, and gives all that it prints."""
    monkeypatch.chdir(tmp_path)
    Path("wrong.py").write_text(WRONG_PASS)
    g = Builder()
    x = g.input(1, 8, 8, 8)
    for block, stride in enumerate((1, 1, 2, 1)):
        window = {"pads": [1] * 4, "strides": [stride] * 2, "group": 8}
        x = g.Relu(g.Conv(x, g.normal(8, 1, 3, 3), name=f"depthwise{block}", **window))
        x = g.batchnorm(g.Conv(x, g.normal(8, 8, 1, 1), name=f"pointwise{block}"), 8)
    onnx.save(g.model(x), "m.onnx")

    def run(line, status=0):
        program, *args = shlex.split(line)
        found = (opt if program == "npuc-opt" else cli).main(args)
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run


@pytest.mark.parametrize(
    ("passes", "engine"),
    [("lower-to-npu", ""), ("lower-to-npu,lower-to-loops", "--engine native"), ("lower", "")],
)
def test_verify_takes_every_level(run, passes, engine):
    run(f"npuc-opt m.onnx -p {passes} -o low.mlir")
    assert "same" in run(f"npuc verify m.onnx low.mlir {engine}")


@pytest.mark.parametrize(("first", "engine"), [("m.onnx", "numpy"), ("good.mlir", "native")])
def test_verify_names_the_first_wrong_step(run, first, engine):
    run("npuc-opt m.onnx -p optimize-graph,lower -o good.mlir")
    graph = npuc.load("good.mlir")
    product = [op for op in graph.module.walk() if isinstance(op, loop.Depthwise)][-1]
    weights = loop.View.of(product.w).buffer.owner
    weights.properties["value"] = TensorData.of(-weights.value.data)
    graph.save("bad.mlir")
    printed = run(f"npuc verify {first} bad.mlir --engine {engine}", 1)
    assert "the first step to differ" in printed
    assert "'depthwise3'" in printed


def test_verify_finds_a_fault_in_code_generation(run, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_MB", "0")
    monkeypatch.setitem(codegen._EMITTERS, loop.Depthwise, lambda cursor: None)
    assert "'depthwise0'" in run("npuc verify m.onnx", 1)
    assert "same" in run("npuc verify m.onnx --engine numpy")


def test_verify_takes_open_dims(run):
    g = Builder()
    onnx.save(g.model(g.MatMul(g.input(2, 5, 8, declared=["N", "T", 8]), g.normal(8, 8))), "o.onnx")
    run("npuc-opt o.onnx -p lower --verify-each -o o.mlir")
    assert "same" in run("npuc verify o.mlir")


def test_verify_does_not_blame_an_engine_for_random_ops(run):
    g = Builder()
    onnx.save(g.model(g.RandomNormalLike(g.input(4))), "r.onnx")
    assert "not compared" in run("npuc verify r.onnx", 1)


def test_verify_each_names_a_wrong_lowering_pass(run):
    line = "npuc-opt m.onnx -p optimize-graph,lower --verify-each -o out.mlir"
    printed = run(f"{line} --load wrong.py", 1)
    assert "shift-pads changes the results: the first tensor to differ, 'Conv_8_out0'" in printed
    assert not Path("out.mlir").exists()
    run(line)


def test_verify_each_bisects_to_the_wrong_rewrite(run):
    Path("rule.py").write_text(WRONG_RULE)
    g = Builder()
    x = g.input(2, 8)
    sources = {"a": g.Sigmoid(x), "b": g.Exp(x), "c": g.Tanh(x), "d": g.Softplus(x)}
    onnx.save(g.model(*(g.Abs(value, name=name) for name, value in sources.items())), "a.onnx")
    line = "npuc-opt a.onnx --load rule.py -p remove-abs --verify-each"
    assert "at rewrite 3, remove-abs on node 'c'" in run(line, 1)
    printed = run(f"{line} --max-rewrites 2")
    assert "rewrite 2 was the last: remove-abs on node 'b'" in printed
    assert printed.count("= nn.abs") == 2


def test_reduce_leaves_the_miscompiled_node(run, monkeypatch):
    def in_this_process(words, **_):
        return subprocess.CompletedProcess(words, cli.main(words[1:]), b"", b"")

    monkeypatch.setattr(subprocess, "run", in_this_process)
    run("npuc reduce m.onnx -o small.onnx --test 'npuc verify {} --engine numpy --load wrong.py'")
    assert [node.name for node in onnx.load("small.onnx").graph.node] == ["depthwise2"]
    onnx.checker.check_model("small.onnx", full_check=True)


def test_reduce_runs_a_command_and_heeds_its_message(run):
    script = (
        "import sys; sys.exit('boom' if b'pointwise1' in open(sys.argv[1], 'rb').read() else 'x')"
    )
    test = shlex.quote(shlex.join([sys.executable, "-S", "-c", script, "{}"]))
    assert "1 of 16 nodes" in run(f"npuc reduce m.onnx -o s.onnx --message boom --test {test}")


@pytest.mark.parametrize(
    ("test", "message"),
    [("true {}", "does not fail"), ("false", "needs {}"), ("./missing {}", "cannot run")],
)
def test_reduce_refuses_a_useless_command(run, test, message):
    assert message in run(f"npuc reduce m.onnx -o s.onnx --test '{test}'", 1)
    assert not Path("s.onnx").exists()


@pytest.mark.parametrize("needed", [{0}, {99}, {49, 50}, {3, 60, 97}])
def test_shrinking_leaves_only_what_is_needed(needed):
    assert set(shrink(range(100), needed.issubset)) == needed


def test_shrinking_to_one_node_costs_a_few_whole_runs():
    sizes = []
    shrink(range(100), lambda part: sizes.append(len(part)) or 99 in part)
    assert sizes[0] == 4
    assert sum(sizes) < 300


def test_an_excerpt_keeps_the_shapes_that_other_nodes_computed():
    g = Builder()
    x = g.input(2, 6)
    graph = npuc.load(g.model(g.Reshape(g.Relu(g.Transpose(x)), g.Shape(x))))
    excerpts = Excerpts(graph, {})
    last = excerpts.of(excerpts.nodes[-1:])
    assert len(main_function(last.module).args) == 1
    assert [info.shape for info in npuc.compile(last, engine="numpy").outputs.values()] == [(2, 6)]


def test_dump_has_every_tensor_by_its_onnx_name(run):
    run("npuc run m.onnx --dump all.npz --engine numpy")
    dumped, model = dict(np.load("all.npz")), onnx.load("m.onnx")
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=n.output[0]) for n in model.graph.node)
    feeds = {"x0": dumped.pop("x0")}
    assert_matches(dumped, reference(model, feeds))


CONTROL_FLOW = """
<ir_version: 9, opset_import: ["": 17]>
g (float[2, 3] x, bool c) => (float[2, 3] y) <int64 n = {3}, bool go = {1}> {
    a = Tanh(x)
    b = If(c) <
        then_branch = t () => (float[2, 3] o) { o = Neg(a) },
        else_branch = e () => (float[2, 3] p) { p = Abs(a) }
    >
    l = Loop(n, go, b) <body = body (int64 i, bool k, float[2, 3] v) => (bool m, float[2, 3] w) {
        m = Identity(k)
        w = Add(v, a)
    }>
    y = Cos(l)
}
"""


@pytest.mark.parametrize(("operator", "inputs"), [("If", {"a", "c"}), ("Loop", {"a", "b"})])
def test_reduce_keeps_a_branch_or_loop_with_what_it_captures(run, operator, inputs):
    onnx.save(onnx.parser.parse_model(CONTROL_FLOW), "c.onnx")
    script = f"import sys; sys.exit({operator.encode()} in open(sys.argv[1], 'rb').read())"
    test = shlex.quote(shlex.join([sys.executable, "-S", "-c", script, "{}"]))
    assert "1 of" in run(f"npuc reduce c.onnx -o s.onnx --test {test}")
    onnx.checker.check_model("s.onnx", full_check=True)
    assert {info.name for info in onnx.load("s.onnx").graph.input} == inputs


def test_verify_compiles_for_the_target(run):
    plugin = WRONG_PASS.replace("Pass, npu", "Pass, context_of, npu").replace(
        "if isinstance", "if context_of(module).target.name == 'mine' and isinstance"
    )
    Path("wrong.py").write_text(plugin)
    Path("mine.yaml").write_text("version: 1\nname: mine\nextends: cpu\n")
    line = "npuc verify m.onnx --engine numpy --load wrong.py"
    assert "same" in run(line)
    assert "the first step to differ" in run(f"{line} --target mine.yaml", 1)
    run("npuc-opt m.onnx -p lower -o low.mlir")
    assert "compiled already" in run("npuc verify m.onnx low.mlir --target cpu", 1)
    assert "no processor" in run("npuc verify m.onnx --target onnx", 1)


def test_verify_names_the_step_of_a_wrong_lowering_rule(run):
    Path("rule.py").write_text(WRONG_RULE.replace('exactness="exact"', 'stage="lowering"'))
    g = Builder()
    wrong = g.Neg(g.Abs(g.Tanh(g.input(2, 8))), name="wrong")
    onnx.save(g.model(g.Softmax(wrong)), "a.onnx")
    printed = run("npuc verify a.onnx --engine numpy --load rule.py", 1)
    assert "the first step to differ is step 0" in printed


def test_verify_each_does_not_blame_an_earlier_sum_of_integers(run):
    g = Builder()
    x = g.Conv(g.input(1, 8, 8, 8), g.normal(8, 8, 1, 1), g.normal(8), name="innocent")
    window = {"pads": [1] * 4, "strides": [2] * 2, "group": 8}
    x = g.Conv(g.Mul(x, g.Sigmoid(x)), g.normal(8, 1, 3, 3), name="shifted", **window)
    onnx.save(g.model(x), "m.onnx")
    feeds = {"x0": np.random.default_rng(0).standard_normal((4, 8, 8, 8), np.float32)}
    np.savez("samples.npz", **feeds)
    run("npuc quantize m.onnx --calibration samples.npz -o q.onnx")
    printed = run("npuc-opt q.onnx -p optimize-graph,lower --verify-each --load wrong.py", 1)
    blamed = printed.split("the first tensor to differ, '")[1].split("'")[0]
    nodes = onnx.load("q.onnx").graph.node
    position = next(at for at, node in enumerate(nodes) if blamed in node.output)
    convolutions = [node.name for node in nodes[: position + 1] if node.op_type == "Conv"]
    assert convolutions == ["innocent", "shifted"]
