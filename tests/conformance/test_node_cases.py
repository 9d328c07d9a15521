"""ONNX's node tests: in both engines, and again after export."""

from collections import Counter

import npuc
import onnx
import pytest
from node_cases import cases_by_operator, check
from operator_table import expected_outcomes

# The operators come from here, since making the cases would slow down every collection.
EXPECTED = expected_outcomes()
NATIVE_STRIDE = 3
"""Native code runs every third plain case of each operator, from the first."""


def plain_cases(operator):
    return [case for case in cases_by_operator()[operator] if "_expanded" not in case.name]


def test_every_operator_has_expected_outcomes():
    assert list(EXPECTED) == list(cases_by_operator())


@pytest.mark.parametrize("operator", EXPECTED)
def test_interpreter(operator):
    cases = cases_by_operator()[operator]
    assert Counter(check(case, case.model, "numpy") for case in cases) == EXPECTED[operator]


@pytest.mark.parametrize("operator", EXPECTED)
def test_native(operator):
    for case in plain_cases(operator)[::NATIVE_STRIDE]:
        if check(case, case.model, "native") == "refused":
            assert check(case, case.model, "numpy") == "refused", case.name


@pytest.mark.parametrize("operator", EXPECTED)
def test_export(operator):
    """Cases take turns at their own opset, the oldest, 13 and the newest."""
    opsets = (None, 11, 13, onnx.defs.onnx_opset_version())
    for turn, case in enumerate(plain_cases(operator)):
        try:
            model = npuc.load(case.model).to_onnx(opset=opsets[turn % len(opsets)])
        except npuc.Error:
            assert check(case, case.model, "numpy") != "compiled", case.name
            continue
        onnx.checker.check_model(model, full_check=True)
        if check(case, model, "numpy") == "refused":
            assert check(case, case.model, "numpy") == "refused", case.name
