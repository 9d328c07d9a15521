"""For targets with `arithmetic: tflite`: the integer recipes of TensorFlow Lite Micro's kernels.

Each rule starts at the Quantize that ends one such kernel. They are exact to the bit, so it matters
where they round, and whether a ratio of scales is worked out in float32 or in float64.
"""

from ....rewrites.rule import rules_in
from . import activations, averages, elementwise, products, softmax

RULES = rules_in(products, elementwise, activations, averages, softmax)
