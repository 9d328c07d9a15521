"""`npuc report`: its facts, its errors, and its page in a browser."""

import json
import random
from itertools import pairwise

import browser
import npuc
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
    assert "Estimated cycles" in seen["first"] and "skip" in seen["then"] != seen["first"]
    assert seen["selected"] == [str(narrow)] * 4  # Two bars, a box and a row.
    assert seen["overflowing"] == seen["links"] == 0
    assert "Above the SRAM in 0 NPU and 0 CPU layers" in seen["memory"]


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
