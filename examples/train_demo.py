"""Train the classifier that `npuc demo` compiles, and write it as ONNX with sample images.

    apt-get install dataset-fashion-mnist
    pip install -e '.[train]'
    python examples/train_demo.py

Fashion-MNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).
The graph is written by hand because exporters fold BatchNorm, which is the compiler's job here.
"""

import argparse
import gzip
import math
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn import functional

SIDE, CLASSES = 28, 10
BATCH = 128
SAMPLES = 500


class GraphWriter:
    """Collects ONNX nodes and their weights. A node's result has the node's name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def node(self, op: str, name: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weight(self, name: str, value: torch.Tensor) -> str:
        self.weights.append(numpy_helper.from_array(value.detach().contiguous().numpy(), name))
        return name


class ConvUnit(nn.Module):
    """Conv, BatchNorm and, unless `linear`, SiLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, *, stride=1, groups=1, linear=False
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)
        self.linear = linear

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.conv(x))
        return x if self.linear else functional.silu(x)

    def write(self, graph: GraphWriter, name: str, x: str) -> str:
        x = graph.node(
            "Conv",
            f"{name}/conv",
            x,
            graph.weight(f"{name}.weight", self.conv.weight),
            kernel_shape=self.conv.kernel_size,
            strides=self.conv.stride,
            pads=self.conv.padding * 2,
            group=self.conv.groups,
        )
        statistics = [
            graph.weight(f"{name}.norm.{field}", getattr(self.norm, field))
            for field in ("weight", "bias", "running_mean", "running_var")
        ]
        x = graph.node("BatchNormalization", f"{name}/norm", x, *statistics, epsilon=self.norm.eps)
        if self.linear:
            return x
        return graph.node("Mul", f"{name}/silu", x, graph.node("Sigmoid", f"{name}/sigmoid", x))


class ResidualBlock(nn.Module):
    """x + pointwise(depthwise(x))"""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = ConvUnit(channels, channels, 3, groups=channels)
        self.pointwise = ConvUnit(channels, channels, 1, linear=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.pointwise(self.depthwise(x))

    def write(self, graph: GraphWriter, name: str, x: str) -> str:
        y = self.depthwise.write(graph, f"{name}/depthwise", x)
        y = self.pointwise.write(graph, f"{name}/pointwise", y)
        return graph.node("Add", f"{name}/add", x, y)


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.ModuleDict(
            {
                "stem": ConvUnit(1, 16, 3, stride=2),
                "widen": ConvUnit(16, 32, 3),
                "reduce": ConvUnit(32, 48, 3, stride=2),
                "block": ResidualBlock(48),
                "head": ConvUnit(48, 96, 3, stride=2),
            }
        )
        self.linear = nn.Linear(96, CLASSES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.features.values():
            x = layer(x)
        return self.linear(x.mean((2, 3)))

    def to_onnx(self) -> onnx.ModelProto:
        graph, x = GraphWriter(), "image"
        for name, layer in self.features.items():
            x = layer.write(graph, name, x)
        x = graph.node("Flatten", "flatten", graph.node("GlobalAveragePool", "pool", x))
        x = graph.node("MatMul", "linear", x, graph.weight("linear.weight", self.linear.weight.T))
        graph.node("Add", "logits", x, graph.weight("linear.bias", self.linear.bias))
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])
        logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", CLASSES])
        model = helper.make_model(
            helper.make_graph(graph.nodes, "fashion_mnist", [image], [logits], graph.weights),
            opset_imports=[helper.make_opsetid("", 17)],
            ir_version=8,
            doc_string="Fashion-MNIST classifier. Pixels are scaled to [0, 1].",
        )
        onnx.checker.check_model(model, full_check=True)
        return model


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and labels of `train` or `t10k`, as bytes."""

    def read(name: str, header: int) -> np.ndarray:
        data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 1, SIDE, SIDE), read("labels-idx1", 8)


def as_tensors(images: np.ndarray, labels: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.tensor(images) / 255, torch.tensor(labels).long()


def train(model: Classifier, images: torch.Tensor, labels: torch.Tensor, epochs: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = epochs * math.ceil(len(images) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    model.train()
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(images)).split(BATCH):
            loss = functional.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item() * len(batch)
        print(f"epoch {epoch + 1}/{epochs}: loss {total / len(images):.3f}", file=sys.stderr)


@torch.no_grad()
def accuracy(model: Classifier, images: torch.Tensor, labels: torch.Tensor) -> float:
    model.eval()
    guesses = torch.cat([model(batch).argmax(1) for batch in images.split(BATCH)])
    return (guesses == labels).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "tools/demo_data")
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()
    if not args.data.is_dir():
        parser.error(f"{args.data} is missing: install dataset-fashion-mnist or pass --data")

    torch.manual_seed(0)
    torch.set_num_threads(1)  # Sums then have one order, so a machine repeats its result.
    model = Classifier().to(memory_format=torch.channels_last)
    train(model, *as_tensors(*read_split(args.data, "train")), args.epochs)
    images, labels = read_split(args.data, "t10k")
    print(
        f"accuracy on {len(images)} test images: {accuracy(model, *as_tensors(images, labels)):.2%}"
    )

    args.out.mkdir(parents=True, exist_ok=True)
    onnx.save(model.to_onnx(), args.out / "classifier.onnx")
    np.savez_compressed(args.out / "samples.npz", images=images[:SAMPLES], labels=labels[:SAMPLES])


if __name__ == "__main__":
    main()
