"""The nodes that the user wants left in float."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..dialects.names import nodes_of
from ..dialects.quant.notes import KEEP_FLOAT
from ..errors import Error
from ..rewrites.pipeline import Pass
from ..yaml_reader import suggestion


@dataclass(frozen=True)
class KeepFloat(Pass):
    """Name the `nodes` that the quantizer leaves alone. It goes first, while all of them exist."""

    name = "keep-float"

    nodes: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> None:
        check_node_names(module, self.nodes)
        if self.nodes:
            KEEP_FLOAT.set(module, (*(KEEP_FLOAT.get(module) or ()), *self.nodes))


def any_kept(module: ModuleOp, ops: Iterable[Operation]) -> bool:
    return not set(KEEP_FLOAT.get(module) or ()).isdisjoint(nodes_of(ops))


def check_node_names(module: ModuleOp, keep_float: Collection[str]) -> None:
    known = nodes_of(module.walk())
    for name in keep_float:
        if name not in known:
            raise Error(f"keep_float: the model has no node {name!r}{suggestion(name, known)}")
