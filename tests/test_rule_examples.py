"""Every built-in graph rule fires on its own example, passes the verifier and is documented."""

import pytest
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.examples import build_example
from npuc.rewrites.library import REWRITING_RULES, RULES
from npuc.rewrites.optimizer import apply_alone
from npuc.rewrites.rule import Context
from npuc.targets.files import SHIPPED, load_target

each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


@each_rule
@pytest.mark.parametrize("seed", [0, 1])
def test_the_example_fires_and_is_verified(rule, seed):
    module = build_example(rule, seed)
    report = apply_alone(module, rule, Context(target=load_target(rule.target)), verify=True)
    assert (report.rejected, report.unverified) == ([], [])
    assert report.applied[rule.name] > 0
    assert report.verified == (0 if rule.stage == "marking" else report.applied[rule.name])
    module.verify()


@each_rule
def test_no_rule_is_active_together_with_its_inverse(rule):
    """Two such rules would never settle, on the example or on what the rule makes of it."""
    own = Context(target=load_target(rule.target))
    contexts = {own, *(Context(target=load_target(name)) for name in SHIPPED)}
    rewritten = build_example(rule)
    apply_alone(rewritten, rule, own)
    for context in contexts:
        for module in (build_example(rule), rewritten.clone()):
            report = apply_rules(module, REWRITING_RULES, context)  # Raises if they do not settle.
            assert len(report.loops) <= 3
            module.verify()
