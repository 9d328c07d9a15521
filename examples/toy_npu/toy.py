"""A back end for the invented NPU of toy.yaml: a fused op, a rule that finds it, and an emitter.

npuc build model.onnx --load toy.py --target toy.yaml -o out
"""

from npuc.plugin import Region, emitter, nn, op, quant, scalar
from npuc.rules import Context, Value, producer, require, rule, shape


@op("toy.squared_relu")
class SquaredRelu(nn.Elementwise):
    """`max(x, 0)²`. The formula is all that npuc needs to verify, simulate and tabulate it."""

    x: Value

    def formula(self, x: scalar.Scalar) -> scalar.Scalar:
        positive = scalar.maximum(x, 0)
        return positive * positive

    def expand(self) -> list[Value]:
        """For ONNX files, and for targets that lack the op."""
        positive = nn.Relu(self.x).out
        return [nn.Mul(positive, positive).out]


@rule(lambda x: SquaredRelu(x).expand(), (2, 8), exactness="exact", target="cpu")
def fuse_squared_relu(op: nn.Mul, context: Context) -> Value:
    """Relu(x) * Relu(x) -> SquaredRelu(x)"""
    require(context.has(SquaredRelu), "the target has no such op")
    require(op.a is op.b, "the factors differ")
    return SquaredRelu(producer(op.a, nn.Relu).x).out


@emitter(".s")
def toy_assembly(region: Region) -> str:
    """One instruction for each op. A kernel's epilogue follows it after a bar."""
    names = {value: name for name, value in (*region.inputs.items(), *region.outputs.items())}
    lines = [f".input {name} {list(shape(value))}" for name, value in region.inputs.items()]
    data = []

    def name_of(value: Value) -> str:
        if value not in names:
            array = nn.constant_value(value)
            names[value] = f"r{len(names)}" if array is None else f"c{len(data)}"
            if array is not None:
                data.append(f".data {names[value]} {array.dtype} {array.tobytes().hex()}")
        return names[value]

    def instruction(step: nn.NN) -> str:
        operands = ", ".join(map(name_of, (*step.results, *step.operands)))
        if isinstance(step, quant.Table):
            return f"table {operands} entries={step.entries.data.tobytes().hex()}"
        options = [f"{key}={value}" for key, value in step.properties.items() if key != "device"]
        return " ".join([step.name.partition(".")[2], operands, *options])

    for step in region.ops:
        lines.append(instruction(step))
        for epilogue in step.regions:
            lines.append(f"  | with {', '.join(map(name_of, epilogue.block.args))}")
            inner = [each for each in epilogue.ops if not isinstance(each, nn.Constant)]
            lines += [f"  | {instruction(each)}" for each in inner]
    lines += [f".output {name} {list(shape(value))}" for name, value in region.outputs.items()]
    return "\n".join([*lines, *data, ""])
