"""For targets with `arithmetic: tflite`: the integer recipes of TensorFlow Lite Micro's kernels.

Each rule starts at the Quantize that ends one such kernel. They are exact to the bit, so it matters
where they round, and that every ratio of scales is worked out in float64.
"""

from ....rewrites.rule import rules_in
from . import activations, averages, elementwise, products, softmax, wide_tables

RULES = rules_in(products, elementwise, activations, wide_tables, averages, softmax)
LAST_RULE = elementwise.quant_tflite_quantize
"""It takes any Quantize, so it waits until no other rule does."""
