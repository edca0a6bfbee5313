"""Training on whole waveforms."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from torch import Tensor, nn

from ...data.cache import ArrayCache
from ...data.clips import Clip
from ..recipe import Recipe
from ..run import Run
from .batching import batched, check_outputs, decoded, outputs_of
from .run import WaveformRun


class WaveformRecipe(Recipe):
    """Decodes, caches, batches and augments. A subclass writes `targets` and `compare`."""

    @abstractmethod
    def targets(self, clips: Sequence[Clip]) -> Tensor:
        """What the model should learn of each clip."""

    @abstractmethod
    def compare(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The "loss" of each clip, and any other figures to log."""

    def prepare(self) -> dict[str, Any]:
        config = self.config
        self.cache = ArrayCache("waveforms", [config.rate, config.normalise])
        clips = {clip.digest: clip for part in self.splits.values() for clip in part}
        self.cache.fill(clips, lambda missing: decoded(missing, config), "decoding")
        self.lengths = {
            split: np.array(self.cache.shapes([clip.digest for clip in self.splits[split]]))[:, 0]
            for split in ("train", "validation")
        }
        seconds = config.seconds or self._usual_seconds()
        samples = None if seconds == "whole" else round(seconds * config.rate)
        return {"rate": config.rate, "samples": samples}

    def _usual_seconds(self) -> float:
        """Long enough for nearly every clip, in quarters of a second. Codecs add some padding."""
        quarters = 4 * np.quantile(self.lengths["train"], 0.95) / self.config.rate
        return max(1.0, math.ceil(quarters - 0.4) / 4)

    def start(self, run: Run) -> None:
        check_outputs(run, cast(WaveformRun, run).n_outputs)

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        lengths = self.lengths[split]
        # Length may tell the class, and batch norm must not learn from batches of one class.
        is_worth_sorting = self.facts["samples"] is None and lengths.max() > 2 * lengths.mean()
        return self.by_length(lengths, rng) if is_worth_sorting else super().batches(split, rng)

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        samples = self.cache.read([clip.digest for clip in clips])
        return *batched(samples, self.facts["samples"], self.config, rng), self.targets(clips)

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        return self.compare(outputs_of(model, *batch[:-1]), batch[-1])
