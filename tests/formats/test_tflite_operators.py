"""Each operator that is read gives the values of TFLite Micro or of LiteRT's reference kernels."""

import npuc
import numpy as np
import onnx
import pytest
from npuc.formats.tflite.reader.importer import READERS
from tflite_builder import build, random_values
from tflite_cases import CASES

CALLS = 3


def check(case, engine):
    content = build(*case.nets)
    net = case.nets[0]
    rng = np.random.default_rng(0)
    calls = [[random_values(t, rng) for t in net.inputs] for _ in range(CALLS)]
    wanted = list(case.judge(content, calls))
    program = npuc.compile(content, target="tflite", engine=engine)
    state = {}
    for feeds, outputs in zip(calls, wanted, strict=True):
        got = program.run({f"t{i}": x for i, x in enumerate(feeds)} | state)
        state = {name[:-5]: got.pop(name) for name in list(got) if name.endswith(".next")}
        for t, ours, theirs in zip(net.outputs, got.values(), outputs, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            limit = case.error if t.dtype == "float32" else case.codes if t.scale else 0
            relative = limit if t.dtype == "float32" else 0
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), relative, limit)
    return content


@pytest.mark.parametrize("name", CASES)
def test_values_and_onnx(name):
    content = check(CASES[name], "numpy")
    onnx.checker.check_model(npuc.load(content).to_onnx(), full_check=True)


@pytest.mark.parametrize("name", ["residual-block-int8", "lstm-int8", "svdf-int16", "while"])
def test_native_engine(name):
    check(CASES[name], "native")


def test_every_operator_has_a_case():
    tried = {op.kind for case in CASES.values() for net in case.nets for op in net.ops}
    assert tried == READERS.keys()
