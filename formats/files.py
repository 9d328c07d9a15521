"""Opening files so that a failure names the file, nothing is half-written and no input is lost."""

import os
import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from ..errors import Error
from ..inputs import ModelFormat, check_spares_inputs, inputs_at, note_input

_unfinished: list[Path] = []


class FileContent(NamedTuple):
    """What a file held when it was read."""

    path: Path
    content: bytes


def as_path(path: str | os.PathLike[str]) -> Path:
    """For a path that a caller gave, which may be anything."""
    try:
        return Path(path)
    except TypeError:
        raise Error(f"expected the path of a file; got a {type(path).__name__}") from None


def check_folder_writable(folder: Path) -> None:
    """Before long work. The folder need not exist yet."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK)):
        raise Error(f"cannot write into {folder}: {nearest} is not a writable folder")


def is_writing() -> bool:
    """Whether a draft would be left behind if the process ended now."""
    return bool(_unfinished)


@contextmanager
def reading(path: Path, model: ModelFormat | None = None) -> Generator[IO[bytes]]:
    note_input(path, model)
    try:
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror or error}") from error


def is_stream(path: Path) -> bool:
    """Whether `path` is a device or a pipe, which can be written to but not replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def writing(
    path: Path, model: ModelFormat | None = None, *, weights_of: Path | None = None
) -> Generator[IO[bytes]]:
    """Write `path` atomically: it changes, and its folders appear, only if the block finishes."""
    if not (weights_of and inputs_at(weights_of)):  # A model's weights are replaced with it.
        check_spares_inputs(path, model)
    try:
        with path.open("wb") if is_stream(path) else _replacing(_real(path)) as stream:
            yield stream
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` has a RuntimeError for a loop of links.


@contextmanager
def _drafting(path: Path) -> Generator[None]:
    """Create the folders above `path`, and take them back if it is not written."""
    missing = list(takewhile(lambda folder: not os.path.lexists(folder), path.parents))
    _unfinished.append(path)
    try:
        if missing:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()
        raise
    finally:
        _unfinished.remove(path)


@contextmanager
def _replacing(path: Path) -> Generator[IO[bytes]]:
    draft = path.parent / f".npuc-{secrets.token_hex(8)}"
    with _drafting(path):
        try:
            with draft.open("xb") as stream:
                yield stream
            if path.is_file():
                shutil.copymode(path, draft)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing_folder(path: Path) -> Generator[Path]:
    """Yield an empty draft, which becomes `path` only if the block finishes.

    An existing folder is replaced only if the draft has a new version of everything in it.
    """
    try:
        final = _real(path)
        if final.exists() and not final.is_dir():
            raise Error(f"cannot write {path}: it is not a folder")
        if final == Path.cwd():
            raise Error(f"cannot write {path}: it would replace the current folder")
        with _drafting(final), TemporaryDirectory(prefix=".npuc-", dir=final.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            yield draft
            _swap_folder(draft, final, Path(scratch, "old"))
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error


def _swap_folder(draft: Path, final: Path, aside: Path) -> None:
    if final.exists():
        for entry in sorted(final.rglob("*")):
            check_spares_inputs(entry)
            twin = draft / entry.relative_to(final)
            if not twin.exists() or twin.is_dir() != entry.is_dir():
                raise Error(f"cannot replace {final}: {entry} would be lost")
        shutil.copymode(final, draft)
        final.rename(aside)
    try:
        draft.rename(final)
    finally:
        if aside.exists() and not final.exists():
            aside.rename(final)
