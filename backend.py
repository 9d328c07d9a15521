"""ONNX's standard Backend API: `npuc.backend.prepare(model).run(inputs)`."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, defs, helper, numpy_helper
from onnx.backend import base

from .api.describe import signature_of
from .api.graph import load
from .api.program import compile
from .dialects.function import main_function
from .errors import Error
from .kernels.arrays import Array

__all__ = ["Backend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_TEST_OPTIONS = ("rtol", "atol")
"""ONNX's test runner hands its own settings to the backend too."""


class _Prepared(base.BackendRep):
    def __init__(self, model: ModelProto, **options: Any) -> None:
        graph = load(model)
        self._signature = signature_of(main_function(graph.module))
        self.program = compile(graph, **options)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Array, ...]:
        """Takes a mapping, a sequence or one array. The result can be indexed by name as well."""
        feeds = {name: _decoded(value) for name, value in self._by_name(inputs).items()}
        outputs, names = self.program.run(feeds), self._signature.outputs
        return base.namedtupledict("Outputs", names)(*(outputs[name] for name in names))

    def _by_name(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, Mapping):
            return cast(Mapping[str, Any], inputs)
        values = cast(Sequence[Any], inputs) if isinstance(inputs, list | tuple) else [inputs]
        names = list(self._signature.inputs)
        if len(values) != len(names):
            names = [name for name in names if name not in self._signature.defaults]
        if len(values) != len(names):
            raise Error(f"expected a value for each of {names}, got {len(values)}")
        return dict(zip(names, values, strict=True))


class Backend(base.Backend):
    """Keyword arguments are the options of `npuc.compile`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            load(model)
        except Error:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> _Prepared:
        if not cls.supports_device(device):
            raise Error(f"unknown device {device!r}; choose CPU")
        return _Prepared(model, **{k: v for k, v in kwargs.items() if k not in _TEST_OPTIONS})

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Array, ...]:
        """Run one node, at `opset_version` or else the newest, on a value per input that it has."""
        names = [name for name in node.input if name]
        if len(inputs) != len(names):
            raise Error(f"expected a value for each of {names}, got {len(inputs)}")
        feeds = {name: np.asarray(_decoded(x)) for name, x in zip(names, inputs, strict=True)}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        outputs = [ValueInfoProto(name=name) for name in node.output if name]
        version = kwargs.pop("opset_version", 1 if node.domain else defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, outputs),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **kwargs).run(feeds)


def _decoded(value: Any) -> Any:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
