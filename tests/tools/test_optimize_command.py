"""What `npuc optimize` and `npuc rules` say, and rules that users bring."""

import json

import npuc
import onnx
import pytest
from builder import Builder
from npuc.rules import nn, rule
from npuc.tools.cli import main

RULE_FILE = """\
from npuc.rules import nn, rule

@rule(nn.Tanh, (4,))
def replace_tanh(op: nn.Tanh):
    return {}
"""


def network():
    g = Builder()
    fused = g.batchnorm(g.Conv(g.input(1, 2, 5, 5), g.normal(3, 2, 3, 3)), 3)
    shared = g.Conv(g.Tanh(fused, name="tanh"), g.normal(3, 3, 1, 1), name="shared")
    return g.model(shared, g.batchnorm(shared, 3, name="norm"))


@pytest.fixture
def optimize(tmp_path, capsys):
    onnx.save(network(), tmp_path / "in.onnx")

    def run(*flags, rules=None):
        if rules is not None:
            (tmp_path / "mine.py").write_text(rules, encoding="utf-8-sig")
            flags = (*flags, "--rules", str(tmp_path / "mine.py"))
        code = main(["optimize", str(tmp_path / "in.onnx"), "-o", str(tmp_path / "o.onnx"), *flags])
        out, err = capsys.readouterr()
        assert (tmp_path / "o.onnx").exists() == (code == 0)
        return err if code else json.loads(out) if "--json" in flags else out

    return run


def test_the_log(optimize, tmp_path):
    log = optimize("--json")
    size = {row["measure"]: (row["before"], row["after"]) for row in log["size"]}
    assert log["loops"] == [{"loop": 1, "rule": "fuse-conv-batchnorm", "applied": 1}]
    assert (size["nodes"], size["parameters"]) == ((5, 4), (87, 78))
    assert size["bytes"] == tuple((tmp_path / f).stat().st_size for f in ("in.onnx", "o.onnx"))
    assert log["verification"] == [
        {"verified": 1, "unverified": 0, "rejected": 0, "whole_model": "same"}
    ]
    assert "fuse-conv-batchnorm" in optimize()
    assert "verification" not in optimize("--json", "--no-verify")
    assert optimize("--json", "--disable", "fuse-conv-batchnorm")["loops"] == []


@pytest.mark.parametrize("node", [(), ("norm",), ("shared",)])
def test_explain(optimize, node):
    misses = optimize("--json", "--explain", *node)["misses"]
    found = {(miss["node"], miss["rule"], miss["reason"]) for miss in misses}
    assert ("norm", "fuse-conv-batchnorm", "Conv has other users") in found


def test_explain_names_the_opset_that_would_fuse(tmp_path, capsys):
    text = """<ir_version: 9, opset_import: ["": 17]>
    g (float[4] x) => (float[4] y) { s = Softplus(x) t = Tanh(s) y = Mul(x, t) }"""
    onnx.save(onnx.parser.parse_model(text), path := str(tmp_path / "m.onnx"))
    assert main(["optimize", path, "-o", path, "--explain", "--json"]) == 0
    log = json.loads(capsys.readouterr().out)
    assert log["misses"][0]["try"] == "--opset 18"
    assert log["opsets"] == [{"with": "--opset 18", "nodes": 1}]


def test_explain_suggests_a_node(optimize):
    assert "no node 'shard'; did you mean 'shared'?" in optimize("--explain", "shard")


def test_a_users_rule_is_applied_and_can_be_disabled(optimize):
    rules = RULE_FILE.format("nn.Div(nn.Sinh(op.x).out, nn.Cosh(op.x).out).out")
    rules = rules.replace("(op.x)", "(nn.Clip(op.x, nn.constant(-20.), nn.constant(20.)).out)")
    assert {"rule": "replace-tanh", "applied": 1} in optimize("--json", rules=rules)["rules"]
    assert "replace-tanh" not in optimize("--disable", "replace-tanh", rules=rules)


def test_a_users_wrong_rule_is_left_out(optimize, caplog):
    log = optimize("--json", rules=RULE_FILE.format("nn.Softsign(op.x).out"))
    assert [(f["outcome"], f["nodes"]) for f in log["findings"]] == [("rejected", ["tanh"])]
    assert "rule replace-tanh was not applied to 'tanh': on random inputs" in caplog.text


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (RULE_FILE.format("op.y"), "mine.py:5: AttributeError"),
        (RULE_FILE.format("nn.Relu(op.x)"), "must return a value"),
        (RULE_FILE.format("("), "mine.py:5: "),
        (RULE_FILE.format("op.x").replace("replace_tanh", "remove_identity"), "already a rule"),
        ("import absent_module", "mine.py:1: ModuleNotFoundError"),
        ("", "has no function with @rule"),
    ],
)
def test_a_fault_in_a_rule_file_is_located(optimize, rules, message):
    assert message in optimize(rules=rules)


def test_rules_can_be_given_as_objects(caplog):
    @rule(nn.Relu, (4,), exactness="approximate")
    def replace_tanh(op: nn.Tanh):
        return nn.Softsign(op.x).out

    assert "replace-tanh" not in npuc.optimize(network(), rules=[replace_tanh]).applied
    assert "does not fire on its own example" in caplog.text
    with pytest.raises(npuc.Error, match="expected a @rule, a RewritePattern"):
        npuc.optimize(network(), rules=[len])


def test_rules_lists_every_stage(capsys):
    assert main(["rules", "--json"]) == 0
    categories = {rule["name"]: rule["category"] for rule in json.loads(capsys.readouterr().out)}
    assert categories["fuse-conv-batchnorm"] == "fuse"
    assert categories["layout-channels-last"] == "layout"
