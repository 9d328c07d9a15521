"""Float32 special functions stay within a few roundings of the true value, in both engines."""

import math

import npuc
import numpy as np
import pytest
from builder import Builder
from kernel_checks import run_in

TINY = np.finfo(np.float32).tiny
SIZES = np.concatenate([np.linspace(0, 110, 20001), np.geomspace(1e-36, 3e38, 5001), [np.inf]])
POINTS = np.concatenate([SIZES, -SIZES, [np.nan]]).astype(np.float32)


def assert_accurate(got, function):
    with np.errstate(all="ignore"):
        want = function(POINTS.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(got, want, rtol=5e-7, atol=TINY, strict=True)


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize(
    ("op", "function"), [("Sigmoid", lambda x: 1 / (1 + np.exp(-x))), ("Tanh", np.tanh)]
)
def test_activation(op, function, engine):
    g = Builder()
    y = getattr(g, op)(g.input(value=POINTS))
    program = npuc.compile(g.model(y), engine=engine)
    assert_accurate(program.run(g.feeds)[y], function)
    assert [step.engine for step in program.plan] == [engine]


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize(
    ("name", "function"), [("exp", np.exp), ("erf", np.vectorize(math.erf)), ("tanh", np.tanh)]
)
def test_primitive(name, function, engine, tmp_path):
    type = f"memref<{POINTS.size}xf32>"
    (path := tmp_path / "map.mlir").write_text(f"""
        func.func @main(%x: {type}) -> {type} {{
          %y = loop.alloc : {type}
          loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {{
            loop.map %y, %x body {{
            ^bb0(%a: f32):
              %b = math.{name} %a : f32
              loop.yield %b
            }}
          }}
          func.return %y : {type}
        }}""")
    (got,) = run_in(engine, path, {"input0": POINTS}).values()
    assert_accurate(got, function)
