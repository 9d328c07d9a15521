"""One small file or more for each operator that is read."""

from dataclasses import dataclass, replace

import numpy as np
from tflite_builder import Net, T, const, op, random_values, run_litert, run_micro

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
RNG = np.random.default_rng(0)
CASES = {}


@dataclass
class Case:
    nets: list
    judge: object
    codes: int
    """How far apart quantized results may be. The kernels round in steps of their own."""
    error: float
    """The same for floats."""


def case(name, *ops, judge=run_micro, codes=1, error=1e-5):
    nets = list(ops) if isinstance(ops[0], Net) else [Net(list(ops))]
    assert name not in CASES
    CASES[name] = Case(nets, judge, codes, error)


def act(kind, *shape, reach=3.0, zero_point=5, **more):
    """An activation that covers about `-reach` to `reach`."""
    grids = {"int8": (reach / 128, zero_point), "uint8": (reach / 128, 128 + zero_point)}
    return T(shape, kind, *(grids | {"int16": (reach / 32768, 0)}).get(kind, ()), **more)


def filled(t):
    return replace(t, data=random_values(t, RNG))


def layer(x, shape, axis=0, per_channel=True):
    """Weights and a bias for the input `x`."""
    units = shape[axis]
    if x.dtype == "float32":
        return filled(T(shape, span=(-0.5, 0.5))), filled(T((units,)))
    if x.dtype == "uint8":
        w = T(shape, "uint8", 0.004, 120)
    else:
        scale = np.linspace(0.002, 0.004, units) if per_channel else 0.003
        w = T(shape, "int8", scale, 0, axis, span=(-127, 127))
    wide = "int64" if x.dtype == "int16" else "int32"
    reach = int(1 / (x.scale * 0.004))
    return filled(w), filled(T((units,), wide, x.scale * w.scale, span=(-reach, reach)))


def window(padding=SAME, strides=(1, 1), activation=0):
    h, w = strides
    return {"padding": padding, "strideH": h, "strideW": w, "fusedActivationFunction": activation}


def conv(x, y, shape, **options):
    return op("CONV_2D", [x, *layer(x, shape)], y, "Conv2D", **(window() | options))


def windows(k):
    judge = run_litert if k == "uint8" else run_micro
    wide = {"judge": judge, "codes": 2 if k == "int16" else 1}  # Its multiplier has 16 bits.
    x = act(k, 2, 7, 6, 4)

    def y(*shape):
        return act(k, 2, *shape, reach=8.0, zero_point=-9)

    case(f"conv-{k}", conv(x, y(4, 6, 5), (5, 2, 3, 4), **window(SAME, (2, 1), RELU6)), **wide)
    dilated = {"padding": VALID, "dilationHFactor": 2, "dilationWFactor": 3}
    case(f"conv-dilated-{k}", conv(x, y(3, 3, 5), (5, 3, 2, 4), **dilated), **wide)
    case(f"conv-grouped-{k}", conv(x, y(7, 6, 6), (6, 3, 3, 2), dilationHFactor=2), **wide)
    options = window(SAME, (2, 2), RELU_N1_TO_1) | {"depthMultiplier": 2}
    inputs = [x, *layer(x, (1, 3, 3, 8), 3)]
    depthwise = op("DEPTHWISE_CONV_2D", inputs, y(4, 3, 8), "DepthwiseConv2D", **options)
    case(f"depthwise-{k}", depthwise, **wide)
    for name, padding, size in ("same", SAME, (14, 17)), ("valid", VALID, (16, 17)):
        w, b = layer(x, (3, 3, 2, 4))
        inputs = [const([2, *size, 3]), w, x, b]
        options = window(padding, (2, 3), RELU)
        transposed = op("TRANSPOSE_CONV", inputs, y(*size, 3), "TransposeConv", **options)
        case(f"transpose-conv-{name}-{k}", transposed, **wide)
    for kind in "AVERAGE_POOL_2D", "MAX_POOL_2D", *["L2_POOL_2D"] * (k == "float32"):
        options = window(SAME, (2, 1), RELU_N1_TO_1) | {"filterHeight": 3, "filterWidth": 2}
        case(f"{kind}-{k}", op(kind, [x], act(k, 2, 4, 6, 4), "Pool2D", **options), judge=judge)
    for keep, shape in (False, (14, 5)), (True, (2, 7, 5)):
        rows = act(k, 2, 7, 6)
        inputs = [rows, *layer(rows, (5, 6), per_channel=keep)]
        options = {"keepNumDims": keep, "fusedActivationFunction": RELU}
        dense = op("FULLY_CONNECTED", inputs, act(k, *shape), "FullyConnected", **options)
        case(f"dense-{keep}-{k}", dense, **wide)


def residual_block(k):
    """Operators that follow a convolution work in its layout."""
    x, a, b, c, d = (act(k, 1, 5, 6, 4, reach=6.0) for _ in range(5))
    joined, padded = act(k, 1, 5, 6, 8, reach=6.0), act(k, 1, 6, 11, 9, reach=6.0)
    parts = [act(k, 1, 6, 11, n, reach=6.0) for n in (4, 5)]
    return [
        conv(x, a, (4, 1, 1, 4)),
        op("ADD", [a, x], b, "Add", fusedActivationFunction=RELU),
        op("MUL", [b, filled(act(k, 4, reach=0.5))], c, "Mul"),
        op("MAXIMUM", [c, filled(act(k, 6, 1, reach=6.0))], d),
        op("CONCATENATION", [d, a], joined, "Concatenation", axis=-1),
        op("PAD", [joined, const([[0, 0], [1, 0], [2, 3], [0, 1]])], padded),
        op("SPLIT_V", [padded, const([4, -1]), const(3)], parts, "SplitV", numSplits=2),
        op("MEAN", [parts[0], const([1])], act(k, 1, 1, 11, 4, reach=6.0), "Reducer", keepDims=1),
    ]


def resizes(k):
    x = act(k, 1, 4, 6, 2)
    for kind, table in ("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor"):
        for mode in "", "alignCorners", "halfPixelCenters":
            for size in (8, 12), (7, 4), *[(82, 94)] * (k == "float32"):
                options = {mode: True} if mode else {}
                y = act(k, 1, *size, 2)
                resize = op(f"RESIZE_{kind}", [x, const(size)], y, f"Resize{table}", **options)
                case(f"resize-{kind}-{mode}-{size[0]}-{k}", resize, judge=run_litert)


def arithmetic(k):
    a, b = act(k, 2, 3, 4), act(k, 3, 1, reach=2.0, zero_point=-20)
    y = act(k, 2, 3, 4, reach=6.0)
    judge = run_litert if k == "uint8" else run_micro
    for kind in "ADD", "SUB", "MUL":
        fused = op(kind, [a, b], y, kind.title(), fusedActivationFunction=RELU)
        case(f"{kind}-{k}", fused, judge=judge)
    if k != "uint8":
        # That kernel rounds each input twice, by up to 0.75 codes, and the slope here is up to 5.
        codes = 8 if k == "int16" else 1
        case(f"SQUARED_DIFFERENCE-{k}", op("SQUARED_DIFFERENCE", [a, b], y), codes=codes)
        for kind in "MAXIMUM", "MINIMUM":
            case(f"{kind}-{k}", op(kind, [a, act(k, 4)], act(k, 2, 3, 4)), codes=0)


def activations(k):
    x = act(k, 3, 8)
    unit = {"int8": (1 / 256, -128), "int16": (1 / 32768, 0)}.get(k, ())
    signed = {"int8": (1 / 128, 0), "int16": (1 / 32768, 0)}.get(k, ())
    table = {"codes": 8 if k == "int16" else 1}  # Those kernels interpolate in a table.
    case(f"LOGISTIC-{k}", op("LOGISTIC", [x], T((3, 8), k, *unit)), **table)
    case(f"TANH-{k}", op("TANH", [x], T((3, 8), k, *signed)), **table)
    case(f"SOFTMAX-{k}", op("SOFTMAX", [x], T((3, 8), k, *unit), "Softmax", beta=0.7), **table)
    case(f"LEAKY_RELU-{k}", op("LEAKY_RELU", [x], act(k, 3, 8, reach=4.0), "LeakyRelu", alpha=0.3))
    case(f"RELU-{k}", op("RELU", [x], act(k, 3, 8, reach=2.0)))
    case(f"RELU6-{k}", op("RELU6", [act(k, 3, 8, reach=9.0)], act(k, 3, 8, reach=9.0)))
    case(f"ABS-{k}", op("ABS", [x], act(k, 3, 8, reach=4.0)))
    for kind in "MEAN", "SUM", *["REDUCE_MAX", "REDUCE_MIN"] * (k != "int16"):
        inputs = [act(k, 2, 3, 4), const([-1, 0, 2])]
        case(f"{kind}-{k}", op(kind, inputs, act(k, 3), "Reducer"))
    for adjoint in False, True:
        a = act(k, 2, 1, *((4, 3) if adjoint else (3, 4)))
        b = act(k, 3, *((5, 4) if adjoint else (4, 5)))
        y = act(k, 2, 3, 3, 5, reach=20.0)
        product = op("BATCH_MATMUL", [a, b], y, "BatchMatMul", adjX=adjoint, adjY=adjoint)
        case(f"BATCH_MATMUL-{adjoint}-{k}", product, codes=2 if k == "int16" else 1)
    if k == "int16":
        return
    for kind in "ELU", "HARD_SWISH":
        case(f"{kind}-{k}", op(kind, [x], act(k, 3, 8)))
    case(f"PRELU-{k}", op("PRELU", [x, filled(act(k, 8, reach=1.0))], act(k, 3, 8)))
    logs = T((3, 8), k, *((16 / 256, 127) if k == "int8" else ()))
    case(f"LOG_SOFTMAX-{k}", op("LOG_SOFTMAX", [x], logs))
    case(f"L2_NORMALIZATION-{k}", op("L2_NORMALIZATION", [x], T((3, 8), k, *signed), "L2Norm"))
    positive = act(k, 3, 8, span=(20, 127))
    case(f"RSQRT-{k}", op("RSQRT", [positive], act(k, 3, 8)))
    case(f"DIV-{k}", op("DIV", [x, positive], act(k, 3, 8), "Div", fusedActivationFunction=RELU))
    case(f"ADD_N-{k}", op("ADD_N", [x, act(k, 3, 8), act(k, 3, 8)], act(k, 3, 8, reach=9.0)))
    for flag in "exclusive", "reverse":
        y = act(k, 3, 8, reach=9.0)
        case(f"CUMSUM-{flag}-{k}", op("CUMSUM", [x, const(-1)], y, "Cumsum", **{flag: True}))
    for kind, table in ("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin"):
        case(f"{kind}-{k}", op(kind, [x, const([-1])], T((3,), "int32"), table, outputType=2))
    for kind in "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL":
        number = "int32" if k == "float32" else k
        pair = [act(number, 8, 8, span=(0, 9)), act(number, 8, zero_point=3, span=(0, 9))]
        case(f"{kind}-{k}", op(kind, pair, T((8, 8), "bool")))


def movement(k):
    def moves(name, inputs, shape, table="", judge=run_micro, **options):
        shapes = shape if isinstance(shape, list) else [shape]
        outputs = [act(k, *shape) for shape in shapes]
        moved = op(name.split("-")[0], inputs, outputs, table, **options)
        case(f"{name}-{k}", moved, judge=judge, codes=0, error=0)

    x = act(k, 2, 4, 6, 4)
    moves("RESHAPE", [x, const([-1, 8])], (24, 8))
    moves("RESHAPE-option", [x], (8, 24), "Reshape", newShape=[8, -1])
    moves("SQUEEZE", [act(k, 1, 3, 1)], (1, 3), "Squeeze", squeezeDims=[-1])
    moves("SQUEEZE-all", [act(k, 1, 3, 1)], (3,), "Squeeze")
    moves("EXPAND_DIMS", [act(k, 2, 3), const(-1)], (2, 3, 1))
    moves("TRANSPOSE", [x, const([2, 0, 3, 1])], (6, 2, 4, 4))
    moves("CONCATENATION", [x, act(k, 2, 4, 1, 4)], (2, 4, 7, 4), "Concatenation", axis=-2)
    moves("PACK", [act(k, 2, 3), act(k, 2, 3)], (2, 3, 2), "Pack", valuesCount=2, axis=-1)
    moves("UNPACK", [act(k, 3, 2, 4)], [(3, 4)] * 2, "Unpack", num=2, axis=-2)
    moves("SPLIT", [const(2), x], [(2, 4, 2, 4)] * 3, "Split", numSplits=3)
    inputs = [x, const([-1, 1]), const(-1)]
    moves("SPLIT_V", inputs, [(2, 4, 6, 3), (2, 4, 6, 1)], "SplitV", run_litert, numSplits=2)
    margins = const([[0, 1], [1, 2], [3, 0], [0, 0]])
    moves("PAD", [x, margins], (3, 7, 9, 4))
    moves("PADV2", [x, margins, filled(act(k, 1))], (3, 7, 9, 4))
    for mode in 0, 1:
        moves(f"MIRROR_PAD-{mode}", [x, margins], (3, 7, 9, 4), "MirrorPad", mode=mode)
    moves("DEPTH_TO_SPACE", [act(k, 1, 2, 3, 8)], (1, 4, 6, 2), "DepthToSpace", blockSize=2)
    moves("SPACE_TO_DEPTH", [x], (2, 2, 3, 16), "SpaceToDepth", blockSize=2)
    inputs = [x, const([2, 3]), const([[1, 1], [0, 3]])]
    moves("SPACE_TO_BATCH_ND", inputs, (12, 3, 3, 4), judge=run_litert)
    moves("BATCH_TO_SPACE_ND", [act(k, 12, 3, 3, 4), *inputs[1:]], (2, 4, 6, 4))
    moves("BATCH_TO_SPACE_ND-3d", [act(k, 4, 3, 2), const([2]), const([[1, 0]])], (2, 5, 2))
    moves("BROADCAST_TO", [act(k, 3, 1), const([2, 3, 4])], (2, 3, 4))
    moves("FILL", [const([2, 3]), act(k)], (2, 3), judge=run_litert)
    moves("ZEROS_LIKE", [x], x.shape)
    moves("SELECT_V2", [T((4, 1, 4), "bool"), x, act(k, 4)], x.shape)
    moves("REVERSE_V2", [x, const([1, 2])], x.shape)
    moves("SLICE", [x, const([1, 0, 2, 1]), const([1, -1, 3, -1])], (1, 4, 3, 3))
    start = T((2,), "int32", span=(0, 2))
    moves("SLICE-moving", [act(k, 5, 6), start, const([2, 3])], (2, 3))
    moves("GATHER", [x, T((3, 2), "int32", span=(0, 5))], (2, 4, 3, 2, 4), "Gather", axis=-2)
    inputs = [x, T((2, 3, 5), "int32", span=(0, 5))]
    moves("GATHER-batch", inputs, (2, 4, 3, 5, 4), "Gather", axis=2, batchDims=1)
    moves("GATHER_ND", [x, T((3, 2), "int32", span=(0, 1))], (3, 6, 4))
    moves("EMBEDDING_LOOKUP", [T((4,), "int32", span=(0, 4)), filled(act(k, 5, 3))], (4, 3))
    inputs = [act(k, 5, 6), act(k, 2, 3), T((2,), "int32", span=(-2, 6))]
    moves("DYNAMIC_UPDATE_SLICE", inputs, (5, 6))

    def strided(name, key, *bounds, **masks):
        inputs = [x, *(b if isinstance(b, T) else const(b) for b in bounds)]
        shape = np.empty(x.shape)[key].shape
        moves(f"STRIDED_SLICE-{name}", inputs, shape, "StridedSlice", run_litert, **masks)

    s = np.s_
    bounds = [0, -1, 1, 9], [9, 0, -1, -9], [1, -2, 2, -1]
    strided("steps", s[:, -1:0:-2, 1:-1:2, ::-1], *bounds)
    bounds = [1, 2, -2, 3], [0, 1, 0, 0], [1, -1, 1, 1]
    strided("masks", s[:, 2::-1, -2, 3:], *bounds, beginMask=1, endMask=11, shrinkAxisMask=4)
    bounds = [1, 0, 0, 1], [2, 0, 0, 3], [1, 1, 1, 1]
    masks = {"shrinkAxisMask": 1, "ellipsisMask": 2, "newAxisMask": 4}
    strided("ellipsis", s[1, ..., None, 1:3], *bounds, **masks)
    bounds = [0, 1, -4, 2], [1, 2, 3, 1], [1, 1, 1, 1]
    strided("offset", s[:1, 1:3, 2:5, 2:3], *bounds, offset=True)
    start = T((4,), "int32", span=(0, 1))
    masks = {"beginMask": 13, "endMask": 13, "shrinkAxisMask": 2}
    strided("moving", s[:, 0], start, [0] * 4, [1] * 4, **masks)


def plain_numbers():
    x, flags = T((3, 8)), T((3, 8), "bool")
    for kind in "CEIL", "COS", "EXP", "FLOOR", "NEG", "ROUND", "SIN", "SQUARE":
        case(kind, op(kind, [x], T((3, 8))))
    case("RELU_N1_TO_1", op("RELU_N1_TO_1", [x], T((3, 8))), judge=run_litert)
    for kind in "LOG", "SQRT":
        case(kind, op(kind, [T((3, 8), span=(0.1, 9))], T((3, 8))))
    for k in "float32", "int32":
        divisors = const([-7, -3, -2, -1, 1, 2, 3, 7], k)
        for kind in "FLOOR_DIV", "FLOOR_MOD":
            floored = op(kind, [T((3, 8), k), divisors], T((3, 8), k))
            case(f"{kind}-{k}", floored, judge=run_litert)
    for kind in "ADD", "MUL", "DIV":
        inputs = [T((3, 2), "int32"), const([3, -2])]
        fused = op(kind, inputs, T((3, 2), "int32"), kind.title(), fusedActivationFunction=RELU6)
        case(f"{kind}-int32", fused, judge=run_litert)
    for kind in "LOGICAL_AND", "LOGICAL_OR":
        case(kind, op(kind, [flags, T((8,), "bool")], T((3, 8), "bool")))
    case("LOGICAL_NOT", op("LOGICAL_NOT", [flags], T((3, 8), "bool")))
    case("REDUCE_ALL", op("REDUCE_ALL", [flags, const([0])], T((8,), "bool"), "Reducer"))
    for source, result in (x, "int32"), (flags, "float32"), (act("int8", 3, 8), "float32"):
        case(f"CAST-{source.dtype}", op("CAST", [source], T((3, 8), result)))
    size, both, first, wanted = (T(shape, "int32") for shape in [(2,), (2,), (), (2,)])
    case(
        "shape-arithmetic",
        op("SHAPE", [x], size, "Shape", outType=2),
        op("BROADCAST_ARGS", [size, const([1])], both),
        op("STRIDED_SLICE", [both, *map(const, [[0], [1], [1]])], first, "StridedSlice",
           shrinkAxisMask=1),
        op("PACK", [const(-1), first], wanted, "Pack", valuesCount=2),
        op("RESHAPE", [x, wanted], T((8, 3))),
    )  # fmt: skip


def conversions():
    for k in "int8", "uint8", "int16":
        case(f"QUANTIZE-{k}", op("QUANTIZE", [T((3, 8))], act(k, 3, 8)), judge=run_litert)
        case(f"DEQUANTIZE-{k}", op("DEQUANTIZE", [act(k, 3, 8)], T((3, 8))))
        case(f"requantize-{k}", op("QUANTIZE", [act(k, 3, 8)], act("int8", 3, 8, reach=2.0)))
    case("QUANTIZE-int32", op("QUANTIZE", [act("int16", 3, 8)], T((3, 8), "int32", 0.001)))
    parts = [act("uint8", 2, 3), act("uint8", 2, 3, reach=1.0)]
    joined = op("CONCATENATION", parts, act("uint8", 4, 3), "Concatenation")
    case("CONCATENATION-rescaled", joined, judge=run_litert)
    x, y, w = T((1, 5, 5, 4)), T((1, 5, 5, 3)), T((3, 3, 3, 4))
    codes, _ = layer(act("int8"), w.shape)
    b = filled(T((3,)))
    for stored in filled(T(w.shape, "float16")), codes:
        convolution = op("CONV_2D", [x, w, b], y, "Conv2D", **window())
        widened = op("DEQUANTIZE", [stored], w)
        case(f"weights-{stored.dtype}", widened, convolution, judge=run_litert)
    rounding = {"judge": run_litert, "error": 0.05}  # LiteRT rounds the activations to 8 bits.
    case("hybrid-conv", op("CONV_2D", [x, codes, b], y, "Conv2D", **window()), **rounding)
    inputs = [x, layer(act("int8"), (3, 4), per_channel=False)[0], None]
    options = {"asymmetricQuantizeInputs": True}
    dense = op("FULLY_CONNECTED", inputs, T((25, 3)), "FullyConnected", **options)
    case("hybrid-dense", dense, **rounding)
    inputs = [T((4,), "int32", span=(0, 2)), inputs[1]]
    case("hybrid-embedding", op("EMBEDDING_LOOKUP", inputs, T((4, 4))))
    rows = act("int8", 2, 5)
    nibbles = T((3, 5), "int4", 0.05, data=RNG.integers(0, 256, 8, np.uint8))
    dense = op("FULLY_CONNECTED", [rows, nibbles, None], act("int8", 2, 3), "FullyConnected")
    case("weights-int4", dense)


def svdf(k, state):
    x = act(k, 2, 5)
    memory = act(state, 2, 6 * 3, reach=6.0, zero_point=0, variable=True)
    over_time = filled(act(state, 6, 3, reach=0.5, zero_point=0))
    b = filled(T((3,)) if k == "float32" else T((3,), "int32", memory.scale * over_time.scale))
    b.data = b.data if k == "float32" else (np.float32([0.5, -0.2, 1]) / b.scale).astype(np.int32)
    inputs = [x, layer(x, (6, 5), per_channel=False)[0], over_time, b, memory]
    y = act(k, 2, 3, zero_point=-128)
    return op("SVDF", inputs, y, "SVDF", rank=2, fusedActivationFunction=RELU)


def lstm(k, **options):
    x = act(k, 3, 4, 5)
    batch = 4 if options.get("timeMajor") else 3
    hidden = act(k, batch, 6, reach=1.0, variable=True)
    cell = act("float32" if k == "float32" else "int16", batch, 6, reach=8.0, variable=True)
    w, b = zip(*(layer(x, (6, 5), per_channel=False) for _ in range(4)), strict=True)
    r = [layer(x, (6, 6), per_channel=False)[0] for _ in range(4)]
    inputs = [x, *w, *r, *[None] * 3, *b, None, None, hidden, cell, *[None] * 4]
    options = {"fusedActivationFunction": TANH} | options
    y = act(k, 3, 4, 6, reach=1.0)
    return op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, "UnidirectionalSequenceLSTM", **options)


def running_total():
    """A variable that starts at a constant, and that each call adds its input to."""

    def handle():
        return op("VAR_HANDLE", [], T((), "resource"), "VarHandle", sharedName="total")

    x, before, after, y = (T((2, 3)) for _ in range(4))
    first, second = handle(), handle()
    main = [
        op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1),
        first,
        op("READ_VARIABLE", first.outputs, before),
        op("ADD", [before, x], after, "Add"),
        op("ASSIGN_VARIABLE", [*first.outputs, after], []),
        op("MUL", [after, before], y, "Mul"),
    ]
    return Net(main), Net([second, op("ASSIGN_VARIABLE", [*second.outputs, filled(x)], [])])


def choice():
    x, total, flag = T((2, 3)), T(()), T((), "bool")
    main = [
        op("SUM", [x, const([0, 1])], total, "Reducer"),
        op("LESS", [total, const(0, "float32")], flag),
        op("IF", [flag, x], T((2, 3)), "If", thenSubgraphIndex=1, elseSubgraphIndex=2),
    ]
    return Net(main), *(Net([op(kind, [T((2, 3))], T((2, 3)))]) for kind in ("SIN", "SQUARE"))


def repetition():
    def carried():
        return [T((), "int32", span=(0, 5)), T((3,))]

    tested, given, next_ = carried(), carried(), carried()
    main = op("WHILE", carried(), carried(), "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    row = T((3,))
    body = [
        op("ADD", [given[0], const(1)], next_[0], "Add"),
        op("GATHER", [filled(T((4, 3))), given[0]], row, "Gather"),
        op("MUL", [given[1], row], next_[1], "Mul"),
    ]
    condition = Net([op("LESS", [tested[0], const(4)], T((), "bool"))], tested)
    return Net([main]), condition, Net(body, given, next_)


for k in "float32", "int8", "uint8", "int16":
    windows(k)
    arithmetic(k)
for k in "float32", "int8", "int16":
    activations(k)
    case(f"lstm-{k}", lstm(k, cellClip=0.8), codes=16 if k == "int16" else 1)
for k in "float32", "int8":
    resizes(k)
    movement(k)
    case(f"residual-block-{k}", *residual_block(k), judge=run_litert)
plain_numbers()
conversions()
for k, state in ("float32", "float32"), ("int8", "int16"), ("int8", "int8"):
    case(f"svdf-{state}", svdf(k, state))
case("lstm-time-major", lstm("float32", timeMajor=True), judge=run_litert)
case("variables", *running_total())
case("if", *choice())
case("while", *repetition(), judge=run_litert)
