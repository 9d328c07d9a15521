"""Smaller weights for x86 CPUs without VNNI, which add two 8-bit products in 16 bits."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.quant.notes import REDUCED
from ..rewrites.pipeline import Pass
from .integer_ops import computed_ops
from .layers import Layer, layer_of


@dataclass(frozen=True)
class ReduceRange(Pass):
    """Mark the layers whose weights stay within ±64, so that no pair of products saturates."""

    name = "reduce-range"

    def run(self, module: ModuleOp) -> None:
        for op in computed_ops(main_function(module)):
            if (layer := layer_of(op)) and not _is_depthwise(layer):
                REDUCED.set(op, True)


def _is_depthwise(layer: Layer) -> bool:
    """Runtimes widen the codes of such a layer before they multiply them."""
    one_to_one = layer.weights.shape[:2] == (layer.groups, 1)
    return isinstance(layer.op, nn.Conv) and layer.groups > 1 and one_to_one
