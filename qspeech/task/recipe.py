"""What a task gives the training loop."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data.clips import Clip, Splits
from ..storage.folder import Description
from .models import Model
from .run import Run


class Recipe(ABC):
    """A corpus that has been checked and cached, and the loss to train on it.

    Attributes:
        splits: "train", "validation" and, if the corpus has one, "test".
        facts: What the model needs to know about the corpus. It is stored with the run.
        earlier: The run that `init` names.
        noise_files: The corpus's recordings of background noise.
        device: Where the model will be trained.
    """

    facts: dict[str, Any]

    def __init__(
        self,
        config: Any,
        splits: Splits,
        source: Model,
        earlier: Description | None,
        noise_files: Sequence[Path] = (),
        device: torch.device | str = "cpu",
    ) -> None:
        self.noise_files, self.device = noise_files, device
        self.config, self.splits, self.source, self.earlier = config, splits, source, earlier
        self.facts = self.prepare()

    @abstractmethod
    def prepare(self) -> dict[str, Any]:
        """Check and cache the clips, and return the facts."""

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        """One epoch, as places in the split. They are shuffled if there is an `rng`."""
        count = len(self.splits[split])
        return self.cut(np.arange(count) if rng is None else rng.permutation(count))

    def by_length(self, lengths: np.ndarray, rng: np.random.Generator | None) -> list[np.ndarray]:
        """Batches of clips of about one length, so that little of a batch is padding."""
        if rng is None:
            return self.cut(lengths.argsort())
        batches = self.cut((lengths * rng.uniform(0.9, 1.1, len(lengths))).argsort())
        return [batches[place] for place in rng.permutation(len(batches))]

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

    def final_outputs(self, run: Run) -> Any:
        """Whatever `finish` needs the trained model to compute. A budget counts it."""
        return None

    def finish(self, run: Run) -> None:  # noqa: B027
        """Called on the trained model, before it is stored."""


def class_weights(clips: Sequence[Clip], labels: Sequence[str], balance: bool) -> Tensor:
    """Each class's weight in the loss. With `balance`, all classes count equally in sum."""
    counts = Counter(clip.label for clip in clips)
    shares = [len(clips) / (len(labels) * max(1, counts[label])) for label in labels]
    return torch.tensor(shares) if balance else torch.ones(len(labels))
