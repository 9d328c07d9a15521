"""What holds for every command: no input is lost, and none ends in a traceback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import npuc
import numpy as np
import onnx
import pytest
from npuc.engines.native.host import usable_cpus
from npuc.formats.files import writing
from npuc.tools import cli, opt

MODEL = """<ir_version: 9, opset_import: ["": 17]>
g (float[1,64] x) => (float[1,64] y) { y = MatMul(x, w) }"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.parser.parse_model(MODEL)
    weights = np.random.default_rng(0).random((64, 64), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="w.bin")
    npuc.load("m.onnx").save("m.mlir")
    np.savez("x.npz", x=np.ones((1, 64), np.float32))
    Path("t.yaml").write_bytes((Path(npuc.__file__).parent / "targets/cpu.yaml").read_bytes())


def command(line):
    name, *arguments = line.split()
    return opt.main(arguments) if name == "opt" else cli.main([name, *arguments])


def python(code, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-c", code], text=True, timeout=100, **streams)


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("run m.onnx --engine numpy -o link", "m.onnx"),
        ("run m.onnx --engine numpy -o link", "w.bin"),
        ("run m.mlir --engine numpy -o link", "m.mlir.weights"),
        ("run m.onnx --engine numpy --input x=x.npz -o link", "x.npz"),
        ("report m.onnx --target t.yaml -o link", "t.yaml"),
        ("optimize m.onnx -o link.mlir", "m.onnx"),
        ("optimize m.onnx -o link.onnx", "w.bin"),
        ("quantize m.onnx --scheme W8 --calibration x.npz -o link.onnx", "x.npz"),
        ("opt m.onnx -o link", "m.onnx"),
        ("opt m.onnx -o link", "w.bin"),
        ("opt m.mlir -o link", "m.mlir.weights"),
    ],
)
def test_no_input_is_replaced(line, victim, capsys):
    before = Path(victim).read_bytes()
    Path(line.split()[-1]).symlink_to(victim)
    assert command(line) == 1
    assert "would replace the input" in capsys.readouterr().err
    assert Path(victim).read_bytes() == before


@pytest.mark.parametrize(
    "line", ["optimize m.onnx -o m.onnx", "optimize m.mlir -o m.mlir", "opt m.mlir -o m.mlir"]
)
def test_a_model_may_be_rewritten_in_place(line):
    assert command(line) == 0
    npuc.load(line.split()[-1])


def test_folders_appear_only_with_their_file():
    npuc.load("m.onnx").save("a/b/m.onnx")
    npuc.load("a/b/m.onnx")
    with pytest.raises(KeyboardInterrupt), writing(Path("c/d/file")):
        raise KeyboardInterrupt
    assert not os.path.exists("c")


def test_version_and_info(capsys):
    with pytest.raises(SystemExit):
        command("--version")
    assert capsys.readouterr().out == f"npuc {npuc.__version__}\n"
    text = MODEL.replace("MatMul(x, w)", "own.Op(x)").replace("17", '17, "own": 1')
    onnx.save(onnx.parser.parse_model(text), "own.onnx")
    assert command("info own.onnx --json") == 0
    info = json.loads(capsys.readouterr().out)
    assert info["inputs"] == [{"name": "x", "type": "float32", "shape": "[1, 64]"}]
    assert {"domain": "own", "version": 1} in info["opsets"]
    assert [row["op"] for row in info["cannot_run"]] == ["own.Op"]


@pytest.mark.parametrize("while_writing", [False, True])
def test_ctrl_c_is_quiet_and_leaves_no_draft(while_writing):
    before = sorted(os.listdir())
    result = python(f"""
import pathlib, signal, sys
signal.signal({signal.SIGINT:d}, signal.default_int_handler)
from npuc.tools import cli, opt, process
assert "numpy" not in sys.modules
process.take_over_process()
from npuc.formats.files import writing

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def command():
    if not {while_writing}:
        Finalized()
    with writing(pathlib.Path("new/file")):
        signal.raise_signal(signal.SIGINT)

sys.exit(process.exit_status("npuc", command, on_closed_pipe=0))
""")
    assert (result.returncode, result.stderr) == (130, "")
    assert sorted(os.listdir()) == before


def test_a_full_disk_and_a_closed_pipe():
    code = """from npuc.tools.process import exit_status
raise SystemExit(exit_status("npuc", lambda: print("text"), on_closed_pipe=141))"""
    with open("/dev/full", "w") as full:
        result = python(code, stdout=full)
    assert result.returncode == 1
    assert result.stderr == "npuc: error: cannot write to stdout: No space left on device\n"
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        result = python(code, stdout=pipe)
    assert (result.returncode, result.stderr) == (141, "")


def test_all_but_the_native_engine_works_without_posix():
    result = python("""
import mmap, os, re, signal, sys, time
posix = "register_at_fork|fork|sched_|sysconf|pread|getuid|fchmod|MADV_|MAP_|PROT_|CLOCK_|clock_"
for module in os, mmap, time, signal:
    for name in dir(module):
        if re.match(posix + "|SIGPIPE|SIGALRM|SIGKILL|setitimer|alarm|pthread_", name):
            delattr(module, name)
sys.modules.update(fcntl=None, resource=None)
os.environ.update(NPUC_CACHE_DIR="cache", NPUC_CACHE_MB="10")
import numpy as np, npuc
from npuc.api import snapshots
snapshots._HELD_UP_TO = 0
feeds = dict(np.load("x.npz"))
npuc.quantize(npuc.optimize("m.onnx"), [feeds] * 64).save("q.onnx")
first, cached = (npuc.compile("m.onnx", engine="numpy") for _ in range(2))
cached.save("m.npuc")
assert os.listdir("cache")
assert (npuc.load_program("m.npuc").run(feeds)["y"] == first.run(feeds)["y"]).all()
from npuc.tools.cli import main
assert main(["run", "m.onnx"]) == 1
""")
    assert result.returncode == 0, result.stderr
    assert "the native engine needs a POSIX system" in result.stderr


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/cpu.max": "300 100", "a/b/cpu.max": "max 100"}, 3),
        ("0::/a/b", {"a/cpu.max": "300 100", "a/b/cpu.max": "50 100"}, 1),
        ("0::/host/a", {"cpu.max": "500 100", "a/cpu.max": "400 100"}, 4),
        ("0::/a", {"a/cpu.max": "max 100", "b/cpu.max": "100 100"}, 8),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "2", "cpu/a/cpu.cfs_period_us": "1"}, 2),
        ("3:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "-1", "cpu/a/cpu.cfs_period_us": "1"}, 8),
    ],
)
def test_threads_follow_nested_quotas(groups, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        with writing(tmp_path / name) as stream:
            stream.write(text.encode())
    assert usable_cpus(tmp_path) == expected


def test_a_command_imports_the_builders_only_when_it_builds():
    result = python("""
import sys, npuc.tools.subcommands
print(*sys.modules.keys() & ["npuc.api.build", "npuc.api.compiler", "npuc.api.quantize", "onnx"])
""")
    assert (result.returncode, result.stdout.strip()) == (0, "")
