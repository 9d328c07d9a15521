"""Codes that stay inside the model take the sign that the machine's dot product wants.

Adding 128 to both a code and its zero point changes no value, and saves a copy before each kernel.
"""

from ...dialects import quant
from ...dialects.tensor_types import Value
from ...kernels.arrays import I8, U8, DType
from ...rewrites.matching import require
from ...rewrites.quant.grids import example_pair
from ...rewrites.quant.parameters import with_other_sign
from ...rewrites.rule import Context, rule
from .codes import rounded


def _recoded(op: quant.Quantize, to: DType, context: Context) -> dict[Value, Value]:
    require(not context.target.quantized, "the target has codes of its own")
    require({op.code_type, to} == {I8, U8}, f"the codes are {op.code_type.name}")
    return with_other_sign(op.out)


@rule(rounded, (3, 4), exactness="exact", stage="lowering", target="cpu")
def quant_unsigned_codes(op: quant.Quantize, context: Context) -> dict[Value, Value]:
    """DQ(Q(x)) in int8 -> the same in uint8, on a machine whose dot product takes that"""
    return _recoded(op, U8, context)


def _unsigned(x: Value) -> Value:
    return example_pair(x, 0.05, 3, U8)


@rule(_unsigned, (3, 4), exactness="exact", stage="lowering", target="cpu")
def quant_signed_codes(op: quant.Quantize, context: Context) -> dict[Value, Value]:
    """DQ(Q(x)) in uint8 -> the same in int8, on a machine whose dot product takes that"""
    return _recoded(op, I8, context)


RECODINGS = {U8: quant_unsigned_codes, I8: quant_signed_codes}
"""By the codes that they give. One at most is switched on."""
