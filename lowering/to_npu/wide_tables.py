"""For targets that have no floats: a 16-bit activation, by a table that interpolates."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, I8, I16, I32, U8, integer_range
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from .activation_tables import changing_range, codes_function
from .codes import rounded, table, unary_chain
from .fixed_point import (
    fixed,
    is_accumulator,
    is_wide,
    parameters,
    require_integer_only,
)

_TYPES = (I8, U8, I16)
_SEGMENT = 128
"""How many indices lie between two entries."""
_INDICES = np.arange(-(2**15), 2**15 + 1)
_TOLERANCE = 2 / 256
"""By what share of all its codes a table may miss: no more than one of 8 bits does."""


def _is_source(value: Value) -> bool:
    source = value.owner
    is_codes = isinstance(source, quant.Dequantize) and dtype(source.x) in _TYPES
    return is_codes or is_accumulator(value)


def _index_step(op: quant.Quantize, source: quant.Dequantize) -> float:
    """The finest at which an index covers all that `source` holds, or all that matters of it."""
    if is_accumulator(source.out):
        ends = changing_range(codes_function(op, source.out))
        return float(F32.type(max(map(abs, ends)) / 2**15))
    scale, zero = parameters(source)
    reach = max(abs(end - zero) for end in integer_range(dtype(source.x)))
    return scale * 2.0 ** np.ceil(np.log2(reach / 2**15))


def _wide_tanh(x: Value) -> Value:
    return quant.Quantize(nn.Tanh(rounded(x)).out, nn.constant(2.0**-14), nn.constant(0, I16)).out


@rule(_wide_tanh, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_wide_table(op: quant.Quantize, context: Context) -> Value:
    """Q(f(DQ(x))), from or to 16 bits -> a table of 512 straight segments, and a rescale"""
    require_integer_only(context)
    require(op.code_type in _TYPES and extents(op.x), "the result is not 8-bit or int16")
    real, chain = unary_chain(op, _is_source)
    require(is_wide(real) or op.code_type == I16, "no codes have 16 bits")
    require(real is not op.x and extents(real) == extents(op.x), "there is no activation")
    step = _index_step(op, producer(real, quant.Dequantize))
    require(step > 0, "the scale is negative")

    low, high = integer_range(op.code_type)
    middle = (low + high + 1) // 2
    wanted = codes_function(op, real)(_INDICES * step).astype(I32) - middle
    entries = wanted[::_SEGMENT]
    error = np.abs(np.interp(_INDICES, _INDICES[::_SEGMENT], entries) - wanted).max()
    require(error <= _TOLERANCE * (high - low), "it bends too sharply for a table")

    index = quant.Quantize(real, nn.constant(step, F32), nn.constant(0, I16)).out
    interpolated = table(index, entries.astype(I16), chain, context)
    return fixed(interpolated, 1 / _SEGMENT, op.code_type, context, (0, middle))
