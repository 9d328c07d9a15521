"""A second thread for LLVM, which compiles one module while Python writes the next."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread

_SWITCH_SECONDS = 1e-4
"""It needs the GIL between any two of its many calls, and by default would wait 5 ms each time."""


@contextmanager
def in_background(
    compile: Callable[[str], bytes], objects: list[bytes]
) -> Generator[Callable[[str], None]]:
    """Yield a function that takes texts. After the block, `objects` has their code, in order.

    A `ThreadPoolExecutor` would not do: a `fork` takes its lock, and then waits for the compile.
    """
    texts, failures = SimpleQueue[str | None](), list[BaseException]()

    def serve() -> None:
        try:
            while (text := texts.get()) is not None and not failures:
                objects.append(compile(text))
        except BaseException as failure:
            failures.append(failure)

    thread = Thread(target=copy_context().run, args=[serve], name="npuc-llvm", daemon=True)
    thread.start()
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
    try:
        yield texts.put
    except BaseException as failure:
        failures.append(failure)  # So that the thread starts on no other text.
    finally:
        sys.setswitchinterval(usual)
        texts.put(None)
        thread.join()
    if failures:
        raise failures[0]
