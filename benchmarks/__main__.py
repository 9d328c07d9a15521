"""Print npuc's speed beside its peers', and its cost to compile, as Markdown tables."""

import argparse
import platform
import re
from importlib.metadata import version
from inspect import getdoc
from pathlib import Path

import npuc
from npuc.engines.native.host import host_cpu, usable_cpus
from npuc.engines.native.instructions import instruction_set

from . import zoo
from .jobs import JOBS
from .sections import SECTIONS

_PACKAGES = "llvmlite", "numpy", "onnxruntime", "openvino"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    timed = [name for name in SECTIONS if name not in ("arm", "sme2")]  # Those need QEMU.
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=timed)
    parser.add_argument(
        "--models",
        nargs="+",
        choices=[*zoo.GROUPS, *zoo.MODELS],
        default=[],
        help="groups or models, in place of each section's own",
    )
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--nodes", nargs="+", type=int, default=[2000, 20000], help="for scaling")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.2, help="per contender and round")
    args = parser.parse_args()
    args.models = [name for name, m in zoo.MODELS.items() if {name, m.group} & set(args.models)]

    print(describe_machine())
    print(f"Each latency is the best median of {args.rounds} interleaved rounds.")
    for name in args.sections:
        print(f"\n## {name.capitalize()}\n\n{getdoc(SECTIONS[name])}\n")
        SECTIONS[name](args)


def describe_machine() -> str:
    info, cpu = Path("/proc/cpuinfo"), host_cpu()
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    vector_bits = 8 * instruction_set(cpu).machine().vector_bytes
    return (
        f"{names[0] if names else platform.machine()} ({cpu.name}), {usable_cpus()} CPUs, "
        f"{vector_bits}-bit vectors, {cpu.l2_bytes >> 10} KiB of L2.\n"
        f"Python {platform.python_version()}, npuc {npuc.__version__}, "
        f"{', '.join(f'{package} {version(package)}' for package in _PACKAGES)}."
    )


if __name__ == "__main__":
    main()
