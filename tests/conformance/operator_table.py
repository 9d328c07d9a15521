"""The page docs/operators.md from `expected.csv`."""

import csv
from collections import Counter
from pathlib import Path

import onnx

OUTCOMES = ("compiled", "reference", "refused")
INTRODUCTION = """\
# Operators

What becomes of the node tests of onnx {version} in the NumPy engine, by operator.
`python tests/pages.py` writes this page from `tests/conformance/expected.csv`,
and the tests hold npuc to that file.

- **Compiled**: the results are right, and npuc computed every step.
- **Reference**: the results are right, and `onnx.reference` ran a node that npuc keeps as
  `nn.opaque`.
- **Refused**: npuc raised an `npuc.Error`.

A wrong result fails the tests, so it has no column. A test that spells out an operator's function
body counts for that operator. Left out are the tests with strings, sequences or optionals as inputs
or outputs, those with random results, image decoding, and the spelled-out LogSoftmax tests whose
expected values float16 cannot reach.

ONNX Runtime's own operators have no node tests. They are listed under
[fused operators](fused-operators.md) and [quantized models](quantized-models.md).

| Operator | Compiled | Reference | Refused |
|---|--:|--:|--:|
"""


def expected_outcomes():
    """No script writes these, so that renewing the page cannot accept a regression."""
    rows = csv.DictReader(Path(__file__).with_name("expected.csv").read_text().splitlines())
    return {row["operator"]: Counter({key: int(row[key]) for key in OUTCOMES}) for row in rows}


def row(operator, counts):
    return f"| {operator} | {' | '.join(str(counts[outcome]) for outcome in OUTCOMES)} |\n"


def render():
    results = expected_outcomes()
    rows = [row(operator, counts) for operator, counts in results.items()]
    version = ".".join(onnx.__version__.split(".")[:2])
    total = row("**All**", sum(results.values(), Counter()))
    return "".join([INTRODUCTION.format(version=version), total, *rows])
