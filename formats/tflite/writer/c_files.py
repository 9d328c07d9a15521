"""What firmware compiles: the model as an array, and the ops that TFLite Micro must register."""

from pathlib import Path
from string import Template

from ...c_text import initializer
from .flatbuffer import ALIGNMENT
from .kernels import KERNELS
from .subgraph import Subgraph


def c_files(graph: Subgraph, model: bytes) -> dict[str, str]:
    """By their names. No text of the model is in them."""
    methods = sorted({KERNELS[operator.builtin].method for operator in graph.operators})
    fields = {
        "alignment": ALIGNMENT,
        "size": len(model),
        "bytes": initializer(model),
        "op_count": len(methods),
        "registrations": "\n".join(f"  TF_LITE_ENSURE_STATUS(resolver.Add{m}());" for m in methods),
    }
    templates = sorted(Path(__file__).with_name("c").iterdir())
    return {path.name: Template(path.read_text()).substitute(fields) for path in templates}
