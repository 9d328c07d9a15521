"""The benchmark's tables. Each function prints one as Markdown; its docstring is the caption."""

import os
from argparse import Namespace
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import npuc
import numpy as np
import onnx
from npuc.tools.timing import duration

from . import arm_layers, compilation, zoo
from .instruction_counts import count_instructions
from .jobs import PHASES, check, measure
from .latency import race, with_npuc, with_onnx_runtime, with_openvino
from .synthetic import residual_stack

_BATCH = 10


def latency(args: Namespace) -> None:
    """Milliseconds at batch 1, and npuc's time over that of the faster peer."""
    _header("Model", "Group", "Threads", "npuc", "ONNX Runtime", "OpenVINO", "Ratio", labels=2)
    ratios = defaultdict[tuple[str, int], list[float]](list)
    for name, threads in product(args.models or zoo.MODELS, args.threads):
        runs = [start(name, threads) for start in (with_npuc, with_onnx_runtime, with_openvino)]
        ours, *peers = (time * 1e3 for time in race(runs, args.rounds, args.seconds))
        group, ratio = zoo.MODELS[name].group, ours / min(peers)
        ratios[group, threads].append(ratio)
        _row(name, group, threads, ours, *peers, ratio)
    print()
    _header("Group", "Threads", "Geometric mean of the ratios", "Worst ratio")
    for key, values in ratios.items():
        _row(*key, geometric_mean(values), max(values))


def jobs(args: Namespace) -> None:
    """Whole jobs on one thread, each pass at new shapes. A cell has npuc / ONNX Runtime.

    Cold is the seconds of a fresh process with an empty cache, warm those of a second process, and
    steady those of one more pass in the second. Peak memory is that of the whole process.
    """
    _header("Job", *PHASES, "Peak MB, cold", "Peak MB, warm")
    ratios = defaultdict[str, list[float]](list)
    for name in args.jobs:
        ours = measure(name, "npuc")
        theirs = measure(name, "ONNX Runtime")
        check(name, ours, theirs)
        pairs = list(zip(ours, theirs, strict=True))
        times = [f"{a.seconds:.2f} / {b.seconds:.2f}" for a, b in pairs]
        peaks = [f"{a.peak_bytes / 1e6:.0f} / {b.peak_bytes / 1e6:.0f}" for a, b in pairs]
        _row(name, *times, peaks[0], peaks[-1])
        for phase, (a, b) in zip(PHASES, pairs, strict=True):
            ratios[phase].append(a.seconds / b.seconds)
    print()
    _header("Phase", "Geometric mean of the ratios", "Worst ratio")
    for phase, values in ratios.items():
        _row(phase, geometric_mean(values), max(values))


def startup(args: Namespace) -> None:
    """From the file to the first result in a fresh process, imports included."""
    _header("Model", "Program", "Seconds", "Peak MB", "File MB", "Peak / file", labels=2)
    cases = {"native, cold": "native", "native, cached": "native", "interpreter": "numpy"}
    for name in args.models or ["resnet50"]:
        path = zoo.model_path(name)
        size = path.stat().st_size
        with TemporaryDirectory() as folder:
            np.savez(feeds := Path(folder, "feeds.npz"), **zoo.feeds(name))
            for case, engine in cases.items():
                seconds, peak = compilation.measure(path, engine, feeds, Path(folder, "cache"))
                _row(name, case, seconds, round(peak / 1e6), size / 1e6, peak / size)


def batch(args: Namespace) -> None:
    """Milliseconds per image, alone and in a batch."""
    _header("Model", "Threads", "Batch 1", f"Batch {_BATCH}", "Ratio")
    for name, threads in product(args.models or ["resnet50"], args.threads):
        runs = [with_npuc(name, threads, batch=size) for size in (1, _BATCH)]
        alone, together = (time * 1e3 for time in race(runs, args.rounds, args.seconds))
        _row(name, threads, alone, together / _BATCH, together / _BATCH / alone)


def interpreter(args: Namespace) -> None:
    """Milliseconds at batch 1 in the NumPy interpreter."""
    _header("Model", "Threads", "Interpreter", "ONNX Runtime", "Ratio")
    for name, threads in product(args.models or ["resnet50", "mobilenet_v2_random"], args.threads):
        runs = [with_npuc(name, threads, "numpy"), with_onnx_runtime(name, threads)]
        ours, peer = (time * 1e3 for time in race(runs, args.rounds, args.seconds))
        _row(name, threads, ours, peer, ours / peer)


def scaling(args: Namespace) -> None:
    """Seconds to import and to compile a stack of small residual layers, with the cache off."""
    _header("Nodes", "Import", "Compile", "Both, ms per node", labels=0)
    with TemporaryDirectory() as folder, patch.dict(os.environ, NPUC_CACHE_MB="0"):
        npuc.compile(residual_stack(4))  # The first call also imports the compiler.
        for size in args.nodes:
            onnx.save(model := residual_stack(size), path := Path(folder, "stack.onnx"))
            start = perf_counter()
            graph = npuc.load(path)
            loading, compiling = perf_counter() - start, duration(partial(npuc.compile, graph))
            nodes = len(model.graph.node)
            _row(nodes, loading, compiling, (loading + compiling) / nodes * 1e3)


def arm(args: Namespace) -> None:
    """AArch64 instructions that one layer executes under QEMU. A count is not a time."""
    for builds in arm_layers.INT8_BUILDS, arm_layers.FALLBACK_BUILDS:
        _header("Layer", "MACs", *builds)
        for name, layer in arm_layers.LAYERS.items():
            case = arm_layers.quantized(layer, falls_back=builds is arm_layers.FALLBACK_BUILDS)
            counts = [count_instructions(*case, *flags.split()) for flags in builds.values()]
            _row(name, *(f"{count:,}" for count in (layer.macs, *counts)))
        print()


def sme2(args: Namespace) -> None:
    """The same for float layers at each streaming vector length. $NPUC_QEMU must have SME2."""
    lengths = 128, 512, 2048
    _header("Layer", "MACs", "NEON", *(f"SME2, {bits} bits" for bits in lengths))
    for name, layer in arm_layers.SME2_LAYERS.items():
        count = partial(count_instructions, *arm_layers.in_float(layer), "--cpu", "apple-m4")
        counts = [count(emulated=f"max,sme-default-vector-length={bits // 8}") for bits in lengths]
        _row(name, *(f"{n:,}" for n in (layer.macs, count("--disable", "sme2"), *counts)))


SECTIONS = {
    table.__name__: table
    for table in (latency, jobs, startup, batch, interpreter, scaling, arm, sme2)
}


def _header(*names: str, labels: int = 1) -> None:
    """The first `labels` columns hold text, and the others numbers."""
    _row(*names)
    _row(*["---"] * labels, *["---:"] * (len(names) - labels))


def _row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
