"""Damaged and outsized models get a result or an `npuc.Error`."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import npuc
import numpy as np
import pytest
from mutations import IMAGE, PASSES, exercise, model_of, mutant


@pytest.mark.parametrize("level", ["onnx", *PASSES])
def test_mutated_files(level, tmp_path):
    passed = Counter()
    seeds = range(100 if level == "onnx" else 25)
    for seed in seeds:
        print(f"seed {seed}")
        engine = "numpy" if seed % 5 else "native"
        passed.update(exercise(mutant(level, Random(seed), tmp_path), engine))
    assert 0 < passed["run"] <= passed["load"] < len(seeds)


def test_ranks():
    def relu(rank):
        return model_of(f"float[{','.join('1' * rank)}] x", "y = Relu(x)")

    assert exercise(relu(64), "native") == ["load", "compile", "run", "optimize"]
    with pytest.raises(npuc.Error, match="65 axes; the limit is 64"):
        npuc.load(relu(65))


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_broadcasting_over_40_axes(engine):
    shape = (2, *[1] * 38, 3)
    model = model_of(
        f"float{list(shape)} x",
        "k1 = Constant<value_floats=[1.0, 2.0, 3.0]>() "
        "k2 = Mul(x, k1) k3 = Mul(k2, k1) y = Add(k3, x)",
    )
    x = np.arange(6, dtype="f").reshape(shape)
    program = npuc.compile(npuc.optimize(model), engine=engine)
    np.testing.assert_array_equal(program.run({"x": x})["y"], x * [2, 5, 10])


def test_a_kernel_that_needs_more_axes_than_numpy_has():
    shape = (*[1] * 63, 3)
    program = npuc.compile(model_of(f"float{list(shape)} x", "y = Softmax(x)"), engine="numpy")
    with pytest.raises(npuc.Error, match="too many axes for NumPy"):
        program.run({"x": np.ones(shape, "f")})


def test_a_stride_past_int64():
    model = model_of(IMAGE, f"y = Conv<strides=[{2**63 - 1},1]>(x, w)")
    with pytest.raises(npuc.Error, match="does not fit in 64 bits"):
        npuc.compile(model).run({"x": np.ones((1, 2, 6, 6), "f")})


def test_a_long_string_that_is_not_closed(tmp_path):
    path = tmp_path / "open.mlir"
    path.write_text('"' + "a" * 200)
    with pytest.raises(npuc.Error, match="closing string"):
        npuc.load(path)


OUT_OF_MEMORY = """
import resource, numpy, npuc, mutations
body = "y = Conv<pads=[20000,20000,20000,20000], strides=[20000,20000]>(x, w)"
model = mutations.model_of(mutations.IMAGE, body)
program = npuc.compile(model, engine="numpy", threads=1)
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
try:
    program.run({"x": numpy.ones((1, 2, 6, 6), "f")})
except npuc.Error as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_memory_that_runs_out_below_the_limit():
    command = [sys.executable, "-c", OUT_OF_MEMORY]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, timeout=60)
    assert done.stdout.startswith(b"out of memory: Unable to allocate"), done.stderr
