"""Trains a softmax classifier on a mount, with numpy alone.

tfr-mount examples/sample mnt && python examples/classify.py mnt
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def load(split: Path) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    pictures = np.load(split / "arrays/image/encoded.16x12.npy")  # any size is made on demand
    labels = np.load(split / "arrays/image/class/label.npy")
    return pictures.reshape(len(pictures), -1) / 255 - 0.5, labels


def main() -> None:
    root = Path(sys.argv[1])
    (x_train, y_train), (x_test, y_test) = load(root / "train"), load(root / "test")
    wanted = np.eye(y_train.max() + 1)[y_train]
    weights = np.zeros((x_train.shape[1], wanted.shape[1]))
    for _ in range(300):
        scores = np.exp(x_train @ weights)
        weights -= 0.05 * x_train.T @ (scores / scores.sum(axis=1, keepdims=True) - wanted) / len(x_train)
    print(f"Test accuracy: {np.mean((x_test @ weights).argmax(axis=1) == y_test):.0%}")


if __name__ == "__main__":
    main()
