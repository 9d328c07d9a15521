"""Latency of both engines beside ONNX Runtime and OpenVINO, all at fixed shapes in float32."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import npuc
import numpy as np
import onnx
from npuc.tools.timing import latencies

from . import zoo

Runner = Callable[[dict[str, np.ndarray]], np.ndarray]
"""Gives a model's logits."""

NATIVE, INTERPRETER, ORT, OPENVINO = "npuc native", "npuc numpy", "ONNX Runtime", "OpenVINO"
_SETTLE_SECONDS = 0.2  # Lets the last contender's threads stop spinning.


def measure(path: Path, threads: int, rounds: int, seconds: float) -> dict[str, float]:
    """Each contender's best median, in seconds. They take turns, so that noise hits all alike."""
    runners = {
        NATIVE: _npuc(path, threads, "native"),
        INTERPRETER: _npuc(path, threads, "numpy"),
        ORT: _onnx_runtime(path, threads),
        OPENVINO: _openvino(path, threads),
    }
    feeds = zoo.feeds()
    expected = runners[ORT](feeds)
    for name, run in runners.items():  # The time of a wrong answer means nothing.
        tolerance = 1e-4 * np.abs(expected).max()
        np.testing.assert_allclose(run(feeds), expected, rtol=0, atol=tolerance, err_msg=name)

    medians: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(_SETTLE_SECONDS)
            medians[name].append(median(latencies(partial(run, feeds), seconds)))
    return {name: min(values) for name, values in medians.items()}


def _npuc(path: Path, threads: int, engine: str) -> Runner:
    program = npuc.compile(path, engine=engine, threads=threads, input_shapes=zoo.INPUT_SHAPES)
    return lambda feeds: program.run(feeds)["logits"]


def _onnx_runtime(path: Path, threads: int) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        _with_fixed_shapes(path), options, providers=["CPUExecutionProvider"]
    )
    return lambda feeds: session.run(None, feeds)[0]


def _openvino(path: Path, threads: int) -> Runner:
    sys.modules["openvino_telemetry"] = None  # OpenVINO then sends no usage statistics.
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(_with_fixed_shapes(path)), "CPU", settings)
    request = compiled.create_infer_request()
    return lambda feeds: request.infer(feeds)[0]


def _with_fixed_shapes(path: Path) -> bytes:
    model = onnx.load(path)
    for value in model.graph.input:
        dims = value.type.tensor_type.shape.dim
        for dim, extent in zip(dims, zoo.INPUT_SHAPES[value.name], strict=True):
            dim.dim_value = extent
    return model.SerializeToString()
