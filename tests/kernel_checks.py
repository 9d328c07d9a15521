"""What the tests of kernels share: geometries to draw, and the comparison with ONNX Runtime."""

from unittest.mock import patch

import npuc
from builder import assert_matches, reference
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from npuc.dialects import loop
from npuc.dialects.verification import verify_module
from npuc.engines import leg_compiler
from npuc.engines.build import build_executable
from npuc.kernels.extents import symbols_of

ENGINES = ("native", "numpy")
CHANNELS = st.sampled_from([1, 2, 3, 7, 8, 16, 17, 24, 33, 70])  # Whole vectors, and tails.
THREADS = st.integers(1, 3)
NO_NATIVE_CODE = ("the CPU cannot convert this float16", "its elements are wider than 64 bits")


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Shrinking would compile hundreds of models.
        suppress_health_check=list(HealthCheck),
    )


def assert_engine(program, engine):
    """Every kernel ran in `engine`. Values cannot show that, as the interpreter runs them all."""
    kernels = [s for s in program.plan if s.route != "generic" and s.reason not in NO_NATIVE_CODE]
    assert [step for step in kernels if step.engine != engine] == []


def run_in(engine, model, feeds, **options):
    """The outputs of `model`, all of whose kernels `engine` has to run."""
    program = npuc.compile(model, engine=engine, **options)
    outputs = program.run(feeds)
    assert_engine(program, engine)
    return outputs


def check(g, *outputs, **options):
    """Compare both engines with ONNX Runtime, and return the native plan."""
    model = g.model(*outputs)
    want = reference(model, g.feeds)
    programs = {engine: npuc.compile(model, engine=engine, **options) for engine in ENGINES}
    for engine, program in programs.items():
        for _ in range(2):  # The second run finds the arena dirty.
            assert_matches(program.run(g.feeds), want)
        assert_engine(program, engine)
    return programs["native"].plan


def check_every_shape(model, runs, **options):
    """Both engines match ONNX Runtime on all `runs`, with one sound function and no NumPy op."""
    for engine in ENGINES:
        with patch.object(leg_compiler, "build_executable", wraps=build_executable) as built:
            program = npuc.compile(model, engine=engine, **options)
            for feeds in runs:
                assert_matches(program.run(feeds), reference(model, feeds))
        assert {(step.engine, step.reason) for step in program.plan} == {(engine, None)}
        if built.called:  # Or else it came from the cache.
            (call,) = built.call_args_list
            function = call.args[0]
            verify_module(function.parent_op())
            shapes = [loop.layout_of(argument).shape for argument in function.args]
            loop.verify_at(
                function, {name: 5 for dims in shapes for n in dims for name in symbols_of(n)}
            )


@st.composite
def windows(draw, ranks=(2, 1, 3), pooling=False):
    """The extents of an image, and the attributes of a window that fits in it."""
    rank = draw(st.sampled_from(ranks))

    def each(low, high):
        return [draw(st.integers(low, high)) for _ in range(rank)]

    kernel, dilations = each(1, 5 if rank < 3 else 3), each(1, 2)
    pads = [draw(st.integers(0, (k - 1) // 2 if pooling else 3)) for k in kernel * 2]
    slack = each(0, {1: 70, 2: 20, 3: 4}[rank])
    extents = [(k - 1) * d + 1 + n for k, d, n in zip(kernel, dilations, slack, strict=True)]
    return extents, {
        "kernel_shape": kernel,
        "strides": each(1, 3),
        "dilations": dilations,
        "pads": pads,
    }
