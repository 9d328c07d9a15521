"""Every rule fires on its own example, and leaves its values alone."""

import numpy as np
import pytest
from npuc.dialects.function import main_function
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.evaluate import evaluate_function
from npuc.rewrites.examples import build_example
from npuc.rewrites.library import RULES
from npuc.rewrites.rule import Context
from npuc.targets.files import load_target

TOLERANCES = {"exact": 0, "real": 1e-5}


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_example_fires_and_keeps_its_values(rule):
    module = build_example(rule)
    function, random = main_function(module), np.random.default_rng(0)
    inputs = [random.standard_normal(t.shape).astype(t.dtype) for t in rule.example_inputs]
    before = evaluate_function(function, inputs)

    assert (
        apply_rules(module, [rule], Context(target=load_target(rule.target))).applied[rule.name] > 0
    )

    module.verify()
    tolerance = TOLERANCES[rule.exactness]
    for got, want in zip(evaluate_function(function, inputs), before, strict=True):
        np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)
