"""What `npuc bench` knows about each step, and how it reports it."""

import json

import npuc
import onnx
import onnx.parser
import pytest
from npuc.engines.native.peaks import Peaks
from npuc.engines.plan import Step
from npuc.tools.cli import main
from npuc.tools.commands import bench
from npuc.tools.program_tables import profile_table

MATMUL = "(float[37,64] a, float[64,50] b) => (float[37,50] y) { [product] y = MatMul(a, b) }"


def model(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}')


@pytest.fixture
def matmul(tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "_SECONDS", 0)
    onnx.save(model(MATMUL), path := tmp_path / "matmul.onnx")
    return str(path)


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (MATMUL, 37 * 64 * 50),
        (
            "(float[1,8,21,21] x, float[8,1,3,3] w) => (float[1,8,19,19] y)"
            "{ y = Conv<group=8>(x, w) }",
            8 * 19 * 19 * 9,
        ),
    ],
)
def test_multiply_adds_do_not_depend_on_the_schedule(graph, expected, engine, threads):
    plan = npuc.compile(model(graph), engine=engine, threads=threads).plan
    assert sum(step.multiply_adds for step in plan) == expected


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize(
    ("graph", "floats"),
    [
        ("(float[300,70] x, float[70] b) => (float[300,70] y) { y = Add(x, b) }", 2 * 21000 + 70),
        (
            "(float[300,70] x) => (float[10,70] y) <int64[1] s = {5}, int64[1] e = {15}>"
            "{ t = Slice(x, s, e) y = Relu(t) }",
            2 * 700,
        ),
    ],
)
def test_each_byte_that_is_touched_counts_once(graph, floats, engine):
    (step,) = npuc.compile(model(graph), engine=engine).plan
    assert (step.multiply_adds, step.bytes_touched) == (0, 4 * floats)


def test_a_gather_touches_only_the_rows_that_it_takes():
    graph = "(float[9000,64] t, int64[10] i) => (float[10,64] y) { y = Gather(t, i) }"
    touched = sum(step.bytes_touched for step in npuc.compile(model(graph)).plan)
    assert 2 * 10 * 64 * 4 <= touched < 3 * 10 * 64 * 4


@pytest.mark.parametrize(
    ("precision", "multiply_adds", "size", "bound", "of_peak"),
    [
        ("float32", 100, 1, "float FMA", 0.5),
        ("float64", 100, 1, "float FMA", 1.0),
        ("int8", 100, 1, "integer FMA", 0.25),
        ("float32", 100, 15, "memory", 0.75),
        ("float32", 0, 0, None, None),
    ],
)
def test_a_step_is_held_against_its_tighter_limit(precision, multiply_adds, size, bound, of_peak):
    step = Step("npu.matmul", (), "gemm", precision, "cpu", "native", None, multiply_adds, size)
    (row,) = profile_table([step], [2.0], Peaks(1, 100, 200, 10, 1)).rows
    assert (row["bound"], row["of_peak"]) == (bound, of_peak)


def test_the_trace_holds_the_steps_end_to_end(matmul, tmp_path, capsys):
    trace = tmp_path / "trace.json"
    assert main(["bench", matmul, "--threads", "1", "--json", "--trace", str(trace)]) == 0
    tables = json.loads(capsys.readouterr().out)
    assert tables["peaks"][0]["threads"] == 1
    events, end = json.loads(trace.read_text())["traceEvents"], 0
    assert [event["args"] for event in events] == tables["steps"]
    assert any(event["args"]["nodes"] == ["product"] for event in events)
    for event in events:
        assert (event["ts"], event["dur"]) == pytest.approx((end, event["args"]["ms"] * 1e3))
        end += event["dur"]


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--trace", "/dev/null/trace.json", "cannot write /dev/null"),
        ("--shape", "a=1x1", "--shape: "),
    ],
)
def test_a_bad_flag_is_named(matmul, capsys, flag, value, message):
    assert main(["bench", matmul, flag, value]) == 1
    out, err = capsys.readouterr()
    assert not out
    assert f"error: {message}" in err


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_second_call_takes_the_program_from_the_cache(matmul, monkeypatch, capsys, command):
    def work():
        assert main([command, matmul, "--shape", "a=37x64", "--json"]) == 0
        tables = json.loads(capsys.readouterr().out)
        return tables.get("outputs") or [(s["multiply_adds"], s["bytes"]) for s in tables["steps"]]

    first = work()
    monkeypatch.setattr("npuc.formats.onnx.importer.read_onnx", pytest.fail)
    monkeypatch.setattr("npuc.api.compiler.compile_graph", pytest.fail)
    assert work() == first
