"""`loop` IR that the compiler would not write runs as it reads, in each engine."""

import npuc
import numpy as np
import pytest

STEP = 'loop.step kernel = "k" route = "r" precision = "float32" body'
ROW = "memref<37xf32, strided<[1], offset: ?>>"
ADD = "{\n^bb0(%p: f32, %q: f32):\n %r = arith.addf %p, %q : f32\n loop.yield %r\n}"
X = np.arange(4 * 37, dtype=np.float32).reshape(4, 37)
SUMS = np.cumsum(X, axis=0)

START_SUMS = f"""
    %x0 = loop.view %x[0] : {ROW}
    %y0 = loop.view %y[0] : {ROW}
    loop.copy ins(%x0) outs(%y0)"""
NEXT_SUM = f"""
    %term = loop.view %x[37 + %i * 37] : {ROW}
    %last = loop.view %y[0 + %i * 37] : {ROW}
    %next = loop.view %y[37 + %i * 37] : {ROW}
    loop.map ins(%last, %term) outs(%next) body {ADD}"""
DOUBLE_ROW = f"""
    %from = loop.view %x[0 + %i * 74 + %j * 37] : {ROW}
    %to = loop.view %y[0 + %i * 74 + %j * 37] : {ROW}
    loop.rowwise axes = 1 schedule = #loop.schedule<tile = [5]> : () -> () body {{
      %own = loop.alloc : memref<37xf32>
      loop.copy ins(%from) outs(%own)
      loop.map ins(%own, %from) outs(%to) body {ADD}
    }}"""

PROGRAMS = {
    "a carried sum": (f"{STEP} {{ {START_SUMS} loop.for (%i) in [3] {{ {NEXT_SUM} }} }}", SUMS),
    "a carried sum over steps": (
        f"{STEP} {{ {START_SUMS} }} loop.for (%i) in [3] {{ {STEP} {{ {NEXT_SUM} }} }}",
        SUMS,
    ),
    **{
        f"{inner} in {outer}": (
            f"{STEP} {{ {outer} (%i) in [2] {{ {inner} (%j) in [2] {{ {DOUBLE_ROW} }} }} }}",
            2 * X,
        )
        for outer in ("loop.for", "loop.parallel")
        for inner in ("loop.for", "loop.parallel")
    },
    "a step between loops": (
        f"loop.for (%i) in [2] {{ {STEP} {{ loop.parallel (%j) in [2] {{ {DOUBLE_ROW} }} }} }}",
        2 * X,
    ),
    "a map in place": (
        f"""{STEP} {{
          loop.copy ins(%x) outs(%y)
          loop.for (%i) in [3] {{ loop.map ins(%y, %x) outs(%y) body {ADD} }}
        }}""",
        4 * X,
    ),
    "a product that adds to its output": (
        f"""{STEP} {{
          loop.copy ins(%x) outs(%y)
          %ones = loop.constant <1.0 : tensor<4x4xf32>>
          loop.matmul ins(%ones, %x) outs(%y) extras(%y) epilogue {ADD}
        }}""",
        X + X.sum(axis=0),
    ),
    "a sum that adds to its output": (
        f"""{STEP} {{
          loop.copy ins(%x) outs(%y)
          %columns = loop.view %x[0] : memref<4x37x4xf32, strided<[0, 1, 37], offset: ?>>
          loop.reduce ins(%columns) outs(%y) extras(%y) combiner = "add" epilogue {ADD}
        }}""",
        X + X.sum(axis=0),
    ),
    "writes that overlap": (
        f"""{STEP} {{
          loop.map ins(%x, %x) outs(%y) schedule = #loop.schedule<tile = [1, 1]> body {ADD}
          %x3 = loop.view %x[111] : {ROW}
          %y3 = loop.view %y[111] : {ROW}
          loop.copy ins(%x3) outs(%y3)
        }}""",
        np.vstack([2 * X[:3], X[3]]),
    ),
    "a buffer that lasts through a loop over steps": (
        f"""%kept = loop.alloc : memref<4x37xf32>
        {STEP} {{ loop.copy ins(%x) outs(%kept) loop.copy ins(%x) outs(%y) }}
        loop.for (%i) in [2] {{
          %later = loop.alloc : memref<4x37xf32>
          {STEP} {{ loop.map ins(%y, %kept) outs(%y) body {ADD} }}
          {STEP} {{ loop.copy ins(%y) outs(%later) }}
          {STEP} {{ loop.map ins(%later, %later) outs(%y) body {ADD} }}
        }}""",
        10 * X,
    ),
}


@pytest.fixture
def compiled(tmp_path):
    def compile_body(body, type="memref<4x37xf32>", **options):
        (tmp_path / "m.mlir").write_text(f"""
            func.func @main(%x: {type} {{nn.name = "x"}}) -> ({type} {{nn.name = "y"}}) {{
              %y = loop.alloc : {type}
              {body}
              func.return %y : {type}
            }}""")
        return npuc.compile(tmp_path / "m.mlir", **options)

    return compile_body


@pytest.mark.parametrize(("engine", "threads"), [("numpy", 1), ("native", 1), ("native", 2)])
@pytest.mark.parametrize("name", PROGRAMS)
def test_any_nesting_runs(compiled, name, engine, threads):
    body, want = PROGRAMS[name]
    program = compiled(body, engine=engine, threads=threads)
    assert {step.engine for step in program.plan} == {engine}
    for sign in (1, -1):  # The second run finds the arena dirty.
        np.testing.assert_array_equal(program.run({"x": sign * X})["y"], sign * want, strict=True)


@pytest.mark.parametrize("kind", ["loop.for", "loop.parallel"])
def test_a_call_in_a_loop_is_interpreted(compiled, kind):
    program = compiled(
        f"""{STEP} {{ {kind} (%i) in [4] {{
          %from = loop.view %x[0 + %i * 37] : {ROW}
          %to = loop.view %y[0 + %i * 37] : {ROW}
          loop.call ins(%from) outs(%to) body {{
          ^bb0(%a: tensor<37xf32>):
            %b = nn.neg %a : (tensor<37xf32>) -> tensor<37xf32>
            loop.yield %b
          }}
        }} }}""",
        threads=2,
    )
    assert [step.engine for step in program.plan] == ["numpy"]
    np.testing.assert_array_equal(program.run({"x": X})["y"], -X, strict=True)


@pytest.mark.parametrize(
    ("around", "within"),
    [("{}", "loop.for (%i) in [3] {{ {} }}"), ("loop.for (%i) in [3] {{ {} }}", "{}")],
)
def test_an_assertion_sees_each_iteration(compiled, around, within):
    checked = """
        %from = loop.view %x[0 + %i * 1] : memref<1xui8, strided<[1], offset: ?>>
        loop.copy ins(%from) outs(%flag)
        loop.assert %flag message = "it is set"
    """
    steps = around.format(f"{STEP} {{ loop.copy ins(%x) outs(%y) {within.format(checked)} }}")
    program = compiled(f"%flag = loop.alloc : memref<1xui8> {steps}", "memref<3xui8>")
    assert program.run({"x": np.uint8([0, 0, 0])})["y"].tolist() == [0, 0, 0]
    with pytest.raises(npuc.Error, match="it is set"):
        program.run({"x": np.uint8([0, 1, 0])})


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_functions_of_float16(compiled, engine):
    body = "{\n^bb0(%p: f16):\n %r = math.exp %p : f16\n loop.yield %r\n}"
    program = compiled(
        f"{STEP} {{ loop.map ins(%x) outs(%y) body {body} }}", "memref<3xf16>", engine=engine
    )
    assert [step.engine for step in program.plan] == [engine]
    x = np.float16([0, 1, -2])
    np.testing.assert_array_equal(program.run({"x": x})["y"], np.exp(x), strict=True)


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("schedule", ["", "tile = [5], block = [3]", 'tile = ["n // 2 + 1"]'])
def test_open_extents(compiled, engine, schedule):
    written = f"schedule = #loop.schedule<{schedule}>" if schedule else ""
    body = f"{STEP} {{ loop.map ins(%x, %x) outs(%y) {written} body {ADD} }}"
    program = compiled(body, 'memref<?xf32, #nn.extents<["n"]>>', engine=engine, threads=2)
    for n in (37, 0, 1, 148):
        x = X.ravel()[:n]
        np.testing.assert_array_equal(program.run({"x": x})["y"], 2 * x, strict=True)
    assert [step.engine for step in program.plan] == [engine]


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_open_extents_are_verified_at_each_shape(compiled, engine):
    body = f"""{STEP} {{
      %from = loop.view %x[0] : {ROW}
      %to = loop.view %y[0] : {ROW}
      loop.copy ins(%from) outs(%to)
    }}"""
    program = compiled(body, 'memref<?xf32, #nn.extents<["n"]>>', engine=engine)
    np.testing.assert_array_equal(program.run({"x": X[0]})["y"], X[0], strict=True)
    with pytest.raises(npuc.Error, match="cannot take these shapes"):
        program.run({"x": X[0, :36]})
    with pytest.raises(npuc.Error, match="not all of it is written"):
        program.run({"x": X.ravel()[:38]})


def test_a_call_checks_a_shape_that_depends_on_data(compiled):
    body = f"""{STEP} {{
      %shape = loop.view %x[0] : memref<2xi64, strided<[1], offset: ?>>
      loop.call ins(%x, %shape) outs(%y) body {{
      ^bb0(%a: tensor<2x2xi64>, %s: tensor<2xi64>):
        %b = nn.reshape %a, %s : (tensor<2x2xi64>, tensor<2xi64>) -> tensor<2x2xi64>
        loop.yield %b
      }}
    }}"""
    program = compiled(body, "memref<2x2xi64>")
    assert program.run({"x": np.int64([[2, 2], [5, 6]])})["y"].tolist() == [[2, 2], [5, 6]]
    with pytest.raises(npuc.Error, match=r"the result is int64\[1, 4\], not int64\[2, 2\]"):
        program.run({"x": np.int64([[1, 4], [5, 6]])})


def test_an_input_is_never_written(compiled):
    with pytest.raises(npuc.Error, match="writes to an input"):
        compiled(f"{STEP} {{ loop.copy ins(%x) outs(%y) loop.copy ins(%y) outs(%x) }}")
