"""Runs a build from its folder alone, as firmware would. It knows nothing of npuc."""

import json

import numpy as np


def windows(x, kernel, strides, dilations, pads, fill):
    """Of a channels-last image, as `[N, H, W, C, *kernel]`."""
    padded = np.pad(x, [(0, 0), pads[::2], pads[1::2], (0, 0)], constant_values=fill)
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    every = np.lib.stride_tricks.sliding_window_view(padded, spans, axis=(1, 2))
    return every[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]


def conv(x, w, zero_point, groups, **window):
    assert groups == 1 and zero_point is None
    return np.einsum("nhwcij,ijco->nhwo", windows(x, w.shape[:2], fill=0, **window), w)


def pool(x, combiner, **window):
    assert combiner == "max"
    return windows(x, fill=x.min(), **window).max(axis=(-2, -1))


def gru(x, w, r, bias, linear_before_reset, direction, **_):
    assert linear_before_reset and direction == "forward"
    h, sequence = np.zeros((x.shape[1], r.shape[2]), x.dtype), []
    input_bias, state_bias = np.split(bias[0], 2)
    for row in x:
        new = np.split(row @ w[0].T + input_bias, 3, axis=1)
        old = np.split(h @ r[0].T + state_bias, 3, axis=1)
        update, reset = (1 / (1 + np.exp(-new[i] - old[i])) for i in (0, 1))
        h = (1 - update) * np.tanh(new[2] + reset * old[2]) + update * h
        sequence.append([h])
    return np.array(sequence)


OPS = {
    "nn.add": lambda a, b: a + b,
    "nn.sub": lambda a, b: a - b,
    "nn.mul": lambda a, b: a * b,
    "nn.div": lambda a, b: a / b,
    "nn.round": lambda x: np.rint(x),
    "nn.clip": lambda x, min, max: np.clip(x, min, max),
    "nn.cast": lambda x, to, **_: x.astype(to),
    "nn.reshape": lambda x, shape, **_: x.reshape(shape),
    "nn.transpose": lambda x, perm: x.transpose(perm),
    "nn.gru": gru,
    "npu.conv": conv,
    "npu.pool": pool,
    "npu.elementwise": lambda shape: None,
}


def compute(step, known):
    names = {key: name for key, name in step["operands"].items() if key != "extras"}
    operands = {key: name and known[name] for key, name in names.items()}
    result = OPS[step["op"]](**operands, **step["attributes"])
    if epilogue := step.get("epilogue"):
        known = known | {"core": epilogue["core"] and result.astype(epilogue["core"])}
        for inner in epilogue["steps"]:
            known[inner["output"]] = compute(inner, known).astype(inner["dtype"])
        return known[epilogue["result"]]
    return result


def run(folder, feeds, run_region):
    """`run_region` takes a file, its inputs by name, and the type of each output by name."""
    manifest = json.loads((folder / "manifest.json").read_text())
    tensors = manifest["tensors"]
    known = {manifest["inputs"][name]: array for name, array in feeds.items()}
    for name, entry in manifest["constants"].items():
        count = int(np.prod(entry["shape"]))
        array = np.fromfile(folder / entry["file"], entry["dtype"], count, offset=entry["offset"])
        known[name] = array.reshape(entry["shape"])
    for step in manifest["steps"]:
        if step["device"] == "npu":
            inputs = {name: known[name] for name in step["inputs"]}
            types = {name: tensors[name]["dtype"] for name in step["outputs"]}
            known |= run_region(folder / step["file"], inputs, types)
        else:
            (name,) = step["outputs"]
            known[name] = np.broadcast_to(compute(step, known), tensors[name]["shape"])
    return {output: known[name] for output, name in manifest["outputs"].items()}
