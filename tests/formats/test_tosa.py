"""The files of an NPU build, read back without Arm's tools. Those judge in test_arm_tools.py."""

import json
from types import SimpleNamespace

import npuc
import numpy as np
import pytest
from builder import Builder
from flatbuffers.table import Table
from npu_cases import CASES, Quantized, model_of
from npuc.api.build import build
from npuc.api.build_npu import build_npu, partitioned
from npuc.api.compiler import context_for
from npuc.dialects import nn, quant
from npuc.formats.tosa.schema import Op, Type
from npuc.targets.files import load_target


class Fields:
    """A flatbuffer table, whose fields go by their position in the schema."""

    def __init__(self, data, position):
        self.raw = Table(data, position)

    def at(self, slot):
        return self.raw.Pos + self.raw.Offset(4 + 2 * slot)

    def number(self, slot, dtype="<i4"):
        return int(np.frombuffer(self.raw.Bytes, dtype, 1, self.at(slot))[0])

    def table(self, slot):
        return Fields(self.raw.Bytes, self.raw.Indirect(self.at(slot)))

    def positions(self, slot, size=4):
        offset = self.raw.Offset(4 + 2 * slot)
        start = self.raw.Vector(offset)
        return range(start, start + size * self.raw.VectorLen(offset), size)

    def ints(self, slot):
        cells = self.positions(slot)
        return np.frombuffer(self.raw.Bytes, "<i4", len(cells), cells.start).tolist()

    def strings(self, slot):
        return [self.raw.String(position).decode() for position in self.positions(slot)]

    def tables(self, slot):
        return [Fields(self.raw.Bytes, self.raw.Indirect(at)) for at in self.positions(slot)]


def read_tosa(path):
    data = path.read_bytes()
    graph = Fields(data, int.from_bytes(data[:4], "little"))
    assert data[4:8] == b"TOSA"
    assert [graph.table(0).number(slot) for slot in range(3)] == [1, 0, 0]
    ((block,),) = [region.tables(1) for region in graph.tables(1)]
    operators = [
        SimpleNamespace(
            op=Op(o.number(0)), attribute=o.table(2), reads=o.strings(3), writes=o.strings(4)
        )
        for o in block.tables(1)
    ]
    tensors = {t.raw.String(t.at(0)).decode(): t for t in block.tables(2)}
    return SimpleNamespace(
        operators=operators, tensors=tensors, inputs=block.strings(3), outputs=block.strings(4)
    )


def built(name, folder, codes=np.int8):
    build_npu(npuc.load(model_of(name, codes)[0]), load_target("ethos-u55"), folder)
    return json.loads((folder / "manifest.json").read_text()), read_tosa(folder / "region0.tosa")


def computing(graph):
    return [o for o in graph.operators if o.op not in (Op.CONST, Op.CONST_SHAPE)]


@pytest.mark.parametrize("name", CASES)
def test_the_file_is_well_formed_and_as_the_manifest_says(name, tmp_path):
    manifest, graph = built(name, tmp_path)
    (region,) = (step for step in manifest["steps"] if step["device"] == "npu")
    assert (graph.inputs, graph.outputs) == (region["inputs"], region["outputs"])
    for edge in (*graph.inputs, *graph.outputs):
        tensor, entry = graph.tensors[edge], manifest["tensors"][edge]
        assert (tensor.ints(1), Type(tensor.number(2)).name) == (
            entry["shape"],
            entry["dtype"].upper(),
        )
        holds_positions = name == "best_class" and edge in graph.outputs
        assert holds_positions or np.min(entry["scale"]) > 0

    defined = set(graph.inputs)
    for operator in graph.operators:
        assert set(operator.reads) <= defined and defined.isdisjoint(operator.writes)
        defined.update(operator.writes)
    assert set(graph.tensors) <= defined
    assert all(tensor.positions(3, 1).start % 8 == 0 for tensor in graph.tensors.values())

    available = set(manifest["inputs"].values())
    for step in manifest["steps"]:
        assert set(step["inputs"]) <= available
        assert step["device"] == "npu" or step["reason"]
        available.update(step["outputs"])
    assert set(manifest["outputs"].values()) <= available == set(manifest["tensors"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("swish", "CONV2D RESCALE TABLE"),
        ("best_class", "CONV2D RESCALE ARGMAX"),
        ("short_filters_that_do_not_divide", "CONV2D RESCALE"),
        ("linear", "RESHAPE CONV2D RESCALE RESHAPE"),
        ("strides_that_do_not_divide", "CONV2D RESCALE SLICE CONV2D RESCALE"),
    ],
)
def test_a_rescale_follows_its_accumulator_directly(name, expected, tmp_path):
    assert " ".join(o.op.name for o in computing(built(name, tmp_path)[1])) == expected


def test_an_average_that_keeps_its_scale_reads_no_weights(tmp_path):
    ops = [o.op for o in computing(built("averages_on_one_grid", tmp_path)[1])]
    assert ops.count(Op.AVG_POOL2D) >= 2


def test_addends_of_one_scale_are_only_widened():
    g = Quantized()
    x = g.x(1, 3, 4, 4)
    model = g.model(g.q(g.Add(x, g.Transpose(x, perm=[0, 1, 3, 2])), 0.047, 2))
    function = partitioned(npuc.load(model), load_target("ethos-u55"))
    rescales = [op for op in function.walk() if isinstance(op, quant.FixedRescale)]
    widenings = [op for op in rescales if op.to == np.int32]
    gains = [
        nn.constant_value(op.multiplier) / 2.0 ** nn.constant_value(op.shift) for op in widenings
    ]
    assert set(gains) == {1}


@pytest.mark.parametrize("target", ["npu", "mine.yaml"])
def test_the_format_flag_keeps_on_the_cpu_what_tosa_cannot_say(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("{version: 1, extends: npu, export: tflite}")
    graph = npuc.load(model_of("best_class", np.int8)[0])
    build(graph, context_for(target, ()), tmp_path / "out", format="tosa")
    steps = json.loads((tmp_path / "out/manifest.json").read_text())["steps"]
    assert {step["device"] for step in steps} == {"cpu", "npu"}


def test_pads_that_no_window_reaches_are_dropped(tmp_path):
    conv, *_ = computing(built("strides_that_do_not_divide", tmp_path)[1])
    assert (conv.attribute.ints(0), conv.attribute.ints(1)) == ([1, 0, 1, 1], [2, 3])


def test_unsigned_codes_keep_their_own_bytes_and_zero_point(tmp_path):
    manifest, graph = built("swish", tmp_path, np.uint8)
    first, *_, last = computing(graph)
    assert (first.attribute.number(3, "u1"), last.attribute.number(4, "u1")) == (1, 1)
    assert manifest["version"] == 1
    assert manifest["tensors"][graph.inputs[0]] == {
        "dtype": "uint8",
        "shape": [1, 6, 6, 3],
        "layout": "NHWC",
        "scale": pytest.approx(0.03),
        "zero_point": 135,
    }
    assert manifest["tensors"][graph.outputs[0]]["zero_point"] == 123


def test_an_accumulator_leaves_with_a_scale_for_each_channel(tmp_path):
    manifest, graph = built("unquantized_result", tmp_path)
    entry = manifest["tensors"][graph.outputs[0]]
    assert (entry["dtype"], entry["shape"], np.shape(entry["scale"])) == (
        "int32",
        [1, 2, 2, 5],
        (5,),
    )


@pytest.mark.parametrize(
    ("target", "declared", "message"),
    [
        ("npu", None, "can simulate target npu but writes no files"),
        ("ethos-u55", None, "no part of the model runs on target ethos-u55.*npuc quantize"),
        ("ethos-u55", ["N", 3], "input 'x0' .* needs static shapes"),
    ],
)
def test_a_build_that_cannot_be_is_refused(target, declared, message, tmp_path):
    g = Builder()
    graph = npuc.load(g.model(g.Relu(g.input(2, 3, declared=declared))))
    with pytest.raises(npuc.Error, match=message):
        build_npu(graph, load_target(target), tmp_path)
    assert list(tmp_path.iterdir()) == []
