"""How a command ends: on an error, on Ctrl-C, or when its stdout fails.

It imports next to nothing, so that it is in charge before the slow imports begin.
"""

import os
import signal
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO, TextIOWrapper
from typing import Any, TextIO, cast

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


class _StdoutError(Exception):
    """No `OSError`, which argparse would swallow and a file being written would be blamed for."""


class _Stdout:
    """A stream whose failures can be told from all others."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._failing():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._failing():
            self._stream.flush()

    @contextmanager
    def _failing(self) -> Generator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):  # Python would flush again at exit, and complain.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            raise _StdoutError(error.strerror or error) from error


def take_over_process() -> None:
    """For a command that is the whole process, and was not called from Python."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda _number, _frame: os._exit(INTERRUPTED))
        from ..formats.files import is_writing

        def interrupt(*_: object) -> None:
            # Only a draft needs unwinding. An import or a finalizer would print the exception.
            if is_writing():
                raise KeyboardInterrupt
            os._exit(INTERRUPTED)

        signal.signal(signal.SIGINT, interrupt)
    if isinstance(sys.stdout, TextIOWrapper):
        # A name may not fit the encoding.
        cast(Any, sys).stdout.reconfigure(errors="backslashreplace")


def exit_status(name: str, command: Callable[[], int], *, on_closed_pipe: int) -> int:
    """Run `command`, which may replace none of its inputs."""
    from ..inputs import keeping_inputs

    stdout = _Stdout(sys.stdout or StringIO())
    try:
        with redirect_stdout(cast(TextIO, stdout)), keeping_inputs():
            try:
                return command()
            finally:
                stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # On stderr.
        return on_closed_pipe
    except _StdoutError as error:
        if isinstance(error.__cause__, BrokenPipeError):  # The reader has left, as `head` does.
            return on_closed_pipe
        print(f"{name}: error: cannot write to stdout: {error}", file=sys.stderr)
        return FAILED
