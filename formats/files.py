"""Opening files so that a failure names the file, and leaves nothing half-written."""

import os
import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from ..errors import Error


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


@contextmanager
def reading(path: Path) -> Generator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror or error}") from error


def is_stream(path: Path) -> bool:
    """Whether `path` is a device or a pipe, which can be written to but not replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def writing(path: Path) -> Generator[IO[bytes]]:
    """Write `path` atomically: it changes only if the block finishes."""
    try:
        with path.open("wb") if is_stream(path) else _replacing(path.resolve()) as stream:
            yield stream
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _replacing(path: Path) -> Generator[IO[bytes]]:
    draft = path.parent / f".npuc-{secrets.token_hex(8)}"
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
        final = path.resolve()
        if final.exists() and not final.is_dir():
            raise Error(f"cannot write {path}: it is not a folder")
        if final == Path.cwd():
            raise Error(f"cannot write {path}: it would replace the current folder")
        with TemporaryDirectory(prefix=".npuc-", dir=final.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            yield draft
            _swap_folder(draft, final, Path(scratch, "old"))
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error


def _swap_folder(draft: Path, final: Path, aside: Path) -> None:
    if final.exists():
        for entry in sorted(final.rglob("*")):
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
