"""A classifier's pretrained encoder in training: choosing its layer, and caching its features."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qspeech_models import padded

from ..data.clips import Clip
from ..errors import InputError
from ..task.encoders.config import RATE
from ..task.encoders.features import feature_cache, features
from ..task.encoders.probing import Probing
from ..task.encoders.training import Pretrained
from ..task.waveforms.batching import batched
from ..task.waveforms.recipe import WaveformRecipe


def check_settings(config: Any) -> None:
    if config.encoder is None or config.rate != RATE:
        raise InputError(f"the model 'encoder' needs --encoder NAME, and a rate of {RATE}")
    of_waveforms = "shift", "speed", "background_share", "mixup"
    changes = [name for name in of_waveforms if getattr(config, name)]
    if config.frozen and changes:
        raise InputError(f"a frozen encoder hears each clip only once, so {changes[0]} must be 0")


class Encoding(Pretrained):
    """Args:
    length: The samples in each input, or None if clips keep their own.
    """

    def __init__(self, recipe: WaveformRecipe, length: int | None) -> None:
        self.recipe, self.length = recipe, length
        self._how_cut = [length, recipe.config.normalise]
        super().__init__(recipe, Probing(self._samples, lambda c: f"{c.digest} {self._how_cut}"))

    def _samples(self, clip: Clip) -> np.ndarray:
        (samples,) = self.recipe.samples([clip], None)
        return batched([samples], self.length, self.recipe.config)[0][0].numpy()

    def start(self, run: Any) -> None:
        super().start(run)
        if not self.config.frozen:
            return

        def encode(clips: Sequence[Clip]) -> Iterator[np.ndarray]:
            return (features(run.model, self._samples(clip)) for clip in clips)

        splits, self.cache = self.recipe.splits, feature_cache(run.facts, self._how_cut)
        with torch.no_grad():
            clips = splits["train"] + splits["validation"]
            self.cache.fill({clip.digest: clip for clip in clips}, encode, "encoding")

    def cached(self, clips: Sequence[Clip]) -> tuple[Tensor, Tensor]:
        found = self.cache.read([clip.digest for clip in clips])
        return padded([torch.tensor(each, dtype=torch.float32) for each in found])
