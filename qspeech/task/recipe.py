"""What a task gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..data.clips import Clip, Splits
from .run import Run


class Recipe(ABC):
    """A corpus that has been read, checked and cached, and the loss to train on it.

    Attributes:
        splits: "train", "validation" and, if the corpus has one, "test".
        facts: What the model needs to know about the corpus. It is stored with the run.
    """

    splits: Splits
    facts: dict[str, Any]

    @abstractmethod
    def __init__(self, config: Any, data: Path) -> None:
        self.config = config

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        """One epoch, as places in the split. They are shuffled if there is an `rng`."""
        count = len(self.splits[split])
        return self.cut(np.arange(count) if rng is None else rng.permutation(count))

    def cut(self, order: np.ndarray) -> list[np.ndarray]:
        """Batches of nearly equal size, so that none is too small for batch norm."""
        return np.array_split(order, -(-len(order) // self.config.batch_size))

    @abstractmethod
    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        """A batch, augmented if there is an `rng`."""

    @abstractmethod
    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        """The "loss" of each clip, and any other figures to log."""

    def rate_scale(self, parameter_name: str) -> float:
        """A parameter's learning rate, as a multiple of the config's."""
        return 1.0

    def start(self, run: Run) -> None:  # noqa: B027
        """Called on the new model, before any training."""

    def finish(self, run: Run) -> None:  # noqa: B027
        """Called on the trained model, before it is stored."""
