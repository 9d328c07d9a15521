"""The files that a command has read, so that it replaces none of them."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from .errors import Error

ModelFormat: TypeAlias = Literal["onnx", "mlir"]


class _Input(NamedTuple):
    path: Path
    status: os.stat_result
    model: ModelFormat | None


_inputs = ContextVar[list[_Input] | None]("inputs", default=None)


@contextmanager
def keeping_inputs() -> Generator[None]:
    """In this block no file that was read is replaced, except a model by one of its format."""
    token = _inputs.set([])
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: Path, model: ModelFormat | None = None) -> None:
    """`model` is its format, if it is a model."""
    if (inputs := _inputs.get()) is not None and os.path.isfile(path):
        inputs.append(_Input(path, path.stat(), model))


def inputs_at(path: Path) -> list[_Input]:
    """By identity, since links give one file many names."""
    if not os.path.isfile(path):
        return []
    status = path.stat()
    return [known for known in _inputs.get() or () if os.path.samestat(known.status, status)]


def check_spares_inputs(path: Path, model: ModelFormat | None = None) -> None:
    """`model` is the format to be written, if it is a model."""
    inputs = inputs_at(path)
    if inputs and not (model and any(known.model == model for known in inputs)):
        raise Error(f"cannot write {path}: it would replace the input {inputs[0].path}")
