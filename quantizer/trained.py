"""Models that were trained with fake quantization, wholly or in part.

Their weights become floats, so that every rule applies and a BatchNorm folds into them. Each
channel is then still a multiple of one step, which is found again. Their activations keep their
Quantize and Dequantize ops throughout, and the tensors on either side take the same grid.
"""

import logging
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn, quant
from ..dialects.function import main_function
from ..dialects.names import describe, node_names, nodes_of
from ..dialects.quant.notes import TRAINED_NODES, TRAINED_SCALES
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Value, dtype
from ..errors import Error
from ..kernels.arrays import F32, F64, I8, I32, Array
from ..rewrites.evaluate import evaluate
from ..rewrites.library import RULES
from ..rewrites.optimizer import apply_alone
from ..rewrites.pipeline import Pass
from ..rewrites.rule import Context
from ..targets.target import Target, Unit
from .integer_ops import computed_ops
from .keep_float import any_kept
from .layers import Product, layer_of
from .qdq import building

_SIGNED = Context(target=Target("int8", (Unit("core", (nn.NN,), types=(I8,)),), quantized=True))
_PEAK_CODES = 128
_SLACK = 1e-3
"""How far from a code, in steps, a weight may be: it is a product of rounded floats."""

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class OpenTrained(Pass):
    """Turn quantized weights into floats, and other fake quantization into signed QDQ pairs."""

    name = "open-trained"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        if any(isinstance(op, quant.DynamicQuantize) for op in function.walk()):
            raise Error("the model is quantized already, at run time; start from its float version")
        if not any(
            isinstance(op, quant.Linear | quant.FakeQuantize | quant.Operator)
            for op in function.walk()
        ):
            return
        apply_alone(module, RULES["quant-import-qoperator"], _SIGNED)
        layers = _dequantize_parameters(function, module)
        if layers:
            TRAINED_NODES.set(module, nodes_of(layers))
        for name in "quant-fakequantize-to-qdq", "quant-switch-signedness":
            apply_alone(module, RULES[name], _SIGNED)


@dataclass(frozen=True)
class FindTrainedScales(Pass):
    """Write on each layer that `open-trained` opened the scales that its weights now have."""

    name = "find-trained-scales"

    def run(self, module: ModuleOp) -> None:
        trained = set(TRAINED_NODES.get(module) or ())
        for op in computed_ops(main_function(module)):
            if trained.isdisjoint(node_names(op)) or (layer := layer_of(op)) is None:
                continue
            matrix = layer.matrix
            if (scales := _steps_of(matrix.reshape(-1, matrix.shape[-1]))) is None:
                _log.warning(
                    "%s: its weights fit no symmetric int8 grid, and are rounded anew", describe(op)
                )
            else:
                TRAINED_SCALES.set(op, TensorData.of(scales))


def _dequantize_parameters(function: FuncOp, module: ModuleOp) -> list[Operation]:
    """Give layers their weights and biases as floats. Returns those whose weights were codes."""
    fixed: set[Value] = set()
    rounded: set[Value] = set()
    layers: list[Operation] = []
    for op in list(function.body.walk()):
        if isinstance(op, Product) and not any_kept(module, [op]):
            if op.operands[1] in rounded:
                layers.append(op)
            for position, x in enumerate(op.operands):
                if position and x in rounded:
                    op.operands[position] = _as_constant(x, op)
        elif isinstance(op, nn.Add) and not fixed.issuperset(op.operands):
            op.operands = [
                _as_constant(x, op) if x in rounded and _is_bias(x) else x for x in op.operands
            ]
        elif _can_fold(op) and fixed.issuperset(op.operands):
            fixed.update(op.results)
            if isinstance(op, quant.Dequantize | quant.FakeQuantize) or rounded & set(op.operands):
                rounded.update(y for y in op.results if dtype(y) == F32)
    for op in list(function.body.walk(reverse=True)):
        if op.results and all(y in fixed and not y.uses for y in op.results):
            Rewriter.erase_op(op)
    return layers


def _can_fold(op: Operation) -> bool:
    """Weights that are compressed by groups stay as they are."""
    if isinstance(op, quant.Dequantize):
        return not op.block_size
    if isinstance(op, quant.Quantize | quant.FakeQuantize | nn.Constant):
        return True
    return isinstance(op, nn.NN) and op.foldable and not op.regions


def _is_bias(x: Value) -> bool:
    return isinstance(x.owner, quant.Dequantize) and dtype(x.owner.x) == I32


def _as_constant(x: Value, reader: Operation) -> Value:
    (array,) = evaluate([x], {})
    with building(InsertPoint.before(reader)):
        return nn.constant(array)


def _steps_of(rows: Array) -> Array | None:
    """The coarsest step of which each row holds only multiples, if all rows have one."""
    rows = rows.astype(F64)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    steps = np.zeros(len(rows))
    for code in range(1, _PEAK_CODES + 1):
        pending = np.flatnonzero((steps == 0) & (peaks[:, 0] > 0))
        for columns in np.s_[:16], np.s_[:]:  # A few weights refute most guesses.
            codes = rows[pending, columns] / peaks[pending] * code
            pending = pending[(np.abs(codes - np.rint(codes)) <= _SLACK).all(axis=1)]
        steps[pending] = peaks[pending, 0] / code
    if not steps[peaks[:, 0] > 0].all():
        return None
    return np.where(steps > 0, steps, steps.max() or 1.0).astype(F32)
