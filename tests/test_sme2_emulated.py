"""The code of the `sme2` route runs under QEMU, at every streaming vector length.

`make test-models` installs a QEMU that has SME2, and names it in $NPUC_QEMU.
"""

import os
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from deployment import STRICT, binutil, build, output_of
from kernel_checks import assert_engine
from npuc.engines.native import compiler, stage
from npuc.engines.native.cpus import choose_cpu
from sme2_cases import CASES, blocks, depthwise

pytestmark = pytest.mark.models

CPU = "apple-m4"
BITS = 128, 256, 512, 1024, 2048
DATA = Path(__file__).parent / "data"


def emulate(bits, *command):
    """As on that CPU, NEON is illegal in streaming mode."""
    cpu = f"max,sme_fa64=off,sme-default-vector-length={bits // 8}"
    return output_of(os.environ.get("NPUC_QEMU", "qemu-execve-aarch64"), "-cpu", cpu, *command)


def link(program, *inputs):
    output_of(binutil("gcc", CPU), "-static", *inputs, "-lm", "-pthread", "-o", program)


@pytest.fixture
def guest(monkeypatch, tmp_path):
    """`npuc.compile` takes the host for `CPU`, and its stages run under QEMU at `guest.bits`."""
    guest = SimpleNamespace(bits=512, most_threads=0)

    class Stage(stage.NativeStage):
        def __post_init__(self):
            self.folder = Path(mkdtemp(dir=tmp_path))
            files = {
                **{f"kernels{n}.o": code for n, code in enumerate(self.object_files)},
                "scheduler.o": self.scheduler_file,
                "tasks.h": tasks_header(self.tasks).encode(),
            }
            for name, content in files.items():
                (self.folder / name).write_bytes(content)
            objects = self.folder.glob("*.o")
            link(self.folder / "run", f"-I{self.folder}", DATA / "run_stage.c", *objects)
            numbered = SimpleNamespace(address=self.tasks.index)
            monkeypatch.setattr(stage, "library_of", lambda *_: numbered)
            super().__post_init__()

        def _run(self, job, threads, words, slots, seconds):
            arrays = [*job, np.zeros(words, np.int64), *slots]
            paths = [self.folder / str(number) for number in range(len(arrays))]
            for array, path in zip(arrays, paths, strict=True):
                array.tofile(path)
            emulate(guest.bits, self.folder / "run", str(threads), *paths)
            guest.most_threads = max(guest.most_threads, threads)
            for slot, path in zip(slots, paths[-len(slots) :], strict=True):
                if slot.flags.writeable:
                    slot[...] = np.fromfile(path, slot.dtype).reshape(slot.shape)

    for module in "npuc.api.compiler", "npuc.engines.build", "npuc.engines.native.compiler":
        monkeypatch.setattr(f"{module}.host_cpu", lambda: choose_cpu(None, CPU))
    monkeypatch.setattr(compiler, "NativeStage", Stage)
    monkeypatch.setattr(stage, "load_scheduler", lambda _: None)
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path))  # Programs are kept under the real name.
    return guest


def tasks_header(names):
    return f"""
        #define ELEMENTS_OFFSET {object.__basicsize__}
        #define ITEMS_OFFSET {tuple.__basicsize__}
        {"".join(f"void {name}(void);" for name in names)}
        static void (*TASKS[])(void) = {{{", ".join(names)}}};
    """


def check(guest, model, runs, **options):
    program = npuc.compile(model, **options)
    for feeds in runs:
        want = reference(model, feeds)
        for guest.bits in BITS:
            assert_matches(program.run(feeds), want)
    assert_engine(program, "native")
    products = [step for step in program.plan if step.route in ("sme2", "gemm", "depthwise")]
    assert {step.route for step in products} == {"sme2"}


@pytest.mark.parametrize("case", CASES)
def test_every_vector_length(guest, case):
    g = Builder()
    check(guest, g.model(*case(g)), [g.feeds], threads=1)


def test_threads(guest):
    g = Builder()
    check(guest, g.model(*blocks(g, g.input(1, 12, 29, 31))), [g.feeds], threads=3)
    assert guest.most_threads == 3


@pytest.mark.parametrize("threads", [1, 2])
def test_open_images(guest, threads):
    g = Builder()
    model = g.model(*blocks(g, g.input(1, 12, 3, 3, declared=["n", 12, "h", "w"])))
    shapes = (1, 12, 1, 1), (2, 12, 5, 7), (1, 12, 30, 19), (1, 12, 3, 16)
    check(guest, model, [{"x0": g.normal(*shape)} for shape in shapes], threads=threads)


def test_open_matrices(guest):
    g = Builder()
    a, b = g.input(2, 3, 4, declared=["b", "m", "k"]), g.input(2, 4, 5, declared=["b", "k", "n"])
    model = g.model(g.Relu(g.MatMul(a, b)))
    sizes = (1, 1, 1, 1), (2, 17, 67, 5), (3, 64, 8, 200), (1, 70, 3, 17)
    runs = [{a: g.normal(count, m, k), b: g.normal(count, k, n)} for count, m, k, n in sizes]
    check(guest, model, runs, threads=2)


def test_a_build_links_and_runs(tmp_path):
    g = Builder()
    model = g.model(*blocks(g, g.input(1, 12, 9, 10)))
    assert build(model, tmp_path, "--cpu", CPU) == 0
    out, x, y = (tmp_path / name for name in ("out", "x", "y"))
    link(tmp_path / "run", *STRICT, out / "main.c", out / "model.o")
    g.feeds["x0"].tofile(x)
    emulate(512, tmp_path / "run", out / "weights.bin", x, y)
    (want,) = reference(model, g.feeds).values()
    assert_matches(np.fromfile(y, want.dtype).reshape(want.shape), want)


def test_two_builds_link_together_and_save_their_callers_za(tmp_path):
    folders = tmp_path / "first", tmp_path / "second"
    for channels, folder in enumerate(folders, 8):
        g = Builder()
        folder.mkdir()
        model = g.model(depthwise(g, g.input(1, channels, 5, 5), channels))
        assert build(model, folder, "--cpu", CPU) == 0
        renaming = f"--redefine-sym=model_run={folder.name}_run"
        output_of(binutil("objcopy", CPU), renaming, folder / "out/model.o")
    objects = [folder / "out/model.o" for folder in folders]
    link(tmp_path / "run", DATA / "lazy_za.c", *objects)
    emulate(512, tmp_path / "run", *(folder / "out/weights.bin" for folder in folders))
