"""A module of `nn` ops to an ONNX model."""

from pathlib import Path

from onnx import ModelProto, helper
from xdsl.dialects.builtin import ModuleOp

from ...dialects import nn
from ...dialects.function import main_function
from ...errors import Error
from ..files import is_stream, writing
from .graph_writer import GraphWriter
from .legalize import LegalFunction, fits
from .restore import own_opset, restore_metadata
from .schemas import NEWEST_OPSET, OLDEST_OPSET, USUAL_OPSET
from .weights import Weights

MAX_MODEL_BYTES = 2**31 - 1
"""Protobuf's limit."""


def check_opset(opset: int) -> None:
    if type(opset) is not int or not OLDEST_OPSET <= opset <= NEWEST_OPSET:
        raise Error(f"opset must be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset!r}")


def default_opset(module: ModuleOp) -> int:
    """The model's own if it can be written, unless an opaque node needs an earlier one."""
    own = own_opset(module)
    wish = own if own >= OLDEST_OPSET else USUAL_OPSET
    opaque = [op for op in module.walk() if isinstance(op, nn.Opaque)]
    candidates = range(wish, OLDEST_OPSET - 1, -1)
    return next((opset for opset in candidates if all(fits(op, opset) for op in opaque)), wish)


def export_model(module: ModuleOp, opset: int | None) -> ModelProto:
    model, weights = _without_weights(module, opset)
    if not _fits(model, weights):
        raise Error("the model is over 2 GB, too large for a ModelProto; save it to a file")
    weights.embed()
    return model


def save_onnx(module: ModuleOp, path: Path, opset: int | None) -> None:
    model, weights = _without_weights(module, opset)
    with writing(path, "onnx") as stream:
        if _fits(model, weights):
            weights.embed()
            stream.write(model.SerializeToString())
            return
        if is_stream(path):
            raise Error(f"cannot write {path}: a model over 2 GB needs a folder for its data")
        location = f"{path.name}.data"
        with writing(path.with_name(location), weights_of=path) as data:
            weights.write_external(data, location)
            stream.write(model.SerializeToString())
            stream.flush()  # If the disk is full, fail before the old data is replaced.


def _fits(model: ModelProto, weights: Weights) -> bool:
    return model.ByteSize() + weights.size <= MAX_MODEL_BYTES


def _without_weights(module: ModuleOp, opset: int | None) -> tuple[ModelProto, Weights]:
    opset = default_opset(module) if opset is None else opset
    check_opset(opset)
    legal = LegalFunction.of(main_function(module), opset)
    model = ModelProto()
    writer = GraphWriter(legal, model)
    try:
        writer.write()
        restore_metadata(module, model)
    except UnicodeError as error:
        raise Error(f"ONNX takes only names and text in UTF-8: {error}") from error
    for domain, version in {"": legal.opset, **writer.domains}.items():
        model.opset_import.add(domain=domain, version=version)
    least = helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    model.ir_version = max(model.ir_version, least)
    return model, writer.weights
