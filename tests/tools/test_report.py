"""`npuc report`: its facts, its errors, and its page in a browser."""

import json
import random
from itertools import pairwise
from pathlib import Path

import browser
import npuc
import numpy as np
import onnx
import pytest
from builder import Builder
from npu_cases import CASES, Quantized, model_of
from npuc.tools.cli import main
from npuc.tools.report.layout import lay_out
from npuc.tools.report.markup import byte_size, counted

HOSTILE = [
    "</script><script>document.title='run'</script>",
    "\"'><img src=x onerror=\"document.title='run'\">",
    "</title></text></svg><iframe src=other.html>",
    "<!-- &lt; ]]> {0} %s 卷积",
]


@pytest.fixture
def report(tmp_path, capsys):
    """Runs the command with `--json`. The page is in `tmp_path / "report.html"`."""

    def run(model, *flags, name="model.onnx"):
        onnx.save(model, tmp_path / name)
        arguments = [str(tmp_path / name), "-o", str(tmp_path / "report.html"), *flags]
        status = main(["report", *arguments, "--json"])
        printed = capsys.readouterr()
        return json.loads(printed.out) if status == 0 else printed.err

    return run


def branching_model():
    """A residual block on the NPU, and a float op after it."""
    g = Quantized()
    x = g.x(1, 8, 16, 16)
    y = g.q(g.Relu(g.conv(x, 8, 8, 3, 3, pads=[1] * 4, name="wide"), name="relu"))
    z = g.q(g.conv(y, 8, 1, 3, 3, group=8, pads=[1] * 4, name="narrow"))
    return g.model(g.Sin(g.q(g.Add(y, z, name="skip"), 0.06), name="sine"))


def layer_with(found, node):
    return next(one for one in found["layers"] if node in one["nodes"] and one["route"])


def test_layers_have_their_nodes_kernels_and_costs(report):
    found = report(branching_model(), "--target", "ethos-u55")
    wide, narrow = layer_with(found, "wide"), layer_with(found, "narrow")
    assert (wide["op"], wide["precision"], wide["device"]) == ("npu.conv", "int8", "npu")
    assert "relu" in wide["nodes"] and "skip" in narrow["nodes"]
    assert (wide["macs"], narrow["macs"]) == (16 * 16 * 8 * 72, 16 * 16 * 8 * 9)
    (summary,) = found["summary"]
    assert (summary["npu_regions"], summary["macs_on_npu"]) == (1, 1)
    cycles = [layer["estimated_cycles"] for layer in found["layers"] if layer["device"] == "npu"]
    assert summary["estimated_npu_cycles"] == sum(cycles) > summary["macs"] / 128
    on_cpu = [layer for layer in found["layers"] if layer["device"] == "cpu"]
    assert found["fallbacks"] == on_cpu
    assert "float32" in layer_with(found, "sine")["reason"]


@pytest.mark.parametrize("name", CASES)
def test_the_npu_layers_are_those_that_compile_runs(name, report):
    model, _ = model_of(name)
    layers = report(model, "--target", "ethos-u55")["layers"]
    plan = npuc.compile(model, target="ethos-u55", engine="numpy").plan
    assert {(one["op"], one["device"]) for one in layers if one["route"]} == {
        (step.op, step.device) for step in plan if step.op.startswith("npu.")
    }


def test_a_cpu_has_no_cycles_or_sram(report, tmp_path):
    found = report(branching_model())
    (summary,) = found["summary"]
    assert summary["estimated_npu_cycles"] is summary["sram_bytes"] is None
    assert {layer["device"] for layer in found["layers"]} == {"cpu"}
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "MACs by layer" in text and "SRAM" not in text


def test_a_float_model_on_an_npu_gets_advice(report, tmp_path):
    g = Builder()
    found = report(g.model(g.MatMul(g.input(4, 8), g.normal(8, 3))), "--target", "npu")
    assert found["summary"][0]["macs_on_npu"] == 0
    assert "npuc quantize" in (tmp_path / "report.html").read_text("utf-8")


def test_live_memory_holds_a_tensor_until_its_last_use(report):
    g = Builder()
    a = g.MatMul(g.input(1, 10), g.normal(10, 100))
    b = g.Softmax(g.MatMul(a, g.normal(100, 1000)))
    layers = report(g.model(a, g.MatMul(b, g.normal(1000, 1))))["layers"]
    assert [layer["live_bytes"] // 4 for layer in layers] == [110, 1100, 2100, 1101]


def test_a_missed_fusion_has_its_reason(report):
    g = Builder()
    y = g.MatMul(g.input(4, 8), g.normal(8, 3))
    assert report(g.model(y, g.Tanh(y, name="tanh")))["missed_fusions"] == [
        {
            "nodes": ["tanh"],
            "fusion": "epilogue",
            "reason": "the npu.matmul before it has other users",
        }
    ]


def test_a_rule_that_nearly_fired_is_a_missed_fusion(report):
    g = Builder()
    missed = report(g.model(g.Softmax(g.input(4, 8))), "--target", "npu")["missed_fusions"]
    assert ("fuse-softmax", "the target has no nn.softmax") in [
        (miss["fusion"], miss["reason"]) for miss in missed
    ]


@pytest.mark.parametrize("target", ["cpu", "npu"])
def test_a_model_without_layers(target, report):
    g = Builder()
    x, _ = g.input(3), g.input(2)
    found = report(g.model(g.Identity(x), g.Shape(x)), "--target", target)
    assert found["summary"][0]["macs"] == 0


def test_open_dims_need_a_shape(report, tmp_path):
    g = Builder()
    model = g.model(g.MatMul(g.input(4, 8, declared=["N", 8]), g.normal(8, 3)))
    message = report(model)
    assert "model.onnx as a build: input 'x0' is float32[N, 8]" in message and "--shape" in message
    assert not (tmp_path / "report.html").exists()
    assert report(model, "--shape", "x0=5x8")["summary"][0]["macs"] == 5 * 8 * 3


def test_shapes_that_depend_on_data_are_refused(report, tmp_path):
    g = Builder()
    message = report(g.model(g.NonZero(g.input(4), name="search")))
    assert "'search'" in message and "depend on data" in message
    assert not (tmp_path / "report.html").exists()


def test_the_page_never_replaces_the_model(report, tmp_path):
    assert "would replace the input" in report(
        branching_model(), "-o", str(tmp_path / "model.onnx")
    )
    onnx.checker.check_model(tmp_path / "model.onnx")


def test_the_text_labels_estimates_and_escapes_control_characters(tmp_path, capsys):
    g = Quantized()
    y = g.q(g.conv(g.x(1, 3, 4, 4), 4, 3, 1, 1, name="\x1b[2Jclear"))
    onnx.save(g.model(y), tmp_path / "model.onnx")
    assert main(["report", str(tmp_path / "model.onnx"), "--target", "neutron"]) == 0
    text = capsys.readouterr().out
    assert "estimated npu cycles" in text and "CPU fallbacks" in text
    assert r"\x1b[2Jclear" in text and "\x1b" not in text


def test_the_page_draws_every_layer_and_answers_clicks(report, tmp_path):
    found = report(branching_model(), "--target", "ethos-u85")
    narrow = layer_with(found, "narrow")["layer"]
    seen = browser.evaluate(
        tmp_path / "report.html",
        f"""
        const all = (selector) => [...document.querySelectorAll(selector)];
        const details = () => document.getElementById("details").textContent;
        const boxes = all("#drawing .layer"), first = details();
        const bar = document.querySelector('#memory [data-layer="{narrow}"]');
        bar.dispatchEvent(new MouseEvent("click", {{ bubbles: true }}));
        return {{
          first, then: details(),
          selected: all(".selected").map((element) => element.dataset.layer),
          colours: boxes.map((box) => getComputedStyle(box.querySelector(".cost")).fill),
          labels: boxes.map((box) => box.textContent),
          overflowing: all("#drawing text").filter((text) => {{
            const inner = text.getBBox(), outer = text.parentNode.querySelector("rect").getBBox();
            return inner.x < 0 || inner.x + inner.width > outer.width;
          }}).length,
          links: all("[src], [href]").length,
          memory: document.getElementById("memory").textContent,
        }};""",
    )
    devices = [layer["device"] for layer in found["layers"]]
    assert len(set(zip(devices, seen["colours"], strict=True))) == len(set(seen["colours"])) == 2
    assert "Conv + Relu" in seen["labels"][layer_with(found, "wide")["layer"]]
    assert "Conv + Add" in seen["labels"][narrow]
    assert "Cycles" in seen["first"] and "skip" in seen["then"] != seen["first"]
    assert seen["selected"] == [str(narrow)] * 5  # Three bars, a box and a row.
    assert seen["overflowing"] == seen["links"] == 0
    assert "Above the SRAM in 0 NPU and 0 CPU layers" in seen["memory"]


def test_no_column_is_cut_off_at_1280_pixels(report, tmp_path):
    g = Quantized()
    name = "/backbone/stages.10/blocks.12/depthwise_separable/pointwise_projection/Conv" * 2
    y = g.q(g.conv(g.x(1, 64, 96, 96), 256, 64, 3, 3, name=name))
    y = g.q(g.MaxPool(y, kernel_shape=[9, 9], strides=[9, 9]))
    (tmp_path / "errors.json").write_text(json.dumps({"layers": [{"nodes": [name], "snr_db": 31}]}))
    report(g.model(g.Sin(y)), "--target", "ethos-u55", "--errors", str(tmp_path / "errors.json"))
    seen = browser.evaluate(
        tmp_path / "report.html",
        """
        const panes = [document.documentElement, ...document.querySelectorAll(".scroll")];
        return {
          excess: panes.map((pane) => pane.scrollWidth - pane.clientWidth),
          columns: [...document.querySelectorAll("#layers th:not(.hidden)")].length,
          verdict: document.getElementById("verdict").textContent,
        };""",
    )
    assert seen["excess"] == [0, 0, 0] and seen["columns"] == 12
    assert seen["verdict"].startswith("It does not fit. It needs")


def test_steps_are_named_for_what_they_do(report):
    g = Quantized()
    y = g.q(g.conv(g.x(1, 3, 16, 16), 8, 3, 3, 3, strides=[2, 2]))
    y = g.q(g.MaxPool(y, kernel_shape=[2, 2]))
    y = g.q(g.MatMul(g.Flatten(g.q(g.GlobalAveragePool(y))), g.w(8, 4, axis=1)))
    layers = report(g.model(g.q(g.Softmax(y))), "--target", "ethos-u85")["layers"]
    names = [layer["name"] for layer in layers if layer["route"]]
    assert names[:5] == ["quantize", "conv 3x3/2", "max pool 2x2", "global average pool", "dense"]
    assert {"softmax: max", "softmax: sum"} < set(names) and names[-1] == "dequantize"


@pytest.mark.parametrize(
    ("base", "hardware", "answer"),
    [
        ("ethos-u55", {}, "yes"),
        ("ethos-u55", {"sram_kib": 1}, "no"),
        ("ethos-u55", {"flash_kib": 0.5}, "no"),
        ("ethos-u85", {"sram_kib": 1}, "with external RAM"),
    ],
)
def test_whether_it_fits(base, hardware, answer, report, tmp_path):
    (target := tmp_path / "chip.yaml").write_text(
        f"version: 1\nextends: {base}\nhardware: {hardware}"
    )
    found = report(branching_model(), "--target", str(target))
    (summary,) = found["summary"]
    assert summary["fits"] == answer
    assert summary["flash_bytes"] == sum(layer["flash_bytes"] for layer in found["layers"]) > 648
    assert summary["cpu_steps"] == len(found["fallbacks"])
    assert layer_with(found, "sine")["elements"] == 2 * 8 * 16 * 16


def test_the_keys_of_the_first_release_remain(report):
    found = report(branching_model(), "--target", "ethos-u55")
    released = json.loads((Path(__file__).parents[1] / "data/report_keys.json").read_text())
    for table, keys in released.items():
        assert all(set(keys) <= set(row) for row in found[table])


def test_errors_come_from_a_flow_or_from_the_quantizer(tmp_path, capsys, monkeypatch):
    def errors(*arguments):
        capsys.readouterr()
        assert main(["report", *arguments, "--target", "npu", "--json"]) == 0
        layers = json.loads(capsys.readouterr().out)["layers"]
        return [layer["snr_db"] for layer in layers if layer["macs"]]

    monkeypatch.chdir(tmp_path)
    g = Builder()
    y = g.Relu(g.MatMul(g.input(1, 8), g.normal(8, 16), name="first"), name="relu")
    onnx.save(g.model(g.MatMul(y, g.normal(16, 4), name="second")), "float.onnx")
    np.savez("data.npz", x0=np.random.default_rng(0).normal(size=(8, 8)).astype(np.float32))
    flow = "model: float.onnx\ntarget: npu\ncalibration: data.npz\noutput: out\n"
    Path("run.yaml").write_text(flow + "steps:\n- graph_quantize: null")
    assert main(["flow", "run.yaml"]) == 0
    layers = json.loads(Path("out/report.json").read_text())["steps"][0]["layers"]
    expected = [layer["snr_db"] for layer in layers]
    assert errors("out/model.onnx") == expected and len(expected) == 2

    capsys.readouterr()
    main(["quantize", "float.onnx", "--calibration", "data.npz", "-o", "out/own.onnx", "--json"])
    Path("errors.json").write_text(capsys.readouterr().out)
    assert errors("out/own.onnx") == [None, None]  # The report beside it is another model's.
    assert errors("out/own.onnx", "--errors", "errors.json") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "has no errors of layers"),
        ("[3]", "has no errors of layers"),
        ('{"layers": [{"nodes": 3, "snr_db": 1}]}', "has no errors of layers"),
        ('{"layers": [{"nodes": ["other"], "snr_db": 1}]}', "names no node of"),
    ],
)
def test_a_wrong_file_of_errors(text, message, report, tmp_path):
    (tmp_path / "errors.json").write_text(text)
    assert message in report(branching_model(), "--errors", str(tmp_path / "errors.json"))


def test_vela_needs_an_ethos_u_and_the_program(report, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    assert "the target npu is none" in report(branching_model(), "--vela", "--target", "npu")
    assert "need --vela" in report(branching_model(), "--vela-system", "Mine")
    flags = "--vela", "--target", "ethos-u55"
    assert "pip install ethos-u-vela" in report(branching_model(), *flags)

    (program := tmp_path / "vela").write_text('#!/bin/sh\necho "got $*"; exit 1')
    program.chmod(0o755)
    message = report(branching_model(), *flags, "--vela-system", "Mine")
    assert (
        "ethos-u55-128 " in message and "--system-config=Mine --memory-mode=Shared_Sram" in message
    )
    program.write_text("#!/bin/sh\n")
    assert "cannot read the results" in report(branching_model(), *flags)
    assert not (tmp_path / "report.html").exists()


def test_names_stay_text(report, tmp_path):
    g = Builder()
    y = g.input(4, 4, name=HOSTILE[0])
    for name in HOSTILE:
        y = g.MatMul(y, g.normal(4, 4), name=name)
        y = g.Tanh(g.Concat(y, y, axis=0), name=f"{name}\0\u202e")
    target = tmp_path / "target.yaml"
    target.write_text(json.dumps({"version": 1, "extends": "npu", "name": HOSTILE[1]}))
    report(g.model(y), "--target", str(target), name="&amp; {model}.onnx")
    seen = browser.evaluate(
        tmp_path / "report.html",
        """
        for (const element of document.querySelectorAll("[data-layer]"))
          element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
        return {
          title: document.title,
          active: document.querySelectorAll("script, img, iframe, [onerror]").length,
          names: [...document.querySelectorAll("#layers li code")].map((code) => code.textContent),
        };""",
    )
    assert seen["title"] == f"&amp; {{model}}.onnx on {HOSTILE[1]}"
    assert seen["active"] == 1  # The page's own script.
    assert {*HOSTILE, *(repr(f"{name}\0\u202e") for name in HOSTILE)} <= set(seen["names"])


@pytest.mark.parametrize("seed", range(5))
def test_a_layout_has_every_edge_and_no_overlap(seed):
    rng = random.Random(seed)
    sources = [rng.sample(range(node), min(node, rng.randrange(3))) for node in range(100)]
    layout = lay_out(sources, 50)
    for row in layout.rows:
        assert all(b.x - a.x > (a.width + b.width) / 2 for a, b in pairwise(row))
        assert row[0].x > row[0].width / 2 and row[-1].x + row[-1].width / 2 < layout.width

    def origin(spot):
        return layout.nodes.index(spot) if spot.width else origin(*spot.above)

    assert [list(map(origin, node.above)) for node in layout.nodes] == sources
    assert all(upper.row == node.row - 1 for node in layout.nodes for upper in node.above)


def test_numbers_are_short():
    assert list(map(counted, [0, 999, 1234, 58_982_400])) == ["0", "999", "1.23 k", "59 M"]
    assert list(map(byte_size, [1000, 393_216, 1_536_000])) == ["1000 B", "384 KiB", "1.46 MiB"]
