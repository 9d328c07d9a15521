"""What applications ask of a model: series of calls whose shapes keep changing.

A workload returns the arrays to compare. It needs only NumPy, since its imports are timed too.
"""

from collections.abc import Callable, Sequence

import numpy as np

Arrays = dict[str, np.ndarray]
Run = Callable[[Arrays], Arrays]
Workload = Callable[[Run, Sequence[str], np.random.Generator], list[np.ndarray]]
"""Takes the model as a function, and the names of its inputs."""

CACHE_HEADS = 3
HEAD_SIZE = 64
_VOCABULARY = 49152


def chat(run: Run, inputs: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """A prompt and then 64 tokens, which are drawn, not sampled, so that the logits compare."""
    empty = np.zeros((1, CACHE_HEADS, 0, HEAD_SIZE), np.float32)
    cache = {name: empty for name in inputs if name.startswith("past_key_values")}
    length = 0
    logits = []
    for new in [int(rng.integers(12, 60)), *[1] * 64]:
        feeds = {
            "input_ids": rng.integers(100, _VOCABULARY, (1, new)),
            "attention_mask": np.ones((1, length + new), np.int64),
        }
        if "position_ids" in inputs:
            feeds["position_ids"] = length + np.arange(new)[None]
        outputs = run(feeds | cache)
        length += new
        cache = {name: outputs[name.replace("past_key_values", "present")] for name in cache}
        logits.append(outputs["logits"][0, -1].copy())
    return logits


def embed(run: Run, _inputs: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """100 batches of sentences, mostly of one."""

    def sentences() -> Arrays:
        shape = rng.choice([1, 1, 1, 3]), rng.integers(4, 90)
        return {
            "input_ids": rng.integers(1000, 30000, shape),
            "attention_mask": np.ones(shape, np.int64),
            "token_type_ids": np.zeros(shape, np.int64),
        }

    return [_first(run(sentences())) for _ in range(100)]


def read_lines(run: Run, _inputs: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """40 lines of text."""
    lines = (2 * _image(rng, 48, rng.integers(60, 700)) - 1 for _ in range(40))
    return [_first(run({"x": line})) for line in lines]


def speak(run: Run, _inputs: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """5 sentences, with the model's noise scaled to nothing so that the sound compares."""

    def phonemes() -> Arrays:
        length = rng.integers(30, 110)
        return {
            "input": rng.integers(3, 120, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.array([0, 1, 0], np.float32),
        }

    return [_first(run(phonemes())) for _ in range(5)]


def listen(run: Run, _inputs: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """3,000 chunks of sound. Rounding errors pile up in the state, so only the first compare."""
    states = [np.zeros((2, 1, 128), np.float32)]
    for chunk in rng.normal(0, 0.1, (3000, 1, 576)).astype(np.float32):
        outputs = run({"input": chunk, "state": states[-1], "sr": np.array(16000)})
        states.append(outputs["stateN"])
    return states[1:21]


def detect(run: Run, _inputs: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
    """30 images. The scores are sorted, since a near tie may swap two boxes."""
    images = (_image(rng, *32 * rng.integers(8, 16, 2)) for _ in range(30))
    return [np.sort(_first(run({"images": image}))) for image in images]


def _image(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Waves from 0 to 1. A network responds to noise much less than to a photograph."""
    rows, columns = np.mgrid[:height, :width].astype(np.float32)
    frequencies = rng.uniform(0.01, 0.2, (3, 2)).astype(np.float32)
    waves = [np.sin(down * rows + 3 * np.sin(across * columns)) for down, across in frequencies]
    return np.stack(waves)[None] / 2 + 0.5


def _first(outputs: Arrays) -> np.ndarray:
    return next(iter(outputs.values()))
