"""Writes docs/operators.md from the results of ONNX's node tests. Run this file to renew it."""

from collections import Counter
from pathlib import Path

import onnx
from node_cases import cases_by_operator, check

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
OUTCOMES = ("compiled", "reference", "refused")
INTRODUCTION = """\
# Operators

What becomes of the node tests of onnx {version} in the NumPy engine, by operator.
`python tests/conformance/operator_table.py` writes this page, and a test keeps it current.

- **Compiled**: the results are right, and npuc computed every step.
- **Reference**: the results are right, and `onnx.reference` ran a node that npuc keeps as
  `nn.opaque`.
- **Refused**: npuc raised an `npuc.Error`.

A wrong result fails the tests, so it has no column. A test that spells out an operator's function
body counts for that operator. Left out are the tests with strings, sequences or optionals as inputs
or outputs, those with random results, image decoding, and the spelled-out LogSoftmax tests whose
expected values float16 cannot reach.

| Operator | Compiled | Reference | Refused |
|---|--:|--:|--:|
"""


def outcomes(operator):
    return Counter(check(case, case.model, "numpy") for case in cases_by_operator()[operator])


def row(operator, counts):
    return f"| {operator} | {' | '.join(str(counts[outcome]) for outcome in OUTCOMES)} |\n"


def page(results):
    rows = [row(operator, counts) for operator, counts in results.items()]
    version = ".".join(onnx.__version__.split(".")[:2])
    total = row("**All**", sum(results.values(), Counter()))
    return "".join([INTRODUCTION.format(version=version), total, *rows])


if __name__ == "__main__":
    PAGE.write_text(page({operator: outcomes(operator) for operator in cases_by_operator()}))
