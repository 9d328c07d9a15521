"""The work of optimizing grows in step with the graph. It is counted in calls, not in seconds."""

import cProfile

import npuc
import numpy as np
import onnx
import pytest

CONSTANTS = {
    "w": np.eye(4, dtype="f")[::-1],
    "b": np.arange(1, 5, dtype="f"),
    "zero": [0],
    "one": [1],
    "four": [4],
    "same": [4, 4],
    "pads": [0, 1, 0, 0],
}
STEPS = {
    "add": "{y} = Add({x}, b)",
    "cast": "{y} = Cast<to=1>({x})",
    "concat": "{y}s = Sin(x0) {y} = Concat<axis=0>({x}, {y}s)",
    "concat_self": "{y} = Concat<axis=0>(x0, {x})",
    "gather": "{y} = Gather<axis=0>({x}, {y}i)",
    "matmul": "{y} = MatMul({x}, {y}w)",
    "max": "{y} = Max({x}, {y}w)",
    "mul": "{y} = Mul({x}, {y}w)",
    "pad": "{y} = Pad({x}, pads)",
    "relu": "{y} = Relu({x})",
    "reshape": "{y} = Reshape({x}, same)",
    "residual": "{y}s = Sigmoid({x}) {y} = Add({x}, {y}s)",
    "slice": "{y} = Slice({x}, zero, {y}i, one)",
    "sum": "{y} = Sum({x}, {y}w)",
    "transpose": "{y}s = Transpose<perm=[1,0]>({x}) {y} = Sin({y}s)",
}


def graph_of(step, count, form):
    """`count` steps, each on the one before, or each on the input."""
    is_chain = form == "chain"
    body = [STEPS[step].format(x=f"x{i * is_chain}", y=f"x{i + 1}") for i in range(count)]
    outputs = f"x{count}" if is_chain else ", ".join(f"x{i + 1}" for i in range(count))
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 17]> g (float[4,4] x0) => ({outputs})'
        f"{{ {' '.join(body)} }}"
    )
    constants = dict(CONSTANTS)
    for i in range(1, count + 1):
        constants[f"x{i}w"] = CONSTANTS["w"] + np.float32(1 / (i + 9))
        constants[f"x{i}i"] = (
            [i % 3 + 1] if step == "slice" else [i % 4, i // 4 % 4, i // 16 % 4, 0]
        )
    for name in sorted({name for node in model.graph.node for name in node.input} & set(constants)):
        tensor = onnx.numpy_helper.from_array(np.asarray(constants[name]), name)
        model.graph.initializer.append(tensor)
    return npuc.load(model)


def calls_to_optimize(graph):
    with cProfile.Profile() as profile:
        npuc.optimize(graph, verify=False)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("form", ["chain", "fan"])
@pytest.mark.parametrize("step", STEPS)
def test_work_is_linear(step, form):
    npuc.optimize(graph_of(step, 3, form), verify=False)  # Imports are not counted.
    short, long = (calls_to_optimize(graph_of(step, count, form)) for count in (12, 48))
    assert long < 4.4 * short


def test_many_ops_on_one_operand():
    def fan(count):
        """Every op has one twin."""
        names = [f"y{i}" for i in range(2 * count)]
        body = [f"{y} = Elu<alpha={i % count + 2}.0>(x)" for i, y in enumerate(names)]
        model = onnx.parser.parse_model(
            '<ir_version: 10, opset_import: ["": 17]> g (float[4] x) => (y)'
            f"{{ {' '.join(body)} y = Concat<axis=0>({', '.join(names)}) }}"
        )
        return npuc.load(model)

    nodes = npuc.optimize(fan(40)).to_onnx().graph.node
    assert [node.op_type for node in nodes] == ["Elu"] * 40 + ["Concat"]
    assert calls_to_optimize(fan(160)) < 4.4 * calls_to_optimize(fan(40))


def test_a_chain_of_concats_is_one_rewrite():
    optimized = npuc.optimize(graph_of("concat", 1000, "chain"), verify=False)
    assert optimized.applied["fuse-concat-chain"] == 1
