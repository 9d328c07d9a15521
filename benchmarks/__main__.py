"""Print npuc's latency beside its peers', and its cost to compile, as Markdown tables."""

import argparse
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from npuc.tools.options import ENGINES

from . import compilation, latency, zoo
from .latency import INTERPRETER, NATIVE, OPENVINO, ORT


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=zoo.MODELS, default=list(zoo.MODELS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="per contender and round")
    args = parser.parse_args()

    paths = {name: zoo.model_path(name) for name in args.models}
    print(describe_machine())
    print_latencies(paths, args.threads, args.rounds, args.seconds)
    print_compile_costs(paths)


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    packages = (f"{p} {version(p)}" for p in ("npuc", "numpy", "onnxruntime", "openvino"))
    return (
        f"{names[0] if names else platform.machine()}, {os.cpu_count()} CPUs; "
        f"Python {platform.python_version()}, {', '.join(packages)}."
    )


def print_latencies(
    paths: dict[str, Path], thread_counts: list[int], rounds: int, seconds: float
) -> None:
    contenders = NATIVE, INTERPRETER, ORT, OPENVINO
    print(f"\nLatency in ms at batch 1: the best median of {rounds} interleaved rounds.\n")
    print_header("Model", "Threads", *contenders, "native / best peer", f"numpy / {ORT}")
    for name, path in paths.items():
        for threads in thread_counts:
            times = latency.measure(path, threads, rounds, seconds)
            print_row(
                name,
                threads,
                *(f"{times[contender] * 1e3:.2f}" for contender in contenders),
                f"{times[NATIVE] / min(times[ORT], times[OPENVINO]):.2f}",
                f"{times[INTERPRETER] / times[ORT]:.2f}",
            )


def print_compile_costs(paths: dict[str, Path]) -> None:
    print("\nFrom the file to the first result in a fresh process, imports included.\n")
    print_header("Model", "Engine", "Seconds", "Peak MB", "File MB", "Peak / file")
    for name, path in paths.items():
        size = path.stat().st_size
        for engine in ENGINES:
            seconds, peak = compilation.measure(path, engine, zoo.INPUT_SHAPES)
            figures = (seconds, peak / 1e6, size / 1e6, peak / size)
            print_row(name, engine, *(f"{figure:.1f}" for figure in figures))


def print_header(*names: str) -> None:
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
