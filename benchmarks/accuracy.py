"""Whether an answer is right, since the time of a wrong one means nothing."""

import numpy as np

from . import zoo

_TOLERANCE = 1e-4  # Of the largest output.
_EXTRA_NOISE = 1.5


def check(name: str, feeds: zoo.Arrays, outputs: zoo.Arrays) -> None:
    """Compare with ONNX Runtime running the graph as it is written.

    Where activations are rounded, one step of difference spreads through all later layers. Such a
    model has to come about as close to its float twin as ONNX Runtime does.
    """
    expected, twin = _literal_run(name, feeds), zoo.MODELS[name].float_twin
    assert list(outputs) == list(expected), f"{name} has the outputs {list(outputs)}"
    exact = _literal_run(twin, feeds) if twin else expected
    for got, want, ideal in zip(outputs.values(), expected.values(), exact.values(), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        if twin:
            ours, theirs = np.linalg.norm(got - ideal), np.linalg.norm(want - ideal)
            assert ours <= _EXTRA_NOISE * theirs, f"{name} is off by {ours}, not about {theirs}"
        else:
            tolerance = _TOLERANCE * np.abs(want).max()
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, err_msg=name)


def _literal_run(name: str, feeds: zoo.Arrays) -> zoo.Arrays:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(zoo.model_path(name), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))
