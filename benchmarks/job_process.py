"""Passes of a workload on one thread, in a process of their own."""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .compilation import peak_bytes
from .workloads import Arrays, Run, Workload


class Request(NamedTuple):
    runtime: str
    model: Path
    inputs: list[str]
    workload: Workload
    seeds: list[int]
    """One for each pass."""


class Pass(NamedTuple):
    seconds: float
    """The first pass of a process counts from the start of that process."""
    peak_bytes: int
    """Of the whole process, so far."""
    results: list[np.ndarray]


def measure(request: Request, folder: Path) -> list[Pass]:
    """`folder` holds the compiled programs, and the passes on their way here."""
    environment = os.environ | {
        "NPUC_CACHE_DIR": str(folder / "cache"),
        "NPUC_CACHE_MB": "4096",
        "OPENBLAS_NUM_THREADS": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    subprocess.run(
        [sys.executable, "-c", f"from {__name__} import serve; serve()"],
        input=pickle.dumps((request, folder, time.time())),
        cwd=Path(__file__).parents[1],
        env=environment,
        check=True,
    )
    return [pickle.loads((folder / str(seed)).read_bytes()) for seed in request.seeds]


def serve() -> None:
    request, folder, start = pickle.load(sys.stdin.buffer)
    run = RUNTIMES[request.runtime](request.model)
    for seed in request.seeds:
        results = request.workload(run, request.inputs, np.random.default_rng(seed))
        with open(folder / str(seed), "wb") as file:
            pickle.dump(Pass(time.time() - start, peak_bytes(), results), file, protocol=5)
        del results  # Or they would count as the runtime's memory in the next pass.
        start = time.time()


def _with_npuc(model: Path) -> Run:
    import npuc

    return npuc.compile(model, threads=1).run


def _with_onnx_runtime(model: Path) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]

    def run(feeds: Arrays) -> Arrays:
        return dict(zip(names, session.run(None, feeds), strict=True))

    return run


RUNTIMES = {"npuc": _with_npuc, "ONNX Runtime": _with_onnx_runtime}
