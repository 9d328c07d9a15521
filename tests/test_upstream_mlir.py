"""Upstream's `mlir-opt` and `mlir-runner` run what `convert-loop-to-linalg` writes.

`make test-models` installs them, and names their folder in $NPUC_MLIR_TOOLS.
"""

import os
import re
import subprocess
from pathlib import Path

import npuc
import numpy as np
import onnx.parser
import pytest
from npuc.dialects.function import main_function, returned
from npuc.formats.ir_printer import ir_text
from npuc.lowering.passes import ConvertLoopToLinalg, Lower
from npuc.rewrites.pipeline import run_passes
from npuc.tools.commands.demo import MODEL, read_samples
from npuc.tools.opt_driver import execute
from test_depth_first import two_blocks

pytestmark = pytest.mark.models

TO_LLVM = [
    "--convert-linalg-to-loops",
    "--convert-scf-to-cf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def tool(name, *arguments, text):
    program = Path(os.environ.get("NPUC_MLIR_TOOLS", "")) / name
    done = subprocess.run([program, *arguments], input=text, capture_output=True, timeout=100)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout


def caller(function, inputs, outputs):
    """A function `@entry` that calls `function`, and writes its results' bytes to stdout."""
    head = ["func.func private @write(i32, index, index) -> index"]
    body = ["%zero = arith.constant 0 : index", "%stdout = arith.constant 1 : i32"]
    for i, (array, argument) in enumerate(zip(inputs, function.args, strict=True)):
        raw = f"memref<{array.nbytes}xi8>"
        content = f'dense<"0x{array.tobytes().hex()}">'
        head.append(f"memref.global constant @in{i} : {raw} = {content} {{alignment = 64}}")
        body.append(f"%raw{i} = memref.get_global @in{i} : {raw}")
        body.append(f"%in{i} = memref.view %raw{i}[%zero][] : {raw} to {argument.type}")
    arguments = ", ".join(f"%in{i}" for i in range(len(inputs)))
    body.append(f"%out:{len(outputs)} = func.call @main({arguments}) : {function.function_type}")
    for i, (array, result) in enumerate(zip(outputs, returned(function), strict=True)):
        body += [
            f"%at{i} = memref.extract_aligned_pointer_as_index %out#{i} : {result.type} -> index",
            f"%size{i} = arith.constant {array.nbytes} : index",
            f"func.call @write(%stdout, %at{i}, %size{i}) : (i32, index, index) -> index",
        ]
    return "\n".join([*head, "func.func @entry() {", *body, "return", "}"])


def check(graph, feeds, *, having=(), atol=1e-5, **options):
    """`having` names ops that the `loop` IR must hold, so that the case tests what it means to."""
    expected = list(npuc.compile(graph, **options).run(feeds).values())
    module = graph.module.clone()
    run_passes(module, [Lower(**options)])
    assert set(having) <= {op.name for op in module.walk()}
    run_passes(module, [ConvertLoopToLinalg()])
    module.verify()
    text = ir_text(module, locations=True)
    end = text.rindex("}")
    text = text[:end] + caller(main_function(module), list(feeds.values()), expected) + text[end:]
    lowered = tool("mlir-opt", *TO_LLVM, text=text.encode())
    written = tool("mlir-runner", "-e", "entry", "--entry-point-result=void", text=lowered)
    for ours in expected:
        theirs = np.frombuffer(written[: ours.nbytes], ours.dtype).reshape(ours.shape)
        written = written[ours.nbytes :]
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(theirs, ours, rtol=0, atol=atol)
        else:
            np.testing.assert_array_equal(theirs, ours)
    assert not written


def parsed(text):
    return npuc.load(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}'))


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("precision", ["float", "int8"])
def test_the_demo_model(precision):
    images, _ = read_samples()
    graph = npuc.load(MODEL, input_shapes={"image": images[:4].shape})
    if precision == "int8":
        graph = npuc.quantize(graph, [{"image": images[4:8]}, {"image": images[8:12]}])
        assert "int8" in {step.precision for step in npuc.compile(graph).plan}
    tolerance = 1e-5 if precision == "float" else 0
    check(npuc.optimize(graph), {"image": images[:4]}, having=["loop.matmul"], atol=tolerance)


def test_gathers_softmax_and_reversed_views():
    graph = parsed("""g (float[6,8] x, int64[3] i) => (float[3,8] y, float[6,8] z)
        <int64[1] first = {-1}, int64[1] last = {-99}, int64[1] axis = {1}> {
        rows = Gather(x, i)
        y = Softmax(rows)
        back = Slice(x, first, last, axis, first)
        z = Erf(back)
    }""")
    check(graph, {"x": normal(6, 8), "i": np.int64([5, -2, 0])}, having=["loop.load"])


def test_integer_cases_that_mlir_leaves_undefined():
    graph = parsed("""g (int32[4] a, int32[4] b, uint8[4] c, uint8[4] d)
        => (int32[4] q, int32[4] r, uint8[4] s, bool[4] m) <bool[4] mask = {1, 0, 1, 1}> {
        q = Div(a, b)
        r = Mod(a, b)
        s = BitShift<direction = "RIGHT">(c, d)
        less = Less(c, d)
        m = Xor(less, mask)
    }""")
    feeds = {
        "a": np.int32([7, -(2**31), -7, 9]),
        "b": np.int32([0, -1, 2, -4]),
        "c": np.uint8([255, 200, 3, 128]),
        "d": np.uint8([8, 1, 200, 7]),
    }
    check(graph, feeds, having=["arith.divsi", "arith.shrui"])


def test_loops_and_branches():
    graph = parsed("""g (float[4] x, int64 n, bool go) => (float[4] y) {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {
            d = Identity(c)
            two = Constant<value = int64 {2}>()
            early = Less(i, two)
            w = If(early) <
                then_branch = t () => (float[4] p) { p = Add(v, v) },
                else_branch = e () => (float[4] q) { q = Sin(v) }>
        }>
    }""")
    feeds = {"x": normal(4), "n": np.array(5), "go": np.array(True)}
    check(graph, feeds, having=["loop.while", "loop.if"])


def test_depth_first_tiles():
    g, model = two_blocks(2, 3, 13, 8)
    check(npuc.load(model), g.feeds, having=["loop.clip"], atol=1e-4, optimize_for="memory")


@pytest.mark.parametrize(
    ("scheme", "rounded", "op"),
    [
        ("W8", False, "loop.compressed_matmul"),
        ("W4", False, "loop.compressed_matmul"),
        ("W4", True, "loop.compressed_dot"),
    ],
)
def test_compressed_weights(scheme, rounded, op):
    weights = ", ".join(map(str, normal(128 * 64) / 8))
    graph = parsed(f"""g (float[1,128] x) => (float[1,64] y) <float[128,64] w = {{{weights}}}> {{
        y = MatMul(x, w)
    }}""")
    graph = npuc.quantize(graph, scheme=scheme)
    check(graph, {"x": normal(1, 128)}, having=[op], round_activations=rounded)


def test_equality_saturation_on_nn(tmp_path, monkeypatch):
    """xDSL has `mlir-opt` compile the patterns."""
    monkeypatch.setenv("PATH", os.environ.get("NPUC_MLIR_TOOLS", ""), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[1] / "docs" / "mlir.md").read_text(encoding="utf-8")
    (pattern,) = re.findall(r"```mlir\n(pdl.*?)```", page, re.S)
    (passes,) = re.findall(r"-p '(eqsat.*)'", page)
    Path("patterns.mlir").write_text(pattern)
    parsed("g (float[2,3] x) => (float[2,3] y) { n = Neg(x) y = Abs(n) }").save("g.mlir")
    assert execute(["g.mlir", "-p", passes, "-o", "out.mlir"]) == 0
    ops = main_function(npuc.load("out.mlir").module).body.ops
    assert [op.name for op in ops] == ["nn.abs", "func.return"]
