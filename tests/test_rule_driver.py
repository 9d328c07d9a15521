"""What the driver does for every rule, shown with rules written for the purpose."""

import gc
import weakref

import numpy as np
import pytest
from npuc.dialects import nn
from npuc.dialects.definition import recording
from npuc.dialects.function import main_function, make_function, returned
from npuc.dialects.names import node_names, set_origin, tensor_names
from npuc.dialects.tensor_types import shape, tensor, to_attribute
from npuc.errors import Error, ShapeError
from npuc.kernels.arrays import F32
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.library import RULES
from npuc.rewrites.matching import producer, require
from npuc.rewrites.optimizer import optimize_graph
from npuc.rewrites.refine import refine_types, set_type
from npuc.rewrites.rule import Context, rule
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpTraits, Region
from xdsl.traits import IsolatedFromAbove

ad_hoc_rule = rule(nn.Relu, (2,))


def model(build, dims=(2, 2)):
    """Op `i`, not counting constants, comes from the node `n{i}` and makes the tensor `t{i}`."""
    body = Block(arg_types=[to_attribute(tensor(F32, dims))])
    with recording() as built:
        outputs = build(*body.args)
    body.add_ops(built)
    for i, op in enumerate(op for op in built if not isinstance(op, nn.Constant)):
        set_origin(op, [f"n{i}"], [f"t{i}"])
    results = [op.out for op in (outputs if isinstance(outputs, tuple) else [outputs])]
    return ModuleOp([make_function(body, results, ["x"], [f"y{i}" for i in range(len(results))])])


def ops(module):
    """The ops that compute something, once the module has proved valid and in order."""
    module.verify()
    function = main_function(module)
    defined = set(function.args)
    for op in function.body.ops:
        assert defined.issuperset(op.operands)
        defined.update(op.results)
    return [op for op in list(function.body.ops)[:-1] if not isinstance(op, nn.Constant)]


def reasons(report):
    return [decline.reason for declines in report.misses.values() for decline in declines]


def biased_product(x):
    weights = nn.constant(np.ones((2, 2), F32))
    return nn.Add(nn.Mul(nn.constant([1.0, 2.0]), nn.constant(3.0)).out, nn.MatMul(x, weights).out)


def test_a_rule_is_described_by_its_function():
    @ad_hoc_rule
    def replace_some_op(op: nn.Relu | nn.Tanh, context: Context):
        require(not context.disabled, "something is off")

    assert (replace_some_op.name, replace_some_op.category) == ("replace-some-op", "replace")
    assert replace_some_op.roots == (nn.Relu, nn.Tanh)
    report = apply_rules(model(nn.Tanh), [replace_some_op], Context(frozenset({"igemm"})))
    assert report.explain() == ["node 'n0' (nn.tanh): replace-some-op: something is off"]
    with pytest.raises(TypeError, match="annotated with the op classes"):
        ad_hoc_rule(lambda op: op.x)


def test_a_disabled_rule_does_not_fire():
    context = Context(frozenset({"fuse-linear-add"}))
    report = optimize_graph(model(biased_product), context)
    assert report.applied == {"remove-constant-subgraph": 1}


def test_a_miss_leaves_no_trace():
    @ad_hoc_rule
    def builds_then_declines(op: nn.Add):
        nn.Relu(nn.Tanh(op.a).out)
        require(False, "no")

    module = model(biased_product)
    before = str(module)
    assert reasons(apply_rules(module, [builds_then_declines])) == ["no"]
    assert str(module) == before
    assert all(operand.has_one_use() for operand in ops(module)[-1].operands)


def test_a_change_of_type_is_refused():
    @ad_hoc_rule
    def flattens(op: nn.Relu):
        return nn.Flatten(op.x, 0).out

    report = apply_rules(model(nn.Relu), [flattens])
    assert reasons(report) == ["the result would change from float32[2, 2] to float32[1, 4]"]


def test_rules_that_undo_each_other_are_named():
    @ad_hoc_rule
    def there(op: nn.Relu):
        return nn.Tanh(op.x).out

    @ad_hoc_rule
    def back(op: nn.Tanh):
        return nn.Relu(op.x).out

    with pytest.raises(Error, match=r"no fixed point.*back, there"):
        apply_rules(model(nn.Relu), [there, back])


@pytest.mark.parametrize(("reverse", "order"), [(False, ["n0", "n1"]), (True, ["n1", "n0"])])
def test_visiting_order(reverse, order):
    seen = []

    @ad_hoc_rule
    def watches(op: nn.Elementwise):
        seen.extend(node_names(op))
        require(False, "only watching")

    apply_rules(model(lambda x: nn.Tanh(nn.Relu(x).out)), [watches], reverse=reverse)
    assert seen == order


def test_new_ops_inherit_nodes_and_tensor_names():
    module = model(biased_product)
    report = optimize_graph(module)
    (gemm,) = ops(module)
    assert sorted(node_names(gemm)) == ["n0", "n1", "n2"]
    assert (node_names(gemm)[-1], tensor_names(gemm)) == ("n2", ("t2",))
    assert report.loops == [{"remove-constant-subgraph": 1, "fuse-linear-add": 1}]


def test_a_removed_no_op_leaves_its_name_to_no_one():
    module = model(lambda x: nn.Identity(nn.Relu(x).out))
    optimize_graph(module)
    assert [(node_names(op), tensor_names(op)) for op in ops(module)] == [(("n0",), ("t0",))]


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_chain_merges_in_one_loop(reverse):
    def chain(x):
        for _ in range(3001):
            x = nn.Transpose(x).out
        return x.owner

    module = model(chain)
    report = apply_rules(module, [RULES["layout-merge-transposes"]], reverse=reverse)
    (merged,) = ops(module)
    assert report.loops == [{"layout-merge-transposes": 3000}]
    assert node_names(merged) == tuple(f"n{i}" for i in range(3001))


def test_an_op_that_moves_keeps_its_own_name():
    @ad_hoc_rule
    def sinks(op: nn.Relu):
        transpose = producer(op.x, nn.Transpose, only_use=True)
        return transpose.replacing(x=nn.Relu(transpose.x).out).out

    module = model(lambda x: nn.Relu(nn.Relu(nn.Transpose(x).out).out))
    apply_rules(module, [sinks])
    assert [node_names(op) for op in ops(module)] == [("n1",), ("n2",), ("n0",)]


def test_old_weights_are_freed_without_the_collector():
    module = model(
        lambda x: nn.Mul(nn.MatMul(x, nn.constant(np.eye(2), F32)).out, nn.constant(2.0))
    )
    weights = weakref.ref(nn.constant_value(ops(module)[0].b))
    gc.disable()
    try:
        optimize_graph(module)
        assert weights() is None
    finally:
        gc.enable()


def test_a_folded_shape_refines_users_and_signature():
    def build(x):
        return nn.Relu(nn.Reshape(x, nn.Add(nn.ints([0, 2]), nn.ints([1, 2])).out).out)

    module = model(build)
    optimize_graph(module)
    function = main_function(module)
    assert shape(returned(function)[0]) == (1, 4)
    assert function.function_type.outputs.data == (to_attribute(tensor(F32, (1, 4))),)


def test_refining_names_the_node_that_does_not_fit():
    function = main_function(model(biased_product, ("n", "k")))
    set_type(function.args[0], tensor(F32, (5, 3)))
    with pytest.raises(ShapeError, match=r"node 'n1' \(nn.matmul\): inner extents: 3 is not 2"):
        refine_types(function)


@ad_hoc_rule
def fuse_siblings(op: nn.Mul):
    """Rebuilds a Mul and the Sub of its first operand, each from both second operands."""
    subs = [use.operation for use in op.a.uses if isinstance(use.operation, nn.Sub)]
    require(subs, "no sibling")
    both = nn.Add(op.b, subs[0].b).out
    return {op.out: nn.Div(op.a, both).out, subs[0].out: nn.Div(both, op.a).out}


@pytest.mark.parametrize("reverse", [False, True])
def test_siblings_are_replaced_in_a_valid_order(reverse):
    def build(x):
        early_user = nn.Relu(nn.Sub(x, nn.constant(2.0)).out)
        return early_user, nn.Mul(x, nn.Tanh(nn.Sigmoid(x).out).out)

    module = model(build)
    assert apply_rules(module, [fuse_siblings], reverse=reverse).applied == {"fuse-siblings": 1}
    kinds = sorted(type(op).__name__ for op in ops(module))
    assert kinds == ["Add", "Div", "Div", "Relu", "Sigmoid", "Tanh"]


def test_siblings_that_depend_on_each_other_are_refused():
    module = model(lambda x: nn.Mul(x, nn.Relu(nn.Sub(x, nn.constant(2.0)).out).out))
    before = str(module)
    report = apply_rules(module, [fuse_siblings])
    assert reasons(report) == ["the replacement depends on a value that it replaces"]
    assert str(module) == before


@pytest.mark.parametrize("isolated", [False, True])
def test_only_open_regions_are_entered(isolated):
    class Holder(Operation):
        name = "test.holder"
        traits = OpTraits(lambda: (IsolatedFromAbove(),) if isolated else ())

    module, inner = model(nn.Relu), Block(arg_types=[to_attribute(tensor(F32, (2,)))])
    inner.add_op(nn.Identity(inner.args[0]))
    block = main_function(module).body.block
    block.insert_op_before(Holder(regions=[Region(inner)]), block.last_op)
    assert bool(apply_rules(module, [RULES["remove-identity"]]).applied) != isolated
