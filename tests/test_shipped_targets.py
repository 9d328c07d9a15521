"""What the file of each shipped NPU lists is what the plan does."""

import npuc
import numpy as np
import pytest
from builder import reference
from npu_cases import Quantized
from npuc.dialects import quant
from npuc.targets import SHIPPED
from npuc.targets.files import load_target, parse_target

NPUS = [target for target in map(load_target, SHIPPED) if target.quantized]
IMAGE = (1, 4, 4, 4)
POOL = {"kernel_shape": [2, 2]}
ON_INT32 = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Neg", "Abs", "Relu", "ReduceSum"}
"""Elsewhere, int32 in a file stands for the accumulator."""


class Coded(Quantized):
    """Codes go in and come out, so nothing is left for the CPU. int32 is not quantized."""

    def grid(self, scale):
        """It covers the same real range with codes of any width."""
        zero = {np.int8: -5, np.uint8: 123, np.int16: 0, np.uint16: 30000}[self.codes]
        return scale / 256 ** (np.dtype(self.codes).itemsize - 1), self.codes(zero)

    def stored(self, x, scale=0.04):
        return x if self.codes == np.int32 else self.QuantizeLinear(x, *self.grid(scale))

    def q(self, x):
        return (
            x if self.codes == np.int32 else self.DequantizeLinear(self.stored(x), *self.grid(0.04))
        )

    def given(self, real, scale=0.03):
        if self.codes == np.int32:
            return self.input(value=np.copysign(1 + np.abs(real) * 50, real).astype(np.int32))
        step, zero = self.grid(scale)
        codes = np.rint(real.clip(-2, 2) / step + zero).astype(self.codes)
        return self.DequantizeLinear(self.input(value=codes), step, zero)

    def x(self, *shape, scale=0.03):
        return self.given(self.normal(*shape), scale)

    def above_zero(self):
        return self.given(self.positive(*IMAGE))


def between_sums(move):
    """A view at the edge of the NPU's work is left to the CPU, so this one has work around it."""

    def build(g):
        x = g.q(g.Add(g.x(*IMAGE), g.x(*IMAGE)))
        y = g.q(move(g, x))
        return g.Add(y, g.x(1))

    return build


MOVES = {
    "Identity": lambda g, x: g.Identity(x),
    "Reshape": lambda g, x: g.Reshape(x, [8, 8]),
    "Flatten": lambda g, x: g.Flatten(x),
    "Squeeze": lambda g, x: g.Squeeze(x, [0]),
    "Unsqueeze": lambda g, x: g.Unsqueeze(x, [0]),
    "Transpose": lambda g, x: g.Transpose(x, perm=[0, 2, 3, 1]),
    "Concat": lambda g, x: g.Concat(x, g.x(*IMAGE), axis=1),
    "Split": lambda g, x: g.Split(x, [1, 3], axis=1, outputs=2)[1],
    "Slice": lambda g, x: g.Slice(x, [1], [3], [2]),
    "Pad": lambda g, x: g.Pad(x, [0, 0, 1, 1] * 2),
    "Gather": lambda g, x: g.Gather(x, [3, 0, 2], axis=2),
    "Expand": lambda g, x: g.Expand(x, [2, 4, 4, 4]),
    "Tile": lambda g, x: g.Tile(x, [1, 2, 1, 1]),
    "Resize": lambda g, x: g.Resize(x, "", [1.0, 1.0, 2.0, 2.0], mode="nearest"),
    "DepthToSpace": lambda g, x: g.DepthToSpace(x, blocksize=2),
    "SpaceToDepth": lambda g, x: g.SpaceToDepth(x, blocksize=2),
}
GRAPHS = {
    **{name: between_sums(move) for name, move in MOVES.items()},
    **{
        name: lambda g, name=name: getattr(g, name)(g.x(*IMAGE), g.x(*IMAGE, scale=0.02))
        for name in ("Add", "Sub", "Mul", "Max", "Min")
    },
    **{
        name: lambda g, name=name: getattr(g, name)(g.above_zero())
        for name in ("Log", "Sqrt", "Reciprocal")
    },
    **{
        name: lambda g, name=name: getattr(g, name)(g.x(*IMAGE), [2])
        for name in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
    },
    "conv": lambda g: g.conv(g.x(*IMAGE), 3, 4, 3, 3, pads=[1] * 4),
    "depthwise": lambda g: g.conv(g.x(*IMAGE), 4, 1, 3, 3, group=4),
    "ConvTranspose": lambda g: g.ConvTranspose(
        g.x(*IMAGE), g.w(4, 3, 2, 2, axis=1), strides=[2, 2]
    ),
    "MatMul": lambda g: g.MatMul(g.x(3, 4), g.x(4, 5)),
    "Gemm": lambda g: g.Gemm(g.x(3, 4), g.w(5, 4), g.normal(5), transB=1),
    "MaxPool": lambda g: g.MaxPool(g.x(*IMAGE), **POOL),
    "AveragePool": lambda g: g.AveragePool(g.x(*IMAGE), **POOL, pads=[1] * 4),
    "Div": lambda g: g.Div(g.x(*IMAGE), g.x(*IMAGE) if g.codes == np.int32 else g.above_zero()),
    "Clip": lambda g: g.Clip(g.x(*IMAGE), -0.5, 1.0),
    "PRelu": lambda g: g.PRelu(g.x(*IMAGE), g.normal(4, 1, 1)),
    "Swish": lambda g: g.Mul(x := g.x(*IMAGE), g.Sigmoid(x)),
    "ArgMax": lambda g: g.ArgMax(g.x(*IMAGE), axis=1),
    "Cast": lambda g: g.Cast(g.input(value=g.ints(IMAGE, 0, 99, g.codes)), to=6),
}
"""By op, or by unit. Any other op takes one image."""


def listed():
    for target in NPUS:
        for unit in (unit for unit in target.units if unit.name != "requantize"):
            for codes in unit.types or map(np.dtype, ("int8", "uint8")):
                names = [
                    unit.name if k.onnx == "Conv" else k.onnx
                    for k in unit.ops
                    if k not in (quant.Table, quant.Interpolate)
                ]
                names = [name for name in names if codes != np.int32 or name in ON_INT32]
                if names and codes != np.int64:  # That is the result of an ArgMax.
                    yield pytest.param(
                        target, names, codes, id=f"{target.name}-{unit.name}-{codes}"
                    )


def model_of(names, codes):
    """One model with an output for each op, which is far quicker than a model for each."""
    g = Coded(codes.type)
    g.opset = 21
    outputs = []
    for name in names:
        y = GRAPHS.get(name, lambda g, name=name: getattr(g, name)(g.x(*IMAGE)))(g)
        outputs.append(y if name in ("ArgMax", "Cast") else g.stored(y))
    return g.model(*outputs), g.feeds


def cpu_reasons(program):
    """Why steps are on the CPU, other than views of the model's inputs and outputs."""
    return [s.reason for s in program.plan if s.device == "cpu" and "at the edge" not in s.reason]


@pytest.mark.parametrize(("target", "names", "codes"), list(listed()))
def test_every_listed_op_runs_on_the_npu_in_every_listed_type(target, names, codes):
    model, feeds = model_of(names, codes)
    program = npuc.compile(model, target=target, engine="numpy")
    widening = ["in TOSA, tensors are int8, uint8, int16 or int32, not int64"]
    assert cpu_reasons(program) == (widening if names == ["ArgMax"] else [])
    got = program.run(feeds)
    for name, (output, want) in zip(names, reference(model, feeds).items(), strict=True):
        exact = codes == np.int32 or name in ("ArgMax", "Cast")
        assert np.abs(got[output].astype(int) - want).max() <= (0 if exact else 2), name


@pytest.mark.parametrize(
    ("target", "name", "codes", "reason"),
    [
        ("ethos-u55", "conv", "uint16", "takes types int8, uint8, int16, int32, not uint16"),
        ("ethos-u55", "Tanh", "int16", "takes types int8, uint8, not int16"),
        ("npu", "Log", "int16", "takes types int8, uint8, not int16"),
        ("neutron", "ArgMax", "int8", "target neutron has no nn.arg_max"),
        ("neutron", "Div", "int32", "target neutron has no nn.div"),
        (parse_target("{version: 1, extends: npu, lacks: Tanh}"), "Tanh", "int8", "has no nn.tanh"),
        (
            parse_target("{version: 1, extends: npu, lacks: Pad}"),
            "Pad",
            "int8",
            "no nn.pad",
        ),
    ],
)
def test_what_is_not_listed_stays_on_the_cpu_and_says_so(target, name, codes, reason):
    program = npuc.compile(model_of([name], np.dtype(codes))[0], target=target, engine="numpy")
    assert reason in " ".join(cpu_reasons(program))


def test_a_division_by_zero_saturates():
    g = Quantized()
    a, b = (g.q(g.input(value=np.float32(row))) for row in ([1, -0.04, 1, 0], [0, 0, -2, 1]))
    model = g.model(g.q(g.Div(a, b)))
    (got,) = npuc.compile(model, target="npu", engine="numpy").run(g.feeds).values()
    np.testing.assert_allclose(got, [132 * 0.04, -123 * 0.04, -0.5, 0], atol=0.021)


def steps_of(fuses):
    """The kinds of node in each NPU step of Add(Relu(Conv), Tanh(Conv)), and then a Sigmoid."""
    g = Quantized()
    x = g.x(*IMAGE)
    rectified = g.q(g.Relu(g.conv(x, 4, 4, 1, 1)))
    squashed = g.q(g.Tanh(g.q(g.conv(x, 4, 4, 1, 1))))
    model = g.model(g.q(g.Sigmoid(g.q(g.Add(rectified, squashed)))))
    fuses = {"conv": [], "elementwise": []} | fuses
    target = parse_target(f"{{version: 1, extends: npu, fuses: {fuses}}}")
    plan = npuc.compile(model, target=target, engine="numpy").plan
    kinds = ("Conv", "Relu", "Tanh", "Add", "Sigmoid")
    steps = (
        [k for k in kinds if any(n.startswith(k) for n in s.nodes)]
        for s in plan
        if s.device == "npu"
    )
    return sorted("+".join(step) for step in steps)


@pytest.mark.parametrize(
    ("fuses", "steps"),
    [
        ({"conv": ["Relu"]}, "Add Conv Conv+Relu Sigmoid Tanh"),
        ({"conv": ["Relu", "Tanh"]}, "Add Conv+Relu Conv+Tanh Sigmoid"),
        ({"conv": ["Relu"], "elementwise": ["Sigmoid"]}, "Add+Sigmoid Conv Conv+Relu Tanh"),
        ({"conv": ["Relu", "Add"]}, "Conv Conv+Relu+Add Sigmoid Tanh"),
    ],
)
def test_only_what_fuses_lists_is_fused(fuses, steps):
    assert steps_of(fuses) == steps.split()


def test_a_float_target_obeys_fuses_too():
    g = Quantized()
    model = g.model(g.Tanh(g.Relu(g.Conv(g.input(*IMAGE), g.normal(4, 4, 1, 1)))))
    target = parse_target("{version: 1, extends: cpu, fuses: {conv: [Relu]}}")
    (conv,) = (
        s for s in npuc.compile(model, target=target, engine="numpy").plan if s.op == "npu.conv"
    )
    assert [name[:4] for name in conv.nodes] == ["Conv", "Relu"]


def test_what_cannot_be_fused_is_refused():
    with pytest.raises(npuc.Error, match=r"my\.yaml:3: MaxPool cannot be fused"):
        parse_target("version: 1\nextends: npu\nfuses: {conv: [Relu, MaxPool]}", "my.yaml")
