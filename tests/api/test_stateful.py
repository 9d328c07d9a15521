"""A stateful program gives what feeding the state back to ONNX Runtime gives."""

import pickle
import re
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, literal_session
from kernel_checks import ENGINES
from npuc.dialects import loop
from npuc.engines import leg_compiler

from benchmarks import jobs

PAGE = Path(__file__).parents[2] / "docs" / "decoding.md"

DECODER = """<ir_version: 10, opset_import: ["": 23]>
decoder (int64[batch, new] input_ids, int64[batch, total] attention_mask,
         int64[batch, new] position_ids, float[batch, 1, past, 8] past_key,
         float[batch, 1, past, 8] past_value)
    => (float[batch, new, 26] logits, float[batch, 1, total, 8] present_key,
        float[batch, 1, total, 8] present_value)
<int64[4] heads = {0, 0, 3, 8}, int64[3] flat = {0, 0, 24}, int64[1] one = {1},
 int64[2] middle = {1, 2}, int64[2] around = {1, 3}, int64[4] repeats = {1, 3, 1, 1},
 int64[5] group = {1, 1, 3, 1, 1}, int64[4] all_heads = {0, 3, -1, 8}, int64[1] two = {2},
 int64 axis = {1}, float zero = {0}, float hidden = {-10000}> {
    word = Gather(words, input_ids)
    place = Gather(places, position_ids)
    x = Add(word, place)
    q0 = MatMul(x, wq)
    q1 = Reshape(q0, heads)
    q = Transpose<perm = [0, 2, 1, 3]>(q1)
    k0 = MatMul(x, wk)
    k = Unsqueeze(k0, one)
    v0 = MatMul(x, wv)
    v = Unsqueeze(v0, one)
    %s
    y1 = Transpose<perm = [0, 2, 1, 3]>(y)
    y2 = Reshape(y1, flat)
    logits = MatMul(y2, wo)
}"""
AS_AN_OP = """
    y, present_key, present_value = Attention<is_causal = 1>(q, k, v, , past_key, past_value)"""
SPELLED_OUT = """
    present_key = Concat<axis = 2>(past_key, k)
    present_value = Concat<axis = -2>(past_value, v)
    k1 = Unsqueeze(present_key, two)
    k2 = Expand(k1, group)
    k3 = Reshape(k2, all_heads)
    k4 = Transpose<perm = [0, 1, 3, 2]>(k3)
    v1 = Unsqueeze(present_value, two)
    v2 = Expand(v1, group)
    v3 = Reshape(v2, all_heads)
    counts = CumSum<exclusive = 1>(attention_mask, axis)
    keys = Unsqueeze(counts, middle)
    queries = Unsqueeze(position_ids, around)
    seen = LessOrEqual(keys, queries)
    bias = Where(seen, zero, hidden)
    raw = MatMul(q, k4)
    scores = Add(raw, bias)
    weights = Softmax(scores)
    y = MatMul(weights, v3)"""


def decoder(attention=SPELLED_OUT):
    model, g = onnx.parser.parse_model(DECODER % attention), Builder()
    shapes = {"words": (26, 8), "places": (200, 8), "wq": (8, 24), "wo": (24, 26)}
    for name, shape in (shapes | {"wk": (8, 8), "wv": (8, 8)}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(g.normal(*shape) / 2, name))
    return model


def tokens(count, seen, batch=1):
    return {
        "input_ids": np.random.default_rng(seen).integers(0, 26, (batch, count)),
        "attention_mask": np.ones((batch, seen + count), np.int64),
        "position_ids": np.tile(np.arange(seen, seen + count), (batch, 1)),
    }


class FedBack:
    """ONNX Runtime, with the state carried by hand."""

    def __init__(self, model, state):
        self.session, self.state = literal_session(model), state

    def run(self, feeds):
        names = [output.name for output in self.session.get_outputs()]
        outputs = dict(zip(names, self.session.run(None, feeds | self.state), strict=True))
        self.state = {
            name: outputs.pop(re.sub("past(_key_values)?", "present", name)) for name in self.state
        }
        return outputs


def empty_cache(batch=1):
    return dict.fromkeys(["past_key", "past_value"], np.zeros((batch, 1, 0, 8), np.float32))


@pytest.fixture(scope="module")
def compiled():
    return npuc.compile_stateful(decoder(), engine="numpy")


@pytest.fixture
def chat(compiled):
    return compiled.fork()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("attention", [AS_AN_OP, SPELLED_OUT], ids=["op", "spelled out"])
def test_one_program_reads_the_cache_in_place(attention, engine):
    model, seen = decoder(attention), 0
    theirs = FedBack(model, empty_cache(batch=2))
    with patch.object(
        leg_compiler, "build_executable", wraps=leg_compiler.build_executable
    ) as made:
        ours = npuc.compile_stateful(model, engine=engine, threads=2)
        for count in 5, 1, 1, 73, 1, 60, 1:  # The buffers fill up on the way.
            feeds = tokens(count, seen, batch=2)
            assert_matches(ours.run(feeds), theirs.run(feeds))
            seen += count
    assert_matches(ours.state, theirs.state)
    assert made.call_count == 1
    assert "nn.concat" not in {step.op for step in ours.plan}
    (kernel,) = (step for step in ours.plan if step.op == "npu.attention")
    assert kernel.engine == engine
    function = made.call_args.args[0]
    copies = [op for op in function.walk() if isinstance(op, loop.Copy)]
    assert not {loop.View.of(copy.source).buffer for copy in copies} & {*function.args}


def test_conversations_are_independent(chat):
    chat.run(tokens(4, 0))
    saved, others = chat.state, [chat.fork(), pickle.loads(pickle.dumps(chat))]
    want = chat.run(tokens(2, 4))
    chat.run(tokens(3, 6))
    chat.reset(saved)
    for conversation in (*others, chat):
        assert_matches(conversation.run(tokens(2, 4)), want)
    chat.reset()
    assert_matches(
        chat.run(tokens(3, 0, 2)), FedBack(decoder(), empty_cache(2)).run(tokens(3, 0, 2))
    )
    assert (list(chat.inputs), list(chat.outputs)) == (list(tokens(1, 0)), ["logits"])


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        (tokens(1, 4, batch=2), "present_key.*1 is not 2"),
        (tokens(1, 4) | {"input_ids": np.array([[99]])}, "an index is out of range"),
        (tokens(1, 4) | empty_cache(), "'past_key' is state"),
        (tokens(1, 4) | {"past_key.length": 0}, "has no input"),
        ({}, "'input_ids' .* was not fed"),
    ],
)
def test_a_failed_run_leaves_the_state(chat, feeds, message):
    chat.run(tokens(4, 0))
    before = chat.state
    with pytest.raises(npuc.Error, match=message):
        chat.run(feeds)
    assert_matches(chat.state, before)


def test_a_bad_state_is_refused(chat):
    with pytest.raises(npuc.Error, match="'logits' is not state"):
        chat.reset({"logits": np.zeros(1)})
    with pytest.raises(npuc.Error, match=r"'past_key' must be float32\[batch, 1, \?, 8\]"):
        chat.reset({"past_key": np.zeros((1, 1, 8, 3), np.float32)})


GROUPED = """<ir_version: 10, opset_import: ["": 17, "com.microsoft": 1]>
g (float[b, n, 32] q, float[b, n, 16] k, float[b, n, 16] v, int32[b] last, int64[b, t] mask,
   float[b, 2, p, d] past_key, float[b, 2, p, d] past_value)
    => (float[b, n, 32] y, float[b, 2, t, 8] present_key, float[b, 2, t, 8] present_value)
<int64 one = {1}> {
    extents = Shape(mask)
    length = Gather(extents, one)
    total = Cast<to = 6>(length)
    y, present_key, present_value = com.microsoft.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2, local_window_size = 4>
        (q, k, v, past_key, past_value, last, total)
}"""


@pytest.mark.parametrize("engine", ENGINES)
def test_samples_of_a_cache_may_have_different_lengths(engine):
    model, g = onnx.parser.parse_model(GROUPED), Builder()
    ours = npuc.compile_stateful(model, engine=engine)
    theirs = FedBack(model, dict.fromkeys(empty_cache(), np.zeros((2, 2, 0, 8), np.float32)))
    for new, total, last in (6, 6, [5, 5]), (1, 7, [6, 2]), (1, 8, [7, 3]):
        feeds = {"q": g.normal(2, new, 32), "k": g.normal(2, new, 16), "v": g.normal(2, new, 16)}
        feeds |= {"last": np.array(last, np.int32), "mask": np.ones((2, total), np.int64)}
        assert_matches(ours.run(feeds), theirs.run(feeds))
    assert_matches(ours.state, theirs.state)
    assert "nn.append" not in {step.op for step in ours.plan}


def parsed(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 17]>' + graph)


RECURRENT = parsed("""g (float[?, 2] x, float[?, 2] h) => (float[?, 2] y, float[?, 2] next) {
    next = Add(x, h)
    y = Neg(next) }""")


def test_other_state_is_fed_back():
    program = npuc.compile_stateful(RECURRENT, state={"h": "next"}, engine="numpy")
    x = np.ones((3, 2), np.float32)
    assert_matches([program.run({"x": x}) for _ in range(2)], [{"y": -x}, {"y": -2 * x}])
    assert_matches(program.state, {"h": 2 * x})


def test_a_log_that_nothing_reads_still_checks_what_is_appended():
    model = parsed("""g (float[n, w] x, float[p, w] past) => (float[t, w] present) {
        present = Concat<axis = 0>(past, x) }""")
    program = npuc.compile_stateful(model, engine="numpy")
    assert program.run({"x": np.ones((2, 3), np.float32)}) == {}
    with pytest.raises(npuc.Error):
        program.run({"x": np.ones((1, 1), np.float32)})
    assert_matches(program.state, {"past": np.ones((2, 3), np.float32)})


def test_a_first_shape_that_nothing_tells_is_asked_for():
    model = parsed("g (float x, float[a, b] h) => (float[a, b] next) { next = Add(x, h) }")
    program = npuc.compile_stateful(model, state={"h": "next"}, engine="numpy")
    with pytest.raises(npuc.Error, match="the first shape of state 'h'"):
        program.run({"x": np.float32(1)})


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (None, "no input is paired"),
        ({"g": "next"}, "has no input 'g'"),
        ({"h": "z"}, "has no output 'z'"),
        (["h"], "must map"),
    ],
)
def test_bad_pairs_are_refused(state, message):
    with pytest.raises(npuc.Error, match=message):
        npuc.compile_stateful(RECURRENT, state=state, engine="numpy")


def documented_generate():
    (code,) = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M)
    exec(code, names := {})
    return names["generate"]


def greedy(model, prompt, most):
    ids, seen = list(prompt), 0
    for _ in range(most):
        logits = model.run(tokens(len(ids) - seen, seen) | {"input_ids": np.array([ids[seen:]])})
        seen = len(ids)
        ids.append(int(logits["logits"][0, -1].argmax()))
    return ids


def test_the_documented_example_generates_text_and_is_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NPUC_CACHE_MB", "64")
    onnx.save(decoder(), path := tmp_path / "decoder.onnx")
    letters = SimpleNamespace(
        encode=lambda text: [ord(letter) - ord("a") for letter in text],
        decode=lambda ids: "".join(chr(ord("a") + number) for number in ids),
        eos_token_id=None,
    )
    want = letters.decode(greedy(FedBack(path, empty_cache()), letters.encode("once"), 12))
    assert documented_generate()(path, letters, "once", most=12) == want
    with patch.object(leg_compiler, "build_executable", side_effect=AssertionError):
        assert documented_generate()(path, letters, "once", most=12) == want
    assert "past_key" in npuc.compile(path).inputs


@pytest.mark.models
def test_smollm2_generates_what_onnx_runtime_does():
    if find_spec("torch") is None:
        pytest.skip("exporting the model takes the `bench` extra")
    path, prompt = jobs.model_path("chat_q4"), [504, 3575, 282, 4649, 314]
    names = [f"past_key_values.{layer}.{kind}" for layer in range(30) for kind in ("key", "value")]
    theirs = FedBack(path, dict.fromkeys(names, np.zeros((1, 3, 0, 64), np.float32)))
    numbers = SimpleNamespace(encode=list, decode=list, eos_token_id=None)
    assert documented_generate()(path, numbers, prompt, most=8) == greedy(theirs, prompt, 8)
