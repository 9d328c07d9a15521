"""SmolLM2's perplexity with 4-bit weights, from npuc and from ONNX Runtime's quantizer.

python -m benchmarks.perplexity [TEXT]
"""

import argparse
import time
from pathlib import Path
from pydoc_data.topics import topics

import npuc
import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from tokenizers import Tokenizer

from .job_models import DECODER
from .jobs import model_path

_GROUP_SIZE = 32
_LENGTH = 128
_CALIBRATION_WINDOWS = 32
_TEST_WINDOWS = 24
_LICENSES = Path("/usr/share/common-licenses")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.perplexity", description=__doc__)
    default = [_LICENSES / name for name in ("GPL-3", "GFDL-1.3", "Apache-2.0", "MPL-2.0")]
    parser.add_argument("text", nargs="*", type=Path, default=default, help="files to measure on")
    files = parser.parse_args().text
    tokenizer = Tokenizer.from_file(hf_hub_download(DECODER, "tokenizer.json"))
    # Some topics repeat others, so whole paragraphs are taken once each.
    manual = list(dict.fromkeys("\n\n".join(topics.values()).split("\n\n")))
    half = len(manual) // 2
    calibration = _windows(tokenizer, "\n\n".join(manual[:half]), _CALIBRATION_WINDOWS)
    texts = {
        "The manual's other half": "\n\n".join(manual[half:]),
        "Other text": "\n".join(file.read_text() for file in files),
    }
    tests = [_windows(tokenizer, text, _TEST_WINDOWS) for text in texts.values()]
    path = model_path("chat")
    past = {x.name: x for x in onnx.load(path).graph.input if x.name.startswith("past")}
    heads = next(iter(past.values())).type.tensor_type.shape.dim[1].dim_value
    empty = dict.fromkeys(past, np.zeros((1, heads, 0, 64), np.float32))

    def feeds(ids: np.ndarray) -> dict[str, np.ndarray]:
        positions = np.arange(len(ids))[None]
        mask = np.ones_like(positions)
        return {"input_ids": ids[None], "attention_mask": mask, "position_ids": positions, **empty}

    def ours(data: object) -> onnx.ModelProto:
        return npuc.quantize(path, data, scheme="W4", group_size=_GROUP_SIZE).to_onnx()

    contenders = {
        "npuc, with data": lambda: ours(map(feeds, calibration)),
        "ONNX Runtime, asymmetric": lambda: _peer(path, symmetric=False),
        "ONNX Runtime, symmetric": lambda: _peer(path, symmetric=True),
        "npuc, without data": lambda: ours(None),
        "float32": lambda: onnx.load(path),
    }
    print(f"| Weights | {' | '.join(texts)} | CPU time |\n|---|---|---|---|")
    for name, make in contenders.items():
        start = time.process_time()
        model = make()
        seconds = time.process_time() - start
        session = _session(model)
        figures = [f"{_perplexity(session, list(map(feeds, test))):.2f}" for test in tests]
        print(f"| {name} | {' | '.join(figures)} | {seconds:.0f} s |", flush=True)
        del model, session


def _windows(tokenizer: Tokenizer, text: str, count: int) -> np.ndarray:
    """Evenly spaced."""
    ids = np.array(tokenizer.encode(text).ids)
    windows = ids[: len(ids) // _LENGTH * _LENGTH].reshape(-1, _LENGTH)
    return windows[np.linspace(0, len(windows) - 1, min(count, len(windows))).astype(int)]


def _peer(path: Path, symmetric: bool) -> onnx.ModelProto:
    model = onnx.load(path)
    quantizer = MatMulNBitsQuantizer(model, bits=4, block_size=_GROUP_SIZE, is_symmetric=symmetric)
    quantizer.process()
    return quantizer.model.model


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Weights are decoded once, and activations stay float for every contender.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _perplexity(session: onnxruntime.InferenceSession, samples: list[dict]) -> float:
    losses = []
    for feeds in samples:
        logits = session.run(["logits"], feeds)[0][0, :-1]
        logits -= logits.max(axis=1, keepdims=True)
        following = logits[np.arange(len(logits)), feeds["input_ids"][0, 1:]]
        losses.append(np.log(np.exp(logits).sum(axis=1)) - following)
    return float(np.exp(np.mean(losses)))


if __name__ == "__main__":
    main()
