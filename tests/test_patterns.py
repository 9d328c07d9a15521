"""Rules in xDSL's walker, and xDSL's patterns in our driver."""

import npuc
import numpy as np
import pytest
from builder import assert_matches, reference
from npuc.dialects.function import main_function
from npuc.dialects.names import node_names
from npuc.dialects.verification import verify_module
from npuc.rewrites.examples import build_example
from npuc.rewrites.library import REWRITING_RULES, RULES
from npuc.rewrites.optimizer import apply_alone
from npuc.rules import Context, Value, as_pattern, nn, producer, rule
from npuc.targets.files import load_target
from onnx.parser import parse_model
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

FEEDS = {"x": np.float32([-2, -1, 0.5, 3])}


def model(body):
    header = '<ir_version: 10, opset_import: ["": 17]> g (float[4] x) => (float[4] y)'
    return parse_model(f"{header} {{ {body} }}")


MODEL = model("t = Tanh(x) \n [minus] n = Neg(t) \n [cosine] c = Cos(n) \n y = Add(c, t)")


def op_names(module):
    return [op.name for op in main_function(module).body.ops]


@pytest.mark.parametrize("builtin", REWRITING_RULES, ids=lambda builtin: builtin.name)
def test_the_walker_rewrites_each_example_as_our_driver_does(builtin):
    context = Context(target=load_target(builtin.target))
    ours = build_example(builtin)
    apply_alone(ours, builtin, context)
    theirs = build_example(builtin)
    assert PatternRewriteWalker(as_pattern(builtin, context, verify=False)).rewrite_module(theirs)
    verify_module(theirs)
    assert sorted(op_names(theirs)) == sorted(op_names(ours))


def cos_of_negated(x):
    return nn.Cos(nn.Neg(x).out)


@rule(cos_of_negated, (4,))
def even_cosine(op: nn.Cos) -> Value:
    return nn.Cos(producer(op.x, nn.Neg).x).out


@rule(cos_of_negated, (4,))
def wrong_cosine(op: nn.Cos) -> Value:
    return nn.Sin(producer(op.x, nn.Neg).x).out


def test_the_walker_verifies_a_users_rule_and_keeps_node_names(caplog):
    module = npuc.load(MODEL).module
    rules = [wrong_cosine, even_cosine, RULES["remove-identity"]]
    PatternRewriteWalker(GreedyRewritePatternApplier([*map(as_pattern, rules)])).rewrite_module(
        module
    )
    assert op_names(module) == ["nn.tanh", "nn.cos", "nn.add", "func.return"]
    assert [node_names(op) for op in module.walk() if isinstance(op, nn.Cos)] == [
        ("minus", "cosine")
    ]
    assert "rule wrong-cosine was not applied" in caplog.text


class OnCosine(RewritePattern):
    def __init__(self, edit):
        self.edit = edit

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: nn.Cos, rewriter: PatternRewriter):
        if isinstance(negated := op.x.owner, nn.Neg):
            self.edit(op, negated, rewriter)


def replaces(op, negated, rewriter):
    rewriter.replace(op, nn.Cos(negated.x))


def edits_in_place(op, negated, rewriter):
    op.operands[0] = negated.x
    rewriter.erase(negated)


def replaces_wrongly(op, negated, rewriter):
    rewriter.replace(op, nn.Sin(negated.x))


def rewires_a_producer_unannounced(op, negated, rewriter):
    negated.operands[0] = negated.x.owner.x


def rewires_a_user(op, negated, rewriter):
    op.out.replace_all_uses_with(negated.out)


def erases_what_is_used(op, negated, rewriter):
    rewriter.erase(negated, safe_erase=False)


@pytest.mark.parametrize("edit", [replaces, edits_in_place])
def test_a_right_pattern_is_applied(edit):
    graph = npuc.optimize(MODEL, rules=OnCosine(edit))
    assert graph.applied == {"on-cosine": 1}
    assert op_names(graph.module) == ["nn.tanh", "nn.cos", "nn.add", "func.return"]
    assert_matches(reference(graph.to_onnx(), FEEDS), reference(MODEL, FEEDS))


@pytest.mark.parametrize(
    "edit", [replaces_wrongly, rewires_a_producer_unannounced, rewires_a_user, erases_what_is_used]
)
def test_a_wrong_pattern_leaves_the_graph_as_it_was(edit):
    graph = npuc.optimize(MODEL, rules=OnCosine(edit))
    assert str(graph.module) == str(npuc.load(MODEL).module)
    assert sum(len(list(op.results[0].uses)) for op in graph.module.walk() if op.results) == 5


def test_a_pattern_works_all_along_a_graph_larger_than_it_sees():
    steps = [f"n{i} = Neg(c{i}) \n c{i + 1} = Cos(n{i})" for i in range(60)]
    chain = model("\n".join(["c0 = Tanh(x)", *steps, "y = Sin(c60)"]))
    assert npuc.optimize(chain, rules=OnCosine(replaces)).applied == {"on-cosine": 60}


def test_a_pattern_that_raises_is_named():
    with pytest.raises(npuc.Error, match=r"rule on-cosine failed on .*ZeroDivisionError"):
        npuc.optimize(MODEL, rules=OnCosine(lambda *_: 1 / 0))
