"""The user's own measure of a model: a function of its outputs and the labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.function import output_names, returned
from ..errors import Error, blaming
from ..kernels.arrays import Array, is_float
from ..rewrites.evaluate import evaluate_function
from .calibrate import choice
from .data import Calibration
from .labels import batch_of
from .probe import Probe, arguments
from .qdq import InsertQdq
from .samples import split_samples

MetricFunction: TypeAlias = Callable[[dict[str, Any], Any], float]
"""It gets the outputs by name and the labels, of many samples at once. Higher is better."""


def top_1(outputs: Mapping[str, Array | list[Array]], labels: Array | list[Array]) -> float:
    """The percentage of the labels that the first output ranks highest."""
    scores = next(iter(outputs.values()))
    if isinstance(scores, list) or isinstance(labels, list):
        hits = np.concatenate(list(map(_hits, scores, labels)))
    else:
        hits = _hits(scores, labels)
    return 100 * float(hits.mean())


def _hits(scores: Array, labels: Array) -> Array:
    if labels.dtype.kind not in "biuf" or (labels != np.round(labels)).any():
        raise Error("the labels must be whole numbers, those of the classes")
    if not is_float(scores.dtype) and scores.size == labels.size:
        return scores.ravel() == labels.ravel()  # The model has chosen already.
    for axis in reversed(range(scores.ndim)):
        classes = scores.shape[axis]
        if classes > 1 and np.squeeze(scores.take(0, axis)).shape == np.squeeze(labels).shape:
            for label in labels[(labels < 0) | (labels >= classes)]:
                raise Error(f"there is a label {label}, but the classes are 0 to {classes - 1}")
            return scores.argmax(axis).ravel() == labels.ravel()
    raise Error(
        f"the first output, of shape {list(scores.shape)}, is not a score for each class "
        f"for labels of shape {list(labels.shape)}"
    )


METRICS: dict[str, MetricFunction] = {"top-1": top_1}


@dataclass(frozen=True)
class Metric:
    name: str
    function: MetricFunction

    @staticmethod
    def of(given: str | MetricFunction) -> "Metric":
        if callable(given):
            return Metric(getattr(given, "__name__", type(given).__name__), given)
        name = choice("metric", given, METRICS)
        return Metric(name, METRICS[name])

    def check(self, function: FuncOp, data: Calibration) -> None:
        """Try it on every label, with the first sample's outputs for all."""
        feeds = next(iter(data))
        results = evaluate_function(function, arguments(function, feeds))
        alike = [labels for labels in data.labels if labels.shape == data.labels[0].shape]
        for labels in {labels.tobytes(): labels for labels in alike}.values():
            self.score(output_names(function), [_Sample(results, labels, batch_of(feeds))])

    def score(self, names: Sequence[str], samples: "Sequence[_Sample]") -> float:
        batches = [sample.batch for sample in samples]
        outputs = zip(names, *(sample.outputs for sample in samples), strict=True)
        with blaming(f"metric {self.name}"):
            score: object = self.function(
                {name: _joined(arrays, batches) for name, *arrays in outputs},
                _joined([sample.labels for sample in samples], batches),
            )
            if not isinstance(score, Real) or not isfinite(score):
                raise Error(f"it must return one finite number, not {score!r}")
        return float(score)


class _Sample(NamedTuple):
    outputs: Sequence[Array]
    labels: Array
    batch: int


def _joined(arrays: Sequence[Array], batches: Sequence[int]) -> Array | list[Array]:
    """One array with a row for each example; or, if shapes differ, a list with each sample's."""
    rows = [
        x if x.shape[:1] == (batch,) else x[np.newaxis]
        for x, batch in zip(arrays, batches, strict=True)
    ]
    return np.concatenate(rows) if len({x.shape[1:] for x in rows}) == 1 else list(arrays)


class Score(NamedTuple):
    metric: str
    held_out: bool
    """Whether it is that of the held-out samples, or of all."""
    examples: int
    exact: float
    quantized: float

    @property
    def drop(self) -> float:
        return round(self.exact - self.quantized, 9)


class Scorer:
    """Compares a quantized function with its float self.

    The held-out samples are unbiased but may be too few to show a small drop, so it scores all too.
    """

    def __init__(self, function: FuncOp, data: Calibration, metric: Metric) -> None:
        self._data = data
        self._metric = metric
        self._held_out = sorted(split_samples(data).held_out)
        self._exact = self._measure(function)

    def scores(self, calibrated: FuncOp) -> list[Score]:
        InsertQdq().run(ModuleOp([quantized := calibrated.clone()]))
        return self.scores_of_finished(quantized)

    def scores_of_finished(self, quantized: FuncOp) -> list[Score]:
        ours = self._measure(quantized)
        name = self._metric.name
        return [Score(name, *subset, exact, ours[subset]) for subset, exact in self._exact.items()]

    def _measure(self, function: FuncOp) -> dict[tuple[bool, int], float]:
        """By whether the examples are held out, and their number."""
        probe = Probe(function, returned(function), runs=len(self._data))
        samples = [
            _Sample(probe.run(arguments(function, feeds)), labels, batch_of(feeds))
            for feeds, labels in zip(self._data.progress("scoring"), self._data.labels, strict=True)
        ]
        subsets = {True: [samples[place] for place in self._held_out], False: samples}
        names = output_names(function)
        return {
            (held_out, sum(sample.batch for sample in subset)): self._metric.score(names, subset)
            for held_out, subset in subsets.items()
            if subset
        }
