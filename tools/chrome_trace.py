"""A profile in the Trace Event format, which Perfetto and chrome://tracing open."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..formats.files import writing
from .output import Row


def write_trace(path: Path, steps: Sequence[Row], seconds: Sequence[float]) -> None:
    """Lay the steps end to end, each with its row of the profile as details."""
    events: list[dict[str, object]] = []
    start = 0.0
    for step, time in zip(steps, seconds, strict=True):
        span = {"ph": "X", "ts": start, "dur": time * 1e6, "pid": 0, "tid": 0}
        events.append({"name": step["op"], "cat": step["route"], **span, "args": step})
        start += time * 1e6
    with writing(path) as stream:
        stream.write(json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}).encode())
