"""Trying one rule on one op. The graph stays as it is until the driver commits the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.traits import Pure

from ..dialects.definition import discard, recording
from ..dialects.nn import Elementwise
from ..dialects.tensor_types import Value, type_of
from ..dialects.xdsl_internals import reverse_operands
from ..errors import ShapeError
from .legality import require_no_setback
from .matching import Miss, require
from .rule import Context, Replacement, Rule


@dataclass(frozen=True)
class Application:
    """A rewrite that a rule proposes. Both sides exist, so they can be compared."""

    rule: Rule
    root: Operation
    built: Sequence[Operation]
    """The new ops, producers first. They are in no block yet."""
    replacements: Mapping[Value, Value]


def propose(rule: Rule, root: Operation, context: Context, *, swapped: bool) -> Application:
    """Run `rule`, showing it the operands of `root` `swapped` on request; raises `Miss`."""
    with recording() as built:
        try:
            replacement = _run(rule, root, context, swapped)
            replacements = _as_mapping(replacement, root)
            _check(replacements, root)
            if rule.stage == "graph" and not rule.allows_refused:
                require_no_setback(root, built, context)
        except BaseException:
            for op in built:
                if op.parent is not None:
                    op.detach()
            discard(built)
            raise
    # The others are in the regions of these.
    return Application(rule, root, [op for op in built if op.parent is None], replacements)


def operand_orders(rule: Rule, kind: type[Operation]) -> tuple[bool, ...]:
    """The values of `swapped` worth trying. A rule for any op at all has no order in mind."""
    commutes = issubclass(kind, Elementwise) and kind.commutative
    specific = any(issubclass(root, Elementwise) for root in rule.roots)
    return (False, True) if commutes and specific else (False,)


def is_dead(op: Operation) -> bool:
    return all(result.first_use is None for result in op.results) and op.has_trait(Pure)


def _run(rule: Rule, root: Operation, context: Context, swapped: bool) -> Replacement:
    # In place, because a mirrored copy would count as one more user of each operand.
    if swapped:
        reverse_operands(root)
    try:
        return rule.rewrite(root, context)
    except ShapeError as error:
        raise Miss(f"the replacement cannot be built: {error}") from error
    finally:
        if swapped:
            reverse_operands(root)


def _as_mapping(replacement: Replacement, root: Operation) -> dict[Value, Value]:
    if isinstance(replacement, Mapping):
        pairs = replacement.items()
    else:
        values = [replacement] if isinstance(replacement, SSAValue) else replacement
        count = len(root.results)
        require(len(values) == count, f"the rule gave {len(values)} values for {count} results")
        pairs = zip(root.results, values, strict=True)
    return {old: new for old, new in pairs if old is not new}


def _check(replacements: Mapping[Value, Value], root: Operation) -> None:
    require(replacements or is_dead(root), "the rule changes nothing")
    for old, new in replacements.items():
        beside_root = isinstance(old.owner, Operation) and old.owner.parent is root.parent
        require(beside_root, "only results in the root's block can be replaced")
        if not type_of(new).compatible(type_of(old)):
            raise Miss(f"the result would change from {type_of(old)} to {type_of(new)}")
