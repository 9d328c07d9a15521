"""The models of the whole jobs that are more than a download: exported, fused or extended."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from .sources import wheel_model
from .workloads import CACHE_HEADS, HEAD_SIZE

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CHECKPOINT = (
    "config.json",
    "generation_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "model.safetensors",
)

_SUPPRESSION = """
suppression (float[batch, 22, anchors] output0) => (float[count] kept)
<int64[2] parts = {4, 18}, int64[1] most = {300}, float[1] overlap = {0.45},
 float[1] least = {0.0002}> {
    raw_boxes, scores = Split<axis = 1>(output0, parts)
    boxes = Transpose<perm = [0, 2, 1]>(raw_boxes)
    chosen = NonMaxSuppression<center_point_box = 1>(boxes, scores, most, overlap, least)
    chosen_scores = GatherND(scores, chosen)
    kept = Sqrt(chosen_scores)
}"""


def decoder() -> onnx.ModelProto:
    """In standard ops, with a cache whose inputs and outputs are named as Optimum names them."""
    sys.modules["kernels"] = None  # Or transformers takes our folder for its optional package.
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    class Step(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained(
                DECODER, dtype=torch.float32, attn_implementation="eager"
            )

        def forward(self, ids, mask, positions, *past):
            cache = DynamicCache()
            for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
                cache.update(keys, values, layer)
            new = ids.shape[1]
            total = mask.shape[1]
            causal = torch.arange(total)[None] <= torch.arange(new)[:, None] + (total - new)
            visible = causal & mask[:, None, None].bool()
            bias = torch.where(visible, 0.0, torch.finfo(torch.float32).min)
            result = self.model(ids, bias, positions, past_key_values=cache, use_cache=True)
            layers = result.past_key_values.layers
            return result.logits, *(x for layer in layers for x in (layer.keys, layer.values))

    step = Step().eval()
    layers = range(step.model.config.num_hidden_layers)
    slots = [f"{layer}.{kind}" for layer in layers for kind in ("key", "value")]
    inputs = {
        "input_ids": {0: "batch", 1: "new"},
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": {0: "batch", 1: "new"},
        **{f"past_key_values.{slot}": {0: "batch", 2: "past"} for slot in slots},
    }
    outputs = {
        "logits": {0: "batch", 1: "new"},
        **{f"present.{slot}": {0: "batch", 2: "total"} for slot in slots},
    }
    example = (
        torch.ones(2, 4).long(),
        torch.ones(2, 9).long(),
        torch.arange(5, 9).repeat(2, 1),
        *(torch.randn(2, CACHE_HEADS, 5, HEAD_SIZE) for _ in slots),
    )
    with TemporaryDirectory() as folder, torch.no_grad():
        torch.onnx.export(
            step,
            example,
            path := f"{folder}/model.onnx",
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=inputs | outputs,
            opset_version=17,
            dynamo=False,
        )
        return onnx.load(path)


def genai_decoder() -> onnx.ModelProto:
    """As ONNX Runtime GenAI builds it: in fused ops, with 4-bit weights."""
    from huggingface_hub import hf_hub_download

    (checkpoint,) = {Path(hf_hub_download(DECODER, file)).parent for file in _CHECKPOINT}
    with TemporaryDirectory() as folder:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        files = ["-i", checkpoint, "-o", folder, "-c", f"{folder}/cache"]
        options = ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
        subprocess.run([*builder, *files, *options], cwd=folder, stdout=sys.stderr, check=True)
        return onnx.load(f"{folder}/model.onnx")


def fused_encoder(path: Path) -> onnx.ModelProto:
    """MiniLM, after ONNX Runtime's optimizer for transformers."""
    from onnxruntime.transformers.optimizer import optimize_model

    fused = optimize_model(str(path), "bert", num_heads=12, hidden_size=384, opt_level=0)
    fused.topological_sort()
    return fused.model


def detector() -> onnx.ModelProto:
    """A YOLOv8n that ends in non-maximum suppression, so that shapes depend on data."""
    model = wheel_model("nudenet==3.4.2", "nudenet/320n.onnx")
    tail = onnx.parser.parse_graph(_SUPPRESSION)
    model.graph.node.extend(tail.node)
    model.graph.initializer.extend(tail.initializer)
    model.graph.output[0].CopyFrom(tail.output[0])
    return model
