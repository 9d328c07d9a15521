"""The winners on disk: a JSON file for each CPU, number of threads and build of npuc."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from ...errors import Error
from ...formats.files import writing
from .. import cache
from ..native.host import Cpu

if TYPE_CHECKING:  # A cached program needs only the store's bytes, for its key.
    from ...dialects.loop import Schedule
    from ...lowering.tuned_schedules import Winners


def _folder() -> Path:
    return cache.folder() / "tuned"


def _path(cpu: Cpu, threads: int) -> Path:
    return _folder() / f"{cache.key_of(cpu.identity, threads)[:32]}.json"


def read(cpu: Cpu, threads: int) -> bytes:
    try:
        # The file's name takes a digest of all npuc's source.
        return _path(cpu, threads).read_bytes() if _folder().is_dir() else b""
    except OSError:
        return b""


def decode(content: bytes) -> dict[str, Schedule]:
    """What is damaged is left out."""
    winners: dict[str, Schedule] = {}
    with suppress(ValueError, AttributeError, RecursionError):
        for key, fields in json.loads(content).items():
            with suppress(TypeError, AttributeError):
                winners[key] = _schedule(fields)
    return winners


def _schedule(fields: dict[str, Any]) -> Schedule:
    from ...dialects.loop import Schedule

    lists: dict[str, Any] = {n: tuple(fields.pop(n, ())) for n in ("tile", "order", "block")}
    numbers = [*fields.values(), *(number for each in lists.values() for number in each)]
    if any(type(number) is not int for number in numbers):
        raise TypeError
    return Schedule(**(fields | lists))


def check_writable() -> None:
    """Before the search, whose time would be lost."""
    try:
        cache.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(exist_ok=True)
        TemporaryFile(dir=_folder()).close()
    except OSError as error:
        raise Error(f"cannot keep schedules in {_folder()}: {error.strerror}") from error


def add(cpu: Cpu, threads: int, winners: Winners) -> None:
    """What another search has stored in the meantime stays."""
    check_writable()
    merged = sorted({**decode(read(cpu, threads)), **winners}.items())
    lines = (f"{json.dumps(key)}: {json.dumps(schedule.given())}" for key, schedule in merged)
    with writing(_path(cpu, threads)) as stream:
        stream.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())
