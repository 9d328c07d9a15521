"""The meaning of `nn` and `quant` ops, for xDSL's own interpreter."""

from typing import Any

from xdsl.interpreter import Interpreter, InterpreterFunctions, impl, register_impls

from ..dialects import quant as quant  # Defines its ops.
from ..dialects.definition import OPS
from ..dialects.nn import NN
from ..dialects.nn.dataflow import values_read
from ..rewrites.evaluate import evaluate_op


def _run(
    functions: InterpreterFunctions, interpreter: Interpreter, op: NN, operands: tuple[Any, ...]
) -> tuple[Any, ...]:
    captured = [value for value in values_read(op) if value not in op.operands]
    read = dict(zip(captured, interpreter.get_values(captured), strict=True))
    read.update(zip(op.operands, operands, strict=True))
    return tuple(evaluate_op(op, read))


def interpreter_functions() -> InterpreterFunctions:
    """What `xdsl.interpreter.Interpreter` needs to run `nn` and `quant` ops on NumPy arrays."""
    methods = {name: impl(cls)(_run) for name, cls in OPS.items() if issubclass(cls, NN)}
    return register_impls(type("NNFunctions", (InterpreterFunctions,), methods))()
