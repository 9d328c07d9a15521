"""`torch.export` programs and `.pt2` files as sources. Only tests marked `models` need PyTorch."""

import subprocess
import sys
from importlib import import_module
from zipfile import ZipFile

import npuc
import numpy as np
import pytest
from npuc.tools import cli, opt


def archive(path, member="m/models/model.json"):
    with ZipFile(path, "w") as members:
        members.writestr(member, "contents")
    return path


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


@pytest.mark.parametrize("function", [npuc.load, npuc.optimize, npuc.compile])
def test_the_missing_extra_is_named(function, tmp_path, no_torch):
    with pytest.raises(npuc.Error, match=r"m\.pt2: .*npuc\[torch\]"):
        function(archive(tmp_path / "m.pt2"))


def test_npuc_opt_names_the_missing_extra(tmp_path, no_torch, capsys):
    assert opt.main([str(archive(tmp_path / "m.pt2"))])
    assert "npuc[torch]" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "not a .pt2 file"),
        (lambda content: content[:-30], "not a .pt2 file"),
        (lambda content: content.replace(b"contents", b"Contents"), "does not match its checksum"),
        (lambda content: content.replace(b".json", b"1.pkl"), "not torch.save"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path, no_torch):
    path = archive(tmp_path / "m.pt2")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(npuc.Error, match=message):
        npuc.load(path)


def run_without_importing_torch(code):
    code = f"import sys, npuc, numpy; {code}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=100)


def test_other_sources_do_not_import_torch():
    demo = "from npuc.tools.commands.demo import MODEL"
    run_without_importing_torch(f"{demo}; npuc.load(MODEL.read_bytes())")


@pytest.fixture(scope="module")
def torch():
    return import_module("torch")


def residual_network(torch):
    nn = torch.nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv1, self.bn1 = nn.Conv2d(4, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4)
            self.conv2, self.bn2 = nn.Conv2d(4, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4)
            self.relu = nn.ReLU(inplace=True)

        def forward(self, x):
            y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
            y += x
            return self.relu(y)

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks, self.head = nn.Sequential(Block(), Block()), nn.Linear(4, 3)
            self.register_buffer("calls", torch.tensor(0))

        def forward(self, x):
            self.calls.add_(1)  # No output reads it.
            return self.head(self.blocks(x).mean((2, 3)))

    torch.manual_seed(0)
    network = Network()
    network(torch.randn(8, 4, 8, 8) * 3 + 1)  # Moves the statistics and counters of the BatchNorms.
    return network


def export(torch, module):
    batch = {0: torch.export.Dim("batch")}
    return torch.export.export(module, (torch.randn(2, 4, 8, 8),), dynamic_shapes=(batch,))


@pytest.fixture(scope="module")
def network(torch):
    return residual_network(torch).eval()


@pytest.fixture(scope="module")
def program(torch, network):
    return export(torch, network)


@pytest.fixture(scope="module")
def file(torch, program, tmp_path_factory):
    torch.export.save(program, path := tmp_path_factory.mktemp("pt2") / "network.pt2")
    return path


def named(graph, op_type):
    return [node.name for node in graph.to_onnx().graph.node if node.op_type == op_type]


@pytest.mark.models
def test_the_rules_see_the_modules_by_name(program, capfd):
    graph = npuc.load(program)
    assert capfd.readouterr().out == ""
    assert named(graph, "BatchNormalization") == [
        f"blocks.{block}.bn{layer}" for block in "01" for layer in "12"
    ]
    assert named(graph, "Relu")[:2] == ["blocks.0.relu", "blocks.0.relu@2"]
    assert named(graph, "Add") == ["blocks.0/Add", "blocks.1/Add"]
    optimized = npuc.optimize(graph)
    assert optimized.applied["fuse-conv-batchnorm"] == 4
    assert named(optimized, "Conv")[:2] == ["blocks.0.conv1", "blocks.0.conv2"]
    assert named(optimized, "Gemm") == ["head"]


@pytest.mark.models
@pytest.mark.parametrize("source", ["program", "file"])
def test_results_are_pytorchs_at_any_batch(source, torch, network, request):
    compiled = npuc.compile(request.getfixturevalue(source))
    for batch in (1, 5):
        x = torch.randn(batch, 4, 8, 8)
        [result] = compiled.run({"x": x.numpy()}).values()
        np.testing.assert_allclose(result, network(x).detach().numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.models
def test_a_cached_file_runs_without_torch(file, tmp_path, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NPUC_CACHE_MB", "64")
    npuc.compile(file).run({"x": np.ones((2, 4, 8, 8), "f")})
    (copy := tmp_path / "copy.pt2").write_bytes(file.read_bytes())
    feeds = "{'x': numpy.ones((2, 4, 8, 8), 'f')}"
    run_without_importing_torch(f"npuc.compile({str(copy)!r}).run({feeds})")


@pytest.mark.models
def test_the_commands_take_a_file(file, tmp_path, capfd):
    assert opt.main([str(file)]) == 0
    assert capfd.readouterr().out.count("nn.batch_norm") == 4
    assert cli.main(["info", str(file)]) == 0
    flow = tmp_path / "flow.yaml"
    flow.write_text(f"model: {file}\noutput: out\nsteps:\n  - graph_optimize\n")
    assert cli.main(["flow", str(flow)]) == 0
    assert (tmp_path / "out" / "model.onnx").is_file()


@pytest.mark.models
def test_training_mode_is_refused(torch):
    with pytest.raises(npuc.Error, match=r"state 'blocks\.0\.bn1\.running_mean'.*eval\(\)"):
        npuc.load(export(torch, residual_network(torch)))


@pytest.mark.models
def test_a_write_to_an_input_is_refused(torch):
    with pytest.raises(npuc.Error, match="changes its input 'input' in place"):
        npuc.load(export(torch, torch.nn.ReLU(inplace=True)))


@pytest.mark.models
def test_what_is_no_program_is_refused(network, tmp_path):
    with pytest.raises(npuc.Error, match=r"pass torch\.export\.export"):
        npuc.load(network)
    with pytest.raises(npuc.Error, match="PyTorch cannot load it"):
        npuc.load(archive(tmp_path / "m.pt2"))
