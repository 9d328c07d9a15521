"""Einstein summation."""

import re
from collections import Counter

import numpy as np

from ...kernels.arrays import Array, widen
from ..definition import Values, op
from ..tensor_op import check
from ..tensor_types import Shape, Tensor, shape, tensor
from .base import NN
from .kinds import Kind
from .shapes import broadcast, same_dtype

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


@op("nn.einsum", onnx="Einsum")
class Einsum(NN):
    """The product of `inputs`, summed over the labels that the result of `equation` lacks."""

    inputs: Values
    equation: str

    def terms(self) -> tuple[list[str], str]:
        """The labels of each operand and of the result, with `.` for an ellipsis."""
        left, arrow, result = self.equation.replace(" ", "").partition("->")
        terms = left.split(",")
        check(all(map(_TERM.fullmatch, [*terms, result])), f"bad equation {self.equation!r}")
        check(len(terms) == len(self.inputs), f"{len(terms)} terms for {len(self.inputs)} operands")
        terms, result = [term.replace("...", ".") for term in terms], result.replace("...", ".")
        uses = Counter("".join(terms))
        if not arrow:
            result = "".join(sorted(label for label in uses if uses[label] == 1 or label == "."))
        known = set(result) <= {*uses, "."} and len(set(result)) == len(result)
        check(known, f"the result of {self.equation!r} has a new or repeated label")
        return terms, result

    def infer(self) -> Tensor:
        element, (terms, result) = Kind.NUMBERS.checked(same_dtype(*self.inputs)), self.terms()
        spans: dict[str, list[Shape | None]] = {".": []}
        for term, dims in zip(terms, map(shape, self.inputs), strict=True):
            for label, span in zip(term, _spans(term, dims), strict=True):
                spans.setdefault(label, []).append(span)
        merged = {label: broadcast(*found) for label, found in spans.items()}
        if "." in result and merged["."] is None:
            return tensor(element, None)
        return tensor(element, [dim for label in result for dim in merged[label] or ()])

    def compute(self, *inputs: Array) -> Array:
        terms, result = self.terms()
        summed = "." not in result  # NumPy refuses to sum over an ellipsis by itself.
        equation = f"{','.join(terms)}->{'.' * summed}{result}".replace(".", "...")
        y = np.asarray(np.einsum(equation, *map(widen, inputs), optimize=len(inputs) > 1))
        if summed and y.ndim > len(result):
            y = y.sum(axis=tuple(range(y.ndim - len(result))))
        return y.astype(inputs[0].dtype, copy=False)


def _spans(term: str, dims: Shape | None) -> list[Shape | None]:
    """The extents that each label of `term` stands for."""
    if dims is None:
        return [None if label == "." else (None,) for label in term]
    spare = len(dims) - len(term.replace(".", ""))
    check(spare == 0 or (spare > 0 and "." in term), f"term {term!r} for rank {len(dims)}")
    rest = iter(dims)
    return [tuple(next(rest) for _ in range(spare if label == "." else 1)) for label in term]
