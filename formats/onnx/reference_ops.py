"""The operators in which `onnx.reference` departs from ONNX Runtime. They go by class name."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper
from onnx.reference.op_run import OpRun
from onnx.reference.ops import op_cast, op_if

from ...kernels.arrays import BOOL, Array, DType, is_float
from .ml_operators import ZipMap

_SPECIAL_NUMBERS = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}


class Optional(OpRun):
    """The evaluator's own wraps the value in a list, which the ops that read it do not unwrap."""

    def _run(self, *values: Any, **attributes: Any) -> tuple[Any]:
        return (values[0] if values else None,)

    run = _run  # The inherited one refuses None as a result.


class Identity(Optional):
    """The evaluator's own refuses an empty optional."""


class If(op_if.If):
    """The evaluator's own refuses an empty optional."""

    def run(self, *values: Any, **scope: Any) -> tuple[Any, ...]:
        branch = getattr(self, "then_branch" if values[0].item() else "else_branch")
        return tuple(branch.run(None, scope["context"]))


class Cast(OpRun):
    """The evaluator's own spells and reads numbers as Python does."""

    def _run(self, *values: Any, **attributes: Any) -> tuple[Array]:
        (x,) = values
        to = attributes["to"]
        if to == TensorProto.STRING and x.dtype.kind not in "OU":
            return (np.array([*map(_spelled, x.flat)], object).reshape(x.shape),)
        if to != TensorProto.STRING and x.dtype.kind in "OU":
            x = _parsed(x, helper.tensor_dtype_to_np_dtype(to))
        return (op_cast.cast_to(x, to, attributes["saturate"], attributes["round_mode"]),)


def _spelled(number: Any) -> str:
    if not is_float(number.dtype):
        return str(int(number))
    digits = f"{float(number):.8g}"
    return _SPECIAL_NUMBERS.get(digits, digits)


def _parsed(strings: Array, to: DType) -> Array:
    """An integer or a boolean is read up to its decimal point."""
    if is_float(to):
        return strings.astype(np.float64)
    whole = [int(string.partition(".")[0]) for string in strings.flat]
    wide = BOOL if to == BOOL else np.uint64 if to == np.uint64 else np.int64
    return np.array(whole, wide).reshape(strings.shape)


REPLACEMENTS: list[type[OpRun]] = [Optional, Identity, If, Cast, ZipMap]
