"""The page docs/operators.md from `expected.csv`."""

import csv
from collections import Counter
from pathlib import Path

import onnx

OUTCOMES = ("compiled", "reference", "refused")
INTRODUCTION = """\
# Operators

ONNX comes with test cases for its operators. This table counts how npuc's NumPy engine does on
those of onnx {version}. The tests check each outcome against `tests/conformance/expected.csv`,
from which `python tests/pages.py` writes this page.

- **Compiled**: the results are right, and npuc computed every step.
- **Reference**: the results are right, but npuc has no op for one of the nodes. It keeps that node
  as `nn.opaque`, and `onnx.reference` runs it.
- **Refused**: npuc raised an `npuc.Error`.

A wrong result fails the tests, so it has no column. Some cases replace an operator by the function
that defines it, and those count for that operator. These cases are left out:

- those with strings, sequences or optionals as inputs or outputs
- those with random results
- image decoding
- the function form of LogSoftmax, where float16 cannot reach the expected values

ONNX Runtime's own operators have no such cases. They are listed under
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
