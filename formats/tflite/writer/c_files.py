"""What firmware compiles: the model as an array, and the ops that TFLite Micro must register."""

from pathlib import Path
from string import Template

from .flatbuffer import ALIGNMENT
from .kernels import KERNELS
from .subgraph import Subgraph

_ROW_BYTES = 32
_DECIMALS = [f"{byte}," for byte in range(256)]


def c_files(graph: Subgraph, model: bytes) -> dict[str, str]:
    """By their names. No text of the model is in them."""
    methods = sorted({KERNELS[operator.builtin].method for operator in graph.operators})
    rows = (model[start : start + _ROW_BYTES] for start in range(0, len(model), _ROW_BYTES))
    fields = {
        "alignment": ALIGNMENT,
        "size": len(model),
        "bytes": "\n".join("".join(map(_DECIMALS.__getitem__, row)) for row in rows),
        "op_count": len(methods),
        "registrations": "\n".join(f"  TF_LITE_ENSURE_STATUS(resolver.Add{m}());" for m in methods),
    }
    templates = sorted(Path(__file__).with_name("c").iterdir())
    return {path.name: Template(path.read_text()).substitute(fields) for path in templates}
