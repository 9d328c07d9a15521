"""`nn` to the `nn` that the TFLite writer takes: TFLite Micro's ops, and a scale between any two.

TFLite's operators are as large as those of `nn` and carry scales, which `npu` has turned into
multipliers. So the file is written from here.
"""

from xdsl.dialects.builtin import ModuleOp

from ...dialects.function import main_function
from ...rewrites.decompose.recurrent import unroll_layers
from ...rewrites.rule import Context
from ...targets.files import amended, load_target
from .affine import absorb_affine
from .editing import rewrite_all
from .in_integers import spell_in_integers
from .scales import add_scales
from .spelling import spell_out

_LACKING = ["attention", "rotary_embedding", "glu", "einsum", "pow", "scan"]
_MOST_STEPS = 1024


def tflite_context() -> Context:
    """The one to optimize in: its rules recover what has an operator, and take the rest apart."""
    return Context(
        target=amended(load_target("tflite"), lacks=_LACKING, unrolled_steps=_MOST_STEPS)
    )


def lower_to_tflite(module: ModuleOp) -> None:
    function = main_function(module)
    unroll_layers(module, tflite_context())
    rewrite_all(function, lambda op: spell_out(op, keeping_quantizable=True))
    rewrite_all(function, absorb_affine)
    add_scales(function)
    rewrite_all(function, lambda op: spell_in_integers(op) or spell_out(op))
    add_scales(function)
