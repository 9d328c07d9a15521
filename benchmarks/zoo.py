"""The networks that `make bench` and `make test-models` use, built on first use and cached.

The ResNets have timm's trained weights (Apache-2.0), from Hugging Face. The cache is the folder
$NPUC_ZOO, by default ~/.cache/npuc-zoo.
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from npuc.formats.files import writing

from .networks import INPUT_SHAPE, Weights, mobilenet_v1, mobilenet_v2, random_weights, resnet

INPUT_SHAPES = {"input": INPUT_SHAPE}


def hub_weights(repository: str) -> Weights:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    checkpoint = load_file(hf_hub_download(repository, "model.safetensors"))
    return lambda name, _shape: checkpoint[name]


MODELS: dict[str, Callable[[], onnx.ModelProto]] = {
    "resnet18": lambda: resnet(
        hub_weights("timm/resnet18.a1_in1k"), (2, 2, 2, 2), bottleneck=False
    ),
    "resnet50": lambda: resnet(hub_weights("timm/resnet50.a1_in1k"), (3, 4, 6, 3), bottleneck=True),
    "mobilenet_v1_random": lambda: mobilenet_v1(random_weights()),
    "mobilenet_v2_random": lambda: mobilenet_v2(random_weights()),
}


def model_path(name: str) -> Path:
    path = Path(os.environ.get("NPUC_ZOO") or Path.home() / ".cache/npuc-zoo") / f"{name}.onnx"
    if not path.exists():
        data = MODELS[name]().SerializeToString()
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path) as file:
            file.write(data)
    return path


def feeds(batch: int = 1) -> dict[str, np.ndarray]:
    """Noise with the mean and spread of normalized photographs."""
    shape = (batch, *INPUT_SHAPE[1:])
    return {"input": np.random.default_rng(batch).standard_normal(shape, np.float32)}
