"""Einstein summation as transposes, reshapes and matrix products."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce

from ...dialects import nn
from ...dialects.nn.extents import extent_of, known_shape, reshape
from ...dialects.nn.shapes import product
from ...dialects.tensor_types import Dim, Value
from ..legality import require_float
from ..matching import known_rank, require
from ..rule import Context, rule


@dataclass(frozen=True)
class _Labelled:
    """A tensor with a label for each axis. Those of an ellipsis are numbered from its end."""

    value: Value
    labels: Sequence[str]

    def dim(self, label: str) -> Dim:
        return known_shape(self.value)[self.labels.index(label)]

    def summed_to(self, kept: Collection[str]) -> "_Labelled":
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        if not axes:
            return self
        total = nn.ReduceSum(self.value, nn.ints(axes), keepdims=False).out
        return _Labelled(total, [label for label in self.labels if label in kept])

    def ordered(self, labels: Sequence[str]) -> Value:
        """The axes in the order of `labels`, with one of extent 1 for each label that it lacks."""
        perm = tuple(self.labels.index(label) for label in labels if label in self.labels)
        x = self.value if list(perm) == sorted(perm) else nn.Transpose(self.value, perm).out
        missing = [axis for axis, label in enumerate(labels) if label not in self.labels]
        return nn.Unsqueeze(x, nn.ints(missing)).out if missing else x

    def extent(self, labels: Sequence[str]) -> int | Value:
        """How many cells the axes `labels` have together, as a vector of one if not static."""
        if isinstance(cells := product(map(self.dim, labels)), int):
            return cells
        extents = (extent_of(self.value, self.labels.index(label)) for label in labels)
        return reshape(reduce(lambda a, b: nn.Mul(a, b).out, extents), 1)

    def stretched_to(self, other: "_Labelled", labels: Sequence[str]) -> "_Labelled":
        """Broadcast against `other` along `labels`, which MatMul does not do for a summed axis."""
        short = [label for label in labels if _may_stretch(self.dim(label), other.dim(label))]
        if not short:
            return self
        extents = [other.extent([label]) if label in short else 1 for label in self.labels]
        return _Labelled(nn.Expand(self.value, _vector(extents)).out, self.labels)

    def matrices(self, batch: Sequence[str], rows: Sequence[str], columns: Sequence[str]) -> Value:
        x = self.ordered([*batch, *rows, *columns])
        if len(rows) == len(columns) == 1:
            return x
        return _regrouped(x, len(batch), [self.extent(rows), self.extent(columns)])


def _may_stretch(own: Dim, other: Dim) -> bool:
    may_be_one = own == 1 or not isinstance(own, int)
    return may_be_one and other != 1 and (own is None or own != other)


def _vector(extents: Sequence[int | Value]) -> Value:
    static = [extent for extent in extents if isinstance(extent, int)]
    if len(static) == len(extents):
        return nn.ints(static)
    return nn.Concat([nn.ints([e]) if isinstance(e, int) else e for e in extents], axis=0).out


def _regrouped(x: Value, kept: int, extents: Sequence[int | Value]) -> Value:
    """`x` with `extents` in place of all but its first `kept` axes."""
    front = known_shape(x)[:kept]
    require(0 not in (*front, *extents), "an axis is empty")
    static = [extent if isinstance(extent, int) else -1 for extent in extents]
    # An open extent may turn out to be 0: then it does not determine a -1, and must not copy.
    unknown = static.count(-1) + sum(not isinstance(dim, int) for dim in front)
    if -1 not in static or unknown == 1:
        return reshape(x, *[0] * kept, *static)
    copied = [reshape(extent_of(x, axis), 1) for axis in range(kept)]
    return nn.Reshape(x, _vector([*copied, *extents]), allowzero=True).out


def _contract(a: _Labelled, b: _Labelled, wanted: Collection[str]) -> _Labelled:
    """The product of `a` and `b`, summed over the labels that are not `wanted`."""
    a, b = a.summed_to({*wanted, *b.labels}), b.summed_to({*wanted, *a.labels})
    shared = [label for label in a.labels if label in b.labels]
    batch = [label for label in shared if label in wanted]
    inner = [label for label in shared if label not in wanted]
    rows, columns = ([label for label in x.labels if label not in shared] for x in (a, b))
    labels = [*batch, *rows, *columns]
    if not inner:
        return _Labelled(nn.Mul(a.ordered(labels), b.ordered(labels)).out, labels)
    a, b = a.stretched_to(b, inner), b.stretched_to(a, inner)
    if not batch and len(inner) == len(columns) == 1:  # A Linear takes rows of any rank.
        product = nn.MatMul(a.ordered([*rows, *inner]), b.ordered([*inner, *columns]))
        return _Labelled(product.out, labels)
    y = nn.MatMul(a.matrices(batch, rows, inner), b.matrices(batch, inner, columns)).out
    if len(rows) != 1 or len(columns) != 1:
        extents = [x.extent([label]) for x, own in ((a, rows), (b, columns)) for label in own]
        y = _regrouped(y, len(batch), extents)
    return _Labelled(y, labels)


def _labels(term: str, ellipsis: int) -> list[str]:
    dots = [str(axis) for axis in range(-ellipsis, 0)]
    return [label for letter in term for label in (dots if letter == "." else [letter])]


def _head_projection(x: Value, w: Value) -> nn.NN:
    return nn.Einsum([x, w], "...hd,hde->e...")


@rule(_head_projection, (2, 3, 2, 4), (2, 4, 5), target="npu", allows_refused=True)
def replace_einsum(op: nn.Einsum, context: Context) -> Value:
    """Einsum(a, b, ...) -> Transpose, Reshape and MatMul, one operand after the other"""
    # A target that is compiled for runs any Einsum, but has a kernel only for MatMul.
    require(
        context.target.refusal(op) or not context.target.portable, "the target runs it as it is"
    )
    require_float(op.out)
    terms, result = op.terms()
    spare = [known_rank(x) - len(t.replace(".", "")) for x, t in zip(op.inputs, terms, strict=True)]
    operands = list(map(_Labelled, op.inputs, map(_labels, terms, spare)))
    distinct = all(len(set(x.labels)) == len(x.labels) for x in operands)
    require(distinct, "a label is repeated within an operand")
    final, y = _labels(result, max(spare)), operands.pop(0)
    while operands:
        other = operands.pop(0)
        y = _contract(y, other, {*final, *(label for x in operands for label in x.labels)})
    return y.summed_to(final).ordered(final)
