"""The verdict on one application of a rule."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from ...dialects import nn
from ...dialects.tensor_types import UNKNOWN, Tensor, Value, dtype, type_of
from ...kernels.arrays import Array
from ..application import Application
from ..evaluate import evaluate
from ..rule import Exactness
from .inputs import PATTERNS, Shapes, make_inputs, possible_shapes, shrunk_shapes
from .piece import Piece
from .trial import Tolerance, first_error, says_anything

_MAX_REMEMBERED_BYTES = 1 << 16
"""A piece with a larger constant is not remembered, since that would keep the constant alive."""


class Verdict(NamedTuple):
    outcome: Literal["verified", "unverified", "rejected"]
    detail: str = ""


class Verifier:
    """Remembers its verdicts, since networks repeat their blocks."""

    def __init__(self) -> None:
        self._verdicts: dict[Hashable, Verdict] = {}

    def check(self, application: Application) -> Verdict:
        piece, exactness = Piece.of(application), application.rule.exactness
        verdict = self._judge(piece, exactness)
        if verdict.outcome == "verified":
            return verdict
        # Made-up inputs may be ones that cannot occur, such as negative results of a Relu.
        wider = piece.widened()
        if len(wider.ops) > len(piece.ops):
            second = self._judge(wider, exactness)
            if second.outcome == "verified" or verdict.outcome == "unverified":
                return second
        return verdict

    def _judge(self, piece: Piece, exactness: Exactness) -> Verdict:
        _, old, new = piece.structure
        if old == new:  # The same ops on the same operands, or nothing that anything reads.
            return Verdict("verified")
        sizes = (op.value.data.nbytes for op in piece.ops if isinstance(op, nn.Constant))
        if max(sizes, default=0) > _MAX_REMEMBERED_BYTES:
            return _evaluate(piece, exactness)
        key = (exactness, piece.structure)
        if key not in self._verdicts:
            self._verdicts[key] = _evaluate(piece, exactness)
        return self._verdicts[key]


def _evaluate(piece: Piece, exactness: Exactness) -> Verdict:
    if obstacle := _obstacle(piece):
        return Verdict("unverified", obstacle)
    # Short axes can only acquit: a rule may rightly depend on the true extents.
    if (shrunk := shrunk_shapes(piece)) is not None:
        verdict = _run_patterns(piece, shrunk, exactness, true_extents=False)
        if verdict.outcome == "verified":
            return verdict
    verdict = Verdict("unverified")
    for shapes in possible_shapes(piece):
        verdict = _run_patterns(piece, shapes, exactness, true_extents=True)
        if verdict.outcome != "unverified":
            break
    return verdict


def _obstacle(piece: Piece) -> str | None:
    for value in piece.inputs:
        if dtype(value) == UNKNOWN:
            return f"an operand is only known to be {type_of(value)}"
    for op in (inner for outer in piece.ops for inner in outer.walk()):
        if isinstance(op, nn.Opaque):
            return "it involves an operator that npuc does not know"
        if isinstance(op, nn.NN) and not op.deterministic:
            return "it involves random numbers"
        if isinstance(op, nn.Loop):
            return "a loop might never end on made-up inputs"
    return None


def _run_patterns(
    piece: Piece, shapes: Shapes, exactness: Exactness, *, true_extents: bool
) -> Verdict:
    tolerance = Tolerance.of(piece, exactness)
    # Rounding errors swamp huge values, so they are for the rules that make none.
    patterns = [name for name in PATTERNS if name != "huge" or tolerance.exactness == "exact"]
    verdict = Verdict("unverified", "the original is undefined on every input tried")
    for pattern in patterns if piece.inputs else patterns[:1]:
        try:
            inputs, wanted = _run_original(piece, shapes, pattern, true_extents)
        except Exception as error:  # Kernels are not written for operands that make no sense.
            if verdict.outcome == "unverified":
                verdict = Verdict("unverified", f"the original cannot be run: {error}")
            continue
        try:
            with np.errstate(all="ignore"):
                overflows = pattern == "large"
                error = first_error(piece, inputs, wanted, tolerance, may_overflow=overflows)
        except NotImplementedError:
            return Verdict("unverified", "the replacement has an op with no NumPy meaning")
        except Exception as failure:
            error = f"cannot be run: {failure}"
        if error:
            where = f"on {pattern} inputs " if piece.inputs else ""
            return Verdict("rejected", f"{where}the replacement {error}")
        if pattern not in ("zero", "small") and says_anything(wanted):
            verdict = Verdict("verified")
    return verdict


def _run_original(
    piece: Piece, shapes: Shapes, pattern: str, true_extents: bool
) -> tuple[dict[Value, Array], list[Array]]:
    inputs = make_inputs(shapes, pattern, as_indices=False)
    try:
        results = evaluate(piece.old, inputs)
    except Exception:
        inputs = make_inputs(shapes, pattern, as_indices=True)
        results = evaluate(piece.old, inputs)
    for value, array in zip(piece.old, results, strict=True):
        if true_extents and not type_of(value).compatible(Tensor(array.dtype, array.shape)):
            raise ValueError(f"no extents were found that give its result, {type_of(value)}")
    return inputs, results
