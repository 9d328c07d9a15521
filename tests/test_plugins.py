"""Plugins: each kind of part takes effect, and a faulty one is reported as the plugin's."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import npuc
import numpy as np
import pytest
from npuc.plugin import Pass, loop, nn, npu, route
from npuc.rules import Value, rule
from npuc.tools.cli import main as npuc_command
from npuc.tools.opt import main as npuc_opt
from onnx import numpy_helper, save
from onnx.parser import parse_model

EXAMPLES = Path(__file__).parents[1] / "examples"
INTERCHANGE, TOY = EXAMPLES / "interchange.py", EXAMPLES / "toy_npu"
X = np.linspace(-2, 2, 32, dtype=np.float32).reshape(4, 8)
W = np.linspace(-1, 1, 128, dtype=np.float32).reshape(8, 16)


def model_of(body, output="4, 8"):
    header = '<ir_version: 10, opset_import: ["": 17]>'
    model = parse_model(f"{header} g (float[4, 8] x) => (float[{output}] y) {{ {body} }}")
    if "w" in body:
        model.graph.initializer.append(numpy_helper.from_array(W, "w"))
    return model


PRODUCT = model_of("y = MatMul(x, w)", "4, 16")
NEG = model_of("y = Neg(x)")


def compiled(model, **options):
    return npuc.compile(model, engine="numpy", threads=1, **options)


def placed(name, run, **place):
    return type("Placed", (Pass,), {"name": name, "run": lambda _, m: run(m), **place})


def test_passes_run_at_their_places():
    seen = []

    def probe(name, **place):
        kinds = (nn.MatMul, npu.MatMul, loop.MatMul)

        def run(module):
            seen.append((name, *(op.name for op in module.walk() if isinstance(op, kinds))))

        return placed(name, run, **place)

    passes = [
        probe("last", after="lower"),
        probe("kernels", before="lower-to-loops"),
        probe("first", before="optimize-graph"),
        probe("chained", after="kernels"),
    ]
    with npuc.load_plugin(passes):
        compiled(PRODUCT)
        assert seen == [
            ("first", "nn.matmul"),
            ("kernels", "npu.matmul"),
            ("chained", "npu.matmul"),
            ("last", "loop.matmul"),
        ]
        seen.clear()
        compiled(PRODUCT, disable=["kernels", "last"])
        npuc.optimize(PRODUCT)
        assert [name for name, _ in seen] == ["first", "chained", "first"]


def test_a_command_loads_an_interchange(tmp_path, capsys):
    probe = tmp_path / "probe.py"
    probe.write_text(
        "import sys\n"
        "from npuc.plugin import Pass, loop\n"
        "class Before(Pass):\n"
        "    name, before = 'print-before', 'interchange-loops'\n"
        "    def run(self, module):\n"
        "        (op,) = (op for op in module.walk() if isinstance(op, loop.MatMul))\n"
        "        print('order', *(op.schedule.order or (0, 1)), file=sys.stderr)\n"
        "class After(Before):\n"
        "    name, before = 'print-after', 'tile-loops'\n"
    )
    save(PRODUCT, path := tmp_path / "m.onnx")
    flags = ["--load", str(INTERCHANGE), "--load", str(probe), "--engine", "numpy"]
    assert npuc_command(["run", str(path), *flags, "-o", str(tmp_path / "y.npz")]) == 0
    orders = [line for line in capsys.readouterr().err.splitlines() if line.startswith("order")]
    assert sorted(orders) == ["order 0 1", "order 1 0"]
    with npuc.load_plugin(INTERCHANGE):
        y = npuc.compile(PRODUCT, threads=1).run({"x": X})["y"]
    np.testing.assert_allclose(y, X @ W, atol=1e-5)


@rule(nn.Neg, (4, 8), stage="lowering", target="cpu")
def neg_to_abs(op: nn.Neg) -> Value:
    """Wrong on purpose, so that the results show where it was applied."""
    return nn.Abs(op.x).out


def test_the_cache_never_mixes_programs_with_and_without_a_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NPUC_CACHE_MB", "16")
    save(NEG, path := tmp_path / "neg.onnx")
    for _ in range(2):
        np.testing.assert_array_equal(compiled(path).run({"x": X})["y"], -X)
        with npuc.load_plugin(neg_to_abs):
            np.testing.assert_array_equal(compiled(path).run({"x": X})["y"], abs(X))
    assert list(tmp_path.glob("*.npuc"))


def test_a_saved_program_needs_its_plugin_and_follows_its_edits(tmp_path):
    source = (
        "from npuc.rules import nn, rule\n"
        "@rule(nn.Neg, (4, 8), stage='lowering')\n"
        "def swap(op: nn.Neg): return nn.{}(op.x).out\n"
    )
    (plugin := tmp_path / "mine.py").write_text(source.format("Abs"))
    with npuc.load_plugin(plugin):
        compiled(NEG).save(path := tmp_path / "p.npuc")
        np.testing.assert_array_equal(npuc.load_program(path).run({"x": X})["y"], abs(X))
    with pytest.raises(npuc.Error, match="compiled with the plugin mine"):
        npuc.load_program(path)
    plugin.write_text(source.format("Relu"))
    with npuc.load_plugin(plugin):
        np.testing.assert_array_equal(npuc.load_program(path).run({"x": X})["y"], X.clip(0))


@route(npu.MatMul, when=lambda op: not op.extras)
def by_rows(op, build, outs, ins):
    (out,), (a, b) = outs, ins
    for row in range(out.shape[0]):
        factors = [a.slice(0, row, 1), b]
        build.accumulate(loop.MatMul, out.slice(0, row, 1), factors, [], op.formula)


def test_a_route_comes_first_unless_it_is_disabled():
    with npuc.load_plugin(by_rows):
        program, usual = compiled(PRODUCT), compiled(PRODUCT, disable=["by-rows"])
    assert [step.route for step in (*program.plan, *usual.plan)] == ["by-rows", "gemm"]
    np.testing.assert_allclose(program.run({"x": X})["y"], X @ W, atol=1e-5)


def test_an_op_is_saved_read_run_and_exported(tmp_path):
    model, path = model_of("r = Relu(x) y = Mul(r, r)"), tmp_path / "m.mlir"
    with npuc.load_plugin(TOY / "toy.py"):
        graph = npuc.optimize(model, target=TOY / "toy.yaml")
        graph.save(path)
        assert "toy.squared_relu" in path.read_text()
        np.testing.assert_array_equal(compiled(path).run({"x": X})["y"], X.clip(0) ** 2)
        assert [node.op_type for node in graph.to_onnx().graph.node] == ["Relu", "Mul"]
    with pytest.raises(npuc.Error, match="--load"):
        npuc.load(path)


def test_a_target_judges_an_op_of_a_plugin(tmp_path):
    lacking = tmp_path / "lacking.yaml"
    lacking.write_text("version: 1\nextends: cpu\nlacks: [squared_relu]\n")
    model = model_of("r = Relu(x) y = Mul(r, r)")
    with npuc.load_plugin(TOY / "toy.py"):
        assert "fuse-squared-relu" in npuc.optimize(model, target="cpu").applied
        assert "fuse-squared-relu" not in npuc.optimize(model, target=lacking).applied


def break_types(module):
    (neg,) = (op for op in module.walk() if isinstance(op, nn.Neg))
    neg.operands = [neg.x, neg.x]


@route(npu.Elementwise)
def idle(op, build, outs, ins):
    pass


@dataclass(frozen=True)
class NeedsOption(Pass):
    name, after = "needs-option", "lower"
    size: int


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (placed("p", print, after="tile-loop"), "did you mean 'tile-loops'"),
        (placed("p", print, after="p"), "unknown place for pass p"),
        (placed("p", print, after="lower", before="lower"), "both `before` and `after`"),
        (placed("tile-loops", print), "already a pass, rule or route named tile-loops"),
        (placed("p", lambda _: 1 / 0, after="lower"), r"pass p failed: .*plugins.py:\d+: Zero"),
        (placed("p", break_types, before="lower"), "after p"),
        (NeedsOption, "needs-option with its default options"),
        (idle, "route idle built nothing"),
        (3, "expected a @rule"),
    ],
)
def test_a_fault_is_named(part, message):
    with pytest.raises(npuc.Error, match=message), npuc.load_plugin(part):
        compiled(NEG)


def test_a_pass_without_a_place_is_only_for_npuc_opt(tmp_path, capsys):
    (plugin := tmp_path / "p.py").write_text(
        "from npuc.plugin import Pass\n"
        "class P(Pass):\n"
        "    name = 'p'\n"
        "    def run(self, module): 1 / 0\n"
    )
    save(NEG, path := tmp_path / "m.onnx")
    assert npuc_command(["info", str(path), "--load", str(plugin)]) == 0
    assert "pass p has no `before` or `after`" in capsys.readouterr().err
    assert npuc_opt([str(path), "--load", str(plugin), "-p", "p"]) != 0
    assert f"pass p failed: {plugin}:4: ZeroDivisionError" in capsys.readouterr().err


def test_optimize_refuses_a_lowering_rule():
    with pytest.raises(npuc.Error, match="optimizing lowers nothing"):
        npuc.optimize(NEG, rules=[neg_to_abs])


def test_installed_packages_are_found(tmp_path):
    (info := tmp_path / "p-0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: p\nVersion: 0\n")
    (info / "entry_points.txt").write_text("[npuc.plugins]\np = p\n[xdsl.universe]\nq = q:U\n")
    a_pass = (
        "from xdsl.passes import ModulePass\n"
        "class Mine(ModulePass):\n"
        "    name, after = '{0}', 'optimize-graph'\n"
        "    def apply(self, ctx, op): print('{0} ran')\n"
    )
    universe = "from xdsl.universe import Universe\nU = Universe(all_passes={'q': lambda: Mine})\n"
    (tmp_path / "p.py").write_text(a_pass.format("p"))
    (tmp_path / "q.py").write_text(a_pass.format("q") + universe)
    done = subprocess.run(
        [sys.executable, "-c", "from npuc.tools.opt import main; main()", "-p", "q,optimize-graph"],
        input="builtin.module {}",
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.stdout.splitlines()[:2] == ["q ran", "p ran"], done.stderr


def test_a_marking_rule_annotates_and_cannot_replace():
    marked = []

    @rule(nn.Neg, (4, 8), stage="marking")
    def note_neg(op: nn.Neg):
        """Neg(x) -> itself"""
        marked.append(op)
        return {}

    @rule(nn.Neg, (4, 8), stage="marking")
    def drop_neg(op: nn.Neg) -> Value:
        """Neg(x) -> x"""
        return op.x

    with npuc.load_plugin(note_neg):
        marked.clear()
        compiled(NEG)
    assert marked
    with pytest.raises(npuc.Error, match="drop-neg is a marking rule"):
        npuc.load_plugin(drop_neg)
