"""ONNX's node tests, and what becomes of each in npuc."""

import warnings
from collections import defaultdict
from functools import cache

import npuc
import numpy as np
import onnx
from kernel_checks import assert_engine
from onnx.backend.test.case.node import collect_testcases

RANDOM = ("bernoulli", "training_dropout", "random")
"""Their expected values come from one particular random generator."""


def _is_judged(case):
    """Numeric tensors in and out, and expected values that the graph as written can give."""
    values = [*case.model.graph.input, *case.model.graph.output]
    types = {value.type.tensor_type.elem_type for value in values}
    beyond_float16 = "small_log_probability_float16" in case.name and "expanded" in case.name
    return not (
        types & {onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING}
        or beyond_float16
        or any(word in case.name for word in (*RANDOM, "image_decoder"))
    )


@cache
def cases_by_operator():
    """A case that spells out an operator's function body counts for that operator."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = {case.name: case for case in collect_testcases(None)}
    grouped = defaultdict(list)
    for case in filter(_is_judged, cases.values()):
        nodes = cases.get(case.name.partition("_expanded")[0], case).model.graph.node
        grouped[next((n.op_type for n in nodes if n.op_type != "Constant"), "Constant")].append(
            case
        )
    return dict(sorted(grouped.items()))


def check(case, model, engine):
    """Run `model` on the data of `case`: "compiled", "reference" or "refused". Wrong raises."""
    inputs, wanted = case.data_sets[0]
    try:
        prepared = npuc.backend.prepare(model, engine=engine, threads=1)
        outputs = prepared.run(list(inputs))
    except npuc.Error:
        return "refused"
    for got, want in zip(outputs, wanted, strict=True):
        is_proto = isinstance(want, onnx.TensorProto)
        want = onnx.numpy_helper.to_array(want) if is_proto else np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
        rtol = 2**-6 if want.dtype.name in ("float16", "bfloat16") else case.rtol
        wide = complex if want.dtype.kind == "c" else float
        np.testing.assert_allclose(got.astype(wide), want.astype(wide), rtol, 1e-5, True, case.name)
    assert_engine(prepared.program, engine)
    on_reference = any(step.engine == "reference" for step in prepared.program.plan)
    return "reference" if on_reference else "compiled"
