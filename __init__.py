"""npuc compiles ONNX models for edge NPUs and the CPUs beside them.

The names exported here, `npuc.backend`, `npuc.plugin` and `npuc.rules` are public, and no others.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api.graph import Graph, load
    from .api.optimize import optimize
    from .api.plugins import load_plugin
    from .api.program import Program, compile, load_program
    from .api.quantize import quantize
    from .api.session import InferenceSession
    from .api.stateful import StatefulProgram, compile_stateful
    from .api.tune import tune
    from .engines.plan import Step
    from .errors import Error

__all__ = [
    "Error",
    "Graph",
    "InferenceSession",
    "Program",
    "StatefulProgram",
    "Step",
    "compile",
    "compile_stateful",
    "load",
    "load_plugin",
    "load_program",
    "optimize",
    "quantize",
    "tune",
]

# Served on first use, so that `import npuc` costs nothing.
_HOMES = {
    "Error": ".errors",
    "Graph": ".api.graph",
    "InferenceSession": ".api.session",
    "Program": ".api.program",
    "StatefulProgram": ".api.stateful",
    "Step": ".engines.plan",
    "compile": ".api.program",
    "compile_stateful": ".api.stateful",
    "load": ".api.graph",
    "load_plugin": ".api.plugins",
    "load_program": ".api.program",
    "optimize": ".api.optimize",
    "quantize": ".api.quantize",
    "tune": ".api.tune",
}


def __getattr__(name: str) -> object:
    if name in ("backend", "plugin", "rules"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
