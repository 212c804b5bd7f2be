"""Trains a small convolutional network on the digits, and exports it as digits.onnx beside this file.

It needs NumPy, PyTorch, onnx and onnxscript. Every fifth digit is held out.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

HERE = Path(__file__).parent
EPOCHS, BATCH = 60, 32


def read_digits() -> tuple[Tensor, Tensor]:
    """Returns the images, scaled as model.go scales them, and their labels."""
    table = torch.from_numpy(np.loadtxt(HERE.parent / "digits.csv.gz", np.float32, delimiter=","))
    pixels, labels = table[:, :-1], table[:, -1].long()
    return (pixels / pixels.amax(1, keepdim=True)).reshape(-1, 1, 8, 8), labels


def train(images: Tensor, labels: Tensor) -> nn.Module:
    network = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(32 * 4 * 4, 10),
    )
    optimiser = torch.optim.AdamW(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimiser.step()
        schedule.step()
    return network.eval()


def export(network: nn.Module, example: Tensor, path: Path) -> None:
    model = torch.onnx.export(
        network,
        (example,),
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        dynamo=True,
        verbose=False,
    ).model_proto
    # The exporter notes where each node came from, with the paths of the machine that it ran on.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        part.ClearField("metadata_props")
    onnx.save(model, path)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # so that sums have one order
    images, labels = read_digits()
    held_out = torch.arange(len(images)) % 5 == 0
    network = train(images[~held_out], labels[~held_out])
    right = network(images[held_out]).argmax(1) == labels[held_out]
    print(f"{int(right.sum())} of the {len(right)} held-out digits are right")
    export(network, images[:2], HERE / "digits.onnx")


if __name__ == "__main__":
    main()
