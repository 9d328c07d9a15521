"""Classification losses."""

from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import Array, widen
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, shape, tensor, type_of
from .base import NN
from .kinds import Kind
from .shapes import same_dim, same_dtype


class Loss(NN):
    """Judges `x[N, C, *rest]` by the classes `target[N, *rest]`, each with its `weight[C]`."""

    x: Value
    target: Value
    weight: Value | None = None
    _: KW_ONLY
    reduction: str = "mean"
    ignore_index: int | None = None

    def loss_type(self) -> Tensor:
        check(self.reduction in ("none", "sum", "mean"), f"bad reduction {self.reduction!r}")
        element = Kind.FLOATS.checked(same_dtype(self.x, self.weight))
        Kind.INTEGERS.checked(dtype(self.target))
        x, target = shape(self.x), shape(self.target)
        if x is not None and target is not None:
            check(len(x) == len(target) + 1 >= 2, "the target must lack just the class axis")
            for own, other in zip((x[0], *x[2:]), target, strict=True):
                same_dim(own, other, "scores against the target")
        return tensor(element, target if self.reduction == "none" else ())

    def loss(self, log_probabilities: Array, target: Array, weight: Array | None) -> Array:
        ignored = self.ignore_index
        counted = np.ones(target.shape, np.bool_) if ignored is None else target != ignored
        classes, count = np.where(counted, target, 0), log_probabilities.shape[1]
        check(((classes >= 0) & (classes < count)).all(), f"a target is not among {count} classes")
        check(weight is None or weight.shape == (count,), f"expected {count} weights")
        weights = counted if weight is None else np.where(counted, widen(weight)[classes], 0)
        picked = np.take_along_axis(log_probabilities, classes[:, None], axis=1)[:, 0]
        losses = np.where(counted, -picked * weights, 0)
        if self.reduction == "none":
            return losses
        return np.asarray(losses.sum() / (weights.sum() if self.reduction == "mean" else 1))


@op("nn.negative_log_likelihood_loss", onnx="NegativeLogLikelihoodLoss")
class NegativeLogLikelihoodLoss(Loss):
    """`-x[target] * weight[target]`, for log-probabilities `x`."""

    def infer(self) -> Tensor:
        return self.loss_type()

    def compute(self, x: Array, target: Array, weight: Array | None) -> Array:
        return self.loss(widen(x), target, weight).astype(x.dtype)


@op("nn.softmax_cross_entropy_loss", onnx="SoftmaxCrossEntropyLoss")
class SoftmaxCrossEntropyLoss(Loss):
    """The negative log-likelihood of `log_softmax(x)`, which is the second result."""

    _: KW_ONLY
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        return [self.loss_type(), type_of(self.x)][: self.outputs]

    def compute(self, x: Array, target: Array, weight: Array | None) -> list[Array]:
        shifted = widen(x) - widen(x).max(axis=1, keepdims=True)
        logs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        return [y.astype(x.dtype) for y in (self.loss(logs, target, weight), logs)[: self.outputs]]
