"""Training QM5."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.cache import ArrayCache
from ..data.clips import Clip, without_leaks
from ..task.recipe import Recipe
from .config import RATE, CommandsConfig
from .corpus import check_classes, read_corpus
from .waveforms import augmented, decoded, stack


class CommandsRecipe(Recipe):
    def __init__(self, config: CommandsConfig, data: Path) -> None:
        self.config = config
        splits, _ = read_corpus(data)
        check_classes(splits)
        self.splits = without_leaks(splits)
        labels = sorted({clip.label for clip in self.splits["train"]})
        if len(labels) < len({clip.label for clip in splits["train"]}):
            check_classes(self.splits)
        self.numbers = {label: number for number, label in enumerate(labels)}
        self.cache = ArrayCache("commands", {"rate": RATE})
        paths = {clip.digest: clip.path for clips in self.splits.values() for clip in clips}
        self.cache.fill(paths, decoded, "decoding")
        lengths = self.cache.shapes([clip.digest for clip in self.splits["train"]])
        # Long enough for nearly every clip, in quarters of a second; codecs add a little padding.
        seconds = config.seconds or max(
            1.0, math.ceil(4 * np.quantile(lengths, 0.95) / RATE - 0.4) / 4
        )
        self.facts = {"labels": labels, "rate": RATE, "samples": round(seconds * RATE)}

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        batch = stack(self.cache.read([clip.digest for clip in clips]), self.facts["samples"])
        targets = torch.tensor([self.numbers[clip.label] for clip in clips])
        return batch if rng is None else augmented(batch, self.config, rng), targets

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        waveforms, targets = batch
        logits = model(waveforms)
        smoothing = self.config.label_smoothing
        loss = functional.cross_entropy(
            logits, targets, reduction="none", label_smoothing=smoothing
        )
        return {"loss": loss, "accuracy": logits.argmax(-1) == targets}
