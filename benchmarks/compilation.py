"""Time and peak memory from a model's file to its first result, in a process of its own."""

import json
import re
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    """Includes importing npuc and its dependencies."""
    peak_bytes: int
    """Resident memory of the whole process, Python included."""


def measure(path: Path, engine: str, shapes: Mapping[str, Sequence[int]]) -> Cost:
    command = [sys.executable, __file__, path, engine, json.dumps(shapes)]
    return Cost(*json.loads(subprocess.check_output(command)))


def _compile_and_run(path: str, engine: str, shapes: Mapping[str, Sequence[int]]) -> Cost:
    start = time.perf_counter()
    import npuc
    import numpy as np

    program = npuc.compile(path, engine=engine, input_shapes=shapes)
    program.run({name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    return Cost(time.perf_counter() - start, _peak_bytes())


def _peak_bytes() -> int:
    if sys.platform == "linux":  # There, ru_maxrss starts at the parent's peak.
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kibibytes) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    path, engine, shapes = sys.argv[1:]
    print(json.dumps(_compile_and_run(path, engine, json.loads(shapes))))
