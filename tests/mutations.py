"""Seeded damage to small models, as ONNX and as IR of each level."""

import re
from functools import cache

import npuc
import numpy as np
import onnx
from npuc.tools import opt
from onnx import helper, numpy_helper

INTEGERS = [0, 1, -1, 2, 3, -3, 7, 33, 2**31 - 1, 2**31, -(2**31), 2**62, -(2**62), 2**63 - 1]
FLOATS = [0.0, -1.0, 1e-40, 2.0**31, 2.0**62, 3e38, np.inf, np.nan]
ELEMENTS = ["f16", "f32", "f64", "bf16", "i1", "i8", "ui8", "i32", "i64", "index", "none"]
IMAGE = "float[1,2,6,6] x"
CONSTANTS = {
    "w": np.full((2, 2, 3, 3), 0.5, "f"),
    "b": np.array([1, 2], "f"),
    "m": np.eye(6, dtype="f"),
    "gates": np.full((1, 18, 6), 0.1, "f"),
    "scale": np.float32(0.1),
    "zero": np.int8(0),
    "zoom": np.array([1, 1, 2, 2], "f"),
    "pads": [0, 0, 1, 1, 0, 0, 1, 1],
    "sizes": [1, 2, 3, 12],
    "ones": [1, 1, 1, 2],
    "one": [1],
    "two": [2],
    "three": 3,
}
WINDOW = "kernel_shape=[3,3], pads=[1,1,1,1], strides=[1,1], dilations=[1,1]"
GRAPHS = [
    (IMAGE, f"t = Conv<{WINDOW}, group=1>(x, w, b) y = Relu(t)"),
    (IMAGE, f"y = ConvTranspose<{WINDOW}, output_padding=[0,0]>(x, w)"),
    (IMAGE, f"t = MaxPool<{WINDOW}, ceil_mode=1>(x) y = AveragePool<{WINDOW}>(t)"),
    (IMAGE, 't = Pad<mode="reflect">(x, pads) y = Slice(t, one, two, two, one)'),
    (IMAGE, 'y = Resize<mode="linear">(x, , zoom)'),
    (IMAGE, "t = Reshape(x, sizes) y = Transpose<perm=[0,2,3,1]>(t)"),
    (IMAGE, "t = Tile(x, ones) y = SpaceToDepth<blocksize=2>(t)"),
    (IMAGE, "t, u = Split<axis=2, num_outputs=2>(x) y = Concat<axis=1>(u, t)"),
    (IMAGE, "t = QuantizeLinear(x, scale, zero) y = DequantizeLinear<axis=1>(t, scale, zero)"),
    (IMAGE, "t = BatchNormalization<epsilon=0.1>(x, b, b, b, b) y = LRN<size=3>(t)"),
    (IMAGE, "t, u = TopK<axis=3>(x, two) y = CumSum(t, three)"),
    ("float[n,6] x", "t = MatMul(x, m) y = Softmax<axis=1>(t)"),
    ("float[n,6] x", "t = Gather<axis=1>(x, two) u = ReduceMean(t, one) y = Expand(u, ones)"),
    ("float[2,1,6] x", "y = GRU<hidden_size=6>(x, gates, gates)"),
    (
        "float[6] x",
        "y = Loop(three, , x) <body = f (int64 i, bool c, float[6] s) => (bool d, float[6] t)"
        " { d = Identity(c) t = Sin(s) }>",
    ),
]
PASSES = {"nn": "", "npu": "select-kernels,fuse-epilogues", "loop": "lower"}


def model_of(inputs, body):
    header = '<ir_version: 10, opset_import: ["": 19]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => (y) {{ {body} }}")
    used = {name for node in model.graph.node for name in node.input}
    for name in sorted(used & set(CONSTANTS)):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(CONSTANTS[name]), name))
    return model


@cache
def ir_of(graph, level, folder):
    source, lowered = folder / "source.mlir", folder / "lowered.mlir"
    npuc.load(model_of(*graph)).save(source)
    if PASSES[level]:
        opt.main([str(source), "-p", PASSES[level], "-o", str(lowered)])
    return (lowered if PASSES[level] else source).read_text()


def change_attribute(model, random):
    attributes = [a for node in model.graph.node for a in node.attribute]
    if not attributes:
        return
    attribute = random.choice(attributes)
    if attribute.ints and random.random() < 0.8:
        attribute.ints[random.randrange(len(attribute.ints))] = random.choice(INTEGERS)
    elif attribute.type == attribute.INT and random.random() < 0.8:
        attribute.i = random.choice(INTEGERS)
    else:
        others = ["", "other", [1], [2] * 5, [0.5], *FLOATS, 1]
        attribute.CopyFrom(helper.make_attribute(attribute.name, random.choice(others)))


def change_constant(model, random):
    if not model.graph.initializer:
        return
    tensor = random.choice(model.graph.initializer)
    array = numpy_helper.to_array(tensor).copy()
    if random.random() < 0.7:
        value = np.array(random.choice(FLOATS if array.dtype.kind == "f" else INTEGERS))
        array.flat[random.randrange(array.size)] = value.astype(array.dtype)
    else:
        array = np.resize(array, random.choice([(), (0,), (1,), (40,), (2, 2), (1,) * 40]))
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def change_extent(model, random):
    dims = model.graph.input[0].type.tensor_type.shape.dim
    if random.random() < 0.7:
        random.choice(dims).dim_value = random.choice(INTEGERS)
    elif random.random() < 0.5:
        dims.pop()
    else:
        for _ in range(random.choice([1, 28, 40, 70])):
            dims.add().dim_value = 1


def change_type(model, random):
    if tensor := random.choice([None, *model.graph.initializer]):
        tensor.data_type = random.randrange(30)
    else:
        model.graph.input[0].type.tensor_type.elem_type = random.randrange(30)


def change_name(model, random):
    node = random.choice(model.graph.node)
    if random.random() < 0.3:
        node.op_type = random.choice(model_of(*random.choice(GRAPHS)).graph.node).op_type
    else:
        names = random.choice([node.input, node.output])
        names[random.randrange(len(names))] = random.choice(["", "x", "y", "t", *node.input])


def damage(content, random):
    start = random.randrange(len(content))
    stop = start + random.choice([0, 1, 1, 1, 4, len(content)])
    return content[:start] + random.randbytes(random.choice([0, 1, 1])) + content[stop:]


def change_token(text, random):
    """Another number, element type, value, op or property in place of one."""
    pattern, choices = random.choice(
        [
            (r"(?<![%\d.fi])-?\d+", INTEGERS),
            (r"(?<=[\[ ])-?\d+(?=[,\] ])", INTEGERS),
            (r"(f|u?i)\d+(?=[>,])", ELEMENTS),
            (r"%\w+", None),
            (r"\b(nn|npu|quant|loop)\.\w+", None),
            (r"\b\w+(?= = )", None),
        ]
    )
    if not (tokens := list(re.finditer(pattern, text))):
        return text
    token = random.choice(tokens)
    other = str(random.choice(choices or [match[0] for match in tokens]))
    return text[: token.start()] + other + text[token.end() :]


def mutant(level, random, folder):
    """The path of a new file, for `level` "onnx" or one of `PASSES`."""
    graph = random.choice(GRAPHS)
    is_raw = random.random() < 0.2
    if level == "onnx":
        model = model_of(*graph)
        changes = [change_attribute, change_constant, change_extent, change_type, change_name]
        if not is_raw:
            random.choices(changes, [3, 3, 2, 1, 1])[0](model, random)
        content = model.SerializeToString()
    else:
        text = ir_of(graph, level, folder)
        content = (text if is_raw else change_token(text, random)).encode()
    path = folder / ("mutant.onnx" if level == "onnx" else "mutant.mlir")
    path.write_bytes(damage(content, random) if is_raw else content)
    return path


def exercise(path, engine):
    """Take a file as far as it goes, and return the stages that gave a result."""
    passed = []
    try:
        graph = npuc.load(path)
        passed.append("load")
        program = npuc.compile(graph, engine=engine, threads=1)
        passed.append("compile")
        program.run({name: feed_for(info) for name, info in program.inputs.items()})
        passed.append("run")
    except npuc.Error:
        pass
    try:
        npuc.optimize(path).to_onnx()
        passed.append("optimize")
    except npuc.Error:
        pass
    return passed


def feed_for(info):
    """Of the declared type if that is small. Otherwise the program has a wrong feed to refuse."""
    shape = [extent if isinstance(extent, int) else 2 for extent in info.shape or ()]
    return np.ones([extent if extent < 100 else 1 for extent in shape], info.dtype)
