"""Lets a test in any folder import `builder`, and keeps tests out of the real cache."""

import logging
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Compiled programs go to a folder of the test run, never to the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NPUC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_addoption(parser):
    parser.addoption("--emulate", metavar="CPU", help="run that CPU's kernels, as in emulation.py")


@pytest.fixture(autouse=True, scope="session")
def emulated_cpu(request, private_cache):
    if cpu := request.config.getoption("--emulate"):
        from emulation import emulating

        with emulating(cpu):
            yield
    else:
        yield


@pytest.fixture(autouse=True)
def default_log_level():
    """A command that runs in this process turns the level up, which later tests would see."""
    yield
    logging.getLogger("npuc").setLevel(logging.NOTSET)


@pytest.fixture
def verified_lowering(monkeypatch):
    """The compiler trusts its own `loop` IR. With this fixture, it has to pass the verifier."""
    from npuc.dialects.verification import verify_module
    from npuc.engines import leg_compiler

    def verified(function, *args):
        verify_module(function.parent_op())
        return build(function, *args)

    build = leg_compiler.build_executable
    monkeypatch.setattr(leg_compiler, "build_executable", verified)
