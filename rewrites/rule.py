"""`@rule`: one function is one rewrite.

    @rule(two_transposes, (2, 3, 4), exactness="exact")
    def layout_merge_transposes(op: Transpose) -> Value: ...

The function's name is the rule's, and its parameter's annotation says which ops it is tried on.
It builds new ops and returns what replaces the old ones, or declines by raising `Miss`. It never
edits the graph: that is the driver's job.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import get_annotations, getdoc, signature
from types import ModuleType
from typing import Any, Literal, TypeAlias, get_args

from xdsl.ir import Operation

from ..dialects.nn import NN
from ..dialects.tensor_op import TensorOp
from ..dialects.tensor_types import Dim, Tensor, Value, tensor
from ..extensions import added
from ..kernels.arrays import F32
from ..limits import check_goal
from ..targets.files import TargetSource, load_target
from ..targets.target import Target

Exactness: TypeAlias = Literal["exact", "real", "approximate"]
"""Identical values; equal over the reals, so only rounding differs; or changed on purpose."""
Stage: TypeAlias = Literal["graph", "marking", "lowering"]
"""Marking rules run once the others are done. They annotate ops, and replace nothing."""

Replacement: TypeAlias = Value | Sequence[Value] | Mapping[Value, Value]
"""A value for each result of the root, or a new value for each of any results in its block."""
Example: TypeAlias = Callable[..., TensorOp | Value | Sequence[Value]]
"""Builds, from a value per input, a small graph on which a rule must fire."""

ANY_OPSET = 2**31 - 1
"""Stands for the newest opset, whose number is not known without importing `onnx`."""


@dataclass(frozen=True)
class Context:
    """What a rule may know beyond the graph. It asks by taking a second parameter."""

    disabled: frozenset[str] = frozenset()
    """The rules, routes and passes that are switched off."""
    target: Target = field(default_factory=lambda: load_target("onnx"))
    opset: int = ANY_OPSET
    """The one that the graph will be exported to."""
    round_activations: bool = False
    """Whether the user lets products with compressed weights round their other factor to int8."""
    sme2: bool = False
    """Whether kernels are being chosen for native code on a CPU with Arm's SME2."""
    optimize_for: str = "time"
    """Or "memory", for the least arena."""
    arena_bytes: int | None = None
    """What the arena must fit in."""

    def __post_init__(self) -> None:
        check_goal(self.optimize_for, self.arena_bytes)

    @property
    def saves_memory(self) -> bool:
        return self.optimize_for == "memory" or self.arena_bytes is not None

    def has(self, kind: type[NN]) -> bool:
        """Whether the target runs ops of this class, and export will not spell them out again."""
        if not self.target.has(kind):
            return False
        if not self.target.portable:
            return True
        from ..formats.onnx.schemas import schema_at

        return kind.onnx is not None and schema_at(kind.onnx, self.opset) is not None


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    doc: str
    roots: tuple[type[Operation], ...]
    rewrite: Callable[[Any, Context], Replacement]
    example: Example | None
    """Only an xDSL pattern comes without."""
    example_inputs: tuple[Tensor, ...]
    exactness: Exactness
    stage: Stage
    target: TargetSource
    """One under which the example fires."""
    allows_refused: bool = False
    """Whether it may trade ops that the target runs for one that the target refuses."""

    @property
    def category(self) -> str:
        """The heading under which it is listed."""
        return self.name.partition("-")[0]

    @property
    def summary(self) -> str:
        """The identity that its docstring opens with."""
        return " ".join(self.doc.partition("\n\n")[0].split())


def rule(
    example: Example,
    *inputs: Tensor | tuple[Dim | str, ...],
    exactness: Exactness = "real",
    stage: Stage = "graph",
    target: TargetSource = "onnx",
    allows_refused: bool = False,
) -> Callable[[Callable[..., Replacement]], Rule]:
    """Define a rule. `inputs` are the types that `example` takes; a bare shape means float32."""
    if exactness not in get_args(Exactness):
        raise TypeError(f"exactness must be one of {get_args(Exactness)}, not {exactness!r}")
    if stage not in get_args(Stage):
        raise TypeError(f"stage must be one of {get_args(Stage)}, not {stage!r}")
    types = tuple(given if isinstance(given, Tensor) else tensor(F32, given) for given in inputs)

    def define(function: Callable[..., Replacement]) -> Rule:
        roots, takes_context = _read_parameters(function)
        return Rule(
            name=function.__name__.replace("_", "-"),
            doc=getdoc(function) or "",
            roots=roots,
            rewrite=function if takes_context else lambda op, _: function(op),
            example=example,
            example_inputs=types,
            exactness=exactness,
            stage=stage,
            target=target,
            allows_refused=allows_refused,
        )

    return define


def rules_in(*modules: ModuleType) -> list[Rule]:
    """The rules that `modules` hold, in the order in which they are written."""
    members = (member for module in modules for member in vars(module).values())
    return list(dict.fromkeys(member for member in members if isinstance(member, Rule)))


def added_rules(stage: Stage) -> list[Rule]:
    """Those of plugins. They are tried before the built-in ones."""
    return [rule for rule in added(Rule) if rule.stage == stage]


def _read_parameters(function: Callable[..., object]) -> tuple[tuple[type[Operation], ...], bool]:
    """The op classes that `function` is for, and whether it takes a `Context`."""
    hints = get_annotations(function, eval_str=True)
    first, *others = [hints.get(name) for name in signature(function).parameters] or [None]
    named: tuple[object, ...] = get_args(first) or (first,)
    roots = tuple(root for root in named if isinstance(root, type) and issubclass(root, Operation))
    if len(roots) < len(named) or others not in ([], [Context]):
        raise TypeError(
            f"rule {function.__name__} must take a parameter annotated with the op classes it "
            "matches, and at most one more, annotated Context"
        )
    return roots, bool(others)
