"""Importing control flow, functions and foreign nodes, and refusing graphs that are malformed."""

import contextlib

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.function import main_function, returned
from npuc.dialects.names import node_names
from npuc.dialects.tensor_types import UNKNOWN, ForeignType, dtype, shape
from npuc.formats.onnx import nodes
from npuc.formats.onnx.opaque import stored_model
from npuc.formats.onnx.value_types import type_proto
from npuc.rewrites.evaluate import evaluate_function
from onnx import AttributeProto, TensorProto, helper, numpy_helper, parser
from xdsl.transforms.common_subexpression_elimination import cse


def parse(text, opset=17):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]>'
    functions = text.replace("FUNCTION", f'<domain: "my", opset_import: ["": {opset}, "my": 1]>')
    return parser.parse_model(header + functions)


def ops(graph, kind):
    return [op for op in graph.module.walk() if isinstance(op, kind)]


def run(graph, *inputs):
    graph.module.verify()
    return evaluate_function(main_function(graph.module), inputs)


def assert_runs_like_the_oracle(model, *inputs, graph=None):
    feeds = {info.name: x for info, x in zip(model.graph.input, inputs, strict=True)}
    assert_matches(run(graph or npuc.load(model), *inputs), list(reference(model, feeds).values()))


def reloaded(graph, tmp_path):
    graph.save(tmp_path / "m.mlir")
    return npuc.load(tmp_path / "m.mlir")


def floats(*dims):
    return Builder().normal(*dims)


BRANCHES = """
g (bool c, float[N, K] x) => (float[] y) <float[3, 2] w = {1, 2, 3, 4, 5, 6}> {
    y = If(c) <then_branch = a () => (float[] t) { t = MatMul(x, w) },
               else_branch = b () => (float[] e) { e = Relu(x) }>
}"""
GROWING_LOOP = """
g (int64 n, float[2] x) => (float[] y, float[] all) {
    y, all = Loop(n, "", x) <body =
        b (int64 i, bool c, float[] v) => (bool d, float[] u, float[2] s) {
        d = Identity(c)
        u = Concat <axis = 0> (v, x)
        f = Cast <to = 1> (i)
        s = Mul(x, f)
    }>
}"""
SCAN = """
g (float[2] h, float[2, 5] x) => (float[] y, float[] all) {
    y, all = Scan(h, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
        scan_output_axes = [-1], body = b (float[2] a, float[2] e) => (float[2] s, float[2] t) {
            s = Add(a, e)
            t = Tanh(s)
        }>
}"""
SEQUENCE_LOOP = """
g (int64 n, float[2] x) => (float[] y) {
    empty = SequenceEmpty()
    r = Relu(x)
    full = Loop(n, "", empty) <body =
        b (int64 i, bool c, seq(float[2]) s) => (bool d, seq(float[2]) t) {
        d = Identity(c)
        t = SequenceInsert(s, r)
    }>
    y = ConcatFromSequence <axis = 0> (full)
}"""
CALLS = """
g (float[4] x) => (float[] y, float[] z) {
    [call] y = my.Twice <slope = 0.5> (x)
    z = my.Leak(x, x)
}
FUNCTION Twice <slope> (a) => (b) { t = my.Leak <alpha: float = @slope> (a)  b = Add(t, t) }
FUNCTION Leak <alpha: float = 0.25> (a, unused) => (b) { b = LeakyRelu <alpha: float = @alpha> (a) }
"""


@pytest.mark.parametrize("condition", [True, False])
def test_if(condition, tmp_path):
    model = parse(BRANCHES)
    graph = reloaded(npuc.load(model), tmp_path)
    (op,) = ops(graph, nn.If)
    assert len(nn.captured(op)) == 2
    assert_runs_like_the_oracle(model, np.array(condition), floats(4, 3), graph=graph)


@pytest.mark.parametrize("declared", [True, False])
def test_ill_typed_branch_fails_only_if_taken(declared, tmp_path):
    model = parse(BRANCHES.replace("N, K", "4, 5") if declared else BRANCHES)
    graph = reloaded(npuc.load(model, input_shapes={"x": (4, 5)}), tmp_path)
    x = floats(4, 5)
    assert ops(graph, nn.MatMul)
    assert_matches(run(graph, np.array(False), x), [np.maximum(x, 0)])
    with pytest.raises(npuc.Error, match="node 't'"):
        run(graph, np.array(True), x)


@pytest.mark.parametrize("trips", [0, 1, 3])
def test_loop_whose_value_grows(trips, tmp_path):
    model = parse(GROWING_LOOP)
    graph = reloaded(npuc.load(model), tmp_path)
    (loop,) = ops(graph, nn.Loop)
    assert shape(loop.body.block.args[2]) == (None,)
    assert list(map(shape, loop.results)) == [(None,), (None, 2)]
    assert_runs_like_the_oracle(model, np.array(trips), floats(2), graph=graph)


def test_scan():
    model = parse(SCAN)
    assert shape(ops(npuc.load(model), nn.Scan)[0].results[1]) == (2, 5)
    assert_runs_like_the_oracle(model, floats(2), floats(2, 5))


def test_opaque_loop_with_captures(tmp_path):
    model = parse(SEQUENCE_LOOP)
    graph = reloaded(npuc.load(model), tmp_path)
    _, loop, _ = ops(graph, nn.Opaque)
    assert loop.captures == ("r",)
    assert stored_model(loop).graph.node[0] == model.graph.node[2]
    assert_runs_like_the_oracle(model, np.array(3), floats(2), graph=graph)


def test_foreign_types_survive(tmp_path):
    model = parse("g (seq(float[N]) s, string[2] t) => (string[2] u) { u = Identity(t) }")
    function = main_function(reloaded(npuc.load(model), tmp_path).module)
    values = [*function.args, *returned(function)]
    assert all(isinstance(v.type, ForeignType) and dtype(v) == UNKNOWN for v in values)
    declared = [info.type for info in (*model.graph.input, *model.graph.output)]
    assert [type_proto(value.type) for value in values] == declared


def test_custom_node():
    text = "g (float[2] x) => (float[] y) <float[7] t> { [odd] t = my.Odd(x)  y = Relu(t) }"
    graph = npuc.load(parse(text))
    assert shape(ops(graph, nn.Relu)[0].out) == (7,)
    with pytest.raises(npuc.Error, match=r"node 'odd'.*cannot run my\.Odd"):
        run(graph, floats(2))


def test_random_nodes_stay_apart():
    text = "g (float[9] x) => (float[9] y) { a = R(x)  b = R(x)  y = Sub(a, b) }"
    graph = npuc.load(parse(text.replace("R(", "RandomUniformLike(")))
    cse(graph.module)
    assert len(ops(graph, nn.RandomUniformLike)) == 2
    assert run(graph, floats(9))[0].any()


def test_local_functions():
    model = parse(CALLS)
    graph = npuc.load(model)
    leaks = [(op.alpha, node_names(op)) for op in ops(graph, nn.LeakyRelu)]
    assert leaks == [(0.5, ("call",)), (0.25, ("z",))]
    assert_runs_like_the_oracle(model, floats(4))


def test_overloads():
    twins = "FUNCTION F (a) => (b) { b = Relu(a) }" * 2
    model = parse("g (float[4] x) => (float[4] y) { y = my.F(x) }" + twins)
    model.functions[1].overload = model.graph.node[0].overload = "smooth"
    model.functions[1].node[0].op_type = "Tanh"
    assert ops(npuc.load(model), nn.Tanh)


@pytest.mark.parametrize("node", ["HardSwish(x)", "Elu(x)", "LayerNormalization(x, x)"])
def test_standard_function_bodies(node, monkeypatch):
    monkeypatch.delitem(nodes._OPERATORS, node.partition("(")[0], raising=False)
    model = parse(f"g (float[6] x) => (float[6] y) {{ y = {node} }}", opset=18)
    assert not ops(npuc.load(model), nn.Opaque)
    assert_runs_like_the_oracle(model, floats(6))


def test_only_a_valid_node_becomes_opaque():
    text = "g (float[2] x) => (float[2] y) <float r = {0.5}, bool t = {1}> { y = Dropout(x, r, t) }"
    assert ops(npuc.load(parse(text)), nn.Opaque)
    with pytest.raises(npuc.Error, match=r"node 'y' \(Add\)"):
        npuc.load(parse(text.replace("Dropout(x, r, t)", "Add(x, t)")))


def test_recursion_and_bombs():
    main = "g (float[4] x) => (float[4] y) { y = my.F0(x) }"
    with pytest.raises(npuc.Error, match=r"node 'y'.*nest more than"):
        npuc.load(parse(main + "FUNCTION F0 (a) => (b) { b = my.F0(a) }"))
    step = "FUNCTION F{0} (a) => (b) {{ t = my.F{1}(a)  b = my.F{1}(t) }}"
    with pytest.raises(npuc.Error, match=r"node 'y'.*expand to more than"):
        npuc.load(parse(main + "".join(step.format(i, i + 1) for i in range(28))))


def test_deep_subgraphs():
    model = parse("g (bool c) => (bool y) { y = Identity(c) }")
    node = model.graph.node[0]
    for _ in range(40):
        node.op_type = "If"
        node = node.attribute.add(name="then_branch", type=AttributeProto.GRAPH).g.node.add()
    with pytest.raises(npuc.Error, match=r"node 'y'.*nest more than"):
        npuc.load(model)


def test_unsorted_nodes():
    model = parse("g (float[4] x) => (float[4] y) { y = Add(a, b)  b = Tanh(a)  a = Relu(x) }")
    assert_runs_like_the_oracle(model, floats(4))


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializer(indices):
    model = parse("g () => (float[2, 3] y) { y = Relu(w) }")
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    assert_matches(run(npuc.load(model)), [np.float32([[0, 7, 0], [0, 0, 8]])])
    model.graph.sparse_initializer[0].dims[0] = 1
    with pytest.raises(npuc.Error, match="initializer 'w': the sparse data does not fit"):
        npuc.load(model)


@pytest.mark.parametrize(
    ("location", "message"),
    [("link", "outside"), (None, "outside"), ("short", "has 8 bytes"), (".", "regular file")],
)
def test_bad_external_data(location, message, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "w").write_bytes(bytes(16))
    (folder / "short").write_bytes(bytes(8))
    (folder / "link").symlink_to(tmp_path / "w")
    model = parse("g () => (float[4] y) { y = Relu(w) }")
    tensor = model.graph.initializer.add(name="w", dims=[4], data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location or str(tmp_path / "w"))
    tensor.external_data.add(key="length", value="16")
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(npuc.Error, match=f"initializer 'w': .*{message}"):
        npuc.load(folder / "m.onnx")


def test_declared_outputs_are_kept():
    graph = npuc.load(parse("g (float[N] x) => (float[M] y) { y = Relu(x) }"))
    (declared,) = graph.module.attributes["onnx.output_types"]
    assert type_proto(declared) == helper.make_tensor_type_proto(TensorProto.FLOAT, ["M"])


@pytest.mark.parametrize("text", [BRANCHES, GROWING_LOOP, SCAN, SEQUENCE_LOOP, CALLS], ids=range(5))
def test_mutated_files_load_or_raise_an_error(text, tmp_path):
    whole, rng = parse(text).SerializeToString(), np.random.default_rng(0)
    for _ in range(150):
        mutant = bytearray(whole)
        mutant[rng.integers(len(whole))] = rng.integers(rng.choice([20, 256]))
        (tmp_path / "m.onnx").write_bytes(mutant)
        with contextlib.suppress(npuc.Error):
            npuc.load(tmp_path / "m.onnx").module.verify()
