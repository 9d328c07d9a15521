"""`InferenceSession`: a program behind the interface of ONNX Runtime's class of that name."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from ..dialects.tensor import UNKNOWN
from ..errors import Error
from ..kernels.arrays import Array, DType
from .compiled import TensorInfo
from .program import compile, signature_of

if TYPE_CHECKING:
    from .graph import Source

Provider: TypeAlias = str | tuple[str, Mapping[str, Any]]

_CPU = "CPUExecutionProvider"
_FILE_OPTIONS = ("enable_profiling", "optimized_model_filepath")
"""These promise a file. The others only tune ONNX Runtime's own workings."""
_ONNX_SPELLINGS = {
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float8_e8m0fnu": "float8e8m0",
}
"""For the types whose NumPy names differ by more than an underscore."""

_log = logging.getLogger("npuc")


class SessionOptions(Protocol):
    @property
    def intra_op_num_threads(self) -> int: ...


class RunOptions(Protocol):
    @property
    def terminate(self) -> bool: ...


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[int | str | None]
    """Empty for an unknown rank, as for a scalar."""


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`. Other keyword arguments go to `compile`."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Iterable[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **options: Any,
    ) -> None:
        _warn_of_other_providers(providers or ())
        if sess_options is not None:
            options = _compile_options(sess_options) | options
        self.program = compile(path_or_bytes, **options)
        self._output_names = signature_of(self.program).outputs

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The named outputs, or all of them if there are no names."""
        if run_options is not None and run_options.terminate:
            raise Error("the run was not started, since run_options.terminate is set")
        try:
            outputs = self.program.run(input_feed)
        except Error:  # Looking for lists only now keeps that out of the usual call.
            if not (arrays := self._lists_as_arrays(input_feed)):
                raise
            outputs = self.program.run({**input_feed, **arrays})
        try:
            return [outputs[name] for name in output_names or self._output_names]
        except (KeyError, TypeError):
            raise Error(
                f"output_names must list some of {self._output_names}, not {output_names!r}"
            ) from None

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that must be fed."""
        defaults = signature_of(self.program).defaults
        return [self._input(name) for name in self.program.inputs if name not in defaults]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default, and so need not be fed."""
        return [self._input(name) for name in signature_of(self.program).defaults]

    def get_outputs(self) -> list[NodeArg]:
        types = self.program.outputs
        return [_node_arg(name, types[name]) for name in self._output_names]

    def get_modelmeta(self) -> ModelMetadata:
        fields = dict(vars(self.program.metadata))
        return ModelMetadata(custom_metadata_map=dict(fields.pop("properties")), **fields)

    def get_providers(self) -> list[str]:
        return [_CPU]

    def _input(self, name: str) -> NodeArg:
        return _node_arg(name, self.program.inputs[name])

    def _lists_as_arrays(self, feeds: Mapping[str, Any]) -> dict[str, Array]:
        """ONNX Runtime gives a list of numbers the type of its input."""
        if not isinstance(feeds, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
            return {}
        arrays: dict[str, Array] = {}
        for name, declared in self.program.inputs.items():
            if declared.dtype != UNKNOWN and isinstance(feeds.get(name), list):
                try:
                    arrays[name] = np.array(feeds[name], declared.dtype)
                except (TypeError, ValueError, OverflowError) as error:
                    raise Error(f"input {name!r} is not an array: {error}") from None
        return arrays


def _warn_of_other_providers(providers: Iterable[Provider]) -> None:
    """ONNX Runtime also falls back on the CPU, with a warning."""
    if isinstance(providers, str):
        raise Error(f"providers must be a list, not {providers!r}")
    for provider in providers:
        name = provider[0] if isinstance(provider, tuple) else provider
        if name != _CPU:
            _log.warning("npuc has no %s, and runs the model on the CPU", name)


def _compile_options(session: SessionOptions) -> dict[str, Any]:
    if not hasattr(session, "intra_op_num_threads"):
        raise Error(f"sess_options must be a SessionOptions, not {type(session).__name__}")
    for name in _FILE_OPTIONS:
        if getattr(session, name, None):
            _log.warning("sess_options.%s has no effect in npuc", name)
    threads = session.intra_op_num_threads
    return {"threads": threads} if threads > 0 else {}


def _node_arg(name: str, declared: TensorInfo) -> NodeArg:
    return NodeArg(name, _type_name(declared.dtype), list(declared.shape or ()))


def _type_name(dtype: DType) -> str:
    if dtype == UNKNOWN:
        return "unknown"
    return f"tensor({_ONNX_SPELLINGS.get(dtype.name, dtype.name.replace('_', ''))})"
