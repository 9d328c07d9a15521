"""Time and peak memory from a model's file to its first result, in a process of its own."""

import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    """Includes importing npuc and its dependencies."""
    peak_bytes: int
    """Resident memory of the whole process, Python included."""


def measure(path: Path, engine: str, feeds: Path, cache: Path) -> Cost:
    """`feeds` is an .npz file, and `cache` the folder for compiled programs."""
    environment = os.environ | {"NPUC_CACHE_DIR": str(cache)}
    environment.pop("NPUC_CACHE_MB", None)
    command = [sys.executable, __file__, path, engine, feeds]
    return Cost(*json.loads(subprocess.check_output(command, env=environment)))


def _compile_and_run(path: str, engine: str, feeds_file: str) -> Cost:
    start = time.perf_counter()
    import npuc
    import numpy as np

    feeds = dict(np.load(feeds_file))
    shapes = {name: array.shape for name, array in feeds.items()}
    npuc.compile(path, engine=engine, input_shapes=shapes).run(feeds)
    return Cost(time.perf_counter() - start, peak_bytes())


def peak_bytes() -> int:
    if sys.platform == "linux":  # There, ru_maxrss starts at the parent's peak.
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kibibytes) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    print(json.dumps(_compile_and_run(*sys.argv[1:])))
