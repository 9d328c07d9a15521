"""For targets that have no floats: the masked scores of a Softmax, as 16-bit codes."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, F64, I16, I32, integer_range
from ...rewrites.legality import softmax_axes
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import as_codes, rounded
from .fixed_point import CODE_TYPES, fixed, parameters, real_constant, require_integer_only
from .support import constant_result, supported

_NEGLIGIBLE = 12
"""A score this far below the best of its row gets no weight, even in 16 bits."""
_COARSEST_STEP = 1 / 64
_ABSORBING = 1e4
"""Added to all of a row, more than this wipes out the scores' digits in float32."""
_LEAST, _MOST = integer_range(I16)


def _scaled_codes(value: Value) -> tuple[Value, float, float]:
    """The codes of `value`, the step between them, and how far they reach."""
    gain = 1.0
    if isinstance(scaling := value.owner, nn.Mul | nn.Div):
        factor = real_constant(scaling.b)
        require(factor.size == 1 and factor.item() > 0, "the factor is not one positive number")
        gain = factor.item() if isinstance(scaling, nn.Mul) else 1 / factor.item()
        value = scaling.a
    source = producer(value, quant.Dequantize)
    scale = parameters(source)[0] * gain
    require(dtype(source.x) in CODE_TYPES and scale > 0, "the codes are not 8- or 16-bit")
    low, high = integer_range(dtype(source.x))
    return source.x, scale, scale * (high - low)


def _causal(x: Value) -> Value:
    mask = nn.constant(np.triu(np.full((3, 3), -np.inf), 1), F32)
    return as_codes(nn.Softmax(nn.Add(rounded(x), mask).out).out, 1 / 120)


@rule(_causal, (3, 3), exactness="approximate", stage="lowering", target="npu")
def quant_masked_scores(op: nn.Add, context: Context) -> Value:
    """Softmax(DQ(x) + mask) -> Softmax(DQ(16-bit codes)), in which what is masked saturates

    A Softmax ignores what is added to a whole row, so the codes need no zero point.
    """
    require_integer_only(context)
    axes = softmax_axes(op.out)
    supported(require_integer_kernel, op, context.target)
    scores, mask = (op.a, op.b) if constant_result(op.a) is None else (op.b, op.a)
    codes, scale, reach = _scaled_codes(scores)
    if (known := constant_result(mask)) is None:
        mask_codes, mask_scale, mask_reach = _scaled_codes(mask)
        step = (reach + mask_reach) / (_MOST - _LEAST)
        require(step <= max(scale, _COARSEST_STEP), "the mask dwarfs the scores")
        shift = _MOST - _largest(codes, scale / step) - _largest(mask_codes, mask_scale / step)
        unshifted = fixed(mask_codes, mask_scale / step, I32, context)
        offsets = nn.Add(unshifted, nn.constant(shift, I32)).out
    else:
        known = np.array(known, F64, ndmin=len(extents(op.out)))
        best = known.max(axis=axes, keepdims=True)
        require((np.abs(best) <= _ABSORBING).all(), "a whole row is masked")
        step = (reach + _NEGLIGIBLE) / (_MOST - _LEAST)
        shift = _MOST - _largest(codes, scale / step)
        offsets = nn.constant(np.rint((known - best) / step).clip(2 * _LEAST) + shift, I32)
    total = nn.Add(fixed(codes, scale / step, I32, context), offsets).out
    return quant.Dequantize(fixed(total, 1, I16, context), nn.constant(step, F32)).out


def _largest(codes: Value, gain: float) -> int:
    return round(integer_range(dtype(codes))[1] * gain)
