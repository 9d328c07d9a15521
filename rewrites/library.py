"""The built-in graph rules. To add some, write a module of them and list it here."""

from . import combine, decompose, replace
from .fuse import (
    activations,
    attention,
    chains,
    conv,
    gated_unit,
    heads,
    input_affine,
    linear,
    norms,
    padding,
    parallel_linear,
    rotary,
    scalars,
    slices,
    softmax,
    views,
)
from .layout import concat_activation, constant_rows, ranks, reshapes, sinking, transposes
from .quant import equalize, pairs, parameters, spellings, weights
from .remove import (
    branches,
    constants,
    dead_code,
    duplicates,
    no_ops,
    pieces,
    redundant,
    scatters,
    shapes,
)
from .rule import Rule, rules_in

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in rules_in(
        # Removals come first: there is no point in improving an op that can go.
        dead_code,
        no_ops,
        weights,
        constants,
        spellings,
        pairs,
        parameters,
        shapes,
        branches,
        duplicates,
        pieces,
        redundant,
        scatters,
        views,
        transposes,
        # Formulas are recovered before other rules can take their constants apart.
        norms,
        activations,
        softmax,
        gated_unit,
        rotary,
        attention,
        heads,
        conv,
        linear,
        scalars,
        chains,
        padding,
        input_affine,
        slices,
        reshapes,
        sinking,
        parallel_linear,
        concat_activation,
        constant_rows,
        equalize,
        # What the target cannot run is fitted to it only once nothing above has improved it.
        ranks,
        *replace.MODULES,
        *decompose.MODULES,
        *combine.MODULES,
    )
}
"""By name, in the order in which they are tried on an op."""

REWRITING_RULES = [rule for rule in RULES.values() if rule.stage == "graph"]
MARKING_RULES = [rule for rule in RULES.values() if rule.stage == "marking"]
