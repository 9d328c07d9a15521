"""Compile and run the embedded Fashion-MNIST classifier, in float and in int8."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median

import numpy as np

from ...api.graph import Graph, load
from ...api.program import Program
from ...kernels.arrays import F32, Array
from .. import options
from ..array_files import read_array
from ..output import Row, Table, log, print_tables
from ..program_tables import plan_table, rules_table
from ..timing import latencies

_DATA = Path(__file__).parents[1] / "demo_data"
MODEL, SAMPLES = _DATA / "classifier.onnx", _DATA / "samples.npz"
_SECONDS = 0.3
_CALIBRATION_IMAGES = 32


def add_arguments(parser: ArgumentParser) -> None:
    options.add_compile_options(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    images, labels = read_samples()
    log(f"Compiling {MODEL} ({MODEL.stat().st_size // 1000} KB)")
    log("The images are from Fashion-MNIST, by Zalando Research (MIT licence).\n")
    graph = load(MODEL)
    programs = {engine: options.compile_source(args, graph, engine) for engine in options.ENGINES}
    rows = [{"engine": name, **_measure(p, images, labels)} for name, p in programs.items()]
    integer = options.compile_source(args, _quantized(graph, images), "native")
    rows = [{"precision": "float32", **row} for row in rows]
    rows.insert(1, {"precision": "int8", "engine": "native", **_measure(integer, images, labels)})
    title = f"Results on {len(images)} test images, one at a time"
    print_tables(
        rules_table(programs["native"].applied),
        plan_table(programs["native"].plan),
        Table("results", title, rows, {"accuracy": ".1%", "median_ms": ".3f"}),
        as_json=args.json,
    )


def read_samples() -> tuple[Array, Array]:
    """Test images as the model takes them, and their labels."""
    return read_array(SAMPLES, "images").astype(F32) / 255, read_array(SAMPLES, "labels")


def _quantized(graph: Graph, images: Array) -> Graph:
    from ...api.quantize import quantize  # On demand: every command imports this file.

    log(f"Quantizing to W8-A8 on the last {_CALIBRATION_IMAGES} images, without their labels")
    return quantize(graph, [{"image": image} for image in images[-_CALIBRATION_IMAGES:]])


def _measure(program: Program, images: Array, labels: Array) -> Row:
    feeds = [{"image": image[np.newaxis]} for image in images]
    guesses = [program.run(feed)["logits"].argmax() for feed in feeds]
    return {
        "accuracy": float(np.equal(guesses, labels).mean()),
        "median_ms": median(latencies(lambda: program.run(feeds[0]), _SECONDS)) * 1e3,
    }
