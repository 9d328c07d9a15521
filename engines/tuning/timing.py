"""Taking times, and telling a gain from noise."""

from collections.abc import Callable, Sequence
from math import sqrt
from time import perf_counter
from typing import TypeVar

import numpy as np

from ...kernels.arrays import Array
from .lone_step import Variant
from .trial_model import TrialModel

_T = TypeVar("_T")


class Stopwatch:
    """Every time that tuning reads comes from here, in seconds."""

    def now(self) -> float:
        return perf_counter()

    def step(self, variant: Variant, buffers: Sequence[Array]) -> float:
        variant.executable.run(buffers, seconds := np.zeros(len(variant.executable.steps)))
        return float(seconds.sum())

    def steps(self, model: TrialModel) -> list[float]:
        return model.profile()

    def model(self, model: TrialModel) -> float:
        began = self.now()
        model.run()
        return self.now() - began


def in_turns(old: Callable[[], _T], new: Callable[[], _T], rounds: int) -> tuple[Array, Array]:
    """The times of each. They take turns to go first, so that drift hits both alike."""
    olds, news = list[_T](), list[_T]()
    turns = [(old, olds), (new, news)]
    for _ in range(rounds):
        for measure, times in turns:
            times.append(measure())
        turns.reverse()
    return np.array(olds), np.array(news)


def is_faster(old: Array, new: Array, margin: float) -> bool:
    """By `margin` in the median round, and in two standard deviations more rounds than by luck."""
    wins, rounds = np.count_nonzero(new < old), len(old)
    return bool(wins >= rounds / 2 + sqrt(rounds) and np.median(new - old * (1 - margin)) < 0)


def are_identical(old: Sequence[Array], new: Sequence[Array]) -> bool:
    """Bit for bit. A model's outputs may also be sequences, maps or strings."""
    return len(old) == len(new) and all(map(_is_identical, old, new))


def _is_identical(a: Array, b: Array) -> bool:
    if isinstance(a, list | tuple):
        return are_identical([*a], [*b])
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype.hasobject:
        return a.tolist() == b.tolist()
    return a.shape == b.shape and a.tobytes() == b.tobytes()
