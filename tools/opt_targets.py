"""What `npuc-opt -t` writes in place of IR: LLVM, assembly or TOSA."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.target import Target

from ..dialects.function import main_function
from ..dialects.loop import is_lowered
from ..dialects.tensor_types import Value
from ..errors import Error
from ..formats.tosa.exporter import export_tosa, tosa_graph
from ..formats.tosa.listing import list_tosa
from ..lowering.partition import region_number, regions
from ..rewrites.settings import context_of

if TYPE_CHECKING:
    from ..engines.native.listing import Listing

_Region = tuple[list[Operation], dict[str, Value], dict[str, Value]]
"""Ops, inputs and outputs."""


@dataclass(frozen=True)
class CodeTarget(Target):
    def takes(self, module: ModuleOp) -> bool:
        return True

    def text(self, module: ModuleOp) -> str:
        raise NotImplementedError

    def content(self, module: ModuleOp, suffix: str) -> bytes:
        """What goes into a file whose name ends in `suffix`."""
        return self.text(module).encode()

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(self.text(module))


@dataclass(frozen=True)
class _Native(CodeTarget):
    step: int | None = None
    cpu: str | None = None
    triple: str | None = None

    def listing(self, module: ModuleOp) -> "Listing":
        # On demand, as they load LLVM and onnx.
        from ..api.compiler import finish_lowering
        from ..engines.native.cpus import choose_cpu
        from ..engines.native.host import host_cpu
        from ..engines.native.instructions import instruction_set
        from ..engines.native.listing import Listing

        function = main_function(module)
        if not is_lowered(function):
            raise Error("code is generated from loop IR; add `-p lower`")
        is_host = self.cpu is None and self.triple is None
        cpu = host_cpu() if is_host else choose_cpu(self.triple, self.cpu)
        finish_lowering(module, instruction_set(cpu).machine())
        return Listing(function, cpu, self.step)


@dataclass(frozen=True)
class _Llvm(_Native):
    name = "llvm"

    def takes(self, module: ModuleOp) -> bool:
        """xDSL has a target of this name for its `llvm` dialect."""
        return not any(op.dialect_name() == "llvm" for op in module.ops)

    def text(self, module: ModuleOp) -> str:
        return self.listing(module).llvm()


@dataclass(frozen=True)
class _Assembly(_Native):
    name = "asm"

    def text(self, module: ModuleOp) -> str:
        return self.listing(module).assembly()


@dataclass(frozen=True)
class _Tosa(CodeTarget):
    name = "tosa"

    region: int | None = None

    def text(self, module: ModuleOp) -> str:
        return "".join(
            f"region{number}:\n{list_tosa(*tosa_graph(*region))}"
            for number, region in self._chosen(module).items()
        )

    def content(self, module: ModuleOp, suffix: str) -> bytes:
        if suffix != ".tosa":
            return super().content(module, suffix)
        chosen = self._chosen(module)
        if len(chosen) > 1:
            raise Error(f"a .tosa file holds one region; give `tosa{{region=N}}`, of {[*chosen]}")
        return export_tosa(*chosen.popitem()[1])

    def _chosen(self, module: ModuleOp) -> dict[int | None, _Region]:
        """With the names that `npuc build` gives their tensors."""
        from ..api.manifest import Manifest

        function = _partitioned(module)
        manifest = Manifest(function, context_of(module).target)
        found = {
            region_number(r.ops[0]): (r.ops, manifest.named(r.inputs), manifest.named(r.outputs))
            for r in regions(function)
        }
        if self.region is None:
            return found
        if self.region not in found:
            raise Error(f"there is no region {self.region}; the module has {[*found]}")
        return {self.region: found[self.region]}


def _partitioned(module: ModuleOp) -> FuncOp:
    function = main_function(module)
    if is_lowered(function) or not regions(function):
        raise Error(
            "the module has no NPU region; "
            "`-p 'lower-to-npu{target=ethos-u85}'` makes them from a quantized model"
        )
    return function


_KINDS: dict[str, type[CodeTarget]] = {kind.name: kind for kind in (_Llvm, _Assembly, _Tosa)}
TARGETS: dict[str, Callable[[], type[Target]]] = {
    name: (lambda kind=kind: kind) for name, kind in _KINDS.items()
}


def code_target(written: str) -> CodeTarget | None:
    """The target that `-t` names, if it is one of ours."""
    spec = parse_spec(written)
    try:
        return _KINDS[spec.name].from_spec(spec) if spec.name in _KINDS else None
    except ValueError as error:
        raise Error(f"-t {written}: {error}") from None
