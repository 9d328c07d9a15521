"""A TOSA graph as text for a person to read, with a line for each operator."""

from collections.abc import Mapping, Sequence
from enum import Enum

from .schema import Field, Operator, Tensor

_MAX_SHOWN = 8
"""Elements of a constant."""


def list_tosa(
    operators: Sequence[Operator], inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]
) -> str:
    names = {tensor: name for name, tensor in (*inputs.items(), *outputs.items())}
    lines = [f"input {name} : {_type(tensor)}" for name, tensor in inputs.items()]
    for number, operator in enumerate(operators):
        result = names.setdefault(operator.output, f"v{number}")
        operands = ", ".join(names[x] for x in operator.inputs)
        if (data := operator.output.data) is not None:
            operands = str(data.tolist()) if data.size <= _MAX_SHOWN else "..."
        fields = ", ".join(f"{name}={_field(field)}" for name, field in operator.fields.items())
        call = f"{operator.op.name}({operands})" + (f" {{{fields}}}" if fields else "")
        lines.append(f"{result} = {call} : {_type(operator.output)}  # {operator.node!a}")
    lines += [f"output {name}" for name in outputs]
    return "".join(f"  {line}\n" for line in lines)


def _field(field: Field) -> str:
    if isinstance(field, bytes):
        return f"0x{field.hex()}"
    return field.name if isinstance(field, Enum) else str(field)


def _type(tensor: Tensor) -> str:
    return f"{tensor.type.name.lower()}{list(tensor.shape)}"
