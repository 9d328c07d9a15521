"""ONNX Runtime's fused operators: their values at any shape, their export, and what is refused."""

from functools import partial

import ml_dtypes
import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import check_every_shape

MS = {"domain": "com.microsoft"}
ANGLES = np.outer(np.arange(32), 1e4 ** -(np.arange(8) / 8))
ROTATIONS = np.cos(ANGLES), np.sin(ANGLES)


def tokens(g, n, features):
    return g.input(n, n + 2, features, declared=["batch", "new", features])


def per_token(g, n, high, dtype=np.int32, low=0):
    return g.input(value=g.ints((n, n + 2), low, high, dtype), declared=["batch", "new"])


def mask(g, n, form, past=0):
    keys = n + 2 + past
    ends = g.ints(n, 2, keys + 1, np.int32)
    value, dims = {
        "ends": (ends, ["batch"]),
        "spans": (np.concatenate([ends, np.ones_like(ends)]), ["twice"]),
        "keys": (g.ints((n, keys), 0, 2, np.int32) | (np.arange(keys) == 0), ["batch", "keys"]),
        "flag": (np.int32(np.arange(n)[:, None] % 2), ["batch", "keys"]),
        "pairs": (g.ints((n, n + 2, keys), 0, 2, np.int32), ["batch", "new", "keys"]),
    }[form]
    return g.input(value=value, declared=dims)


def attention(g, n, form="ends", **attributes):
    weights = g.normal(8, sum(attributes.get("qkv_hidden_sizes", [24])))
    operands = tokens(g, n, 8), weights, g.normal(weights.shape[1]), mask(g, n, form)
    return [g.Attention(*operands, num_heads=2, **attributes, **MS)]


def attention_with_past(g, n):
    x, keys = tokens(g, n, 8), mask(g, n, "keys", past=n)
    past = g.input(2, n, 2, n, 4, declared=[2, "batch", 2, "past", 4])
    options = {"num_heads": 2, "unidirectional": 1, "outputs": 2}
    return g.Attention(x, g.normal(8, 24), g.normal(24), keys, past, **options, **MS)


def quantized_attention(g, n):
    x = g.input(value=g.ints((n, n + 2, 8), 0, 99, np.uint8), declared=["batch", "new", 8])
    weights, scales = g.ints((8, 24), -60, 60, np.int8), g.positive(24) / 60
    zero_points = np.uint8(50), np.zeros(24, np.int8)
    operands = x, weights, g.normal(24), 0.02, scales, mask(g, n, "ends"), *zero_points
    return [g.QAttention(*operands, num_heads=2, **MS)]


def multi_head(g, n):
    q, k, v = (tokens(g, n, 8) for _ in range(3))
    added = g.input(1, 2, n + 2, 2 * n + 2, declared=[1, 2, "new", "keys"])
    past = [g.input(n, 2, n, 4, declared=["batch", 2, "past", 4]) for _ in range(2)]
    operands = q, k, v, g.normal(24), mask(g, n, "keys", past=n), added, *past
    return g.MultiHeadAttention(*operands, num_heads=2, unidirectional=1, outputs=3, **MS)


def cross_attention(g, n, biased=False):
    k, v = (g.input(n, 2, 2 * n, 4, declared=["batch", 2, "keys", 4]) for _ in range(2))
    bias = [g.normal(24)] if biased else []
    return [g.MultiHeadAttention(tokens(g, n, 8), k, v, *bias, num_heads=2, scale=0.3, **MS)]


def group_query(g, batch, new, past, lengths, total, packed=True, more=(), **attributes):
    def fresh(heads):
        return g.input(batch, new, 16 * heads, declared=["batch", "new", 16 * heads])

    qkv = [fresh(8), "", ""] if packed else [fresh(4), fresh(2), fresh(2)]
    caches = [g.input(batch, 2, past, 16, declared=["batch", 2, "past", 16]) for _ in range(2)]
    last = g.input(value=np.int32(lengths) - 1, declared=["batch"])
    whole = g.Cast(g.Gather(g.Shape(g.input(total, declared=["total"])), 0), to=6)
    rotations = ROTATIONS if attributes.get("do_rotary") else ("", "")
    operands = *qkv, *caches, last, whole, *rotations, *more
    return g.GroupQueryAttention(
        *operands, num_heads=4, kv_num_heads=2, outputs=3, **attributes, **MS
    )


def rotary(g, n, offset=False, **attributes):
    x = tokens(g, n, 64)
    positions = g.input(value=[n]) if offset else per_token(g, n, 32, np.int64)
    return [g.RotaryEmbedding(x, positions, *ROTATIONS, **attributes, **MS)]


def skip_norm(g, n, op_type, vectors):
    operands = tokens(g, n, 8), tokens(g, n, 8), *(g.normal(8) for _ in range(vectors))
    y, _, _, total = getattr(g, op_type)(*operands, epsilon=0.1, outputs=4, **MS)
    g.nodes[-1].output[1:3] = ["", ""]
    return y, total


def embedding(g, n, positions=False):
    tables = g.normal(9, 8), g.normal(12, 8), g.normal(2, 8), g.normal(8), g.normal(8)
    ids, segments, ones = per_token(g, n, 9), per_token(g, n, 2), per_token(g, n, 2)
    places = [per_token(g, n, 12)] if positions else []
    return g.EmbedLayerNormalization(ids, segments, *tables, ones, *places, outputs=3, **MS)


def gathered_bytes(g, n, bits, zero_points):
    data, ids = g.ints((7, 6 * bits), 0, 256, np.uint8), per_token(g, n, 9, np.int64, low=-9)
    more = [g.ints((7, -(-3 * bits // 8)), 0, 256, np.uint8)] if zero_points else []
    return [
        g.GatherBlockQuantized(data, ids, g.normal(7, 3), *more, bits=bits, block_size=16, **MS)
    ]


def gathered_nibbles(g, n, axis):
    data, zero_points = (g.ints((20, width), -8, 8, ml_dtypes.int4) for width in (20, 2))
    operands = data, per_token(g, n, 20), g.normal(20, 2), zero_points
    return [g.GatherBlockQuantized(*operands, block_size=16, gather_axis=axis, **MS)]


def convolution(g, n, **activation):
    x, z = (g.input(n, c, 5, 5, declared=["batch", c, 5, 5]) for c in (2, 3))
    return [g.FusedConv(x, g.normal(3, 2, 3, 3), g.normal(3), z, pads=[1] * 4, **activation, **MS)]


def gemm(g, n):
    operands = g.input(n, 8, declared=["rows", 8]), g.normal(5, 8), g.normal(5)
    activation = {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.4}
    return [g.FusedGemm(*operands, transB=1, alpha=0.5, beta=2.0, **activation, **MS)]


def matmul(g, n):
    a = g.input(8, 3, n, declared=[8, 3, "rows"])
    flags = {"transA": 1, "transBatchA": 1, "transBatchB": 1}
    return [g.FusedMatMul(a, g.normal(8, 3, 5), alpha=0.5, **flags, **MS)]


def gelus(g, n):
    x = g.FastGelu(g.Gelu(tokens(g, n, 8), **MS), g.normal(8), **MS)
    return [g.QuickGelu(g.BiasGelu(x, g.normal(8), **MS), alpha=1.5, **MS)]


CASES = {
    "attention": partial(attention, qkv_hidden_sizes=[8, 8, 4], scale=0.2),
    "attention_pairs": partial(attention, form="pairs", mask_filter_value=-2.0),
    "attention_with_past": attention_with_past,
    "quantized_attention": quantized_attention,
    "multi_head": multi_head,
    "cross_attention": cross_attention,
    "cross_attention_biased": partial(cross_attention, biased=True),
    "rotary": partial(rotary, interleaved=1),
    "rotary_offset": partial(rotary, offset=True, num_heads=2, rotary_embedding_dim=16),
    "skip_norm": partial(skip_norm, op_type="SkipLayerNormalization", vectors=3),
    "skip_rms_norm": partial(skip_norm, op_type="SkipSimplifiedLayerNormalization", vectors=2),
    "rms_norm": lambda g, n: [g.SimplifiedLayerNormalization(tokens(g, n, 8), g.normal(8))],
    "embedding": embedding,
    "embedding_positions": partial(embedding, positions=True),
    "gather_2": partial(gathered_bytes, bits=2, zero_points=True),
    "gather_4": partial(gathered_bytes, bits=4, zero_points=False),
    "gather_8": partial(gathered_bytes, bits=8, zero_points=True),
    "gather_rows": partial(gathered_nibbles, axis=0),
    "gather_in_blocks": partial(gathered_nibbles, axis=1),
    "conv": partial(convolution, activation="Clip", activation_params=[-1.0, 2.0]),
    "gemm": gemm,
    "matmul": matmul,
    "gelus": gelus,
}


def built(case, *sizes):
    g = Builder(opset=21)
    return g.unchecked_model(*case(g, *sizes)), g.feeds


def assert_exported_as_it_came(model, feeds):
    def fused(model):
        return [(node.domain, node.op_type) for node in model.graph.node if node.domain]

    graph = npuc.load(model)
    assert "nn.opaque" not in str(graph.module)
    written = graph.to_onnx()
    assert [n.op_type for n in written.graph.node] == [n.op_type for n in model.graph.node]
    optimized = npuc.optimize(model).to_onnx()
    assert fused(optimized) == fused(model)
    assert_matches(reference(optimized, feeds), reference(model, feeds))


@pytest.mark.parametrize("name", CASES)
def test_one_program_runs_every_shape(name):
    model, feeds = built(CASES[name], 2)
    check_every_shape(model, [feeds, *(built(CASES[name], n)[1] for n in (1, 3))])
    assert_exported_as_it_came(model, feeds)


@pytest.mark.parametrize(
    "options",
    [
        {"do_rotary": 1, "local_window_size": 3},
        {"packed": False, "do_rotary": 1, "rotary_interleaved": 1, "softcap": 0.7, "scale": 0.4},
    ],
)
def test_group_query_attention_follows_the_length_of_each_sample(options):
    steps = [
        (2, 5, 0, [5, 5], 5),  # A prompt.
        (1, 1, 5, [6], 6),  # A token.
        (1, 3, 5, [8], 8),  # A second prompt.
        (3, 1, 6, [7, 3, 1], 7),  # A ragged batch.
        (2, 1, 9, [4, 2], 4),  # A cache with room to spare.
    ]
    runs = [built(partial(group_query, **options), *step) for step in steps]
    check_every_shape(runs[0][0], [feeds for _, feeds in runs])
    model, feeds = runs[3]
    assert_exported_as_it_came(model, feeds)
    opened = npuc.optimize(model, target="cpu").to_onnx()
    assert not any(node.domain for node in opened.graph.node)
    assert_matches(reference(opened, feeds), reference(model, feeds))


def test_group_query_attention_takes_positions_and_a_bias():
    g = Builder()
    more = np.array([[9], [2]]), g.normal(2, 1, 1, 5)
    model = g.unchecked_model(*group_query(g, 2, 1, 4, [5, 3], 5, more=more, do_rotary=1))
    assert_matches(npuc.compile(model).run(g.feeds), reference(model, g.feeds))


def test_a_padded_prompt_is_right_up_to_its_length():
    model, feeds = built(partial(group_query, do_rotary=1), 2, 4, 0, [4, 2], 4)
    got, want = (
        list(r.values()) for r in (npuc.compile(model).run(feeds), reference(model, feeds))
    )
    assert_matches(got[0][0], want[0][0])
    assert_matches(got[0][1, :2], want[0][1, :2])
    assert_matches(got[1][1, :, :2], want[1][1, :, :2])


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_lengths_and_tokens_out_of_range_are_errors(engine):
    for length in (0, 7):
        model, feeds = built(group_query, 1, 1, 5, [length], 6)
        with pytest.raises(npuc.Error, match=r"GroupQueryAttention.*seqlens_k is out of range"):
            npuc.compile(model, engine=engine).run(feeds)
    model, feeds = built(embedding, 1)
    feeds["x0"][0, 1] = -1
    with pytest.raises(npuc.Error, match="a token is out of range"):
        npuc.compile(model, engine=engine).run(feeds)


@pytest.mark.parametrize("form", ["spans", "flag"])
def test_a_mask_may_give_the_first_key_too_or_one_flag_for_all(form):
    model, feeds = built(partial(attention, form=form), 2)
    assert_matches(npuc.compile(model).run(feeds), reference(model, feeds))


def test_an_op_that_is_not_expanded_computes_the_same():
    model, feeds = built(partial(group_query, do_rotary=1), 3, 1, 6, [7, 3, 1], 7)
    program = npuc.compile(model, disable=["decompose-fused", "decompose-composite"])
    assert "nn.group_query_attention" in [step.op for step in program.plan]
    assert_matches(program.run(feeds), reference(model, feeds))


def statistics(g, n):
    return g.SkipLayerNormalization(tokens(g, n, 8), g.normal(8), g.normal(8), outputs=2, **MS)


def one_token(g, n, **options):
    return group_query(g, 1, 1, n, [n + 1], n + 1, **options)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (partial(attention, do_rotary=1), "'do_rotary'"),
        (partial(attention, novelty=1), "'novelty'"),
        (partial(attention, scale=[1.0, 2.0]), "wrong type"),
        (partial(one_token, smooth_softmax=1), "smooth_softmax"),
        (partial(one_token, more=("", "", np.ones(4))), "input 11"),
        (partial(convolution, activation="Mystery"), "'Mystery'"),
        (statistics, "outputs"),
    ],
)
def test_what_is_not_implemented_is_kept_for_export_and_refused_by_compile(case, reason):
    model, _ = built(case, 2)
    assert npuc.load(model).to_onnx().graph.node[-1].attribute == model.graph.node[-1].attribute
    with pytest.raises(npuc.Error, match=f"{model.graph.node[-1].op_type}.*{reason}"):
        npuc.compile(model)


def test_the_domain_needs_no_import():
    model, feeds = built(gelus, 1)
    del model.opset_import[1:]
    assert_matches(npuc.compile(model).run(feeds), reference(model, feeds))
    assert "com.microsoft" in [entry.domain for entry in npuc.load(model).to_onnx().opset_import]


def test_compile_lists_every_op_that_cannot_run():
    g = Builder()
    x = g.First(g.First(g.input(3), domain="mine"), domain="mine")
    with pytest.raises(npuc.Error, match=r"(?s)mine\.First.*2 nodes.*com\.microsoft\.Second"):
        npuc.compile(g.unchecked_model(g.Second(x, **MS)))


def test_an_op_that_cannot_run_may_lie_in_a_branch_that_is_not_taken():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17, "mine": 1]>
        g (float[2] x, bool c) => (float[2] y) {
            y = If<then_branch = a () => (float[2] r) { r = Neg(x) },
                   else_branch = b () => (float[2] s) { s = mine.Mystery(x) }>(c) }""")
    got = npuc.compile(model).run({"x": np.float32([1, 2]), "c": np.array(True)})
    assert got["y"].tolist() == [-1, -2]


@pytest.mark.parametrize("activations", [np.float32, np.float16])
def test_weights_with_float16_scales_stay_compressed(activations):
    g = Builder(opset=21)
    x = g.input(value=g.normal(3, 64).astype(activations))
    scales = (2.0 ** g.ints((5, 2), -6, -2, np.int32)).astype(np.float16)  # So that none rounds.
    if activations == np.float16:
        codes = g.ints((5, 2, 16), 0, 256, np.uint8)
        y = g.MatMulNBits(x, codes, scales, K=64, N=5, block_size=32, **MS)
    else:
        centred = g.Sub(g.Cast(g.ints((64, 5), 0, 256, np.uint8), to=10), np.float16(99))
        y = g.MatMul(x, g.Cast(g.Mul(centred, g.input(value=scales[:, 0])), to=1))
    model = g.model(y)
    for engine in ("native", "numpy"):
        program = npuc.compile(model, engine=engine)
        assert "npu.compressed_matmul" in [step.op for step in program.plan]
        tolerance = {"rtol": 1e-3} if activations == np.float16 else {}  # One float16 step.
        assert_matches(program.run(g.feeds), reference(model, g.feeds), **tolerance)
