"""Metrics, where their labels come from, and GREEDY with one as its goal."""

import json

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, reference
from npuc.dialects.function import main_function
from npuc.quantizer.labels import open_labelled
from npuc.quantizer.metrics import top_1
from npuc.tools.cli import main
from PIL import Image


def classifier(count=40, batch=1):
    """A large common term leaves 8-bit logits few steps to tell the classes apart."""
    g = Builder()
    weights = g.normal(8, 5)
    model = g.model(g.Gemm(g.input(batch, 8), weights, np.full(5, 400, np.float32)))
    rows = g.normal(count, 8)
    return model, next(iter(g.feeds)), rows, (rows @ weights).argmax(1)


def test_top_1_is_what_the_model_scores_and_greedy_stops_at_a_drop():
    model, name, rows, labels = classifier(200)
    feeds = [{name: x[None], "labels": y} for x, y in zip(rows, labels, strict=True)]

    def accuracy(graph):
        quantized = graph.to_onnx()
        quantized.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
        del quantized.graph.value_info[:]
        (logits,) = reference(quantized, {name: rows}).values()
        return 100 * (logits.argmax(1) == labels).mean()

    plain = npuc.quantize(model, iter(feeds), metric="top-1")
    held_out, everything = plain.quantization["scores"]
    assert (held_out["held_out"], held_out["examples"], everything["examples"]) == (True, 25, 200)
    assert everything["original"] == 100
    assert everything["quantized"] == pytest.approx(accuracy(plain)) and everything["drop"] > 5

    options = {"metric": "top-1", "mixed_precision": "GREEDY", "budget": 1}
    for max_drop, widened in (60, 0), (4, 1):
        graph = npuc.quantize(model, feeds, max_drop=max_drop, **options)
        assert (graph.quantization["goal_met"], graph.quantization["widened"]) == (True, widened)
        assert accuracy(graph) >= 100 - max_drop


@pytest.mark.parametrize("place", ["labels", "key", "array", "file"])
def test_a_function_gets_all_examples_at_once(place, tmp_path, caplog):
    model, name, rows, labels = classifier(9, batch=2)
    np.save(tmp_path / "y.npy", labels)
    inside = {"labels": {"labels": labels}, "key": {"y": labels}}.get(place, {})
    np.savez(tmp_path / "c.npz", **{name: rows}, **inside)
    given = {"key": "y", "array": list(labels), "file": tmp_path / "y.npy"}.get(place)

    def hits(outputs, labels):
        (logits,) = outputs.values()
        return (logits.argmax(1) == labels).sum()

    graph = npuc.quantize(model, tmp_path / "c.npz", metric=hits, labels=given)
    scores = graph.quantization["scores"]
    assert [(s["metric"], s["original"]) for s in scores] == [("hits", 2), ("hits", 8)]
    assert "ignoring the array" not in caplog.text


@pytest.mark.parametrize(
    ("folders", "classes", "expected"),
    [
        (["cat", "dog", "eel"], None, [0, 1, 2, 0]),
        (["10", "2", "7"], None, [10, 2, 7, 10]),
        (["cat", "dog", "eel"], "eel\nfox\ncat\ndog\n", [2, 3, 0, 2]),
    ],
)
def test_images_are_labelled_by_their_subfolders(folders, classes, expected, tmp_path):
    for folder in folders:
        (tmp_path / "images" / folder).mkdir(parents=True)
        Image.new("L", (4, 4)).save(tmp_path / "images" / folder / "a.png")
    (tmp_path / "classes.txt").write_text(classes or "")
    g = Builder()
    function = main_function(npuc.load(g.model(g.Relu(g.input(2, 1, 4, 4)))).module)
    data = open_labelled(tmp_path / "images", function, classes and tmp_path / "classes.txt")
    assert np.concatenate(data.labels).tolist() == expected


def test_top_1_finds_the_axis_of_the_classes():
    scores = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    assert top_1({"y": scores}, scores.argmax(1)) == top_1({"y": scores}, scores.argmax(3)) == 100
    assert top_1({"y": np.array([1, 2])}, np.array([1, 0])) == 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "top-2"}, "unknown metric"),
        ({"metric": "top-1"}, "a metric needs labels"),
        ({"metric": "top-1", "labels": "y"}, "no labels called 'y'"),
        ({"metric": "top-1", "labels": [0, 1]}, "2 labels for 3 samples"),
        ({"metric": "top-1", "labels": [0, 1, 5]}, "a label 5, but the classes are 0 to 4"),
        ({"metric": "top-1", "labels": list("abc")}, "whole numbers"),
        ({"metric": lambda outputs, labels: labels, "labels": [0, 1, 2]}, "one finite number"),
        ({"max_drop": 1}, "needs a metric"),
        ({"max_drop": -1}, "max_drop must be"),
    ],
)
def test_mistakes_are_named(options, message):
    model, name, rows, _ = classifier(3)
    with pytest.raises(npuc.Error, match=message):
        npuc.quantize(model, [{name: x} for x in rows], **options)


@pytest.mark.parametrize(
    "command",
    [
        "flow run.yaml --json",
        "quantize m.onnx -o q.onnx --calibration c.npz --json --metric top-1 --labels y"
        " --mixed-precision GREEDY --max-drop 0.5 --budget 1",
    ],
)
def test_the_command_and_the_flow(command, tmp_path, monkeypatch, capsys, caplog):
    monkeypatch.chdir(tmp_path)
    model, name, rows, labels = classifier()
    onnx.save(model, "m.onnx")
    np.savez("c.npz", **{name: rows}, y=labels)
    (tmp_path / "run.yaml").write_text(
        "{model: m.onnx, calibration: c.npz, labels: y, steps: [graph_quantize:"
        " {metric: top-1, max_drop: 0.5, budget: 1, automatic_mixed_precision: GREEDY}]}"
    )
    assert main(command.split()) == 0
    tables = json.loads(capsys.readouterr().out)
    (tables,) = tables.get("steps", [tables])
    (summary,) = tables["quantization"]
    assert (summary["goal"], summary["widened"], summary["macs_on_npu"]) == ("met", 1, 1)
    assert [row["drop"] for row in tables["scores"]] == [0, 0]
    assert "too few to show a drop of 0.5" in caplog.text
