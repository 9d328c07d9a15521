"""`nn` to `npu`: rules that pick kernels and layouts, then rules that fill epilogues."""

from collections import Counter

from xdsl.dialects.builtin import ModuleOp

from ...rewrites.driver import apply_rules
from ...rewrites.layout.transposes import layout_drop_identity_transpose, layout_merge_transposes
from ...rewrites.remove.constants import remove_constant_subgraph
from ...rewrites.rule import Context, added_rules, rules_in
from ...targets.routes import refusal, set_refusal
from . import (
    accumulators,
    activation_tables,
    attention,
    codes,
    composites,
    compressed,
    epilogues,
    few_outputs,
    fitting,
    gathers,
    images,
    integer_arithmetic,
    integer_resize,
    integer_rows,
    layout,
    masks,
    matrices,
    quantized,
    rows,
    scatters,
    signs,
    tflite,
    upsampling,
    wide_codes,
    wide_products,
    wide_tables,
)
from .verdicts import keeping_verdicts, model_ops, note_verdicts

_INTEGER_ONLY = (masks, accumulators, integer_arithmetic, integer_resize, activation_tables)
TFLITE_RULES = [
    codes.quant_drop_around_movement,
    codes.quant_concat_rescale,
    *(one for one in tflite.RULES if one is not tflite.LAST_RULE),
]
"""They match whole ops from codes to codes, so they run before other rules take those apart."""
QUANTIZED_RULES = [
    *(
        one
        for one in rules_in(signs, quantized, wide_products, wide_codes)
        if one is not quantized.quant_float_fallback
    ),
    *(keeping_verdicts(one, asks=True) for one in rules_in(compressed)),
    *rules_in(codes, upsampling, *_INTEGER_ONLY, fitting, integer_rows, wide_tables),
    quantized.quant_float_fallback,  # The last resort.
]
KERNEL_RULES = [
    *map(
        keeping_verdicts,
        rules_in(
            layout, few_outputs, images, matrices, rows, attention, gathers, scatters, composites
        ),
    )
]
_ROUTE_RULES = {rule.name for rule in rules_in(images, matrices, rows)}
EPILOGUE_RULES = rules_in(epilogues)
LOWERING_RULES = [*tflite.RULES, *QUANTIZED_RULES, *KERNEL_RULES, *EPILOGUE_RULES]


def select_quantized_kernels(module: ModuleOp, context: Context) -> Counter[str]:
    """This comes first: the other rules would spell Quantize and Dequantize out."""
    original = model_ops(module)
    stages = [QUANTIZED_RULES]
    if context.target.arithmetic == "tflite":
        stages = [TFLITE_RULES, [*TFLITE_RULES, *QUANTIZED_RULES, tflite.LAST_RULE]]
    applied = Counter[str]()
    for stage in stages:
        rules = [*added_rules("lowering"), *stage]
        applied += apply_rules(module, rules, context, explain=False).applied
    if context.target.quantized:
        note_verdicts(module, original, context.target)
    return applied


def select_kernels(module: ModuleOp, context: Context) -> Counter[str]:
    recovered = attention.recover_attention(module, context)
    rules = [
        *added_rules("lowering"),
        layout_drop_identity_transpose,
        keeping_verdicts(layout_merge_transposes),
        remove_constant_subgraph,
        *KERNEL_RULES,
    ]
    report = apply_rules(module, rules, context)
    for op, declines in report.misses.items():
        reasons = [decline.reason for decline in declines if decline.rule in _ROUTE_RULES]
        if reasons and not (context.target.quantized and refusal(op)):
            set_refusal(op, reasons[-1])
    return recovered + report.applied


def fuse_epilogues(module: ModuleOp, context: Context) -> Counter[str]:
    rules = [*added_rules("lowering"), *EPILOGUE_RULES]
    # Users first, so that each group is found whole, from its last op.
    return apply_rules(module, rules, context, reverse=True, explain=False).applied
