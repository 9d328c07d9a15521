"""How much of the quantized model the target's NPU would run, according to the partitioner."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.names import nodes_of
from ..dialects.tensor_types import UNKNOWN, Tensor, dtype
from ..errors import Error
from ..kernels.arrays import Array
from ..lowering.cost_model.multiply_adds import multiply_adds
from ..lowering.cost_model.sizes import layers_of
from ..lowering.partition import region_number, regions
from ..lowering.passes import LowerToNpu
from ..rewrites.pipeline import run_passes
from ..rewrites.refine import refine_types, set_type
from ..rewrites.rule import Context
from ..targets.routes import refusal
from ..targets.target import Target
from .qdq import InsertQdq

_GOOD_SHARE = 0.9
_FEW_REGIONS = 3
"""Each further region is another trip through the CPU, and a driver call."""

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class NpuUse:
    macs: int
    npu_macs: int
    regions: int
    npu_nodes: frozenset[str]
    cpu_nodes: frozenset[str]
    obstacle: str | None
    """Why the CPU has its largest piece of work, or else some work between two regions."""

    @property
    def share(self) -> float | None:
        """Of the multiply-adds; None if there are none."""
        return self.npu_macs / self.macs if self.macs else None

    def is_worse_than(self, other: "NpuUse") -> bool:
        return (
            self.macs - self.npu_macs > other.macs - other.npu_macs
            or self.regions > other.regions
            # A node that is on neither has been merged into another, as a Clip into a rescale.
            or not self.cpu_nodes.isdisjoint(other.npu_nodes - self.npu_nodes)
        )

    def warn_if_poor(self, target: Target) -> None:
        share = 1.0 if self.share is None else self.share
        if self.regions == 0:
            problem = f"none of the model runs on {target.name}, and all of it on the CPU"
        elif share < _GOOD_SHARE:
            problem = f"only {share:.1%} of the MACs run on {target.name}, and the rest on the CPU"
        elif self.regions > _FEW_REGIONS:
            problem = f"work on the CPU cuts the model into {self.regions} regions on {target.name}"
        else:
            return
        cause = f" ({self.obstacle})" if self.obstacle else ""
        _log.warning("%s%s; `npuc report` gives every reason", problem, cause)


def npu_use(calibrated: FuncOp, target: Target, sample: Sequence[Array]) -> NpuUse:
    """With the ranges that the function has now. Open dims take the extents of `sample`."""
    # On demand: npuc-opt lists the quantizer's passes without loading LLVM.
    from ..engines.static_graph import static_graph

    module = ModuleOp([function := calibrated.clone()])
    InsertQdq().run(module)
    for x, array in zip(function.args, sample, strict=True):
        if dtype(x) != UNKNOWN:
            set_type(x, Tensor(dtype(x), array.shape))
    refine_types(function)
    with suppress(Error):  # Shapes or branches that depend on data. It is optimized all the same.
        module = static_graph(module, Context(target=target))
    run_passes(module, [LowerToNpu()])
    return _use_of(main_function(module))


def _use_of(function: FuncOp) -> NpuUse:
    macs = {op: multiply_adds(op) or 0 for op in layers_of(function)}
    on_npu = [op for op in macs if region_number(op) is not None]
    ops = list(macs)
    between = set(ops[ops.index(on_npu[0]) : ops.index(on_npu[-1])] if on_npu else ())
    on_cpu = [op for op in ops if region_number(op) is None and nodes_of([op])]
    # What the quantizer has added has no name, and a view only follows its neighbours.
    culprit = max(
        on_cpu,
        key=lambda op: (macs[op], op in between, not isinstance(op, nn.Reshaping | nn.Transpose)),
        default=None,
    )
    return NpuUse(
        macs=sum(macs.values()),
        npu_macs=sum(macs[op] for op in on_npu),
        regions=len(regions(function)),
        npu_nodes=frozenset(nodes_of(on_npu)),
        cpu_nodes=frozenset(nodes_of(on_cpu)),
        obstacle=culprit and f"{', '.join(nodes_of([culprit]))}: {refusal(culprit)}",
    )
