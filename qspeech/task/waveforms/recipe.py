"""Training on whole waveforms."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from torch import Tensor, nn

from ...data.cache import ArrayCache
from ...data.clips import Clip
from ...data.sampling import stratified
from ...errors import InputError
from ..recipe import Recipe
from ..run import Run
from .background import Background, noise_files
from .bandwidth import highest_hz
from .batching import batched, check_outputs, decoded, outputs_of
from .run import WaveformModelRun

_SPECTRUM_CLIPS = 200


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
        self.background = self._background()
        seconds = config.seconds or self._usual_seconds()
        samples = None if seconds == "whole" else round(seconds * config.rate)
        facts = {"rate": config.rate, "samples": samples}
        hears_bands = self.source.asks_for("config") and "n_mels" not in config.idle_for_model()
        return facts | ({"highest_hz": self._highest_hz()} if hears_bands else {})

    def _highest_hz(self) -> float:
        if self.earlier is not None and "highest_hz" in self.earlier.facts:
            return self.earlier.facts["highest_hz"]
        clips = stratified(self.splits["train"], _SPECTRUM_CLIPS)
        return highest_hz(self.samples(clips, None), self.config.rate)

    def _background(self) -> Background | None:
        config = self.config
        if config.background and not config.background_share:
            raise InputError("background is mixed into no clip unless background_share is above 0")
        files = noise_files(config.background, self.noise_files) if config.background_share else []
        found = Background(files, config.rate, "train")
        return found if len(found.samples) else None

    def _usual_seconds(self) -> float:
        """Long enough for nearly every clip, in quarters of a second. Codecs add some padding."""
        quarters = 4 * np.quantile(self.lengths["train"], 0.95) / self.config.rate
        return max(1.0, math.ceil(quarters - 0.4) / 4)

    def start(self, run: Run) -> None:
        check_outputs(run, cast(WaveformModelRun, run).n_outputs)

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        lengths = self.lengths[split]
        # Length may tell the class, and batch norm must not learn from batches of one class.
        is_worth_sorting = self.facts["samples"] is None and lengths.max() > 2 * lengths.mean()
        return self.by_length(lengths, rng) if is_worth_sorting else super().batches(split, rng)

    def samples(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> list[np.ndarray]:
        """Each clip's audio, before it is batched and augmented."""
        return self.cache.read([clip.digest for clip in clips])

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        batch = batched(self.samples(clips, rng), self.facts["samples"], self.config, rng)
        if rng is not None and self.background is not None:
            waveforms = batch[0].numpy()
            for row in np.flatnonzero(rng.random(len(clips)) < self.config.background_share):
                end = int(batch[1][row]) if len(batch) > 1 else None
                self.background.add_to(waveforms[row, :end], rng)
        return *batch, self.targets(clips)

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        return self.compare(outputs_of(model, *batch[:-1]), batch[-1])
