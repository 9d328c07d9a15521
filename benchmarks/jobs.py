"""Whole jobs: a model, a workload whose shapes keep changing, and how right the results must be.

The models are SmolLM2-135M, MiniLM, PP-OCR, a Piper voice, Silero VAD and NudeNet's YOLOv8n. They
are built on first use, and kept in the folder $NPUC_MODELS, by default ~/.cache/npuc-models.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnx

from . import job_models, job_process, workloads, zoo
from .job_process import Pass, Request
from .sources import hub_model, int4_weights, kept, wheel_model

PHASES = "Cold", "Warm", "Steady"


class Job(NamedTuple):
    file: str
    build: Callable[[], onnx.ModelProto]
    workload: workloads.Workload
    decibels: float = 60
    """How far the results must be above their difference from ONNX Runtime's."""
    same_shapes: float = 1.0
    """The share of results that must agree in shape. Rounding may add a box or a sound frame."""


def _chat_q4() -> onnx.ModelProto:
    return int4_weights(model_path("chat"), "QOperator")


def _embed_fused() -> onnx.ModelProto:
    return job_models.fused_encoder(model_path("embed"))


_VOICE = partial(
    hub_model, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
)
_VAD = partial(wheel_model, "silero-vad==6.2.3", "silero_vad/data/silero_vad.onnx")

JOBS = {
    "chat": Job("job_chat", job_models.decoder, workloads.chat),
    "chat_q4": Job("job_chat_q4", _chat_q4, workloads.chat),
    # This model asks for its activations to be rounded.
    "chat_genai": Job("job_chat_genai", job_models.genai_decoder, workloads.chat, decibels=12),
    "embed": Job("minilm", zoo.MODELS["minilm"].build, workloads.embed),
    "embed_fused": Job("job_embed_fused", _embed_fused, workloads.embed),
    "read_lines": Job("ppocr_rec", zoo.MODELS["ppocr_rec"].build, workloads.read_lines),
    "speak": Job("job_speak", _VOICE, workloads.speak, decibels=40, same_shapes=0.9),
    "listen": Job("silero_vad", _VAD, workloads.listen),
    "detect": Job("job_detect", job_models.detector, workloads.detect, same_shapes=0.9),
}


def model_path(name: str) -> Path:
    folder = Path(os.environ.get("NPUC_MODELS") or Path.home() / ".cache/npuc-models").resolve()
    return kept(folder / f"{JOBS[name].file}.onnx", JOBS[name].build)


def measure(name: str, runtime: str) -> list[Pass]:
    """A pass for each of `PHASES`, each at other shapes. The last two share a process."""
    path = model_path(name)
    inputs = [value.name for value in onnx.load(path).graph.input]
    request = partial(Request, runtime, path, inputs, JOBS[name].workload)
    with TemporaryDirectory() as folder:
        cold = job_process.measure(request([0]), Path(folder))
        return cold + job_process.measure(request([1, 2]), Path(folder))


def check(name: str, ours: list[Pass], theirs: list[Pass]) -> None:
    """The time of a wrong answer means nothing."""
    job = JOBS[name]
    got, want = ([x for one in passes for x in one.results] for passes in (ours, theirs))
    pairs = [(a, b) for a, b in zip(got, want, strict=True) if a.shape == b.shape]
    assert len(pairs) >= job.same_shapes * len(want), f"{name} has results of other shapes"
    signal = sum(np.square(b, dtype=np.float64).sum() for _, b in pairs)
    noise = sum(np.square(a - b, dtype=np.float64).sum() for a, b in pairs)
    assert noise <= signal / 10 ** (job.decibels / 10), (
        f"{name} is only {10 * np.log10(signal / noise):.0f} dB from ONNX Runtime"
    )
