"""`@emitter`: a plugin's function that turns one NPU region into a file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from ..dialects.tensor_types import Value
from .target import Target

FORMATS = ("tosa", "tflite")
"""Those that npuc writes itself."""


@dataclass(frozen=True)
class Region:
    """Kernels that the NPU runs without the CPU. Tensors go by their names in the manifest."""

    ops: Sequence[Operation]
    inputs: Mapping[str, Value]
    outputs: Mapping[str, Value]
    target: Target


@dataclass(frozen=True)
class Emitter:
    name: str
    suffix: str
    emit: Callable[[Region], bytes | str]


def emitter(suffix: str) -> Callable[[Callable[[Region], bytes | str]], Emitter]:
    """Define the format that a target chooses with `export:` and the function's name."""
    if not isinstance(suffix, str) or not re.fullmatch(r"(\.\w+)+", suffix):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise TypeError(f"an emitter takes the suffix of its files, such as '.bin', not {suffix!r}")
    return lambda function: Emitter(function.__name__.replace("_", "-"), suffix, function)
