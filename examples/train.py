"""Trains a small PyTorch model to name the large shape in each picture of the sample.

python examples/train.py [FOLDER]
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader

import tfr_mount as tfr

PICTURE = "image/encoded"
LABEL = "image/class/label"
EPOCHS = 8


def new_model(classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * 2 * 2, classes),
    )


def inputs_of(batch: dict[str, Any]) -> torch.Tensor:
    """Pictures come as uint8 with their channels last."""
    return batch[PICTURE].permute(0, 3, 1, 2) / 127.5 - 1


def train(model: nn.Module, ds: tfr.Dataset) -> None:
    loader = DataLoader(ds, batch_size=10, shuffle=True, num_workers=2, persistent_workers=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for epoch in range(1, EPOCHS + 1):
        total_loss = 0.0
        for batch in loader:
            loss = nn.functional.cross_entropy(model(inputs_of(batch)), batch[LABEL])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total_loss += loss.item()
        print(f"Epoch {epoch}: loss {total_loss / len(loader):.3f}")


def accuracy(model: nn.Module, ds: tfr.Dataset) -> float:
    correct = 0
    with torch.no_grad():
        for batch in DataLoader(ds, batch_size=64):
            guesses = model(inputs_of(batch)).argmax(dim=1)
            correct += int((guesses == batch[LABEL]).sum())
    return correct / len(ds)


def main() -> None:
    folder = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "sample"
    # The boxes are left out: their number varies, and PyTorch's default collation refuses that.
    splits = tfr.open_all(folder, keys=[PICTURE, LABEL], resize=(40, 56))
    torch.manual_seed(0)
    model = new_model(classes=int(splits["train"][LABEL].max()) + 1)
    train(model, splits["train"])
    print(f"Accuracy on valid: {accuracy(model, splits['valid']):.0%}")


if __name__ == "__main__":
    main()
