"""The network in training: a table of features, one hidden layer, and their optimisers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from training.batches import Batch
from training.classes import rule_sections
from ungarble.kernel.network import SHAPE

Floats = NDArray[np.float32]

BATCH = 512
BLOCK = 64  # the kernel's layers are stored in blocks of this many outputs
# Rare, large weights are clipped, so that the eight bits serve the many small ones.
CLIPPED_SHARE = 2e-5
WARM_UP = 0.01


class Layer:
    """Weights with the bias as their last row, trained by Adam."""

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        self.weights = rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)
        self.weights[-1] = 0
        self._mean, self._square = np.zeros_like(self.weights), np.zeros_like(self.weights)

    def forward(self, inputs: Floats) -> Floats:
        self._inputs = inputs
        outputs: Floats = inputs @ self.weights[:-1]
        outputs += self.weights[-1]
        return outputs

    def backward(self, gradients: Floats, rate: float) -> Floats:
        upstream: Floats = gradients @ self.weights[:-1].T
        gradient = np.vstack([self._inputs.T @ gradients, gradients.sum(0)])
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.005 * (gradient * gradient - self._square)
        self.weights -= rate * self._mean / (np.sqrt(self._square) + 1e-3)
        return upstream


class Network:
    def __init__(self, rows: int, outputs: int, dropout: float, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.table = np.zeros((rows, SHAPE["width"]), np.float32)
        self.hidden = Layer(rng, 2 * SHAPE["width"] + SHAPE["measures"], SHAPE["hidden"])
        self.output = Layer(rng, SHAPE["hidden"], outputs)
        rules = {name: memoryview(section) for name, section in rule_sections().items()}
        self.batch = Batch(self.table, BATCH, rules, dropout)

    def forward(self) -> Floats:
        """Scores for the samples last loaded into `batch`."""
        self._active = np.maximum(self.hidden.forward(self.batch.pooled), 0)
        return self.output.forward(self._active)

    def backward(self, gradients: Floats, dense_rate: float, table_rate: float) -> None:
        gradients = self.output.backward(gradients, dense_rate)
        gradients *= self._active > 0
        self.batch.learn(self.hidden.backward(gradients, dense_rate), table_rate)

    def sections(self, prefix: str, outputs: int) -> dict[str, bytes]:
        """The kernel's form: the table in eight bits, with its scale folded into the next layer."""
        steps = (np.quantile(np.abs(self.table), 1 - CLIPPED_SHARE, axis=0) / 127).astype(
            np.float32
        )
        hidden = self.hidden.weights.copy()
        hidden[: 2 * len(steps)] *= np.tile(steps, 2)[:, None]
        table = np.clip(np.rint(self.table / steps), -127, 127).astype(np.int8)
        return {
            f"{prefix}table": table.tobytes(),
            f"{prefix}hidden": in_blocks(hidden),
            f"{prefix}output": in_blocks(self.output.weights[:, :outputs]),
        }


def in_blocks(weights: Floats) -> bytes:
    padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % BLOCK)))
    return padded.reshape(len(padded), -1, BLOCK).transpose(1, 0, 2).astype("<f4").tobytes()


def softmax(scores: Floats) -> Floats:
    # The floor keeps clear of subnormal numbers, which are slow.
    shares: Floats = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -40))
    shares /= shares.sum(1, keepdims=True)
    return shares


def schedule(steps: int) -> Iterator[float]:
    """The share of the full learning rate at each step: a short rise, then a fall to nothing."""
    for step in range(1, steps + 1):
        yield min(step / (WARM_UP * steps), 1 - step / (steps + 1))
