"""Latency of both engines, ONNX Runtime and OpenVINO, all at fixed shapes and never in bfloat16."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import npuc
import onnx
from npuc.tools.timing import latencies

from . import accuracy, zoo

Run = Callable[[], object]

_SETTLE_SECONDS = 0.1  # Lets the last contender's threads stop spinning.


def race(runs: Sequence[Run], rounds: int, seconds: float) -> list[float]:
    """Each contender's best median, in seconds. They take turns, so that noise hits all alike."""
    medians: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for run, own in zip(runs, medians, strict=True):
            time.sleep(_SETTLE_SECONDS)
            own.append(median(latencies(run, seconds)))
    return list(map(min, medians))


def with_npuc(name: str, threads: int, engine: str = "native", batch: int = 1) -> Run:
    feeds, shapes = zoo.feeds(name, batch), zoo.shapes(name, batch)
    path = zoo.model_path(name)
    program = npuc.compile(path, engine=engine, threads=threads, input_shapes=shapes)
    accuracy.check(name, feeds, program.run(feeds))
    return partial(program.run, feeds)


def with_onnx_runtime(name: str, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        _with_fixed_shapes(name), options, providers=["CPUExecutionProvider"]
    )
    return partial(session.run, None, zoo.feeds(name))


def with_openvino(name: str, threads: int) -> Run:
    sys.modules["openvino_telemetry"] = None  # OpenVINO then sends no usage statistics.
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(_with_fixed_shapes(name)), "CPU", settings)
    return partial(compiled.create_infer_request().infer, zoo.feeds(name))


def _with_fixed_shapes(name: str) -> bytes:
    model, shapes = onnx.load(zoo.model_path(name)), zoo.shapes(name)
    for value in model.graph.input:
        for dim, extent in zip(value.type.tensor_type.shape.dim, shapes[value.name], strict=True):
            dim.dim_value = extent
    return model.SerializeToString()
