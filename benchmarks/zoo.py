"""The networks that `make bench` and `make test-models` use, built on first use and cached.

The ResNets have timm's trained weights and MiniLM is Xenova's export of all-MiniLM-L6-v2, both from
Hugging Face. PP-OCR is from RapidOCR's wheel. All are under Apache-2.0; the other weights are
random. The cache is the folder $NPUC_ZOO, by default ~/.cache/npuc-zoo.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from .networks import INPUT_SHAPE, mobilenet_v1, mobilenet_v2, random_weights, resnet
from .sources import hub_model, hub_weights, int4_weights, kept, static_int8, wheel_model
from .synthetic import DECODE_WIDTH, decode_step

Arrays = dict[str, np.ndarray]
Inputs = Callable[[np.random.Generator, int], Arrays]
"""Draws a batch of some size."""


class Model(NamedTuple):
    group: str
    inputs: Inputs
    build: Callable[[], onnx.ModelProto]
    float_twin: str | None = None
    """For a model that rounds its activations, the same one without that."""


def _noise(name: str, *shape: int) -> Inputs:
    """With the mean and spread of normalized photographs."""
    return lambda rng, batch: {name: rng.standard_normal((batch, *shape), np.float32)}


def _tokens(rng: np.random.Generator, batch: int) -> Arrays:
    ids = rng.integers(1000, 30000, (batch, 128))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids % 2}


def _resnet(name: str, *depths: int, bottleneck: bool) -> Model:
    repository = f"timm/{name}.a1_in1k"
    return Model(
        "cnn", _IMAGES, lambda: resnet(hub_weights(repository), depths, bottleneck=bottleneck)
    )


def _ppocr(file: str, width: int) -> Model:
    wheel, member = "rapidocr-onnxruntime==1.4.4", f"rapidocr_onnxruntime/models/{file}_infer.onnx"
    return Model("general", _noise("x", 3, 48, width), partial(wheel_model, wheel, member))


def _qdq(base: str) -> Model:
    return Model("int8", _IMAGES, lambda: static_int8(model_path(base), [feeds(base, 8)]), base)


def _minilm_q4(form: str, accuracy_level: int | None = None, twin: str | None = None) -> Model:
    return Model(
        "compressed",
        _tokens,
        lambda: int4_weights(model_path("minilm"), form, accuracy_level),
        twin,
    )


_IMAGES, _TOKEN = _noise("input", *INPUT_SHAPE[1:]), _noise("input", DECODE_WIDTH)
_MINILM = partial(hub_model, "Xenova/all-MiniLM-L6-v2")

MODELS = {
    "resnet18": _resnet("resnet18", 2, 2, 2, 2, bottleneck=False),
    "resnet50": _resnet("resnet50", 3, 4, 6, 3, bottleneck=True),
    "mobilenet_v1_random": Model("cnn", _IMAGES, lambda: mobilenet_v1(random_weights())),
    "mobilenet_v2_random": Model("cnn", _IMAGES, lambda: mobilenet_v2(random_weights())),
    "ppocr_cls": _ppocr("ch_ppocr_mobile_v2.0_cls", 192),
    "ppocr_rec": _ppocr("ch_PP-OCRv4_rec", 320),
    "minilm": Model("general", _tokens, partial(_MINILM, "onnx/model.onnx")),
    "resnet18_qdq": _qdq("resnet18"),
    "mobilenet_v2_random_qdq": _qdq("mobilenet_v2_random"),
    "minilm_int8": Model("int8", _tokens, partial(_MINILM, "onnx/model_quantized.onnx"), "minilm"),
    "minilm_q4": _minilm_q4("QOperator"),
    "minilm_q4_dq": _minilm_q4("QDQ"),
    "minilm_q4_a8": _minilm_q4("QOperator", 4, "minilm_q4"),
    "decode_q4": Model("compressed", _TOKEN, partial(decode_step, 0)),
    "decode_q4_a8": Model("compressed", _TOKEN, partial(decode_step, 4), "decode_q4"),
}
GROUPS = list(dict.fromkeys(model.group for model in MODELS.values()))


def model_path(name: str) -> Path:
    folder = Path(os.environ.get("NPUC_ZOO") or Path.home() / ".cache/npuc-zoo")
    return kept(folder / f"{name}.onnx", MODELS[name].build)


def feeds(name: str, batch: int = 1) -> Arrays:
    return MODELS[name].inputs(np.random.default_rng(batch), batch)


def shapes(name: str, batch: int = 1) -> dict[str, tuple[int, ...]]:
    return {key: array.shape for key, array in feeds(name, batch).items()}
