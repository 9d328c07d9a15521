"""A `torch.export` program to a module, by way of PyTorch's own ONNX exporter.

PyTorch is optional and takes seconds to import, so only a source that needs it imports it.
"""

import logging
import sys
import warnings
from ast import literal_eval
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from io import BytesIO, StringIO
from itertools import groupby
from typing import IO, Any
from zipfile import ZipFile

from onnx import ModelProto, NodeProto
from xdsl.dialects.builtin import ModuleOp

from ..errors import Error, blaming
from .onnx.importer import import_model
from .onnx.structure import nested_nodes

_SCOPES = "pkg.torch.onnx.name_scopes"
"""The exporter's note on a node: the modules around it, outermost first, and then its ATen op."""


def is_from_pytorch(source: object) -> bool:
    """Whoever holds an object of PyTorch's has imported it already."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(source, torch.export.ExportedProgram | torch.nn.Module)


def read_pt2(stream: IO[bytes], name: str, exposed: Iterable[str] = ()) -> ModuleOp:
    """Import the program in `stream`, which comes from the file `name`."""
    with blaming(name):
        archive = stream if stream.seekable() else BytesIO(stream.read())
        _check_archive(archive)
        torch = _torch()
        with _quietly(), _failing_as("PyTorch cannot load it"):
            program = torch.export.load(archive)
        return import_program(program, exposed)


def import_program(program: Any, exposed: Iterable[str] = ()) -> ModuleOp:
    """Nothing is folded on the way, so that our rules and their log see the model as written."""
    torch = _torch()
    if not isinstance(program, torch.export.ExportedProgram):
        raise Error("expected a program, not a module: pass torch.export.export(module, inputs)")
    with _quietly(), _failing_as("PyTorch cannot export it to ONNX"):
        exported = torch.onnx.export(program, dynamo=True, optimize=False, verbose=False)
        model: ModelProto = exported.model_proto
    _check_stateless(exported.exported_program)
    _name_after_modules(list(nested_nodes(model.graph.node)))
    return import_model(model, exposed)


def _torch() -> Any:
    try:
        torch = import_module("torch")
        import_module("onnxscript")  # The exporter is written in it.
    except ImportError as error:
        raise Error(f"a PyTorch program needs `pip install 'npuc[torch]'` ({error})") from error
    return torch


def _check_archive(archive: IO[bytes]) -> None:
    """PyTorch skips the checksums, so it would load damaged weights without a word."""
    with _failing_as("not a .pt2 file, or a damaged one"), ZipFile(archive) as members:
        damaged, names = members.testzip(), members.namelist()
    if damaged is not None:
        raise Error(f"the file is damaged: {damaged} does not match its checksum")
    if not any(name.endswith(".json") for name in names):
        raise Error("it holds no program; write it with torch.export.save, not torch.save")
    archive.seek(0)


@contextmanager
def _failing_as(summary: str) -> Generator[None]:
    """Any type of exception may come. The innermost has the cause, and the others pages of tips."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise Error(f"{summary}: {reason}") from error


@contextmanager
def _quietly() -> Generator[None]:
    """Our stdout may be IR or JSON, and PyTorch's notes to its own developers help nobody here."""
    with redirect_stdout(StringIO()), warnings.catch_warnings(), ExitStack() as restore:
        warnings.simplefilter("ignore", FutureWarning)
        warnings.filterwarnings("ignore", "The given buffer is not writable")
        for logger in map(logging.getLogger, ("torch.export", "torch.onnx")):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield


def _check_stateless(program: Any) -> None:
    """The exporter drops every write. That is harmless only for state that no output reads."""
    signature = program.graph_signature
    if written := list(signature.user_inputs_to_mutate.values()):
        raise Error(f"the program changes its input {written[0]!r} in place; clone it first")
    state = signature.inputs_to_buffers | signature.inputs_to_parameters
    read = {state.get(name) for name in _needed_by_outputs(program)}
    for name in (signature.buffers_to_mutate | signature.parameters_to_mutate).values():
        if name in read:
            raise Error(
                f"the program changes its state {name!r} on each call; export the module after "
                "calling eval(), and pass any other state as inputs and outputs"
            )


def _needed_by_outputs(program: Any) -> set[str]:
    needed = set(program.graph_signature.user_outputs)
    for node in reversed(program.graph.nodes):
        if node.name in needed:
            needed.update(operand.name for operand in node.all_input_nodes)
    return needed


def _name_after_modules(nodes: list[NodeProto]) -> None:
    """A call of a layer is `block.conv`, and an op between layers is `block/Add`.

    All nodes of a call share its name, as those of an ONNX function do, so fusing them keeps it.
    """
    containers = {""} | {module for node in nodes for module in _modules(node)[:-1]}
    uses = Counter[str]()

    def fresh(name: str) -> str:
        uses[name] += 1
        return name if uses[name] == 1 else f"{name}@{uses[name]}"

    for module, call in groupby(nodes, lambda node: _modules(node)[-1]):
        layer = None if module in containers else fresh(module)
        for node in call:
            node.name = layer or fresh(f"{module}/{node.op_type}".lstrip("/"))


def _modules(node: NodeProto) -> list[str]:
    """The root is the module without a name."""
    scopes = next((entry.value for entry in node.metadata_props if entry.key == _SCOPES), "[]")
    return literal_eval(scopes)[:-1] or [""]
